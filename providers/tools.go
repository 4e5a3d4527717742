package providers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// currentName returns today's name of a tool, or "" for one that we do not know.
func currentName(name string) string {
	switch strings.ToLower(name) {
	case "multiedit":
		return "Edit"
	case "ls":
		return "Glob"
	case "notebookread":
		return "Read"
	case "bashoutput":
		return "TaskOutput"
	case "killbash":
		return "TaskStop"
	case "taskcreate", "taskupdate", "tasklist", "taskget":
		return "TodoWrite"
	case "task":
		return "Agent"
	}
	if strings.HasPrefix(name, "mcp__") {
		return name
	}
	for _, tool := range agent.Tools() {
		if strings.EqualFold(tool, name) {
			return tool
		}
	}
	return ""
}

// commonName returns today's common name of a tool that is named in Claude's way or the CLI's own,
// or "" for one that we do not know.
func (p *profile) commonName(name string) string { return cmp.Or(currentName(name), p.toolOf(name)) }

// parseRules reads tool names, Claude's or the CLI's own. It returns the unknown ones apart.
func (p *profile) parseRules(names []string) (rules, unknown []agent.Rule) {
	for _, written := range names {
		name, pattern, _ := strings.Cut(strings.TrimSpace(written), "(")
		name, pattern = strings.TrimSpace(name), strings.TrimSpace(strings.TrimSuffix(pattern, ")"))
		if pattern == "*" {
			pattern = ""
		}
		tool := p.commonName(name)
		switch r := (agent.Rule{Tool: tool, Pattern: pattern}); {
		case tool == "" && name != "":
			unknown = append(unknown, agent.Rule{Tool: name, Pattern: pattern})
		case tool != "" && !slices.Contains(rules, r):
			rules = append(rules, r)
		}
	}
	return rules, unknown
}

func unknownTool(key string, r agent.Rule) string {
	return fmt.Sprintf("%s: unknown tool %q%s", key, r.Tool, suggest.DidYouMean(r.Tool, agent.Tools()))
}

// splitTools splits the values of a flag at the commas and spaces outside parentheses.
func splitTools(values []string) []string {
	depth := 0
	return strings.FieldsFunc(strings.Join(values, ","), func(c rune) bool {
		switch c {
		case '(':
			depth++
		case ')':
			depth--
		}
		return depth == 0 && (c == ',' || c == ' ')
	})
}
