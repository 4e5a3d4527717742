package providers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

type codexEvent struct {
	Type, Message string
	ThreadID      string `json:"thread_id"`
	Item          codexItem
	Error         transcript.Message
	Usage         codexTokens
}

type codexItem struct {
	ID, Type, Text, Status string
	Command, Query         string
	Server, Tool           string
	Arguments              json.RawMessage
	Output                 string `json:"aggregated_output"`
	Error                  transcript.Message
	Changes                []struct{ Path string }
}

// codexTokens counts the whole conversation.
type codexTokens struct {
	Input  int64 `json:"input_tokens"`
	Output int64 `json:"output_tokens"`
}

func newCodexDecoder(t *transcript.Transcript) transcript.Decoder {
	return func(line []byte) bool {
		var either struct {
			codexEvent
			codexNotification
		}
		if !transcript.Parse(line, &either) {
			return false
		}
		e := either.codexEvent
		if either.Method != "" {
			e = either.event()
		}
		subject, _, _ := strings.Cut(e.Type, ".")
		if !slices.Contains([]string{"thread", "turn", "item", "error"}, subject) {
			return false
		}
		t.SawEvent(e.ThreadID)
		switch e.Type {
		case "item.started", "item.completed":
			recordCodexItem(t, e.Item, e.Type == "item.completed")
		case "error": // this is also used for warnings; only turn.failed is final
			t.Stray(e.Message + "\n")
			var attempt int
			if _, err := fmt.Sscanf(e.Message, "Reconnecting... %d/", &attempt); err == nil {
				_, reason, _ := strings.Cut(e.Message, "(")
				t.Retrying(transcript.Fault{Message: strings.TrimSuffix(reason, ")")}, attempt)
			}
		case "turn.completed":
			t.Finished = true
			t.Usage.SetConversationTokens(e.Usage.Input, e.Usage.Output)
		case "turn.usage":
			setCodexUsage(t, e.Usage)
		case "turn.failed":
			t.Fail(transcript.Fault{Message: string(e.Error)})
		}
		return true
	}
}

func recordCodexItem(t *transcript.Transcript, item codexItem, completed bool) {
	call := agent.ToolCall{ID: item.ID, Name: item.Type, Detail: cmp.Or(item.Command, item.Query)}
	switch item.Type {
	case "error", "reasoning":
		return
	case "agent_message":
		if completed {
			t.Answer.Break()
			t.Answer.Add(item.Text)
			t.Answer.SetFinal(item.Text)
		}
		return
	case "mcp_tool_call":
		call = transcript.Call(item.ID, "mcp__"+item.Server+"__"+item.Tool, item.Arguments)
	}
	var changed []string
	for _, change := range item.Changes {
		changed = append(changed, change.Path)
	}
	if len(changed) > 0 {
		call.Detail = changed[0]
		call.Input = encode(changed)
	}
	t.Tools.Start(call)
	if !completed {
		return
	}
	outcome := transcript.Outcome(item.Status == "failed")
	switch {
	case item.Status == "declined":
		outcome = agent.ToolDenied
	case outcome == agent.ToolFailed && item.Type == "file_change":
		item.Output = "the sandbox refused the change" // codex gives no reason
	case outcome == agent.ToolFailed:
		t.Tools.AssumeWritten() // a command may do part of its work before the sandbox stops it
	}
	t.Tools.End(item.ID, outcome, item.Output+string(item.Error))
}

// recoverCodexUsage reads the last count in codex's record of the conversation.
func recoverCodexUsage(r *Recording) {
	var total codexTokens
	eachRecord(r.stateFolder(), "sessions/*/*/*/rollout-*-"+r.Session+".jsonl", func(line []byte) {
		var record struct {
			Payload struct {
				Info struct {
					Total codexTokens `json:"total_token_usage"`
				}
			}
		}
		if transcript.Parse(line, &record) && record.Payload.Info.Total.Input > 0 {
			total = record.Payload.Info.Total
		}
	})
	setCodexUsage(r.Transcript, total)
}

// setCodexUsage passes over a total from before this turn, which a resumed conversation starts with.
func setCodexUsage(t *transcript.Transcript, total codexTokens) {
	if total.Input > t.Usage.Earlier.InputTokens {
		t.Usage.SetConversationTokens(total.Input, total.Output)
	}
}

// codexNotification is what the app-server sends in place of a [codexEvent].
type codexNotification struct {
	Method string
	Params struct {
		ThreadID string
		Item     struct {
			codexItem
			AggregatedOutput string
		}
		TokenUsage struct {
			Total struct{ InputTokens, OutputTokens int64 }
		}
		Error struct{ Message, AdditionalDetails string }
		Turn  struct {
			Status string
			Error  transcript.Message
		}
	}
}

// event restates a notification as `codex exec` would print it. Its Type is empty if that prints nothing.
func (n codexNotification) event() codexEvent {
	p := n.Params
	e := codexEvent{ThreadID: p.ThreadID}
	switch n.Method {
	case "item/started", "item/completed":
		types := map[string]string{
			"agentMessage": "agent_message", "commandExecution": "command_execution", "fileChange": "file_change",
			"mcpToolCall": "mcp_tool_call", "webSearch": "web_search", "collabAgentToolCall": "collab_tool_call",
		}
		e.Item = p.Item.codexItem
		e.Item.Type, e.Item.Output = types[e.Item.Type], p.Item.AggregatedOutput
		if e.Item.Type != "" {
			e.Type = strings.Replace(n.Method, "/", ".", 1)
		}
	case "thread/tokenUsage/updated":
		e.Type, e.Usage = "turn.usage", codexTokens{p.TokenUsage.Total.InputTokens, p.TokenUsage.Total.OutputTokens}
	case "error":
		e.Type, e.Message = "error", p.Error.Message
		if details := p.Error.AdditionalDetails; details != "" {
			e.Message += " (" + details + ")"
		}
	case "turn/started":
		e.Type = "turn.started"
	case "turn/completed":
		e.Type = "turn.completed"
		if p.Turn.Status != "completed" {
			e.Type, e.Error = "turn.failed", cmp.Or(p.Turn.Error, transcript.Message("the turn was "+p.Turn.Status))
		}
	}
	return e
}
