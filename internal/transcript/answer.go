package transcript

import (
	"io"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/spool"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

// Answer gathers what the agent writes.
type Answer struct {
	// FromModel reports that the last message is known to be the model's own words, and not a
	// notice from the CLI.
	FromModel bool

	emit func(agent.Event)
	// all holds every message, with a blank line between two.
	all spool.Buffer
	// final is the answer alone, where the CLI singles it out.
	final string
	// atBreak reports that the next text starts a new message.
	atBreak bool
	// abridged reports that a message came in an event too long to hold.
	abridged bool

	// Plain output is shown at once through live, but kept a line at a time, since a program may
	// redraw the line.
	live  io.Writer
	plain termtext.Lines
}

func (a *Answer) start(emit func(agent.Event)) {
	a.emit = emit
	a.live = termtext.NewStream(a.show)
	a.plain.Emit = func(lines string) { a.all.Add(termtext.AsMeant(lines)) }
}

func (a *Answer) show(text string) { a.emit(agent.Event{Kind: agent.KindText, Text: text}) }

func (a *Answer) addPlain(p []byte) {
	if !a.all.Truncated() {
		_, _ = a.plain.Write(p)
		_, _ = a.live.Write(p)
	}
}

// Add appends to the message that the agent is writing.
func (a *Answer) Add(text string) {
	if text == "" || a.all.Truncated() {
		return
	}
	if a.atBreak && a.all.Len() > 0 {
		a.all.Add("\n\n")
		a.show("\n\n")
	}
	text, wasCut := strings.CutSuffix(text, cutMark)
	a.atBreak = false
	a.abridged = a.abridged || wasCut
	a.all.Add(text)
	a.show(text)
}

// Break ends the current message.
func (a *Answer) Break() { a.atBreak = true }

// SetFinal names the answer itself, as opposed to the remarks that led up to it.
func (a *Answer) SetFinal(text string) { a.final = text }

// Discard forgets what was written so far, and returns the start of it.
func (a *Answer) Discard() string {
	text, _ := a.all.Text()
	a.all = spool.Buffer{}
	return text
}

// Text returns the answer in the form of [agent.Result], and whether part of it was dropped. Of a
// turn that did not finish, it returns all that the agent wrote.
func (a *Answer) Text(finished bool) (text string, more *io.SectionReader, truncated bool) {
	final, wasCut := strings.CutSuffix(a.final, cutMark)
	// An abridged answer may have come whole before, in pieces.
	complete := finished && !wasCut
	if final != "" && (complete || len(final) >= a.all.Len()) {
		return final, nil, wasCut
	}
	text, more = a.all.Text()
	return text, more, a.all.Truncated() || a.abridged
}
