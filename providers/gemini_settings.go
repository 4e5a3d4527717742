package providers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A geminiRule is a rule of a policy that the user or the project wrote.
type geminiRule struct {
	file     settingsFile
	allows   bool
	priority int64
	tools    []string
	// match holds the rule's other keys, which are passed on as written.
	match map[string]any
}

// The priorities of the written rules. Ours grant at 950 and deny at 990.
const (
	geminiFirstRank = 951
	geminiDenied    = 990
)

// geminiWrittenPolicies returns, as policy files, what the user's and the project's settings deny.
// gemini skips the project's until the folder is trusted, and the user's policies once it is given ours.
//
// A rule that allows is kept only as an exception to a denial below it, and only for tools that the
// agent has anyway. If the user's rules have exceptions, the project's get none: priorities cannot
// keep the exceptions of one from outranking the denials of the other.
func (d *draft) geminiWrittenPolicies() ([]string, error) {
	files, err := d.settingsFiles()
	if err != nil {
		return nil, err
	}
	var users, projects []geminiRule
	for _, f := range files {
		read := readGeminiSettings
		if strings.HasSuffix(f.path, ".toml") {
			read = readGeminiPolicy
		}
		rules, err := read(f)
		if err != nil {
			return nil, err
		}
		if f.folder == "" {
			users = append(users, rules...)
		} else {
			projects = append(projects, rules...)
		}
	}
	users, projects = d.withUsefulExceptions(users), d.withUsefulExceptions(projects)
	if slices.ContainsFunc(users, geminiRule.isException) {
		projects = slices.DeleteFunc(projects, geminiRule.isException)
	}

	byFile := map[string][]map[string]any{}
	for _, rule := range slices.Concat(ranked(users), ranked(projects)) {
		out := map[string]any{"decision": "allow", "priority": rule.priority, "toolName": rule.tools}
		maps.Copy(out, rule.match)
		if len(rule.tools) == 1 {
			out["toolName"] = rule.tools[0] // a rule on commands takes no list
		}
		if !rule.allows {
			out["decision"] = "deny"
			for _, tool := range rule.tools {
				d.hold(rule.file, tool)
			}
		}
		byFile[rule.file.path] = append(byFile[rule.file.path], out)
	}
	var policies []string
	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		text, err := toml.Marshal(map[string]any{"rule": byFile[path]})
		if err != nil {
			return nil, &settingsError{path, err}
		}
		policies = append(policies, string(text))
	}
	return policies, nil
}

func (r geminiRule) isException() bool { return r.allows }

// withUsefulExceptions sorts rules by priority, and keeps of those that allow only what outranks a
// denial and grants nothing new.
func (d *draft) withUsefulExceptions(rules []geminiRule) []geminiRule {
	var granted []string
	for _, rule := range d.rights.Allow {
		if rule.Pattern == "" {
			granted = append(granted, d.natives(rule.Tool)...)
		}
	}
	slices.SortStableFunc(rules, func(a, b geminiRule) int { return cmp.Compare(a.priority, b.priority) })
	var kept []geminiRule
	for _, rule := range rules {
		if rule.allows && !d.rights.Open {
			named, all := rule.tools, slices.Contains(rule.tools, "*")
			rule.tools = slices.DeleteFunc(slices.Clone(granted), func(tool string) bool { return !all && !slices.Contains(named, tool) })
		}
		outranksDenial := len(kept) > 0 && rule.priority > kept[0].priority
		if !rule.allows || (outranksDenial && len(rule.tools) > 0) {
			kept = append(kept, rule)
		}
	}
	return kept
}

// ranked moves sorted rules into the priorities between our grants and our denials. Each run of
// denials or of exceptions gets one, and the denials that nothing outranks get that of our own.
func ranked(rules []geminiRule) []geminiRule {
	priority := int64(geminiFirstRank)
	for i := range rules {
		if i > 0 && rules[i].allows != rules[i-1].allows {
			priority = min(priority+1, geminiDenied-1)
		}
		rules[i].priority = priority
	}
	for i := len(rules) - 1; i >= 0 && !rules[i].allows; i-- {
		rules[i].priority = geminiDenied
	}
	return slices.DeleteFunc(rules, func(r geminiRule) bool { return r.allows && r.priority == geminiDenied-1 })
}

func readGeminiPolicy(f settingsFile) ([]geminiRule, error) {
	var policy struct{ Rule []map[string]any }
	if err := toml.Unmarshal([]byte(f.text), &policy); err != nil {
		return nil, f.fault(fmt.Errorf("%w; correct the file", err))
	}
	var rules []geminiRule
	for _, keys := range policy.Rule {
		decision, _ := keys["decision"].(string)
		if !slices.Contains([]string{"allow", "deny", "ask_user"}, decision) {
			return nil, f.fault(errors.New(`the decision of each rule must be "allow", "deny" or "ask_user"`))
		}
		rule := geminiRule{file: f, allows: decision == "allow", tools: []string{"*"}, match: keys}
		rule.priority, _ = keys["priority"].(int64)
		switch named := keys["toolName"].(type) {
		case string:
			rule.tools = []string{named}
		case []any:
			rule.tools = nil
			for _, tool := range named {
				rule.tools = append(rule.tools, fmt.Sprint(tool))
			}
		}
		for _, key := range []string{"decision", "priority", "toolName"} {
			delete(keys, key)
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

// readGeminiSettings restates the tool lists of a settings.json as rules, in gemini's own order.
func readGeminiSettings(f settingsFile) ([]geminiRule, error) {
	const outsideCore, inCore, excluded = 1000, 1001, 1002 // above any policy's priority
	var settings struct {
		Tools        struct{ Exclude, ConfirmationRequired, Core []string }
		MCP          struct{ Excluded []string }
		ExcludeTools []string
	}
	if err := f.decode(&settings); err != nil {
		return nil, err
	}
	var rules []geminiRule
	for _, written := range slices.Concat(settings.Tools.Exclude, settings.Tools.ConfirmationRequired, settings.ExcludeTools) {
		rules = append(rules, geminiListRule(f, written, excluded))
	}
	for _, server := range settings.MCP.Excluded {
		rules = append(rules, geminiRule{file: f, priority: excluded, tools: []string{"*"}, match: map[string]any{"mcpName": server}})
	}
	if settings.Tools.Core != nil {
		rules = append(rules, geminiListRule(f, "*", outsideCore))
	}
	for _, written := range settings.Tools.Core {
		rule := geminiListRule(f, written, inCore)
		rule.allows = true
		rules = append(rules, rule)
	}
	return rules, nil
}

// geminiListRule reads an item such as write_file or ShellTool(git push) as a denial.
func geminiListRule(f settingsFile, written string, priority int64) geminiRule {
	classes := map[string]string{
		"ShellTool": "run_shell_command", "ReadFileTool": "read_file", "ReadManyFilesTool": "read_many_files", "LSTool": "list_directory",
		"GlobTool": "glob", "GrepTool": "grep_search", "WriteFileTool": "write_file", "EditTool": "replace",
		"WebFetchTool": "web_fetch", "WebSearchTool": "google_web_search",
	}
	name, command, _ := strings.Cut(strings.TrimSuffix(strings.TrimSpace(written), ")"), "(")
	name = cmp.Or(classes[name], name)
	rule := geminiRule{file: f, priority: priority, tools: []string{name}}
	if name == "run_shell_command" && command != "" {
		rule.match = map[string]any{"commandPrefix": command}
	}
	return rule
}
