// Package job runs calls in the background and records them.
//
// Every call is a [Job], and a foreground call is one whose caller waits. A [Queue] admits a job,
// gathers its events in a bounded log, and saves both in the history while it runs and when it
// ends. Readers in the same process are woken by the log; those in other processes read the
// history. A slow reader never slows a job.
package job

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
)

const (
	// MaxWaiting is how many jobs may wait beside those that run.
	MaxWaiting = 256
	// maxUnrecorded is how many finished jobs are kept in memory while the state store is unusable.
	maxUnrecorded = 16
	// pollInterval paces the wait for a run that another process owns.
	pollInterval = 200 * time.Millisecond
)

var errShutdown = errors.New("the server shut down before the run finished; call the agent again")

// Queue holds the jobs of one project in this process. It is safe for concurrent use.
type Queue struct {
	history *history.Log
	log     *slog.Logger
	// concurrency is how many jobs can have a process at once. The Queue only reports it.
	concurrency atomic.Int64

	// life is the parent of every job, so a job can outlive the call that started it.
	life    context.Context
	end     context.CancelCauseFunc
	working sync.WaitGroup

	mu sync.Mutex
	// jobs holds the unfinished jobs, and the latest of those that could not be recorded.
	jobs       map[string]*Job
	unrecorded []string
	// admitted is the sum of the weights of the unfinished jobs.
	admitted int
}

// NewQueue returns an empty Queue. It does not touch the history.
func NewQueue(h *history.Log, concurrency int, log *slog.Logger) *Queue {
	q := &Queue{history: h, log: log, jobs: map[string]*Job{}}
	q.SetConcurrency(concurrency)
	q.life, q.end = context.WithCancelCause(context.Background())
	return q
}

// SetConcurrency changes how many jobs are admitted beside those that may wait.
func (q *Queue) SetConcurrency(concurrency int) { q.concurrency.Store(int64(concurrency)) }

// Spec describes a job.
type Spec struct {
	Agent, Prompt string
	// Weight is how many places in the queue the job takes, if that is more than one.
	Weight int
	// Secrets holds the keys that must not be stored.
	Secrets secret.Values
	// Work does the job, on the terms of [agent.Asker]. It must emit an event, or call [Job.Begin],
	// before it waits for anything.
	Work func(ctx context.Context, j *Job) (agent.Result, error)
}

// Start admits a job and starts it, or returns an error if the queue is full. It returns once the
// job has emitted its first event, so that the record already names its conversation or members.
func (q *Queue) Start(spec Spec) (*Job, error) {
	weight := max(1, spec.Weight)
	q.mu.Lock()
	full := q.admitted+weight > int(q.concurrency.Load())+MaxWaiting
	if !full {
		q.admitted += weight
	}
	q.mu.Unlock()
	if full {
		return nil, fmt.Errorf("too many calls at once: the queue is full (%d may run and %d wait); call again when some have finished, or raise limits.concurrency",
			q.concurrency.Load(), MaxWaiting)
	}
	j := q.newJob(q.life, spec)
	j.weight = weight
	q.launch(j)
	return j, nil
}

func (q *Queue) launch(j *Job) {
	q.mu.Lock()
	q.jobs[j.ID] = j
	closed := q.life.Err() != nil
	if !closed {
		q.working.Add(1)
	}
	q.mu.Unlock()
	if closed {
		j.finish(agent.Result{}, errShutdown)
		return
	}
	begun := j.changes()
	go func() {
		defer q.working.Done()
		j.finish(j.perform())
	}()
	select {
	case <-begun:
		j.saveProgress()
	case <-j.done:
	}
}

// retire forgets a finished job, unless memory is the only place that has it.
func (q *Queue) retire(j *Job, recorded bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.admitted -= j.weight
	if recorded {
		delete(q.jobs, j.ID)
		return
	}
	q.unrecorded = append(q.unrecorded, j.ID)
	if len(q.unrecorded) > maxUnrecorded {
		delete(q.jobs, q.unrecorded[0])
		q.unrecorded = q.unrecorded[1:]
	}
}

// Close ends every job, and returns once they are gone and recorded.
func (q *Queue) Close() {
	q.mu.Lock()
	q.end(errShutdown)
	q.mu.Unlock()
	q.working.Wait()
	_ = q.history.Flush(context.Background()) // each of those runs has reported its own failure
}

func (q *Queue) find(id string) (*Job, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	j, ok := q.jobs[id]
	return j, ok
}

// Get is [history.Log.Get] for any of the project's runs, as it stands now.
func (q *Queue) Get(ctx context.Context, id string, offset, limit int) (history.Run, error) {
	if j, ok := q.find(id); ok {
		return j.Get(offset, limit)
	}
	return q.history.Get(ctx, id, offset, limit)
}

// Follow is [Job.Follow] for any of the project's runs. Of one that another process owns, it reports the steps.
func (q *Queue) Follow(ctx context.Context, id string, report func(line string)) {
	if j, ok := q.find(id); ok {
		j.Follow(ctx, report)
		return
	}
	for seen := 0; ; {
		run, err := q.history.Get(ctx, id, 0, 0)
		if err != nil || run.Status != history.Running {
			return
		}
		events, _ := q.history.Events(ctx, id, seen) // progress is a courtesy
		for _, step := range history.LatestSteps(events) {
			report(step)
		}
		if len(events) > 0 {
			seen = events[len(events)-1].N
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
	}
}

// Cancel ends a run, whichever process owns it, and waits for that until ctx ends.
func (q *Queue) Cancel(ctx context.Context, id string) error {
	if j, ok := q.find(id); ok {
		j.Cancel()
		return nil
	}
	if err := q.history.AskToCancel(ctx, id); err != nil {
		return err
	}
	q.Follow(ctx, id, func(string) {})
	return nil
}

// Recent returns the runs that are still going, and then the latest finished ones.
func (q *Queue) Recent(ctx context.Context, finished int) ([]history.Run, error) {
	runs, err := q.history.Recent(ctx, finished)
	for i, stored := range runs {
		// The history lags behind a job whose end could not be written.
		if j, ok := q.find(stored.ID); ok {
			now := j.snapshot()
			runs[i].Status, runs[i].Duration = now.Status, now.Duration
		}
	}
	return runs, err
}
