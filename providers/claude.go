package providers

import (
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/streamjson"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// AgentFileCLI runs an agent file that names no command. Both agent file formats were made for it.
const AgentFileCLI = "claude"

func claudeDriver() driver {
	return driver{
		check:           func(*Provider, *grant) error { return nil }, // the rules are claude's own
		restrict:        restrictClaude,
		commandPatterns: true,
		pathPatterns:    true,
		deniesReading:   listsDenyReading,
		runsHooks:       true,
		newDecoder:      streamjson.NewDecoder,
		recoverCost:     recoverClaudeCost,
	}
}

// recoverClaudeCost reads the conversation's cost, which claude adds to its record when it exits.
func recoverClaudeCost(r *Recording) {
	var total float64
	pattern := strings.ReplaceAll(r.turn.provider.profile.Warm.Transcript, "{session}", r.Session)
	eachRecord(r.stateFolder(), pattern, func(line []byte) {
		var record struct {
			Type         string
			TotalCostUSD float64
		}
		if transcript.Parse(line, &record) && record.Type == "cost-state" {
			total = record.TotalCostUSD
		}
	})
	if total > r.Usage.Earlier.CostUSD {
		r.Usage.SetConversationCost(total)
	}
}

// restrictClaude uses --tools to remove tools and --allowedTools to approve the rest. The modes are no
// help: acceptEdits approves some commands too, and bypassPermissions does not run as root.
func restrictClaude(d *draft) error {
	r := d.rights
	var offered, approved, denied []string
	for _, a := range r.Allow {
		if _, _, mcp := a.MCP(); !mcp {
			offered = append(offered, d.natives(a.Tool)...)
		}
		approved = append(approved, d.claudeApprovals(a)...)
	}
	for _, rule := range r.Deny {
		for _, name := range d.natives(rule.Tool) {
			rule.Tool = name
			denied = append(denied, rule.String())
		}
	}
	if r.Denies("Bash") {
		denied = append(denied, "Monitor", "PowerShell") // they run commands too
	}
	if r.NeedsProtectedPaths() {
		for _, glob := range d.protectedGlobs() {
			denied = append(denied, "Edit("+glob+")")
		}
	}
	for _, glob := range d.closedGlobs() {
		denied = append(denied, "Read("+glob+")", "Edit("+glob+")")
	}
	// Leaving out the project's settings leaves out its CLAUDE.md too, unless the folder is added.
	d.dirs = append(d.dirs, ".")
	d.prefer("--permission-mode", "dontAsk")
	if !r.Open {
		d.require("--tools", strings.Join(unique(offered), ","))
	}
	if len(approved) > 0 {
		d.require(append([]string{"--allowedTools"}, unique(approved)...)...)
	}
	if len(denied) > 0 {
		d.require(append([]string{"--disallowed-tools"}, denied...)...)
	}
	if err := d.claudeSettings(); err != nil {
		return err
	}
	return d.claudeServers()
}

// claudeApprovals confines the file tools to the agent's folders, which a bare name would not.
func (d *draft) claudeApprovals(a agent.Rule) []string {
	switch confined := !d.rights.GrantsAll("Bash"); {
	case a.Pattern != "" && agent.LevelOf(a.Tool) == agent.Edit:
		return []string{agent.Rule{Tool: "Edit", Pattern: a.Pattern}.String()} // Edit rules govern every tool that writes
	case a.Pattern != "":
		return []string{a.String()}
	case confined && agent.LevelOf(a.Tool) == agent.Edit:
		var rules []string
		for _, glob := range d.folderGlobs() {
			rules = append(rules, "Edit("+glob+")")
		}
		return rules
	case confined && a.Pattern == "" && agent.ReadsFiles(a.Tool):
		return nil
	}
	return d.natives(a.Tool)
}

func (d *draft) claudeServers() error {
	own, err := d.mcpServers(d.host)
	if err != nil {
		return err
	}
	if len(own) > 0 {
		file := mcpFile[config.MCPServer]{map[string]config.MCPServer{}}
		for _, s := range own {
			file.Servers[s.name] = s.MCPServer
		}
		d.require("--mcp-config", d.file("mcp.json", encode(file)))
	}
	// Tools that are listed without an mcpConfig belong to the user's own servers.
	if len(own) > 0 || len(agent.Servers(d.rights.Allow)) == 0 {
		d.require("--strict-mcp-config")
	}
	return nil
}
