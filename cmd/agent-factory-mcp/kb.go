package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
)

type kbCmd struct {
	Find     kbFindCmd     `cmd:"" help:"Search every source."`
	Get      kbGetCmd      `cmd:"" help:"Show a note or task, with its link and hash."`
	Similar  kbSimilarCmd  `cmd:"" help:"Find the items most like one."`
	Create   kbCreateCmd   `cmd:"" help:"Create a note or task."`
	Update   kbUpdateCmd   `cmd:"" help:"Change a note or task."`
	Undo     kbUndoCmd     `cmd:"" help:"Take a write back."`
	Log      kbLogCmd      `cmd:"" help:"List the writes that can be undone."`
	Sources  kbSourcesCmd  `cmd:"" help:"Index the sources and show their state."`
	Projects kbProjectsCmd `cmd:"" help:"List the sources' folders, lists and repositories."`
	Clear    kbClearCmd    `cmd:"" help:"Delete this project's search index."`
	Auth     kbAuthCmd     `cmd:"" help:"Sign in to hosted sources."`
}

type kbFindCmd struct {
	Query      []string `arg:"" optional:"" help:"Keywords, a title or a question. May be left out with --status."`
	Status     string   `help:"Only items that are open, done, or in one of a source's own statuses."`
	Limit      int      `short:"n" default:"5" help:"How many hits to show, up to 50."`
	Project    string   `help:"Search only this source or project."`
	MinSources int      `placeholder:"N" help:"Keep only hits that N branches found."`
	Explain    bool     `help:"Show what each branch adds to the score."`
	Fresh      bool     `help:"Refresh the sources first."`
	knowledgeOutput
}

func (c *kbFindCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	result, err := kb.Find(ctx, knowledge.Query{
		Text: strings.Join(c.Query, " "), Status: c.Status, Limit: c.Limit, Project: c.Project, MinSources: c.MinSources, Explain: c.Explain,
		Wait: indexWait(app, c.Fresh),
	})
	if err != nil {
		return err
	}
	return c.show(app, result, result.String(), healthWarnings(result.Health))
}

type kbGetCmd struct {
	ID string `arg:"" help:"source:item, as find gives it."`
	knowledgeOutput
}

func (c *kbGetCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	task, err := kb.Get(ctx, c.ID)
	if err != nil {
		return err
	}
	return c.show(app, task, task.String(), nil)
}

type kbSimilarCmd struct {
	ID    string `arg:"" help:"source:item, as find gives it."`
	Limit int    `short:"n" default:"5" help:"How many hits to show, up to 50."`
	knowledgeOutput
}

func (c *kbSimilarCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	result, err := kb.Similar(ctx, c.ID, c.Limit, indexWait(app, false))
	if err != nil {
		return err
	}
	return c.show(app, result, result.String(), healthWarnings(result.Health))
}

type kbSourcesCmd struct {
	Fresh bool `help:"Refresh the sources, however new their copies."`
	knowledgeOutput
}

func (c *kbSourcesCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	sources, err := kb.Sources(ctx, indexWait(app, c.Fresh))
	if err != nil {
		return err
	}
	rows := [][]string{{"NAME", "TYPE", "ACCESS", "ITEMS", "INDEXED", "PROBLEM"}}
	for _, s := range sources {
		rows = append(rows, []string{s.Name, s.Type, sourceAccess(s.ReadOnly), strconv.Itoa(s.Items), formatMinute(s.IndexedAt), s.Problem})
	}
	return c.showTable(app, sources, rows, "There are no sources.")
}

type kbProjectsCmd struct{ knowledgeOutput }

func (c *kbProjectsCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	list, err := kb.Projects(ctx, indexWait(app, false))
	if err != nil {
		return err
	}
	rows := [][]string{{"ID", "NAME", "ACCESS", "ITEMS"}}
	for _, p := range list.Projects {
		rows = append(rows, []string{p.ID, p.Name, sourceAccess(p.ReadOnly), strconv.Itoa(p.Items)})
	}
	c.warn(app, healthWarnings(list.Health))
	return c.showTable(app, list, rows, "There are no projects.")
}

func sourceAccess(readOnly bool) string {
	if readOnly {
		return "read-only"
	}
	return "writable"
}

type kbClearCmd struct {
	UndoLog bool `help:"Delete the undo log too. Its writes can then never be undone."`
}

func (c *kbClearCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	cleared := "the search index"
	if c.UndoLog {
		if err := needPerson(app, "clear the undo log"); err != nil {
			return err
		}
		if err := kb.Writes().Clear(ctx); err != nil {
			return err
		}
		cleared += " and the undo log"
	}
	if err := kb.ClearIndex(ctx); err != nil {
		return err
	}
	_, err = fmt.Fprintf(app.stdout, "Cleared %s.\n", cleared)
	return err
}
