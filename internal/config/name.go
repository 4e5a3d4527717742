package config

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const (
	maxToolName = 64
	// shortToolName leaves room for the prefix that clients add.
	shortToolName = 40
)

// ToolName returns the name of the entry's MCP tool.
func (e Entry) ToolName() string {
	switch {
	case e.Tool != "":
		return e.Tool
	case e.Alias != "" || len(e.Command) == 0:
		return ToolName(e.Alias)
	}
	program := e.Command[0][strings.LastIndexAny(e.Command[0], `/\`)+1:]
	if dot := strings.LastIndexByte(program, '.'); dot > 0 &&
		slices.Contains([]string{".exe", ".cmd", ".bat"}, strings.ToLower(program[dot:])) {
		program = program[:dot]
	}
	return ToolName("ask-" + program)
}

// ToolName returns a name that every MCP client accepts: alias itself if it is one, and otherwise
// its words in lower case. A name that loses letters on the way ends in a hash of alias, which
// keeps it apart from its neighbours.
func ToolName(alias string) string {
	invalid := func(r rune) bool { return !isWordRune(r) && r != '-' }
	if alias != "" && len(alias) <= maxToolName && !strings.ContainsFunc(alias, invalid) {
		return alias
	}
	lost := false
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		lost = lost || (invalid(r) && unicode.IsLetter(r))
		return unicode.ToLower(r)
	}, norm.NFKD.String(alias))
	words := slices.DeleteFunc(strings.FieldsFunc(plain, invalid), func(word string) bool { return word == "-" })
	name := strings.Join(words, "_")
	if name == "" {
		name, lost = "agent", true
	}
	if !lost && len(name) <= maxToolName {
		return name
	}
	sum := sha256.Sum256([]byte(alias))
	suffix := fmt.Sprintf("_%x", sum[:3])
	return strings.TrimRight(name[:min(len(name), shortToolName-len(suffix))], "-_") + suffix
}

func isWordRune(r rune) bool {
	return r == '_' || (r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)))
}

// Broken reports whether the entry has a problem that is more than a warning.
func (e Entry) Broken() bool { return anyError(e.Problems) }

func anyError(problems []Problem) bool {
	return slices.ContainsFunc(problems, func(p Problem) bool { return !p.Warning })
}
