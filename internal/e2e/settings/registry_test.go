package settings_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestAllOriginsInOneProject(t *testing.T) {
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Streaming("ok"))
	p.Fake("qwen", fakecli.Streaming("ok"))
	p.Entries(`{"alias": "shared", "command": "claude", "warm": false, "systemPrompt": "From the config."}`)
	p.WriteFile("task-agents/shared.md", harness.AgentFile("shared", "", "From a file."))
	p.WriteFile("task-agents/writer.md", harness.AgentFile("Doc Writer", "warm: false\n", "Write docs."))
	s := p.Serve("qwen")
	s.Call("register_cli_tool", args{"command": "qwen", "alias": "late"}).OK(t)

	for _, name := range []string{"ask-qwen", "late", "doc_writer", "shared"} {
		s.Ask(name, "Hi")
	}
	if !claude.Last().Contains("From the config.") {
		t.Error("the config did not win over the agent file")
	}
	agents := p.List("qwen")
	harness.Equal(t, "agent file", harness.Named(t, agents, "doc_writer"), harness.Listed{
		Name: "doc_writer", Title: "Doc Writer", Description: "The Doc Writer.", Command: "claude",
		Access: "read-only", Origin: "agent-file", Available: true, Problems: []string{},
	})
	harness.Contains(t, s.Call("Help", nil).Text, "shared.md", `"shared" is taken by`, "ai-tools.json")
}

func TestAgentFoldersFromEverySource(t *testing.T) {
	p := harness.Parallel(t)
	claude := p.Fake(filepath.Join(p.Home, "custom", "claude-beta"), fakecli.Streaming("ok"))
	p.Env["CLAUDE_EXECUTABLE_PATH"] = claude.Path
	p.Env["TASK_AGENTS_PATH"] = filepath.Join(p.Home, "team", "agents")
	p.WriteFile(filepath.Join(p.Home, "team", "agents", "a.md"), harness.AgentFile("from-env", "cwd: .\n", "A"))
	p.WriteFile("more/b.md", harness.AgentFile("from-flag", "", "B"))
	p.WriteFile(".claude/agents/c.md", harness.AgentFile("from-config", "", "C"))
	p.WriteFile("more/broken.md", "---\nname: broken\naccess: everything\n---\nX")
	p.Config(`{"agentDirs": [".claude/agents"]}`)
	s := p.Serve("--agents", "more")

	for name, dir := range map[string]string{"from-env": filepath.Join(p.Home, "team"), "from-flag": p.Root, "from-config": p.Root} {
		s.Ask(name, "Hi")
		harness.Equal(t, name+"'s folder", claude.Last().Dir, dir)
	}
	s.Call("broken", args{"prompt": "Hi"}).Fails(t, "broken.md:3")
}

func TestProjectRootAndConfigCanBeNamed(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.WriteFile("a/ai-tools.json", `{"tools": [{"alias": "in-a", "command": "claude"}]}`)
	p.WriteFile("b/.qwencoderc.json", `{"tools": [{"alias": "in-b", "command": "claude"}]}`)
	p.Env["CLAUDE_PROJECT_DIR"] = p.Path("a")
	harness.Named(t, p.List(), "in-a")
	harness.Named(t, p.List("--dir", "b"), "in-b")
	harness.Equal(t, "access", harness.Named(t, p.List("--config", "b/.qwencoderc.json", "--access", "edit"), "in-b").Access, "edit")
}

func TestOneBadEntryLeavesTheOthers(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.Entries(
		`{"alias": "first", "command": "claude"}`,
		`{"alias": "second", "command": "claude", "acess": "read-only"}`,
		`{"alias": "third", "command": "claude"}`,
		`{"command": "not-installed"}`,
		`{"alias": "Help", "command": "claude"}`,
		`{"alias": "off", "command": "claude", "enabled": false}`)
	s := p.Serve()
	s.Ask("first", "Hi")
	s.Ask("third", "Hi")
	for _, name := range []string{"second", "ask-not-installed", "off"} {
		harness.Equal(t, name+" is listed", s.HasTool(name), false)
	}
	phrases := []string{"ai-tools.json:3", `did you mean "access"`, "not-installed", "server's own tools"}
	harness.Contains(t, s.Call("Help", nil).Text, phrases...)
	s.Stop()
	harness.Contains(t, s.Stderr(), phrases...)
	harness.Contains(t, p.Run("list").OK(t).Stdout, phrases...)
	harness.Unavailable(t, p.List(), "off", "enabled")
}

