package helpparse

import (
	"cmp"
	"slices"
	"strings"
)

// Extend returns h with the flags that a further page about the same command adds, such as its
// manual page. Their Source is source. What h says of a flag stands, except that the page may
// supply a missing description or show that the flag can be repeated.
//
// Subcommands are added only if h has some and the page is no manual, whose lists of commands hold
// much else.
func (h Help) Extend(source, text string) Help {
	lines := normalise(text)
	page := splitPage(lines)
	page.further = true
	more := read(page)

	h.Description = cmp.Or(h.Description, more.Description)
	h.Flags = extendFlags(h.Flags, slices.Concat(more.Flags, flagsInProse(lines)), source)
	if len(h.Subcommands) > 0 && !page.manual {
		set := commandSet{known: map[string]bool{}}
		for _, c := range h.Subcommands {
			set.add(c)
		}
		for _, c := range more.Subcommands {
			c.Source = source
			set.add(c)
		}
		h.Subcommands = set.list
	}
	return h
}

func extendFlags(known, more []Flag, source string) []Flag {
	set := flagSet{list: make([]Flag, 0, len(known)+len(more)), index: map[string]int{}}
	for _, f := range known {
		set.add(f.clone())
	}
	for _, f := range more {
		var shared []string
		for _, name := range f.Names {
			if earlier := set.find(name); earlier != nil {
				shared = append(shared, name)
				earlier.Description = cmp.Or(earlier.Description, f.Description)
				earlier.Repeatable = earlier.Repeatable || earlier.TakesValue && f.Repeatable
			}
		}
		f.Names = slices.DeleteFunc(f.Names, set.has)
		if len(f.Names) == 0 {
			continue
		}
		f.Negations = slices.DeleteFunc(f.Negations, set.has)
		if len(f.Negations) == len(f.Names) { // the flag that they negate is known
			f = Flag{Names: f.Names, Type: Boolean, Choices: []string{}, Description: f.Description, Kin: f.Kin}
		}
		f.Source, f.Kin, f.Required = source, append(f.Kin, shared...), false
		set.add(f)
	}
	return set.list
}

// flagsInProse finds the flags of a page that gives each a paragraph: "The -deps flag causes ...".
func flagsInProse(lines []line) []Flag {
	var flags []Flag
	for _, l := range lines {
		rest, found := strings.CutPrefix(l.text, "The ")
		word, said, _ := strings.Cut(rest, " ")
		if !found || !startsWithFlag(word) || !hasAnyPrefix(said, "flag ", "option ") || l.indent > 0 {
			continue
		}
		if spellings := parseSpelling(word, false); len(spellings) == 1 {
			f := newFlag(spellings, pageStyle{})
			f.Description = l.text
			flags = append(flags, f)
		}
	}
	return flags
}

func (f Flag) clone() Flag {
	f.Names, f.Negations = slices.Clone(f.Names), slices.Clone(f.Negations)
	return f
}

// keepApart splits the flags of an entry so that each has one name, with its negation and the short
// name next to it. A manual heads one paragraph with --author and --committer as readily as with two
// synonyms, and a name that is passed as it was written keeps its meaning in both cases.
func keepApart(e flagEntry, groups [][]spelling) [][]spelling {
	if e.example {
		return nil
	}
	var apart [][]spelling
	for _, group := range groups {
		first := len(apart)
		for i, s := range group {
			at := slices.IndexFunc(apart[first:], s.repeats)
			last := len(apart) - 1
			startsPair := s.isShort() && i+1 < len(group) // the long name that follows is its own
			switch {
			case at >= 0:
				apart[first+at] = append(apart[first+at], s)
			case last >= first && !startsPair && s.completes(apart[last]):
				apart[last] = append(apart[last], s)
			default:
				apart = append(apart, []spelling{s})
			}
		}
	}
	return apart
}

// repeats reports whether s is a name of flag again, or its negation.
func (s spelling) repeats(flag []spelling) bool {
	return negates(s.name, flag) || slices.ContainsFunc(flag, func(other spelling) bool { return other.name == s.name })
}

// completes reports whether s is the opposite of flag, or the long or short name that flag lacks.
func (s spelling) completes(flag []spelling) bool {
	return s.negation || !slices.ContainsFunc(flag, func(other spelling) bool { return other.isShort() == s.isShort() })
}

func (s spelling) isShort() bool { return len(s.name) == len("-x") }

// kinOf returns the names in e that are not f's.
func kinOf(f Flag, e flagEntry) []string {
	var kin []string
	for _, s := range e.spellings {
		if !slices.Contains(f.Names, s.name) {
			kin = append(kin, s.name)
		}
	}
	return kin
}
