package helpparse

import (
	"slices"
	"strings"
)

// spelling is one name of a flag, with the placeholder that the page shows beside it.
type spelling struct {
	name     string
	value    string
	attached bool
	joiner   string // the sign before an attached value, unless that is =
	negation bool
	repeated bool // dots follow the name
}

// parseSpelling reads one word that starts with a dash. It gives two spellings for --[no-]name,
// and none for a pattern such as -NUM or a name that the layout cut short.
func parseSpelling(text string, negation bool) []spelling {
	dashes := "-"
	if isLong(text) {
		dashes = "--"
	}
	rest, prefix := cutOptionalPrefix(text[len(dashes):])
	end := nameLength(rest)
	name, tail := rest[:end], rest[end:]
	if dashes == "-" && hidesValue(name) {
		name, tail = name[:1], rest[1:]
	}
	if name == "" || isNamePattern(name, tail) {
		return nil
	}
	s := spelling{name: dashes + name, negation: negation}
	if letters, after, ok := cutOptionalLetters(tail); ok && dashes == "--" {
		end := nameLength(letters+after) - len(letters) // --colo[u]r
		s.name += after[:end]
		s.setTail(after[end:])
		return []spelling{{name: dashes + name + letters + after[:end]}, s}
	}
	s.setTail(tail)
	if prefix == "" {
		return []spelling{s}
	}
	return []spelling{s, {name: dashes + prefix + name, negation: oneOf(strings.Trim(prefix, "-_"), "no", "dont", "disable")}}
}

// hidesValue recognises a letter with its placeholder joined on: iSUFFIX, Idirectory.
func hidesValue(name string) bool {
	if len(name) < 4 {
		return false
	}
	if isLower(name[0]) {
		return isUpper(name[1]) && isAllCaps(name[1:])
	}
	return isUpper(name[0]) && oneOf(name[1:], "dir", "directory", "path", "file", "level", "name", "key", "arg", "num")
}

// cutOptionalPrefix splits "[no-]color" into "color" and "no-".
func cutOptionalPrefix(s string) (rest, prefix string) {
	if rest, found := strings.CutPrefix(s, "(no-)"); found {
		return rest, "no-"
	}
	prefix, rest, ok := cutOptionalLetters(s)
	if !ok {
		return s, ""
	}
	if after, dashed := strings.CutPrefix(rest, "-"); dashed {
		return after, prefix + "-"
	}
	return rest, prefix
}

// cutOptionalLetters reads the lower-case letters in square brackets at the start of s.
func cutOptionalLetters(s string) (letters, rest string, ok bool) {
	inner, opened := strings.CutPrefix(s, "[")
	letters, rest, closed := strings.Cut(inner, "]")
	return letters, rest, opened && closed && letters != "" && isLower(letters[0]) && strings.Trim(letters, lowerLetters+"-_") == ""
}

func nameLength(s string) int {
	if s != "" && strings.IndexByte(flagSymbols, s[0]) >= 0 {
		return max(len(s)-len(strings.TrimLeft(s, "#")), 1)
	}
	if s == "" || !isAlphanumeric(s[0]) {
		return 0
	}
	for i := range len(s) {
		c := s[i]
		inner := i+1 < len(s) && (c == '.' && isAlphanumeric(s[i+1]) || c == ':' && isLower(s[i+1]))
		if !isAlphanumeric(c) && c != '-' && c != '_' && c != '+' && !inner {
			return i
		}
	}
	return len(s)
}

// isNamePattern recognises what stands for many flags: --no-OPTION, --assert-<feature>, --debug-*.
func isNamePattern(name, tail string) bool {
	last := name[strings.LastIndexByte(name, '-')+1:]
	return last == "" || hasAnyPrefix(tail, "…", "*", ".<", ".*") ||
		oneOf(last, "NUM", "NUMBER", "OPTION", "FEATURE", "PACKAGE", "SIGNAL", "NAME", "XXX") ||
		!isAllCaps(name) && slices.ContainsFunc(strings.Split(name, "-"), isPlaceholderPart)
}

// isPlaceholderPart tells the KIND in --KIND-format from an abbreviation, as in --use-TLS.
func isPlaceholderPart(part string) bool {
	return isAllCaps(part) && hasAnySuffix(part, "TYPE", "KIND", "NAME", "OPTION", "FEATURE", "PACKAGE", "LANG", "LANGUAGE",
		"FORMAT", "LEVEL", "MODE", "KEY", "RULE", "TOOL", "PLUGIN", "MODULE", "WARNING", "FIELD", "CATEGORY", "XXX")
}

// setTail reads what is joined to the name.
func (s *spelling) setTail(tail string) {
	switch {
	case tail == "...", strings.HasPrefix(tail, "|"): // -v|vv|vvv
		s.repeated = true
	case tail != ":..." && strings.Trim(tail, ".,;:)'\"`") == "":
	case oneOf(tail, "{true}", "{false}", "{0}", "{1}"): // what a switch stores
		s.negation = s.negation || tail == "{false}"
	case tail[0] == '=' || tail[0] == ':' || tail[0] == ',':
		s.value, s.attached = tail[1:], true
		s.joiner = strings.Trim(tail[:1], "=")
		if s.value == "" {
			s.value = `""`
		}
	default:
		s.value, s.attached = tail, true
	}
}
