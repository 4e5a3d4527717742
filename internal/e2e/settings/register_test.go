package settings_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestRegisterCallAndUnregister(t *testing.T) {
	p := harness.Parallel(t)
	qwen := p.Fake("qwen", fakecli.Streaming("ok"))
	p.Config(`{"limits": {"warm": 0}}`)
	var changes atomic.Int32
	s := p.ServeWith(harness.Options{ToolsChanged: func() { changes.Add(1) }})

	s.Call("register_cli_tool", args{"command": "qwen", "alias": "poet", "systemPrompt": "Rhyme."}).OK(t)
	harness.Eventually(t, "the change is announced", func() bool { return changes.Load() > 0 })
	s.Call("register_cli_tool", args{"command": "qwen", "alias": "poet", "systemPrompt": "Do not rhyme.", "model": "big", "description": "A poet."}).OK(t)
	s.Ask("poet", "Hi")
	if call := qwen.Last(); !call.Contains("Do not rhyme.") || !call.Contains("big") {
		t.Errorf("the second registration did not reach the CLI: %+v", call)
	}
	harness.Contains(t, s.Tool("poet").Description, "A poet.")

	s.Call("unregister_cli_tool", args{"name": "poet"}).OK(t)
	harness.Equal(t, "still listed", s.HasTool("poet"), false)
	s.Call("unregister_cli_tool", args{"name": "poet"}).Fails(t, "poet")
	harness.Equal(t, "config", p.ReadFile("ai-tools.json"), `{"limits": {"warm": 0}}`)
}

func TestRuntimeCallsOnlyAdd(t *testing.T) {
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Streaming("ok"))
	p.Fake("aider", fakecli.Behaviour{})
	greet := p.Fake("greet", fakecli.Behaviour{Help: fakecli.GreeterHelp})
	p.Entries(`{"alias": "reviewer", "command": "claude"}`)
	s := p.Serve()

	for _, c := range []struct {
		arguments args
		want      string
	}{
		{args{"command": "greet"}, "--allow-register"},
		{args{"command": claude.Path}, "--allow-register"},
		{args{"command": "claude --dangerously-skip-permissions"}, "--allow-register"},
		{args{"command": "claude", "subcommands": []string{"mcp"}}, "ordinary programs"},
		{args{"command": "claude", "alias": "reviewer"}, "taken"},
		{args{"command": "claude", "alias": "Reviewer"}, "taken"},
		{args{"command": "claude", "alias": "job"}, "own tools"},
		{args{"command": "claude", "alias": "find"}, "own tools"},
		{args{"command": "claude", "access": "full"}, "unknown argument"},
		{args{"command": "gemini"}, "not found"},
		{args{"command": " "}, "command"},
	} {
		s.Call("register_cli_tool", c.arguments).Fails(t, c.want)
	}
	harness.Equal(t, "probes of a refused command", len(greet.Log(fakecli.Probe)), 0)
	s.Call("unregister_cli_tool", args{"name": "reviewer", "persist": true}).Fails(t, "ai-tools.json")

	harness.Contains(t, s.Call("register_cli_tool", args{"command": "aider"}).OK(t).Text, "read-only")
	harness.Contains(t, p.Serve("--access", "edit").Call("register_cli_tool", args{"command": "claude"}).OK(t).Text, "(edit)")
}

func TestAPersonCanAllowACommand(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("greet", fakecli.Behaviour{Help: fakecli.GreeterHelp})
	greet := args{"command": "greet"}
	p.Serve("--allow-register", "greet").Call("register_cli_tool", greet).OK(t)
	p.Serve("--allow-register", "*").Call("register_cli_tool", greet).OK(t)
	p.Serve("--allow-register", "greet").Call("register_cli_tool", args{"command": "greet --loud"}).Fails(t, "--allow-register")

	for _, protocol := range []string{harness.OldProtocol, harness.NewProtocol} {
		for action, allowed := range map[string]bool{"accept": true, "decline": false, "cancel": false} {
			var question atomic.Value
			s := p.ServeWith(harness.Options{Protocol: protocol, Elicit: func(params *mcp.ElicitParams) *mcp.ElicitResult {
				question.Store(params.Message)
				return &mcp.ElicitResult{Action: action}
			}})
			result := s.Call("register_cli_tool", greet)
			harness.Equal(t, protocol+" "+action, []bool{!result.IsError, s.HasTool("ask-greet")}, []bool{allowed, allowed})
			harness.Contains(t, fmt.Sprint(question.Load()), `"greet"`)
		}
	}

	p.Config(`{"security": {"allowedCommands": ["greet"]}}`)
	p.Serve().Call("register_cli_tool", greet).OK(t)
}

const commentedConfig = `{
  // The team's personas.
  "futureKey": true,
  "tools": [
    {"alias": "one", "command": "qwen"}, // the first
    {"alias": "two", "command": "qwen"}
  ]
}
`

func TestPersistKeepsEverythingElse(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("qwen", fakecli.Streaming("ok"))
	p.Config(commentedConfig)
	s := p.Serve()
	s.Call("register_cli_tool", args{"command": "qwen", "alias": "three", "systemPrompt": "Third.", "persist": true}).OK(t)
	harness.Contains(t, p.ReadFile("ai-tools.json"), "// The team's personas.", "// the first", `"futureKey": true`, "Third.")
	harness.Equal(t, "agents", len(p.List()), 3)

	// A reload brings the saved copy in, and must not take the registration's place.
	p.WriteFile("task-agents/marker.md", harness.AgentFile("marker", "command: qwen\n", "M"))
	harness.Eventually(t, "the files are reloaded", func() bool { return s.HasTool("marker") })
	s.Call("unregister_cli_tool", args{"name": "three", "persist": true}).OK(t)
	harness.Equal(t, "still listed", s.HasTool("three"), false)
	harness.Equal(t, "config", p.ReadFile("ai-tools.json"), commentedConfig)
}

func TestPersistNeverOverwritesWhatItCannotParse(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("qwen", fakecli.Streaming("ok"))
	const broken = `{"tools": [{"command": "qwen"`
	p.Config(broken)
	s := p.Serve()
	s.Call("register_cli_tool", args{"command": "qwen", "alias": "new", "persist": true}).Fails(t, "ai-tools.json")
	harness.Equal(t, "config", p.ReadFile("ai-tools.json"), broken)
	harness.Equal(t, "registered all the same", s.HasTool("new"), false)
}

func TestTwoServersPersistAtOnce(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("qwen", fakecli.Streaming("ok"))
	p.Config(commentedConfig)
	var persisting sync.WaitGroup
	for n, s := range []*harness.Server{p.Serve(), p.Serve()} {
		for i := range 40 {
			persisting.Go(func() {
				result, err := s.Try(t.Context(), "register_cli_tool", args{"command": "qwen", "alias": fmt.Sprintf("s%d-%d", n, i), "persist": true})
				if err != nil || result.IsError {
					t.Errorf("persist: %v %s", err, result.Text)
				}
			})
		}
	}
	persisting.Wait()
	harness.Equal(t, "agents", len(p.List()), 82)
	harness.Equal(t, "comments", strings.Count(p.ReadFile("ai-tools.json"), "//"), 2)
}
