package providers

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/spool"
)

// outcome is a result with its error.
type outcome struct {
	Answer, Session string
	Usage           agent.Usage
	Denied          []agent.Denial
	MayHaveWritten  bool
	Failure         *agent.Failure
}

func outcomeOf(r agent.Result, err error) outcome {
	answer, _ := r.Part(0, r.Size())
	failure, _ := errors.AsType[*agent.Failure](err)
	return outcome{answer, r.Session, r.Usage, r.Denials, r.MayHaveWritten, failure}
}

func used(input, output int64, cost float64) agent.Usage {
	return agent.Usage{InputTokens: input, OutputTokens: output, CostUSD: cost}
}

// decode feeds output to a recording a few bytes at a time, and reports whether it gave up.
func decode(t testing.TB, cli string, req request, stdout, stderr string, exit int) (out outcome, live string, gaveUp bool) {
	var events strings.Builder
	r := turnOf(t, bind(t, cli, entry{}, Setting{}), req).Record(Host{}, func(e agent.Event) {
		events.WriteString(e.Text)
		if e.Kind == agent.KindTool && e.Tool.Outcome == agent.ToolRunning {
			events.WriteString("[" + e.Tool.Name + " " + e.Tool.Detail + "]")
		}
	}, func() { gaveUp = true })
	_, _ = io.CopyBuffer(r.Stdout(), struct{ io.Reader }{strings.NewReader(stdout)}, make([]byte, 7))
	_, _ = io.WriteString(r.Stderr(), stderr)
	out = outcomeOf(r.Result(&exit))
	return out, events.String(), gaveUp
}

type sample struct {
	cli, stdout, live string
	want              outcome
}

func samples() []sample {
	write := agent.Denial{Tool: "Write", Detail: "a.txt", Allow: `"access": "edit"`}
	return []sample{
		{"claude", `A notice before the events
{"session_id":"s1","type":"system","subtype":"init"}
{"type":"stream_event","event":{"delta":{"text":"Let me "}}}
{"type":"stream_event","event":{"delta":{"text":"try."}}}
{"type":"assistant","message":{"content":[{"type":"text","text":"Let me try."},{"type":"tool_use","id":"t1","name":"Write","input":{"file_path":"a.txt"}}]}}
{"type":"system","subtype":"permission_denied","message":"a string here"}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t1","is_error":true,"content":"No such tool available: Write"}]}}
{"type":"assistant","parent_tool_use_id":"t0","message":{"content":[{"type":"text","text":"a subagent"}]}}
{"type":"assistant","message":{"content":[{"type":"text","text":"Déjà vu"}]}}
{"type":"result","result":"Déjà vu","total_cost_usd":0.5,"usage":{"input_tokens":3,"cache_read_input_tokens":4,"output_tokens":2}}`,
			"A notice before the events\nLet me try.[Write a.txt]\n\nDéjà vu",
			outcome{Answer: "Déjà vu", Session: "s1?spent=7,2,0.5", Usage: used(7, 2, 0.5), Denied: []agent.Denial{write}}},
		{"gemini", `{"type":"init","session_id":"s2"}
{"type":"message","role":"user","content":"the prompt"}
{"type":"tool_use","tool_name":"write_file","tool_id":"t1","parameters":{"file_path":"a.txt"}}
{"type":"tool_result","tool_id":"t1","status":"error","error":{"message":"Tool not found"}}
{"type":"tool_use","tool_name":"read_file","tool_id":"t2","parameters":{"file_path":"b.txt"}}
{"type":"tool_result","tool_id":"t2","status":"error","error":{"message":"No such file"}}
{"type":"message","role":"assistant","content":"Two ","delta":true}
{"type":"message","role":"assistant","content":"parts","delta":true}
{"type":"result","status":"success","stats":{"input_tokens":3,"output_tokens":2}}
`, "[write_file a.txt][read_file b.txt]Two parts", outcome{Answer: "Two parts", Session: "s2?spent=3,2,0", Usage: used(3, 2, 0), Denied: []agent.Denial{write}}},
		{"codex", `{"type":"thread.started","thread_id":"s3"}
{"type":"item.completed","item":{"id":"i0","type":"error","message":"only a warning"}}
{"type":"item.completed","item":{"id":"i1","type":"agent_message","text":"First"}}
{"type":"item.started","item":{"id":"i2","type":"command_execution","command":"touch a"}}
{"type":"item.completed","item":{"id":"i2","type":"command_execution","status":"failed","aggregated_output":"Read-only file system"}}
{"type":"item.completed","item":{"id":"i3","type":"agent_message","text":"Last"}}
{"type":"turn.completed","usage":{"input_tokens":3,"output_tokens":2}}
`, "First[command_execution touch a]\n\nLast",
			outcome{Answer: "Last", Session: "s3?spent=3,2,0", Usage: used(3, 2, 0), Denied: []agent.Denial{{Tool: "Bash", Detail: "touch a", Allow: `"access": "full"`}}}},
		{"opencode", `{"type":"step_start","sessionID":"s4"}
{"type":"step_finish","part":{"tokens":{"input":1,"output":1,"cache":{"read":1}}}}
{"type":"text","part":{"text":"Whole"}}
{"type":"step_finish","part":{"tokens":{"input":1,"output":1}}}
`, "Whole", outcome{Answer: "Whole", Session: "s4?spent=3,2,0", Usage: used(3, 2, 0)}},
		{"pi", `{"type":"session","id":"s5"}
{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"500 oops"}}
{"type":"auto_retry_start","attempt":1,"errorMessage":"500 oops"}
{"type":"agent_start"}
{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":"First"}}
{"type":"tool_execution_start","toolCallId":"t1","toolName":"write","args":{"path":"a.txt"}}
{"type":"tool_execution_end","toolCallId":"t1","isError":true,"result":{"content":[{"text":"Tool write not found"}]}}
{"type":"turn_start"}
{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":"Last"}}
{"type":"message_end","message":{"role":"assistant","stopReason":"stop","usage":{"input":2,"cacheRead":1,"output":2,"cost":{"total":0.5}}}}
`, "retrying after 500 oopsFirst[write a.txt]\n\nLast",
			outcome{Answer: "First\n\nLast", Session: "s5?spent=3,2,0.5", Usage: used(3, 2, 0.5), Denied: []agent.Denial{write}}},
		{"copilot", `{"type":"assistant.message","data":{"messageId":"m1","content":"First"}}
{"type":"tool.execution_start","data":{"toolCallId":"t1","toolName":"create","arguments":{"path":"a.txt"}}}
{"type":"tool.execution_complete","data":{"toolCallId":"t1","success":false,"error":{"message":"Tool 'create' does not exist."}}}
{"type":"assistant.message_delta","data":{"messageId":"m2","deltaContent":"Last"}}
{"type":"assistant.message","data":{"messageId":"m2","content":"Last"}}
{"type":"result","sessionId":"s6","exitCode":0}
`, "First[create a.txt]\n\nLast", outcome{Answer: "First\n\nLast", Session: "s6", Denied: []agent.Denial{write}}},
		{"cline", `{"type":"agent_event","event":{"type":"content_start","contentType":"tool","toolName":"read_files","toolCallId":"t1","input":{}}}
{"type":"agent_event","event":{"type":"content_end","contentType":"tool","toolCallId":"t1","error":"No such file"}}
{"type":"agent_event","event":{"type":"error","error":{"message":"1 tool call(s) failed"}}}
{"type":"agent_event","event":{"type":"content_start","contentType":"text","text":"Last"}}
{"type":"agent_event","event":{"type":"usage","inputTokens":3,"outputTokens":2,"cost":0.5}}
{"type":"run_result","finishReason":"completed"}
`, "", outcome{Answer: "Last", Usage: used(3, 2, 0.5)}},
		{"qwen", "plain \x1b[1mtext\x1b[0m\n{\"not\": \"an event\"}\n", "plain text\n{\"not\": \"an event\"}\n", outcome{Answer: "plain text\n{\"not\": \"an event\"}"}},
		{"aider", "litellm.RateLimitError: wait\nRetrying in 0.2 seconds...\nDone.\n\nTokens: 2.5k sent, 12 received. Cost: $0.25 message, $0.25 session.\nApplied edit to a.go\n",
			"", outcome{Answer: "Done.", Usage: used(2500, 12, 0.25), MayHaveWritten: true}},
	}
}

