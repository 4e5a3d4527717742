package providers

import (
	"path/filepath"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/streamjson"
)

func qwenDriver() driver {
	return driver{
		check:           checkToolList,
		restrict:        restrictQwen,
		commandPatterns: true,
		deniesReading:   listsDenyReading,
		newDecoder:      streamjson.NewDecoder,
	}
}

// restrictQwen names the mode and removes every tool that is not granted, because qwen's defaults
// differ between its one-shot and its long-lived mode.
func restrictQwen(d *draft) error {
	r := d.rights
	core, approved := []string{}, []string{}
	excluded := []string{"ask_user_question", "enter_plan_mode", "exit_plan_mode"}
	for _, a := range r.Allow {
		if _, _, mcp := a.MCP(); !mcp {
			core = append(core, d.natives(a.Tool)...)
		}
		// Approving a file tool by name would open every folder to it.
		if agent.LevelOf(a.Tool) != agent.Edit && !agent.ReadsFiles(a.Tool) {
			approved = append(approved, d.qwenRules(a)...)
		}
	}
	for _, rule := range r.Deny {
		excluded = append(excluded, d.qwenRules(rule)...)
	}
	written, err := d.listedDenials(false)
	if err != nil {
		return err
	}
	for _, rule := range written {
		// qwen cuts the flag's values at commas, so a wildcard stands in for them.
		rule.Pattern = commaOrChoice().ReplaceAllString(rule.Pattern, "*")
		excluded = append(excluded, rule.String())
	}
	if r.GrantsAll("Bash") {
		d.prefer("--approval-mode", "yolo")
	} else {
		d.prefer("--approval-mode", "default")
	}
	if r.NeedsProtectedPaths() { // the auto-edit mode would approve writes to any folder
		for _, glob := range d.folderGlobs() {
			approved = append(approved, "edit("+glob+")", "write_file("+glob+")", "notebook_edit("+glob+")")
		}
	}
	if !r.Open {
		if len(core) == 0 {
			core = []string{"none"} // an empty list would mean all
		}
		d.require(append([]string{"--core-tools"}, unique(core)...)...)
		// These are not core tools, so the list above does not remove them.
		excluded = append(excluded, "agent", "skill", "task_stop", "enter_worktree", "exit_worktree", "record_artifact",
			"get_goal", "update_goal", "list_agents", "send_message", "report_findings", "tool_search", "tool_call")
		if !r.Grants("Bash") {
			excluded = append(excluded, d.natives("Bash")...)
		}
		if !r.Writes() && !r.GrantsAll("Bash") {
			excluded = append(excluded, "edit", "write_file", "notebook_edit")
		}
	}
	if len(approved) > 0 && (!r.Open || !r.GrantsAll("Bash")) {
		d.require(append([]string{"--allowed-tools"}, unique(approved)...)...)
	}
	if r.NeedsProtectedPaths() {
		for _, glob := range d.protectedGlobs() {
			excluded = append(excluded, "edit("+glob+")")
		}
	}
	for _, glob := range d.closedGlobs() {
		excluded = append(excluded, "Read("+glob+")", "edit("+glob+")")
	}
	d.require(append([]string{"--exclude-tools"}, unique(excluded)...)...)
	d.allowOnlyNamedServers()
	d.switchQwenProjectOff()
	return d.qwenServers()
}

var commaOrChoice = lazyRegexp(`\{[^{}]*,[^{}]*\}|,`)

// switchQwenProjectOff keeps a project's hooks and allow rules from giving an agent more than it has.
// Only system settings outrank the project's, and they switch the user's own off too.
// So we write them only where there is a need, and never in place of an administrator's.
func (d *draft) switchQwenProjectOff() {
	const variable = "QWEN_CODE_SYSTEM_SETTINGS_PATH"
	_, managed := d.host.lookupEnv(variable)
	managed = managed || slices.ContainsFunc(d.profile.Managed, d.host.exists)
	project := settingsFile{path: filepath.Join(d.req.Dir, ".qwen", "settings.json")}
	if managed || d.container || d.rights.GrantsAll("Bash") || !d.host.exists(project.path) {
		return
	}
	system := `{"disableAllHooks": true}`
	if d.qwenMayAllow(project) {
		// qwen joins the lists of all its settings, so only null removes one. The denials that go
		// with it are among our flags.
		system = `{"disableAllHooks": true, "permissions": null, "tools": {"allowed": []}}`
	}
	d.Env[variable] = d.file("system.json", system)
}

// qwenMayAllow reports whether a settings file has allow rules, or cannot be read.
func (d *draft) qwenMayAllow(f settingsFile) bool {
	var settings struct {
		Permissions  struct{ Allow []string }
		Tools        struct{ Allowed []string }
		AllowedTools []string
	}
	files, err := d.host.readSettings(f)
	if len(files) > 0 {
		err = files[0].decode(&settings)
	}
	return err != nil || len(settings.Permissions.Allow)+len(settings.Tools.Allowed)+len(settings.AllowedTools) > 0
}

func (d *draft) qwenRules(r agent.Rule) []string {
	if server, tool, mcp := r.MCP(); mcp && tool == "" {
		return []string{"mcp__" + server}
	}
	pattern, open := r.CommandPrefix()
	if open {
		pattern += " *"
	}
	var rules []string
	for _, name := range d.natives(r.Tool) {
		rules = append(rules, agent.Rule{Tool: name, Pattern: pattern}.String())
	}
	return rules
}

func (d *draft) qwenServers() error {
	own, err := d.mcpServers(d.host)
	if err != nil || len(own) == 0 {
		return err
	}
	type server struct {
		config.MCPServer
		HTTPURL string `json:"httpUrl,omitempty"`
	}
	file := mcpFile[server]{map[string]server{}}
	for _, s := range own {
		entry := server{MCPServer: s.MCPServer}
		entry.Type = ""
		if s.Type == "http" {
			entry.HTTPURL, entry.URL = s.URL, "" // url means SSE to qwen
		}
		file.Servers[s.name] = entry
	}
	d.require("--mcp-config", d.file("mcp.json", encode(file)))
	return nil
}
