package e2e_test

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

func agentFile(name, keys, body string) string {
	return "---\nname: " + name + "\ndescription: The " + name + ".\n" + keys + "---\n" + body + "\n"
}

func TestAllOriginsInOneProject(t *testing.T) {
	p := newProject(t)
	claude := p.Fake("claude", streaming("ok"))
	p.Fake("qwen", streaming("ok"))
	tools(p, `{"alias": "shared", "command": "claude", "warm": false, "systemPrompt": "From the config."}`)
	p.WriteFile("task-agents/shared.md", agentFile("shared", "", "From a file."))
	p.WriteFile("task-agents/writer.md", agentFile("Doc Writer", "warm: false\n", "Write docs."))
	s := p.Serve("qwen")
	s.Call("register_cli_tool", args{"command": "qwen", "alias": "late"}).OK(t)

	for _, name := range []string{"ask-qwen", "late", "doc_writer", "shared"} {
		s.Ask(name, "Hi")
	}
	if !claude.Last().Contains("From the config.") {
		t.Error("the config did not win over the agent file")
	}
	agents := list(t, p, "qwen")
	equal(t, "agent file", named(t, agents, "doc_writer"), listed{
		Name: "doc_writer", Title: "Doc Writer", Description: "The Doc Writer.", Command: "claude",
		Access: "read-only", Origin: "agent-file", Available: true, Problems: []string{},
	})
	harness.Contains(t, s.Call("Help", nil).Text, "shared.md", `"shared" is taken by`, "ai-tools.json")
}

func TestAgentFoldersFromEverySource(t *testing.T) {
	p := newProject(t)
	claude := p.Fake(filepath.Join(p.Home, "custom", "claude-beta"), streaming("ok"))
	p.Env["CLAUDE_EXECUTABLE_PATH"] = claude.Path
	p.Env["TASK_AGENTS_PATH"] = filepath.Join(p.Home, "team", "agents")
	p.WriteFile(filepath.Join(p.Home, "team", "agents", "a.md"), agentFile("from-env", "cwd: .\n", "A"))
	p.WriteFile("more/b.md", agentFile("from-flag", "", "B"))
	p.WriteFile(".claude/agents/c.md", agentFile("from-config", "", "C"))
	p.WriteFile("more/broken.md", "---\nname: broken\naccess: everything\n---\nX")
	p.Config(`{"agentDirs": [".claude/agents"]}`)
	s := p.Serve("--agents", "more")

	for name, dir := range map[string]string{"from-env": filepath.Join(p.Home, "team"), "from-flag": p.Root, "from-config": p.Root} {
		s.Ask(name, "Hi")
		equal(t, name+"'s folder", claude.Last().Dir, dir)
	}
	s.Call("broken", args{"prompt": "Hi"}).Fails(t, "broken.md:3")
}

func TestProjectRootAndConfigCanBeNamed(t *testing.T) {
	p := newProject(t)
	p.Fake("claude", streaming("ok"))
	p.WriteFile("a/ai-tools.json", `{"tools": [{"alias": "in-a", "command": "claude"}]}`)
	p.WriteFile("b/.qwencoderc.json", `{"tools": [{"alias": "in-b", "command": "claude"}]}`)
	p.Env["CLAUDE_PROJECT_DIR"] = p.Path("a")
	named(t, list(t, p), "in-a")
	named(t, list(t, p, "--dir", "b"), "in-b")
	equal(t, "access", named(t, list(t, p, "--config", "b/.qwencoderc.json", "--access", "edit"), "in-b").Access, "edit")
}

func TestOneBadEntryLeavesTheOthers(t *testing.T) {
	p := newProject(t)
	p.Fake("claude", streaming("ok"))
	tools(p,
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
		equal(t, name+" is listed", hasTool(s.Client, name), false)
	}
	phrases := []string{"ai-tools.json:3", `did you mean "access"`, "not-installed", "server's own tools"}
	harness.Contains(t, s.Call("Help", nil).Text, phrases...)
	s.Stop()
	harness.Contains(t, s.Stderr(), phrases...)
	harness.Contains(t, p.Run("list").OK(t).Stdout, phrases...)
	unavailable(t, list(t, p), "off", "enabled")
}

