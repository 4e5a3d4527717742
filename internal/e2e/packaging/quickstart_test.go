//go:build real

package packaging_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestQuickstartPrintsWhatTheReadmeShows(t *testing.T) {
	p, root := harness.New(t), harness.ModuleRoot(t)
	qwen := p.Fake("qwen", fakecli.Behaviour{})
	goEnv := func(name string) string {
		value, err := exec.Command("go", "env", name).Output()
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSpace(string(value))
	}
	p.Link(filepath.Join(goEnv("GOROOT"), "bin", "go"))
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOFLAGS"} {
		p.Env[name] = goEnv(name)
	}

	printed := p.Exec("", "go", "-C", root, "run", "./examples/quickstart").OK(t).Stdout

	harness.Contains(t, printed, "ask-qwen", `"GOOS"`)
	if n := len(qwen.Calls()); n > 0 {
		t.Errorf("an installed agent was called %d times", n)
	}
	_, shown, found := strings.Cut(p.ReadFile(filepath.Join(root, "README.md")), "> implement")
	if !found {
		t.Fatal("the README does not show the quickstart")
	}
	shown, _, _ = strings.Cut(shown, "```")
	ids := regexp.MustCompile(`run-\w{10}`)
	for line := range strings.Lines(ids.ReplaceAllString(shown, "")) {
		harness.Contains(t, ids.ReplaceAllString(printed, ""), line)
	}
}
