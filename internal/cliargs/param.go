package cliargs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
)

// maxParamName leaves room for a suffix within the 64 characters that clients allow.
const maxParamName = 58

// Param is a flag offered as a tool argument.
type Param struct {
	// Name is the flag's long name, changed only if it is taken or a client would refuse it.
	Name string
	Flag Flag
}

// Params names flags as tool arguments, avoiding the names in taken.
func Params(flags []Flag, taken ...string) []Param {
	used := make(map[string]bool, len(flags)+len(taken))
	for _, name := range taken {
		used[name] = true
	}
	params := make([]Param, len(flags))
	for i, flag := range flags {
		base := paramName(flag.Spelling())
		if used[base] {
			base = "flag_" + base[:min(len(base), maxParamName-len("flag_"))]
		}
		name := base
		for n := 2; used[name]; n++ {
			name = fmt.Sprintf("%s_%d", base, n)
		}
		used[name] = true
		params[i] = Param{name, flag}
	}
	return params
}

func paramName(spelling string) string {
	name := strings.Map(func(r rune) rune {
		if r > 'z' || r == ':' || r == '+' || notInFlagName(r) {
			return '_'
		}
		return r
	}, bare(spelling))
	if strings.Trim(name, "_") == "" {
		return "flag"
	}
	return name[:min(len(name), maxParamName)]
}

// Type returns the JSON type of the argument, or of its items if it is a list.
func (p Param) Type() helpparse.Type {
	switch {
	case p.Flag.Listed && !p.Flag.TakesValue:
		return helpparse.Boolean
	case !p.Flag.Listed, p.Flag.OptionalValue, len(p.Flag.Choices) > 0, p.Flag.Arity() > 1:
		return helpparse.String
	}
	return p.Flag.Type
}

// IsList reports whether the argument is a list.
func (p Param) IsList() bool { return p.Flag.TakesValue && (p.Flag.Repeatable || p.Flag.Arity() > 1) }

// MayStandAlone reports whether an empty value passes the flag without one.
func (p Param) MayStandAlone() bool { return p.Flag.OptionalValue || p.Flag.Guessed || !p.Flag.Listed }

// Bind renders the values that a caller gave for params, in the order of params.
func Bind(params []Param, values map[string]any) ([]Setting, error) {
	var settings []Setting
	for _, p := range params {
		value, ok := values[p.Name]
		if !ok {
			continue
		}
		if (!p.Flag.Listed || p.Flag.Guessed) && value == "" {
			value = true
		}
		setting, err := p.Flag.With(value)
		if err != nil {
			return nil, err
		}
		settings = append(settings, setting)
	}
	return settings, nil
}

// Contains reports whether flags includes flag, under any spelling.
func Contains(flags []Flag, flag Flag) bool { return slices.ContainsFunc(flags, flag.Is) }
