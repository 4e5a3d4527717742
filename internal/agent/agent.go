// Package agent is the contract between whatever asks for an answer and whatever gives one.
//
// An [Asker] takes a [Request] and returns a [Result]. The innermost Asker runs a CLI. Every other
// one wraps an Asker and adds one feature, such as a conversation, a worktree or a fallback. While
// it works, an Asker reports what happens as a stream of [Event] values.
//
// The package imports nothing else from this module.
package agent

import (
	"context"
	"encoding/json"
	"io"
)

// An Asker answers a prompt.
type Asker interface {
	// Ask returns a nil error only if the agent finished its answer. Beside an error, the Result
	// still holds the partial text and all that was spent. When ctx ends, Ask stops every process
	// that it started before it returns.
	//
	// emit must not block. It may be called from any goroutine, but not after Ask has returned.
	Ask(ctx context.Context, req Request, emit func(Event)) (Result, error)
}

// AskerFunc makes a function an [Asker].
type AskerFunc func(ctx context.Context, req Request, emit func(Event)) (Result, error)

// Ask calls f.
func (f AskerFunc) Ask(ctx context.Context, req Request, emit func(Event)) (Result, error) {
	return f(ctx, req, emit)
}

// MaxPrompt bounds a prompt together with its attached files, and an ordinary program's stdin.
const MaxPrompt = 4 << 20

// Request is one turn that is asked of an agent.
type Request struct {
	Prompt string
	Files  []File
	// Model is the caller's choice. Empty means the entry's.
	Model string
	// Flags holds the exposed flags that the caller set, over the entry's defaultArgs.
	Flags []Flag

	// Dir is the folder that the agent works in, and Env is its complete environment.
	Dir string
	Env []string

	// Session is the [Result.Session] of an earlier turn by the same Asker, or empty.
	Session string
	// Reset starts a new conversation, and stops earlier ones from being continued unasked.
	Reset bool
	// History holds the earlier turns, oldest first, for a CLI that cannot resume by itself.
	History []Exchange

	// ReadOnly narrows the agent's rights to reading for this turn, whatever its entry allows.
	ReadOnly bool
	// Within holds the rights of the agent in whose place this one answers, if its sandbox is to hold too.
	Within *Rights
	// FailFast makes a rate limit end the turn at once, because a fallback is waiting.
	FailFast bool
	// Schema is the JSON Schema that the answer must meet, or nil.
	Schema json.RawMessage
	// Metered asks for usage to be reported during the turn, because a cap depends on it.
	Metered bool
	// MaxUSD is what the turn may cost, for a CLI that has a cap of its own. Zero means no cap.
	MaxUSD float64
}

// File is an attachment that has been checked and read.
type File struct {
	// Name is the path as the caller gave it.
	Name string
	// ImageType is the media type of an image. It is empty for text.
	ImageType string
	Data      []byte
}

// Flag is one flag of a CLI, ready to pass.
type Flag struct {
	// Names holds every known spelling, with dashes.
	Names []string
	// Argv is empty for a flag that is switched off and has no negation.
	Argv []string
}

// Exchange is one earlier turn of a conversation.
type Exchange struct {
	Prompt, Answer string
	Files          []File
}

// Result is what came of a turn, or of a run of an ordinary program.
type Result struct {
	// Text is the answer. Of an answer too long to hold in memory it is the start, and More reads
	// the rest. More is otherwise nil.
	Text string
	More *io.SectionReader
	// ImageType is the media type of a program's output if that is an image, which Text then holds in base64.
	ImageType string
	// Data is the answer as JSON, if a schema was given and it meets that.
	Data json.RawMessage

	// Session continues the conversation when it is passed as [Request.Session]. It is empty if
	// the Asker cannot continue it.
	Session string
	Usage   Usage
	Denials []Denial
	// AnsweredBy names the fallback or synthesizer that gave the answer.
	AnsweredBy string
	// MayHaveWritten reports that the turn could have changed files.
	MayHaveWritten bool
	// Changed names the files that the turn changed in place, from the project's root.
	Changed []string
	// Worktree describes what an isolated agent left in its worktree. It is nil if that is nothing.
	Worktree *Changes
	// Verify is nil unless the work was checked.
	Verify *Verification
	// Best is the id of the run whose change a team would land.
	Best string

	// ExitCode is nil when no process exited by itself.
	ExitCode *int
	Stderr   string
}

// Size returns the length of the whole answer in bytes.
func (r Result) Size() int {
	if r.More == nil {
		return len(r.Text)
	}
	return len(r.Text) + int(r.More.Size())
}

// Part returns up to limit bytes of the whole answer, from offset on.
func (r Result) Part(offset, limit int) (string, error) {
	offset = min(offset, r.Size())
	end := offset + min(limit, r.Size()-offset)
	part := r.Text[min(offset, len(r.Text)):min(end, len(r.Text))]
	if end <= len(r.Text) {
		return part, nil
	}
	rest := make([]byte, end-offset-len(part))
	if n, err := r.More.ReadAt(rest, int64(max(0, offset-len(r.Text)))); n < len(rest) {
		return "", err
	}
	return part + string(rest), nil
}

// Changes is the work that an agent left in a worktree.
type Changes struct {
	Path    string `json:"path"`
	Summary string `json:"summary"`
	// Apply and Discard are shell commands. Apply is empty if the agent left only files that git ignores.
	Apply   string `json:"apply,omitempty"`
	Discard string `json:"discard"`
}

// Usage is what was consumed, as far as the CLI reports it.
type Usage struct {
	InputTokens  int64   `json:"inputTokens,omitempty"`
	OutputTokens int64   `json:"outputTokens,omitempty"`
	CostUSD      float64 `json:"costUsd,omitempty"`
	// Estimated reports that part of the cost comes from the config's prices, and not from a CLI.
	Estimated bool `json:"costEstimated,omitempty"`
}

// Tokens returns the input and output tokens together.
func (u Usage) Tokens() int64 { return u.InputTokens + u.OutputTokens }

// Plus returns the sum of u and other.
func (u Usage) Plus(other Usage) Usage {
	return Usage{u.InputTokens + other.InputTokens, u.OutputTokens + other.OutputTokens, u.CostUSD + other.CostUSD, u.Estimated || other.Estimated}
}

// Minus returns u less other.
func (u Usage) Minus(other Usage) Usage {
	return Usage{u.InputTokens - other.InputTokens, u.OutputTokens - other.OutputTokens, u.CostUSD - other.CostUSD, u.Estimated}
}

// Denial is an action that the agent tried and was refused.
type Denial struct {
	Tool   string `json:"tool"`
	Detail string `json:"detail,omitempty"`
	// Allow names the smallest change that would allow the action.
	Allow string `json:"allow"`
}
