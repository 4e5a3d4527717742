package registry

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// A rule states the terms that one field of a [config.Entry] adds to the entry's approval. It is
// called with the field's value, even if that is not set.
type rule func(t *entryTerms, value reflect.Value)

// harmless is the rule of a field that can neither run, redirect nor widen anything.
func harmless(*entryTerms, reflect.Value) {}

// exact is the rule of a key that needs approval when it is set, changed or removed.
func exact(key string) rule { return whenSet(trust.Exact, key) }

// grant is the rule of a key that needs approval when it is set or changed. Of a list, each item counts alone.
func grant(key string) rule { return whenSet(trust.Grant, key) }

// limit is the rule of a restriction. It needs no approval, but to change or remove it from an
// approved entry does. Of a list, each item counts alone.
func limit(key string) rule { return whenSet(trust.Limit, key) }

func whenSet(kind trust.Kind, key string) rule {
	return func(t *entryTerms, value reflect.Value) {
		switch {
		case value.Kind() == reflect.Slice && kind != trust.Exact:
			for _, item := range value.Seq2() {
				t.add(kind, key, item.Interface())
			}
		case value.Kind() == reflect.Map && value.Len() == 0, value.IsZero():
		default:
			t.add(kind, key, value.Interface())
		}
	}
}

// method is the rule of a field whose terms depend on the rest of the entry.
func method(state func(*entryTerms)) rule { return func(t *entryTerms, _ reflect.Value) { state(t) } }

// entryRules holds the rule of each field of a [config.Entry]. A field that is not listed is exact.
var entryRules = map[string]rule{
	"OverriddenBy":  harmless,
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
	"Fallback":      harmless, // a fallback is approved by itself, and one with more access is skipped
	"Warm":          harmless,
	"Context":       harmless,
	"MCPConfig":     harmless, // what the file holds is in MCPServers
	"Subcommands":   harmless, // each is a tool of its own, and part of that tool's command
	"AllowedTools":  harmless, // the rights that result from it are stated under Access

	"ProviderType":    exact("providerType"),
	"Profile":         exact("profile"),
	"Args":            exact("args"),
	"Parameters":      exact("parameters"),
	"DefaultArgs":     exact("defaultArgs"),
	"Env":             exact("env"),
	"MCPServers":      exact("mcpConfig"),
	"DisallowedTools": limit("disallowedTools"),
	"ResourceFiles":   grant("resourceDirs"),
	"Worktree":        method((*entryTerms).isolation),

	"Verify":           exact("verify"),
	"Setup":            exact("setup"),
	"Apply":            grant("apply"),
	"Budget":           limit("budget"),
	"OutputSchema":     harmless,
	"OutputSchemaFile": method(func(t *entryTerms) { t.grantOutside("outputSchema", t.entry.OutputSchemaFile) }),

	"Position":         method((*entryTerms).agentFile),
	"Command":          method((*entryTerms).command),
	"SystemPrompt":     method((*entryTerms).persona),
	"SystemPromptFile": method((*entryTerms).personaFile),
	"Access":           method((*entryTerms).rights),
	"Expose":           method((*entryTerms).expose),
	"Hooks":            method((*entryTerms).hooks),
	"Cwd":              method((*entryTerms).cwd),
	"ResourceDirs":     method((*entryTerms).resourceDirs),
	"Sandbox":          method((*entryTerms).sandbox),
}

// terms gathers the terms of one item.
type terms struct {
	root string
	list []trust.Term
}

// add adds a term. Paths in the project are written from its root, so that a worktree of it has the same terms.
func (t *terms) add(kind trust.Kind, key string, value any, within ...string) {
	text := asText(value)
	if text == t.root {
		text = "."
	}
	const separator = string(filepath.Separator)
	text = strings.ReplaceAll(text, t.root+separator, "."+separator)
	t.list = append(t.list, trust.Term{Kind: kind, Key: key, Value: text, Within: within})
}