func TestDecoders(t *testing.T) {
	for _, s := range samples() {
		t.Run(s.cli, func(t *testing.T) {
			got, live, _ := decode(t, s.cli, request{}, s.stdout, "", 0)
			if diff := cmp.Diff(s.want, got); diff != "" {
				t.Error(diff)
			}
			if s.live != "" && live != s.live {
				t.Errorf("progress = %q, want %q", live, s.live)
			}
		})
	}
}

func TestFailures(t *testing.T) {
	retry := func(status, attempt string) string {
		return `{"type":"system","subtype":"api_retry","attempt":` + attempt + `,"error_status":` + status + `,"error":"x"}` + "\n"
	}
	for _, test := range []struct {
		name, cli, stdout, stderr string
		exit                      int
		failFast, givesUp         bool
		cause                     agent.Cause
		want                      string
	}{
		{name: "a personal account", cli: "gemini", exit: 1, cause: agent.CauseSignIn, want: "an API key still works",
			stderr: "Error authenticating: IneligibleTierError: This client is no longer supported for Gemini Code Assist for individuals."},
		{name: "an error event and exit 0", cli: "claude", stdout: `{"type":"result","subtype":"success","is_error":true,"result":"it broke"}`, want: "claude failed: it broke"},
		{name: "silence", cli: "gemini", want: "gave no answer"},
		{name: "a complaint on stdout", cli: "qwen", stdout: "bad config", stderr: "at line 429", exit: 1, want: "exited with code 1: bad config\nat line 429"},
		{name: "a refused key", cli: "claude", stdout: retry("401", "1") + retry("401", "2"), exit: 143, givesUp: true, cause: agent.CauseSignIn, want: "/login"},
		{name: "a rate limit is waited out", cli: "claude", stdout: retry("429", "3"), exit: 1, want: "exited"},
		{name: "unless another agent waits", cli: "claude", stdout: retry("529", "1"), failFast: true, givesUp: true, cause: agent.CauseRateLimit, want: "try again later"},
		{name: "a retry on stderr", cli: "gemini", stderr: "Attempt 1 failed with status 429. Retrying with backoff...\n", failFast: true, givesUp: true, cause: agent.CauseRateLimit, want: "429"},
		{name: "a retry in a log", cli: "opencode", stderr: `level=ERROR message="stream error" agent=a error.error="Too many requests"`, failFast: true, givesUp: true, cause: agent.CauseRateLimit, want: "failed: Too many requests\n"},
		{name: "a cause in the exit code", cli: "gemini", stderr: "no", exit: 41, cause: agent.CauseSignIn, want: "GEMINI_API_KEY"},
		{name: "an unknown session", cli: "opencode", stderr: "\x1b[91mError: \x1b[0mSession not found", exit: 1, cause: agent.CauseUnknownSession, want: "Error: Session not found"},
		{name: "a failed turn", cli: "codex", stdout: `{"type":"turn.failed","error":{"message":"last status: 429"}}`, exit: 1, cause: agent.CauseRateLimit, want: "429"},
		{name: "an API error with exit 0", cli: "aider", stdout: "Aider v1\nlitellm.AuthenticationError: bad\nkey\n", cause: agent.CauseSignIn, want: "bad key"},
	} {
		t.Run(test.name, func(t *testing.T) {
			out, _, gaveUp := decode(t, test.cli, request{FailFast: test.failFast}, test.stdout, test.stderr, test.exit)
			if out.Failure == nil || out.Failure.Cause != test.cause || gaveUp != test.givesUp {
				t.Fatalf("failure %#v, gave up: %v", out.Failure, gaveUp)
			}
			contains(t, out.Failure.Message, test.want)
		})
	}
}

