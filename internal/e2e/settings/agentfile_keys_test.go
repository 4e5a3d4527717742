package settings_test

import (
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func hookOn(event string) string {
	return "hooks:\n  " + event + ":\n    - matcher: Bash\n      hooks:\n        - {type: command, command: ./check.sh}"
}

func TestNoSubagentKeyIsIgnoredInSilence(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.Fake("gemini", fakecli.Behaviour{})
	for name, front := range map[string]string{
		"named":     "command: gemini\nmaxTurns: 3\neffort: high\nskills: absent\nmemory: project\npermissionMode: acceptEdits\n" + hookOn("Stop"),
		"scripts":   "name: scripts\nhooks:\n  pre: |\n    echo start",
		"elsewhere": "command: gemini\n" + hookOn("PreToolUse"),
		"bare":      "args: [--bare]\n" + hookOn("PreToolUse"),
		"mistyped":  "name: mistyped\n" + hookOn("PreTooUse"),
		"flat":      "name: flat\nhooks:\n  PreToolUse: ./check.sh",
		"tangled":   "name: tangled\nhooks:\n  PreToolUse:\n - matcher: [",
		"outdented": "name: outdented\nhooks:\nPreToolUse:\n  - matcher: Bash",
		"fine":      "name: fine\r\nmax-turns: 3\r\nEffort: High\r\n" + hookOn("pre_tool_use"),
	} {
		p.WriteFile("task-agents/"+name+".md", "---\n"+front+"\n---\nYou help.\n")
	}
	agents := p.List()

	for _, name := range []string{"elsewhere", "bare", "mistyped", "flat", "tangled", "outdented"} {
		harness.Unavailable(t, agents, name, `"hooks"`)
	}
	keys := []string{`"maxTurns"`, `"effort"`, `"skills"`, `"memory"`, `"permissionMode"`, `"hooks"`}
	harness.Contains(t, strings.Join(harness.Named(t, agents, "named").Problems, "\n"), keys...)
	harness.Contains(t, p.Serve().Call("Help", args{}).OK(t).Text, keys...)
	harness.Contains(t, strings.Join(harness.Named(t, agents, "scripts").Problems, "\n"), `"pre" is ignored`)
	harness.Equal(t, "available", []bool{harness.Named(t, agents, "named").Available, harness.Named(t, agents, "scripts").Available}, []bool{true, true})
	harness.Equal(t, "problems", strings.Join(harness.Named(t, agents, "fine").Problems, "\n"), "")
}

func TestAHookAddedWhileServingAwaitsApproval(t *testing.T) {
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Streaming("ok"))
	p.WriteFile("task-agents/helper.md", "---\nwarm: false\n---\nYou help.\n")
	s := p.Serve()
	s.Ask("helper", "hi")

	p.WriteFile("task-agents/helper.md", "---\nwarm: false\n"+hookOn("Stop")+"\n---\nYou help.\n")
	harness.Eventually(t, "Help names the key", func() bool { return strings.Contains(s.Call("Help", args{}).Text, `"hooks"`) })
	s.Call("helper", args{"prompt": "hi"}).Fails(t, "awaits approval")
	harness.Equal(t, "runs", len(claude.Calls()), 1)
}
