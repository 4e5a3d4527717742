package agent

import (
	"slices"
	"strings"
)

// Rights is what an agent may do. It names tools by their common names, which are those of
// Claude Code, whichever CLI the agent runs on.
type Rights struct {
	// Level is the access that the tools in Allow add up to.
	Level Access
	// Reach is the most that the agent can do. It exceeds Level when a flag widens the agent's
	// access in a way that Allow cannot express.
	Reach Access
	// Open means that the agent has every tool of its CLI, apart from those in Deny.
	Open bool
	// Listed reports that Allow comes from a tool list, and not from an access level.
	Listed      bool
	Allow, Deny []Rule

	// Root is the project's root, and Folders holds those that the agent has beside its own.
	Root    string
	Folders []string
	// Opened holds the paths that allowedTools names for reading, which may be secret files.
	Opened []string
	// Protected holds paths that the agent may not write, and ProtectedNames such names in any folder.
	Protected, ProtectedNames []string

	// Sandboxed reports that the operating system is to hold these rights, where it can.
	Sandboxed bool
	// Read and Write hold further paths that the sandbox opens. Offline closes its network.
	Read, Write []string
	Offline     bool
	// RunsCommands reports that the process starts tools that keep build caches.
	RunsCommands bool
}

// NamedPaths returns every path that the rights name. A secret file among them is open to the agent.
func (r Rights) NamedPaths() []string { return slices.Concat(r.Folders, r.Opened, r.Read, r.Write) }

// Denies reports whether every use of the tool is denied.
func (r Rights) Denies(tool string) bool { return slices.Contains(r.Deny, Rule{Tool: tool}) }

// Grants reports whether at least some uses of the tool are allowed.
func (r Rights) Grants(tool string) bool {
	return slices.ContainsFunc(r.Allow, func(rule Rule) bool { return rule.Tool == tool })
}

// GrantsAll reports whether the tool is allowed with no pattern to narrow it.
func (r Rights) GrantsAll(tool string) bool { return slices.Contains(r.Allow, Rule{Tool: tool}) }

// Writes reports whether any tool that changes files is allowed.
func (r Rights) Writes() bool {
	return r.Grants("Write") || r.Grants("Edit") || r.Grants("NotebookEdit")
}

// NeedsProtectedPaths reports whether the agent writes files and can be kept from some. An agent
// with a free shell cannot.
func (r Rights) NeedsProtectedPaths() bool { return r.Writes() && !r.GrantsAll("Bash") }

// Rule names a tool, and may narrow it with a pattern, as in Bash(git diff:*).
type Rule struct{ Tool, Pattern string }

func (r Rule) String() string {
	if r.Pattern == "" {
		return r.Tool
	}
	return r.Tool + "(" + r.Pattern + ")"
}

// MCP splits the name of an MCP tool. tool is empty when the rule covers the whole server.
func (r Rule) MCP() (server, tool string, ok bool) {
	name, ok := strings.CutPrefix(r.Tool, "mcp__")
	server, tool, _ = strings.Cut(name, "__")
	return server, strings.TrimPrefix(tool, "*"), ok
}

// CommandPrefix returns the words that a Bash pattern starts with, and whether more may follow them.
func (r Rule) CommandPrefix() (prefix string, open bool) {
	for _, wildcard := range []string{":*", " *", "*"} {
		prefix, open = strings.CutSuffix(r.Pattern, wildcard)
		if open {
			break
		}
	}
	return strings.TrimSpace(prefix), open
}

// Servers returns the MCP servers that rules name.
func Servers(rules []Rule) []string {
	var names []string
	for _, rule := range rules {
		server, _, isMCP := rule.MCP()
		if isMCP && !slices.Contains(names, server) {
			names = append(names, server)
		}
	}
	return names
}

// Tools returns the common names of the tools.
func Tools() []string {
	return []string{
		"Read", "Glob", "Grep", "Write", "Edit", "NotebookEdit", "Bash", "WebFetch", "WebSearch",
		"Agent", "Skill", "TodoWrite", "TaskOutput", "TaskStop",
	}
}

// LevelOf returns the access that a tool needs.
func LevelOf(tool string) Access {
	switch tool {
	case "Bash":
		return Full
	case "Write", "Edit", "NotebookEdit":
		return Edit
	}
	return ReadOnly
}

// ReadsFiles reports whether tool is one of those that every agent has by default.
func ReadsFiles(tool string) bool { return tool == "Read" || tool == "Glob" || tool == "Grep" }

// RulesOf returns what a level allows when the entry has no tool list.
func RulesOf(level Access) []Rule {
	var rules []Rule
	for _, tool := range Tools() {
		edits := level == Edit && LevelOf(tool) == Edit
		if level == Full || edits || ReadsFiles(tool) {
			rules = append(rules, Rule{Tool: tool})
		}
	}
	return rules
}
