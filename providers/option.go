package providers

import (
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
)

// option is a flag followed by its values, or bare words that no flag comes before.
type option []string

func isFlag(word string) bool { return len(word) > 1 && word[0] == '-' }

// parseOptions gives each flag the words up to the next one.
func parseOptions(words []string) []option {
	var options []option
	for _, word := range words {
		if last := len(options) - 1; last < 0 || isFlag(word) {
			options = append(options, option{word})
		} else {
			options[last] = append(options[last], word)
		}
	}
	return options
}

// optionsOf returns rendered flags as options, one for each time that a flag is repeated.
func optionsOf(flags []agent.Flag) []option {
	var options []option
	for _, f := range flags {
		for i, word := range f.Argv {
			if name, _, _ := strings.Cut(word, "="); i == 0 || slices.Contains(f.Names, name) {
				options = append(options, option{word})
			} else {
				options[len(options)-1] = append(options[len(options)-1], word)
			}
		}
	}
	return options
}

// name returns the flag without any attached value, or "" for bare words.
func (o option) name() string {
	if !isFlag(o[0]) {
		return ""
	}
	name, _, _ := strings.Cut(o[0], "=")
	return name
}

func (o option) values() []string {
	if _, attached, ok := strings.Cut(o[0], "="); ok {
		return append([]string{attached}, o[1:]...)
	}
	return o[1:]
}

// spells reports whether o is the given flag in any form that a CLI's parser may accept: in camel
// case, with its value attached, or in a cluster such as -dy.
func (o option) spells(flag string) bool {
	name := o.name()
	long := strings.HasPrefix(name, "--")
	switch {
	case name == "" || long != strings.HasPrefix(flag, "--"):
		return false
	case long:
		return strings.EqualFold(strings.ReplaceAll(name, "-", ""), strings.ReplaceAll(flag, "-", ""))
	default:
		return name[1] == flag[1] || len(name) <= 4 && strings.Contains(name[1:], flag[1:])
	}
}

// merge joins an entry's options with the profile's so that each flag is passed once. fixed holds
// those of a wrapper's command line, which are passed whatever we do.
func (p *profile) merge(theirs, fixed, required, preferred []option) []string {
	clashes := func(o option, others []option) bool {
		return o.name() != "" && slices.ContainsFunc(others, func(other option) bool {
			if p.family(other.name()) != p.family(o.name()) {
				return false
			}
			return !p.among(o.name(), p.Repeatable) || slices.Equal(o.values(), other.values())
		})
	}
	var args []string
	for _, o := range theirs {
		if !clashes(o, required) {
			args = append(args, o...)
		}
	}
	for _, o := range preferred {
		if !clashes(o, theirs) && !clashes(o, fixed) {
			args = append(args, o...)
		}
	}
	for _, o := range required {
		if !clashes(o, fixed) {
			args = append(args, o...)
		}
	}
	return args
}

// fill replaces each {placeholder} of a word in one pass, so that a value is never expanded again.
// It reports false if one of them is empty. Braces around anything else are kept.
func fill(word string, values map[string]string) (string, bool) {
	var filled strings.Builder
	for {
		before, after, found := strings.Cut(word, "{")
		filled.WriteString(before)
		if !found {
			return filled.String(), true
		}
		name, rest, closed := strings.Cut(after, "}")
		value, known := values[name]
		switch {
		case !closed || !known:
			filled.WriteByte('{')
			word = after
		case value == "":
			return "", false
		default:
			filled.WriteString(value)
			word = rest
		}
	}
}

// fillAll fills each template, leaving out those with an empty placeholder.
func fillAll(values map[string]string, templates ...[]string) []option {
	var options []option
next:
	for _, template := range templates {
		var o option
		for _, word := range template {
			filled, ok := fill(word, values)
			if !ok {
				continue next
			}
			if isFlag(filled) && !isFlag(word) {
				filled = " " + filled // a space keeps a value from being read as a flag
			}
			o = append(o, filled)
		}
		if o != nil {
			options = append(options, o)
		}
	}
	return options
}
