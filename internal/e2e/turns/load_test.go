package turns_test

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

const patientEcho = `{"limits": {"concurrency": 4, "wait": "10m"}, "tools": [{"alias": "helper", "command": "fake", "providerType": "custom"}]}`

// hammer makes calls, 200 at a time, each of which must get its own answer.
func hammer(t *testing.T, s *harness.Server, calls int) {
	t.Helper()
	var next atomic.Int32
	var callers sync.WaitGroup
	for range 200 {
		callers.Go(func() {
			for n := next.Add(1); int(n) <= calls; n = next.Add(1) {
				prompt := fmt.Sprint("call ", n)
				if result, err := s.Try(t.Context(), "helper", args{"prompt": prompt}); err != nil || result.Answer != prompt {
					t.Errorf("%s: %v %s", prompt, err, result.Text)
					return
				}
			}
		})
	}
	callers.Wait()
}

func TestLoadLeaksNothing(t *testing.T) {
	p := harness.Parallel(t)
	p.Program = []string{harness.UnracedBinary(t)}
	fake := p.Fake("fake", fakecli.Behaviour{Echo: true})
	p.Config(patientEcho)
	s := p.Serve()
	hammer(t, s, 200)
	descriptors := harness.Descriptors(t, s.PID)
	hammer(t, s, 1000)

	if peak := fake.Peak(); peak > 4 {
		t.Errorf("%d processes ran at once", peak)
	}
	harness.Equal(t, "processes left, the reaper among them", len(harness.Descendants(t, s.PID)), 1)
	// The store may have opened its last few connections only now.
	if now := harness.Descriptors(t, s.PID); now > descriptors+6 {
		t.Errorf("descriptors went from %d to %d", descriptors, now)
	}
	peak := harness.PeakRSS(t, s.PID)
	if peak > 100e6 {
		t.Errorf("the server peaked at %d MB", peak/1e6)
	}
	if os.Getenv("AGENT_FACTORY_TEST_SOAK") != "" {
		hammer(t, s, 10_000)
		later := harness.PeakRSS(t, s.PID)
		t.Logf("peak memory: %.1f MB after 1,200 calls, %.1f MB after 11,200", float64(peak)/1e6, float64(later)/1e6)
		if later > peak*11/10 {
			t.Error("memory grows with the number of calls")
		}
	}
}

func TestPastTheQueueLimitCallsAreRefused(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.Fake("fake", fakecli.Behaviour{Hang: true})
	p.Config(patientEcho)
	s := p.Serve()
	var last harness.Result
	for range 4 + 256 {
		last = s.Call("helper", args{"prompt": "Hi", "background": true}).OK(t)
	}
	s.Call("helper", args{"prompt": "Hi"}).Fails(t, "queue is full")
	fake.Await(4)

	harness.Equal(t, "a queued job's status", s.Call("job", args{"action": "cancel", "runId": last.RunID}).Status, "cancelled")
	s.Call("helper", args{"prompt": "Hi", "background": true}).OK(t)
	harness.Equal(t, "processes started", len(fake.Calls()), 4)
}

func TestNothingFinishedIsLostWhenOneOfTwoServersIsKilled(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("fake", fakecli.Behaviour{Echo: true, Unrecorded: true})
	p.Config(patientEcho)
	victim, survivor := p.Serve(), p.Serve()

	var answers sync.Map
	var fromVictim atomic.Int32
	var callers sync.WaitGroup
	for caller := range 16 {
		s := []*harness.Server{victim, survivor}[caller%2]
		callers.Go(func() {
			for i := range 20 {
				prompt := fmt.Sprint("call ", caller, " ", i)
				result, err := s.Try(t.Context(), "helper", args{"prompt": prompt})
				if err != nil && s == victim {
					return
				}
				if err != nil || result.SessionID == "" {
					t.Errorf("%s: %v %s", prompt, err, result.Text)
				}
				if answers.Store(result.RunID, prompt); s == victim && fromVictim.Add(1) == 50 {
					victim.Signal(os.Kill)
				}
			}
		})
	}
	callers.Wait()

	for id, prompt := range answers.Range {
		harness.Equal[any](t, "stored answer", survivor.Call("job", args{"runId": id}).OK(t).Answer, prompt)
	}
	victim.Wait()
	harness.Lacks(t, p.Run("runs", "--limit", "1000").OK(t).Stdout, "running")
	p.Run("doctor").OK(t)
}
