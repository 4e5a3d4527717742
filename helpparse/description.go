package helpparse

import (
	"slices"
	"strings"
)

// maxTagLength bounds the search for the end of a tag, which keeps unclosed brackets linear.
const maxTagLength = 4096

// startsWithTag recognises the notes that frameworks append to a description.
func startsWithTag(s string) bool {
	return strings.HasPrefix(s, "[") && hasAnyPrefix(s[1:], "boolean]", "string]", "number]", "array]", "count]", "required]",
		"default", "Default", "choices:", "deprecated", "alias", "env:", "env var:", "possible values:")
}

func hasTypeTag(s string) bool {
	return containsAny(s, "[boolean]", "[string]", "[number]", "[array]", "[count]")
}

// applyDescription fills in what the description says about the flag.
func applyDescription(f *Flag, text string, body []line, style pageStyle) {
	lower := lowerASCII(text)
	if value, ok := findDefault(text, lower); ok && f.Default == "" {
		f.Default = value
	}
	if !f.TakesValue {
		applyTypeTags(f, lower, style)
	}
	if !f.TakesValue && !style.needsValues && !style.typeTags && suggestsValue(*f, lower) {
		f.TakesValue, f.Guessed, f.Type = true, true, String
	}
	f.Required = f.Required || containsAny(lower, "[required]", "(required)", "; required]") || hasAnyPrefix(lower, "required:", "required.")
	f.Deprecated = containsAny(lower, "[deprecated", "(deprecated", "deprecated:", "this option is deprecated", "this flag is deprecated") ||
		strings.HasPrefix(lower, "deprecated") || strings.Contains(text, "DEPRECATED")
	f.Repeatable = f.Repeatable || saysRepeatable(lower)
	f.Default = plainDefault(f)
	if f.TakesValue && len(f.Choices) == 0 {
		f.Choices = findChoices(f, text, lower, body)
	}
	if f.Type == Integer && !isTypeName(f.ValueName) {
		f.Type = confirmInteger(f.Default, lower)
	}
	f.Description = dropTags(text)
}

// plainDefault gives a switch's default as "true" or "false", and no default as "".
func plainDefault(f *Flag) string {
	name := "--" + strings.TrimLeft(f.Default, "-")
	switch lower := lowerASCII(f.Default); {
	case f.TakesValue && oneOf(f.Default, "None", "null", "nil", "undefined") && !slices.Contains(f.Choices, f.Default):
		return ""
	case f.TakesValue:
		return f.Default
	case oneOf(lower, "false", "off", "no", "disabled"), slices.Contains(f.Negations, name):
		return "false"
	case oneOf(lower, "true", "on", "yes", "enabled"), slices.Contains(f.Names, name):
		return "true"
	}
	return ""
}

// applyTypeTags reads the type of a flag whose head shows no placeholder.
func applyTypeTags(f *Flag, lower string, style pageStyle) {
	f.Repeatable = f.Repeatable || containsAny(lower, "[array]", "[count]")
	switch {
	case containsAny(lower, "[boolean]", "[count]"):
	case containsAny(lower, "[number]", ". type: number"), !style.placeholders && isDecimal(f.Default) && !oneOf(f.Default, "0", "1"):
		f.TakesValue, f.Type = true, Number
	case containsAny(lower, "[string]", "[array]", "[choices:", ". type: string", ". one of: ", ". one or more: "),
		style.typeTags && (!oneOf(f.Default, "", "true", "false") || strings.Contains(lower, "[required]")):
		f.TakesValue, f.Type = true, String
	}
}

// confirmInteger withdraws the guess made from a placeholder such as NUM if there is no description to
// bear it out, or one that shows other values to be valid too.
func confirmInteger(defaultValue, lower string) Type {
	switch {
	case lower == "", containsAny(lower, "suffix", "+num", "+n ", "'auto'", `"auto"`, "percent"):
		return String
	case isDecimal(defaultValue) && strings.Contains(defaultValue, "."), containsAny(lower, "fraction", "floating"):
		return Number
	}
	return Integer
}

func saysRepeatable(lower string) bool {
	return containsAny(lower, "(repeatable", "repeatable)", "repeatable.", "repeatable;", ", repeatable", "multiple times", "more than once", "several times", "be repeated", "repeat for", "repeat to ",
		"repeating the", "is additive", "multiple allowed", "multiple values allowed", "(can specify multiple", "used repeatedly", "specified repeatedly") &&
		!containsAny(lower, "not be repeated", "not repeatable", "only the last", "last one", "last set", "last value", "no extra effect", "not be used more than", "not be specified m")
}

// findDefault reads "[default: x]", "(default x)", "Defaults to x." and their kin. Where the
// default is told in words, it gives none: the description still has them.
func findDefault(text, lower string) (string, bool) {
	const keyword = "default"
	found, value := false, ""
	for at, tries := 0, 0; tries < maxCues; tries++ {
		next := strings.Index(lower[at:], keyword)
		if next < 0 {
			break
		}
		start := at + next
		at = start + len(keyword)
		bracketed := start > 0 && (text[start-1] == '(' || text[start-1] == '[')
		for _, link := range []string{":", "=", " is ", "s to ", " value is ", " value:", " "} {
			if !strings.HasPrefix(lower[at:], link) || link == " " && !bracketed {
				continue
			}
			if v, ok := defaultValue(strings.TrimLeft(text[at+len(link):], " ")); ok && (bracketed || !found) {
				found, value = true, v
			}
			break
		}
	}
	return value, found
}

// defaultValue reads a quoted value, or a single word that ends its clause.
func defaultValue(s string) (string, bool) {
	if value, _, ok := cutQuoted(s); ok {
		return value, true
	}
	w := firstWord(s)
	value := strings.TrimRight(w, ".,;)]")
	ends := len(value) < len(w) || len(w) == len(s) || hasAnyPrefix(s[len(w):], " [", " (", " - ")
	if value == "" || !ends || strings.ContainsAny(value, "([") {
		return "", w == "."
	}
	return value, true
}

// cutQuoted reads the quoted text at the start of s.
func cutQuoted(s string) (inner, rest string, ok bool) {
	for _, quotes := range [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`'"}, {"‘", "’"}, {"“", "”"}} {
		after, opened := strings.CutPrefix(s, quotes[0])
		if !opened {
			continue
		}
		if end := strings.IndexAny(after[:min(len(after), maxTagLength)], quotes[1]); end >= 0 {
			return after[:end], after[end+len(quotes[0]):], true
		}
	}
	return "", s, false
}

// dropTags removes from the end of a description the tags whose content has a field of its own.
func dropTags(text string) string {
	for strings.HasSuffix(text, "]") {
		start := strings.LastIndexByte(strings.TrimSuffix(text, "[]]"), '[')
		if start < 0 || !hasAnyPrefix(text[start+1:], "boolean]", "string]", "number]", "array]", "count]", "required]", "choices:",
			"possible values:", "default: ", "default]", "aliases:", "alias:", "deprecated]") {
			break
		}
		if value, isDefault := strings.CutPrefix(text[start:], "[default: "); isDefault && value != "[]]" {
			if _, ok := defaultValue(value); !ok {
				break
			}
		}
		text = strings.TrimRight(text[:start], " ")
	}
	return text
}
