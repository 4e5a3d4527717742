package agent

import "fmt"

// Event is one thing that happened during a turn. Its Kind says which other field is set.
type Event struct {
	Kind   Kind
	Text   string
	Tool   *ToolCall
	Denial *Denial
	Usage  *Usage
}

// Kind is the type of an [Event].
type Kind string

// The kinds of event.
const (
	// KindText carries the next piece of what the agent is writing.
	KindText Kind = "text"
	// KindTool is sent when a tool call starts, and again with the same ID when it changes or ends.
	KindTool Kind = "tool"
	// KindDenial reports a refused action.
	KindDenial Kind = "denial"
	// KindUsage carries what was spent since the last such event. A correction may be negative.
	KindUsage Kind = "usage"
	// KindNote carries a line that stays with the result.
	KindNote Kind = "note"
	// KindStep carries a line of progress that matters only while the turn runs.
	KindStep Kind = "step"
	// KindSession carries the id of the conversation, as soon as that is known.
	KindSession Kind = "session"
)

// Note returns an event of [KindNote].
func Note(format string, args ...any) Event {
	return Event{Kind: KindNote, Text: fmt.Sprintf(format, args...)}
}

// Step returns an event of [KindStep].
func Step(format string, args ...any) Event {
	return Event{Kind: KindStep, Text: fmt.Sprintf(format, args...)}
}

// ToolCall is one use of a tool by an agent.
type ToolCall struct {
	ID string
	// Name is the CLI's name for the tool. Tool is the common name that a [Rule] uses, or empty
	// if there is none.
	Name, Tool string
	// Detail is the command, path or query, on one short line.
	Detail string
	// Input holds the arguments as JSON, and Output what the tool returned. Either may be cut.
	Input, Output string
	Outcome       Outcome
}

// Outcome is where a [ToolCall] stands.
type Outcome string

// The outcomes of a tool call.
const (
	ToolRunning   Outcome = "running"
	ToolSucceeded Outcome = "ok"
	ToolFailed    Outcome = "failed"
	ToolDenied    Outcome = "denied"
)