func TestInstalledCLIsAreServedWithoutAnyConfig(t *testing.T) {
	p := newProject(t)
	node := p.Fake(filepath.Join(p.Home, ".nvm/versions/node/v22.1.0/bin/node"), streaming("ok"))
	claude := filepath.Join(filepath.Dir(node.Path), "claude")
	if err := os.WriteFile(claude, []byte("#!/usr/bin/env node\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	p.Fake(filepath.Join(p.Home, ".local/bin/qwen"), streaming("ok"))
	s := p.Serve()
	s.Ask("ask-qwen", "Hi")
	s.Ask("ask-claude", "Hi")
	equal(t, "the script that node ran", node.Last().Args[0], claude)

	s.Call("register_cli_tool", args{"command": "qwen", "alias": "extra", "persist": true}).OK(t)
	agents := list(t, p)
	for _, name := range []string{"ask-claude", "ask-qwen", "extra"} {
		equal(t, name+"'s origin", named(t, agents, name).Origin, "config")
	}
}

const greeterHelp = "Usage: greet [OPTIONS] NAME\n\nOptions:\n  --loud  Shout\n"

func TestASwitchedOffEntryDoesNotTakeANameFromAnother(t *testing.T) {
	p := newProject(t)
	p.Fake("claude", streaming("ok"))
	p.Fake("qwen", streaming("ok"))
	tools(p, `{"command": "claude", "enabled": false}`, `{"command": "claude", "model": "big"}`, `{"command": "qwen", "enabled": false}`)
	agents := list(t, p, "qwen")
	equal(t, "ask-claude is available", named(t, agents, "ask-claude").Available, true)
	unavailable(t, agents, "ask-qwen", "switched off")
}

func TestHungHelpDelaysNoOtherTool(t *testing.T) {
	p := newProject(t)
	p.Fake("stuck", fakecli.Behaviour{HelpHangs: true})
	p.Fake("claude", fakecli.Behaviour{HelpHangs: true, StreamJSON: true, Stdout: "ok"})
	s := p.Serve("stuck", "claude")
	equal(t, "tools", []bool{hasTool(s.Client, "ask-claude"), hasTool(s.Client, "ask-stuck")}, []bool{true, false})
	s.Ask("ask-claude", "Hi")
	s.Call("ask-stuck", args{}).Fails(t, "stuck", "providerType")
}

func TestHelpIsProbedInAnEmptyFolderAndCachedUntilTheProgramChanges(t *testing.T) {
	p := newProject(t)
	greet := p.Fake("greet", fakecli.Behaviour{Help: greeterHelp})
	list(t, p, "greet")
	list(t, p, "greet")
	probes := greet.Log(fakecli.Probe)
	if len(probes) != 1 || probes[0].Dir == p.Root {
		t.Fatalf("probes: %+v", probes)
	}
	greet.Reinstall()
	list(t, p, "greet")
	equal(t, "probes after an upgrade", len(greet.Log(fakecli.Probe)), 2)
}

func TestACLIInstalledLaterIsAnnounced(t *testing.T) {
	p := newProject(t)
	var changes atomic.Int32
	s := p.ServeWith(harness.Options{ToolsChanged: func() { changes.Add(1) }}, "greet")
	equal(t, "listed while missing", hasTool(s.Client, "ask-greet"), false)
	p.Fake("greet", fakecli.Behaviour{Help: greeterHelp})
	s.Call("Help", nil)
	harness.Eventually(t, "the tool is announced", func() bool { return changes.Load() > 0 && hasTool(s.Client, "ask-greet") })
}

func TestDriftFromTheProfileIsAWarningAndRestrictionsAreStillPassed(t *testing.T) {
	p := newProject(t)
	b := streaming("ok")
	b.Help = claudeHelp
	claude := p.Fake("claude", b)
	agent := named(t, list(t, p, "claude"), "ask-claude")
	harness.Contains(t, strings.Join(agent.Problems, "\n"), "does not list", "--tools")
	p.Serve("claude").Ask("ask-claude", "Hi")
	harness.Contains(t, claude.Last().Flag("--tools"), "Read")
}

func TestManyAgentsAreAllReachable(t *testing.T) {
	p := newProject(t)
	p.Fake("claude", streaming("ok"))
	names := make([]string, 150)
	for i := range names {
		names[i] = fmt.Sprintf("agent-%d", i)
		p.WriteFile("task-agents/"+names[i]+".md", agentFile(names[i], "warm: false\n", "Help."))
	}
	s := p.Serve()
	result := s.Finish(s.Call("ask_agents", args{"agents": names, "prompt": "Hi"})).OK(t)
	equal(t, "results", len(result.Results), len(names))
	for i, member := range result.Results {
		equal(t, "member", []string{member.Agent, member.Answer}, []string{names[i], "ok"})
	}
	harness.Contains(t, s.Call("Help", nil).Text, "agent-0 ", "agent-149 ")
	harness.Contains(t, p.Run("doctor").OK(t).Stdout, "150 agents", "ask_agents")
}
