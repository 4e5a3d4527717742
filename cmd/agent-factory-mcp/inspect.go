package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

type inspectCmd struct {
	Command string   `arg:"" name:"cmd" help:"A program's name or path, or a quoted command line."`
	Sub     []string `arg:"" optional:"" sep:"none" help:"A subcommand of it."`
	Stdin   bool     `help:"Parse the help page on stdin, and run nothing."`
	JSON    bool     `help:"Print JSON."`
}

// inspection is a parsed page, with how the program would be driven as an agent.
type inspection struct {
	*helpparse.Help
	Profile  string               `json:"profile,omitempty"`
	Inferred *providers.Inference `json:"inferred,omitempty"`
}

func (c *inspectCmd) Run(ctx context.Context, app *app) error {
	command, err := registry.CommandLine(c.Command)
	if err != nil {
		return err
	}
	first, help, err := c.read(ctx, app, command)
	if err != nil {
		return err
	}
	found := inspection{Help: help, Profile: providers.ProfileName(config.Entry{Command: command})}
	if inference, ok := providers.Infer(first, false); ok && found.Profile == "" {
		found.Inferred = &inference
	}
	if c.JSON {
		return app.printJSON(found)
	}
	return found.print(app)
}

// read returns the program's first page, which decides whether it is an agent, and all that it says.
func (c *inspectCmd) read(ctx context.Context, app *app, command []string) (first, whole *helpparse.Help, err error) {
	if c.Stdin {
		first, err = c.readStdin(ctx, app)
		return first, first, err
	}
	program, err := discover.Find(command, app.root, app.env)
	if err != nil {
		return nil, nil, err
	}
	whole, err = app.prober.Describe(ctx, program, app.env, c.Sub...)
	if err != nil {
		return nil, nil, err
	}
	first, ok := app.prober.Cached(program, c.Sub...)
	if !ok { // it has only a manual
		first = &helpparse.Help{}
	}
	return first, whole, nil
}

func (c *inspectCmd) readStdin(ctx context.Context, app *app) (*helpparse.Help, error) {
	const maxPage = 1 << 20
	data, err := readInput(ctx, app.stdin, maxPage)
	if err != nil {
		return nil, err
	}
	if len(data) > maxPage {
		return nil, fmt.Errorf("the help page of %s on stdin is larger than the limit of 1 MiB", c.Command)
	}
	page, err := textfile.Decode(data)
	return new(helpparse.Parse(page)), err
}

func (in inspection) print(app *app) error {
	const width, firstPage = 70, "help"
	fmt.Fprintln(app.stdout, cmp.Or(oneLine(in.Description), "(no description)"))
	var flags, positionals, subcommands [][]string
	for _, f := range in.Flags {
		flags = append(flags, []string{strings.Join(f.Names, ", "), valueOf(f), shorten(f.Default, 20), cmp.Or(f.Source, firstPage), shorten(f.Description, width)})
	}
	for _, p := range in.Positionals {
		positionals = append(positionals, []string{p.Name, marks(map[string]bool{"required": p.Required, "repeatable": p.Repeatable}), shorten(p.Description, width)})
	}
	for _, s := range in.Subcommands {
		subcommands = append(subcommands, []string{s.Name, cmp.Or(s.Source, firstPage), shorten(s.Description, width)})
	}
	for _, table := range []struct {
		header []string
		rows   [][]string
	}{
		{[]string{"FLAG", "VALUE", "DEFAULT", "FROM", "DESCRIPTION"}, flags},
		{[]string{"POSITIONAL", "USE", "DESCRIPTION"}, positionals},
		{[]string{"SUBCOMMAND", "FROM", "DESCRIPTION"}, subcommands},
	} {
		if len(table.rows) == 0 {
			continue
		}
		fmt.Fprintln(app.stdout)
		if err := app.printTable(table.header, table.rows); err != nil {
			return err
		}
	}
	a := in.Inferred
	switch {
	case in.Profile != "":
		fmt.Fprintf(app.stdout, "\nServed as an agent, through the built-in %s profile.\n", in.Profile)
	case a != nil:
		fmt.Fprintf(app.stdout, "\nInferred to be an agent (unrestricted):\n  prompt:          %s\n  model:           %s\n  system prompt:   %s\n  non-interactive: %s\n",
			a.Prompt, cmp.Or(a.Model, "none"), cmp.Or(a.SystemPrompt, "ahead of the prompt"), cmp.Or(a.NonInteractive, "none"))
	default:
		fmt.Fprintln(app.stdout, "\nServed as an ordinary program (unrestricted).")
	}
	return nil
}

func valueOf(f helpparse.Flag) string {
	value := string(f.Type)
	if len(f.Choices) > 0 {
		value = shorten(strings.Join(f.Choices, "|"), 40)
	}
	if notes := marks(map[string]bool{"guessed": f.Guessed, "optional": f.OptionalValue, "repeatable": f.Repeatable, "required": f.Required, "deprecated": f.Deprecated}); notes != "" {
		value += " (" + notes + ")"
	}
	return value
}

// marks lists the words that apply.
func marks(applies map[string]bool) string {
	var words []string
	for word, on := range applies {
		if on {
			words = append(words, word)
		}
	}
	slices.Sort(words)
	return strings.Join(words, ", ")
}