func TestUsageIsThatOfTheTurn(t *testing.T) {
	out, _, _ := decode(t, "qwen", request{Session: "s?spent=10,4,0"},
		`{"type":"result","session_id":"s","result":"ok","usage":{"input_tokens":25,"output_tokens":5,"total_tokens":30}}`, "", 0)
	if out.Usage != (used(15, 1, 0)) || out.Session != "s?spent=25,5,0" {
		t.Errorf("usage %+v, session %q", out.Usage, out.Session)
	}
}

func TestMayHaveWritten(t *testing.T) {
	for tool, want := range map[string]bool{"read_file": false, "write_file": true, "mcp_db_drop": true} {
		r := turnOf(t, bind(t, "gemini", entry{Access: agent.Full}, Setting{}), request{}).Record(Host{}, nil, nil)
		_, _ = io.WriteString(r.Stdout(), `{"type":"tool_use","tool_id":"1","tool_name":"`+tool+`"}`)
		if got := outcomeOf(r.Result(nil)).MayHaveWritten; got != want {
			t.Errorf("after %s: %v", tool, got)
		}
	}
}

func TestFloodIsCut(t *testing.T) {
	for unit, want := range map[string]int{"{": spool.Max, "語": spool.Max / 3 * 3} {
		var notes string
		r := turnOf(t, bind(t, "claude", entry{}, Setting{}), request{}).Record(Host{}, func(e agent.Event) {
			if e.Kind == agent.KindNote {
				notes += e.Text
			}
		}, nil)
		block := bytes.Repeat([]byte(unit), 1<<20)
		for range 40 {
			_, _ = r.Stdout().Write(block)
		}
		out := outcomeOf(r.Result(new(0)))
		if out.Answer != strings.Repeat(unit, want/len(unit)) || !strings.Contains(notes, "cut after 32 MiB") || out.Failure != nil {
			t.Errorf("%q: kept %d bytes, notes: %q, failure: %v", unit, len(out.Answer), notes, out.Failure)
		}
	}
}

func FuzzDecoders(f *testing.F) {
	for _, s := range samples() {
		f.Add(s.stdout)
	}
	f.Add("{\n{}\n[1]\n\xff{\"type\":7}")
	f.Fuzz(func(t *testing.T, output string) {
		for _, cli := range Known() {
			out, live, _ := decode(t, cli, request{}, output, output, 0)
			if !utf8.ValidString(out.Answer+live) || (out.Answer == "" && out.Failure == nil) {
				t.Errorf("%s: %+v", cli, out)
			}
		}
	})
}

func TestCommandRules(t *testing.T) {
	for line, want := range map[string]string{
		"go test ./...":                       "[Bash(go test:*)]",
		"cd sub && npm run build 2>&1 | tail": "[Bash(npm run:*) Bash(tail:*)]",
		"python3 -m pytest -q":                "[Bash(python3 -m pytest:*)]",
		"CI=1 make check":                     "[Bash(CI=1 make check:*)]",
		"./lint.sh src/a.go":                  "[Bash(./lint.sh:*)]",
		`git commit -m "a; b"`:                "[Bash(git commit:*)]",
		"echo $(date) > a.txt":                "[]",
		"":                                    "[]",
	} {
		if got := fmt.Sprint(commandRules(line)); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}
