package job

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

func newQueue(t testing.TB) (*Queue, *store.DB) {
	db := store.State(t.TempDir())
	q := NewQueue(history.New(db, "/project"), 1, slog.New(slog.DiscardHandler))
	t.Cleanup(func() {
		q.Close()
		_ = db.Close()
	})
	return q, db
}

func start(t testing.TB, q *Queue, secrets secret.Values, work func(*Job)) *Job {
	j, err := q.Start(Spec{Secrets: secrets, Work: func(_ context.Context, j *Job) (agent.Result, error) {
		work(j)
		return agent.Result{}, nil
	}})
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func text(s string) agent.Event { return agent.Event{Kind: agent.KindText, Text: s} }

func tool(id int, outcome agent.Outcome, output string) agent.Event {
	return agent.Event{Kind: agent.KindTool, Tool: &agent.ToolCall{ID: strconv.Itoa(id), Name: "Read", Detail: strconv.Itoa(id), Outcome: outcome, Output: output}}
}

func TestTextIsJoinedBeforeKeysAreMasked(t *testing.T) {
	const key = "sk-0123456789abcdef"
	q, _ := newQueue(t)
	var midway []history.Event
	j := start(t, q, secret.Values{key}, func(j *Job) {
		j.Emit(tool(1, agent.ToolRunning, ""))
		j.Emit(text("It is " + key[:12]))
		j.saveProgress()
		midway, _ = q.history.Events(t.Context(), j.ID, 0)
		j.Emit(agent.Event{Kind: agent.KindUsage, Usage: &agent.Usage{InputTokens: 1}})
		j.Emit(text(key[12:] + "."))
		j.Emit(tool(1, agent.ToolSucceeded, key))
	})
	j.Wait()
	events, err := q.history.Events(t.Context(), j.ID, 0)
	if err != nil || len(events) != 3 {
		t.Fatalf("%+v, %v", events, err)
	}
	stars := strings.Repeat("*", len(key))
	got := []string{midway[1].Text, events[1].Text, events[0].Tool.Output, string(events[0].Tool.Outcome)}
	if want := []string{"It is " + stars[:12], "It is " + stars + ".", stars, "ok"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func flood(j *Job, output string) {
	for i := range 100_000 / 3 {
		j.Emit(tool(i, agent.ToolRunning, ""))
		j.Emit(tool(i, agent.ToolSucceeded, output))
		j.Emit(text("and so on "))
		if i%10_000 == 0 {
			j.saveProgress()
		}
	}
}

func TestAFloodOfEventsStaysWithinTheBounds(t *testing.T) {
	for _, output := range []string{"", strings.Repeat("x", 2000) + "é"} {
		q, db := newQueue(t)
		j := start(t, q, nil, func(j *Job) { flood(j, output) })
		// A follower that never reads must not hold the job up.
		go j.Follow(t.Context(), func(string) { <-t.Context().Done() })
		j.Wait()

		var rows, size int
		err := db.Each(t.Context(), `SELECT count(*), sum(octet_length(data)) FROM run_events`, nil, func(r *sql.Rows) error { return r.Scan(&rows, &size) })
		if err != nil || rows < maxEvents/2 || rows > maxEvents || size > maxEventBytes {
			t.Errorf("%d events of %d bytes are stored: %v", rows, size, err)
		}
		events, _ := q.history.Events(t.Context(), j.ID, 0)
		if steps := history.LatestSteps(events); steps[len(steps)-1] != "Read 33332" {
			t.Errorf("the latest steps are %q", steps)
		}
	}
}

func BenchmarkFloodOfEvents(b *testing.B) {
	q, _ := newQueue(b)
	for b.Loop() {
		start(b, q, nil, func(j *Job) { flood(j, "a line of output") }).Wait()
	}
}

func TestAFollowerIsWokenByEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := NewQueue(nil, 1, nil).newJob(t.Context(), Spec{})
		began := time.Now()
		var lines []string
		go j.Follow(t.Context(), func(line string) { lines = append(lines, fmt.Sprint(time.Since(began), " ", line)) })
		time.Sleep(1030 * time.Millisecond)
		j.Emit(tool(1, agent.ToolRunning, ""))
		j.Emit(tool(1, agent.ToolSucceeded, ""))
		j.Emit(text("one\ntwo"))
		time.Sleep(6 * time.Second)
		close(j.done)
		synctest.Wait()
		if want := []string{"1.23s Read 1", "1.23s two", "6.23s still working after 6s"}; !slices.Equal(lines, want) {
			t.Errorf("got %q, want %q", lines, want)
		}
	})
}

func TestAJobThatPanicsFailsAndKeepsItsUsage(t *testing.T) {
	q, _ := newQueue(t)
	run := start(t, q, nil, func(j *Job) {
		j.Emit(agent.Event{Kind: agent.KindUsage, Usage: &agent.Usage{InputTokens: 5}})
		panic("a bug")
	}).Wait()
	if run.Status != history.Failed || !strings.Contains(run.Error, "a bug") || run.Usage.InputTokens != 5 {
		t.Errorf("%+v", run)
	}
}
