// Package plain turns a call on an ordinary command-line program into its arguments.
package plain

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// Tool is an ordinary program, or one subcommand of it, as callers see it. It is immutable.
type Tool struct {
	Help *helpparse.Help
	// Params holds the flags that are offered as typed arguments.
	Params   []cliargs.Param
	Warnings []string

	entry     config.Entry
	dir       string
	sub       []string
	dangerous []string
	defaults  []cliargs.Setting
}

// New returns the tool for entry's program, or for its subcommand sub, whose page is help.
// The program runs in dir.
func New(entry config.Entry, dir string, sub []string, help *helpparse.Help, dangerous []string) (*Tool, error) {
	set := cliargs.NewSet(help)
	policy, err := set.Policy(entry.DefaultArgs, entry.Expose, dangerous)
	if err != nil {
		return nil, err
	}
	return &Tool{
		Help:     help,
		Params:   params(offered(set, policy, entry, dangerous)),
		Warnings: policy.Warnings,
		entry:    entry, dir: dir, sub: sub, dangerous: dangerous, defaults: policy.Defaults,
	}, nil
}

// params names the flags as arguments. Those of the help page come first, so that a further page renames
// none of them, and they alone may take the name of an argument that a tool can do without.
func params(flags []cliargs.Flag) []cliargs.Param {
	isFurther := func(f cliargs.Flag) bool { return f.Source != "" }
	taken := []string{"args", "stdin", "subcommand", "flags"}
	own := cliargs.Params(slices.DeleteFunc(slices.Clone(flags), isFurther), taken...)
	taken = append(taken, "cwd", "background", "worktree")
	for _, p := range own {
		taken = append(taken, p.Name)
	}
	further := slices.DeleteFunc(flags, func(f cliargs.Flag) bool { return !isFurther(f) })
	return append(own, cliargs.Params(further, taken...)...)
}

// Takes reports whether one of the program's flags, or of the entry's parameters, has this name as an argument.
func (t *Tool) Takes(name string) bool {
	return slices.ContainsFunc(t.Params, func(p cliargs.Param) bool { return p.Name == name }) ||
		slices.ContainsFunc(t.entry.Parameters, func(p config.Parameter) bool { return p.Name == name })
}

// Call is what a caller asks of a Tool.
type Call struct {
	Subcommand string   `json:"subcommand"`
	Args       []string `json:"args"`
	Stdin      string   `json:"stdin"`
	// Flags holds further flags by name: the subcommand's, if there is one.
	Flags map[string]any `json:"flags"`
	// Cwd is the folder to run in, for [Tool.In].
	Cwd string `json:"cwd"`
	// Params holds the values of the arguments that the tool [Tool.Takes].
	Params map[string]any `json:"-"`
}

// Plan is a call's arguments.
type Plan struct {
	Args []string
	// Hint lists the known flags if the call used others, for when the program fails.
	Hint string
	// Note says how an argument was read, where the caller may have meant otherwise.
	Note string
	// Answer is set, in place of Args, when the call only asks for a subcommand's flags.
	Answer string
}

// HelpFunc returns the help page of a subcommand.
type HelpFunc func(sub []string) (*helpparse.Help, error)

// Plan returns the arguments for call: the entry's own, the tool's flags, any subcommand with its
// flags, and last the positionals.
func (t *Tool) Plan(call Call, help HelpFunc) (Plan, error) {
	if t.entry.Parameters != nil {
		args, err := t.fill(call.Params)
		return Plan{Args: args}, err
	}
	typed, err := cliargs.Bind(t.Params, call.Params)
	if err != nil {
		return Plan{}, err
	}
	words := strings.Fields(call.Subcommand)
	if slices.ContainsFunc(words, cliargs.LooksLikeFlag) {
		return Plan{}, fmt.Errorf("subcommand %q holds a flag; put flags in \"flags\"", call.Subcommand)
	}
	page, err := t.page(words, help)
	if err != nil {
		return Plan{}, err
	}
	set := cliargs.NewSet(page)
	if len(words) > 0 && len(page.Flags) > 0 && (call.Flags["help"] == true || call.Flags["--help"] == true) {
		// Some programs would open a manual in a pager or a browser.
		return Plan{Answer: t.describe(page)}, nil
	}
	further, err := t.furtherFlags(set, call.Flags)
	if err != nil {
		return Plan{}, err
	}
	if err := t.checkPositionals(set, call.Args, help, len(words) == 0); err != nil {
		return Plan{}, err
	}

	var plan Plan
	if slices.ContainsFunc(further, func(s cliargs.Setting) bool { return !s.Flag.Listed }) {
		plan.Hint = knownFlags(set)
	}
	if len(words) == 0 {
		typed, further = cliargs.Override(typed, further...), nil
	}
	if takesExpression(t.Help) && len(words) == 0 {
		rest, err := t.withExpression(typed, call.Args)
		plan.Args = slices.Concat(t.entry.Args, t.sub, rest)
		return plan, err
	}

	own := arranged(cliargs.Override(t.defaults, typed...))
	args := call.Args
	if !slices.ContainsFunc(own, endsOptions) {
		var ok bool
		args, plan.Note, ok = t.positionals(page, call.Args)
		if !ok {
			return Plan{}, t.refuseFlagsInArgs(call, page, help)
		}
	}
	plan.Args = slices.Concat(t.entry.Args, t.sub, cliargs.Argv(own), words, cliargs.Argv(arranged(further)), args)
	return plan, nil
}

