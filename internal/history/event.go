package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// Event is an entry of a run's event log.
type Event struct {
	// N counts the run's events from 1.
	N  int
	At time.Time
	agent.Event
}

// Step returns the event as a line of progress, or "" if it is no step.
func (e Event) Step() string {
	switch e.Kind {
	case agent.KindStep:
		return e.Text
	case agent.KindTool:
		return strings.TrimSpace(e.Tool.Name + " " + e.Tool.Detail)
	}
	return ""
}

// MaxSteps is how many steps are shown at once.
const MaxSteps = 10

// LatestSteps returns the last steps among events.
func LatestSteps(events []Event) []string {
	var steps []string
	for _, e := range slices.Backward(events) {
		if len(steps) == MaxSteps {
			break
		}
		if step := e.Step(); step != "" {
			steps = append(steps, step)
		}
	}
	slices.Reverse(steps)
	return steps
}

// EventChanges is how an event log has changed since it was last saved.
type EventChanges struct {
	// Changed holds the events that are new or have grown.
	Changed []Event
	// First is the number of the oldest event that is still kept.
	First int
	// Bytes is what the whole log takes up.
	Bytes int
}

// storedEvent is the stored form of the fields of any kind of event.
type storedEvent struct {
	Text   string        `json:"text,omitempty"`
	Tool   *storedTool   `json:"tool,omitempty"`
	Denial *agent.Denial `json:"denial,omitempty"`
	Usage  *agent.Usage  `json:"usage,omitempty"`
}

type storedTool struct {
	ID      string        `json:"-"`
	Name    string        `json:"name"`
	Tool    string        `json:"tool,omitempty"`
	Detail  string        `json:"detail,omitempty"`
	Input   string        `json:"input,omitempty"`
	Output  string        `json:"output,omitempty"`
	Outcome agent.Outcome `json:"outcome"`
}

func encodeEvent(e agent.Event, secrets secret.Values) string {
	stored := storedEvent{Text: secrets.MaskExcerpt(e.Text), Usage: e.Usage}
	if e.Tool != nil {
		stored.Tool = new(storedTool(*e.Tool))
		stored.Tool.Detail = secrets.MaskExcerpt(e.Tool.Detail)
		stored.Tool.Input = secrets.MaskExcerpt(secrets.MaskJSON([]byte(e.Tool.Input)))
		stored.Tool.Output = secrets.MaskExcerpt(e.Tool.Output)
	}
	if e.Denial != nil {
		stored.Denial = new(*e.Denial)
		stored.Denial.Detail = secrets.MaskExcerpt(e.Denial.Detail)
	}
	encoded, _ := json.Marshal(stored) // strings and numbers always encode
	return secrets.MaskJSON(encoded)
}

func saveEvents(tx *store.Tx, run int64, events EventChanges, secrets secret.Values) error {
	for _, e := range events.Changed {
		_, err := tx.Exec(`INSERT OR REPLACE INTO run_events VALUES (?, ?, ?, ?, ?)`, run, e.N, e.At.UnixMilli(), e.Kind, encodeEvent(e.Event, secrets))
		if err != nil {
			return err
		}
	}
	if events.First <= 1 {
		return nil
	}
	_, err := tx.Exec(`DELETE FROM run_events WHERE run = ? AND n < ?`, run, events.First)
	return err
}

// Events returns the events of a run whose numbers are above after, oldest first.
func (l *Log) Events(ctx context.Context, id string, after int) ([]Event, error) {
	const query = `SELECT n, at, kind, data FROM run_events WHERE run = (SELECT seq FROM runs WHERE project = ? AND id = ?) AND n > ? ORDER BY n`
	var events []Event
	err := l.db.Each(ctx, query, []any{l.project, id, after}, func(rows *sql.Rows) error {
		var e Event
		var at int64
		var data []byte
		if err := rows.Scan(&e.N, &at, &e.Kind, &data); err != nil {
			return err
		}
		var stored storedEvent
		if err := json.Unmarshal(data, &stored); err != nil {
			return err
		}
		e.At = time.UnixMilli(at)
		e.Text, e.Tool, e.Denial, e.Usage = stored.Text, (*agent.ToolCall)(stored.Tool), stored.Denial, stored.Usage
		events = append(events, e)
		return nil
	})
	return events, err
}
