package helpparse

import (
	"cmp"
	"slices"
	"strings"
)

// maxNames bounds the spellings that one flag gathers from repeated or stacked entries.
const maxNames = 32

// flagSet holds the flags of a page in order. No name belongs to two of them.
type flagSet struct {
	list  []Flag
	index map[string]int
}

// pageStyle is what the entries of a page have in common.
type pageStyle struct {
	typeTags     bool // types are tags in descriptions: [string]
	typeNames    bool // placeholders are types: --name string
	placeholders bool // some head shows one
	needsValues  bool // some head shows one that is not optional
}

func readFlags(p *page) *flagSet {
	entries := flagEntries(p)
	var style pageStyle
	for _, e := range entries {
		style.typeTags = style.typeTags || hasTypeTag(e.description)
		for _, s := range e.spellings {
			style.typeNames = style.typeNames || isLong(s.name) && !s.attached && oneOf(s.value, "string", "strings", "int", "duration")
			style.placeholders = style.placeholders || s.value != ""
			style.needsValues = style.needsValues || s.value != "" && s.value[0] != '['
		}
	}
	set := &flagSet{list: make([]Flag, 0, len(entries)), index: make(map[string]int, 2*len(entries))}
	for _, e := range entries {
		groups := set.separate(e)
		if p.further {
			groups = keepApart(e, groups)
		}
		for _, spellings := range groups {
			f := newFlag(spellings, style)
			if p.further {
				f.Kin = kinOf(f, e)
			}
			if e.isMention() && set.has(longestName(f)) {
				continue
			}
			applyDescription(&f, e.description, e.body, style)
			set.add(f)
		}
	}
	return set
}

// separate groups the spellings of an entry into flags. Nearly always they are one flag.
func (set *flagSet) separate(e flagEntry) [][]spelling {
	s := e.spellings
	switch {
	case len(s) == 0, len(s) == 1 && s[0].name == "-#":
		return nil
	case e.distinct, len(s) > 1 && !e.separated && e.description == "" && !e.boxed && !slices.ContainsFunc(s, func(s spelling) bool { return isLong(s.name) }):
		return slices.Collect(slices.Chunk(s, 1)) // a bare list: -empty -name PATTERN -print
	case len(s) > 1 && s[0].value == "" && s[1].attached && set.takesValue(s[1].name) && isLower(strings.TrimPrefix(s[1].value+" ", "[=")[0]):
		return [][]spelling{s[:1]} // a short form for one value: -p, --style=slash
	}
	return [][]spelling{s}
}

func newFlag(spellings []spelling, style pageStyle) Flag {
	f := Flag{Type: Boolean, Choices: []string{}}
	placeholder := ""
	for _, s := range spellings {
		s = splitJoinedValue(s, spellings[len(spellings)-1])
		if slices.Contains(f.Names, s.name) {
			f.OptionalValue = f.OptionalValue || placeholder == "" && s.value != ""
		} else {
			f.Names = append(f.Names, s.name)
			if s.negation || negates(s.name, spellings) {
				f.Negations = append(f.Negations, s.name)
			}
		}
		f.Repeatable = f.Repeatable || s.repeated
		f.Attached = f.Attached || s.attached
		f.Joiner = cmp.Or(f.Joiner, s.joiner)
		if s.value != "" && (placeholder == "" || isLong(s.name)) {
			placeholder = s.value
		}
	}
	if len(f.Negations) == len(f.Names) {
		f.Negations = nil // no name is left for them to negate
	}
	switch {
	case placeholder == "count" && style.typeNames:
		f.Repeatable = true
	case placeholder != "":
		applyPlaceholder(&f, placeholder)
	}
	f.Attached, f.OptionalValue = f.Attached && f.TakesValue, f.OptionalValue && f.TakesValue
	if !f.Attached {
		f.Joiner = ""
	}
	f.Repeatable = f.Repeatable || f.Joiner == ":" && strings.Contains(placeholder, "=") // one use for each key
	return f
}

// splitJoinedValue reads -ONUM as -O with a value, given that the long name shows NUM.
func splitJoinedValue(s, long spelling) spelling {
	if len(s.name) > 3 && s.value == "" && !isLong(s.name) && s.name[2:] == long.value {
		s.name, s.value, s.attached = s.name[:2], long.value, true
	}
	return s
}

func negates(name string, spellings []spelling) bool {
	rest, found := strings.CutPrefix(strings.TrimLeft(name, "-"), "no")
	rest = strings.TrimLeft(rest, "-_")
	return found && len(rest) > 1 && slices.ContainsFunc(spellings, func(s spelling) bool { return !s.negation && strings.TrimLeft(s.name, "-") == rest })
}

func (set *flagSet) find(name string) *Flag {
	if i, ok := set.index[name]; ok {
		return &set.list[i]
	}
	return nil
}

func (set *flagSet) has(name string) bool { return set.find(name) != nil }

func (set *flagSet) takesValue(name string) bool {
	f := set.find(name)
	return f != nil && f.TakesValue
}

func longestName(f Flag) string {
	return slices.MaxFunc(f.Names, func(a, b string) int { return len(a) - len(b) })
}

// add appends f, or folds it into the earlier flag that has its longest name.
func (set *flagSet) add(f Flag) {
	at, known := set.index[longestName(f)]
	f.Names, f.Negations = slices.DeleteFunc(f.Names, set.has), slices.DeleteFunc(f.Negations, set.has)
	if known {
		if len(set.list[at].Names) >= maxNames {
			return
		}
		set.list[at].absorb(f)
	} else {
		at = len(set.list)
		set.list = append(set.list, f)
	}
	for _, name := range f.Names {
		set.index[name] = at
	}
}

// absorb adds what a second entry for the same flag shows. A flag listed as both --name and
// --name=VALUE has an optional value.
func (f *Flag) absorb(other Flag) {
	first := *f
	if other.TakesValue && !first.TakesValue {
		*f = other
	} else if other.TakesValue && !slices.Equal(first.Choices, other.Choices) {
		f.Choices = []string{}
	}
	f.Names = slices.Concat(first.Names, other.Names)
	f.Negations = slices.Concat(first.Negations, other.Negations)
	f.OptionalValue = f.OptionalValue || first.TakesValue != other.TakesValue && (f.Attached || other.TakesValue)
	f.Kin = unique(slices.Concat(first.Kin, other.Kin[:min(len(other.Kin), max(maxNames-len(first.Kin), 0))]))
	f.Description = cmp.Or(first.Description, other.Description)
}
