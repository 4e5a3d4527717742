package config

import (
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// agentKeys maps each key of an agent file, folded, to its key in an entry.
var agentKeys = sync.OnceValue(func() map[string]string {
	keys := map[string]string{
		"name": "alias", "agentname": "alias", "tools": "allowedTools", "prompttype": "systemPromptMode",
	}
	for key := range entrySchema().Properties {
		keys[suggest.Fold(key)] = key
	}
	delete(keys, "version")
	return keys
})

func entryKey(written string) (string, bool) {
	key, ok := agentKeys()[suggest.Fold(written)]
	return key, ok
}

// matters reports whether a key is one that we read, or looks like a restriction.
func matters(key string) bool {
	_, known := entryKey(key)
	return known || nearRestriction(key) != "" || suggest.Fold(key) == "optional"
}

// isDecoration reports whether a key is one that agent collections add for their own catalogues.
func isDecoration(key string) bool {
	return slices.Contains([]string{"color", "emoji", "category", "tags", "version", "author"}, suggest.Fold(key))
}

// nearRestriction returns the restriction that an unknown key was probably meant to be, or "".
func nearRestriction(key string) string {
	if meant := synonym(key); meant == "access" || meant == "disallowedTools" || meant == "enabled" {
		return meant
	}
	meant, _ := suggest.Closest(key, []string{
		"tools", "allowed-tools", "disallowed-tools", "access", "isolation", "enabled", "readonly", "permissionMode",
	})
	if meant == "" || !strings.EqualFold(meant[:1], key[:1]) {
		return ""
	}
	return meant
}

// asksReadOnly reports whether a field is another product's way to say access: read-only.
func asksReadOnly(f *field) bool {
	value := unquote(withoutComment(f.value))
	switch suggest.Fold(f.key) {
	case "permissionmode":
		_, near := suggest.Closest(value, []string{"plan", "read-only"})
		return near
	case "readonly":
		truth, ok := parseBool(value)
		return truth || !ok
	}
	return false
}

// unknownField reports a key that we do not read, if it may have been meant for us.
func (c *checker) unknownField(f *field) {
	folded := suggest.Fold(f.key)
	switch {
	case folded == "readonly" || folded == "permissionmode" || isDecoration(f.key) || isSubagentKey(f.key):
		checkSwallowed(f, c.warn)
	case namesBlockingEvent(f):
		c.fail(f.line, `%q looks like a hook, which would be ignored there; indent each event under "hooks"`, f.key)
	case folded == "optional":
		c.fail(f.line, `put each key under "optional:" on a line of its own`)
	case nearRestriction(f.key) != "":
		c.fail(f.line, "unknown key %q; did you mean %q?", f.key, nearRestriction(f.key))
	case folded == "mcpservers":
		c.warn(f.line, `%q is ignored; give the agent its servers under "mcp-config"`, f.key)
	case strings.HasSuffix(folded, "tools") || strings.HasPrefix(folded, "sandbox"):
		c.warn(f.line, `%q is ignored; limit the agent with "access", "tools" or "disallowed-tools"`, f.key)
	default:
		known := append(sortedKeys(entrySchema().Properties), "name", "agent-name", "prompt-type", "optional", "maxTurns", "effort", "skills", "hooks")
		if hint := suggest.DidYouMean(f.key, known); hint != "" {
			c.warn(f.line, "unknown key %q is ignored%s", f.key, hint)
			checkSwallowed(f, c.fail)
		} else {
			checkSwallowed(f, c.warn)
		}
	}
}

// checkSwallowed reports each restriction that is lost among the lines of f, a field that is
// ignored or holds prose: one that is indented, bulleted or without its colon.
func checkSwallowed(f *field, report func(line int, format string, args ...any)) {
	quoted := inExamples(append([]string{f.value}, f.more...))[1:]
	block := f.isBlock()
	for i, line := range f.more {
		nested := indentOf(line) > f.indent
		if quoted[i] || (nested && block) {
			continue
		}
		key, _, hasColon := strings.Cut(strings.TrimLeft(line, " -*"), ":")
		if !nested {
			key, _, _ = strings.Cut(key, " ")
		}
		key = strings.Trim(key, `*"' `)
		if (hasColon || !nested) && nearRestriction(key) != "" {
			report(f.line+i+1, "%q would be ignored under %q; if it is a setting, start a line with it and a colon", key, f.key)
		}
	}
}
