// Package streamjson speaks the line-by-line JSON protocol that claude defined and qwen follows.
// [NewDecoder] reads its events, and a [Conn] holds many turns with one process.
package streamjson

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// event is one line of output.
type event struct {
	Type, Subtype string
	SessionID     string `json:"session_id"`
	// Parent is set on the events of a subagent.
	Parent  string `json:"parent_tool_use_id"`
	Message message
	// Event is a piece of a message that is still being written.
	Event struct {
		Type    string
		Message message
		Usage   usage
		Delta   struct {
			Text       string
			StopReason string `json:"stop_reason"`
		}
	}

	// These describe a retry.
	Attempt     int
	ErrorStatus int `json:"error_status"`
	Error       transcript.Message
	Data        struct {
		DelayMs      int
		PreserveText bool
	}

	// These describe a result.
	Result     string
	Structured json.RawMessage `json:"structured_output"`
	IsError    bool            `json:"is_error"`
	Errors     []string
	StopReason string  `json:"stop_reason"`
	APIStatus  int     `json:"api_error_status"`
	Cost       float64 `json:"total_cost_usd"`
	Usage      usage
	Origin     struct{ Kind string }
	Denials    []struct {
		Name  string          `json:"tool_name"`
		Input json.RawMessage `json:"tool_input"`
	} `json:"permission_denials"`
}

type message struct {
	ID, Model  string
	StopReason string `json:"stop_reason"`
	Usage      usage
	Content    []struct {
		Type, Text, ID, Name string
		Input                json.RawMessage
		Content              transcript.Message
		ToolUseID            string `json:"tool_use_id"`
		IsError              bool   `json:"is_error"`
	}
}

type usage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	// Total is given only by qwen, whose Input includes cached tokens.
	Total int64 `json:"total_tokens"`
}

func (u usage) tokens() agent.Usage {
	if u.Total == 0 {
		u.Input += u.CacheWrite + u.CacheRead
	}
	return agent.Usage{InputTokens: u.Input, OutputTokens: u.Output}
}

const (
	outOfTokens = "max_tokens"
	// maxContinuations is how often qwen continues an answer that ran out of tokens. It reports
	// success after the last one whether or not that was cut off too.
	maxContinuations = 3
	// maxCarried bounds the parts of an answer that are kept in order to join them.
	maxCarried = transcript.MaxLine
	// maxCounted bounds the messages whose usage is remembered.
	maxCounted = 1024
)

type decoder struct {
	t *transcript.Transcript
	// streamed reports that the text of the current message has come in pieces.
	streamed bool
	// stopReason says why the model's last message ended, where that is known.
	stopReason string
	// latest is the text of the last message. carried holds the ones before it that ran out of
	// tokens: claude has the model go on, but gives only the last part as its result.
	latest, carried string
	continuations   int
	// attempted is the last answer that was given through the tool for structured output.
	attempted string

	// counted holds the usage so far of each message, by id. current is the one being written.
	counted map[string]agent.Usage
	current string
	// settled is the usage that results have reported.
	settled agent.Usage
}

// NewDecoder returns a decoder that records events in t.
func NewDecoder(t *transcript.Transcript) transcript.Decoder {
	return (&decoder{t: t, counted: map[string]agent.Usage{}}).decode
}

func (d *decoder) decode(line []byte) bool {
	var e event
	known := []string{"system", "stream_event", "assistant", "user", "result"}
	if !transcript.Parse(line, &e) || !slices.Contains(known, e.Type) {
		return false
	}
	d.t.SawEvent(e.SessionID)
	switch e.Type {
	case "system":
		d.system(e)
	case "stream_event":
		d.piece(e)
	case "assistant":
		d.assistant(e)
	case "user":
		d.toolResults(e.Message)
	case "result":
		d.result(e)
	}
	return true
}

// answering reports whether e belongs to the answer. What follows the result does not: it is
// the CLI's reply to the end of a background command.
func (d *decoder) answering(e event) bool { return e.Parent == "" && !d.t.Finished }

func (d *decoder) system(e event) {
	switch {
	case e.Subtype == "api_retry":
		text := fmt.Sprintf("API error %d (%s)", e.ErrorStatus, e.Error)
		d.t.Retrying(transcript.Fault{Status: e.ErrorStatus, Message: text}, e.Attempt)
	case e.Subtype == "retry" && e.Data.DelayMs > 0:
		d.t.Retrying(transcript.Fault{Message: "the model's rate limit"}, 1)
	case e.Subtype == "retry" && e.Data.PreserveText:
		d.continuations++
	}
}