func TestInstalledCLIsAreServedWithoutAnyConfig(t *testing.T) {
	p := harness.Parallel(t)
	node := p.Fake(filepath.Join(p.Home, ".nvm/versions/node/v22.1.0/bin/node"), fakecli.Streaming("ok"))
	claude := filepath.Join(filepath.Dir(node.Path), "claude")
	if err := os.WriteFile(claude, []byte("#!/usr/bin/env node\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	p.Fake(filepath.Join(p.Home, ".local/bin/qwen"), fakecli.Streaming("ok"))
	s := p.Serve()
	s.Ask("ask-qwen", "Hi")
	s.Ask("ask-claude", "Hi")
	harness.Equal(t, "the script that node ran", node.Last().Args[0], claude)

	s.Call("register_cli_tool", args{"command": "qwen", "alias": "extra", "persist": true}).OK(t)
	agents := p.List()
	for _, name := range []string{"ask-claude", "ask-qwen", "extra"} {
		harness.Equal(t, name+"'s origin", harness.Named(t, agents, name).Origin, "config")
	}
}

func TestASwitchedOffEntryDoesNotTakeANameFromAnother(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.Fake("qwen", fakecli.Streaming("ok"))
	p.Entries(`{"command": "claude", "enabled": false}`, `{"command": "claude", "model": "big"}`, `{"command": "qwen", "enabled": false}`)
	agents := p.List("qwen")
	harness.Equal(t, "ask-claude is available", harness.Named(t, agents, "ask-claude").Available, true)
	harness.Unavailable(t, agents, "ask-qwen", "switched off")
}

func TestHungHelpDelaysNoOtherTool(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("stuck", fakecli.Behaviour{HelpHangs: true})
	p.Fake("claude", fakecli.Behaviour{HelpHangs: true, StreamJSON: true, Stdout: "ok"})
	s := p.Serve("stuck", "claude")
	harness.Equal(t, "tools", []bool{s.HasTool("ask-claude"), s.HasTool("ask-stuck")}, []bool{true, false})
	s.Ask("ask-claude", "Hi")
	s.Call("ask-stuck", args{}).Fails(t, "stuck", "providerType")
}

func TestHelpIsProbedInAnEmptyFolderAndCachedUntilTheProgramChanges(t *testing.T) {
	p := harness.Parallel(t)
	greet := p.Fake("greet", fakecli.Behaviour{Help: fakecli.GreeterHelp})
	p.List("greet")
	p.List("greet")
	probes := greet.Log(fakecli.Probe)
	if len(probes) != 1 || probes[0].Dir == p.Root {
		t.Fatalf("probes: %+v", probes)
	}
	greet.Reinstall()
	p.List("greet")
	harness.Equal(t, "probes after an upgrade", len(greet.Log(fakecli.Probe)), 2)
}

func TestACLIInstalledLaterIsAnnounced(t *testing.T) {
	p := harness.Parallel(t)
	var changes atomic.Int32
	s := p.ServeWith(harness.Options{ToolsChanged: func() { changes.Add(1) }}, "greet")
	harness.Equal(t, "listed while missing", s.HasTool("ask-greet"), false)
	p.Fake("greet", fakecli.Behaviour{Help: fakecli.GreeterHelp})
	s.Call("Help", nil)
	harness.Eventually(t, "the tool is announced", func() bool { return changes.Load() > 0 && s.HasTool("ask-greet") })
}

func TestDriftFromTheProfileIsAWarningAndRestrictionsAreStillPassed(t *testing.T) {
	p := harness.Parallel(t)
	b := fakecli.Streaming("ok")
	b.Help = fakecli.ClaudeHelp
	claude := p.Fake("claude", b)
	agent := harness.Named(t, p.List("claude"), "ask-claude")
	harness.Contains(t, strings.Join(agent.Problems, "\n"), "does not list", "--tools")
	p.Serve("claude").Ask("ask-claude", "Hi")
	harness.Contains(t, claude.Last().Flag("--tools"), "Read")
}

func TestManyAgentsAreAllReachable(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	names := make([]string, 150)
	for i := range names {
		names[i] = fmt.Sprintf("agent-%d", i)
		p.WriteFile("task-agents/"+names[i]+".md", harness.AgentFile(names[i], "warm: false\n", "Help."))
	}
	s := p.Serve()
	result := s.Finish(s.Call("ask_agents", args{"agents": names, "prompt": "Hi"})).OK(t)
	harness.Equal(t, "results", len(result.Results), len(names))
	for i, member := range result.Results {
		harness.Equal(t, "member", []string{member.Agent, member.Answer}, []string{names[i], "ok"})
	}
	harness.Contains(t, s.Call("Help", nil).Text, "agent-0 ", "agent-149 ")
	harness.Contains(t, p.Run("doctor").OK(t).Stdout, "150 agents", "ask_agents")
}
