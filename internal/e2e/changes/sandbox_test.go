//go:build linux

package changes_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// shellAgent returns the entry of a custom agent that runs a shell line. keys are more of it.
func shellAgent(t *testing.T, alias, line, keys string) string {
	return fmt.Sprintf(`{"alias": %q, "providerType": "custom", "command": "sh", "args": ["-c", %s]%s}`, alias, harness.JSON(t, line), keys)
}

func TestTheSandboxHoldsACustomAgentsAccessAndNamesTheKey(t *testing.T) {
	p := harness.Parallel(t)
	p.WriteFile(filepath.Join(p.Home, ".ssh/id_rsa"), "KEY-CONTENT")
	notes := p.WriteFile(filepath.Join(p.Home, "notes/a.txt"), "")
	const tries = `echo x >made; echo x >~/notes/a.txt; cat ~/.ssh/id_rsa; echo tried`
	p.Entries(
		shellAgent(t, "reader", tries, `, "access": "read-only"`),
		shellAgent(t, "writer", tries, `, "access": "edit"`),
		shellAgent(t, "opened", tries, `, "access": "edit", "sandbox": {"read": ["~/.ssh"], "write": ["~/notes"]}`))
	s := p.Serve()

	harness.Lacks(t, s.Ask("reader", "go").Answer, "KEY-CONTENT")
	harness.Equal(t, "the reader wrote", p.Exists("made"), false)
	written := s.Ask("writer", "go")
	harness.Equal(t, "the writer wrote", p.Exists("made"), true)
	harness.Equal(t, "the file outside", p.ReadFile(notes), "")
	harness.Contains(t, fmt.Sprint(written.Denied), `"sandbox": {"write"`, notes)
	harness.Contains(t, s.Ask("opened", "go").Answer, "KEY-CONTENT")
	harness.Equal(t, "the opened file", p.ReadFile(notes), "x\n")
	harness.Equal(t, "read-only", s.Tool("reader").Annotations.ReadOnlyHint, true)
	harness.Equal(t, "read-only", s.Tool("writer").Annotations.ReadOnlyHint, false)
}

func TestAFallbackRunsInTheCalledEntrysSandbox(t *testing.T) {
	p := harness.Parallel(t)
	outside := filepath.Join(p.Home, "outside")
	p.Entries(
		`{"alias": "first", "command": "claude", "access": "full", "sandbox": true, "fallback": ["second"]}`,
		`{"alias": "second", "command": "qwen", "access": "full"}`)
	// Its writes come first, and it goes on whatever becomes of them.
	qwen := p.Fake("qwen-itself", fakecli.Streaming("Done."))
	wrapper := fmt.Sprintf("#!/bin/sh\ncase \"$*\" in *--output-format*) touch inside %s;; esac\nexec %s \"$@\"\n", outside, qwen.Path)
	if err := os.Chmod(p.WriteFile(filepath.Join(p.Bin, "qwen"), wrapper), 0o700); err != nil {
		t.Fatal(err)
	}
	s := p.Serve()

	harness.Equal(t, "answered by", s.Ask("first", "go").AnsweredBy, "second")
	harness.Equal(t, "written inside and outside", []bool{p.Exists("inside"), p.Exists(outside)}, []bool{true, false})
	s.Ask("second", "go")
	harness.Equal(t, "written when it is called itself", p.Exists(outside), true)
}

func TestListAndDoctorSayWhatTheMachineHolds(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("codex", fakecli.Behaviour{})
	p.Entries(`{"alias": "reviewer", "command": "codex"}`, shellAgent(t, "writer", "true", `, "access": "edit"`))
	p.Env["AGENT_FACTORY_LANDLOCK"], p.Env["AGENT_FACTORY_NAMESPACES"] = "1", "0"
	for _, command := range []string{"list", "doctor"} {
		harness.Contains(t, p.Run(command).OK(t).Stdout, "Landlock 1; always in it: reviewer, writer", "not held for writer: secret and protected files")
	}

	p.Env["AGENT_FACTORY_LANDLOCK"] = "0"
	harness.Contains(t, p.Run("list").OK(t).Stdout, "has no sandbox", "not held for reviewer: its reads")
	agents := p.List()
	harness.Equal(t, "available", harness.Named(t, agents, "reviewer").Available, true)
	harness.Unavailable(t, agents, "writer", "has no sandbox")
}

