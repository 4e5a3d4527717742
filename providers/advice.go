package providers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/shlex"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// toolPolicy tells a transcript which of a turn's tool calls were refused, and what would allow them.
type toolPolicy struct {
	*Turn
	// held returns the rules that the turn has taken from the CLI's own settings.
	held func() []heldRule
	host Host
}

func newToolPolicy(t *Turn, host Host) toolPolicy {
	return toolPolicy{t, sync.OnceValue(func() []heldRule {
		d, _ := t.Template().draft(host, false) // the advice is only less exact for an error
		return d.held
	}), host}
}

func (t toolPolicy) Hindered(c agent.ToolCall) bool {
	printsErrors := c.Tool == "Bash" || c.Outcome == agent.ToolFailed
	return printsErrors && t.host.remedy(c.Output) != ""
}

func (t toolPolicy) CommonName(name string) string { return t.provider.profile.toolOf(name) }

func (t toolPolicy) Refused(c *agent.ToolCall) bool {
	profile := t.provider.profile
	if unwrap := profile.driver.unwrapCall; unwrap != nil {
		unwrap(c)
	}
	if c.Outcome != agent.ToolFailed {
		return false
	}
	// Without a sandbox, a command that is "not permitted" has failed for reasons of its own.
	if profile.Sandboxes && t.grant.Level == agent.Full {
		return false
	}
	ungranted := c.Tool != "" && c.Tool != "Bash" && !t.grant.Grants(c.Tool)
	return ungranted || containsAny(c.Output, profile.Refusals...)
}

func (t toolPolicy) Remedy(c agent.ToolCall) string {
	rights, entry := t.grant.Rights, t.provider.entry
	tool, need := cmp.Or(c.Tool, c.Name), agent.LevelOf(c.Tool)
	if rights.Denies(tool) {
		return fmt.Sprintf("remove %s from disallowedTools", tool)
	}
	if path := t.pathOf(c); c.Tool != "Bash" && rights.Grants(c.Tool) && !rights.Open && path != "" && t.secretFiles().Has(path) {
		return secret.Remedy(path)
	}
	if remedy := t.host.remedy(c.Output); remedy != "" && (rights.Grants(c.Tool) || t.provider.profile.Sandboxes) && !t.lacksAccess(c) {
		return remedy
	}
	if server := t.allowedServer(c.Name); server != "" {
		return t.serverRemedy(server)
	}
	if rights.GrantsAll(c.Tool) {
		return t.grantedRemedy(c)
	}
	if c.Tool == "Bash" {
		if remedy := t.commandRemedy(c); remedy != "" {
			return remedy
		}
	}
	access := fmt.Sprintf(`"access": %q`, need)
	listing := fmt.Sprintf("add %s to allowedTools", tool)
	switch {
	case c.Tool == "" && !strings.HasPrefix(c.Name, "mcp_"):
		return `"access": "full", with no allowedTools`
	case rights.Listed && entry.Access != "" && need.Exceeds(entry.Access):
		return access + ", and " + listing
	case rights.Listed:
		return listing
	case need == agent.ReadOnly && entry.ProviderType == config.ProviderACP:
		return `"access": "full"`
	case need == agent.ReadOnly:
		return fmt.Sprintf("list %s in allowedTools", tool)
	}
	return access
}

// lacksAccess reports whether a read-only agent was kept from writing, which its access explains best.
func (t toolPolicy) lacksAccess(c agent.ToolCall) bool {
	return t.grant.Level == agent.ReadOnly && strings.Contains(t.host.remedy(c.Output), `"write"`)
}

// allowedServer returns the MCP server of a tool that the agent's rights allow, or "". The CLIs
// join the server's name to the tool's in different ways.
func (t toolPolicy) allowedServer(name string) string {
	name = strings.TrimPrefix(strings.ReplaceAll(name, "__", "_"), "mcp_")
	for _, rule := range t.grant.Allow {
		server, tool, isMCP := rule.MCP()
		asked, ofServer := strings.CutPrefix(name, server+"_")
		if isMCP && ofServer && (tool == "" || tool == asked) {
			return server
		}
	}
	return ""
}

func (t toolPolicy) serverRemedy(server string) string {
	if _, given := t.provider.entry.MCPServers[server]; given {
		return fmt.Sprintf("check that the server %s in mcpConfig starts, has this tool and is not in disallowedTools", server)
	}
	return fmt.Sprintf("add the server %s to mcpConfig, since it is not loaded", server)
}

// grantedRemedy explains why a tool that the agent has was refused.
func (t toolPolicy) grantedRemedy(c agent.ToolCall) string {
	p, writes := t.provider, agent.LevelOf(c.Tool) == agent.Edit
	path := t.pathOf(c)
	onFiles := writes || agent.ReadsFiles(c.Tool)
	inside := t.isInside(path)
	byRule := !onFiles || inside || containsAny(c.Output, p.profile.DenyRuleNotices...)
	switch {
	case writes && path == "":
		return `add the folder to resourceDirs, or "access": "full" if the path is protected`
	case writes && p.protects(path):
		return `"access": "full" (the path is protected)`
	case byRule:
		return t.ruleRemedy(c)
	case p.entry.Worktree && (writes || paths.Within(p.setting.Dir, path)):
		return "nothing: the agent is isolated, and works only in its own worktree; give it paths relative to the project"
	}
	return "add the folder to resourceDirs"
}

