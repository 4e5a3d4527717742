package job

import (
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
)

// The bounds of one run's event log. The oldest events go first.
const (
	maxEvents     = 1000
	maxEventBytes = 1 << 20
	// maxEventText is how much is kept of one message: its end.
	maxEventText = 4 << 10
)

// eventLog is the bounded log of one run. It joins the pieces of a message, so that a key is whole
// when it is masked, and keeps a tool call and its outcome as one event.
type eventLog struct {
	events []history.Event
	// versions holds, for each event, the log's version when the event last changed.
	versions []int
	// version counts the changes, and last is the number of the newest event.
	version, last int
	bytes         int
}

func (l *eventLog) add(e agent.Event) {
	l.version++
	if e.Kind == agent.KindSession {
		return // the run's record holds it
	}
	i := l.indexToJoin(e)
	if i < 0 {
		l.last++
		i = len(l.events)
		l.events = append(l.events, history.Event{N: l.last, At: time.Now()})
		l.versions = append(l.versions, 0)
	}
	old := l.events[i].Event
	e = joined(old, e)
	l.events[i].Event = e
	l.versions[i] = l.version
	l.bytes += sizeOf(e) - sizeOf(old)

	for len(l.events) > maxEvents || l.bytes > maxEventBytes {
		l.bytes -= sizeOf(l.events[0].Event)
		l.events, l.versions = l.events[1:], l.versions[1:]
	}
}

// indexToJoin returns the index of the event that e continues, or -1.
func (l *eventLog) indexToJoin(e agent.Event) int {
	const lookBack = 100
	for i := len(l.events) - 1; i >= max(0, len(l.events)-lookBack); i-- {
		old := l.events[i]
		switch e.Kind {
		case agent.KindTool:
			if old.Kind == agent.KindTool && old.Tool.ID == e.Tool.ID && old.Tool.Outcome == agent.ToolRunning {
				return i
			}
		case agent.KindText, agent.KindUsage:
			if old.Kind == e.Kind {
				return i
			}
			if old.Step() != "" {
				return -1
			}
		default:
			return -1
		}
	}
	return -1
}

func joined(old, e agent.Event) agent.Event {
	if e.Kind == agent.KindUsage && old.Usage != nil {
		e.Usage = new(old.Usage.Plus(*e.Usage))
	}
	if e.Kind != agent.KindText {
		e.Text = cut.Marked(e.Text, maxEventText)
		return e
	}
	if len(e.Text) <= maxEventText {
		e.Text = old.Text + e.Text
	}
	if len(e.Text) > maxEventText {
		e.Text = cut.Ellipsis + cut.Tail(e.Text, maxEventText-len(cut.Ellipsis))
	}
	return e
}

// sizeOf returns about what an event takes up in the store.
func sizeOf(e agent.Event) int {
	const overhead = 100
	if e.Kind == "" {
		return 0
	}
	size := overhead + len(e.Text)
	if c := e.Tool; c != nil {
		size += len(c.Name) + len(c.Detail) + len(c.Input) + len(c.Output)
	}
	if d := e.Denial; d != nil {
		size += len(d.Detail) + len(d.Allow)
	}
	return size
}

func (l *eventLog) changesSince(version int) history.EventChanges {
	changes := history.EventChanges{First: l.last - len(l.events) + 1, Bytes: l.bytes}
	for i, e := range l.events {
		if l.versions[i] > version {
			changes.Changed = append(changes.Changed, e)
		}
	}
	return changes
}