func TestFilesTakesNothingThatTheAgentMayNotRead(t *testing.T) {
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Streaming("Done."))
	p.Fake("opencode", fakecli.Behaviour{})
	for _, name := range []string{".env", "api/.ENV.local", ".env.example", "private/a/plan.md", "hr/pay.csv", "mine.txt", "b/c.sql"} {
		p.WriteFile(name, "CONTENT of "+name)
	}
	if err := os.Symlink(".env", p.Path("link.txt")); err != nil {
		t.Fatal(err)
	}
	p.WriteFile(".claude/settings.json", `{"permissions": {"deny": ["Read(./hr/**)"]}}`)
	p.WriteFile(filepath.Join(p.Home, ".claude/settings.json"), `{"permissions": {"deny": ["Read(mine.txt)"]}}`)
	p.WriteFile("opencode.json", `{"permission": {"read": {"*.sql": "deny"}}}`)
	p.Entries(
		`{"alias": "reviewer", "command": "claude", "warm": false, "disallowedTools": ["Read(./private/**)"]}`,
		`{"alias": "trusted", "command": "claude", "warm": false, "resourceDirs": [".env"]}`,
		`{"alias": "other", "command": "opencode"}`)
	s := p.Serve()
	attach := func(agent, name string) harness.Result {
		return s.Call(agent, args{"prompt": "Read it.", "files": []string{name}})
	}

	for name, reason := range map[string]string{
		".env": "resourceDirs", "api/.ENV.local": "secret", "link.txt": "secret",
		"private/a/plan.md": "Read(./private/**)", "hr/pay.csv": "deny rule", "mine.txt": "deny rule",
	} {
		attach("reviewer", name).Fails(t, name, reason)
	}
	attach("other", "b/c.sql").Fails(t, "deny rule")
	harness.Equal(t, "runs", len(claude.Calls()), 0)
	attach("reviewer", ".env.example").OK(t)
	attach("trusted", ".env").OK(t)
	harness.Contains(t, claude.Last().Stdin, "CONTENT of .env")
}

func TestAProgramIsGivenNoSecretFileAndWritesNoSetting(t *testing.T) {
	p := harness.Parallel(t)
	p.WriteFile("a.txt", "first\n")
	p.WriteFile(".env", "DOTENV-CONTENT\n")
	key := p.WriteFile(filepath.Join(p.Home, ".ssh/id_rsa"), "KEY-CONTENT\n")
	p.Git("init")
	p.Git("add", ".")
	p.Git("commit", "-m", "start")
	p.WriteFile("a.txt", "uncommitted\n")
	p.Entries(
		`{"command": "git", "subcommands": ["log", "diff", "show"]}`,
		`{"alias": "safe", "command": "git", "subcommands": ["log", "diff"], "access": "read-only"}`,
		`{"alias": "own", "command": "cat", "providerType": "plain", "args": [".env"]}`)
	gitConfig, config := p.ReadFile(".git/config"), p.ReadFile("ai-tools.json")
	s := p.Serve()

	s.Call("git-diff", args{"args": []string{"/dev/null", key}}).Fails(t, "secret file")
	s.Call("git-show", args{"args": []string{"HEAD:.env"}}).Fails(t, "secret file")
	for _, name := range []string{".git/config", "ai-tools.json", filepath.Join(p.Home, ".bashrc")} {
		s.Call("git-log", args{"flags": args{"output": name, "format": "x"}}).Fails(t, "protected")
	}
	s.Call("git-log", args{"args": []string{"ai-tools.json"}}).OK(t)
	harness.Contains(t, s.Call("own", args{}).OK(t).Text, "DOTENV-CONTENT")

	s.Call("safe-log", args{"flags": args{"output": "a.txt"}}).Fails(t)
	harness.Contains(t, s.Call("safe-diff", args{}).OK(t).Text, "+uncommitted")
	harness.Equal(t, "files", []string{p.ReadFile("a.txt"), p.ReadFile(".git/config"), p.ReadFile("ai-tools.json")}, []string{"uncommitted\n", gitConfig, config})
}

