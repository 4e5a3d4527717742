package plain

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
)

// takesExpression reports whether the usage ends in "path... expression". The terms of such an
// expression look like flags with one dash, but follow the paths and are evaluated in order.
func takesExpression(page *helpparse.Help) bool {
	n := len(page.Positionals)
	return n > 1 && strings.EqualFold(page.Positionals[n-1].Name, "expression") &&
		slices.ContainsFunc(cliargs.NewSet(page).All(), cliargs.Flag.IsWord)
}

// withExpression returns the options, the paths, and then the terms in the order of the help page,
// which lists what selects a file ahead of what acts on it.
func (t *Tool) withExpression(chosen []cliargs.Setting, args []string) ([]string, error) {
	isTerm := func(s cliargs.Setting) bool { return s.Flag.IsWord() }
	paths := slices.IndexFunc(args, func(arg string) bool { return cliargs.LooksLikeFlag(arg) || arg == "(" || arg == "!" })
	switch {
	case paths < 0:
		paths = len(args)
	case t.entry.Expose != nil:
		return nil, fmt.Errorf(`%q in "args" would be read as a flag, and only those of this tool's "expose" list are allowed; give them by name`, args[paths])
	case slices.ContainsFunc(chosen, isTerm):
		return nil, errors.New(`the order of an expression matters, so give all of it in "args", or all of it as flags`)
	}

	settings, listed := cliargs.Override(t.defaults, chosen...), cliargs.NewSet(t.Help).Names()
	place := func(s cliargs.Setting) int {
		if s.Flag.Source != "" {
			return -1 // like a term that no page lists, since a test that follows an action guards nothing
		}
		return slices.Index(listed, s.Flag.Spelling())
	}
	slices.SortStableFunc(settings, func(a, b cliargs.Setting) int { return cmp.Compare(place(a), place(b)) })
	var options, terms []string
	for _, s := range settings {
		if !isTerm(s) {
			options = append(options, s.Argv...)
			continue
		}
		argv, err := s.Detached()
		if err != nil {
			return nil, err
		}
		terms = append(terms, argv...)
	}
	return slices.Concat(options, args[:paths], terms, args[paths:]), nil
}
