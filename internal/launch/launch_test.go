package launch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

func TestMain(m *testing.M) {
	if !proc.ServeReaper() {
		m.Run()
	}
}

type fixture struct {
	*Launcher
	project *harness.Project
	fake    *harness.Fake
	// The call is made of these.
	provider *providers.Provider
	program  discover.Program
	req      agent.Request
}

func (f fixture) call() Call {
	turn, err := f.provider.NewTurn(f.req)
	if err != nil {
		panic(err)
	}
	return Call{Agent: "helper", Program: f.program, Turn: turn}
}

func setUp(t *testing.T, name string, e config.Entry, b fakecli.Behaviour) fixture {
	t.Parallel()
	p, runner := harness.New(t), proc.NewRunner()
	t.Cleanup(runner.Close)
	fake := p.Fake(name, b)
	e.Command = []string{name}
	provider, err := providers.Bind(e, providers.Setting{})
	if err != nil {
		t.Fatal(err)
	}
	program, err := discover.Find(e.Command, p.Root, p.Environ())
	if err != nil {
		t.Fatal(err)
	}
	return fixture{New(runner, p.State), p, fake, provider, program, agent.Request{Prompt: "hello", Dir: p.Root, Env: p.Environ()}}
}

func (f fixture) scratch() []string {
	left, _ := filepath.Glob(filepath.Join(f.scratchRoot, "*"))
	return left
}

func TestColdRunsAiderAndCleansUp(t *testing.T) {
	f := setUp(t, "aider", config.Entry{SystemPrompt: "You are Quill"}, fakecli.Behaviour{Stdout: "Done.\nTokens: 9 sent, 2 received.\n"})
	f.project.WriteFile(filepath.Join(f.scratchRoot, "00-ofADeadServer", "persona.md"), "left")
	f.req.Env = append(f.req.Env, "CLAUDECODE=1", "KEPT=1", "GEMINI_SYSTEM_MD="+filepath.Join(f.scratchRoot, "parent", "persona.md"))

	out, _ := f.Cold(t.Context(), f.call(), nil)

	got := f.fake.Last()
	if out.Text != "Done." || out.Usage.InputTokens != 9 || got.Files[got.Flag("--message-file")] != "You are Quill\n\nhello" {
		t.Errorf("outcome %+v from files %v", out, got.Files)
	}
	if got.Env["KEPT"] != "1" || got.Env["CLAUDECODE"] != "" || got.Env["GEMINI_SYSTEM_MD"] != "" {
		t.Errorf("environment: %v", got.Env)
	}
	if left := f.scratch(); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}

func TestColdKeepsPartialOutputWhenCancelled(t *testing.T) {
	f := setUp(t, "claude", config.Entry{SystemPrompt: "P"}, fakecli.Behaviour{StreamJSON: true, Grandchild: true, Partial: "so far", Hang: true})
	ctx, cancel := context.WithCancel(t.Context())
	out, err := f.Cold(ctx, f.call(), func(agent.Event) {
		if info, err := os.Stat(filepath.Join(f.scratch()[0], "persona.md")); err != nil || filepath.Separator == '/' && info.Mode().Perm() != 0o600 {
			t.Errorf("the persona's file: %v, %v", info, err)
		}
		cancel()
	})
	if out.Text != "so far" || out.Session == "" || err == nil || out.ExitCode != nil {
		t.Errorf("%+v", out)
	}
	harness.AwaitGone(t, f.fake.Last().PID, f.fake.Last().Grandchild)
}

func TestColdLooksForChangesAfterARateLimit(t *testing.T) {
	limited := fakecli.Behaviour{Stderr: "Error: 429 Too Many Requests", Exit: 1}
	f := setUp(t, "tool", config.Entry{ProviderType: config.ProviderCustom}, limited)
	if past := time.Now().Add(-time.Hour); os.Chtimes(f.project.Root, past, past) != nil {
		t.Fatal("cannot date the project")
	}
	if out, err := f.Cold(t.Context(), f.call(), nil); agent.CauseOf(err) != agent.CauseRateLimit || out.MayHaveWritten {
		t.Errorf("with nothing written: %+v", out)
	}
	limited.Files = map[string]string{"half.txt": "done"}
	f.fake.Set(limited)
	if out, _ := f.Cold(t.Context(), f.call(), nil); !out.MayHaveWritten {
		t.Errorf("with a file written: %+v", out)
	}
}

func TestColdExplainsAProgramThatIsNoACPAgent(t *testing.T) {
	f := setUp(t, "tool", config.Entry{ProviderType: config.ProviderACP}, fakecli.Behaviour{IgnoreStdin: true, Stderr: "unknown option", Exit: 2})
	_, err := f.Cold(t.Context(), f.call(), nil)
	harness.Contains(t, fmt.Sprint(err), "greeting", "unknown option")
}

