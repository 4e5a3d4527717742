package providers

// Request is one turn that a caller asks of an agent.
type Request struct {
	Prompt string
	Files  []Attachment
	// Model is the caller's choice; empty means the entry's.
	Model string
	// Flags holds the entry's defaultArgs, overridden by the exposed flags that the caller set.
	Flags []Flag
	// Dir is the folder that the agent works in.
	Dir string
	// Resume is the Session of the last turn of the conversation to continue.
	Resume string
	// History holds the earlier turns, oldest first, for a CLI that cannot resume.
	History []Exchange
	// FailFast asks for a rate limit to end the turn at once, because another agent is waiting.
	FailFast bool
}

// Attachment is a file that the caller attached, already checked and read.
type Attachment struct {
	// Name is the path as the caller gave it.
	Name string
	// ImageType is the media type of an image, and empty for text.
	ImageType string
	Data      []byte
}

// Flag is one flag of the CLI, ready to pass.
type Flag struct {
	// Names holds every known spelling, with dashes.
	Names []string
	// Argv is empty for a flag that is switched off and has no negation.
	Argv []string
}

// Exchange is one earlier turn of a conversation.
type Exchange struct {
	Prompt string `json:"prompt"`
	Answer string `json:"answer"`
}

// Event is a sign of life from a running agent. One of its fields is set.
type Event struct {
	// Text is the next piece of what the agent is writing.
	Text string
	// Activity is one short line, such as the tool that the agent has just called.
	Activity string
}

// Outcome is how a turn ended. Answer holds partial output when the turn did not finish.
type Outcome struct {
	Answer string
	// Truncated reports that output past the limit was dropped.
	Truncated bool
	// Session continues the conversation, if the CLI can. It starts with the CLI's own id, and
	// may change with each turn.
	Session string
	Usage   Usage
	Denied  []Denial
	// MayHaveWritten reports that the turn could have changed files.
	MayHaveWritten bool
	// ExitCode is nil when no process exited by itself.
	ExitCode *int
	// Stderr is the end of the process's stderr, as clean text.
	Stderr string
	// Failure is nil when the turn succeeded.
	Failure *Failure
}

// Usage is what one turn consumed, as far as the CLI reports it.
type Usage struct {
	InputTokens  int64   `json:"inputTokens,omitempty"`
	OutputTokens int64   `json:"outputTokens,omitempty"`
	CostUSD      float64 `json:"costUsd,omitempty"`
}

// Denial is an action that the agent tried and was refused.
type Denial struct {
	Tool   string `json:"tool"`
	Detail string `json:"detail,omitempty"`
	// Allow is the setting that would have allowed it.
	Allow string `json:"allow"`
}

// Failure says why a turn gave no answer. Message names the cause and the next step.
type Failure struct {
	Cause   Cause
	Message string
}

func (f *Failure) Error() string { return f.Message }

// Cause sorts failures by what can be done about them.
type Cause int

// The causes of a failure.
const (
	CauseOther Cause = iota
	CauseSignIn
	// CauseRateLimit covers exhausted quotas and overloaded services too.
	CauseRateLimit
	// CauseUnreachable means that the program, or the local server behind it, could not be started or reached.
	CauseUnreachable
	CauseUnknownSession
)
