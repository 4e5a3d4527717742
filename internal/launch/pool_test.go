package launch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// world is a pool whose processes only exist on paper.
type world struct {
	*Pool
	t          *testing.T
	startFails bool
	startTime  time.Duration

	mu        sync.Mutex
	processes []*stub
}

type stub struct {
	name               string
	dirty, dead, stale bool
	stopped            atomic.Bool
}

func (s *stub) Prepare(ctx context.Context) error {
	select {
	case <-time.After(time.Millisecond):
		s.dirty = false
	case <-ctx.Done():
	}
	return nil
}

func (s *stub) Usable() bool    { return !s.dead }
func (s *stub) IsCurrent() bool { return !s.stale }
func (s *stub) Stop()           { s.stopped.Store(true) }

func (s *stub) Turn(_ context.Context, turn *providers.Turn, _ func(agent.Event)) (agent.Result, processState, error) {
	if s.dirty != (turn.Request().Session != "") || s.stopped.Load() {
		return agent.Result{Text: "a process that was not ready"}, ended, nil
	}
	s.dirty = true
	time.Sleep(time.Second)
	switch turn.Request().Prompt {
	case "crash":
		return agent.Result{Text: s.name}, ended, &agent.Failure{}
	case "unsent":
		return agent.Result{}, endedUnused, &agent.Failure{}
	}
	return agent.Result{Text: s.name, Session: "id"}, reusable, nil
}

func inWorld(t *testing.T, limit int, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, startTime: firstReadyLimit / 2, Pool: &Pool{records: map[string]*record{}}}
		w.SetLimit(limit)
		w.identity = func(c Call) (string, error) { return "model " + c.Turn.Request().Model, nil }
		w.cold = func(context.Context, Call, func(agent.Event)) (agent.Result, error) {
			return agent.Result{Text: "cold", Session: "id"}, nil
		}
		w.start = w.startStub
		test(w)
		w.Close()
		w.running()
	})
}

func (w *world) startStub(ctx context.Context, c Call) (process, error) {
	w.mu.Lock()
	s := &stub{name: fmt.Sprint(c.Agent, len(w.processes)+1), dirty: c.Turn.Request().Session != ""}
	w.processes = append(w.processes, s)
	w.mu.Unlock()
	select {
	case <-time.After(w.startTime):
		if !w.startFails {
			return s, nil
		}
	case <-ctx.Done():
	}
	s.Stop()
	return nil, errors.New("not started")
}

func (w *world) call(name string, req agent.Request) Call {
	p, err := providers.Bind(config.Entry{Command: []string{"claude"}}, providers.Setting{})
	if err != nil {
		w.t.Fatal(err)
	}
	turn, err := p.NewTurn(req)
	if err != nil {
		w.t.Fatal(err)
	}
	return Call{Agent: name, Turn: turn}
}

func (w *world) served(name string, req agent.Request, by string) {
	w.t.Helper()
	if got, _ := w.Ask(w.t.Context(), w.call(name, req), nil); got.Text != by {
		w.t.Errorf("served by %s, want %s", got.Text, by)
	}
}

func (w *world) running(want ...string) {
	w.t.Helper()
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	var got []string
	for _, s := range w.processes {
		if !s.stopped.Load() {
			got = append(got, s.name)
		}
	}
	if !slices.Equal(got, want) {
		w.t.Errorf("running: %v, want %v", got, want)
	}
}

type request = agent.Request

func TestWarmsAfterTheFirstCallAndClosesWhenIdle(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.served("a", request{}, "cold")
		w.served("a", request{}, "a1")
		time.Sleep(idleLimit - time.Second)
		w.served("a", request{}, "a1")
		w.served("a", request{}, "a1")
		time.Sleep(idleLimit - time.Second)
		w.running("a1")
		time.Sleep(2 * time.Second)
		w.running()
		w.served("a", request{}, "cold")
	})
}

func TestLimitClosesTheLongestUnused(t *testing.T) {
	inWorld(t, 2, func(w *world) {
		w.Prewarm(w.call("a", request{}))
		w.running("a1")
		w.served("b", request{}, "cold")
		w.served("a", request{}, "a1")
		w.served("c", request{}, "cold")
		w.running("a1", "c3")
	})
	inWorld(t, 0, func(w *world) {
		w.Prewarm(w.call("a", request{}))
		w.served("a", request{}, "cold")
		w.running()
	})
}

func TestProcessIsReplaced(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.served("a", request{}, "cold")
		w.served("a", request{}, "a1")
		other := request{Model: "other"}
		w.served("a", other, "cold")
		w.running("a2")
		w.processes[1].dead = true
		w.served("a", other, "cold")
		for range maxTurns {
			w.served("a", other, "a3")
		}
		w.running("a4")
	})
}

func TestOnlyAnUnsentTurnIsSentAgain(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.Prewarm(w.call("a", request{}))
		w.served("a", request{Prompt: "unsent"}, "cold")
		w.served("a", request{Prompt: "crash"}, "a2")
		w.running()
	})
}

func TestAProcessHoldsItsConversationWhileThatIsCurrent(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.Prewarm(w.call("a", request{}))
		w.served("a", request{}, "a1")
		w.served("a", request{Session: "id"}, "a1")
		w.processes[0].stale = true
		w.served("a", request{Session: "id"}, "cold")
		w.served("a", request{Session: "id"}, "a2")
		w.served("a", request{Session: "other"}, "cold")
		for range maxBeginnings + 1 {
			w.served("a", request{}, "a3")
		}
		w.served("a", request{Session: "id"}, "cold")
	})
}

func TestCallsThatCannotUseTheProcessRunCold(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.Prewarm(w.call("a", request{}))
		var busy sync.WaitGroup
		busy.Go(func() { w.served("a", request{}, "a1") })
		synctest.Wait()
		w.served("a", request{}, "cold")
		w.Retire("a")
		w.running("a1")
		busy.Wait()
		time.Sleep(time.Minute)
		w.running()
	})
}

func TestAProcessThatCannotStartIsTriedOnceMore(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.startFails = true
		for range 5 {
			w.served("a", request{}, "cold")
		}
		if w.running(); len(w.processes) != 2 {
			t.Errorf("%d starts", len(w.processes))
		}
	})
}

func TestOneFailedStartDoesNotEndWarming(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.startFails = true
		w.Prewarm(w.call("a", request{}))
		time.Sleep(time.Second)
		w.running()
		w.startFails = false
		w.served("a", request{}, "cold")
		w.served("a", request{}, "a2")
	})
}

func TestAHungStartDoesNotHoldCalls(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.startTime = time.Hour
		w.Prewarm(w.call("a", request{}))
		began := time.Now()
		w.served("a", request{}, "cold")
		w.served("a", request{}, "cold")
		if waited := time.Since(began); waited > firstReadyLimit {
			t.Errorf("waited %s", waited)
		}
	})
}

func TestACallWaitsForTheReplacementOfAProcessThatWorked(t *testing.T) {
	inWorld(t, 3, func(w *world) {
		w.Prewarm(w.call("a", request{}))
		w.served("a", request{}, "a1")
		w.startTime = readyLimit / 2
		w.served("a", request{Prompt: "unsent"}, "cold")
		w.served("a", request{}, "a2")
	})
}
