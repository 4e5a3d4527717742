package config

import (
	"strings"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// field is one key of a front matter, with the lines that belong to it.
//
// Many agent files are not valid YAML, nearly always because of their description. So the front
// matter is cut into fields first, and each is read on its own.
type field struct {
	key          string
	line, indent int
	// value is the text after the colon, and more holds the lines that follow.
	value string
	more  []string
	// unfinished marks a value that starts in a way that calls for more lines.
	unfinished bool
	// equalsSign marks "key = value", which is refused so that it cannot pass for prose.
	equalsSign bool
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// fields cuts the lines of a front matter, the first of which has the given number, into fields.
// The keys under "optional:" come out beside the others.
func (c *checker) fields(lines []string, number int) []*field {
	var all []*field
	var current *field
	quoted := inExamples(lines)
	for i, line := range lines {
		line = strings.ReplaceAll(line, "\u00a0", " ")
		line = strings.ReplaceAll(line[:indentOf(line)], "\t", "    ") + line[indentOf(line):]
		next, isKey := keyLine(line)
		text := strings.TrimSpace(line)
		switch {
		case isKey && (current == nil || current.endsAt(next, quoted[i])):
			next.line = number + i
			if next.equalsSign {
				c.fail(next.line, "write a colon after %q, not =", next.key)
			}
			current = next
			if suggest.Fold(next.key) == "optional" && next.isEmpty() {
				current = nil
			} else {
				all = append(all, next)
			}
		case current != nil:
			current.more = append(current.more, line)
		case text != "" && text[0] != '#':
			c.fail(number+i, "expected a line of the form key: value, not %.40q", text)
		}
	}
	return all
}

// keyLine reads a line that looks like the start of a field.
func keyLine(line string) (*field, bool) {
	separator := strings.IndexAny(line, ":=")
	if separator < 0 {
		return nil, false
	}
	key, value := strings.Trim(line[:separator], ` "'`), line[separator+1:]
	if key == "" || key[0] == '-' || strings.ContainsFunc(key, func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("- $.", r) }) {
		return nil, false
	}
	wellFormed := line[separator] == ':' && (value == "" || value[0] == ' ' || value[0] == '\t') &&
		!strings.Contains(key, " ")
	if !wellFormed && !matters(key) {
		return nil, false
	}
	f := &field{key: key, indent: indentOf(line), value: strings.TrimSpace(value), equalsSign: line[separator] == '='}
	f.unfinished = f.isEmpty() || f.isBlock() || leavesOpen(f.value)
	return f, true
}

// endsAt reports whether next is a field of its own, and not a line of f that looks like one.
func (f *field) endsAt(next *field, inExample bool) bool {
	prose := suggest.Fold(f.key) == "description"
	switch {
	case prose && inExample:
		return false
	case next.indent > f.indent:
		// A stray space must not turn a restriction into part of the value above it.
		return !f.unfinished && (matters(next.key) || (next.key == "hooks" && next.isEmpty()))
	case prose && next.key == "Context", prose && (next.key == "user" || next.key == "assistant"):
		return false
	case prose && unicode.IsUpper(rune(next.key[0])):
		return matters(next.key) || isDecoration(next.key) || isReadSubagentKey(next.key)
	default:
		return true
	}
}

func (f *field) isEmpty() bool { return f.value == "" || f.value[0] == '#' }

func (f *field) isBlock() bool { return strings.IndexAny(f.value, "|>") == 0 }

// leavesOpen reports whether value starts with a quote or a bracket that it does not close.
func leavesOpen(value string) bool {
	i := strings.IndexByte(`"'[{`, value[0])
	return i >= 0 && !strings.Contains(value[1:], `"']}`[i:i+1])
}

// inExamples marks the lines that lie between an <example> and its </example>.
func inExamples(lines []string) []bool {
	inside := make([]bool, len(lines))
	opened := -1
	for i, line := range lines {
		closer := strings.LastIndex(line, "</example>")
		if closer >= 0 && opened >= 0 {
			for j := opened + 1; j <= i; j++ {
				inside[j] = true
			}
			opened = -1
		}
		if strings.LastIndex(line, "<example>") > closer {
			opened = i
		}
	}
	return inside
}
