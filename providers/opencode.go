package providers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

const (
	// opencodeAgent is the agent that we define. Its permissions outrank the user's, so they restate
	// what those deny.
	opencodeAgent = "agent-factory"
	opencodeUser  = "opencode"
	// opencodeConfigVariable holds a config that outranks opencode's files.
	opencodeConfigVariable = "OPENCODE_CONFIG_CONTENT"
)

func opencodeDriver() driver {
	return driver{
		check:           checkToolList,
		restrict:        restrictOpencode,
		restrictsByFile: true,
		commandPatterns: true,
		deniesReading:   opencodeDeniesReading,
		newDecoder:      newOpencodeDecoder,
		unwrapCall:      unwrapOpencodeCall,
		afterPrompt:     readOpencodeSteps,
	}
}

// permissions is a JSON object whose order matters: opencode obeys the last key that matches.
type permissions []permission

// permission has an action, or patterns with an action each.
type permission struct {
	key, action string
	patterns    permissions
}

func (ps permissions) MarshalJSON() ([]byte, error) {
	members := make([]string, len(ps))
	for i, p := range ps {
		if members[i] = quote(p.key) + ":"; p.patterns != nil {
			members[i] += encode(p.patterns)
		} else {
			members[i] += quote(p.action)
		}
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

// set moves key to the end, where it wins.
func (ps *permissions) set(key, action string, patterns ...permission) {
	*ps = append(slices.DeleteFunc(*ps, func(p permission) bool { return p.key == key }), permission{key, action, patterns})
}

// restrictOpencode defines an agent in the config that opencode reads from its environment.
func restrictOpencode(d *draft) error {
	granted, err := d.narrowByOpencodeSettings(d.opencodePermissions())
	if err != nil {
		return err
	}
	if d.container {
		return d.checkContainer()
	}
	if password := d.host.Password; password != "" { // or any local program could use its server
		d.Env["OPENCODE_SERVER_USERNAME"], d.Env["OPENCODE_SERVER_PASSWORD"] = opencodeUser, password
	}
	settings := map[string]json.RawMessage{}
	if inherited, _ := d.host.lookupEnv(opencodeConfigVariable); inherited != "" && !d.host.Redact {
		if err := json.Unmarshal([]byte(inherited), &settings); err != nil || settings == nil {
			return fmt.Errorf("%s is not a plain JSON object, so the agent's permissions cannot be added to it", opencodeConfigVariable)
		}
	}
	set := func(key string, value any) { settings[key] = json.RawMessage(encode(value)) }
	type definition struct {
		Mode       string      `json:"mode,omitempty"`
		Prompt     string      `json:"prompt,omitempty"`
		Permission permissions `json:"permission,omitempty"`
		Disable    bool        `json:"disable,omitempty"`
	}
	ours := definition{Mode: "primary", Permission: granted}
	if persona := d.values["personaFile"]; persona != "" && d.replacesPrompt {
		ours.Prompt = "{file:" + filepath.ToSlash(persona) + "}"
	} else if persona != "" {
		set("instructions", []string{persona})
	}
	// Titling a conversation would cost one more model request.
	set("agent", map[string]definition{opencodeAgent: ours, "title": {Disable: true}})
	set("default_agent", opencodeAgent)
	if model := d.values["model"]; strings.ContainsAny(model, "{}") {
		return fmt.Errorf("%q is not the name of a model", model) // opencode would expand {file:...}
	} else if model != "" {
		set("model", model)
	}
	own, err := d.mcpServers(d.host)
	if len(own) > 0 {
		set("mcp", opencodeServers(own))
	}
	d.Env[opencodeConfigVariable] = encode(settings)
	return err
}

func (d *draft) opencodePermissions() permissions {
	r := d.rights
	var ps, shell permissions
	if r.Open {
		ps.set("*", "allow")
	} else {
		ps.set("*", "deny")
	}
	shell.set("*", "deny")
	if r.GrantsAll("Bash") {
		shell.set("*", "allow")
	}
	apply := func(rules []agent.Rule, action string) {
		for _, rule := range rules {
			prefix, open := rule.CommandPrefix()
			switch server, tool, mcp := rule.MCP(); {
			case mcp:
				ps.set(server+"_"+cmp.Or(tool, "*"), action)
			case rule.Pattern != "" && open:
				shell.set(prefix+" *", action)
			case rule.Pattern != "":
				shell.set(prefix, action)
			case agent.LevelOf(rule.Tool) == agent.Edit && rule.Tool != "NotebookEdit":
				ps.set("edit", action) // one permission covers every tool that writes
			default:
				for _, name := range d.natives(rule.Tool) {
					ps.set(name, action)
				}
			}
		}
	}
	apply(r.Allow, "allow")
	apply(r.Deny, "deny")
	if len(r.Deny) > 0 {
		ps.set("task", "deny") // a subagent would have what this agent is denied
	}
	if len(shell) > 1 && r.Grants("Bash") {
		ps.set("bash", "", shell...)
	}
	if r.NeedsProtectedPaths() && slices.ContainsFunc(ps, func(p permission) bool { return p.key == "edit" && p.action == "allow" }) {
		ps.set("edit", "", d.opencodeProtected()...)
	}
	d.closeOpencodePaths(&ps)
	var outside permissions
	outside.set("*", "deny")
	if r.GrantsAll("Bash") {
		outside.set("*", "allow")
	}
	for _, dir := range d.dirs {
		outside.set(filepath.Join(dir, "*"), "allow")
	}
	ps.set("external_directory", "", outside...)
	ps.set("question", "deny")
	return ps
}

// opencodeProtected returns the patterns of an agent that may edit all but the protected paths.
func (d *draft) opencodeProtected() permissions {
	var ps permissions
	ps.set("*", "allow")
	deny := func(path string) {
		ps.set(path, "deny")
		ps.set(path+"/*", "deny")
	}
	for _, name := range d.protectedNames {
		deny(name)
		deny("*/" + name)
	}
	return append(ps, d.opencodeDenials(d.setting.Protected)...)
}

// opencodeDenials gives each path from every folder that opencode might take for the project's root.
func (d *draft) opencodeDenials(list []string) permissions {
	var ps permissions
	for _, path := range list {
		for _, root := range paths.Ancestors(d.req.Dir) {
			if rel, err := filepath.Rel(root, path); err == nil {
				ps = append(ps, permission{key: filepath.ToSlash(rel), action: "deny"}, permission{key: filepath.ToSlash(rel) + "/*", action: "deny"})
			}
		}
	}
	return ps
}

// closeOpencodePaths denies the secret files, and the links that leave the agent's folders, since
// opencode judges a path only as it is written. Its searches take no rule, and are left to the sandbox.
func (d *draft) closeOpencodePaths(ps *permissions) {
	links := d.linksOut()
	d.Fence.ClosedLinks = links
	closed := d.opencodeDenials(slices.Concat(d.closedFiles(), links))
	for _, key := range []string{"read", "edit"} {
		patterns := ps.patternsFor(key)
		if len(closed) == 0 || !slices.ContainsFunc(patterns, func(p permission) bool { return p.action == "allow" }) {
			continue
		}
		for _, denial := range closed {
			patterns.set(denial.key, denial.action)
		}
		ps.set(key, "", patterns...)
	}
}

type opencodeServer struct {
	Type        string            `json:"type"`
	Command     []string          `json:"command,omitempty"`
	Environment map[string]string `json:"environment,omitempty"`
	URL         string            `json:"url,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
}

func opencodeServers(own []namedServer) map[string]opencodeServer {
	servers := map[string]opencodeServer{}
	for _, s := range own {
		if s.URL != "" {
			servers[s.name] = opencodeServer{Type: "remote", URL: s.URL, Headers: s.Headers}
		} else {
			servers[s.name] = opencodeServer{Type: "local", Command: append([]string{s.Command}, s.Args...), Environment: s.Env}
		}
	}
	return servers
}

type opencodeEvent struct {
	Type, SessionID string
	Part            struct {
		Text, Tool, CallID, Reason string
		State                      struct {
			Status, Output, Error string
			Input                 json.RawMessage
		}
		opencodeUsage
	}
	Error struct {
		Name string
		Data struct {
			Message    string
			StatusCode int
		}
	}
}

// opencodeUsage is what one step, which is one model request, has used.
type opencodeUsage struct {
	Cost   float64
	Tokens struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

func (u opencodeUsage) usage() agent.Usage {
	k := u.Tokens
	return agent.Usage{InputTokens: k.Input + k.Cache.Read + k.Cache.Write, OutputTokens: k.Output + k.Reasoning, CostUSD: u.Cost}
}

func newOpencodeDecoder(t *transcript.Transcript) transcript.Decoder {
	// opencode repeats for ever a request whose reply ends without a reason.
	const maxBrokenSteps = 3
	brokenSteps := 0
	known := []string{"step_start", "text", "tool_use", "step_finish", "error"}
	return func(line []byte) bool {
		var e opencodeEvent
		if !transcript.Parse(line, &e) || !slices.Contains(known, e.Type) {
			return false
		}
		t.SawEvent(e.SessionID)
		part := e.Part
		switch e.Type {
		case "step_start":
			t.Finished = false
		case "text":
			t.Answer.Break()
			t.Answer.Add(part.Text)
		case "tool_use":
			brokenSteps = 0
			t.Tools.Start(transcript.Call(part.CallID, part.Tool, part.State.Input))
			t.Tools.End(part.CallID, transcript.Outcome(part.State.Status == "error"), cmp.Or(part.State.Error, part.State.Output))
		case "step_finish":
			t.Usage.Add(part.usage())
			endOpencodeStep(t, part.Reason)
			if part.Reason == "unknown" {
				brokenSteps++
			}
			if brokenSteps == maxBrokenSteps {
				t.Abort(transcript.Fault{Message: "the model's replies keep breaking off; check its endpoint"})
			}
		case "error":
			message := cmp.Or(e.Error.Data.Message, e.Error.Name)
			if e.Error.Name == "UnknownError" {
				message += " (opencode also says this of a model that it does not know; `opencode models` lists them)"
			}
			t.Fail(transcript.Fault{Status: e.Error.Data.StatusCode, Message: message})
		}
		return true
	}
}

// endOpencodeStep records why a step ended. opencode has no event for the end of a turn.
func endOpencodeStep(t *transcript.Transcript, reason string) {
	switch reason {
	case "stop", "":
		t.Finished = true
	case "tool-calls", "unknown": // another step should follow
		t.Finished = false
	default:
		t.CutOff(reason)
	}
}

// unwrapOpencodeCall undoes how opencode answers a call to a tool that it was told to remove: it
// runs one named "invalid", whose input holds the name that was asked for.
func unwrapOpencodeCall(c *agent.ToolCall) {
	var asked struct{ Tool, Error string }
	if c.Name == "invalid" && transcript.Parse([]byte(c.Input), &asked) {
		*c = agent.ToolCall{ID: c.ID, Name: asked.Tool, Output: asked.Error, Outcome: agent.ToolFailed}
	}
}

// readOpencodeSteps asks opencode's own local server about the turn. Over ACP it counts only the
// last step, and reports an answer that ran out of tokens as finished.
func readOpencodeSteps(ctx context.Context, l *acpLink, t *transcript.Transcript, _ int) {
	var session string
	t.Update(func() { session = t.Session })
	address := fmt.Sprintf("http://127.0.0.1:%d/session/%s/message", l.host.Port, url.PathEscape(session))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return
	}
	request.SetBasicAuth(opencodeUser, l.host.Password)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return
	}
	defer response.Body.Close()

	var used agent.Usage
	var reason string
	messages := json.NewDecoder(response.Body)
	_, _ = messages.Token() // the list is read a message at a time, since it may be long
	for messages.More() {
		var m struct {
			Info struct {
				Role, Finish string
				opencodeUsage
			}
		}
		if messages.Decode(&m) != nil {
			return
		}
		if m.Info.Role == "user" {
			used = agent.Usage{}
		}
		used = used.Plus(m.Info.usage())
		reason = m.Info.Finish
	}
	t.Update(func() {
		t.Usage.SetTokens(used.InputTokens, used.OutputTokens)
		if t.Finished {
			endOpencodeStep(t, reason)
		}
	})
}
