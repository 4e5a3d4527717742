//go:build real

package realcli_test

import (
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

// advice returns what a turn's one denial advises.
func (r *rig) advice(agent, prompt string) string {
	r.t.Helper()
	denied := r.ask(agent, prompt).Denied
	if len(denied) != 1 {
		r.t.Fatalf("denied: %+v; tool results: %.500q", denied, r.mock.Last(r.t, "").ToolResults)
	}
	return denied[0].Allow
}

func TestADeniedCommandAdvisesItsOwnRule(t *testing.T) {
	for _, c := range only("claude", "gemini", "qwen", "opencode") {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, false)
			r.serve(map[string]harness.Args{"helper": {"allowedTools": []string{"Read", "Bash(git diff:*)"}}})
			if got := r.advice("helper", r.runs("go test ./...")); got != "add Bash(go test:*) to allowedTools" {
				t.Errorf("the advice is %q", got)
			}
		})
	}
}

func TestAdviceNamesTheRealCause(t *testing.T) {
	r := newRig(t, only("claude")[0], false)
	r.WriteFile("private.txt", "private\n")
	r.WriteFile(r.Home+"/.claude/settings.json", `{"permissions": {"deny": ["Read(**/private.txt)"]}}`)
	r.serve(map[string]harness.Args{
		"reader": {}, "isolated": {"access": "edit", "isolation": "worktree"}, "searcher": {"allowedTools": []string{"Read", "mcp__docs__search"}},
	})
	r.Git("init")
	r.Git("add", ".")
	r.Git("commit", "-m", "Start")

	harness.Contains(t, r.advice("reader", r.runs("go test ./...")), `"allowedTools": ["Read","Glob","Grep","Bash(go test:*)"]`)
	harness.Contains(t, r.advice("searcher", mockmodel.Call("mcp__docs__search", harness.Args{})), "docs to mcpConfig")
	for want, got := range map[string]string{
		"deny rule": r.advice("reader", r.reads(r.Path("private.txt"))),
		"isolated":  r.advice("isolated", r.writes(r.Path("new.txt"))),
	} {
		if !strings.Contains(got, want) || strings.Contains(got, "resourceDirs") {
			t.Errorf("%q is not named by %q", want, got)
		}
	}
}
