package discover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

const (
	maxProbes = 8
	// failureMemory is how long a failed probe is not repeated.
	failureMemory = time.Minute
)

// Prober reads programs' help pages and versions, and remembers them until the
// program changes. It is safe for concurrent use.
type Prober struct {
	runner  *proc.Runner
	disk    diskCache
	slots   chan struct{}
	timeout time.Duration

	mu      sync.Mutex
	answers map[string]*answer // by question.key
}

// question is something to learn from one version of one program.
type question struct{ key, fingerprint string }

// answer is a probe's result, or the promise of it.
type answer struct {
	fingerprint string
	done        chan struct{}
	waiters     int // guarded by Prober.mu
	cancel      context.CancelFunc

	page     *page
	err      error
	finished time.Time
}

// NewProber returns a Prober that keeps pages under cacheDir, or with "" in
// memory only.
func NewProber(r *proc.Runner, cacheDir string) *Prober {
	return &Prober{
		runner:  r,
		disk:    diskCache{dir: cacheDir},
		slots:   make(chan struct{}, maxProbes),
		timeout: probeTimeout,
		answers: map[string]*answer{},
	}
}

// Cached returns a page that is already known, and never starts a process.
// The page is shared: the caller must not change it.
func (pr *Prober) Cached(p Program, sub ...string) (*helpparse.Help, bool) {
	page, ok := pr.cached(newQuestion(p, "help", sub))
	if !ok {
		return nil, false
	}
	return page.help(), true
}

func (pr *Prober) cached(q question) (*page, bool) {
	pr.mu.Lock()
	a := pr.known(q)
	pr.mu.Unlock()
	if a == nil || !a.settled() || a.err != nil {
		return nil, false
	}
	return a.page, true
}

// Help returns the page of the program or of its subcommand, probing once
// however many ask. The caller vouches that sub is a subcommand: a program
// may take any other word for work to do.
func (pr *Prober) Help(ctx context.Context, p Program, env []string, sub ...string) (*helpparse.Help, error) {
	if err := checkSubcommand(sub); err != nil {
		return nil, err
	}
	page, err := pr.helpPage(ctx, p, env, sub)
	if err != nil {
		return nil, err
	}
	return page.help(), nil
}

func checkSubcommand(sub []string) error {
	if i := slices.IndexFunc(sub, func(word string) bool { return word == "" || word[0] == '-' }); i >= 0 {
		return fmt.Errorf("%q is not the name of a subcommand", sub[i])
	}
	return nil
}

// Version returns the line in which the program states its version.
func (pr *Prober) Version(ctx context.Context, p Program, env []string) (string, error) {
	page, err := pr.ask(ctx, newQuestion(p, "version", nil), func(ctx context.Context) (*page, error) {
		return pr.probeVersion(ctx, p, env)
	})
	if err != nil {
		return "", err
	}
	return page.raw, nil
}

func (pr *Prober) helpPage(ctx context.Context, p Program, env, sub []string) (*page, error) {
	return pr.ask(ctx, newQuestion(p, "help", sub), func(ctx context.Context) (*page, error) {
		return pr.probeHelp(ctx, p, env, sub)
	})
}

func newQuestion(p Program, topic string, sub []string) question {
	return question{
		key:         digest(topic, p.Path, digest(p.anchoredArgs()...), strings.Join(sub, "\x00")),
		fingerprint: p.Fingerprint(),
	}
}

// known returns the answer to q from memory or disk, or nil. pr.mu is held.
func (pr *Prober) known(q question) *answer {
	if a := pr.answers[q.key]; a != nil && a.fingerprint == q.fingerprint && !a.expired() {
		return a
	}
	stored, ok := pr.disk.read(q)
	if !ok {
		return nil
	}
	a := &answer{fingerprint: q.fingerprint, done: make(chan struct{}), page: stored}
	close(a.done)
	pr.answers[q.key] = a
	return a
}

// ask waits for the answer to q. A probe goes on while anyone waits for it;
// the last to give up ends it.
func (pr *Prober) ask(ctx context.Context, q question, probe func(context.Context) (*page, error)) (*page, error) {
	pr.mu.Lock()
	a := pr.known(q)
	if a == nil {
		a = pr.begin(ctx, q, probe)
	}
	a.waiters++
	pr.mu.Unlock()

	select {
	case <-a.done:
	case <-ctx.Done():
	}

	pr.mu.Lock()
	a.waiters--
	settled, last := a.settled(), a.waiters == 0
	if !settled && last && pr.answers[q.key] == a {
		delete(pr.answers, q.key)
	}
	pr.mu.Unlock()
	if settled {
		return a.page, a.err
	}
	if last {
		a.cancel()
		<-a.done
	}
	return nil, context.Cause(ctx)
}

// begin starts a probe. pr.mu is held.
func (pr *Prober) begin(ctx context.Context, q question, probe func(context.Context) (*page, error)) *answer {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	a := &answer{fingerprint: q.fingerprint, done: make(chan struct{}), cancel: cancel}
	pr.answers[q.key] = a
	go func() {
		defer close(a.done)
		defer cancel()
		a.page, a.err = probe(ctx)
		if a.err == nil && !a.page.partial {
			pr.disk.write(q, a.page, time.Now())
		}
		a.finished = time.Now()
	}()
	return a
}

func (a *answer) settled() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

func (a *answer) expired() bool {
	return a.settled() && a.err != nil && time.Since(a.finished) > failureMemory
}