func (d *decoder) piece(e event) {
	switch e.Event.Type {
	case "message_start":
		d.current = e.Event.Message.ID
		d.count(d.current, e.Event.Message.Usage)
	case "message_delta":
		d.count(d.current, e.Event.Usage)
	}
	if !d.answering(e) {
		return
	}
	if text := e.Event.Delta.Text; text != "" {
		d.streamed = true
		d.t.Answer.Add(text)
	}
	d.stopped(e.Event.Delta.StopReason)
}

func (d *decoder) assistant(e event) {
	m := e.Message
	d.count(m.ID, m.Usage)
	for _, block := range m.Content {
		switch {
		case block.Type == "tool_use" && suggest.Fold(block.Name) == "structuredoutput":
			d.attempted = string(block.Input) // it is the answer, and no action
		case block.Type == "tool_use":
			d.t.Tools.Start(transcript.Call(block.ID, block.Name, block.Input))
		case block.Type == "text" && d.answering(e):
			d.text(block.Text)
		}
	}
	if d.answering(e) {
		d.t.Answer.FromModel = m.Model != "" && m.Model != "<synthetic>" && m.Usage.Output > 0
		d.stopped(m.StopReason)
	}
}

func (d *decoder) text(text string) {
	if !d.streamed {
		d.t.Answer.Add(text)
	}
	d.t.Answer.Break()
	d.streamed = false
	d.latest = text
}

func (d *decoder) stopped(reason string) {
	if reason == "" {
		return
	}
	d.stopReason = reason
	if reason == outOfTokens && len(d.carried) < maxCarried {
		d.carried += d.latest
		d.latest = ""
	}
}

func (d *decoder) toolResults(m message) {
	for _, block := range m.Content {
		if block.Type == "tool_result" {
			d.t.Tools.End(block.ToolUseID, transcript.Outcome(block.IsError), string(block.Content))
			d.carried, d.continuations = "", 0
		}
	}
}

// count adds what is new in a message's usage, so that a turn which never gets its result still
// has one. A message reports its usage several times.
func (d *decoder) count(id string, u usage) {
	before, now := d.counted[id], u.tokens()
	now.InputTokens = max(now.InputTokens, before.InputTokens)
	now.OutputTokens = max(now.OutputTokens, before.OutputTokens)
	if len(d.counted) == maxCounted {
		clear(d.counted)
	}
	if id != "" {
		d.counted[id] = now
	}
	d.t.Usage.Add(now.Minus(before))
}

func (d *decoder) result(e event) {
	d.settle(e)
	for _, denial := range e.Denials {
		d.t.Tools.Deny(transcript.Call("", denial.Name, denial.Input))
	}
	if d.t.Finished || e.Origin.Kind == "task-notification" {
		return
	}
	d.t.Finished = true
	stopReason := cmp.Or(e.StopReason, d.stopReason)
	switch {
	case len(e.Structured) > 0 && string(e.Structured) != "null" && !e.IsError:
		d.t.Answer.SetFinal(string(e.Structured))
	case strings.Contains(string(e.Error), "instead of calling the structured_output tool"), e.Subtype == "error_max_structured_output_retries":
		d.t.Answer.SetFinal(cmp.Or(d.attempted, d.latest)) // the caller judges the answer, and has it repaired
		d.t.ExitExplained = true
	case e.IsError || strings.HasPrefix(e.Subtype, "error"):
		text := cmp.Or(e.Result, string(e.Error), strings.Join(e.Errors, "; "), strings.TrimPrefix(e.Subtype, "success"))
		d.t.Fail(transcript.Fault{Status: e.APIStatus, Message: text})
	case !slices.Contains([]string{"", "end_turn", "stop_sequence", "tool_use"}, stopReason):
		d.t.Answer.SetFinal(e.Result)
		d.t.CutOff(stopReason)
	case d.continuations >= maxContinuations:
		d.t.CutOff(outOfTokens)
	default:
		d.t.Answer.SetFinal(d.carried + strings.TrimPrefix(e.Result, d.carried))
	}
}

// settle replaces the running count with the CLI's own. qwen counts the tokens of the whole
// conversation; claude counts those of each result, and the cost of the conversation.
func (d *decoder) settle(e event) {
	if e.Usage.Total > 0 {
		d.t.Usage.SetConversationTokens(e.Usage.Input, e.Usage.Output)
	} else {
		d.settled = d.settled.Plus(e.Usage.tokens())
		d.t.Usage.SetTokens(d.settled.InputTokens, d.settled.OutputTokens)
	}
	d.t.Usage.SetConversationCost(e.Cost)
}
