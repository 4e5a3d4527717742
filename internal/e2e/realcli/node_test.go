//go:build real

package realcli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestNodePrintsAnExpression(t *testing.T) {
	t.Parallel()
	p := harness.New(t)
	p.Use("node")
	s := p.Serve("node")
	if got := s.Call("ask-node", harness.Args{"flags": harness.Args{"p": "1+1"}}).OK(t).Answer; got != "2\n" {
		t.Errorf("node -p 1+1 printed %q", got)
	}
	s.Call("ask-node", harness.Args{"print": "-1"}).Fails(t, "dash")
}

func TestACommandsOwnFlagsPassThroughNpxWithoutAdvice(t *testing.T) {
	t.Parallel()
	p := harness.New(t)
	p.Use("node", "npx")
	p.Env["npm_config_offline"] = "true"
	p.WriteFile("package.json", "{}")
	if err := os.Chmod(p.WriteFile("node_modules/.bin/prettier", "#!/bin/sh\necho \"$@\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	result := p.Serve("npx").Call("ask-npx", harness.Args{"args": []string{"prettier", "--check", "src"}}).OK(t)
	if result.Answer != "--check src\n" || strings.Contains(result.Text, `"flags"`) {
		t.Errorf("the result is %q", result.Text)
	}
}