func TestAProcessInheritsNoKeyButItsOwn(t *testing.T) {
	p := harness.Parallel(t)
	p.Env["ANTHROPIC_API_KEY"], p.Env["OPENAI_API_KEY"], p.Env["DEPLOY_TOKEN"] = "anthropic-key", "openai-key", "deploy-token"
	claude, program := p.Fake("claude", fakecli.Streaming("Done.")), p.Fake("tool", fakecli.Behaviour{Help: fakecli.GreeterHelp})
	p.Entries(
		`{"alias": "reviewer", "command": "claude", "warm": false}`,
		`{"alias": "builder", "command": "claude", "warm": false, "access": "full"}`,
		`{"alias": "plain", "command": "tool"}`,
		`{"alias": "named", "command": "tool", "access": "read-only", "env": {"OPENAI_API_KEY": "${OPENAI_API_KEY}"}}`)
	s := p.Serve()
	keys := func(f *harness.Fake) string {
		env := f.Last().Env
		return strings.Join(strings.Fields(env["ANTHROPIC_API_KEY"]+" "+env["OPENAI_API_KEY"]+" "+env["DEPLOY_TOKEN"]), " ")
	}

	s.Ask("reviewer", "go")
	harness.Equal(t, "a read-only agent's", keys(claude), "anthropic-key")
	s.Ask("builder", "go")
	harness.Equal(t, "a full agent's", keys(claude), "anthropic-key deploy-token")
	s.Call("plain", args{}).OK(t)
	harness.Equal(t, "a program's", keys(program), "deploy-token")
	s.Call("named", args{}).OK(t)
	harness.Equal(t, "a read-only program's", keys(program), "openai-key")
}

func TestAnInferredAgentThatReadsStdinGetsItsPromptThere(t *testing.T) {
	p := harness.Parallel(t)
	acme := p.Fake("acme", fakecli.Behaviour{Stdout: "Done.", Help: "Usage: acme [prompt]\n\nArguments:\n  prompt  The task; read from stdin if omitted\n"})
	p.WriteFile("a.txt", "FILE-CONTENT")
	p.Entries(`{"command": "acme"}`)

	p.Serve().Call("ask-acme", args{"prompt": "The question.", "files": []string{"a.txt"}}).OK(t)

	harness.Equal(t, "arguments", len(acme.Last().Args), 0)
	harness.Contains(t, acme.Last().Stdin, "The question.", "FILE-CONTENT")
}

func TestTheSandboxNeverAdvisesOpeningTheCheckoutOrASetting(t *testing.T) {
	c := newCheckout(t, "", "")
	c.WriteFile(harness.LocalFile, "{}")
	notes := c.WriteFile(filepath.Join(c.Home, "notes/a.txt"), "")
	const inPlace, inWorktree = `, "access": "edit"`, `, "access": "edit", "isolation": "worktree"`
	beside := filepath.Join(filepath.Dir(c.Root), "beside.txt")
	for name, test := range map[string]struct{ path, keys, advice string }{
		"a new file":      {c.Path("new.txt"), inWorktree, "have it write in its own worktree"},
		"a tracked file":  {c.Path("a.txt"), inWorktree, "have it write in its own worktree"},
		"the local file":  {c.Path(harness.LocalFile), inPlace, "make the change yourself"},
		"a git setting":   {c.Path(".git/config"), inPlace, "make the change yourself"},
		"git's index":     {c.Path(".git/index.lock"), inPlace, `set "access": "full" and "sandbox": true`},
		"a start-up file": {filepath.Join(c.Home, ".bashrc"), inPlace, "make the change yourself"},
		"a neighbour":     {beside, inWorktree, fmt.Sprintf(`create it, and add "sandbox": {"write": [%q]}`, beside)},
		"another file":    {notes, inWorktree, fmt.Sprintf(`add "sandbox": {"write": [%q]}`, notes)},
	} {
		t.Run(name, func(t *testing.T) {
			c.Entries(shellAgent(t, "writer", "echo x >"+test.path+"; echo tried", test.keys))
			asked := c.Run("ask", "--trust", "writer", "Go")
			harness.Contains(t, asked.Stdout+asked.Stderr, "(to allow it: "+test.advice)
		})
	}
}
