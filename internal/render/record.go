package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
)

// Record is a run as the history shows it.
type Record struct {
	Result
	Prompt  string    `json:"prompt"`
	Started time.Time `json:"started"`
	// AnswerBytes is the length of the whole answer.
	AnswerBytes int `json:"answerBytes"`
	// Members holds the ids of a team's runs.
	Members []string `json:"members,omitempty"`
	// Children holds the ids of all the runs that were part of this one, such as reviews.
	Children []string `json:"children,omitempty"`
	// Events holds the run's event log, less the DroppedEvents oldest ones.
	Events        []Event `json:"events,omitempty"`
	DroppedEvents int     `json:"droppedEvents,omitempty"`
}

// Event is an entry of a run's event log.
type Event struct {
	At     time.Time     `json:"at"`
	Kind   agent.Kind    `json:"kind"`
	Text   string        `json:"text,omitempty"`
	Tool   *ToolCall     `json:"tool,omitempty"`
	Denial *agent.Denial `json:"denial,omitempty"`
	Usage  *agent.Usage  `json:"usage,omitempty"`
}

// ToolCall is one use of a tool by an agent.
type ToolCall struct {
	Name    string        `json:"name"`
	Detail  string        `json:"detail,omitempty"`
	Input   string        `json:"input,omitempty"`
	Output  string        `json:"output,omitempty"`
	Outcome agent.Outcome `json:"outcome"`
}

// RecordOf returns the record of a run with its events, which may be nil.
func RecordOf(run history.Run, events []history.Event) Record {
	run.Steps = nil // the events hold them
	record := Record{Result: resultOf(run), Prompt: run.Prompt, Started: run.Started, AnswerBytes: run.AnswerBytes, Members: run.Members, Children: run.Children}
	for _, e := range events {
		event := Event{At: e.At, Kind: e.Kind, Text: e.Text, Denial: e.Denial, Usage: e.Usage}
		if c := e.Tool; c != nil {
			event.Tool = &ToolCall{Name: c.Name, Detail: c.Detail, Input: c.Input, Output: c.Output, Outcome: c.Outcome}
		}
		record.Events = append(record.Events, event)
	}
	if len(events) > 0 {
		record.DroppedEvents = events[0].N - 1
	}
	return record
}

// Activity returns what the agent did, a line for each tool call and step.
func (r Record) Activity() string {
	var lines []string
	if r.DroppedEvents > 0 {
		lines = append(lines, fmt.Sprintf("(%d earlier events were dropped)", r.DroppedEvents))
	}
	for _, e := range r.Events {
		at := e.At.Local().Format(time.TimeOnly)
		switch e.Kind {
		case agent.KindTool:
			const shown = 200
			call := strings.TrimSpace(e.Tool.Name + " " + cmp.Or(e.Tool.Detail, cut.Line(e.Tool.Input, shown)))
			lines = append(lines, fmt.Sprintf("%s %s [%s]", at, call, e.Tool.Outcome))
		case agent.KindStep:
			lines = append(lines, at+" "+e.Text)
		}
	}
	return strings.Join(lines, "\n")
}

// Total sums the runs of one agent.
type Total struct {
	Agent      string      `json:"agent"`
	Runs       int         `json:"runs"`
	Failed     int         `json:"failed"`
	DurationMS int64       `json:"durationMs"`
	Usage      agent.Usage `json:"usage"`
}

// TotalOf returns a total as it is shown.
func TotalOf(t history.Total) Total {
	return Total{Agent: t.Agent, Runs: t.Runs, Failed: t.Failed, DurationMS: t.Duration.Milliseconds(), Usage: t.Usage}
}
