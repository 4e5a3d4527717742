//go:build real

package realcli_test

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

func wholeFile(name string) string { return name + "\n```\nwritten\n```\n\n" }

func TestAiderEditsTheNamedFilesAndLeavesGitAlone(t *testing.T) {
	for _, where := range []string{"repository", "plain folder"} {
		t.Run(where, func(t *testing.T) {
			r := newRig(t, only("aider")[0], false)
			r.WriteFile("sub/tracked.txt", "CONTENT-OF-TRACKED\n")
			state := func() string { return "" }
			if where == "repository" {
				r.Git("init")
				r.Git("add", "sub")
				r.Git("commit", "-m", "first")
				state = func() string {
					return r.Git("log", "--oneline") + r.Git("ls-files", "--stage") + r.ReadFile(".git/config")
				}
			}
			r.WriteFile("sub/un tracked.txt", "CONTENT-OF-UNTRACKED\n")
			r.serve(map[string]harness.Args{"writer": {"sandbox": false}})
			before := state()

			answer := wholeFile("sub/tracked.txt") + wholeFile("sub/un tracked.txt") + wholeFile("new.txt")
			r.mock.Respond(func(_ mockmodel.Request, reply *mockmodel.Reply) { reply.Text = answer })
			result := r.ask("writer", "Fix (sub/tracked.txt) and `sub/un tracked.txt`.").OK(t)

			harness.Contains(t, r.mock.Last(t, "Fix").User, "CONTENT-OF-TRACKED", "CONTENT-OF-UNTRACKED")
			for _, name := range []string{"sub/tracked.txt", "sub/un tracked.txt", "new.txt"} {
				harness.Contains(t, r.ReadFile(name), "written")
				harness.Contains(t, result.Answer, "Applied edit to "+name)
			}
			if after := state(); after != before || r.Exists(".git") != (where == "repository") {
				t.Errorf("git had\n%s\nand has\n%s", before, after)
			}
		})
	}
}

func TestAiderFailsWithoutOpeningABrowser(t *testing.T) {
	for name, test := range map[string]struct {
		reply mockmodel.Reply
		want  string
	}{
		"no key":            {want: "not signed in"},
		"out of tokens":     {mockmodel.Reply{Text: "Half a", End: mockmodel.OutOfTokens}, "cut off"},
		"a URL in an error": {mockmodel.Reply{Status: http.StatusUnauthorized, Error: "see https://example.com/keys"}, "example.com/keys"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, only("aider")[0], false)
			browser := r.Fake("browser", fakecli.Behaviour{IgnoreStdin: true})
			r.Env["BROWSER"] = filepath.Join(r.Bin, "browser")
			if name == "no key" {
				for _, variable := range []string{"AIDER_MODEL", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"} {
					delete(r.Env, variable)
				}
			}
			r.mock.Respond(func(_ mockmodel.Request, reply *mockmodel.Reply) { *reply = test.reply })
			r.serve(map[string]harness.Args{"writer": {"sandbox": false}})

			r.ask("writer", "Hello.").Fails(t, test.want)

			if calls := browser.Calls(); len(calls) > 0 {
				t.Errorf("a browser was opened: %v", calls[0].Args)
			}
		})
	}
}
