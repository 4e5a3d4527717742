package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

type listCmd struct {
	CLIs []string `arg:"" optional:"" name:"cli" sep:"none" help:"Programs to list beside the project's agents."`
	JSON bool     `help:"Print JSON."`
}

func (c *listCmd) Run(ctx context.Context, app *app) error {
	snapshot := app.registry(c.CLIs).Probed(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, problem := range snapshot.Problems {
		fmt.Fprintln(app.stderr, problem.Error())
	}
	summaries := snapshot.Summaries()
	if c.JSON {
		return app.printJSON(summaries)
	}
	if len(summaries) == 0 {
		fmt.Fprintln(app.stdout, "No agents. Install an agent CLI and run `agent-factory-mcp init`, or name a program: agent-factory-mcp list git")
		return nil
	}

	var rows [][]string
	var problems []string
	for _, s := range summaries {
		state := "ready"
		switch {
		case s.AwaitsApproval:
			state = "awaits approval"
		case !s.Available:
			state = "unavailable"
		}
		rows = append(rows, []string{s.Name, shorten(s.Command, 24), string(s.Access), app.origin(s), state, shorten(s.Description, 56)})
		for _, problem := range s.Problems {
			problems = append(problems, s.Name+": "+problem)
		}
	}
	if err := app.printTable([]string{"NAME", "COMMAND", "ACCESS", "ORIGIN", "STATE", "DESCRIPTION"}, rows); err != nil {
		return err
	}
	app.printSandbox(summaries)
	if len(problems) > 0 {
		fmt.Fprintln(app.stdout, "\nProblems:")
	}
	for _, problem := range problems {
		fmt.Fprintln(app.stdout, "  "+forReader(app.stdout, problem))
	}
	return nil
}

// origin names the files that an agent comes from, or else how it was defined.
func (a *app) origin(s registry.Summary) string {
	var files []string
	for _, file := range []string{s.File, s.OverriddenBy} {
		if below, err := filepath.Rel(a.root, file); err == nil && filepath.IsLocal(below) {
			file = below
		}
		if file != "" {
			files = append(files, file)
		}
	}
	return cmp.Or(strings.Join(files, " + "), string(s.Origin))
}
