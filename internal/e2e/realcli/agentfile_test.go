//go:build real

package realcli_test

import (
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// serveFiles starts a server with an agent file for each front matter, under its key.
func (r *rig) serveFiles(fronts map[string]string) {
	for name, front := range fronts {
		r.WriteFile("task-agents/"+name+".md", "---\ncommand: "+r.name+"\n"+front+"\n---\nYou help.\n")
	}
	r.restart()
}

func TestAnAgentFilesHookBlocks(t *testing.T) {
	r := newRig(t, only("claude")[0], false)
	r.WriteFile("guard.sh", "read -r call; case $call in *blocked*) echo NOT-THAT-ONE >&2; exit 2;; esac")
	r.WriteFile("sub/file", "")
	front := func(command string) string {
		return "access: full\ncwd: sub\nhooks:\n  PreToolUse:\n    - matcher: Bash\n      hooks:\n        - type: command\n          command: " + command
	}
	r.serveFiles(map[string]string{"guarded": front("sh $CLAUDE_PROJECT_DIR/guard.sh"), "lost": front("./absent.sh")})

	r.ask("guarded", "first"+r.runs("touch blocked")+r.runs("touch passed")).OK(t)
	r.ask("lost", "second"+r.runs("touch unguarded")).OK(t)

	r.files(map[string]bool{"sub/blocked": false, "sub/passed": true, "sub/unguarded": false})
	harness.Contains(t, r.mock.Last(t, "first").ToolResults[0], "NOT-THAT-ONE")
}

func TestAnAgentFilesMaxTurnsEndsTheRun(t *testing.T) {
	for _, c := range only("claude", "qwen") {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, false)
			r.serveFiles(map[string]string{"brief": "access: full\nmaxTurns: 2"})
			r.ask("brief", "go"+r.runs("touch 1")+r.runs("touch 2")+r.runs("touch 3")+r.runs("touch 4")).Fails(t, "turns")
			r.files(map[string]bool{"1": true, "4": false})
		})
	}
}

func TestAnAgentFilesEffortAndSkillsReachTheModel(t *testing.T) {
	for _, c := range only("claude", "codex") {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, false)
			r.WriteFile(".claude/skills/style/SKILL.md", "---\nname: style\n---\nSKILL-CONTENT\n")
			r.serveFiles(map[string]string{"quick": "effort: low\nskills:\n  - style"})
			r.ask("quick", "hello").OK(t)
			request := r.mock.Last(t, "hello")
			harness.Contains(t, request.System, "You help.", "SKILL-CONTENT")
			if !strings.Contains(string(request.Body), `"effort":"low"`) {
				t.Error("the request asks for no low effort")
			}
		})
	}
}
