package jobs_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

const impatientConfig = `{"limits": {"wait": "300ms"}, "tools": [{"alias": "helper", "command": "fake", "providerType": "custom"}]}`

// slowJob starts a run that has written something and waits to be released.
func slowJob(t *testing.T, p *harness.Project) (*harness.Fake, *harness.Server, args) {
	t.Helper()
	fake := p.Fake("fake", fakecli.Behaviour{Partial: "Thinking. ", Hold: true, Stdout: "Finished."})
	p.Config(impatientConfig)
	s := p.Serve()
	result := s.Call("helper", args{"prompt": "Take your time"}).OK(t)
	harness.Equal(t, "status", result.Status, "running")
	harness.Contains(t, result.Text, "job", result.RunID)
	wait := args{"action": "wait", "runId": result.RunID}
	harness.Eventually(t, "progress shows", func() bool { return strings.Contains(s.Call("job", wait).Answer, "Thinking.") })
	return fake, s, wait
}

func TestASlowCallTurnsIntoAJobWhoseAnswerSurvivesARestart(t *testing.T) {
	p := harness.Parallel(t)
	fake, s, wait := slowJob(t, p)
	harness.Contains(t, s.Call("job", args{"action": "list"}).Text, "helper running", "Take your time")

	fake.Release()
	harness.Equal(t, "answer", s.Finish(s.Call("job", wait)).Answer, "Thinking. Finished.")
	s.Stop()
	harness.Equal(t, "answer after a restart", p.Serve().Call("job", wait).OK(t).Answer, "Thinking. Finished.")
}

func TestGivingUpOnAWaitDoesNotCancelTheRun(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Partial: "Thinking. ", Hold: true, Stdout: "Finished."}, "")
	abandoned, cancel := context.WithCancel(t.Context())
	defer cancel()
	// Progress shows that the server has the wait, so the cancel cannot overtake it.
	s := p.ServeWith(harness.Options{Progress: func(*mcp.ProgressNotificationParams) { cancel() }})
	wait := args{"action": "wait", "runId": s.Call("helper", args{"prompt": "Hi", "background": true}).OK(t).RunID}
	if _, err := s.Try(abandoned, "job", wait); !errors.Is(err, context.Canceled) {
		t.Fatalf("the wait ended with %v", err)
	}
	time.Sleep(time.Second) // time for a server that would end the run to do so
	fake.Release()
	result := s.Finish(s.Call("job", wait))
	harness.Equal(t, "result", []string{result.Status, result.Answer}, []string{"done", "Thinking. Finished."})
}

// The known client calls first, so it has waited past the default when the other's call turns into a job.
func TestAClientKnownToWaitGetsItsAnswerAndProgress(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Partial: "Reading the code\n", Hold: true, Stdout: "Finished."}, "")
	var mu sync.Mutex
	var messages []string
	known := p.ServeWith(harness.Options{Name: "claude-code", Progress: func(n *mcp.ProgressNotificationParams) {
		mu.Lock()
		defer mu.Unlock()
		messages = append(messages, n.Message)
	}})
	answered := known.Meanwhile("helper", args{"prompt": "Hi"})
	fake.Await(1)
	harness.Equal(t, "status for an unknown client", p.Serve().Ask("helper", "Hi").Status, "running")
	fake.Release()
	harness.Equal(t, "status for a known client", (<-answered).Status, "done")
	mu.Lock()
	defer mu.Unlock()
	harness.Contains(t, strings.Join(messages, "\n"), "Reading the code", "still working")
}

func TestCancelEndsAJobFromEitherServer(t *testing.T) {
	for _, name := range []string{"owner", "other"} {
		t.Run(name, func(t *testing.T) {
			p := harness.Parallel(t)
			fake, s, wait := slowJob(t, p)
			if name == "other" {
				s = p.Serve()
			}
			result := s.Finish(s.Call("job", args{"action": "cancel", "runId": wait["runId"]}))
			harness.Equal(t, "result", []string{result.Status, result.Answer}, []string{"cancelled", "Thinking."})
			harness.Equal(t, "the CLI runs", harness.Alive(fake.Last().PID), false)
		})
	}
}

func TestARunWhoseServerDiedIsFailedWithItsPartialOutput(t *testing.T) {
	p := harness.Parallel(t)
	_, s, wait := slowJob(t, p)
	other := p.Serve()
	harness.Eventually(t, "the output is saved", func() bool { return strings.Contains(other.Call("job", wait).Answer, "Thinking.") })
	s.Signal(os.Kill)
	s.Wait()
	harness.Equal(t, "status", other.Call("job", wait).Fails(t, "server", "Thinking.").Status, "failed")
	harness.Lacks(t, p.Run("runs").OK(t).Stdout, "running")
}

func TestLongAnswersArePagedWithoutLoss(t *testing.T) {
	p := harness.Parallel(t)
	answer := strings.Repeat("pâté 🙂 ", 25_000) + "end"
	p.CustomAgent(fakecli.Behaviour{Stdout: answer}, "")
	s := p.Serve()
	page := s.Ask("helper", "Hi")
	whole := page.Answer
	for page.NextOffset > 0 {
		if len(page.Text) > 30_000 {
			t.Fatalf("a page has %d bytes", len(page.Text))
		}
		page = s.Call("job", args{"action": "wait", "runId": page.RunID, "offset": page.NextOffset}).OK(t)
		whole += page.Answer
	}
	if whole != answer {
		t.Errorf("the pages hold %d bytes, and the answer %d", len(whole), len(answer))
	}
	s.Call("job", args{"runId": page.RunID, "offset": len(answer) + 1}).Fails(t, "past the end")
	s.Call("job", args{"runId": "run-unknown"}).Fails(t, "no run")
	s.Call("job", args{"action": "cancel"}).Fails(t, "runId")
	harness.Equal(t, "ask's output", p.Run("ask", "helper", "Hi").OK(t).Stdout == answer+"\n", true)
}

func TestCallsWorkWithoutAStateStore(t *testing.T) {
	p := harness.Parallel(t)
	p.CustomAgent(fakecli.Behaviour{Stdout: "ok"}, "")
	p.Env["XDG_STATE_HOME"] = p.WriteFile("not-a-folder", "")
	s := p.Serve()
	result := s.Finish(s.Call("helper", args{"prompt": "Hi", "background": true})).OK(t)
	harness.Equal(t, "result", []string{result.Answer, result.SessionID}, []string{"ok", ""})
	harness.Contains(t, result.Text, "not recorded")
	doctor := p.Run("doctor")
	harness.Equal(t, "doctor's exit code", doctor.Code, 1)
	harness.Contains(t, doctor.Stdout, "XDG_STATE_HOME")
}
