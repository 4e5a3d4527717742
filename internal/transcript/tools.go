package transcript

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
)

const (
	maxOpenCalls = 1024
	maxDenials   = 50
	// maxToolText is how much is kept of a call's input, and of its output.
	maxToolText = 2 << 10
)

// A ToolPolicy knows one CLI's tools, and one agent's rights to them.
type ToolPolicy interface {
	// CommonName returns the name that an [agent.Rule] uses for one of the CLI's tools, or "".
	CommonName(name string) string
	// Refused reports whether a call that has ended was refused. It may correct the call's names.
	Refused(call *agent.ToolCall) bool
	// Hindered reports whether the sandbox refused some part of a call that was carried out.
	Hindered(call agent.ToolCall) bool
	// Remedy names the smallest change that would allow a refused call.
	Remedy(call agent.ToolCall) string
}

// Tools follows the tool calls of one turn. It ignores them if the transcript has no [ToolPolicy].
type Tools struct {
	// Calls counts all of them.
	Calls   int
	Denials []agent.Denial

	policy ToolPolicy
	emit   func(agent.Event)
	answer *Answer
	open   map[string]agent.ToolCall
	// refused holds the ids of refused calls, which the CLI may mention again.
	refused map[string]bool
	// writing and lasting count the calls of each sort that were not refused.
	writing, lasting int
}

// MayHaveWritten reports whether a call could have changed files.
func (l *Tools) MayHaveWritten() bool { return l.writing > 0 }

// MayHaveLeftState reports whether a call could have left something behind in the CLI's process.
// After a command or a subagent there may be timers, background work or a changed folder.
func (l *Tools) MayHaveLeftState() bool { return l.lasting > 0 }

// CommonName returns the name that an [agent.Rule] uses for one of the CLI's tools, or "".
func (l *Tools) CommonName(name string) string {
	if l.policy == nil {
		return ""
	}
	return l.policy.CommonName(name)
}

// Call returns the call of a tool with the given input.
func Call(id, name string, input json.RawMessage) agent.ToolCall {
	var in struct {
		Command, FilePath, Path, URL, Pattern, Query string
		SnakePath                                    string `json:"file_path"`
	}
	Parse(input, &in)
	detail := cmp.Or(in.Command, in.SnakePath, in.FilePath, in.URL, in.Pattern, in.Query, in.Path)
	return agent.ToolCall{ID: id, Name: name, Detail: detail, Input: string(input[:min(len(input), maxToolText+1)])}
}

// bounded returns c in a form that is fit to keep and to show.
func (l *Tools) bounded(c agent.ToolCall) agent.ToolCall {
	c.Tool = cmp.Or(c.Tool, l.CommonName(c.Name))
	c.Name = cut.Line(c.Name, MaxDetail)
	c.Detail = cut.Line(c.Detail, MaxDetail)
	c.Input = cut.Marked(c.Input, maxToolText)
	return c
}

// Start records that the agent asked for a tool. For a call that is known, it adds what is new.
func (l *Tools) Start(c agent.ToolCall) {
	if l.policy == nil || l.refused[c.ID] {
		return
	}
	c = l.bounded(c)
	c.Outcome = agent.ToolRunning
	known, seen := l.open[c.ID]
	if seen {
		l.count(known, -1)
		c = merged(known, c)
	} else {
		l.Calls++
		l.answer.Break()
	}
	l.count(c, 1)
	if l.open == nil {
		l.open, l.refused = map[string]agent.ToolCall{}, map[string]bool{}
	}
	hasRoom := seen || len(l.open) < maxOpenCalls
	if hasRoom && len(c.ID) < MaxDetail {
		l.open[c.ID] = c
	}
	if c != known {
		l.emit(agent.Event{Kind: agent.KindTool, Tool: &c})
	}
}

// merged adds an update to a call. Where they name different tools, the stronger one counts.
func merged(known, update agent.ToolCall) agent.ToolCall {
	known.Detail = cmp.Or(known.Detail, update.Detail)
	if len(update.Input) > len(known.Input) {
		known.Input = update.Input
	}
	if known.Tool == "" || agent.LevelOf(update.Tool).Exceeds(agent.LevelOf(known.Tool)) {
		known.Tool = update.Tool
	}
	return known
}

func (l *Tools) count(c agent.ToolCall, n int) {
	lasting := slices.Contains([]string{"", "Bash", "Agent", "Skill"}, c.Tool)
	if lasting {
		l.lasting += n
	}
	if lasting || agent.LevelOf(c.Tool) != agent.ReadOnly {
		l.writing += n
	}
}

// End records how a call ended. The policy decides whether one that the CLI does not report as
// denied was in fact refused.
func (l *Tools) End(id string, outcome agent.Outcome, output string) {
	started, known := l.open[id]
	if !known {
		return
	}
	delete(l.open, id)
	c := started
	c.Outcome = outcome
	c.Output = strings.Clone(cut.Middle(output, maxToolText))
	if outcome == agent.ToolDenied || l.policy.Refused(&c) {
		c.Outcome = agent.ToolDenied
	}
	l.emit(agent.Event{Kind: agent.KindTool, Tool: &c})
	if c.Outcome != agent.ToolDenied {
		if l.policy.Hindered(c) {
			l.Deny(c)
		}
		return
	}
	if id != "" && len(l.refused) < maxOpenCalls {
		l.refused[id] = true
	}
	l.count(started, -1)
	l.Deny(c)
}

// AssumeWritten records that a call may have changed files even if it turns out to be refused.
func (l *Tools) AssumeWritten() { l.writing++ }

// Deny records a refused action, once.
func (l *Tools) Deny(c agent.ToolCall) {
	if l.policy == nil {
		return
	}
	c = l.bounded(c)
	denial := agent.Denial{Tool: cmp.Or(c.Tool, c.Name), Detail: c.Detail}
	same := func(d agent.Denial) bool { return d.Tool == denial.Tool && d.Detail == denial.Detail }
	if len(l.Denials) >= maxDenials || slices.ContainsFunc(l.Denials, same) {
		return
	}
	denial.Allow = l.policy.Remedy(c)
	l.Denials = append(l.Denials, denial)
	l.emit(agent.Event{Kind: agent.KindDenial, Denial: &denial})
}

// Outcome returns the outcome of a call that has ended.
func Outcome(failed bool) agent.Outcome {
	if failed {
		return agent.ToolFailed
	}
	return agent.ToolSucceeded
}
