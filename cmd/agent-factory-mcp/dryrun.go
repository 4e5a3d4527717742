package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/launch"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/run"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

func (c *askCmd) dryRun(ctx context.Context, app *app, runs *run.Runner, a *registry.Agent, req run.Request) error {
	preview, err := interruptible(ctx, func() (launch.Preview, error) { return runs.Preview(ctx, a, req) })
	if err != nil {
		return err
	}
	if c.JSON {
		return app.printJSON(preview)
	}
	words := make([]string, len(preview.Argv))
	for i, arg := range preview.Argv {
		words[i] = arg
		if arg == "" || strings.ContainsAny(arg, " \t\n\"'") {
			words[i] = strconv.Quote(arg)
		}
	}
	fmt.Fprintf(app.stdout, "command: %s\nfolder:  %s\naccess:  %s\n", strings.Join(words, " "), preview.Dir, a.Access)
	for _, name := range slices.Sorted(maps.Keys(preview.Env)) {
		fmt.Fprintf(app.stdout, "env:     %s=%s\n", name, preview.Env[name])
	}
	for _, name := range slices.Sorted(maps.Keys(preview.Files)) {
		fmt.Fprintf(app.stdout, "file %s:\n%s\n", name, indent(preview.Files[name]))
	}
	if preview.Stdin != "" {
		fmt.Fprintf(app.stdout, "stdin:\n%s\n", indent(preview.Stdin))
	}
	return nil
}

func indent(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n    ")
}
