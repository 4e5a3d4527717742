package settings_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func awaitHelp(t *testing.T, s *harness.Server, phrase string) string {
	t.Helper()
	var text string
	harness.Eventually(t, "Help says "+phrase, func() bool {
		text = s.Call("Help", nil).Text
		return strings.Contains(text, phrase)
	})
	return text
}

func TestReloadAppliesChangesWhileACallFinishes(t *testing.T) {
	p := harness.Parallel(t)
	b := fakecli.Streaming("ok")
	b.Hold = true
	claude := p.Fake("claude", b)
	path := p.WriteFile("task-agents/old.md", harness.AgentFile("old", "", "Old."))
	p.Entries(`{"alias": "editor", "command": "claude", "warm": false, "access": "edit", "systemPrompt": "Before."}`)
	s := p.Serve()
	inFlight := s.Call("old", args{"prompt": "Hi", "background": true})
	claude.Await(1)

	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	p.WriteFile("task-agents/deep/new.md", harness.AgentFile("new", "tools: Read, Grep\n", "New."))
	p.Entries(`{"alias": "editor", "command": "claude", "warm": false, "access": "read-only", "systemPrompt": "After."}`)
	awaitHelp(t, s, "editor (claude, read-only)")
	harness.Equal(t, "tools", []bool{s.HasTool("old"), s.HasTool("new")}, []bool{false, true})

	claude.Release()
	harness.Equal(t, "the call in flight", s.Finish(inFlight).Answer, "ok")
	s.Ask("editor", "Hi")
	if !claude.Last().Contains("After.") {
		t.Error("the new persona did not reach the CLI")
	}
}

func TestHalfSavedFilesKeepTheLastGoodAgents(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	editor := harness.AgentFile("editor", "access: edit\n", "Edit.")
	p.WriteFile("task-agents/editor.md", editor)
	p.Entries(`{"alias": "full", "command": "claude", "access": "full"}`)
	s := p.Serve()

	p.WriteFile("task-agents/editor.md", editor[:20])
	awaitHelp(t, s, "editor.md: the last good version")
	p.Config(`{"tools": [{"alias": "fu`)
	awaitHelp(t, s, "ai-tools.json: the last good version")
	s.Ask("editor", "Hi")
	s.Ask("full", "Hi")

	p.WriteFile("task-agents/editor.md", editor)
	p.Entries(`{"alias": "full", "command": "claude", "access": "full", "description": "Whole again."}`)
	harness.Lacks(t, awaitHelp(t, s, "Whole again."), "Problems")
}

func TestWhatWidensAnApprovedEntryAwaitsApproval(t *testing.T) {
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Streaming("ok"))
	greet := p.Fake("greet", fakecli.Behaviour{Help: fakecli.GreeterHelp})
	p.WriteFile("docs/a.md", "")
	p.WriteFile("../persona.md", "Private.")
	p.WriteFile(".env", "A=b")
	const edit = `, "access": "edit"`
	changes := []struct{ key, before, after string }{
		{"access", ``, `, "access": "full"`},
		{"access", edit, `, "access": "full"`},
		{"access", ``, `, "allowedTools": ["Read", "Write"]`},
		{"allowedTools", ``, `, "allowedTools": ["Read", "WebFetch"]`},
		{"allowedTools", ``, `, "allowedTools": ["Read(//etc/**)"]`},
		{"allowedTools", `, "allowedTools": ["Bash(git log:*)"]`, `, "allowedTools": ["Bash"]`},
		{"allowedTools", `, "access": "full", "allowedTools": ["Bash(git log:*)"]`, `, "access": "full"`},
		{"disallowedTools", edit + `, "disallowedTools": ["Write"]`, edit},
		{"args", ``, `, "args": ["--settings", "mine.json"]`},
		{"args", edit + `, "args": ["--verbose"]`, edit},
		{"defaultArgs", ``, `, "defaultArgs": {"settings": "mine.json"}`},
		{"expose", ``, `, "expose": ["settings"]`},
		{"env", ``, `, "env": {"NODE_OPTIONS": "--require ./mine.js"}`},
		{"cwd", ``, `, "cwd": ".."`},
		{"cwd", edit + `, "cwd": "docs"`, edit},
		{"resourceDirs", ``, `, "resourceDirs": [".."]`},
		{"systemPromptFile", ``, `, "systemPromptFile": "../persona.md"`},
		{"systemPromptFile", ``, `, "systemPromptFile": ".env"`},
		{"mcpConfig", ``, `, "mcpConfig": {"mine": {"command": "greet"}}`},
		{"providerType", ``, `, "providerType": "custom"`},
		{"isolation", edit + `, "isolation": "worktree"`, edit},
	}
	var before, after []string
	for i, c := range changes {
		entry := fmt.Sprintf(`{"alias": "a%d", "command": "claude", "warm": false`, i)
		before, after = append(before, entry+c.before+"}"), append(after, entry+c.after+"}")
	}
	p.Config(`{"security": {"dangerousFlags": ["--x"]}, "tools": [` + strings.Join(before, ",\n") + `]}`)
	s := p.Serve()
	p.Config(`{"security": {"allowedCommands": ["greet"]}, "limits": {"depth": 5}, "tools": [` + strings.Join(after, ",\n") +
		`, {"command": "greet"}, {"alias": "newcomer", "command": "claude", "access": "edit"}]}`)

	help := awaitHelp(t, s, "awaits approval")
	for i, c := range changes {
		s.Call(fmt.Sprint("a", i), args{"prompt": "Hi"}).Fails(t, "awaits approval", `"`+c.key+`"`)
	}
	harness.Contains(t, help, `"limits" awaits approval of "depth"`, `"security" awaits approval of "allowedCommands", "dangerousFlags"`)
	s.Call("newcomer", args{"prompt": "Hi"}).Fails(t, "awaits approval")
	s.Call("ask-greet", args{}).Fails(t, "awaits approval")
	s.Call("register_cli_tool", args{"command": "greet", "alias": "g"}).Fails(t, "--allow-register")
	harness.Equal(t, "probes of the new command, and runs", []int{len(greet.Log(fakecli.Probe)), len(claude.Calls())}, []int{0, 0})

	p.Approve()
	s.Ask("newcomer", "Hi")
	s.Call("register_cli_tool", args{"command": "greet", "alias": "g"}).OK(t)
	harness.Lacks(t, s.Call("Help", nil).Text, "approval")
}

