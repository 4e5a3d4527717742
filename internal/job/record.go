package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
)

// saveInterval paces the saving of a running job.
const saveInterval = 500 * time.Millisecond

// perform does the job's work, and turns a panic into its failure.
func (j *Job) perform() (_ agent.Result, err error) {
	defer j.cancel(nil)
	supervised, stop := context.WithCancel(j.ctx)
	var supervisor sync.WaitGroup
	supervisor.Go(func() { j.supervise(supervised) })
	defer supervisor.Wait()
	defer stop()
	defer func() {
		if p := recover(); p != nil {
			j.queue.log.Error("a run panicked", "run", j.ID, "panic", p, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v; please report it with the server's log", p)
		}
	}()
	return j.spec.Work(j.ctx, j)
}

// supervise saves the job's progress, and watches for another process's wish to cancel it.
func (j *Job) supervise(ctx context.Context) {
	ticker := time.NewTicker(saveInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			j.saveProgress()
			if j.queue.history.CancelAsked(ctx, j.ID) {
				j.cancel(errCancelled)
			}
		}
	}
}

// unsaved returns what the history lacks of the event log, and the log's version.
func (j *Job) unsaved() (history.EventChanges, int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.events.changesSince(j.savedVersion), j.events.version
}

// saveProgress saves a running job if it has changed. A store that cannot be written is reported when
// the job ends.
func (j *Job) saveProgress() {
	j.saving.Lock()
	defer j.saving.Unlock()
	events, version := j.unsaved()
	if j.ended || version == j.savedVersion {
		return
	}
	if j.queue.history.Save(context.Background(), j.snapshot(), events, j.spec.Secrets) == nil {
		j.savedVersion = version
	}
}

// finish records how the job ended, and only then lets its readers see that.
func (j *Job) finish(result agent.Result, err error) {
	j.saving.Lock()
	defer j.saving.Unlock()
	j.ended = true
	run := j.snapshot()
	spent := run.Usage
	run.Result, run.Steps = result, nil
	run.IsData = result.Data != nil
	run.Usage = cmp.Or(result.Usage, spent)
	switch {
	case err == nil:
		run.Status = history.Done
	case errors.Is(err, errCancelled):
		run.Status = history.Cancelled
	default:
		run.Status, run.Error = history.Failed, err.Error()
	}

	events, _ := j.unsaved()
	saveErr := j.queue.history.Save(context.Background(), run, events, j.spec.Secrets)
	if saveErr != nil {
		if j.savedVersion >= 0 { // or the history would show it as running for good
			j.queue.history.SaveLater(run, events, j.spec.Secrets)
		}
		run.Notes = append(run.Notes, "this run was not recorded: "+saveErr.Error())
	}
	j.queue.log.Debug("run finished", "run", run.ID, "agent", run.Agent, "status", run.Status, "ms", run.Duration.Milliseconds())

	j.mu.Lock()
	j.record = run
	j.mu.Unlock()
	j.queue.retire(j, saveErr == nil)
	close(j.done)
}
