//go:build real

package realcli_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

const (
	wrongAdd = "package sum\n\nfunc Add(a, b int) int { return a - b }\n"
	bareAdd  = "package sum\n\nfunc Add(a, b int) int { return a + b }\n"
	rightAdd = "package sum\n\n// Add sums.\nfunc Add(a, b int) int { return a + b }\n"
)

// The stages of a verified change at which a test can hold it.
const (
	inFirstTurn = "first turn"
	inCheck     = "check"
	inRetry     = "retry"
	inReview    = "review"
)

// newLoop returns a Go project in which claude implements, wrongly at first, and codex reviews.
func newLoop(t *testing.T, holdAt string) (*harness.Project, *mockmodel.Server) {
	mock, p := mockmodel.Start(t), harness.New(t)
	p.Real(mock)
	for _, name := range []string{"GOROOT", "GOCACHE"} {
		value, err := exec.Command("go", "env", name).Output()
		if err != nil {
			t.Fatal(err)
		}
		p.Env[name] = strings.TrimSpace(string(value))
	}
	p.Link(filepath.Join(p.Env["GOROOT"], "bin", "go"))
	body := `if Add(2, 3) != 5 { t.Error("2 + 3 is not 5") }`
	if holdAt == inCheck {
		body = `for range 1 << 60 {}`
	}
	p.WriteFile("go.mod", "module sum\n\ngo 1.24\n")
	p.WriteFile("sum_test.go", "package sum\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) { "+body+" }\n")
	p.Config(`{"tools": [{"alias": "review", "command": "codex"}, {"alias": "implement", "command": "claude", "access": "full",
		"isolation": "worktree", "warm": false, "verify": {"run": ["go test ./..."], "retries": 2, "reviewer": "review"}}]}`)
	p.Git("init")
	p.Git("add", ".")
	p.Git("commit", "-m", "Start")

	mock.Respond(func(r mockmodel.Request, reply *mockmodel.Reply) {
		if r.API == mockmodel.OpenAIResponses {
			reply.Text, reply.Hold = `{"verdict": "reject", "findings": ["Add has no comment."]}`, holdAt == inReview
			if strings.Contains(r.Prompt, "+// Add sums.") {
				reply.Text = `{"verdict": "approve", "findings": []}`
			}
			return
		}
		code, stage := wrongAdd, inFirstTurn
		if strings.Contains(r.Prompt, "2 + 3 is not 5") {
			code, stage = bareAdd, inRetry
		} else if strings.Contains(r.Prompt, "Add has no comment.") {
			code, stage = rightAdd, ""
		}
		reply.Text = "All tests pass."
		if len(r.ToolResults) == 0 && r.Offers("Bash") {
			reply.Call = mockmodel.NewToolCall("Bash", harness.Args{"command": "printf '%s' '" + code + "' > sum.go"})
		} else {
			reply.Hold = holdAt != "" && stage == holdAt
		}
	})
	return p, mock
}

func TestAChangeIsFixedReviewedAndLanded(t *testing.T) {
	p, mock := newLoop(t, "")
	s := p.Serve()
	result := s.Finish(s.Call("implement", harness.Args{"prompt": "Write Add."})).OK(t)
	if v := result.Verify; v.Outcome != "passed" || v.Attempts != 3 || v.Review.Verdict != "approve" {
		t.Fatalf("the result is %s", result.Structured)
	}
	harness.Contains(t, mock.Last(t, "Add has no comment.").User, "Write Add.", "2 + 3 is not 5")
	if p.Exists("sum.go") {
		t.Fatal("the change is in the user's files before it is applied")
	}
	p.Run("changes", "apply", result.RunID).OK(t)
	harness.Contains(t, p.ReadFile("sum.go"), rightAdd)
}

func TestCancellingAnyStageKeepsTheWork(t *testing.T) {
	for stage, kept := range map[string]string{inFirstTurn: "a - b", inCheck: "a - b", inRetry: "a + b", inReview: "a + b"} {
		t.Run(stage, func(t *testing.T) {
			p, mock := newLoop(t, stage)
			s := p.Serve()
			started := s.Call("implement", harness.Args{"prompt": "Write Add.", "background": true}).OK(t)
			harness.Eventually(t, "the stage is reached", func() bool {
				if stage == inCheck {
					return strings.Contains(s.Call("job", harness.Args{"action": "status", "runId": started.RunID}).Text, "go test")
				}
				return slices.ContainsFunc(mock.Requests(), func(r mockmodel.Request) bool {
					hasWritten := len(r.ToolResults) > 0 && (stage == inFirstTurn || strings.Contains(r.Prompt, "is not 5"))
					return r.API == mockmodel.OpenAIResponses || (hasWritten && stage != inReview)
				})
			})
			s.Call("job", harness.Args{"action": "cancel", "runId": started.RunID})
			if status := s.Finish(started).Status; status != "cancelled" {
				t.Errorf("the status is %s", status)
			}
			if left := harness.Programs(t, s.PID); len(left) > 0 {
				t.Errorf("these still run: %v", left)
			}
			harness.Contains(t, p.Run("changes", "diff", started.RunID).OK(t).Stdout, kept)
		})
	}
}

func TestTheCIRecipeFailsOnASeriousFinding(t *testing.T) {
	for severity, code := range map[string]int{"serious": 1, "minor": 0} {
		t.Run(severity, func(t *testing.T) {
			mock, p := mockmodel.Start(t), harness.New(t)
			p.Real(mock)
			p.Use("jq")
			p.Link(harness.Binary(t))
			p.Env["PATH"] += ":/usr/bin:/bin"
			p.Distrust()
			p.Git("init", "--initial-branch", "main")
			p.Git("commit", "--allow-empty", "-m", "Start")
			p.Git("checkout", "-b", "topic")
			p.WriteFile("sum.go", wrongAdd)
			p.Git("add", ".")
			p.Git("commit", "-m", "Add")
			mock.Respond(func(_ mockmodel.Request, reply *mockmodel.Reply) {
				reply.Text = `{"findings": [{"severity": "` + severity + `", "file": "sum.go", "problem": "It subtracts."}]}`
			})

			output := p.Exec("", filepath.Join(harness.ModuleRoot(t), "examples", "ci", "review.sh"))
			if output.Code != code || output.Stdout != severity+": sum.go: It subtracts.\n" {
				t.Errorf("the script left %+v", output)
			}
			if reviews := mock.Matching("+func Add"); len(reviews) < 2 {
				t.Errorf("%d models saw the diff", len(reviews))
			}
		})
	}
}
