package registry

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// A rule judges a change to one field of a [config.Entry].
type rule struct {
	// key is the field's name in the config.
	key string
	// widens reports whether the change lets the tool do more. It is asked only if the field changed.
	widens func(change) bool
}

// harmless is the rule of a field that can neither run nor open anything.
var harmless = rule{widens: func(change) bool { return false }}

func anyChange(change) bool { return true }

// entryRules holds the rule of each field of a [config.Entry]. Any change to a field that is not
// listed counts as widening.
var entryRules = map[string]rule{
	"Position":      harmless,
	"Problems":      harmless,
	"Alias":         harmless,
	"Tool":          harmless,
	"Description":   harmless,
	"Disabled":      harmless,
	"ReplacePrompt": harmless,
	"Model":         harmless,
	"Timeout":       harmless,
	"MaxTurns":      harmless,
	"Effort":        harmless,
	"ResumeSession": harmless,
	"Fallback":      harmless, // a fallback with more access is skipped
	"Warm":          harmless,
	"Context":       harmless,
	"MCPConfig":     harmless, // what the file holds is in MCPServers
	"Subcommands":   harmless, // each is a tool of its own, and is judged as one
	"Access":        harmless, // the level that results from all the keys is compared instead

	"Command":      {"command", anyChange},
	"ProviderType": {"providerType", anyChange},
	"Profile":      {"profile", anyChange},
	"Args":         {"args", anyChange},
	"DefaultArgs":  {"defaultArgs", anyChange},
	"Env":          {"env", anyChange},
	"Hooks":        {"hooks", anyChange},
	"MCPServers":   {"mcpConfig", anyChange},

	"SystemPrompt":     {"systemPrompt", change.unwrapsProgram},
	"SystemPromptFile": {"systemPromptFile", change.readsPersonaOutside},
	"Expose":           {"expose", change.exposesMore},
	"Cwd":              {"cwd", change.leavesFolder},
	"ResourceDirs":     {"resourceDirs", change.addsOutsideFolder},
	"AllowedTools":     {"allowedTools", change.allowsMore},
	"DisallowedTools":  {"disallowedTools", change.deniesLess},
	"Worktree":         {"isolation", func(c change) bool { return !c.now.Worktree }},
}

// change is two versions of one entry.
type change struct {
	was, now config.Entry
	// served is the tool that was made.
	served *Agent
	root   string
	// blocksFlags reports that the config lists dangerous flags.
	blocksFlags bool
}

// widens names the keys by which next could do more than old, or returns "". A new agent, whose
// old has no name, may have what register_cli_tool would give it.
func (r *Registry) widens(b *builder, old, next definition) string {
	if old.name == "" {
		if !r.mayRegister(next.entry.Command) {
			return `"command"`
		}
		entry := config.Entry{Command: next.entry.Command}
		entry.Access = r.registeredAccess(entry)
		old = definition{name: next.name, entry: entry, sub: next.sub}
	}
	c := change{
		was: old.entry, now: next.entry, served: b.agent(old), root: r.opts.Root,
		blocksFlags: len(b.sources.config.Security.DangerousFlags) > 0,
	}
	keys := c.widenedKeys(entryRules)
	if !slices.Equal(old.sub, next.sub) {
		keys = append(keys, "subcommands")
	}
	if len(keys) == 0 && b.agent(next).Access.Exceeds(cmp.Or(c.served.Access, agent.ReadOnly)) {
		keys = append(keys, "access")
	}
	return quoteKeys(keys)
}

func (c change) widenedKeys(rules map[string]rule) []string {
	var keys []string
	for _, field := range changedFields(c.was, c.now) {
		rule, listed := rules[field]
		switch {
		case !listed:
			keys = append(keys, keyOf(field))
		case rule.widens(c):
			keys = append(keys, rule.key)
		}
	}
	return keys
}

// changedFields names the fields in which two structs differ. An empty list differs from none,
// since it can mean "allow nothing".
func changedFields[T any](a, b T) []string {
	var names []string
	other := reflect.ValueOf(b)
	for field, value := range reflect.ValueOf(a).Fields() {
		if !reflect.DeepEqual(value.Interface(), other.FieldByIndex(field.Index).Interface()) {
			names = append(names, field.Name)
		}
	}
	return names
}

// keyOf returns the config key that a field is named after.
func keyOf(field string) string { return strings.ToLower(field[:1]) + field[1:] }

// unwrapsProgram reports whether the persona is gone that made an agent of a program whose help
// does not. Without one the program takes any flag.
func (c change) unwrapsProgram() bool {
	inferred := c.served.Provider != nil && c.was.ProviderType == config.ProviderAuto && providers.ProfileName(c.was) == ""
	return inferred && c.now.SystemPrompt == ""
}

func (c change) readsPersonaOutside() bool {
	return c.now.SystemPromptFile != "" && !leadsInto(c.root, c.now.SystemPromptFile)
}

// exposesMore reports whether callers may set a flag that they could not. An ordinary program
// without a list takes every flag that is not blocked.
func (c change) exposesMore() bool {
	if c.now.Expose == nil {
		return providers.ProfileName(c.now) == ""
	}
	tookEveryFlag := c.served.Tool != nil && c.was.Expose == nil && !c.blocksFlags
	return !tookEveryFlag && len(missingFrom(c.was.Expose, c.now.Expose)) > 0
}

func (c change) leavesFolder() bool { return !leadsInto(c.served.Dir, cmp.Or(c.now.Cwd, c.root)) }

func (c change) addsOutsideFolder() bool {
	added := missingFrom(c.was.ResourceDirs, c.now.ResourceDirs)
	return slices.ContainsFunc(added, func(dir string) bool { return !leadsInto(c.served.Dir, dir) })
}

func (c change) deniesLess() bool {
	return len(missingFrom(c.now.DisallowedTools, c.was.DisallowedTools)) > 0
}

// allowsMore reports whether the tool list gained something that a comparison of access levels
// would miss. Without a list, an agent has neither the web nor MCP servers for certain.
func (c change) allowsMore() bool {
	was, now := c.was.AllowedTools, c.now.AllowedTools
	if was != nil {
		return now == nil || len(missingFrom(was, now)) > 0
	}
	return slices.ContainsFunc(now, func(tool string) bool {
		tool = strings.ToLower(tool)
		return strings.HasPrefix(tool, "web") || strings.HasPrefix(tool, "mcp") || strings.Contains(tool, "(")
	})
}

// holdSettings returns the config to serve once next has been read, and the keys whose change has to
// wait for a restart. Every setting stays as it is in old unless it is taken from next here.
func holdSettings(old, next *config.Config) (held *config.Config, waiting []string) {
	held = new(*old)
	held.Path, held.Problems = next.Path, next.Problems
	held.Tools, held.AgentDirs = next.Tools, next.AgentDirs // their entries are judged one by one

	was, now := old.Security, next.Security
	held.Security.AllowedCommands = slices.DeleteFunc(slices.Clone(now.AllowedCommands), func(command string) bool {
		return !slices.Contains(was.AllowedCommands, command)
	})
	held.Security.DangerousFlags = slices.Concat(now.DangerousFlags, missingFrom(now.DangerousFlags, was.DangerousFlags))

	for _, field := range changedFields(*held, *next) {
		waiting = append(waiting, keyOf(field))
	}
	return held, waiting
}

// leadsInto reports whether path is dir or lies below it, once links are followed.
func leadsInto(dir, path string) bool { return paths.Within(paths.Resolve(dir), paths.Resolve(path)) }
