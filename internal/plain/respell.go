package plain

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
)

// refuseFlagsInArgs returns the error for a call that has flags among its positionals. It spells out
// the call that does what those words would do in a terminal, unless the tool forbids that call too.
func (t *Tool) refuseFlagsInArgs(call Call, page *helpparse.Help, help HelpFunc) error {
	culprit := call.Args[slices.IndexFunc(call.Args, t.isFlag)]
	problem := fmt.Sprintf(`%q looks like a flag, and "args" takes only positionals`, culprit)
	const otherwise = `If it is a name or text, put "--" before it in "args"`

	r := respeller{tool: t, help: help, page: page, rest: call.Args, call: call}
	r.call.Args = nil
	r.call.Flags = map[string]any{}
	r.call.Params = map[string]any{}
	maps.Copy(r.call.Flags, call.Flags)
	maps.Copy(r.call.Params, call.Params)
	err := r.read()
	if err == nil {
		_, err = t.furtherFlags(cliargs.NewSet(r.page), r.call.Flags)
	}
	if err != nil {
		return fmt.Errorf("%s; %w. %s", problem, err, otherwise)
	}
	sentences := slices.Concat([]string{problem + "; call again with " + r.String()}, r.doubts, []string{otherwise})
	return errors.New(strings.Join(sentences, ". "))
}

// A respeller sorts the words of a command line into the arguments of a call.
type respeller struct {
	tool *Tool
	help HelpFunc
	// page is the help of the subcommand that has been read so far.
	page *helpparse.Help
	// rest holds the words that are still to be read.
	rest []string
	call Call
	// doubts says where the help left the reading open.
	doubts []string
}

func (r *respeller) read() error {
	for len(r.rest) > 0 {
		word := r.next()
		var err error
		switch {
		case word == "--":
			r.rest = slices.Insert(r.rest, 0, word)
			r.keepRest()
		case r.tool.isFlag(word):
			err = r.readFlag(word)
		case len(r.call.Args) == 0 && namesSubcommand(r.page, word):
			err = r.enter(word)
		default:
			r.call.Args = append(r.call.Args, word)
			if runsCommand(r.page) {
				r.keepRest()
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *respeller) next() string {
	word := r.rest[0]
	r.rest = r.rest[1:]
	return word
}

// keepRest leaves the remaining words in args.
func (r *respeller) keepRest() {
	r.call.Args = append(r.call.Args, r.rest...)
	r.rest = nil
}

// enter goes on to a subcommand. The program's own flags become typed arguments, which go before it.
func (r *respeller) enter(subcommand string) error {
	if r.call.Subcommand == "" {
		for _, param := range r.tool.Params {
			if value, ok := r.call.Flags[param.Flag.Spelling()]; ok {
				r.call.Params[param.Name] = value
				delete(r.call.Flags, param.Flag.Spelling())
			}
		}
	}
	r.call.Subcommand = strings.TrimSpace(r.call.Subcommand + " " + subcommand)
	var err error
	r.page, err = r.tool.page(strings.Fields(r.call.Subcommand), r.help)
	return err
}

func (r *respeller) readFlag(word string) error {
	set := cliargs.NewSet(r.page)
	name, value, attached := strings.Cut(word, "=")
	flag, err := set.Resolve(name)
	if !flag.Listed && r.readCluster(set, word) {
		return nil
	}
	switch {
	case err != nil:
		return err
	case attached && flag.Listed && !flag.TakesValue && (value == "true" || value == "false"):
		r.set(flag, name, value == "true")
	case attached:
		r.set(flag, name, value)
	case flag.Listed:
		r.readValues(flag, name)
	default:
		r.guessValue(flag, name)
	}
	return nil
}

// readCluster reads a word such as -rn or -n5, if the page lists each of its letters as a flag.
func (r *respeller) readCluster(set cliargs.Set, word string) bool {
	var flags []cliargs.Flag
	value := ""
	for i := 1; i < len(word) && value == ""; i++ {
		flag, err := set.Resolve("-" + word[i:i+1])
		if err != nil || !flag.Listed {
			return false
		}
		flags = append(flags, flag)
		if flag.TakesValue {
			value = word[i+1:]
		}
	}
	for _, flag := range flags {
		if flag.TakesValue && value != "" {
			r.set(flag, flag.Spelling(), value)
		} else {
			r.readValues(flag, flag.Spelling())
		}
	}
	return true
}

// readValues takes as many words as a listed flag needs.
func (r *respeller) readValues(flag cliargs.Flag, name string) {
	standsAlone := flag.OptionalValue && (flag.Attached || !r.atValue())
	if !flag.TakesValue || standsAlone || len(r.rest) == 0 {
		r.set(flag, name, true)
		return
	}
	for range min(flag.Arity(), len(r.rest)) {
		r.set(flag, name, r.next())
	}
	if flag.EndsOptions() {
		r.keepRest()
	}
}

func (r *respeller) atValue() bool { return len(r.rest) > 0 && !cliargs.LooksLikeFlag(r.rest[0]) }

// guessValue decides whether the next word belongs to a flag that the page does not list.
func (r *respeller) guessValue(flag cliargs.Flag, name string) {
	if !r.atValue() || isNumber(name) || strings.HasPrefix(r.rest[0], "./") || r.tool.exists(r.rest[0]) {
		r.set(flag, name, true)
		return
	}
	word := r.rest[0]
	// A positional seldom stands between two flags, unless it starts another command.
	beforeFlag := len(r.rest) > 1 && r.tool.isFlag(r.rest[1]) && !runsCommand(r.page)
	if isNumber(word) || beforeFlag || flag.IsWord() {
		r.set(flag, name, r.next())
		r.doubts = append(r.doubts, fmt.Sprintf(`If %s takes no value, set it to true and move %q to "args"`, name, word))
		return
	}
	r.set(flag, name, true)
	r.doubts = append(r.doubts, fmt.Sprintf(`If %q is the value of %s, move it there`, word, name))
}

// set records a value, under the name that was written if that negates the flag.
func (r *respeller) set(flag cliargs.Flag, name string, value any) {
	if !slices.Contains(flag.Negations, name) {
		name = flag.Spelling()
	}
	switch earlier := r.call.Flags[name].(type) {
	case string:
		value = []any{earlier, value}
	case []any:
		value = slices.Concat(earlier, []any{value})
	}
	r.call.Flags[name] = value
}

// String returns the call's arguments as JSON. It leaves out the text of stdin, which can be long.
func (r *respeller) String() string {
	arguments := maps.Clone(r.call.Params)
	if r.call.Subcommand != "" {
		arguments["subcommand"] = r.call.Subcommand
	}
	if len(r.call.Flags) > 0 {
		arguments["flags"] = r.call.Flags
	}
	if len(r.call.Args) > 0 {
		arguments["args"] = r.call.Args
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(arguments) // every value came from JSON
	if r.call.Stdin != "" {
		return strings.TrimSpace(text.String()) + ` and the same "stdin"`
	}
	return strings.TrimSpace(text.String())
}
