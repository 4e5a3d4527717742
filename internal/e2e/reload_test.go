package e2e_test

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
	p := newProject(t)
	b := streaming("ok")
	b.Hold = true
	claude := p.Fake("claude", b)
	path := p.WriteFile("task-agents/old.md", agentFile("old", "", "Old."))
	tools(p, `{"alias": "editor", "command": "claude", "warm": false, "access": "edit", "systemPrompt": "Before."}`)
	s := p.Serve()
	inFlight := s.Call("old", args{"prompt": "Hi", "background": true})
	claude.Await(1)

	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	p.WriteFile("task-agents/deep/new.md", agentFile("new", "tools: Read, Grep\n", "New."))
	tools(p, `{"alias": "editor", "command": "claude", "warm": false, "access": "read-only", "systemPrompt": "After."}`)
	awaitHelp(t, s, "editor (claude, read-only)")
	equal(t, "tools", []bool{hasTool(s.Client, "old"), hasTool(s.Client, "new")}, []bool{false, true})

	claude.Release()
	equal(t, "the call in flight", s.Finish(inFlight).Answer, "ok")
	s.Ask("editor", "Hi")
	if !claude.Last().Contains("After.") {
		t.Error("the new persona did not reach the CLI")
	}
}

func TestHalfSavedFilesKeepTheLastGoodAgents(t *testing.T) {
	p := newProject(t)
	p.Fake("claude", streaming("ok"))
	editor := agentFile("editor", "access: edit\n", "Edit.")
	p.WriteFile("task-agents/editor.md", editor)
	tools(p, `{"alias": "full", "command": "claude", "access": "full"}`)
	s := p.Serve()

	p.WriteFile("task-agents/editor.md", editor[:20])
	awaitHelp(t, s, "editor.md: the last good version")
	p.Config(`{"tools": [{"alias": "fu`)
	awaitHelp(t, s, "ai-tools.json: the last good version")
	s.Ask("editor", "Hi")
	s.Ask("full", "Hi")

	p.WriteFile("task-agents/editor.md", editor)
	tools(p, `{"alias": "full", "command": "claude", "access": "full", "description": "Whole again."}`)
	lacks(t, awaitHelp(t, s, "Whole again."), "Problems")
}

func TestWhatWidensAnApprovedEntryAwaitsApproval(t *testing.T) {
	p := newProject(t)
	claude := p.Fake("claude", streaming("ok"))
	greet := p.Fake("greet", fakecli.Behaviour{Help: greeterHelp})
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
	equal(t, "probes of the new command, and runs", []int{len(greet.Log(fakecli.Probe)), len(claude.Calls())}, []int{0, 0})

	p.Approve()
	s.Ask("newcomer", "Hi")
	s.Call("register_cli_tool", args{"command": "greet", "alias": "g"}).OK(t)
	lacks(t, s.Call("Help", nil).Text, "approval")
}

func TestWhatNarrowsOrRewordsAnApprovedEntryAsksNothing(t *testing.T) {
	p := newProject(t)
	p.Distrust()
	p.Fake("claude", streaming("ok"))
	p.WriteFile("docs/a.md", "")
	const full = `{"command": "claude", "access": "full", "env": {"A": "b"}, "alias": `
	tools(p, full+`"a"}`, full+`"b"}`, full+`"c"}`, full+`"d"}`)
	p.Approve()
	tools(p, full+`"a", "systemPrompt": "New.", "model": "big", "timeout": "1m", "description": "New."}`,
		full+`"b", "isolation": "worktree", "disallowedTools": ["Bash"], "resourceDirs": ["docs"]}`,
		full+`"c", "allowedTools": ["Read", "Bash(git log:*)"]}`,
		strings.Replace(full, "full", "edit", 1)+`"d"}`)
	for _, a := range list(t, p) {
		equal(t, fmt.Sprint(a.Name, a.Problems), a.Available, true)
	}
}

func TestReloadOfAnEntryThatDescribesALaunchedCLI(t *testing.T) {
	p := newProject(t)
	p.Fake("claude", streaming("ok"))
	const entry = `{"command": "claude", "access": "full", "args": ["--verbose"]`
	tools(p, entry+`}`)
	s := p.Serve("claude")
	tools(p, entry+`, "description": "Reworded."}`)
	lacks(t, awaitHelp(t, s, "Reworded."), "Problems")

	// The removed entry must not live on, with its access, in place of the launch argument.
	tools(p)
	awaitHelp(t, s, "(claude, read-only)")
}

func TestReloadNarrowsAProgramButDoesNotUnwrapAnAgent(t *testing.T) {
	p := newProject(t)
	p.Fake("ship", fakecli.Behaviour{Help: shipHelp, Stdout: "ok"})
	tools(p, `{"alias": "ship", "command": "ship"}`, `{"alias": "clerk", "command": "ship", "systemPrompt": "Be brief."}`)
	s := p.Serve()
	s.Call("ship", args{"exec": "true"}).OK(t)
	tools(p, `{"alias": "ship", "command": "ship", "expose": ["count"]}`, `{"alias": "clerk", "command": "ship"}`)
	harness.Contains(t, awaitHelp(t, s, "awaits approval"), `"systemPrompt"`)
	s.Call("ship", args{"exec": "true"}).Fails(t, "unknown argument")
	s.Call("clerk", args{"exec": "true"}).Fails(t, "awaits approval")
}

func TestAPersistedToolGoesWhenAPersonRemovesIt(t *testing.T) {
	p := newProject(t)
	p.Fake("claude", streaming("ok"))
	tools(p)
	s := p.Serve()
	s.Call("register_cli_tool", args{"command": "claude", "alias": "saved", "persist": true}).OK(t)
	tools(p, `{"alias": "marker", "command": "claude"}`)
	lacks(t, awaitHelp(t, s, "marker"), "saved")
}

func TestAnAgentInALinkedFolderIsReloaded(t *testing.T) {
	p := newProject(t)
	p.Fake("claude", streaming("ok"))
	p.WriteFile("task-agents/README.txt", "")
	p.WriteFile("shared/linked.md", agentFile("linked", "", "Before."))
	if err := os.Symlink(p.Path("shared"), p.Path("task-agents/shared")); err != nil {
		t.Skip(err)
	}
	s := p.Serve()
	awaitHelp(t, s, "linked")
	if err := os.WriteFile(p.Path("shared/linked.md"), []byte(agentFile("renamed", "", "After.")), 0o644); err != nil {
		t.Fatal(err)
	}
	awaitHelp(t, s, "renamed")
}
