package providers

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

func piDriver() driver {
	return driver{
		check:           checkToolNames,
		restrict:        restrictPi,
		restrictsByFile: true,
		escape:          func(text string, _ []string, _ Host) string { return hideCommand(text) },
		newDecoder:      newPiDecoder,
	}
}

func restrictPi(d *draft) error {
	if d.rights.Open && len(d.rights.Deny) == 0 {
		return nil
	}
	if granted, _ := d.splitNatives(); len(granted) > 0 {
		d.require("--tools", strings.Join(granted, ","))
	} else {
		d.require("--no-tools")
	}
	if !d.rights.GrantsAll("Bash") {
		d.require("--extension", d.guard("pi.ts"))
	}
	return nil
}

type piEvent struct {
	Type, ID              string
	ToolCallID, ToolName  string
	Args                  json.RawMessage
	Result                struct{ Content []struct{ Text string } }
	IsError               bool
	Attempt               int
	ErrorMessage          string
	AssistantMessageEvent struct{ Type, Delta string }
	Message               piMessage
}

type piMessage struct {
	Role, StopReason, ErrorMessage string
	Usage                          struct {
		Input, Output, CacheRead, CacheWrite int64
		Cost                                 struct{ Total float64 }
	}
}

func newPiDecoder(t *transcript.Transcript) transcript.Decoder {
	return func(line []byte) bool {
		var e piEvent
		if !transcript.Parse(line, &e) {
			return false
		}
		switch e.Type {
		case "session":
			t.SawEvent(e.ID)
		case "agent_start": // it comes again when pi retries after an error
			t.Fault = nil
		case "turn_start":
			t.Answer.Break()
		case "message_update":
			if e.AssistantMessageEvent.Type == "text_delta" {
				t.Answer.Add(e.AssistantMessageEvent.Delta)
			}
		case "message_end":
			if e.Message.Role == "assistant" {
				endPiMessage(t, e.Message)
			}
		case "tool_execution_start":
			t.Tools.Start(transcript.Call(e.ToolCallID, e.ToolName, e.Args))
		case "tool_execution_end":
			var output strings.Builder
			for _, part := range e.Result.Content {
				output.WriteString(part.Text)
			}
			t.Tools.End(e.ToolCallID, transcript.Outcome(e.IsError), output.String())
		case "auto_retry_start":
			t.Retrying(transcript.Fault{Message: e.ErrorMessage}, e.Attempt)
		default:
			return false
		}
		return true
	}
}

// endPiMessage records one reply of the model. pi exits with 0 even if that was an error.
func endPiMessage(t *transcript.Transcript, m piMessage) {
	u := m.Usage
	t.Usage.Add(agent.Usage{InputTokens: u.Input + u.CacheRead + u.CacheWrite, OutputTokens: u.Output, CostUSD: u.Cost.Total})
	t.Finished = m.StopReason == "stop"
	switch m.StopReason {
	case "stop", "toolUse":
	case "error", "aborted":
		t.Fail(transcript.Fault{Message: cmp.Or(m.ErrorMessage, m.StopReason)})
	default:
		t.CutOff(m.StopReason)
	}
}
