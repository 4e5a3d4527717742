package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/session"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

type runsCmd struct {
	ID     string `arg:"" optional:"" name:"run-id" help:"Show this run in full."`
	Limit  uint16 `default:"20" placeholder:"N" help:"How many runs to list (default 20)."`
	Totals bool   `xor:"mode" help:"Show totals for each agent."`
	Clear  bool   `xor:"mode" help:"Delete this project's runs, conversations and checkpoints. Worktrees are kept."`
	Follow bool   `xor:"mode" help:"Follow the run to its end, and then exit as ask would."`
	Cancel bool   `xor:"mode" help:"Cancel the run, whichever server holds it."`
	Agent  string `placeholder:"NAME" help:"Only this agent's runs."`
	Since  string `placeholder:"WHEN" help:"Only runs since a date (2026-12-01), a time, or a while ago (2h, 7d)."`
	JSON   bool   `help:"Print JSON."`
}

func (c *runsCmd) Validate() error {
	if c.ID != "" && (c.Totals || c.Clear) {
		return fmt.Errorf("--totals and --clear apply to all runs; leave out %s", c.ID)
	}
	if c.ID == "" && (c.Follow || c.Cancel) {
		return errors.New("--follow and --cancel need a RUN-ID")
	}
	if (c.ID != "" || c.Clear) && (c.Agent != "" || c.Since != "") {
		return errors.New("--agent and --since apply to the list and to --totals")
	}
	_, err := c.filter()
	return err
}

func (c *runsCmd) filter() (history.Filter, error) {
	filter := history.Filter{Agent: c.Agent}
	since := strings.TrimSpace(c.Since)
	if since == "" {
		return filter, nil
	}
	if count, isDays := strings.CutSuffix(since, "d"); isDays {
		if days, err := strconv.Atoi(count); err == nil && days >= 0 {
			filter.Since = time.Now().AddDate(0, 0, -days)
			return filter, nil
		}
	}
	if ago, err := time.ParseDuration(since); err == nil && ago >= 0 {
		filter.Since = time.Now().Add(-ago)
		return filter, nil
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04", time.RFC3339} {
		if at, err := time.ParseInLocation(layout, since, time.Local); err == nil {
			filter.Since = at
			return filter, nil
		}
	}
	return filter, fmt.Errorf("--since %q is not a date such as 2026-12-01, or a while such as 2h or 7d", c.Since)
}

// follow waits for the end of a run, which it first cancels if asked to.
func (c *runsCmd) follow(ctx context.Context, app *app, log *history.Log) error {
	jobs := job.NewQueue(log, 1, slog.Default())
	defer jobs.Close()
	if c.Cancel {
		if err := jobs.Cancel(ctx, c.ID); err != nil {
			return err
		}
	}
	jobs.Follow(ctx, c.ID, func(step string) { fmt.Fprintln(app.stderr, oneLine(step)) })
	result, err := render.PageOf(ctx, jobs, c.ID, render.Page{Size: wholeAnswer})
	if err != nil {
		return err
	}
	err = app.finishWith(result, c.JSON)
	if c.Cancel && errors.Is(err, errReported) {
		return nil
	}
	return err
}

func (c *runsCmd) Run(ctx context.Context, app *app) error {
	log := history.New(app.state, app.root)
	filter, _ := c.filter() // Validate has checked it
	switch {
	case c.Clear:
		if err := session.New(app.state, app.root).Clear(ctx); err != nil {
			return err
		}
		if err := errors.Join(app.changes().Clear(ctx), log.Clear(ctx)); err != nil {
			return err
		}
		fmt.Fprintf(app.stdout, "Deleted the runs and conversations of %s.\n", app.root)
		return nil
	case c.Totals:
		return c.showTotals(ctx, app, log, filter)
	case c.Follow || c.Cancel:
		return c.follow(ctx, app, log)
	case c.ID != "":
		return c.showOne(ctx, app, log)
	}

	stored, err := log.List(ctx, filter, 0, int(c.Limit))
	if err != nil {
		return err
	}
	runs := make([]render.Record, len(stored))
	for i, r := range stored {
		runs[i] = render.RecordOf(r, nil)
	}
	if c.JSON {
		return app.printJSON(runs)
	}
	if len(runs) == 0 {
		fmt.Fprintf(app.stdout, "No runs in %s yet.\n", app.root)
		return nil
	}
	rows := make([][]string, len(runs))
	for i, r := range runs {
		rows[i] = []string{
			r.RunID, r.Started.Local().Format("Jan 02 15:04"), r.Agent, string(r.Status), render.Elapsed(r.DurationMS),
			tokensOf(r.Usage), costOf(r.Usage), shorten(r.Prompt, 40),
		}
	}
	return app.printTable([]string{"RUN", "STARTED", "AGENT", "STATUS", "TIME", "TOKENS", "COST", "PROMPT"}, rows)
}

func (c *runsCmd) showOne(ctx context.Context, app *app, log *history.Log) error {
	stored, err := log.Get(ctx, c.ID, 0, wholeAnswer)
	if err != nil {
		return err
	}
	events, err := log.Events(ctx, c.ID, 0)
	if err != nil {
		return err
	}
	r := render.RecordOf(stored, events)
	if c.JSON {
		return app.printJSON(r)
	}
	fmt.Fprintf(app.stdout, "%s %s\nagent:   %s\nstarted: %s\ntime:    %s\ntokens:  %s\ncost:    %s\n",
		r.Status, r.IDs(), r.Agent, r.Started.Local().Format(time.DateTime), render.Elapsed(r.DurationMS), tokensOf(r.Usage), costOf(r.Usage))
	for _, id := range r.Members {
		fmt.Fprintln(app.stdout, "member: ", id)
	}
	for _, remark := range r.Remarks() {
		fmt.Fprintln(app.stdout, termtext.Visible(remark))
	}
	for _, part := range [][2]string{{"prompt", r.Prompt}, {"activity", r.Activity()}, {"error", r.Error}, {"stderr", r.UnsaidStderr()}, {"answer", r.Answer}} {
		if part[1] != "" {
			fmt.Fprintf(app.stdout, "\n%s:\n%s\n", part[0], indent(termtext.Visible(part[1])))
		}
	}
	return nil
}

func (c *runsCmd) showTotals(ctx context.Context, app *app, log *history.Log, filter history.Filter) error {
	stored, err := log.Totals(ctx, filter)
	if err != nil {
		return err
	}
	totals := make([]render.Total, len(stored))
	for i, t := range stored {
		totals[i] = render.TotalOf(t)
	}
	if c.JSON {
		return app.printJSON(totals)
	}
	rows := make([][]string, len(totals))
	for i, t := range totals {
		rows[i] = []string{t.Agent, strconv.Itoa(t.Runs), strconv.Itoa(t.Failed), render.Elapsed(t.DurationMS), tokensOf(t.Usage), costOf(t.Usage)}
	}
	return app.printTable([]string{"AGENT", "RUNS", "FAILED", "TIME", "TOKENS", "COST"}, rows)
}

func tokensOf(u agent.Usage) string {
	if u.InputTokens+u.OutputTokens == 0 {
		return "-"
	}
	return fmt.Sprintf("%d in, %d out", u.InputTokens, u.OutputTokens)
}

func costOf(u agent.Usage) string {
	if u.CostUSD == 0 {
		return "-"
	}
	if u.Estimated {
		return fmt.Sprintf("~$%.4f (estimate)", u.CostUSD)
	}
	return fmt.Sprintf("$%.4f", u.CostUSD)
}
