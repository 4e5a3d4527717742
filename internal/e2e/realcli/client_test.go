//go:build real

package realcli_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

// clientProject has one persona, on gemini, and the server installed into a client.
func clientProject(t *testing.T, installArgs ...string) (*harness.Project, *mockmodel.Server) {
	t.Helper()
	mock, p := mockmodel.Start(t), harness.New(t)
	p.Real(mock)
	p.Config(`{"tools": [{"command": "gemini", "alias": "reviewer", "model": "mock", "systemPrompt": "You review Go code."}]}`)
	p.Run(append([]string{"install"}, installArgs...)...).OK(t)
	return p, mock
}

func TestClaudeAsTheClientCallsAPersonaOnGemini(t *testing.T) {
	p, mock := clientProject(t, "claude-code")
	mock.Respond(func(req mockmodel.Request, reply *mockmodel.Reply) {
		if req.API == mockmodel.Gemini {
			reply.Text = "The loop never ends."
		}
	})
	const tool = "mcp__agent-factory__reviewer"
	// claude loads a server's tools on demand.
	prompt := "Get a review." +
		mockmodel.Call("ToolSearch", harness.Args{"query": "select:" + tool}) +
		mockmodel.Call(tool, harness.Args{"prompt": "Review main.go."})

	p.Exec(prompt, "claude", "-p", "--allowedTools", tool).OK(t)

	outer := mock.Last(t, "Get a review.")
	harness.Contains(t, strings.Join(outer.ToolResults, "\n"), "The loop never ends.")
	requests := mock.Matching("Review main.go.")
	inner := slices.IndexFunc(requests, func(req mockmodel.Request) bool { return req.API == mockmodel.Gemini })
	if inner < 0 {
		t.Fatalf("the prompt never reached gemini's model; claude's tools were %q", outer.Tools)
	}
	harness.Contains(t, requests[inner].System, "You review Go code.")
}

func TestClientsListTheInstalledServer(t *testing.T) {
	for _, c := range []struct{ install, state string }{
		{"gemini", "Connected"},
		{"gemini --user", "Connected"},
		{"qwen", "Connected"},
		{"qwen --user", "Connected"},
		{"codex", "enabled"},
		{"codex --user", "enabled"},
	} {
		t.Run(c.install, func(t *testing.T) {
			args := strings.Fields(c.install)
			p, _ := clientProject(t, args...)
			// Each client uses a project's server only once its user has agreed.
			if c.install == "qwen" {
				p.Exec("", "qwen", "mcp", "approve", "agent-factory").OK(t)
			}
			p.Env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
			codexConfig := filepath.Join(p.Home, ".codex", "config.toml")
			p.WriteFile(codexConfig, p.ReadFile(codexConfig)+"\n[projects.'"+p.Root+"']\ntrust_level = 'trusted'\n")

			out := p.Exec("", args[0], "mcp", "list").OK(t)

			if !slices.ContainsFunc(strings.Split(out.Stdout+out.Stderr, "\n"), func(line string) bool {
				return strings.Contains(line, "agent-factory") && strings.Contains(line, c.state)
			}) {
				t.Errorf("no line shows the server as %s:\n%s%s", c.state, out.Stdout, out.Stderr)
			}
		})
	}
}

func TestAPortableProjectWorksFromAClone(t *testing.T) {
	const tool, task = "reviewer", "Review main.go."
	call := harness.Args{"prompt": task}
	for client, test := range map[string]struct {
		command []string
		prompt  string
	}{
		"claude-code": {
			[]string{"claude", "-p", "--allowedTools", "mcp__agent-factory__" + tool},
			mockmodel.Call("ToolSearch", harness.Args{"query": "select:mcp__agent-factory__" + tool}) + mockmodel.Call("mcp__agent-factory__"+tool, call),
		},
		"gemini": {[]string{"gemini", "--model", "mock", "--yolo"}, mockmodel.Call("mcp_agent-factory_"+tool, call)},
		"codex":  {[]string{"codex", "exec", "-"}, mockmodel.Call("mcp__agent_factory/"+tool, call)},
	} {
		t.Run(client, func(t *testing.T) {
			mock, p := mockmodel.Start(t), harness.New(t)
			p.Real(mock)
			p.Distrust()
			p.Link(harness.Binary(t))
			p.Config(`{"tools": [{"alias": "reviewer", "command": "./review.sh", "providerType": "custom", "access": "read-only"}]}`)
			p.WriteFile("review.sh", "#!/bin/sh\necho \"Reviewed in $PWD.\"\n")
			p.Exec("", "/bin/chmod", "+x", "review.sh").OK(t)
			p.Run("install", client, "--portable").OK(t)
			p.Git("init")
			p.Git("add", ".")
			p.Git("commit", "-m", "Set up")
			clone := filepath.Join(filepath.Dir(p.Root), "clone")
			p.Git("clone", ".", clone)
			p.Root = clone

			p.Run("trust", "--yes").OK(t)
			p.Env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
			codexConfig := filepath.Join(p.Home, ".codex", "config.toml")
			p.WriteFile(codexConfig, p.ReadFile(codexConfig)+"\n[projects.'"+clone+"']\ntrust_level = 'trusted'\n")
			p.Exec("Get a review."+test.prompt, test.command[0], test.command[1:]...).OK(t)

			outer := mock.Last(t, "Get a review.")
			if !strings.Contains(strings.Join(outer.ToolResults, "\n"), "Reviewed in "+clone) {
				t.Errorf("the tools %q gave %q", outer.Tools, outer.ToolResults)
			}
		})
	}
}