func TestPreviewStartsNothing(t *testing.T) {
	f := setUp(t, "gemini", config.Entry{SystemPrompt: "You are Quill"}, fakecli.Behaviour{})
	preview, err := f.Preview(f.call())
	if err != nil || preview.Stdin != "hello" || preview.Files[preview.Env["GEMINI_SYSTEM_MD"]] != "You are Quill" || !slices.Contains(preview.Argv, "--policy") {
		t.Errorf("%+v, %v", preview, err)
	}
	if len(f.fake.Calls())+len(f.scratch()) > 0 {
		t.Error("the preview ran or wrote something")
	}
}

func TestIdentity(t *testing.T) {
	f := setUp(t, "claude", config.Entry{SystemPrompt: "one"}, fakecli.Behaviour{})
	first, _ := f.identity(f.call())
	for name, change := range map[string]func(*fixture){
		"same but for the prompt": func(c *fixture) { c.req.Prompt, c.req.FailFast = "other", true },
		"model":                   func(c *fixture) { c.req.Model = "other" },
		"folder":                  func(c *fixture) { c.req.Dir = f.project.Home },
		"environment":             func(c *fixture) { c.req.Env = append(slices.Clone(c.req.Env), "NEW=1") },
		"persona": func(c *fixture) {
			c.provider, _ = providers.Bind(config.Entry{Command: []string{"claude"}, SystemPrompt: "two"}, providers.Setting{})
		},
	} {
		c := f
		change(&c)
		if got, err := f.identity(c.call()); err != nil || (got == first) != strings.HasPrefix(name, "same") {
			t.Errorf("%s: equal: %v, %v", name, got == first, err)
		}
	}
	f.fake.Reinstall()
	if got, _ := f.identity(f.call()); got == first {
		t.Error("a new program has the same identity")
	}
}

func TestALinkedProcess(t *testing.T) {
	f := setUp(t, "claude", config.Entry{SystemPrompt: "P"}, fakecli.Behaviour{StreamJSON: true, Echo: true, Grandchild: true})
	r, err := f.start(t.Context(), f.call())
	if err != nil {
		t.Fatal(err)
	}
	out, state, _ := r.Turn(t.Context(), f.call().Turn, nil)
	if turn := f.fake.Last(); out.Text != "hello" || state != reusable || harness.Alive(turn.Grandchild) || !harness.Alive(turn.PID) {
		t.Errorf("%+v, state %d, leftover alive: %v", out, state, harness.Alive(turn.Grandchild))
	}
	if err := r.Prepare(t.Context()); err != nil || !r.Usable() {
		t.Fatalf("not usable again: %v", err)
	}
	if f.project.WriteFile("CLAUDE.md", "a new rule"); r.Usable() {
		t.Error("usable with stale instructions")
	}
	r.Stop()
	if out, state, err = r.Turn(t.Context(), f.call().Turn, nil); state != endedUnused || err == nil || len(f.scratch()) > 0 {
		t.Errorf("after Stop: %+v, state %d, files %v", out, state, f.scratch())
	}
}

func TestAProgramThatOnlyPrintsIsNotLinked(t *testing.T) {
	for _, name := range []string{"claude", "gemini"} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t, name, config.Entry{}, fakecli.Behaviour{})
			f.program = discover.Program{Path: filepath.Join(f.project.Bin, "sh"), Args: []string{"-c", "read line; echo Hello"}}
			_, err := f.start(t.Context(), f.call())
			harness.Contains(t, fmt.Sprint(err), "greeting", "Hello")
		})
	}
}

func TestAnyRunSweepsWhatAKilledServerLeft(t *testing.T) {
	f := setUp(t, "tool", config.Entry{ProviderType: config.ProviderCustom}, fakecli.Behaviour{})
	f.project.WriteFile(filepath.Join(f.scratchRoot, "00-ofADeadServer", "mcp.json"), "a secret")
	_, _ = f.Cold(t.Context(), f.call(), nil)
	if len(f.scratch()) > 0 {
		t.Errorf("left: %v", f.scratch())
	}
}

func TestALinkedProcessThatExitsInATurnHasFailed(t *testing.T) {
	const script = `while read -r line; do case $line in
		*control_request*) echo '{"type":"control_response"}' ;;
		*/clear*) echo '{"type":"result","session_id":"s1"}' ;;
		*) echo '{"type":"stream_event","event":{"delta":{"text":"half"}}}'; exit 0 ;;
		esac; done`
	f := setUp(t, "claude", config.Entry{}, fakecli.Behaviour{})
	f.program = discover.Program{Path: filepath.Join(f.project.Bin, "sh"), Args: []string{"-c", script}}
	r, err := f.start(t.Context(), f.call())
	if err != nil {
		t.Fatal(err)
	}
	if out, state, err := r.Turn(t.Context(), f.call().Turn, nil); out.Text != "half" || err == nil || state != ended {
		t.Errorf("%+v, state %d", out, state)
	}
}
