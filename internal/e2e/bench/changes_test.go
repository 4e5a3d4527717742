//go:build bench && linux

package bench_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// measureChanges times what checkpoints and worktrees add to a call that edits one of 20,000 files.
func measureChanges(t *testing.T, r *report) {
	p := newProject(t)
	for i := range 20_000 {
		p.WriteFile(fmt.Sprintf("pkg%d/sub%d/file%d.go", i%40, i%1000, i), strings.Repeat(fmt.Sprintf("// Line of file %d.\n", i), 100))
	}
	fake := p.Fake("fake", fakecli.Behaviour{})
	const custom = `"command": "fake", "providerType": "custom"`
	p.Config(`{"tools": [{"alias": "editor", ` + custom + `}, {"alias": "isolated", "isolation": "worktree", ` + custom + `}]}`)
	p.Git("init")
	p.Git("add", ".")
	p.Git("-c", "gc.auto=0", "commit", "-m", "Start")
	time.Sleep(2 * time.Second) // git, and we, read a file again while its time is recent
	p.Git("status")

	s, edits := p.Serve(), 0
	call := func(into *samples, agent, session string) (result harness.Result) {
		edits++
		fake.Set(fakecli.Behaviour{Stdout: "Edited.", Unrecorded: true, Files: map[string]string{"pkg0/sub0/file0.go": fmt.Sprintln(edits)}})
		into.time(func() { result = s.Finish(s.Call(agent, harness.Args{"prompt": "Edit.", "sessionId": session})).OK(t) })
		harness.Contains(t, result.Text, "file0.go")
		return result
	}
	var first, editing, status, direct, isolated, later, added samples
	call(&first, "editor", "")
	for range 15 {
		call(&editing, "editor", "")
		status.time(func() { p.Git("status") })
		direct.time(func() { p.Exec("", fake.Path).OK(t) })
	}
	for range 5 {
		result := call(&isolated, "isolated", "")
		call(&later, "isolated", result.SessionID)
		added.time(func() { p.Git("worktree", "add", "--detach", t.TempDir()) })
	}
	r.compare(comparison{"Added to an editing call, 20,000 files", "ms", editing.median() - direct.median(), status.median(), "`git status`", 3})
	r.compare(comparison{"Isolated call, 20,000 files", "ms", isolated.median(), added.median(), "`git worktree add`", 1.5})
	r.compare(comparison{"Its later turn", "ms", later.median(), added.median(), "`git worktree add`", 0.1})
	r.note("The first editing call on 20,000 files", "%.0f ms", first.median())
}
