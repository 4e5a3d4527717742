package job

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
)

const (
	// reportInterval is the least time between two reports to one follower.
	reportInterval = 200 * time.Millisecond
	heartbeat      = 5 * time.Second
	reportedText   = 200
)

// Follow waits until the job finishes or ctx ends. Meanwhile it reports, one line at a time, the
// agent's steps, its latest line of text, and a heartbeat when there is neither. A follower that
// falls behind gets only the latest steps.
func (j *Job) Follow(ctx context.Context, report func(line string)) {
	var seen position
	quiet := time.NewTimer(heartbeat)
	defer quiet.Stop()
	for j.pause(ctx) {
		changed := j.changes()
		steps, text := j.news(&seen)
		if text != "" {
			steps = append(steps, text)
		}
		for _, line := range steps {
			report(line)
			quiet.Reset(heartbeat)
		}
		select {
		case <-changed:
		case <-j.done:
		case <-ctx.Done():
		case <-quiet.C:
			report(fmt.Sprintf("still working after %s", j.snapshot().Duration.Round(time.Second)))
			quiet.Reset(heartbeat)
		}
	}
	if ctx.Err() == nil {
		steps, _ := j.news(&seen)
		for _, line := range steps {
			report(line)
		}
	}
}

// pause waits for the time between two reports, and returns false if there is no more to wait for.
func (j *Job) pause(ctx context.Context) bool {
	select {
	case <-time.After(reportInterval):
		return true
	case <-j.done:
	case <-ctx.Done():
	}
	return false
}

// position is how far a follower has read the event log.
type position struct{ version, last int }

// news returns the steps since seen, and the last line of text if there is new text. It advances seen.
func (j *Job) news(seen *position) (steps []string, text string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	var added []history.Event
	for _, e := range j.events.changesSince(seen.version).Changed {
		if e.Kind == agent.KindText {
			text = strings.TrimSpace(cut.Tail(e.Text, reportedText))
		}
		if e.N > seen.last {
			added = append(added, e)
		}
	}
	*seen = position{j.events.version, j.events.last}
	return history.LatestSteps(added), strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}
