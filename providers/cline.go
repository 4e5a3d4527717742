package providers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

func clineDriver() driver {
	return driver{check: checkCline, restrict: restrictCline, restrictsByFile: true, escape: escapeCline, filter: finishCline, newDecoder: newClineDecoder}
}

func checkCline(p *Provider, g *grant) error {
	if g.Grants("Edit") && g.Denies("Write") {
		return errors.New("disallowedTools Write without Edit, since one tool does both; deny both")
	}
	return checkToolNames(p, g)
}

// restrictCline gives cline a copy of the user's settings that disables the tools which the agent
// lacks. Its own approvals are all or nothing without a terminal.
func restrictCline(d *draft) error {
	if d.container {
		return nil
	}
	if standIn := d.Fence.Home.StandIn; standIn != "" {
		d.Fence.Write = append(d.Fence.Write, filepath.Dir(standIn)) // it keeps its databases beside its settings
	}
	d.copyClineProviders()
	const variable = "CLINE_GLOBAL_SETTINGS_PATH"
	path := cmp.Or(d.host.expand("${"+variable+"}"), filepath.Join(d.host.expand(d.profile.State.Folder), "global-settings.json"))
	var settings map[string]json.RawMessage
	var own struct{ DisabledTools []string }
	if text := []byte(d.host.textOf(path)); len(text) > 0 {
		if err := errors.Join(json.Unmarshal(text, &settings), json.Unmarshal(text, &own)); err != nil {
			return fmt.Errorf("%s cannot be read, so the agent's permissions cannot be added to it: %w", path, err)
		}
	}
	if settings == nil {
		settings = map[string]json.RawMessage{}
	}
	granted, withheld := d.splitNatives()
	disabled := unique(slices.Concat(own.DisabledTools, withheld, []string{"ask_question"}))
	settings["disabledTools"] = json.RawMessage(encode(disabled))
	if slices.Contains(withheld, "web_search") { // this one has a switch of its own
		settings["tools"] = json.RawMessage(`{"web_search":{"enabled":false}}`)
	}
	if !d.rights.Open {
		d.Env["CLINE_MCP_SETTINGS_PATH"] = d.file("mcp.json", `{"mcpServers":{}}`)
	}
	if d.rights.GrantsAll("Bash") {
		d.Env[variable] = d.file(clineSettings, encode(settings))
		return nil
	}
	d.guardCline()
	// cline goes on without a plugin that it cannot load. So it starts with no tools, and the guard
	// moves the agent's own settings into place.
	d.Env[variable] = filepath.Join(d.workFolder(), clineSettings)
	d.Files[d.Env[variable]+guardedSuffix] = encode(settings)
	settings["disabledTools"] = json.RawMessage(encode(slices.Concat(granted, disabled)))
	d.Files[d.Env[variable]] = encode(settings)
	return nil
}

// copyClineProviders gives cline a copy of the user's providers where the sandbox has not. It saves a
// model or provider that it is given there, which would become the default of the user and of every
// other agent. A turn that names neither keeps the real file, and with it cline's lock on renewals.
func (d *draft) copyClineProviders() {
	const variable = "CLINE_PROVIDER_SETTINGS_PATH"
	mayChoose := d.turn.model != "" || len(d.turn.grant.options) > 0
	if !mayChoose || d.host.expand("${"+variable+"}") != "" {
		return
	}
	d.Fence.Home = d.home()
	d.Env[variable] = filepath.Join(d.Fence.Home.StandIn, "providers.json")
}

// clineSettings does not have the name of cline's own file, which the sandbox keeps from being replaced.
const clineSettings, guardedSuffix = "turn-settings.json", ".guarded"

// finishCline fails a turn that had no tools for want of the guard.
func finishCline(r *Recording, answer string) string {
	if r.Finished && r.host.exists(filepath.Join(r.host.workFolder(), clineSettings+guardedSuffix)) {
		r.Fail(transcript.Fault{Message: "it could not load the plugin that keeps it to its folders, and so had no tools; put node on PATH"})
	}
	return answer
}

