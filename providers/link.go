package providers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/acp"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/appserver"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/streamjson"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

const (
	pingLimit = 10 * time.Second
	// detailLimit bounds a driver's afterPrompt, which only adds detail to a turn that is over.
	detailLimit = 20 * time.Second
	// CancelLimit is how long [Link.Turn] may go on after its context has ended, in order to learn
	// what the turn used.
	CancelLimit = time.Second
)

// ErrNotSent marks a turn that never reached the model, so that another process may take it.
var ErrNotSent = errors.New("the turn was not sent")

// Link speaks to a process that was started from [Turn.LinkPlan]. It takes one call at a time. A
// call that is blocked on the process returns when the process ends.
type Link struct {
	template *Turn
	host     Host
	protocol protocol
	// current hears whatever the process prints.
	current atomic.Pointer[transcript.Transcript]
}

// A protocol holds many conversations with one process.
type protocol interface {
	Greet(ctx context.Context) error
	Prepare(ctx context.Context) error
	Ping(ctx context.Context) error
	// take carries out the turn that r records.
	take(ctx context.Context, r *Recording) error
}

// NewLink returns the link to a process that is about to start for turns like t, and the recording
// of what that process prints until its first turn.
func (t *Turn) NewLink(host Host) (*Link, *Recording) {
	l := &Link{template: t.Template(), host: host}
	greeting := l.template.Record(host, nil, nil)
	l.current.Store(greeting.Transcript)
	return l, greeting
}

// Stderr returns the writer for the process's standard error.
func (l *Link) Stderr() io.Writer {
	return transcript.WriterFunc(func(p []byte) { _, _ = l.current.Load().Stderr().Write(p) })
}

// Open greets the process that was started with args. The link reads stdout until that ends.
func (l *Link) Open(ctx context.Context, args []string, stdin io.Writer, stdout io.Reader) error {
	p := l.template.provider
	switch p.profile.Warm.Protocol {
	case protocolStreamJSON:
		l.protocol = streamLink{streamjson.Connect(&l.current, stdin, stdout)}
		return l.protocol.Greet(ctx)
	case protocolAppServer:
		l.protocol = appServerLink{appserver.Connect(l.template.req.Dir, codexSandboxType(args), &l.current, stdin, stdout)}
		return l.protocol.Greet(ctx)
	}
	servers, err := p.mcpServers(l.host)
	if err != nil {
		return err
	}
	opts := acp.Options{
		Dir: l.template.req.Dir, OtherDirs: p.entry.ResourceDirs, Servers: map[string]config.MCPServer{},
		AnswersUnknownMethods: p.entry.ProviderType != config.ProviderACP,
	}
	for _, s := range servers {
		opts.Servers[s.name] = s.MCPServer
	}
	l.protocol = &acpLink{acp.Connect(opts, &l.current, stdin, stdout), l.host}
	return l.protocol.Greet(ctx)
}

// Prepare readies an empty conversation for the next turn, without a model request.
func (l *Link) Prepare(ctx context.Context) error { return l.protocol.Prepare(ctx) }

// Turn carries out the turn that r records. An error means that the process is of no more use.
func (l *Link) Turn(ctx context.Context, r *Recording) error {
	// A process that is dying still accepts input, and a turn that it may have read cannot be sent again.
	pingCtx, cancel := context.WithTimeout(ctx, pingLimit)
	defer cancel()
	if err := l.protocol.Ping(pingCtx); err != nil {
		return fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	l.current.Store(r.Transcript)
	// The caller's emit function must not outlive its call.
	defer l.current.Store(l.template.Record(l.host, nil, nil).Transcript)
	return l.protocol.take(ctx, r)
}

type streamLink struct{ *streamjson.Conn }

func (l streamLink) take(ctx context.Context, r *Recording) error {
	return l.Prompt(ctx, r.turn.asText(r.turn.compose(""), r.host))
}

type appServerLink struct{ *appserver.Conn }

func (l appServerLink) take(ctx context.Context, r *Recording) error {
	if err := l.Open(ctx, r.turn.session); err != nil {
		return fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	return l.Prompt(ctx, r.turn.compose(r.turn.provider.personaAhead()), r.turn.nativeSchema())
}

type acpLink struct {
	*acp.Conn
	// host is the one that the process was started with.
	host Host
}

func (l *acpLink) take(ctx context.Context, r *Recording) error {
	t := r.turn
	images := t.images()
	if len(images) > 0 && !l.TakesImages() {
		return fmt.Errorf("%w: %w", ErrNotSent, t.provider.refuseImage(images[0]))
	}
	if err := l.open(ctx, r); err != nil {
		return fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	t = r.turn
	images = t.images()
	persona := ""
	if t.session == "" {
		persona = t.provider.personaAhead()
	}
	requests, err := l.Prompt(ctx, t.compose(persona), images, t.permits)

	if afterPrompt := t.provider.profile.driver.afterPrompt; afterPrompt != nil {
		limit := detailLimit
		if ctx.Err() != nil {
			limit = CancelLimit
		}
		detailCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
		defer cancel()
		afterPrompt(detailCtx, l, r.Transcript, requests)
	}
	return err
}

// open opens the turn's session. If the agent has lost that and the history is at hand, it opens a new
// one, and makes the turn replay the history.
func (l *acpLink) open(ctx context.Context, r *Recording) error {
	if t := r.turn; t.session != "" && len(t.req.History) > 0 {
		if l.TryOpen(ctx, t.session) {
			return nil
		}
		replaying := *t
		replaying.session = ""
		r.Update(func() { r.turn, r.Usage.Earlier = &replaying, agent.Usage{} })
	}
	return l.Open(ctx, r.turn.session)
}

// StartupFiles returns the files and folders that the CLI reads once, so that a long-lived process
// would miss a change. It may rewrite the settings itself while it starts.
func (t *Turn) StartupFiles(host Host) (instructions, settings []string) {
	p := t.provider
	for _, folder := range unique(slices.Concat(paths.Ancestors(t.req.Dir), p.entry.ResourceDirs, []string{host.Home()})) {
		for _, name := range p.profile.Instructions {
			instructions = append(instructions, filepath.Join(folder, name))
		}
		for _, name := range p.profile.Warm.Settings {
			settings = append(settings, filepath.Join(folder, name))
		}
	}
	return instructions, settings
}