// arranged returns settings in their order, except for the flags whose place matters.
func arranged(settings []cliargs.Setting) []cliargs.Setting {
	place := func(s cliargs.Setting) int {
		switch {
		case s.Flag.ComesFirst():
			return -1
		case s.Flag.TakesScript():
			return 1
		case endsOptions(s):
			return 2
		}
		return 0
	}
	return slices.SortedStableFunc(slices.Values(settings), func(a, b cliargs.Setting) int { return place(a) - place(b) })
}

func endsOptions(s cliargs.Setting) bool { return s.Flag.EndsOptions() && len(s.Argv) > 0 }

// describe lists the flags of a subcommand's page that a caller may set.
func (t *Tool) describe(page *helpparse.Help) string {
	set := cliargs.NewSet(page)
	policy, _ := set.Policy(nil, t.entry.Expose, t.dangerous) // New has checked the names
	lines := []string{page.Description}
	for _, flag := range offered(set, policy, t.entry, t.dangerous) {
		head := strings.TrimSpace(strings.Join(flag.Names, ", ") + " " + flag.ValueName)
		lines = append(lines, strings.TrimSpace(head+"  "+flag.Description))
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

func offered(set cliargs.Set, policy cliargs.Policy, entry config.Entry, dangerous []string) []cliargs.Flag {
	if entry.Expose != nil {
		return policy.Exposed
	}
	return slices.DeleteFunc(set.All(), set.Block(dangerous).Flag)
}

// page returns the help for the subcommand that words name. It asks only about subcommands that
// their parent lists, since an unknown word might run something. A page that cannot be had is
// empty, which matters only when it is needed to recognise a dangerous flag's aliases.
func (t *Tool) page(words []string, help HelpFunc) (*helpparse.Help, error) {
	page, path := t.Help, slices.Clone(t.sub)
	for _, word := range words {
		name, ok := listedSubcommand(page, word)
		if !ok {
			if len(page.Subcommands) > 0 {
				return &helpparse.Help{}, nil
			}
			break
		}
		path = append(path, name)
		var err error
		if page, err = help(path); err != nil {
			if len(t.dangerous) > 0 {
				return nil, fmt.Errorf("cannot check the call against security.dangerousFlags: %w", err)
			}
			return &helpparse.Help{}, nil
		}
	}
	return page, nil
}

func listedSubcommand(page *helpparse.Help, word string) (string, bool) {
	for _, sub := range page.Subcommands {
		if sub.Name == word || slices.Contains(sub.Aliases, word) {
			return sub.Name, true
		}
	}
	return "", false
}

func (t *Tool) furtherFlags(set cliargs.Set, values map[string]any) ([]cliargs.Setting, error) {
	settings, err := set.Settings(values)
	if err != nil || len(settings) == 0 {
		return nil, err
	}
	policy, err := set.Policy(nil, t.entry.Expose, t.dangerous)
	if err != nil {
		return nil, err
	}
	blocklist := set.Block(t.dangerous)
	for _, s := range settings {
		name := s.Flag.Spelling()
		switch {
		case blocklist.Flag(s.Flag):
			return nil, blocked(name)
		case cliargs.Contains(policy.Exposed, s.Flag):
		case t.entry.Expose != nil:
			return nil, fmt.Errorf("flag %s is not allowed: this tool's \"expose\" list is [%s]", name, strings.Join(t.entry.Expose, ", "))
		case !s.Flag.Listed && len(t.dangerous) > 0:
			return nil, fmt.Errorf("flag %s is not in the help, and only listed flags are allowed while security.dangerousFlags is set%s. %s",
				name, suggest.DidYouMean(name, set.Names()), knownFlags(set))
		}
		overridesDefault := slices.ContainsFunc(t.defaults, func(d cliargs.Setting) bool { return d.Flag.Is(s.Flag) })
		if s.SaysNothing() && !overridesDefault {
			return nil, errors.New(s.HowToSwitchOff())
		}
	}
	return settings, nil
}

// checkPositionals refuses dangerous flags among args, because some programs read flags even
// after "--". With mayNameSubcommand, args can also lead into a subcommand with aliases of its own.
func (t *Tool) checkPositionals(set cliargs.Set, args []string, help HelpFunc, mayNameSubcommand bool) error {
	if len(t.dangerous) == 0 || !slices.ContainsFunc(args, cliargs.LooksLikeFlag) {
		return nil
	}
	sets := []cliargs.Set{set, cliargs.NewSet(t.Help)}
	if mayNameSubcommand {
		page, err := t.page(args, help)
		if err != nil {
			return err
		}
		sets = append(sets, cliargs.NewSet(page))
	}
	for _, s := range sets {
		if i := slices.IndexFunc(args, s.Block(t.dangerous).Arg); i >= 0 {
			return blocked(args[i])
		}
	}
	return nil
}

func blocked(arg string) error {
	return errors.New(arg + " is blocked by security.dangerousFlags; call again without it")
}

func knownFlags(set cliargs.Set) string {
	if names := set.Names(); len(names) > 0 {
		return "Known flags: " + strings.Join(names, " ")
	}
	return "Its help lists no flags."
}
