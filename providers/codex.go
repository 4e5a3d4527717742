package providers

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

func codexDriver() driver {
	return driver{check: checkCodex, restrict: restrictCodex, newDecoder: newCodexDecoder, recoverUsage: recoverCodexUsage}
}

func checkCodex(p *Provider, r *grant) error {
	if r.Denies("Bash") {
		return errors.New("disallowedTools Bash, since it reads and edits through its shell; use access, which sandboxes the shell")
	}
	for name, s := range p.entry.MCPServers {
		if s.Type == "sse" || strings.ContainsAny(name, `.="' `) {
			return fmt.Errorf("mcpConfig server %q; it takes only stdio and HTTP servers with plain names", name)
		}
	}
	for _, server := range agent.Servers(r.Deny) {
		if _, own := p.entry.MCPServers[server]; !own {
			return fmt.Errorf("disallowedTools for the MCP server %q, which is not in mcpConfig", server)
		}
	}
	return checkModes(r)
}

// restrictCodex picks a sandbox, which the operating system enforces.
func restrictCodex(d *draft) error {
	if err := d.loadCodexRules(); err != nil {
		return err
	}
	d.chooseCodexSandbox()
	if !d.rights.Grants("WebSearch") {
		d.require("-c", `web_search="disabled"`)
	}
	if !d.rights.Grants("Agent") {
		d.require("--disable", "multi_agent")
	}
	own, err := d.mcpServers(d.host)
	for _, s := range own {
		if !d.rights.Denies("mcp__" + s.name) {
			err = errors.Join(err, d.codexServer(s))
		}
	}
	return err
}

func (d *draft) chooseCodexSandbox() {
	switch {
	case d.leavesFenceToCLI:
		d.defineCodexPermissions()
	case d.rights.Level == agent.Full:
		d.prefer("--sandbox", "danger-full-access")
	case d.Fence.Sandboxed && !d.Fence.Nested:
		d.require("--sandbox", "danger-full-access") // its own cannot start here, and ours holds the access
	case d.rights.Level == agent.ReadOnly:
		d.prefer("--sandbox", "read-only")
	default:
		d.prefer("--sandbox", "workspace-write")
	}
	if d.Fence.Nested && d.rights.Level == agent.Edit {
		d.require("-c", "sandbox_workspace_write.exclude_slash_tmp=true") // it fails on a folder that it cannot write
		for _, path := range d.rights.Write {
			d.require("--add-dir", path)
		}
	}
	if d.rights.Level == agent.Edit {
		for _, dir := range d.dirs {
			d.require("--add-dir", dir)
		}
	}
}

// defineCodexPermissions has codex's own sandbox hide the secret files and protect the settings.
func (d *draft) defineCodexPermissions() {
	base, mode := ":read-only", "read-only"
	var entries []string
	if d.rights.Level == agent.Edit {
		base, mode = ":workspace", "workspace-write"
		protected := slices.Clone(d.rights.Protected)
		for _, name := range d.rights.ProtectedNames {
			protected = append(protected, filepath.Join(d.req.Dir, name))
		}
		for _, path := range unique(protected) {
			if d.turn.isInside(path) && d.host.exists(path) {
				entries = append(entries, quote(path)+`="read"`)
			}
		}
		for _, path := range d.rights.Write {
			entries = append(entries, quote(path)+`="write"`)
		}
	}
	var closed []string
	for _, path := range slices.Concat(d.turn.secrets(), d.turn.secretFiles().InHome()) {
		closed = append(closed, quote(paths.Resolve(path))+`="deny"`)
	}
	entries = append(entries, unique(closed)...)

	// A --sandbox would outrank the profile. The mode is for a codex that is too old to have profiles.
	turn := *d.turn
	turn.grant.options = slices.DeleteFunc(slices.Clone(turn.grant.options), func(o option) bool { return d.profile.among(o.name(), []string{"--sandbox"}) })
	d.turn = &turn
	d.require("-c", "sandbox_mode="+quote(mode))
	d.require("-c", `default_permissions="agent-factory"`)
	d.require("-c", fmt.Sprintf("permissions.agent-factory={extends=%q,filesystem={%s}}", base, strings.Join(entries, ",")))
}

// codexServer describes a server in arguments, and hands its secrets over in variables.
func (d *draft) codexServer(s namedServer) error {
	set := func(key, value string) { d.require("-c", "mcp_servers."+s.name+"."+key+"="+value) }
	set("default_tools_approval_mode", `"approve"`)
	if tools := toolsOfServer(d.rights.Allow, s.name); tools != nil {
		set("enabled_tools", encode(tools))
	}
	if tools := toolsOfServer(d.rights.Deny, s.name); tools != nil {
		set("disabled_tools", encode(tools))
	}
	if s.URL != "" {
		set("url", quote(s.URL))
		for _, header := range slices.Sorted(maps.Keys(s.Headers)) {
			variable := fmt.Sprintf("AGENT_FACTORY_MCP_SECRET_%d", len(d.Env))
			d.Env[variable] = s.Headers[header]
			set("env_http_headers."+header, quote(variable))
		}
		return nil
	}
	set("command", quote(s.Command))
	set("args", encode(s.Args))
	if s.Cwd != "" {
		set("cwd", quote(s.Cwd))
	}
	for name, value := range s.Env {
		if other, taken := d.Env[name]; taken && other != value {
			return fmt.Errorf("mcpConfig: codex cannot give %s a different value for each server; rename one", name)
		}
		d.Env[name] = value
	}
	if len(s.Env) > 0 {
		set("env_vars", encode(slices.Sorted(maps.Keys(s.Env))))
	}
	return nil
}

// toolsOfServer returns the tools that rules name on a server, or nil if they cover all or none.
func toolsOfServer(rules []agent.Rule, name string) []string {
	var tools []string
	for _, r := range rules {
		if server, tool, ok := r.MCP(); ok && server == name {
			if tool == "" {
				return nil
			}
			tools = append(tools, tool)
		}
	}
	return tools
}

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
		var e codexEvent
		if !transcript.Parse(line, &e) {
			return false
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
func recoverCodexUsage(t *transcript.Transcript, host Host, _ time.Time) {
	home, _ := host.lookupEnv("CODEX_HOME")
	home = cmp.Or(home, filepath.Join(host.Home(), ".codex"))
	var total codexTokens
	eachRecord(home, "sessions/*/*/*/rollout-*-"+t.Session+".jsonl", func(line []byte) {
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
	if total.Input > t.Usage.Earlier.InputTokens {
		t.Usage.SetConversationTokens(total.Input, total.Output)
	}
}
