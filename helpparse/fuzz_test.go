package helpparse_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
)

func FuzzParse(f *testing.F) {
	for _, page := range fixtures(f) {
		f.Add(page)
	}
	for _, shape := range pageShapes {
		f.Add(shape.page(256))
	}
	f.Add("Usage: kiln [--[no-]=vent]")
	f.Fuzz(func(t *testing.T, page string) {
		help := helpparse.Parse(page).Extend("further", page[len(page)/2:])
		if help.Flags == nil || help.Positionals == nil || help.Subcommands == nil {
			t.Errorf("a list is nil: %#v", help)
		}
		seen := map[string]bool{}
		for _, flag := range help.Flags {
			checkFlag(t, flag)
			for _, name := range flag.Names {
				if seen[name] {
					t.Errorf("%s is listed twice", name)
				}
				seen[name] = true
			}
		}
		for _, command := range help.Subcommands {
			if command.Name == "" || command.Name[0] == '-' || strings.ContainsAny(command.Name, " \t\n") || seen[command.Name] {
				t.Errorf("%q is no name for a subcommand, or is listed twice", command.Name)
			}
			seen[command.Name] = true
		}
		for _, positional := range help.Positionals {
			if positional.Name == "" {
				t.Error("a positional has no name")
			}
		}
	})
}

// checkFlag asserts what callers rely on when they turn a flag into a schema and an argument.
func checkFlag(t *testing.T, f helpparse.Flag) {
	t.Helper()
	if len(f.Names) == 0 || f.Choices == nil {
		t.Errorf("no names, or nil choices: %#v", f)
	}
	for _, name := range f.Names {
		if !strings.HasPrefix(name, "-") || strings.Trim(name, "-") == "" || strings.ContainsAny(name, " \t\n=") {
			t.Errorf("%q is no name for a flag", name)
		}
	}
	for _, name := range f.Negations {
		if !slices.Contains(f.Names, name) {
			t.Errorf("the negation %s is not among %v", name, f.Names)
		}
	}
	if f.TakesValue == (f.Type == helpparse.Boolean) || !f.TakesValue && (f.OptionalValue || f.Attached || len(f.Choices) > 0) {
		t.Errorf("fields disagree on whether there is a value: %+v", f)
	}
}
