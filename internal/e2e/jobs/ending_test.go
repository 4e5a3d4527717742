package jobs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

const (
	claudeHalf   = `{"type":"assistant","message":{"content":[{"type":"text","text":"Half a"}]}}` + "\n"
	opencodeHalf = `{"type":"step_start","sessionID":"s"}` + "\n" + `{"type":"text","part":{"text":"Half a"}}` + "\n"
)

func claudeResult(text string) string {
	return fmt.Sprintf(`{"type":"result","subtype":"success","result":%q,"usage":{"input_tokens":7,"output_tokens":3}}`+"\n", text)
}

func TestATurnIsDoneOnlyIfItsCLISaidSo(t *testing.T) {
	for name, c := range map[string]struct{ cli, stdout string }{
		"claude out of tokens":   {"claude", claudeHalf + `{"type":"result","subtype":"success","result":"Half a","stop_reason":"max_tokens"}`},
		"claude's message is":    {"claude", strings.Replace(claudeHalf, `"content"`, `"stop_reason":"max_tokens","content"`, 1) + claudeResult("Half a")},
		"claude refuses":         {"claude", claudeHalf + `{"type":"result","subtype":"success","result":"Half a","stop_reason":"refusal"}`},
		"claude out of turns":    {"claude", claudeHalf + `{"type":"result","subtype":"error_max_turns"}`},
		"claude with no result":  {"claude", claudeHalf},
		"qwen appends an error":  {"qwen", claudeResult("Half a\n[API Error: terminated]")},
		"gemini with no result":  {"gemini", `{"type":"message","role":"assistant","content":"Half a"}`},
		"codex does not end":     {"codex", `{"type":"item.completed","item":{"type":"agent_message","text":"Half a"}}`},
		"opencode out of tokens": {"opencode", opencodeHalf + `{"type":"step_finish","part":{"reason":"length"}}`},
		"opencode is filtered":   {"opencode", opencodeHalf + `{"type":"step_finish","part":{"reason":"content-filter"}}`},
		"opencode stops midway":  {"opencode", opencodeHalf + `{"type":"step_finish","part":{"reason":"tool-calls"}}`},
		"opencode does not end":  {"opencode", opencodeHalf},
		"aider out of tokens":    {"aider", "Half a\nModel m has hit a token limit!\nToken counts below are approximate.\n"},
	} {
		t.Run(name, func(t *testing.T) {
			p := harness.Parallel(t)
			p.Fake(c.cli, fakecli.Behaviour{Stdout: c.stdout})
			p.Entries(`{"alias": "helper", "command": "` + c.cli + `", "warm": false}`)
			result := p.Serve().Call("helper", args{"prompt": "Hi"})
			harness.Equal(t, "status and answer", []string{result.Status, result.Answer}, []string{"failed", "Half a"})
		})
	}
}

func TestALimitDressedAsAnAnswerFallsBack(t *testing.T) {
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Behaviour{})
	p.Fake("qwen", fakecli.Streaming("From qwen."))
	p.Config(`{"limits": {"warm": 0}, "tools": [{"alias": "first", "command": "claude", "fallback": "second"}, {"alias": "second", "command": "qwen"}]}`)
	s := p.Serve()
	for _, notice := range []string{
		"You've hit your session limit · resets 3pm", "You’ve hit your monthly spend limit", "5-hour limit reached ∙ resets 2am",
		"Claude AI usage limit reached|1760000000", "You're out of extra usage", "Credit balance is too low",
		"API Error: 529 Overloaded", "[API Error: 429 quota exceeded]", "Invalid API key · Please run /login",
	} {
		claude.Set(fakecli.Behaviour{Stdout: claudeResult(notice)})
		result := s.Call("first", args{"prompt": "Hi"})
		harness.Equal(t, notice, result.Answer, "From qwen.")
		harness.Equal(t, "the usage of both", string(result.Usage), `{"inputTokens":27,"outputTokens":13}`)
	}
	for _, answer := range []string{
		"The server says \"You've hit your session limit\" when it is overloaded.", "Rate limit the loop.",
		"API Error: 429 means too many requests.\n\n1. Back off.\n2. Retry.",
	} {
		claude.Set(fakecli.Behaviour{Stdout: claudeResult(answer)})
		harness.Equal(t, "an answer about limits", s.Ask("first", "Hi").Answer, answer)
	}
}

