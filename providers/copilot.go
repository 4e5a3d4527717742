package providers

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// copilotSpans is the file to which copilot exports its telemetry. Its events have no count of tokens.
const copilotSpans = "spans.jsonl"

func copilotDriver() driver {
	return driver{
		check:        checkToolNames,
		restrict:     restrictCopilot,
		newDecoder:   newCopilotDecoder,
		recoverUsage: func(r *Recording) { readCopilotSpans(r.Transcript, r.host) },
		filter:       finishCopilot,
	}
}

func restrictCopilot(d *draft) error {
	if d.values["personaFile"] != "" {
		const variable = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
		// The newline keeps the persona's start from being read as front matter.
		file := d.file(filepath.Join("instructions", "persona.instructions.md"), "\n"+d.entry.SystemPrompt)
		inherited, _ := d.host.lookupEnv(variable)
		d.Env[variable] = strings.TrimPrefix(inherited+","+filepath.Dir(file), ",")
	}
	if !d.container {
		d.Env["COPILOT_OTEL_FILE_EXPORTER_PATH"] = filepath.Join(d.workFolder(), copilotSpans)
	}

	granted, withheld := d.splitNatives()
	if d.rights.Open {
		d.require("--allow-all")
		if len(withheld) > 0 {
			d.require(append([]string{"--excluded-tools"}, withheld...)...)
		}
		return nil
	}
	if len(granted) == 0 {
		granted = []string{"none"} // an empty list would remove nothing
	}
	d.require(slices.Concat([]string{"--available-tools"}, granted, agent.Servers(d.rights.Allow))...)
	d.require("--allow-all-tools")
	d.prefer("--disable-builtin-mcps")
	if d.rights.GrantsAll("Bash") {
		d.require("--allow-all-paths")
	} else {
		d.require("--disallow-temp-dir")
	}
	if d.rights.Grants("WebFetch") || d.rights.GrantsAll("Bash") {
		d.prefer("--allow-all-urls")
	}
	return nil
}

type copilotEvent struct {
	Type, SessionID string
	// AgentID is set on the events of a subagent.
	AgentID  string
	ExitCode int
	Data     struct {
		MessageID, Content, DeltaContent string
		ToolCallID, ToolName             string
		Arguments                        json.RawMessage
		Success                          bool
		Result                           struct{ Content string }
		Error                            struct{ Message string }
		Message, ErrorMessage            string
		StatusCode, RetryAttempt         int
	}
}

func newCopilotDecoder(t *transcript.Transcript) transcript.Decoder {
	var streamed string // the id of the message whose pieces were seen
	return func(line []byte) bool {
		var e copilotEvent
		if !transcript.Parse(line, &e) || (e.Type != "result" && !strings.Contains(e.Type, ".")) {
			return false
		}
		t.SawEvent(e.SessionID)
		data := e.Data
		if e.AgentID != "" && !strings.HasPrefix(e.Type, "tool.") {
			return true
		}
		switch e.Type {
		case "assistant.message_delta":
			streamed = data.MessageID
			t.Answer.Add(data.DeltaContent)
		case "assistant.message":
			if streamed != data.MessageID {
				t.Answer.Add(data.Content)
			}
			t.Answer.Break()
		case "tool.execution_start":
			t.Tools.Start(transcript.Call(data.ToolCallID, data.ToolName, data.Arguments))
		case "tool.execution_complete":
			t.Tools.End(data.ToolCallID, transcript.Outcome(!data.Success), cmp.Or(data.Error.Message, data.Result.Content))
		case "model.call_failure":
			t.Retrying(transcript.Fault{Status: data.StatusCode, Message: data.ErrorMessage}, data.RetryAttempt+1)
		case "session.error":
			t.Fail(transcript.Fault{Status: data.StatusCode, Message: data.Message})
		case "result":
			t.Finished = e.ExitCode == 0
		}
		return true
	}
}

// finishCopilot adds what only the spans tell: the usage, and whether the answer was cut off.
func finishCopilot(r *Recording, answer string) string {
	if reason := readCopilotSpans(r.Transcript, r.host); reason == "length" || reason == "content_filter" {
		r.CutOff(reason)
	}
	return answer
}

// readCopilotSpans sets the usage of the model requests so far, and returns why the last one ended.
func readCopilotSpans(t *transcript.Transcript, host Host) (reason string) {
	var used agent.Usage
	eachRecord(host.workFolder(), copilotSpans, func(line []byte) {
		var span struct {
			Attributes struct {
				Operation string   `json:"gen_ai.operation.name"`
				Input     int64    `json:"gen_ai.usage.input_tokens"`
				Output    int64    `json:"gen_ai.usage.output_tokens"`
				Reasons   []string `json:"gen_ai.response.finish_reasons"`
			}
		}
		if transcript.Parse(line, &span) && span.Attributes.Operation == "chat" {
			used = used.Plus(agent.Usage{InputTokens: span.Attributes.Input, OutputTokens: span.Attributes.Output})
			reason = strings.Join(span.Attributes.Reasons, ",")
		}
	})
	t.Usage.SetTokens(used.InputTokens, used.OutputTokens)
	return reason
}
