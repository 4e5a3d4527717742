package providers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/acp"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

func geminiDriver() driver {
	return driver{
		check:           checkToolList,
		restrict:        restrictGemini,
		restrictsByFile: true,
		commandPatterns: true,
		escape:          escapeGeminiMentions,
		newDecoder:      newGeminiDecoder,
		afterPrompt:     recoverGeminiDenials,
		recoverUsage:    recoverGeminiUsage,
	}
}

// restrictGemini writes a policy, since gemini's model can talk its way out of any approval mode.
func restrictGemini(d *draft) error {
	r := d.rights
	d.allowOnlyNamedServers()
	if r.Open {
		d.prefer("--approval-mode", "yolo")
	} else {
		d.prefer("--approval-mode", "default")
	}
	written, err := d.geminiWrittenPolicies()
	if err != nil {
		return err
	}
	if d.container {
		return d.checkContainer()
	}
	var policy strings.Builder
	add := func(decision string, priority int, match string) {
		if match != "" {
			fmt.Fprintf(&policy, "[[rule]]\n%s\ndecision = %q\npriority = %d\n\n", match, decision, priority)
		}
	}
	if !r.Open {
		add("deny", 900, `toolName = "*"`)
		for _, a := range r.Allow {
			add("allow", 950, d.geminiMatch(a))
		}
		// Over ACP no rule for one server matches a call, though it does decide which tools are
		// offered. So calls to any server are allowed, and the unlisted tools are taken away.
		for _, server := range agent.Servers(r.Allow) {
			add("allow", 910, `toolName = "mcp_*"`)
			add("deny", 920, d.geminiMatch(agent.Rule{Tool: "mcp__" + server}))
		}
	}
	add("deny", 990, `toolName = ["enter_plan_mode", "exit_plan_mode", "ask_user"]`)
	for _, rule := range r.Deny {
		add("deny", 990, d.geminiMatch(rule))
	}
	if r.NeedsProtectedPaths() {
		for _, name := range d.geminiProtected() {
			// Two rules, since gemini silently drops a pattern with a quantifier inside a quantified group.
			for _, folders := range []string{"", `[^\x00]*[/\\]`} {
				pattern := `\x00"file_path":"` + folders + anyCase(name) + `[/\\"]`
				add("deny", 990, `toolName = ["write_file", "replace"]`+"\nargsPattern = "+quote(pattern))
			}
		}
	}
	for _, name := range d.geminiClosed() {
		for _, folders := range []string{"", `[^\x00]*[/\\]`} {
			pattern := `\x00"(file|dir)_path":"` + folders + anyCase(name) + `[/\\"]`
			add("deny", 990, `toolName = ["read_file", "grep_search", "write_file", "replace"]`+"\nargsPattern = "+quote(pattern))
		}
	}
	path := d.file("policy.toml", policy.String())
	if strings.Contains(path, ",") {
		return fmt.Errorf("gemini would ignore its policy at %s because of the comma; set XDG_STATE_HOME to a folder without one", path)
	}
	d.require("--policy", path)
	// gemini drops a whole file for one rule that it cannot read, so each stays in a file of its own.
	for i, text := range written {
		d.require("--policy", d.file(fmt.Sprintf("written-%d.toml", i), text))
	}
	return nil
}

// geminiMatch returns the lines of a policy rule that select r, or "" if gemini has no such tool.
func (d *draft) geminiMatch(r agent.Rule) string {
	if server, tool, ok := r.MCP(); ok {
		if tool == "" {
			tool = "*"
		}
		return "mcpName = " + quote(server) + "\ntoolName = " + quote(tool)
	}
	names := d.natives(r.Tool)
	if len(names) == 0 {
		return ""
	}
	match := "toolName = " + encode(names)
	switch prefix, open := r.CommandPrefix(); {
	case r.Pattern == "" && r.Tool == "Bash":
		return match + "\nallowRedirection = true\nallowCommandSubstitution = true"
	case r.Pattern == "":
		return match
	case open:
		return "toolName = " + quote(names[0]) + "\ncommandPrefix = " + quote(prefix)
	default:
		return "toolName = " + quote(names[0]) + "\ncommandRegex = " + quote(regexp.QuoteMeta(quote(prefix)[1:]))
	}
}

// geminiProtected returns last path elements, because a rule sees a path only as the model wrote it.
func (d *draft) geminiProtected() []string {
	names := slices.Clone(d.protectedNames)
	for _, path := range d.setting.Protected {
		hidden := slices.ContainsFunc(strings.Split(filepath.ToSlash(path), "/"), func(part string) bool {
			return slices.Contains(d.protectedNames, part)
		})
		if !hidden {
			names = append(names, filepath.Base(path))
		}
	}
	return unique(names)
}

