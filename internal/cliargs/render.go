package cliargs

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Setting is a flag with its value, as arguments.
type Setting struct {
	Flag Flag
	// Argv is empty for a flag that is set to false and is off already.
	Argv []string
}

// With renders a JSON value for the flag: a bool, a string, a json.Number, or a list of those.
func (f Flag) With(value any) (Setting, error) {
	argv, err := f.render(value)
	if err != nil {
		return Setting{}, fmt.Errorf("flag %s %w", f.Spelling(), err)
	}
	return Setting{f, argv}, nil
}

// Detached returns Argv with each value in an argument of its own, for a program that knows no
// other form. Of the values that start with a dash, only a negative number can be passed so.
func (s Setting) Detached() ([]string, error) {
	var argv []string
	name := s.Flag.Spelling()
	for _, arg := range s.Argv {
		value, attached := strings.CutPrefix(arg, name+"=")
		if attached && LooksLikeFlag(value) && (value[1] < '0' || value[1] > '9') {
			return nil, fmt.Errorf("flag %s cannot be given %q, which could be taken for a flag", name, value)
		}
		if attached {
			argv = append(argv, name)
		}
		argv = append(argv, value)
	}
	return argv, nil
}

// Settings renders values, keyed by flag name, in a stable order.
func (s Set) Settings(values map[string]any) ([]Setting, error) {
	var settings []Setting
	for _, name := range slices.Sorted(maps.Keys(values)) {
		flag, err := s.Resolve(name)
		if err != nil {
			return nil, err
		}
		setting, err := flag.With(values[name])
		if err != nil {
			return nil, err
		}
		settings = Override(settings, setting)
	}
	return settings, nil
}

// Override returns base with each of changes in place of any setting of the same flag.
func Override(base []Setting, changes ...Setting) []Setting {
	merged := slices.Clone(base)
	for _, change := range changes {
		merged = slices.DeleteFunc(merged, func(s Setting) bool { return s.Flag.Is(change.Flag) })
		merged = append(merged, change)
	}
	return merged
}

// Argv joins the arguments of settings.
func Argv(settings []Setting) []string {
	var argv []string
	for _, s := range settings {
		argv = append(argv, s.Argv...)
	}
	return argv
}

// LooksLikeFlag reports whether a program could take arg for a flag. A lone dash means stdin.
func LooksLikeFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func (f Flag) render(value any) ([]string, error) {
	if on, ok := value.(bool); ok && (!f.TakesValue || f.OptionalValue || !f.IsCertain() || f.negated || !on && len(f.Negations) > 0) {
		if on == f.negated {
			return f.off()
		}
		return []string{f.Spelling()}, nil
	}
	if f.Source != "" && !f.TakesValue && !f.negated {
		f.Listed, f.Attached = false, !isShort(f.Spelling()) // manuals leave out placeholders
	}
	if f.negated || f.Listed && !f.TakesValue {
		if f.negated || !strings.HasPrefix(f.Spelling(), "--") || value == "true" || value == "false" {
			return nil, fmt.Errorf("takes no value; set it to true or false, not %q", fmt.Sprint(value))
		}
		// Some pages show no placeholder. Joined to the name, a value cannot be taken for anything else.
		f.Attached = true
	}
	values, err := texts(value)
	if err != nil {
		return nil, err
	}
	if f.Arity() > 1 {
		return f.grouped(values)
	}
	var argv []string
	for _, text := range values {
		pair, err := f.pair(text)
		if err != nil {
			return nil, err
		}
		argv = append(argv, pair...)
	}
	return argv, nil
}

// pair keeps the value in an argument of its own, which every program accepts, unless the page
// joins the two or the value could be taken for a flag. An optional value is passed only in the form
// that the page shows, because in the other form programs ignore it.
func (f Flag) pair(value string) ([]string, error) {
	name := f.Spelling()
	switch {
	case value == "" && f.OptionalValue:
		return []string{name}, nil
	case f.Joiner != "":
		return []string{name + f.Joiner + value}, nil
	case !f.Listed && (value == "true" || value == "false") && !isShort(name):
		return []string{name + "=" + value}, nil // a switch reads no separate value
	case value == "" && isShort(name), !f.Attached && !LooksLikeFlag(value):
		return []string{name, value}, nil
	case f.OptionalValue && !f.Attached:
		return nil, fmt.Errorf("cannot be given %q, which could be taken for a flag; write the value so that it does not start with a dash", value)
	case !isShort(name):
		return []string{name + "=" + value}, nil
	case !f.Listed:
		return nil, fmt.Errorf("is not in the help, so its value %q could be taken for a flag; use the flag's long name", value)
	case f.Attached || LooksLikeFlag(value):
		return []string{name + value}, nil
	}
	return []string{name, value}, nil
}

// Arity is how many values one use of the flag takes, as in --arg NAME VALUE.
func (f Flag) Arity() int {
	if f.Attached || f.OptionalValue || strings.ContainsAny(f.ValueName, ".,|[=:") {
		return 1
	}
	return max(1, len(strings.Fields(f.ValueName)))
}

// grouped passes values in groups of the flag's arity. A single value is passed alone, since a
// placeholder such as <file name> only looks like two.
func (f Flag) grouped(values []string) ([]string, error) {
	if len(values) == 1 {
		return f.pair(values[0])
	}
	if len(values)%f.Arity() != 0 {
		return nil, fmt.Errorf("takes its values %d at a time (%s), but got %d", f.Arity(), f.ValueName, len(values))
	}
	if i := slices.IndexFunc(values, LooksLikeFlag); i >= 0 {
		return nil, fmt.Errorf("cannot be given %q, which could be taken for a flag", values[i])
	}
	var argv []string
	for group := range slices.Chunk(values, f.Arity()) {
		argv = append(append(argv, f.Spelling()), group...)
	}
	return argv, nil
}

func texts(value any) ([]string, error) {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	values := make([]string, len(list))
	for i, item := range list {
		switch v := item.(type) {
		case string:
			values[i] = v
		case json.Number:
			values[i] = v.String()
		case bool:
			values[i] = strconv.FormatBool(v)
		default:
			return nil, fmt.Errorf("takes text, a number, true or false, or a list of those, not %v", item)
		}
	}
	return values, nil
}