// asText returns a string as it is, and any other value of the config as JSON.
func asText(value any) string {
	if v := reflect.ValueOf(value); v.Kind() == reflect.String {
		return v.String()
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was read from JSON
	return strings.TrimSpace(text.String())
}

// entryTerms states what one definition asks for beyond a read-only persona on a known agent CLI,
// in the project's folders.
type entryTerms struct {
	terms
	opts    Options
	project providers.Project
	entry   config.Entry
	sub     []string
	// blocksFlags reports that the config lists dangerous flags.
	blocksFlags bool
}

// itemOf returns what a person approves of a definition.
func (b *builder) itemOf(d definition) trust.Item {
	t := &entryTerms{
		terms: terms{root: b.opts.Root}, opts: b.opts, project: b.registry.files.shallow(b.opts.Root), entry: d.entry, sub: d.sub,
		blocksFlags: len(b.config.Security.DangerousFlags) > 0,
	}
	t.apply(entryRules)
	source := d.entry.Position.String()
	if d.entry.OverriddenBy != "" {
		source += " and " + d.entry.OverriddenBy
	}
	return trust.Item{Subject: "agent " + nameKey(d.name), Source: source, Terms: t.list}
}

func (t *entryTerms) apply(rules map[string]rule) {
	for field, value := range reflect.ValueOf(t.entry).Fields() {
		if rule, listed := rules[field.Name]; listed {
			rule(t, value)
		} else {
			exact(strings.ToLower(field.Name[:1])+field.Name[1:])(t, value)
		}
	}
}

// isKnownCLI reports whether the command is the bare name of an agent CLI that has a profile.
func (t *entryTerms) isKnownCLI() bool {
	return len(t.entry.Command) == 1 && t.entry.Command[0] == providers.ProfileName(t.entry)
}

func (t *entryTerms) command() {
	if t.isKnownCLI() {
		t.add(trust.Limit, "command", t.entry.Command[0]) // each CLI holds an access level in its own way
	} else {
		t.add(trust.Exact, "command", slices.Concat(t.entry.Command, t.sub))
	}
}

// grantOutside adds a grant for a path that leads out of the project.
func (t *entryTerms) grantOutside(key, path string) {
	if path != "" && !leadsInto(t.root, path) {
		t.add(trust.Grant, key, paths.Resolve(path))
	}
}

func (t *entryTerms) agentFile() {
	if file := t.entry.Position.File; strings.EqualFold(filepath.Ext(file), ".md") {
		t.grantOutside("agent file", file)
	}
}

func (t *entryTerms) personaFile() {
	if file := t.entry.SystemPromptFile; file != "" && t.project.IsPrivate(file) {
		t.add(trust.Grant, "systemPromptFile", paths.Resolve(file))
	}
}

func (t *entryTerms) resourceDirs() {
	for _, dir := range t.entry.ResourceDirs {
		t.grantOutside("resourceDirs", dir)
	}
}

// sandbox asks for what loosens the sandbox. What tightens it is a limit.
func (t *entryTerms) sandbox() {
	s := t.entry.Sandbox
	switch {
	case s == nil:
		return
	case s.Off:
		t.add(trust.Grant, "sandbox", false)
		return
	}
	t.add(trust.Limit, "sandbox", true)
	if s.Offline {
		t.add(trust.Limit, "sandbox.network", false)
	}
	for _, path := range s.Read {
		t.add(trust.Grant, "sandbox.read", paths.Resolve(path))
	}
	for _, path := range s.Write {
		t.add(trust.Grant, "sandbox.write", paths.Resolve(path))
	}
}

// isolation is stored as true, and shown as it is written.
func (t *entryTerms) isolation() {
	if t.entry.Worktree {
		t.list = append(t.list, trust.Term{Kind: trust.Limit, Key: "isolation", Value: "true", Shown: "worktree"})
	}
}

func (t *entryTerms) hooks() {
	for _, hook := range t.entry.Hooks {
		t.add(trust.Exact, "hooks", hook.Event+" "+asText(hook))
	}
}

// cwd is a limit on an agent inside the project. To a command or its arguments it gives their meaning.
func (t *entryTerms) cwd() {
	e := t.entry
	if e.Cwd == "" || e.Cwd == t.root {
		return
	}
	kind := trust.Exact
	if leadsInto(t.root, e.Cwd) && !slices.ContainsFunc(t.list, func(term trust.Term) bool { return term.Kind == trust.Exact }) {
		kind = trust.Limit
	}
	t.add(kind, "cwd", paths.Resolve(e.Cwd))
}

// persona is a limit on a program that only its persona makes an agent. Without one it takes any flag.
func (t *entryTerms) persona() {
	if t.isUnknownProgram() && t.entry.SystemPrompt != "" {
		t.add(trust.Limit, "systemPrompt", "set")
	}
}

func (t *entryTerms) isUnknownProgram() bool { return !isAgent(t.entry) }

// everything is the value of a grant that covers all others of its key.
const everything = "*"

func (t *entryTerms) expose() {
	e := t.entry
	if e.Expose == nil && e.Parameters == nil && t.isUnknownProgram() && e.SystemPrompt == "" {
		t.add(trust.Grant, "expose", everything)
	}
	var within []string
	if !t.blocksFlags { // to name a flag also unblocks it
		within = []string{everything}
	}
	for _, flag := range e.Expose {
		if !isModelFlag(flag) {
			t.add(trust.Grant, "expose", flag, within...)
		}
	}
}

// rights states the access and the tools that result from all of the entry's keys, as far as they
// go beyond what the launch command gives any agent.
func (t *entryTerms) rights() {
	e := t.entry
	if providers.ProfileName(e) == "" {
		t.writtenRights()
		return
	}
	provider, err := providers.Bind(e, providers.Setting{DefaultAccess: t.opts.Access, MaxAccess: t.opts.MaxAccess})
	if err != nil {
		if len(e.DefaultArgs) > 0 { // without them it is sure to be unavailable, and runs nothing
			t.writtenRights()
		}
		return
	}
	rights, free := provider.Rights(), cmp.Or(t.opts.Access, agent.ReadOnly)
	if rights.Reach.Exceeds(free) {
		t.add(trust.Grant, "access", rights.Reach, string(agent.Full))
	}
	if free == agent.Full {
		return
	}
	if rights.Open {
		t.add(trust.Grant, "allowedTools", everything)
		return
	}
	freeTools := append(agent.RulesOf(free), agent.Rule{Tool: "TodoWrite"}, agent.Rule{Tool: "TaskOutput"}, agent.Rule{Tool: "TaskStop"})
	for _, tool := range rights.Allow {
		if !slices.Contains(freeTools, tool) {
			t.add(trust.Grant, "allowedTools", tool.String(), everything)
		}
	}
}

// writtenRights is for an entry whose rights no profile works out.
func (t *entryTerms) writtenRights() {
	if t.entry.Access != "" {
		t.add(trust.Exact, "access", t.entry.Access)
	}
	if t.entry.AllowedTools != nil {
		t.add(trust.Exact, "allowedTools", t.entry.AllowedTools)
	}
}

// keysOf lists the keys of terms for a message.
func keysOf(terms []trust.Term) string {
	keys := map[string]bool{}
	for _, t := range terms {
		keys[t.Key] = true
	}
	return quoteKeys(slices.Collect(maps.Keys(keys)))
}

// leadsInto reports whether path is dir or lies below it, once links are followed.
func leadsInto(dir, path string) bool { return paths.Within(paths.Resolve(dir), paths.Resolve(path)) }
