package helpparse

import "strings"

// sectionKind is what a heading says about the rows below it.
type sectionKind int

const (
	untitled sectionKind = iota // the text above the first heading
	unknownSection
	usageSection
	nameSection
	descriptionSection
	optionSection
	argumentSection
	commandSection
	exampleSection
	otherSection // environment variables, help topics and the like
)

// section is a heading and the entries below it.
type section struct {
	kind    sectionKind
	indent  int
	entries []*entry
}

// column is where most descriptions of the section start, or 0 if none shares a line with its head.
func (s *section) column() int {
	counts := map[int]int{}
	best := 0
	for _, e := range s.entries {
		if e.inline == 0 {
			continue
		}
		if counts[e.inline]++; counts[e.inline] > counts[best] {
			best = e.inline
		}
	}
	return best
}

// headingKind classifies a heading by its words.
func headingKind(title string) sectionKind {
	if before, _, found := strings.Cut(title, "("); found && before != "" {
		title = before
	}
	words := letterRuns(title)
	if len(words) == 0 {
		return unknownSection
	}
	short := len(words) <= 3
	switch last := words[len(words)-1]; {
	case len(words) == 1 && last == "name":
		return nameSection
	case len(words) == 1 && oneOf(last, "description", "overview", "about", "summary"):
		return descriptionSection
	case oneOf(last, "example", "examples"), oneOf(words[0], "example", "examples"):
		return exampleSection
	case oneOf(last, "commands", "subcommands"), short && oneOf(last, "actions", "verbs", "groups", "subgroups"):
		return commandSection
	case anyOf(words, "options", "flags", "switches", "option"):
		return optionSection
	case len(words) == 1 && last == "topics":
		return commandSection
	case anyOf(words, "topics", "variables", "guides"):
		return otherSection
	case anyOf(words, "commands", "subcommands"), short && anyOf(words, "command", "subcommand") && !anyOf(words, "line"),
		anyOf(words, "command", "subcommand", "group") && anyOf(words, "where", "one"):
		return commandSection
	case short && anyOf(words, "arguments", "args", "positionals", "positional", "operands", "parameters"):
		return argumentSection
	case anyOf(words, "environment", "env", "aliases", "exit", "values", "formats", "columns", "fields", "keys", "version",
		"author", "authors", "copyright", "notes", "bugs", "see", "learn", "files", "types", "levels", "settings", "are", "is", "be"):
		return otherSection
	}
	return unknownSection
}

// isHeading reports whether l titles the lines below it. next is the next line that has text, and
// apart tells that l does not run on from a line of prose.
func isHeading(l, next line, apart bool) bool {
	if strings.HasSuffix(l.text, ":") {
		return !hasGap(l.text) || l.indent == 0
	}
	if hasGap(l.text) || !apart || strings.HasSuffix(l.text, `\`) || strings.IndexByte("[<{$#", l.text[0]) >= 0 {
		return false
	}
	if next.indent > l.indent || startsWithFlag(next.text) {
		title, _, _ := strings.Cut(l.text, " (")
		return !strings.HasSuffix(l.text, ".") && strings.Count(title, " ") < 8
	}
	words := strings.Count(l.text, " ") + 1
	return l.indent == 0 && words <= 4 && (isAllCaps(l.text) || hasAnySuffix(lowerASCII(l.text), "commands", "options"))
}

// usageLabel recognises a line that introduces usage, and gives what follows the label.
func usageLabel(text string) (rest string, ok bool) {
	for _, label := range []string{"usage", "synopsis", "syntax"} {
		if len(text) < len(label) || !strings.EqualFold(text[:len(label)], label) {
			continue
		}
		rest = strings.TrimLeft(text[len(label):], " ")
		if rest == "" || rest[0] == ':' {
			return strings.TrimSpace(strings.TrimPrefix(rest, ":")), true
		}
	}
	return "", hasAnySuffix(text, ". Usage:", ".  Usage:")
}
