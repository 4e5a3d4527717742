package main

import (
	"context"
	"fmt"
	"io"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

type kbCreateCmd struct {
	Title   string   `arg:""`
	Content string   `help:"The text, or - to read it from stdin."`
	Project string   `help:"A source or project. Default: the first writable source."`
	Tags    []string `help:"Tags, separated by commas."`
	Due     string   `placeholder:"DATE" help:"The due date, as YYYY-MM-DD."`
	knowledgeOutput
}

func (c *kbCreateCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	if err := fillFromStdin(app, &c.Content); err != nil {
		return err
	}
	written, err := kb.Create(ctx, source.Draft{Project: c.Project, Title: c.Title, Content: c.Content, Tags: c.Tags, DueDate: c.Due}, actor(app))
	if err != nil {
		return err
	}
	return c.show(app, written, written.String(), written.Warnings)
}

type kbUpdateCmd struct {
	ID      string    `arg:"" help:"source:item, as find gives it."`
	Title   *string   `help:"A new title."`
	Content *string   `help:"Text to replace the content, or - to read it from stdin."`
	Append  string    `help:"Lines to add at the end, or -."`
	Prepend string    `help:"Lines to add at the start, or -."`
	Tags    *[]string `help:"Tags to replace the present ones, separated by commas."`
	Due     *string   `placeholder:"DATE" help:"The due date, as YYYY-MM-DD, or empty to clear it."`
	Status  *string   `help:"open, done, or one of the source's own."`
	IfMatch string    `placeholder:"HASH" help:"Refuse unless the content still has this hash from kb get."`
	knowledgeOutput
}

func (c *kbUpdateCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	if err := fillFromStdin(app, c.Content, &c.Append, &c.Prepend); err != nil {
		return err
	}
	patch := source.Patch{Title: c.Title, Content: c.Content, Append: c.Append, Prepend: c.Prepend, Tags: c.Tags, DueDate: c.Due, Status: c.Status}
	written, err := kb.Update(ctx, c.ID, patch, c.IfMatch, actor(app))
	if err != nil {
		return err
	}
	return c.show(app, written, written.String(), written.Warnings)
}

// fillFromStdin replaces the first value that is "-" with the text on stdin.
func fillFromStdin(app *app, values ...*string) error {
	for _, value := range values {
		if value == nil || *value != "-" {
			continue
		}
		data, err := io.ReadAll(io.LimitReader(app.stdin, source.MaxContent+1))
		if err != nil {
			return err
		}
		if len(data) > source.MaxContent {
			return fmt.Errorf("stdin is over the limit of %d MiB", source.MaxContent>>20)
		}
		*value, err = textfile.Decode(data)
		return err
	}
	return nil
}

type kbUndoCmd struct {
	ActionID string `arg:"" optional:"" help:"An id from kb log. Default: the newest write not yet undone."`
	DryRun   bool   `help:"Only say what would happen."`
	Force    bool   `help:"Restore an updated item even over later edits. That is a write, which can be undone in turn."`
	knowledgeOutput
}

func (c *kbUndoCmd) Run(ctx context.Context, app *app) error {
	if c.Force {
		if err := needPerson(app, "force an undo"); err != nil {
			return err
		}
	}
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	undone, err := kb.Undo(ctx, knowledge.Undo{ActionID: c.ActionID, DryRun: c.DryRun, Force: c.Force, By: actor(app)})
	if err != nil {
		return err
	}
	return c.show(app, undone, undone.String(), undone.Warnings)
}

type kbLogCmd struct{ knowledgeOutput }

func (c *kbLogCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	actions, err := kb.Writes().Actions(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"ACTION", "WHEN", "KIND", "STATE", "ITEM", "BY"}}
	for _, a := range actions {
		rows = append(rows, []string{a.ID, formatMinute(a.At), string(a.Kind), string(a.State), a.TaskID, a.By})
	}
	return c.showTable(app, actions, rows, "Nothing has been written.")
}