func TestAnErrorDoesNotEchoThePrompt(t *testing.T) {
	p := harness.Parallel(t)
	line := "Why does our private service answer with a rate limit?\n"
	prompt := strings.Repeat(line, 2000)
	cutShort := fmt.Sprintf(`{"type":"init"}`+"\n"+`{"type":"message","role":"user","content":%q`, prompt)[:50_000]
	p.Fake("gemini", fakecli.Behaviour{Stdout: cutShort})
	p.Fake("fake", fakecli.Behaviour{Stderr: "bad input: " + prompt + "out of ink", Exit: 1})
	p.Entries(`{"alias": "gem", "command": "gemini", "warm": false}`, `{"alias": "helper", "command": "fake", "providerType": "custom"}`)
	s := p.Serve()
	harness.Lacks(t, s.Call("gem", args{"prompt": prompt}).Fails(t, "gave no answer").Text, "private service", "rate limit")
	harness.Lacks(t, s.Call("helper", args{"prompt": prompt}).Fails(t, "out of ink").Text, "private service", "rate limit")
}

func TestAFlagThatTheInstalledCLILacks(t *testing.T) {
	p := harness.Parallel(t)
	rejects := func(flag string) fakecli.Behaviour {
		b := fakecli.Streaming("Fine.")
		b.Rules = []fakecli.Rule{{If: flag, Then: fakecli.Behaviour{Stderr: "error: unknown option '" + flag + "'", Exit: 1}}}
		return b
	}
	claude := p.Fake("claude", rejects("--name"))
	p.Entries(`{"alias": "helper", "command": "claude", "warm": false}`)
	s := p.Serve()
	harness.Equal(t, "without an optional flag", s.Ask("helper", "Hi").Answer, "Fine.")

	claude.Set(rejects("--tools"))
	s.Call("helper", args{"prompt": "Hi"}).Fails(t, "does not know --tools", "update it")
}

// Of two first starts of opencode at the same moment, one fails to create its database.
func TestAStartThatLostARaceIsTriedOnceMore(t *testing.T) {
	p := harness.Parallel(t)
	opencode := p.Fake("opencode", fakecli.Behaviour{Stderr: "out of ink", Exit: 1})
	p.Entries(`{"alias": "helper", "command": "opencode", "warm": false}`)
	s := p.Serve()
	s.Call("helper", args{"prompt": "Hi"}).Fails(t, "out of ink")
	harness.Equal(t, "starts after another error", len(opencode.Calls()), 1)

	opencode.Set(fakecli.Behaviour{Stderr: "Error: Unexpected error\nFailed query: \nCREATE TABLE `workspace`", Exit: 1})
	s.Call("helper", args{"prompt": "Hi"}).Fails(t, "Failed query")
	harness.Equal(t, "starts in all", len(opencode.Calls()), 3)
}

func TestAKeyThatTheClientWithheldIsNamed(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Behaviour{Stdout: `{"type":"result","is_error":true,"result":"Not logged in · Please run /login"}`, Exit: 1})
	p.Entries(`{"alias": "helper", "command": "claude"}`)
	harness.Contains(t, p.Run("ask", "helper", "Hi").Stderr, "/login", "If ANTHROPIC_API_KEY is set in your shell")

	// The outer shell has the key, as a client does, and starts us without it.
	p.Env["ANTHROPIC_API_KEY"] = "sk-dummy-0123456789"
	out := p.Exec("", "sh", "-c", `(unset ANTHROPIC_API_KEY; exec "$0" ask helper Hi); true`, harness.Binary(t))
	harness.Contains(t, out.Stderr, "ANTHROPIC_API_KEY is set, but the MCP client does not pass it on", "env_vars")
	harness.Lacks(t, out.Stderr, "use /login")
}

func TestAPlaceholderThatGeminiExpandsIsNamed(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("gemini", fakecli.Behaviour{})
	p.Entries(`{"alias": "helper", "command": "gemini", "systemPrompt": "Explain ${AvailableTools}, ${glob_ToolName} and ${HOME}."}`)
	problems := strings.Join(harness.Named(t, p.List(), "helper").Problems, "\n")
	harness.Contains(t, problems, "gemini replaces ${AvailableTools}, ${glob_ToolName} in")
}
