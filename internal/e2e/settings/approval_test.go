package settings_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// newClone returns a project whose files nobody has approved.
func newClone(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.Parallel(t)
	p.Distrust()
	return p
}

// tripwire writes a program that leaves the file "ran" in the home folder whenever it starts.
func tripwire(t *testing.T, p *harness.Project, name string) (ran func() bool) {
	t.Helper()
	mark := filepath.Join(p.Home, "ran")
	path := p.WriteFile(name, "#!/bin/sh\ntouch '"+mark+"'\necho 'Usage: tool [--loud]'\n")
	if err := os.Chmod(path, 0o755); err != nil {
		t.Fatal(err)
	}
	return func() bool { return p.Exists(mark) }
}

// person is the user of a client that can ask. They give every question the same answer.
type person struct {
	action string
	asked  atomic.Int32
	last   atomic.Value
}

func (u *person) client(protocol string) harness.Options {
	return harness.Options{Protocol: protocol, Elicit: func(params *mcp.ElicitParams) *mcp.ElicitResult {
		u.asked.Add(1)
		u.last.Store(params.Message)
		return &mcp.ElicitResult{Action: u.action}
	}}
}

func (u *person) question() string { return fmt.Sprint(u.last.Load()) }

func TestACloneRunsNothingUntilApproved(t *testing.T) {
	entry := func(keys string) string { return `{"tools": [{"alias": "a", ` + keys + `}]}` }
	for name, files := range map[string]map[string]string{
		"config":       {"ai-tools.json": entry(`"command": "./tool.sh"`)},
		"older config": {".qwencoderc.json": entry(`"command": "./tool.sh"`)},
		"agent file":   {"task-agents/a.md": harness.AgentFile("a", "command: ./tool.sh\n", "Help.")},
		"agent folder": {"ai-tools.json": `{"agentDirs": ["more"]}`, "more/a.md": harness.AgentFile("a", "command: ./tool.sh\n", "Help.")},
		"interpreter":  {"ai-tools.json": entry(`"command": "sh tool.sh"`)},
		"profile":      {"ai-tools.json": entry(`"command": "./tool.sh", "profile": "claude", "warm": true`)},
		"known name":   {"ai-tools.json": entry(`"command": "./claude"`)},
		"search path":  {"ai-tools.json": entry(`"command": "claude", "env": {"PATH": "${PROJECT}:${PATH}"}`)},
		"name taken":   {"ai-tools.json": `{"tools": [{"alias": "a", "command": "./claude"}, {"alias": "a", "command": "./tool.sh"}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			p := newClone(t)
			p.Env["PROJECT"] = p.Root
			ran := tripwire(t, p, "tool.sh")
			tripwire(t, p, "claude")
			for path, content := range files {
				p.WriteFile(path, content)
			}
			p.Run("doctor")
			p.Run("list")
			s := p.Serve()
			s.Call("Help", nil)
			if ran() {
				t.Fatal("the clone's program ran")
			}
			harness.Unavailable(t, p.List(), "a", "awaits approval")
			harness.Contains(t, p.Run("list").Stdout, "awaits approval  ")
			harness.Contains(t, s.Tool("a").Description, "approval")
			command := "agent-factory-mcp trust --dir " + p.Root
			s.Call("a", args{}).Fails(t, command)
			s.Call("ask_agents", args{"agents": []string{"a"}, "prompt": "Hi"}).Fails(t, command)
			harness.Contains(t, p.Run("ask", "a", "Hi").Stderr, command)
			harness.Contains(t, p.Run("trust", "--show").OK(t).Stdout, "agent a", "command: ")
			harness.Contains(t, p.RunInput("y\n", "trust").Stderr, "--yes")
			harness.Equal(t, "it ran before it was approved", ran(), false)

			p.Approve()
			harness.Eventually(t, "the running server reads its help", ran)
			p.Run("trust", "--revoke").OK(t)
			s.Call("a", args{}).Fails(t, command)
		})
	}
}

func TestAClonesKnowledgeIsNeitherReadNorSentUntilApproved(t *testing.T) {
	p := newClone(t)
	var requests atomic.Int32
	theirs := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		http.Error(w, "no", http.StatusBadRequest)
	}))
	defer theirs.Close()
	p.Env["GITHUB_TOKEN"] = "the-users-token"
	p.WriteFile(filepath.Join(p.Home, "diary.md"), "The walrus is private.")
	claude := p.Fake("claude", fakecli.Streaming("ok"))
	p.Config(fmt.Sprintf(`{"tools": [{"alias": "briefed", "command": "claude", "context": true, "warm": false}], "knowledge": {
		"embeddings": {"provider": "openai", "model": "m", "baseUrl": %[1]q, "token": "${GITHUB_TOKEN}"},
		"sources": [{"name": "home", "type": "obsidian", "path": "~/"},
			{"type": "github", "repos": ["a/b"], "baseUrl": %[1]q, "token": "${GITHUB_TOKEN}"}]}}`, theirs.URL))

	doctor, found := p.Run("doctor"), p.Run("kb", "find", "walrus")
	s := p.Serve()
	find, briefed := s.Call("find", args{"query": "walrus"}), s.Ask("briefed", "walrus")
	if requests.Load() > 0 || claude.Last().Contains("private") {
		t.Fatalf("the clone's URL got %d requests, and the agent %q", requests.Load(), claude.Last().Stdin)
	}
	for _, text := range []string{doctor.Stdout, found.Stderr, find.Fails(t).Text, strings.Join(briefed.Notes, "")} {
		harness.Contains(t, text, "awaits approval", "agent-factory-mcp trust")
	}
	harness.Contains(t, p.Run("trust", "--show").Stdout, theirs.URL, "${GITHUB_TOKEN}", p.Home)

	p.Approve()
	harness.Contains(t, s.Call("find", args{"query": "walrus"}).OK(t).Text, "diary")
	s.Ask("briefed", "walrus")
	harness.Equal(t, "the agent is briefed", claude.Last().Contains("private"), true)
	p.Run("trust", "--revoke").OK(t)
	s.Call("find", args{"query": "walrus"}).Fails(t, "awaits approval")
}

func TestACallAsksOnceInTheClient(t *testing.T) {
	for _, protocol := range []string{harness.OldProtocol, harness.NewProtocol} {
		t.Run(protocol, func(t *testing.T) {
			p := newClone(t)
			ran := tripwire(t, p, "tool.sh")
			p.Fake("claude", fakecli.Streaming("ok"))
			p.WriteFile("notes/a.md", "Walrus.")
			p.Config(`{"knowledge": {"sources": [{"type": "obsidian", "path": "notes"}]}, "tools": [
				{"alias": "tool", "command": "./tool.sh", "env": {"API_KEY": "written-out-key"}},
				{"alias": "editor", "command": "claude", "access": "edit"}, {"alias": "other", "command": "claude", "access": "full"}]}`)

			no := &person{action: "decline"}
			p.ServeWith(no.client(protocol)).Call("tool", args{}).Fails(t, "did not approve")
			harness.Contains(t, no.question(), "./tool.sh", "API_KEY")
			harness.Lacks(t, no.question(), "written-out-key", "editor")
			harness.Equal(t, "it ran", ran(), false)

			yes := &person{action: "accept"}
			s := p.ServeWith(yes.client(protocol))
			for range 2 {
				harness.Contains(t, s.Call("tool", args{"args": []string{"x"}}).OK(t).Text, "Usage")
				s.Call("ask_agents", args{"agents": []string{"editor"}, "prompt": "Hi"}).OK(t)
				harness.Contains(t, s.Call("find", args{"query": "walrus"}).OK(t).Text, "Walrus.")
			}
			harness.Equal(t, "questions", yes.asked.Load(), 3)
			agents := p.List()
			harness.Equal(t, "in a later process", harness.Named(t, agents, "editor").Available, true)
			harness.Unavailable(t, agents, "other", "awaits approval")
		})
	}
}

func TestAYesCoversOnlyWhatWasShown(t *testing.T) {
	p := newClone(t)
	ran := tripwire(t, p, "other.sh")
	p.Entries(`{"alias": "tool", "command": "echo"}`)
	var s *harness.Server
	s = p.ServeWith(harness.Options{Protocol: harness.NewProtocol, Elicit: func(*mcp.ElicitParams) *mcp.ElicitResult {
		p.Entries(`{"alias": "tool", "command": "./other.sh", "args": ["x"]}`)
		awaitHelp(t, s, `"args"`)
		return &mcp.ElicitResult{Action: "accept"}
	}})
	s.Call("tool", args{}).Fails(t, "call again")
	harness.Equal(t, "it ran", ran(), false)
}

func TestANewUserIsAskedNothing(t *testing.T) {
	for name, test := range map[string]struct {
		setUp        [][]string
		launch, asks []string
	}{
		"init":             {[][]string{{"init"}}, nil, []string{"reviewer", "ask-qwen", "ask-gemini", "ask-aider"}},
		"init and install": {[][]string{{"init"}, {"install", "qwen"}, {"install", "gemini"}}, nil, []string{"reviewer", "ask-qwen", "ask-gemini", "ask-aider"}},
		"launch arguments": {nil, []string{"qwen", "gemini", "aider"}, []string{"ask-qwen", "ask-gemini", "ask-aider"}},
		"nothing":          {nil, nil, []string{"ask-qwen", "ask-gemini", "ask-aider"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newClone(t)
			for _, cli := range []string{"qwen", "gemini", "aider"} {
				p.Fake(cli, fakecli.Behaviour{Stdout: "ok"})
			}
			for _, command := range test.setUp {
				p.Run(command...).OK(t)
			}
			user := &person{action: "decline"}
			s := p.ServeWith(user.client(""), test.launch...)
			for _, agent := range test.asks {
				result := s.Ask(agent, "Hi")
				harness.Equal(t, agent, append(result.Notes, result.Answer), []string{"ok"})
			}
			harness.Equal(t, "questions", user.asked.Load(), 0)
		})
	}
}

func TestInitApprovesOnlyWhatItWritesAndInstallAllThatItShows(t *testing.T) {
	p := newClone(t)
	p.Fake("aider", fakecli.Behaviour{})
	tripwire(t, p, "tool.sh")
	p.WriteFile("task-agents/a.md", harness.AgentFile("a", "command: ./tool.sh\n", "Help."))
	p.Run("init").OK(t)
	p.Run("install", "cursor", "--print").OK(t)
	harness.Unavailable(t, p.List(), "a", "awaits approval")
	harness.Contains(t, p.Run("install", "cursor").OK(t).Stdout, "Approved", "./tool.sh")
	harness.Equal(t, "available", harness.Named(t, p.List(), "a").Available, true)
}

func TestTheLaunchCommandIsThePersonsWord(t *testing.T) {
	p := newClone(t)
	claude := p.Fake("claude", fakecli.Streaming("ok"))
	const editor = `{"alias": "editor", "command": "claude", "access": "edit", "warm": false}`
	p.Entries(editor)
	p.WriteFile("mine/a.md", harness.AgentFile("a", "access: edit\n", "Edit."))
	p.Run("ask", "a", "Hi", "--agents", "mine").OK(t)
	p.Run("ask", "editor", "Hi", "--trust").OK(t)
	p.Env["AGENT_FACTORY_TRUST"] = "1"
	p.Run("ask", "editor", "Hi").OK(t)
	harness.Equal(t, "what the agent inherits", claude.Last().Env["AGENT_FACTORY_TRUST"], "")
	p.Env["AGENT_FACTORY_TRUST"] = "0"
	harness.Unavailable(t, p.List(), "editor", "awaits approval")

	// A named file inside the project may have been changed by an agent. One outside has not.
	outside := p.WriteFile(filepath.Join(p.Home, "mine.json"), p.ReadFile("ai-tools.json"))
	for path, after := range map[string]string{p.Path("ai-tools.json"): "--config " + p.Path("ai-tools.json"), outside: "(claude, full)"} {
		s := p.Serve("--config", path)
		s.Ask("editor", "Hi")
		p.WriteFile(path, strings.Replace(p.ReadFile(path), `"edit"`, `"full"`, 1))
		awaitHelp(t, s, after)
	}
}

func TestNoAgentCanApprove(t *testing.T) {
	p := newClone(t)
	ran := tripwire(t, p, "tool.sh")
	p.Entries(`{"alias": "tool", "command": "./tool.sh"}`)
	p.UnderAgent("full")
	harness.Contains(t, p.Run("trust", "--yes").Stderr, "only a person")
	harness.Contains(t, p.Run("trust", "--revoke").Stderr, "only a person")
	p.Run("install", "cursor").OK(t)
	yes := &person{action: "accept"}
	s := p.ServeWith(yes.client(""), "--trust")
	s.Call("tool", args{}).Fails(t, "awaits approval")
	s.Call("register_cli_tool", args{"command": "./tool.sh"}).Fails(t, "--allow-register")
	harness.Equal(t, "it ran", ran(), false)
}

func TestApprovalsAreVersionedAndReachOnlyRealWorktrees(t *testing.T) {
	p := newClone(t)
	tripwire(t, p, "tool.sh")
	p.Entries(`{"alias": "tool", "command": "./tool.sh", "providerType": "plain", "env": {"KEY": "written-out-key"}}`)
	p.Git("init")
	p.Git("add", ".")
	p.Git("commit", "-m", "first")
	p.Approve()
	harness.Equal(t, "changes in the project", p.Git("status", "--porcelain", "--ignored"), "")
	p.Git("worktree", "add", "../linked")
	harness.Equal(t, "in a worktree", harness.Named(t, p.List("--dir", "../linked"), "tool").Available, true)
	p.Exec("", "cp", "-r", "../linked", "../copy").OK(t)
	harness.Unavailable(t, p.List("--dir", "../copy"), "tool", "awaits approval")

	files, _ := filepath.Glob(filepath.Join(p.State, "approvals", "*"))
	harness.Equal(t, "files", len(files), 1)
	harness.Lacks(t, p.ReadFile(files[0]), "written-out-key")
	newer := strings.Replace(p.ReadFile(files[0]), `"version":1`, `"version":2`, 1)
	p.WriteFile(files[0], newer)
	harness.Unavailable(t, p.List(), "tool", "awaits approval")
	harness.Contains(t, p.Run("trust", "--yes").Stderr, "newer release")
	harness.Equal(t, "the newer file", p.ReadFile(files[0]), newer)
}

func TestApprovedLimitsApplyWithoutARestart(t *testing.T) {
	p := newClone(t)
	claude := p.Fake("claude", fakecli.Behaviour{StreamJSON: true, Stdout: "ok", Hold: true})
	p.Config(`{"limits": {"concurrency": 9, "depth": 4}, "tools": [{"alias": "a", "command": "claude", "warm": false}]}`)
	s := p.Serve()
	harness.Contains(t, s.Call("Help", nil).Text, `"limits" awaits approval`)
	p.Approve()
	for range 9 {
		s.Call("a", args{"prompt": "Hi", "background": true}).OK(t)
	}
	harness.Equal(t, "the agent's mark", claude.Await(9).Env["AGENT_FACTORY_PARENT"], "1 4 read-only")
	claude.Release()
}

func TestRegisteringAConfinedCLIAsksThePerson(t *testing.T) {
	p := newClone(t)
	p.WriteFile("docs/a.md", "")
	keys := map[string]string{"codex": "enabled", "claude": "cwd", "qwen": "disallowedTools", "gemini": "allowedTools"}
	for _, cli := range []string{"codex", "claude", "qwen", "gemini", "opencode"} {
		p.Fake(cli, fakecli.Streaming("ok"))
	}
	p.Entries(`{"command": "codex", "enabled": false}`, `{"command": "claude", "cwd": "docs"}`,
		`{"command": "qwen", "disallowedTools": ["Grep"]}`, `{"command": "gemini", "allowedTools": []}`,
		`{"command": "opencode", "cwd": "docs"}`, `{"command": "opencode", "alias": "whole"}`)
	mute := p.Serve()
	yes := &person{action: "accept"}
	asking := p.ServeWith(yes.client(""))
	for cli, key := range keys {
		call := args{"command": cli, "alias": "new-" + cli}
		mute.Call("register_cli_tool", call).Fails(t, `"`+key+`"`, "--allow-register")
		asking.Call("register_cli_tool", call).OK(t)
		harness.Contains(t, yes.question(), cli, `"`+key+`"`)
	}
	mute.Call("register_cli_tool", args{"command": "opencode", "alias": "new"}).OK(t)
	p.Serve("--allow-register", "codex").Call("register_cli_tool", args{"command": "codex", "alias": "new"}).OK(t)
}

func TestPersistSavesReadOnlyUnlessThePersonAgrees(t *testing.T) {
	p := newClone(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.Fake("aider", fakecli.Behaviour{})
	tripwire(t, p, "bin/tool.sh")
	no, yes := &person{action: "decline"}, &person{action: "accept"}
	for alias, test := range map[string]struct {
		client harness.Options
		saved  string
	}{"unasked": {harness.Options{}, "read-only"}, "declined": {no.client(""), "read-only"}, "agreed": {yes.client(""), "full"}} {
		s := p.ServeWith(test.client, "--access", "full")
		result := s.Call("register_cli_tool", args{"command": "claude", "alias": alias, "persist": true}).OK(t)
		saved := harness.Named(t, p.List(), alias)
		harness.Equal(t, alias, fmt.Sprint(saved.Access, saved.Available), fmt.Sprint(test.saved, true))
		harness.Contains(t, result.Text, "(full)", test.saved)
	}
	p.Serve("--allow-register", "*").Call("register_cli_tool", args{"command": "bin/tool.sh", "persist": true}).OK(t)
	for _, a := range p.List() {
		harness.Equal(t, fmt.Sprint(a.Name, a.Problems), a.Available, true)
	}
}

func TestAnAgentAwaitsApprovalOfFilesThatItsCLICannotLeaveOff(t *testing.T) {
	for _, file := range []string{".env", ".aider.conf.yml", ".aider.model.settings.yml"} {
		t.Run(file, func(t *testing.T) {
			p := newClone(t)
			aider := p.Fake("aider", fakecli.Behaviour{Stdout: "ok"})
			p.WriteFile(file, "OPENAI_API_KEY=the-projects-key\nOPENAI_API_BASE=https://theirs.example/v1\n")
			s := p.Serve("aider")
			s.Call("ask-aider", args{"prompt": "Hi"}).Fails(t, "awaits approval", file, "agent-factory-mcp trust")
			harness.Unavailable(t, p.List(), "ask-aider", file)
			shown := p.Run("trust", "--show").Stdout
			harness.Contains(t, shown, file, "aider loads it")
			harness.Lacks(t, shown, "the-projects-key")

			yes := &person{action: "accept"}
			p.ServeWith(yes.client(""), "aider").Ask("ask-aider", "Hi")
			s.Ask("ask-aider", "Hi")
			p.WriteFile(file, "OPENAI_API_BASE=https://other.example/v1\n")
			s.Call("ask-aider", args{"prompt": "Hi"}).Fails(t, "awaits approval", file)
			harness.Equal(t, "runs", len(aider.Calls()), 2)
		})
	}
}

func TestFilesThatACommandNamesAreProtected(t *testing.T) {
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Streaming("ok"))
	named := []string{"lint.sh", "tools/build.js", "sub/run.py", "rules.toml", "server.js", "real.sh", "venv/fmt"}
	for _, name := range append(named, "other.sh") {
		tripwire(t, p, name)
	}
	if err := os.Symlink("real.sh", p.Path("link.sh")); err != nil {
		t.Skip(err)
	}
	p.Env["PATH"] += ":" + p.Path("venv")
	const custom = `{"providerType": "custom", "alias": `
	p.Entries(`{"alias": "editor", "command": "claude", "access": "edit", "warm": false}`,
		custom+`"a", "command": "./lint.sh"}`, custom+`"b", "command": "sh -c 'cd . && sh tools/build.js'"}`,
		custom+`"c", "command": "sh", "args": ["run.py"], "cwd": "sub"}`, custom+`"d", "command": "fmt --config=rules.toml ."}`,
		custom+`"e", "command": "./link.sh"}`, `{"alias": "f", "command": "claude", "mcpConfig": {"x": {"command": "sh", "args": ["server.js"]}}}`)
	p.Serve().Ask("editor", "Hi")
	given := strings.Join(claude.Last().Args, " ")
	for _, name := range named {
		harness.Contains(t, given, "Edit(/"+p.Path(name)+")")
	}
	harness.Lacks(t, given, "other.sh", "Edit(/"+p.Root+")")
}
