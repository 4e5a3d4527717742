package cliargs

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// offPhrases are what a flag's description can say about switching it off.
var offPhrases = sync.OnceValue(func() (p struct{ defaultTrue, onByDefault, takesFalse *regexp.Regexp }) {
	p.defaultTrue = regexp.MustCompile(`(?i)\bdefault(s to| is|:|=)? ?true\b|\btrue by default\b`)
	p.onByDefault = regexp.MustCompile(`(?i)\b(on|enabled) by default\b|[(\[]default[)\]]|\bthis is the default(\.|$)`)
	p.takesFalse = regexp.MustCompile(`(?i)\bfalse\b`)
	return p
})

// off returns the arguments that switch the flag off, which are none if it is off already.
func (f Flag) off() ([]string, error) {
	withValue := func(value string) []string { return []string{f.Spelling() + "=" + value} }
	if len(f.Negations) > 0 {
		return f.Negations[:1:1], nil
	}
	for _, choice := range []string{"false", "off", "no", "never", "none"} {
		if slices.Contains(f.Choices, choice) {
			return f.pair(choice)
		}
	}
	switch phrases := offPhrases(); {
	case f.Default == "false":
		return nil, nil
	case f.TakesValue && (f.Default == "true" || phrases.takesFalse.MatchString(f.Description)):
		return f.pair("false")
	case f.Default == "true", phrases.defaultTrue.MatchString(f.Description):
		// A library that does not know this form stops with an error.
		return withValue("false"), nil
	case f.TakesValue && f.Default != "":
		return nil, errors.New("is " + f.Default + " by default, which false would not change; give it a value, or leave it out")
	case phrases.onByDefault.MatchString(f.Description):
		return nil, errors.New("is on by default, and the help shows no way to switch it off; set the flag that replaces it, or leave it out")
	}
	return nil, nil
}

// withNegation adds to f the --no-NAME that the page lists as a flag of its own, if there is one.
func (s Set) withNegation(f Flag) Flag {
	name := f.Spelling()
	if len(f.Negations) > 0 || isShort(name) {
		return f
	}
	negation := strings.TrimSuffix(name, bare(name)) + "no-" + bare(name)
	if slices.Contains(s.negations, negation) {
		f.Names = append(slices.Clip(f.Names), negation)
		f.Negations = []string{negation}
	}
	return f
}

// SaysNothing reports whether s is a false that passes no argument, although the flag may well be on
// by default, since the page does not list it.
func (s Setting) SaysNothing() bool { return !s.Flag.Listed && len(s.Argv) == 0 }

// HowToSwitchOff says what to write in place of a setting that [Setting.SaysNothing].
func (s Setting) HowToSwitchOff() string {
	name := bare(s.Flag.Spelling())
	return "the help does not list " + s.Flag.Spelling() + ", so false cannot switch it off; leave it out or, if it is on by default, " +
		`write "no-` + name + `": true or "` + name + `": "false", whichever the program knows`
}
