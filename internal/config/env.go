package config

import (
	"fmt"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
)

// Environ returns base, a list of NAME=value, with the entry's env applied. References are
// looked up in base alone, so the order of the keys does not matter.
func (e Entry) Environ(base []string) ([]string, error) {
	names := sortedKeys(e.Env)
	env := environ.Without(base, names...)
	lookup := func(name string) (string, bool) { return environ.Lookup(base, name) }
	for _, name := range names {
		if e.Env[name] == nil {
			continue
		}
		value, err := Expand(*e.Env[name], lookup)
		if err != nil {
			return nil, fmt.Errorf("env.%s: %w", name, err)
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}

// Expand replaces ${VAR} and ${VAR:-default} in value. As in a shell, the default also stands in
// for an empty variable. Any other use of $ is plain text.
func Expand(value string, lookup func(string) (string, bool)) (string, error) {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(value, "${")
		reference, after, closed := strings.Cut(rest, "}")
		if !closed {
			return out.String() + value, nil
		}
		out.WriteString(before)
		value = after

		name, fallback, hasFallback := strings.Cut(reference, ":-")
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !isWordRune(r) }) {
			out.WriteString("${" + reference + "}")
			continue
		}
		text, set := lookup(name)
		if !set && !hasFallback {
			return "", fmt.Errorf("the variable %s is not set; set it where the server starts, such as under env in the MCP client's settings", name)
		}
		if text == "" {
			text = fallback
		}
		out.WriteString(text)
	}
}
