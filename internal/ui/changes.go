package ui

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
)

const changesPerPage = 50

// change is a change with the record of its run, which is zero if the history does not have it.
type change struct {
	changes.Change
	Run history.Run
	// Diff is set on the pages that show one.
	Diff diff
	// IsBest reports that its team chose it.
	IsBest bool
}

func (c change) CanLand() bool {
	return c.Kind == changes.Isolated && c.Count > 0 && (c.State == changes.Waiting || c.State == changes.Failed || c.State == changes.Branched)
}

func (c change) CanUndo() bool { return c.State == changes.InEffect || c.State == changes.Applied }

func (c change) Files() string { return render.ChangesOf([]changes.Change{c.Change})[0].Paths() }

func (s *Site) withRun(ctx context.Context, c changes.Change) change {
	run, _ := s.opts.Runs.History.Get(ctx, c.ID, 0, 0) // an undo has none, and a worktree may outlast its run
	return change{Change: c, Run: run}
}

type changesData struct {
	// Waiting holds the worktrees whose work has not landed, and Others the rest.
	Waiting, Others []change
	Pager           pager
}

func (s *Site) changesPage(r *http.Request) (page, error) {
	all, err := s.opts.Runs.Changes.List(r.Context(), number(r, "offset")+changesPerPage+1)
	waits := func(c changes.Change) bool { return c.State == changes.Waiting || c.State == changes.Failed }
	all = slices.Concat(slices.DeleteFunc(slices.Clone(all), func(c changes.Change) bool { return !waits(c) }), slices.DeleteFunc(all, waits))
	var d changesData
	all, d.Pager = pageOf(r, all, changesPerPage)
	for _, c := range all {
		if waits(c) {
			d.Waiting = append(d.Waiting, s.withRun(r.Context(), c))
		} else {
			d.Others = append(d.Others, change{Change: c})
		}
	}
	return page{Template: "changes", Section: "changes", Title: "Changes", Data: d, Live: true}, err
}

func (s *Site) change(ctx context.Context, id string) (change, error) {
	c, err := s.opts.Runs.Changes.Get(ctx, id)
	if errors.Is(err, changes.ErrNoChange) {
		err = notFound{err}
	}
	return s.withRun(ctx, c), err
}

func (s *Site) changePage(r *http.Request) (page, error) {
	c, err := s.change(r.Context(), r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	address := url.URL{Path: "/changes/" + c.ID, RawQuery: r.URL.RawQuery}
	if name := r.URL.Query().Get("file"); name != "" {
		c.Diff, err = s.diffOfFile(r.Context(), c.Change, address, name, number(r, "offset"))
	} else {
		c.Diff, err = s.diffOf(r.Context(), c.Change, address, number(r, "offset"), filesPerPage)
	}
	return page{Template: "change", Section: "changes", Title: "Change " + c.ID, Data: c}, err
}

func (s *Site) discardPage(r *http.Request) (page, error) {
	c, err := s.change(r.Context(), r.PathValue("id"))
	return page{Template: "discard", Section: "changes", Title: "Discard this worktree?", Data: c}, err
}

type candidatesData struct {
	Team       history.Run
	Candidates []change
}

// candidatesPage shows the changes of a team's members side by side.
func (s *Site) candidatesPage(r *http.Request) (page, error) {
	const filesEach = 8
	ctx := r.Context()
	team, err := s.opts.Runs.History.Get(ctx, r.PathValue("id"), 0, 0)
	if err != nil {
		return page{}, notFound{err}
	}
	all, err := s.opts.Runs.Changes.List(ctx, 0)
	if err != nil {
		return page{}, err
	}
	d := candidatesData{Team: team}
	for _, c := range slices.Backward(all) {
		if !slices.Contains(team.Members, c.ID) {
			continue
		}
		candidate := s.withRun(ctx, c)
		candidate.IsBest = c.ID == team.Best
		if candidate.Diff, err = s.diffOf(ctx, c, url.URL{Path: "/changes/" + c.ID}, 0, filesEach); err != nil {
			return page{}, err
		}
		d.Candidates = append(d.Candidates, candidate)
	}
	return page{Template: "candidates", Section: "changes", Title: "Candidates", Data: d}, nil
}

func (s *Site) actOnChange(r *http.Request) (page, error) {
	id, action := r.PathValue("id"), r.PathValue("action")
	outcome, err := s.opts.Runs.Changes.Act(r.Context(), action, id, strings.TrimSpace(r.PostFormValue("branch")), nil)
	if err != nil {
		return refused(s.changePage, r, err)
	}
	done := page{next: "/changes/" + id, Notice: render.OutcomeOf(action, outcome).Message}
	if action == "discard" {
		done.next = "/changes"
	}
	return done, nil
}
