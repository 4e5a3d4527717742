// Package cliargs joins parsed help to JSON values: it finds flags by the names that people and
// models use, offers them as typed parameters, and renders values so that none can become a flag.
package cliargs

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
)

// Flag is a flag that a help page lists, or a guess at one that it does not.
type Flag struct {
	helpparse.Flag
	Listed bool
	// negated is set when the flag was asked for by one of its negations.
	negated bool
}

// Spelling returns the name that is passed to the program: its first long one, if it has any.
func (f Flag) Spelling() string {
	best := ""
	for _, name := range f.Names {
		if !slices.Contains(f.Negations, name) && (best == "" || rank(name) > rank(best)) {
			best = name
		}
	}
	if best == "" {
		return f.Names[0]
	}
	return best
}

func rank(name string) int {
	switch {
	case isShort(name):
		return 0
	case strings.HasPrefix(name, "--"):
		return 2
	}
	return 1
}

// Abbreviation returns the flag's name of one or two letters, if it has one beside its [Flag.Spelling].
func (f Flag) Abbreviation() string {
	for _, name := range f.Names {
		if len(name) <= len("-cp") && name != f.Spelling() && !slices.Contains(f.Negations, name) {
			return name
		}
	}
	return ""
}

// IsCertain reports whether the program's own help page shows if the flag takes a value. Any other
// flag is passed with or without one, as the caller wrote it.
func (f Flag) IsCertain() bool { return f.Listed && !f.Guessed && f.Source == "" }

// IsWord reports whether the flag is a word after a single dash, as in -name.
func (f Flag) IsWord() bool { return rank(f.Spelling()) == 1 }

// Is reports whether f and other are the same flag.
func (f Flag) Is(other Flag) bool { return f.Spelling() == other.Spelling() }

// EndsOptions reports whether the page says that whatever follows the flag's value belongs to
// something else, as what follows python's -m belongs to the module.
func (f Flag) EndsOptions() bool { return strings.Contains(f.Description, "terminates option list") }

// ComesFirst reports whether the page says that the flag has to be the first.
func (f Flag) ComesFirst() bool { return strings.Contains(f.Description, "must be the first") }

// TakesScript reports whether the flag's value is a script. A program may compile that at once, under
// the flags that it has seen so far.
func (f Flag) TakesScript() bool { return strings.HasPrefix(strings.ToLower(f.ValueName), "script") }

// Set is the flags of one help page. The zero Set lists none.
type Set struct {
	flags []helpparse.Flag
	// negations holds the switches named --no-NAME that have an entry of their own.
	negations []string
}

// NewSet returns the flags of help, which may be nil.
func NewSet(help *helpparse.Help) Set {
	if help == nil {
		return Set{}
	}
	set := Set{flags: help.Flags}
	for _, f := range help.Flags {
		for _, name := range f.Names {
			if strings.HasPrefix(bare(name), "no-") && !f.TakesValue && len(f.Negations) == 0 {
				set.negations = append(set.negations, name)
			}
		}
	}
	return set
}

// All returns the listed flags in the page's order.
func (s Set) All() []Flag {
	all := make([]Flag, len(s.flags))
	for i, f := range s.flags {
		all[i] = s.withNegation(Flag{Flag: f, Listed: true})
	}
	return all
}

// Names returns the spelling of each listed flag.
func (s Set) Names() []string {
	names := make([]string, len(s.flags))
	for i, f := range s.All() {
		names[i] = f.Spelling()
	}
	return names
}

// Resolve returns the flag that name means. The dashes are optional, and dryRun and dry_run both
// find --dry-run. A name that the page does not list is spelled in the page's style.
func (s Set) Resolve(name string) (Flag, error) {
	name = strings.TrimSpace(name)
	if f, ok := s.lookup(name); ok {
		return s.withNegation(f), nil
	}
	word := bare(name)
	if word == "" || len(name)-len(word) > 2 || strings.ContainsFunc(word, notInFlagName) {
		return Flag{}, fmt.Errorf("%q is not a flag's name; give the name alone, and its value separately", name)
	}
	if word == name {
		name = s.dashesFor(word) + word
	}
	guess := helpparse.Flag{Names: []string{name}, Attached: !isShort(name) && s.attachesValues()}
	return s.withNegation(Flag{Flag: guess}), nil
}

func (s Set) lookup(name string) (Flag, bool) {
	if name == "" {
		return Flag{}, false
	}
	matchers := []func(string) bool{
		func(n string) bool { return n == name },
		func(n string) bool { return bare(n) == name },
		func(n string) bool { return !isShort(n) && !isSingleDash(name) && fold(n) == fold(name) },
	}
	for _, matches := range matchers {
		for _, f := range s.flags {
			if i := slices.IndexFunc(f.Names, matches); i >= 0 {
				return Flag{Flag: f, Listed: true, negated: slices.Contains(f.Negations, f.Names[i])}, true
			}
		}
	}
	return Flag{}, false
}

func (s Set) dashesFor(word string) string {
	single := 0
	for _, f := range s.flags {
		for _, name := range f.Names {
			switch rank(name) {
			case 1:
				single++
			case 2:
				single--
			}
		}
	}
	if len(word) == 1 || single > 0 {
		return "-"
	}
	return "--"
}

// attachesValues reports whether --name=value is likely to be understood. It is not by a program
// whose page shows many long flags with values and never an equals sign.
func (s Set) attachesValues() bool {
	separate := 0
	for _, f := range s.All() {
		if f.TakesValue && f.Source == "" && rank(f.Spelling()) > 0 {
			if f.Attached {
				return true
			}
			separate++
		}
	}
	return separate == 0
}

func bare(name string) string { return strings.TrimLeft(name, "-") }

func isShort(name string) bool { return len(name) == 2 && name[0] == '-' }

func isSingleDash(name string) bool { return len(name)-len(bare(name)) == 1 }

// fold reduces a long name to what its kebab, snake and camel spellings share.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func notInFlagName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.:+", r)
}