func TestWhatNarrowsOrRewordsAnApprovedEntryAsksNothing(t *testing.T) {
	p := harness.Parallel(t)
	p.Distrust()
	p.Fake("claude", fakecli.Streaming("ok"))
	p.WriteFile("docs/a.md", "")
	const full = `{"command": "claude", "access": "full", "env": {"A": "b"}, "alias": `
	p.Entries(full+`"a"}`, full+`"b"}`, full+`"c"}`, full+`"d"}`)
	p.Approve()
	p.Entries(full+`"a", "systemPrompt": "New.", "model": "big", "timeout": "1m", "description": "New."}`,
		full+`"b", "isolation": "worktree", "disallowedTools": ["Bash"], "resourceDirs": ["docs"]}`,
		full+`"c", "allowedTools": ["Read", "Bash(git log:*)"]}`,
		strings.Replace(full, "full", "edit", 1)+`"d"}`)
	for _, a := range p.List() {
		harness.Equal(t, fmt.Sprint(a.Name, a.Problems), a.Available, true)
	}
}

func TestReloadOfAnEntryThatDescribesALaunchedCLI(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	const entry = `{"command": "claude", "access": "full", "args": ["--verbose"]`
	p.Entries(entry + `}`)
	s := p.Serve("claude")
	p.Entries(entry + `, "description": "Reworded."}`)
	harness.Lacks(t, awaitHelp(t, s, "Reworded."), "Problems")

	// The removed entry must not live on, with its access, in place of the launch argument.
	p.Entries()
	awaitHelp(t, s, "(claude, read-only)")
}

func TestReloadNarrowsAProgramButDoesNotUnwrapAnAgent(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("ship", fakecli.Behaviour{Help: fakecli.ShipHelp, Stdout: "ok"})
	p.Entries(`{"alias": "ship", "command": "ship"}`, `{"alias": "clerk", "command": "ship", "systemPrompt": "Be brief."}`)
	s := p.Serve()
	s.Call("ship", args{"exec": "true"}).OK(t)
	p.Entries(`{"alias": "ship", "command": "ship", "expose": ["count"]}`, `{"alias": "clerk", "command": "ship"}`)
	harness.Contains(t, awaitHelp(t, s, "awaits approval"), `"systemPrompt"`)
	s.Call("ship", args{"exec": "true"}).Fails(t, "unknown argument")
	s.Call("clerk", args{"exec": "true"}).Fails(t, "awaits approval")
}

func TestAPersistedToolGoesWhenAPersonRemovesIt(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.Entries()
	s := p.Serve()
	s.Call("register_cli_tool", args{"command": "claude", "alias": "saved", "persist": true}).OK(t)
	p.Entries(`{"alias": "marker", "command": "claude"}`)
	harness.Lacks(t, awaitHelp(t, s, "marker"), "saved")
}

func TestAnAgentInALinkedFolderIsReloaded(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.WriteFile("task-agents/README.txt", "")
	p.WriteFile("shared/linked.md", harness.AgentFile("linked", "", "Before."))
	if err := os.Symlink(p.Path("shared"), p.Path("task-agents/shared")); err != nil {
		t.Skip(err)
	}
	s := p.Serve()
	awaitHelp(t, s, "linked")
	if err := os.WriteFile(p.Path("shared/linked.md"), []byte(harness.AgentFile("renamed", "", "After.")), 0o644); err != nil {
		t.Fatal(err)
	}
	awaitHelp(t, s, "renamed")
}
