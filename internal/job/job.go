package job

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// maxPartial is how much of a running agent's latest output is kept, for progress and for the
// record that survives a crash.
const maxPartial = 64 << 10

var errCancelled = errors.New("cancelled")

// Job is a run that has been admitted. It is safe for concurrent use.
type Job struct {
	ID string

	queue  *Queue
	spec   Spec
	weight int
	// parent is nil unless this is a child job.
	parent *Job
	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}
	text   *proc.Tail

	mu sync.Mutex
	// record is complete once done is closed.
	record history.Run
	events eventLog
	// changed is closed at the next event. It is nil while no one waits.
	changed chan struct{}

	// saving orders the writes to the history, and guards the fields below.
	saving sync.Mutex
	// savedVersion is the version of the event log that the history has, or -1 if it has no record.
	savedVersion int
	ended        bool
}

func (q *Queue) newJob(ctx context.Context, spec Spec) *Job {
	j := &Job{ID: store.NewID("run"), queue: q, spec: spec, done: make(chan struct{}), text: proc.NewTail(maxPartial), savedVersion: -1}
	j.ctx, j.cancel = context.WithCancelCause(ctx)
	j.record = history.Run{ID: j.ID, Agent: spec.Agent, Prompt: spec.Prompt, Status: history.Running, Started: time.Now()}
	return j
}

// Child starts a job that is part of j. It needs no place in the queue, ends when j is cancelled,
// and adds what it spends to j's usage.
func (j *Job) Child(spec Spec) *Job {
	child := j.queue.newJob(j.ctx, spec)
	child.parent = j
	child.record.Parent = j.ID
	j.mu.Lock()
	j.record.Children = append(slices.Clip(j.record.Children), child.ID)
	j.mu.Unlock()
	j.queue.launch(child)
	return child
}

// SetMembers names the children whose results are shown with j's own.
func (j *Job) SetMembers(ids []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record.Members = ids
}

// Emit records an event.
func (j *Job) Emit(e agent.Event) {
	if e.Kind == agent.KindUsage && j.parent != nil {
		j.parent.spend(*e.Usage)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.record.Status != history.Running {
		return
	}
	switch e.Kind {
	case agent.KindText:
		_, _ = io.WriteString(j.text, cut.Tail(e.Text, maxPartial)) // a Tail accepts everything
	case agent.KindNote:
		j.record.Notes = append(j.record.Notes, e.Text)
	case agent.KindSession:
		j.record.Session = e.Text
	case agent.KindUsage:
		j.record.Usage = j.record.Usage.Plus(*e.Usage)
	case agent.KindDenial:
		j.record.Denials = append(j.record.Denials, *e.Denial)
	}
	j.events.add(e)
	j.wake()
}

// Begin lets [Queue.Start] return, for work that has no event to emit before it waits.
func (j *Job) Begin() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.wake()
}

// wake is called with j.mu held.
func (j *Job) wake() {
	if j.changed != nil {
		close(j.changed)
		j.changed = nil
	}
}

// spend adds a child's usage.
func (j *Job) spend(used agent.Usage) {
	if j.parent != nil {
		j.parent.spend(used)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.record.Usage = j.record.Usage.Plus(used)
	j.record.ChildUsage = j.record.ChildUsage.Plus(used)
	j.events.version++ // the record needs saving
}

// changes returns a channel that is closed at the next event.
func (j *Job) changes() <-chan struct{} {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.changed == nil {
		j.changed = make(chan struct{})
	}
	return j.changed
}

// Cancel ends the job and waits until its processes are gone.
func (j *Job) Cancel() {
	j.cancel(errCancelled)
	<-j.done
}

// Wait returns the job's record, with the whole answer, once it has finished.
func (j *Job) Wait() history.Run {
	<-j.done
	return j.snapshot()
}

// Get is [history.Log.Get] for this job, as it stands now.
func (j *Job) Get(offset, limit int) (history.Run, error) {
	run := j.snapshot()
	if run.Status == history.Running {
		return run, nil
	}
	var err error
	run.Text, err = run.Part(offset, limit)
	run.More = nil
	return run, err
}

// snapshot returns the job's record. While it runs, that holds its latest output and steps.
func (j *Job) snapshot() history.Run {
	j.mu.Lock()
	defer j.mu.Unlock()
	run := j.record
	run.Notes = slices.Clip(run.Notes)
	if run.Status == history.Running {
		run.Text = cut.Tail(j.text.String(), maxPartial)
		run.Steps = history.LatestSteps(j.events.events)
		run.Duration = time.Since(run.Started)
	}
	run.AnswerBytes = run.Size()
	return run
}
