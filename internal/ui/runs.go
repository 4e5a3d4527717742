package ui

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/run"
)

const (
	runsPerPage = 50
	// answerPerPage is in bytes.
	answerPerPage = 64 << 10
	// latestEvents is how many events a run's page shows unless all are asked for.
	latestEvents = 100
)

type runsData struct {
	Filter   history.Filter
	Agents   []string
	Statuses []history.Status
	Runs     []history.Run
	Pager    pager
}

func (d runsData) Filtered() bool { return d.Filter != history.Filter{} }

func (s *Site) runsPage(r *http.Request) (page, error) {
	ctx, log, query := r.Context(), s.opts.Runs.History, r.URL.Query()
	d := runsData{
		Filter:   history.Filter{Agent: query.Get("agent"), Status: history.Status(query.Get("status")), Text: strings.TrimSpace(query.Get("q"))},
		Statuses: []history.Status{history.Running, history.Done, history.Failed, history.Cancelled},
	}
	offset, next := number(r, "offset"), 0
	runs, err := log.List(ctx, d.Filter, offset, runsPerPage+1)
	if err != nil {
		return page{}, err
	}
	if len(runs) > runsPerPage {
		runs, next = runs[:runsPerPage], offset+runsPerPage
	}
	if d.Filter.Status == "" && offset == 0 {
		running := d.Filter
		running.Status = history.Running
		if d.Runs, err = log.List(ctx, running, 0, -1); err != nil {
			return page{}, err
		}
		runs = slices.DeleteFunc(runs, func(run history.Run) bool {
			return slices.ContainsFunc(d.Runs, func(first history.Run) bool { return first.ID == run.ID })
		})
	}
	d.Runs, d.Pager = append(d.Runs, runs...), pagerOf(*r.URL, offset, runsPerPage, next)
	d.Agents, err = log.Agents(ctx)
	return page{Template: "runs", Section: "runs", Title: "Runs", Data: d, Live: true}, err
}

type runData struct {
	history.Run
	Events []history.Event
	// Earlier counts the events that are folded away, and Dropped those that the log no longer has.
	Earlier, Dropped int
	// Parts holds the run's children, and Turns the runs of its conversation, oldest first.
	Parts, Turns []history.Run
	Pager        pager
	Next         askForm
}

func (d runData) IsRunning() bool { return d.Status == history.Running }

// IsProse is false for JSON and for an ordinary program's output, which are shown as they are.
func (d runData) IsProse() bool { return !d.IsData && (d.Session != "" || len(d.Members) > 0) }

func (d runData) HasCandidates() bool {
	return len(d.Members) > 0 && slices.ContainsFunc(d.Parts, func(part history.Run) bool { return part.Worktree != nil })
}

func (s *Site) runPage(r *http.Request) (page, error) {
	ctx, log, offset := r.Context(), s.opts.Runs.History, number(r, "offset")
	found, err := log.Get(ctx, r.PathValue("id"), offset, answerPerPage+utf8.UTFMax)
	if err != nil {
		return page{}, notFound{err}
	}
	d := runData{Run: found, Parts: s.runsByID(ctx, found.Children), Next: askForm{Agent: cmp.Or(found.AnsweredBy, found.Agent), Session: found.Session}}
	if !d.IsRunning() {
		d.Text = cut.Head(d.Text, answerPerPage)
		next := offset + len(d.Text)
		if next >= d.AnswerBytes {
			next = 0
		}
		d.Pager = pagerOf(*r.URL, offset, answerPerPage, next)
	}
	d.Text = strings.ToValidUTF8(d.Text, "")
	if d.ImageType != "" {
		d.Text, d.Pager = "", pager{}
	}

	if d.Events, err = log.Events(ctx, d.ID, 0); err != nil {
		return page{}, err
	}
	if len(d.Events) > 0 {
		d.Dropped = d.Events[0].N - 1
	}
	d.Events = slices.DeleteFunc(d.Events, func(e history.Event) bool { return e.Step() == "" && e.Kind != agent.KindDenial })
	if r.URL.Query().Get("events") != "all" {
		d.Earlier = max(0, len(d.Events)-latestEvents)
		d.Events = d.Events[d.Earlier:]
	}
	if d.Session != "" {
		d.Turns, err = log.List(ctx, history.Filter{Session: d.Session}, 0, runsPerPage)
		slices.Reverse(d.Turns)
	}
	return page{Template: "run", Section: "runs", Title: d.Agent + ": " + cut.Line(d.Prompt, 60), Data: d, Live: d.IsRunning()}, err
}

// image serves the PNG or JPEG that an ordinary program printed.
func (s *Site) image(w http.ResponseWriter, r *http.Request) {
	const longerThanAny = 8 << 20
	result, err := render.PageOf(r.Context(), s.opts.Runs.Jobs, r.PathValue("id"), render.Page{Size: longerThanAny})
	if err != nil || result.Image == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", result.Image.MediaType)
	_, _ = w.Write(result.Image.Data) // the browser has gone
}

// runsByID leaves out a run that the history does not have.
func (s *Site) runsByID(ctx context.Context, ids []string) []history.Run {
	var runs []history.Run
	for _, id := range ids {
		if found, err := s.opts.Runs.History.Get(ctx, id, 0, 0); err == nil {
			runs = append(runs, found)
		}
	}
	return runs
}

func (s *Site) cancel(r *http.Request) (page, error) {
	id := r.PathValue("id")
	if err := s.opts.Runs.Jobs.Cancel(r.Context(), id); err != nil {
		return refused(s.runPage, r, err)
	}
	return page{next: "/runs/" + id}, nil
}

// askForm is the form that starts a run.
type askForm struct{ Agent, Session, Prompt string }

func (s *Site) ask(r *http.Request) (page, error) {
	// A browser sends each line break as CRLF.
	form := askForm{r.PostFormValue("agent"), r.PostFormValue("session"), strings.ReplaceAll(r.PostFormValue("prompt"), "\r\n", "\n")}
	started, err := s.start(r.Context(), form)
	if err != nil {
		again := func(*http.Request) (page, error) {
			return page{Template: "ask", Section: "agents", Title: form.Agent + " was not asked", Data: form}, nil
		}
		return refused(again, r, err)
	}
	return page{next: "/runs/" + started.ID}, nil
}

func (s *Site) start(ctx context.Context, form askForm) (*job.Job, error) {
	s.opts.Registry.Recheck()
	task := run.Task{Prompt: form.Prompt}
	if team := s.opts.Registry.Snapshot().Team(form.Agent); team != nil {
		if err := team.Unavailable(); err != nil {
			return nil, err
		}
		return s.opts.Runs.AskTeam(ctx, run.TeamOf(team, task))
	}
	a, err := s.opts.Registry.Await(ctx, form.Agent)
	if err != nil {
		return nil, err
	}
	return s.opts.Runs.Ask(ctx, a, run.Request{Task: task, SessionID: form.Session})
}
