package registry

import (
	"sync/atomic"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

func TestMain(m *testing.M) {
	if !proc.ServeReaper() {
		m.Run()
	}
}

func TestRefreshTriesAFailedHelpPageAgain(t *testing.T) {
	p := harness.New(t)
	fake := p.Fake("greet", fakecli.Behaviour{})
	runner := proc.NewRunner()
	defer runner.Close()
	r := Open(Options{Root: p.Root, Env: p.Environ(), CLIs: []string{"greet"}, Prober: discover.NewProber(runner, "")})
	defer r.Close()
	if len(r.Probed(t.Context()).Available()) != 0 {
		t.Fatal("it is served without help")
	}

	fake.Set(fakecli.Behaviour{Help: "Usage: greet [options]\n\nOptions:\n  --loud  Shout\n"})
	r.opts.Prober = discover.NewProber(runner, "") // the first would remember the failure for a minute
	r.Refresh()
	harness.Eventually(t, "it is served", func() bool { return len(r.Snapshot().Available()) == 1 })
}

func TestACallDoesNotWaitForAReload(t *testing.T) {
	p := harness.New(t)
	p.Fake("claude", fakecli.Behaviour{})
	r := Open(Options{Root: p.Root, Env: p.Environ(), CLIs: []string{"claude"}, Prober: discover.NewProber(nil, "")})
	defer r.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	var found atomic.Bool
	go func() {
		_, err := r.Await(t.Context(), "claude")
		found.Store(err == nil)
	}()
	harness.Eventually(t, "the agent is found", found.Load)
}