// ruleRemedy names the place of the deny rule that must have stopped a call.
func (t toolPolicy) ruleRemedy(c agent.ToolCall) string {
	var rules []string
	for _, rule := range t.grant.Deny {
		sameFiles := rule.Tool == "Read" && agent.ReadsFiles(c.Tool)
		if rule.Tool == c.Tool || sameFiles {
			rules = append(rules, rule.String())
		}
	}
	files := strings.Join(t.ruleFiles(c.Tool), " or ")
	switch {
	case len(rules) > 0 && files != "":
		return fmt.Sprintf("remove the deny rule %s from disallowedTools, or the one that covers it from %s", strings.Join(rules, " or "), files)
	case len(rules) > 0:
		return fmt.Sprintf("remove the deny rule %s from disallowedTools", strings.Join(rules, " or "))
	case files != "":
		return "remove the deny rule that covers it from " + files
	}
	return fmt.Sprintf("remove the deny rule that covers it from %s's own settings, the project's or yours", t.provider.name)
}

// ruleFiles returns the settings files that have a rule which may cover the tool.
func (t toolPolicy) ruleFiles(tool string) []string {
	var files []string
	for _, rule := range t.held() {
		bothRead := rule.tool == "Read" && agent.ReadsFiles(tool)
		bothWrite := agent.LevelOf(rule.tool) == agent.Edit && agent.LevelOf(tool) == agent.Edit
		if rule.tool == "" || rule.tool == tool || bothRead || bothWrite {
			files = append(files, rule.file)
		}
	}
	return unique(files)
}

// pathOf returns the absolute path that a file tool was called on, or "" if that is not known.
func (t toolPolicy) pathOf(c agent.ToolCall) string {
	var input struct {
		Path string
		Dir  string `json:"dir_path"`
	}
	transcript.Parse([]byte(c.Input), &input)
	path := cmp.Or(input.Path, input.Dir, c.Detail)
	if path == "" {
		return ""
	}
	return t.absolute(path)
}

// commandRemedy advises the narrowest rules that allow a command. It returns "" if the CLI has no
// such rules, or none could cover the command.
func (t toolPolicy) commandRemedy(c agent.ToolCall) string {
	var input struct{ Command string }
	transcript.Parse([]byte(c.Input), &input)
	needed := commandRules(cmp.Or(input.Command, c.Detail))
	if !t.provider.profile.driver.commandPatterns || len(needed) == 0 {
		return ""
	}
	needed = slices.DeleteFunc(needed, func(rule agent.Rule) bool { return slices.Contains(t.grant.Allow, rule) })
	if len(needed) == 0 {
		return t.ruleRemedy(c)
	}
	var names []string
	for _, rule := range needed {
		names = append(names, rule.String())
	}
	remedy := fmt.Sprintf("add %s to allowedTools", strings.Join(names, " and "))
	if !t.grant.Listed {
		var current []string
		for _, rule := range agent.RulesOf(t.grant.Level) {
			current = append(current, rule.Tool)
		}
		remedy = `"allowedTools": ` + encode(append(current, names...))
	}
	if access := t.provider.entry.Access; access != "" && agent.Full.Exceeds(access) {
		remedy += `, and remove "access", so that the list decides`
	}
	return remedy
}

var (
	commandSeparator = lazyRegexp(`[;|&\n]+`)
	subcommand       = lazyRegexp(`^[a-z][a-z-]*$`)
)

// commandRules returns a rule for each simple command of a shell line: the program, and its
// subcommand if it seems to have one. It returns nil for a line that redirects or substitutes.
func commandRules(line string) []agent.Rule {
	line = strings.ReplaceAll(line, "2>&1", "")
	if strings.ContainsAny(line, "`<>") || strings.Contains(line, "$(") {
		return nil
	}
	var rules []agent.Rule
	for _, command := range commandSeparator().Split(line, -1) {
		words, err := shlex.Split(command)
		if err != nil {
			// A separator stood inside quotes, so only the start of the line can be trusted.
			return append(rules, commandRule(strings.Fields(command)))
		}
		if len(words) > 0 && words[0] != "cd" && !slices.Contains(rules, commandRule(words)) {
			rules = append(rules, commandRule(words))
		}
	}
	return rules
}

func commandRule(words []string) agent.Rule {
	end := 1
	for end < len(words) && strings.Contains(words[end-1], "=") {
		end++ // a variable comes before the program
	}
	if end+1 < len(words) && words[end] == "-m" {
		end += 2 // python -m pytest
	} else if end < len(words) && subcommand().MatchString(words[end]) {
		end++
	}
	return agent.Rule{Tool: "Bash", Pattern: strings.Join(words[:end], " ") + ":*"}
}

// containsAny reports whether text has any of the lower-case phrases, in any case.
func containsAny(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
