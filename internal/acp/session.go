package acp

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
)

// Prepare readies an empty session for the next turn, without a model request.
func (c *Conn) Prepare(ctx context.Context) error {
	if c.used != "" && c.agent.SessionCapabilities.Close != nil {
		// Closing only frees memory, so a failure does not matter.
		_ = c.rpc.SendRequestNoResult(ctx, sdk.AgentMethodSessionClose, sdk.CloseSessionRequest{SessionId: c.used})
	}
	c.used = ""
	if c.fresh != "" {
		return nil
	}
	request := sdk.NewSessionRequest{Cwd: c.opts.Dir, AdditionalDirectories: c.otherDirs(), McpServers: c.servers()}
	reply, err := call[struct{ SessionID sdk.SessionId }](ctx, c, sdk.AgentMethodSessionNew, request)
	c.fresh = reply.SessionID
	return err
}

// Open chooses the session for the next prompt: the one with the given id, or a new one if id is empty.
func (c *Conn) Open(ctx context.Context, id string) error {
	if id != "" {
		c.used = sdk.SessionId(id)
		_, err := call[json.RawMessage](ctx, c, sdk.AgentMethodSessionLoad, c.loadRequest())
		return err
	}
	err := c.Prepare(ctx)
	c.used, c.fresh = c.fresh, ""
	return err
}

// TryOpen is like Open for a session that the agent may have lost. It reports false if it has, and
// the turn can then go on in another.
func (c *Conn) TryOpen(ctx context.Context, id string) bool {
	c.used = sdk.SessionId(id)
	if !c.agent.LoadSession {
		return false
	}
	_, err := authenticated[json.RawMessage](ctx, c, sdk.AgentMethodSessionLoad, c.loadRequest())
	return err == nil
}

// TakesImages reports whether a prompt may hold images.
func (c *Conn) TakesImages() bool { return c.agent.PromptCapabilities.Image }

// LooksLikeCommand reports whether an agent, which ignores leading space, might run text.
func LooksLikeCommand(text string) bool {
	text = strings.TrimLeftFunc(text, func(c rune) bool { return unicode.IsSpace(c) || c == '\ufeff' })
	return strings.HasPrefix(text, "/") || strings.HasPrefix(text, "$")
}

// cancelGrace is how long an agent gets to end a turn that has been cancelled.
const cancelGrace = 400 * time.Millisecond

// Prompt takes a turn in the open session, and records it in the current transcript. permit decides
// the agent's requests for permission. It returns how many model requests the agent reported.
func (c *Conn) Prompt(ctx context.Context, text string, images []agent.File, permit func(Action) bool) (requests int, err error) {
	if LooksLikeCommand(text) {
		text = "Message:\n" + text
	}
	blocks := []sdk.ContentBlock{sdk.TextBlock(text)}
	for _, image := range images {
		blocks = append(blocks, sdk.ImageBlock(base64.StdEncoding.EncodeToString(image.Data), image.ImageType))
	}

	// A session that the agent cannot load again is not reported, so the caller keeps the history.
	session := ""
	if c.agent.LoadSession {
		session = string(c.used)
	}
	t := c.current.Load()
	t.Update(func() { t.SawEvent(session) })

	d := &decoder{t: t, allows: permit, actions: map[string]Action{}}
	c.listener.Store(&listener{session: c.used, transcript: t, update: d.update, permit: d.permit})
	defer c.listener.Store(nil)
	// A turn is cancelled by a notification, after which the agent still answers the request.
	request := sdk.PromptRequest{SessionId: c.used, Prompt: blocks}
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(cancelGrace, giveUp)
		_ = c.rpc.SendNotification(waiting, sdk.AgentMethodSessionCancel, sdk.CancelNotification{SessionId: request.SessionId})
	})()
	reply, err := call[sdk.PromptResponse](waiting, c, sdk.AgentMethodSessionPrompt, request)
	t.Update(func() {
		requests = d.requests
		if err == nil {
			d.finish(reply)
		}
	})
	return requests, cmp.Or(err, context.Cause(ctx))
}

// Replay has the agent go through the open session again, and passes each update to hear, with the
// current transcript locked.
func (c *Conn) Replay(ctx context.Context, hear func(Update)) error {
	c.listener.Store(&listener{session: c.used, transcript: c.current.Load(), update: hear})
	defer c.listener.Store(nil)
	return c.rpc.SendRequestNoResult(ctx, sdk.AgentMethodSessionLoad, c.loadRequest())
}

func (c *Conn) loadRequest() sdk.LoadSessionRequest {
	return sdk.LoadSessionRequest{SessionId: c.used, Cwd: c.opts.Dir, AdditionalDirectories: c.otherDirs(), McpServers: c.servers()}
}

func (c *Conn) otherDirs() []string {
	if c.agent.SessionCapabilities.AdditionalDirectories == nil {
		return nil
	}
	return c.opts.OtherDirs
}

func (c *Conn) servers() []sdk.McpServer {
	servers := []sdk.McpServer{}
	for _, name := range slices.Sorted(maps.Keys(c.opts.Servers)) {
		s := c.opts.Servers[name]
		env, headers := []sdk.EnvVariable{}, []sdk.HttpHeader{}
		for _, key := range slices.Sorted(maps.Keys(s.Env)) {
			env = append(env, sdk.EnvVariable{Name: key, Value: s.Env[key]})
		}
		for _, key := range slices.Sorted(maps.Keys(s.Headers)) {
			headers = append(headers, sdk.HttpHeader{Name: key, Value: s.Headers[key]})
		}
		switch s.Type {
		case "http":
			servers = append(servers, sdk.McpServer{Http: &sdk.McpServerHttpInline{Type: s.Type, Name: name, Url: s.URL, Headers: headers}})
		case "sse":
			servers = append(servers, sdk.McpServer{Sse: &sdk.McpServerSseInline{Type: s.Type, Name: name, Url: s.URL, Headers: headers}})
		default:
			servers = append(servers, sdk.McpServer{Stdio: &sdk.McpServerStdio{Name: name, Command: s.Command, Args: s.Args, Env: env}})
		}
	}
	return servers
}