// geminiClosed does the same for secret files. A name that an opened file has too is left to the sandbox.
func (d *draft) geminiClosed() []string {
	var names []string
	for _, path := range d.closedFiles() {
		shared := slices.ContainsFunc(d.rights.NamedPaths(), func(open string) bool { return filepath.Base(open) == filepath.Base(path) })
		if !shared || !d.Fence.Sandboxed {
			names = append(names, filepath.Base(path))
		}
	}
	return unique(names)
}

// anyCase returns a pattern for name on file systems that ignore case.
func anyCase(name string) string {
	var pattern strings.Builder
	for _, c := range name {
		if lower, upper := strings.ToLower(string(c)), strings.ToUpper(string(c)); lower != upper {
			pattern.WriteString("[" + lower + upper + "]")
		} else {
			pattern.WriteString(regexp.QuoteMeta(string(c)))
		}
	}
	return pattern.String()
}

type geminiEvent struct {
	Type, Role, Content, Status string
	Severity, Message, Output   string
	SessionID                   string `json:"session_id"`
	ToolName                    string `json:"tool_name"`
	ToolID                      string `json:"tool_id"`
	Parameters                  json.RawMessage
	Error                       transcript.Message
	Stats                       struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
	}
}

func newGeminiDecoder(t *transcript.Transcript) transcript.Decoder {
	known := []string{"init", "message", "tool_use", "tool_result", "error", "result"}
	return func(line []byte) bool {
		var e geminiEvent
		if !transcript.Parse(line, &e) || !slices.Contains(known, e.Type) {
			return false
		}
		t.SawEvent(e.SessionID)
		switch {
		case e.Type == "message" && e.Role == "assistant":
			t.Answer.Add(e.Content)
		case e.Type == "tool_use":
			t.Tools.Start(transcript.Call(e.ToolID, e.ToolName, e.Parameters))
		case e.Type == "tool_result":
			t.Tools.End(e.ToolID, transcript.Outcome(e.Status == "error"), cmp.Or(string(e.Error), e.Output))
		case e.Type == "error" && e.Severity != "warning":
			t.Fail(transcript.Fault{Message: e.Message})
		case e.Type == "error" && strings.Contains(strings.ToLower(e.Message), "stopping execution"):
			t.CutOff(e.Message) // gemini goes on to report success after it has broken off a loop
		case e.Type == "result":
			t.Finished = true
			t.Usage.SetTokens(e.Stats.Input, e.Stats.Output)
			if e.Status != "success" && e.Status != "" {
				t.Fail(transcript.Fault{Message: string(e.Error)})
			}
		}
		return true
	}
}

// recoverGeminiDenials replays the session. Over ACP, gemini says nothing of a call to a tool that
// it was told to remove. A model request that no call accounts for gives it away, and the replay
// names the tool.
func recoverGeminiDenials(ctx context.Context, l *acpLink, t *transcript.Transcript, requests int) {
	var unexplained bool
	t.Update(func() { unexplained = t.Finished && requests > t.Tools.Calls+1 })
	if !unexplained {
		return
	}
	const maxFailed = 50
	var failed []string // guarded by t
	_ = l.Replay(ctx, func(u acp.Update) {
		switch {
		case u.SessionUpdate == "user_message_chunk" && !strings.HasPrefix(u.Text(), "[Function Response"):
			failed = nil // those belonged to an earlier turn
		case u.Status == "failed" && u.Kind == "other" && len(failed) < maxFailed:
			failed = append(failed, u.Title)
		}
	})
	t.Update(func() {
		for _, name := range failed {
			t.Tools.Deny(agent.ToolCall{Name: name})
		}
	})
}

// recoverGeminiUsage adds up the turn's messages in gemini's record of the conversation. That file
// is named after the start of the session's id, and repeats a message each time it changes.
func recoverGeminiUsage(r *Recording) {
	if r.Session == "" {
		return
	}
	const idInName = 8
	pattern := "tmp/*/chats/session-*-" + cut.Head(r.Session, idInName) + ".jsonl"
	byMessage := map[string]agent.Usage{}
	eachRecord(r.stateFolder(), pattern, func(line []byte) {
		var m struct {
			ID        string
			Timestamp time.Time
			Tokens    struct{ Input, Output, Thoughts int64 }
		}
		if transcript.Parse(line, &m) && m.Timestamp.After(r.started) {
			byMessage[m.ID] = agent.Usage{InputTokens: m.Tokens.Input, OutputTokens: m.Tokens.Output + m.Tokens.Thoughts}
		}
	})
	var sum agent.Usage
	for _, used := range byMessage {
		sum = sum.Plus(used)
	}
	if sum.Tokens() > r.Usage.Used.Tokens() {
		r.Usage.Set(sum)
	}
}
