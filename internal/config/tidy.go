package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// tidy spells keys and choices as the schema does, trims names, and reports and drops the keys
// that are unknown or repeated.
func (c *checker) tidy(n *node, s *jsonschema.Schema, trim bool) {
	if text, ok := n.value.(string); ok && trim {
		n.value = strings.TrimSpace(text)
		if choice, ok := spelling(text, choices(s)); ok {
			n.value = choice
		}
	}
	if n.kind == object {
		var known map[string]*jsonschema.Schema
		if s != nil {
			known = s.Properties
		}
		tidyKeys(c, n, known)
	}
	for _, child := range n.children {
		// These reach a program as written.
		verbatim := slices.Contains([]string{"systemPrompt", "args", "defaultArgs", "env", "default", "enum"}, child.key) ||
			(child.key == "command" && child.kind == list)
		c.tidy(child, childSchema(s, n, child.key), trim && !verbatim)
	}
}

// tidyKeys is tidy for the keys of one object. With no known keys, any key is allowed.
func tidyKeys[V any](c *checker, n *node, known map[string]V) {
	seen := make(map[string]int, len(n.children))
	n.children = slices.DeleteFunc(n.children, func(member *node) bool {
		member.key = strings.TrimSpace(member.key)
		if _, exact := known[member.key]; !exact && len(known) > 0 {
			keys := sortedKeys(known)
			key, ok := spelling(member.key, keys)
			if !ok {
				c.unknownKey(member, keys)
				return true
			}
			member.key = key
		}
		if first, repeated := seen[member.key]; repeated {
			c.fail(member.line, "%q is already set on line %d; keep one of the two", member.key, c.at(first).Line)
			return true
		}
		seen[member.key] = member.line
		return false
	})
}

func (c *checker) unknownKey(member *node, known []string) {
	hint := keyHint(member.key, known)
	if c.strict {
		c.fail(member.line, "unknown key %q%s", member.key, cmp.Or(hint, "; remove it, or see schema.json for the keys"))
	} else {
		c.warn(member.line, "unknown key %q is ignored%s", member.key, hint)
	}
}

// keyHint returns a clause that names the known key which was probably meant, or "".
func keyHint(key string, known []string) string {
	if meant := synonym(key); slices.Contains(known, meant) {
		key = meant
	}
	return suggest.DidYouMean(key, known)
}

// synonym returns our key for a word that other tools use for the same thing, or "".
func synonym(key string) string {
	switch suggest.Fold(key) {
	case "name", "agentname":
		return "alias"
	case "tools":
		return "allowedTools"
	case "agents":
		return "tools"
	case "prompt", "persona", "instructions":
		return "systemPrompt"
	case "mcpservers":
		return "mcpConfig"
	case "readonly", "permission", "permissions":
		return "access"
	case "deny", "disallow", "disallowed", "denytools", "deniedtools", "blockedtools", "disabledtools", "forbiddentools",
		"excludetools", "excludedtools":
		return "disallowedTools"
	case "disabled":
		return "enabled"
	}
	return ""
}

// spelling returns the known word that differs from word only in letter case or style.
func spelling(word string, known []string) (string, bool) {
	if len(known) == 0 {
		return "", false
	}
	word = suggest.Fold(word)
	for _, candidate := range known {
		if suggest.Fold(candidate) == word {
			return candidate, true
		}
	}
	return "", false
}

func choices(s *jsonschema.Schema) []string {
	if s == nil {
		return nil
	}
	var all []string
	for _, choice := range s.Enum {
		all = append(all, fmt.Sprint(choice))
	}
	return all
}
