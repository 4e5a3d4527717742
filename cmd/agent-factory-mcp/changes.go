package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

type changesCmd struct {
	Action string `arg:"" optional:"" default:"list" enum:"list,diff,undo,apply,branch,discard" help:"list (the default), diff, undo, apply, branch or discard."`
	ID     string `arg:"" optional:"" name:"run-id" help:"The run whose change to act on."`
	Branch string `arg:"" optional:"" help:"The name of the new branch (default agent/RUN-ID)."`
	JSON   bool   `help:"Print JSON."`
}

func (c *changesCmd) Validate() error {
	switch {
	case c.Action != "list" && c.Action != "" && c.ID == "":
		return fmt.Errorf("%s needs a RUN-ID; `changes list` shows them", c.Action)
	case c.Action == "list" && c.ID != "":
		return errors.New("list takes no RUN-ID; `changes diff RUN-ID` shows one change")
	case c.Action != "branch" && c.Branch != "":
		return fmt.Errorf("%s takes no branch name", c.Action)
	}
	return nil
}

func (c *changesCmd) Run(ctx context.Context, app *app) error {
	log := app.changes()
	switch {
	case c.Action == "list":
		return c.list(ctx, app, log)
	case c.Action == "diff":
		return c.diff(ctx, app, log)
	case app.underAgent():
		return fmt.Errorf("an agent may not %s a change; leave that to its caller", c.Action)
	}
	outcome, err := log.Act(ctx, c.Action, c.ID, c.Branch, nil)
	if err != nil {
		return err
	}
	done := render.OutcomeOf(c.Action, outcome)
	if c.JSON {
		return app.printJSON(done)
	}
	fmt.Fprintln(app.stdout, done.Message)
	return nil
}

func (a *app) changes() *changes.Log { return changes.New(a.state, a.runner, a.stateDir, a.root) }

func (c *changesCmd) list(ctx context.Context, app *app, log *changes.Log) error {
	all, err := log.List(ctx, -1)
	if err != nil {
		return err
	}
	listed := render.ChangesOf(all)
	if c.JSON {
		return app.printJSON(listed)
	}
	if len(listed) == 0 {
		fmt.Fprintf(app.stdout, "No run has changed files in %s.\n", app.root)
		return nil
	}
	rows := make([][]string, len(listed))
	for i, change := range listed {
		rows[i] = []string{change.RunID, change.At.Local().Format("Jan 02 15:04"), change.Agent, change.What(), string(change.State), change.Paths(), change.Worktree}
	}
	return app.printTable([]string{"RUN", "STARTED", "AGENT", "KIND", "STATE", "FILES", "WORKTREE"}, rows)
}

func (c *changesCmd) diff(ctx context.Context, app *app, log *changes.Log) error {
	change, err := log.Get(ctx, c.ID)
	if err != nil {
		return err
	}
	if !c.JSON && !isTerminal(app.stdout) {
		return log.Diff(ctx, change, app.stdout)
	}
	diff, err := render.DiffOf(ctx, log, change, render.Page{Size: wholeAnswer})
	if err != nil {
		return err
	}
	if c.JSON {
		return app.printJSON(diff)
	}
	fmt.Fprint(app.stdout, termtext.Visible(diff.Diff))
	return nil
}
