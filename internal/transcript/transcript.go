// Package transcript records what a CLI prints during one turn.
//
// A [Decoder] knows one output format, and calls the methods of a [Transcript] to say what each
// line means. The transcript keeps a bounded record of it, and passes it on as [agent.Event]
// values. It knows nothing of any particular CLI, and does not judge whether the turn succeeded.
//
// Output arrives on several goroutines. The writers from [Transcript.Stdout] and
// [Transcript.Stderr] lock the transcript, so a decoder need not. Any other use goes through
// [Transcript.Update].
package transcript

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

const (
	// maxNoise is how much is kept of stderr, of stray output and of an error's message.
	maxNoise = 8 << 10
	// MaxDetail bounds a line that describes a step or a tool call.
	MaxDetail = 200
)

// A Decoder records one line of JSON in its transcript, and reports whether the line was one of the
// CLI's events. It must not keep line.
type Decoder func(line []byte) bool

// Config connects a transcript to its turn. Any field may be left out.
type Config struct {
	// NewDecoder is nil for a CLI that prints plain text.
	NewDecoder func(*Transcript) Decoder
	// Watch returns a function that sees each line of plain text, or its start, with the transcript locked.
	Watch func(*Transcript) func(line string)
	Emit  func(agent.Event)
	// Stop asks for the process to be ended. It must not block.
	Stop func()
	// Hopeless reports whether it is useless to wait for the CLI to try a request again.
	Hopeless func(f Fault, attempt int) bool
	// OnStderr sees each piece of stderr, with the transcript locked.
	OnStderr func(t *Transcript, text string)
	Tools    ToolPolicy
	// Earlier is what the conversation's earlier turns used.
	Earlier agent.Usage
}

// Fault is an error in the CLI's own words.
type Fault struct {
	// Status is the HTTP status that the model's API answered with, or zero.
	Status  int
	Message string
}

// Transcript is the record of one turn.
type Transcript struct {
	Answer Answer
	Tools  Tools
	Usage  Meter

	// Session is the CLI's own id of the conversation.
	Session string
	// Structured reports that the CLI prints events. Until one is seen, stdout is the answer.
	Structured bool
	// Finished reports that the CLI has said that the turn is over.
	Finished bool
	// ExitExplained reports that the exit code will only repeat something that is no failure of the turn.
	ExitExplained bool
	// Fault is the first error that ended the turn, or nil.
	Fault *Fault

	config Config
	mu     sync.Mutex
	decode Decoder
	lines  Splitter
	stderr *proc.Tail
	// stray is the end of what was printed between events.
	stray *proc.Tail
	// watch is the result of Config.Watch, and unwatched the line that it has yet to see.
	watch     func(line string)
	unwatched string
}

// New starts the record of a turn.
func New(c Config) *Transcript {
	if c.Emit == nil {
		c.Emit = func(agent.Event) {}
	}
	t := &Transcript{config: c, stderr: proc.NewTail(maxNoise), stray: proc.NewTail(maxNoise)}
	t.Answer.start(c.Emit)
	t.Tools = Tools{policy: c.Tools, emit: c.Emit, answer: &t.Answer}
	t.Usage = Meter{Earlier: c.Earlier, emit: c.Emit}
	if c.NewDecoder != nil {
		t.decode = c.NewDecoder(t)
	}
	if c.Watch != nil {
		t.watch = c.Watch(t)
	}
	t.lines = Splitter{Event: t.Decode, Other: t.Plain}
	return t
}

// Update calls change with the transcript locked. A panic in change fails this turn, and not the
// server: output is decoded on goroutines whose panics no caller could recover.
func (t *Transcript) Update(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer func() {
		if p := recover(); p != nil {
			t.Abort(Fault{Message: fmt.Sprintf("internal error while reading its output: %v; please report it", p)})
		}
	}()
	change()
}

// WriterFunc makes a function an [io.Writer] that never fails.
type WriterFunc func([]byte)

func (f WriterFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// Stdout returns the writer for the CLI's standard output.
func (t *Transcript) Stdout() io.Writer {
	return WriterFunc(func(p []byte) {
		t.Update(func() {
			if t.decode == nil {
				t.Plain(p)
			} else {
				_, _ = t.lines.Write(p)
			}
		})
	})
}

// Stderr returns the writer for the CLI's standard error.
func (t *Transcript) Stderr() io.Writer {
	return WriterFunc(func(p []byte) {
		t.Update(func() {
			_, _ = t.stderr.Write(p)
			if t.config.OnStderr != nil {
				t.config.OnStderr(t, string(p))
			}
		})
	})
}

// Flush records a last line of stdout that has no newline.
func (t *Transcript) Flush() {
	t.lines.Flush()
	t.Answer.plain.Flush()
}

// Decode passes a line to the decoder, and reports whether it was an event. Once the CLI is known
// to print events, one that is unknown or cut short counts too: it may hold the prompt, and must
// not be quoted as an error.
func (t *Transcript) Decode(line []byte) bool { return t.decode(line) || t.Structured }

// Plain records output that is no event.
func (t *Transcript) Plain(p []byte) {
	if t.Structured {
		t.Stray(string(p))
	} else {
		t.Answer.addPlain(p)
	}
	if t.watch == nil {
		return
	}
	for piece := range strings.Lines(string(p)) {
		t.unwatched = cut.Head(t.unwatched+piece, maxNoise)
		if strings.HasSuffix(piece, "\n") {
			t.watch(strings.TrimSpace(t.unwatched))
			t.unwatched = ""
		}
	}
}

// Stray records text that is no part of the answer, but may explain a failure.
func (t *Transcript) Stray(text string) { _, _ = io.WriteString(t.stray, text) }

// Noise returns the end of the stray output and of stderr, as clean text.
func (t *Transcript) Noise() (stray, stderr string) {
	return termtext.Clean(t.stray.String()), termtext.Clean(t.stderr.String())
}

// SawEvent records that the CLI prints events, so that any text before them was only noise.
// session is the conversation's id if the event has one.
func (t *Transcript) SawEvent(session string) {
	if !t.Structured {
		t.Structured = true
		t.Answer.plain.Flush()
		t.Stray(t.Answer.Discard())
	}
	t.Session = cmp.Or(session, t.Session)
}

// Fail records the error that ended the turn, unless one is known already.
func (t *Transcript) Fail(f Fault) {
	if t.Fault == nil {
		f.Message = strings.Clone(strings.TrimSpace(cut.Head(f.Message, maxNoise)))
		t.Fault = &f
	}
}

// CutOff fails the turn because the model stopped early, for the reason that the CLI gave.
func (t *Transcript) CutOff(reason string) {
	t.Fail(Fault{Message: fmt.Sprintf("the answer was cut off (%s); ask it to go on, or give it a smaller task", cut.Line(reason, MaxDetail))})
}

// Abort fails the turn and has the process stopped.
func (t *Transcript) Abort(f Fault) {
	t.Fail(f)
	if t.config.Stop != nil {
		t.config.Stop()
	}
}

// Retrying records that the CLI will try a request again, and aborts if that is hopeless.
func (t *Transcript) Retrying(f Fault, attempt int) {
	if t.config.Hopeless != nil && t.config.Hopeless(f, attempt) {
		t.Abort(f)
		return
	}
	t.config.Emit(agent.Step("retrying after %s", cut.Line(f.Message, MaxDetail)))
}