// guardCline gives cline a folder whose one plugin is the guard, since no flag adds a plugin. The rest
// of the user's folder is linked from there.
func (d *draft) guardCline() {
	own := d.host.expand("${CLINE_DIR:-~/.cline}")
	folder := filepath.Dir(filepath.Dir(d.guard("plugins/cline.ts")))
	d.Env["CLINE_DIR"] = folder
	d.Env["CLINE_PLUGIN_IMPORT_TIMEOUT_MS"] = "600000" // its own 4 seconds are too few on a busy machine
	d.Env["CLINE_DATA_DIR"] = cmp.Or(d.Env["CLINE_DATA_DIR"], d.host.expand("${CLINE_DATA_DIR}"), filepath.Join(own, "data"))
	d.Links = map[string]string{}
	for _, name := range []string{"agents", "hooks", "rules", "skills", "workflows"} {
		if target := filepath.Join(own, name); d.host.exists(target) {
			d.Links[filepath.Join(folder, name)] = target
		}
	}
}

var clineMention = lazyRegexp(`@(?:"[^"\r\n]+"|[^\s@]+)`)

// escapeCline keeps cline from attaching the files that a prompt mentions, wherever they lie. It
// knows no escape, so an invisible character breaks the mention.
func escapeCline(text string, folders []string, host Host) string {
	return clineMention().ReplaceAllStringFunc(hideCommand(text), func(mention string) string {
		path := strings.TrimRight(strings.Trim(mention[1:], `"`), "),.:;!?`'")
		if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
			path = filepath.Join(host.Home(), rest)
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(folders[0], path)
		}
		if !host.exists(path) {
			return mention
		}
		return "@" + zeroWidthSpace + mention[1:]
	})
}

type clineEvent struct {
	Type, FinishReason, Text string
	Event                    clineStep
}

type clineStep struct {
	Type, ContentType, Text   string
	ParentAgentID             string
	ToolName, ToolCallID      string
	Input, Output             json.RawMessage
	Error                     transcript.Message
	ErrorClass                string
	InputTokens, OutputTokens int64
	Cost                      float64
}

func newClineDecoder(t *transcript.Transcript) transcript.Decoder {
	var lastError transcript.Fault
	return func(line []byte) bool {
		var e clineEvent
		if !transcript.Parse(line, &e) {
			return false
		}
		switch e.Type {
		case "agent_event":
			t.SawEvent("")
			if e.Event.Type == "error" { // it may be that of a tool, which the turn survives
				lastError = transcript.Fault{Message: string(e.Event.Error)}
			}
			if e.Event.ErrorClass == "auth" {
				lastError.Status = http.StatusUnauthorized
			}
			recordClineStep(t, e.Event)
		case "run_result":
			t.SawEvent("")
			t.Finished = e.FinishReason == "completed"
			if !t.Finished {
				lastError.Message = cmp.Or(lastError.Message, e.Text, e.FinishReason)
				t.Fail(lastError)
			}
		case "hook_event":
			t.SawEvent("")
		default:
			return false
		}
		return true
	}
}

func recordClineStep(t *transcript.Transcript, s clineStep) {
	switch s.Type + " " + s.ContentType {
	case "usage ":
		t.Usage.Add(agent.Usage{InputTokens: s.InputTokens, OutputTokens: s.OutputTokens, CostUSD: s.Cost})
	case "content_start text":
		if s.ParentAgentID == "" {
			t.Answer.Add(s.Text)
		}
	case "content_end text":
		t.Answer.Break()
	case "content_start tool":
		call := transcript.Call(s.ToolCallID, s.ToolName, s.Input)
		call.Detail = cmp.Or(call.Detail, clineDetail(s.Input))
		t.Tools.Start(call)
	case "content_end tool":
		// A tool that takes a list reports a failure only in the item.
		failed := s.Error != "" || bytes.Contains(s.Output, []byte(`"success":false`))
		t.Tools.End(s.ToolCallID, transcript.Outcome(failed), cmp.Or(string(s.Error), string(s.Output)))
	}
}

// clineDetail returns what a call is about, for the tools that take a list or a patch.
func clineDetail(input json.RawMessage) string {
	var in struct {
		Commands, Queries []string
		Files             []struct{ Path string }
		Patch             string `json:"input"`
	}
	transcript.Parse(input, &in)
	items := slices.Concat(in.Commands, in.Queries)
	for _, file := range in.Files {
		items = append(items, file.Path)
	}
	for line := range strings.Lines(in.Patch) {
		if _, path, named := strings.Cut(line, ": "); named && strings.HasPrefix(line, "*** ") {
			items = append(items, strings.TrimSpace(path))
		}
	}
	return strings.Join(items, "; ")
}
