package hosted

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

func openTickTick(t *testing.T, fake *sources.TickTick) *tickTick {
	return sources.Must(newTickTick(fake.Source, t.TempDir(), 0))
}

func TestTickTickConformance(t *testing.T) {
	sources.Run(t, sources.Harness{
		Open: func(t *testing.T, seeds []sources.Seed) source.Source {
			return openTickTick(t, sources.NewTickTick(t, seeds...))
		},
		MissingID: "p1/t99",
	})
}

func TestListsTheInboxButNoArchive(t *testing.T) {
	fake := sources.NewTickTick(t, sources.Seed{Title: "At work"})
	fake.Add(&sources.Task{ProjectID: "p3", Title: "Archived"})
	src := openTickTick(t, fake)
	created := sources.Must(src.Create(t.Context(), source.Draft{Title: "Quick thought"})).Item
	if created.Project != "inbox" || created.URL != "https://ticktick.com/webapp/#p/inbox1234/tasks/t3" {
		t.Errorf("created %+v", created)
	}
	sources.WantTitles(t, src, "Quick thought", "At work")
}

func TestStaysWithinItsLists(t *testing.T) {
	fake := sources.NewTickTick(t, sources.Seed{Title: "Work plan"}, sources.Seed{Title: "Private plan"})
	fake.Source.Projects = []string{" work ", "p1"}
	src := openTickTick(t, fake)
	sources.WantTitles(t, src, "Work plan")
	sources.WantUnreachable(t, src, "p2/t2", "p1/t2", "p1/../p2", "p1/t1/complete", "inbox/t2")
	if hits := sources.Must(src.Search(t.Context(), "plan", 5)); len(hits) != 1 {
		t.Errorf("found %+v", hits)
	}
	fake.Source.Projects = []string{"Garden"}
	sources.WantError(t, openTickTick(t, fake).List(t.Context(), nil), `"Garden"`, "p1 (Work)")
}

func TestUpdateKeepsAllElse(t *testing.T) {
	fake := sources.NewTickTick(t)
	const midnightInAuckland = "2031-01-09T11:00:00.000+0000"
	task := fake.Add(&sources.Task{
		ProjectID: "p1", Title: "Pack", Kind: "CHECKLIST", Desc: "For the trip.", Items: []sources.Object{{"title": "Boots", "status": 1.0}},
		StartDate: midnightInAuckland, DueDate: midnightInAuckland, IsAllDay: true, TimeZone: "Pacific/Auckland",
		Priority: 5, SortOrder: -1<<62 - 1, Reminders: []string{"TRIGGER:PT0S"},
	})
	original, src := *task, openTickTick(t, fake)
	if item := sources.Must(src.Get(t.Context(), "p1/t1")); item.DueDate != "2031-01-10" || item.Content != "For the trip." || item.Extra != "- [x] Boots" {
		t.Errorf("got %+v", item)
	}
	undo := sources.Update(t, src, "p1/t1", source.Patch{Append: "And back.", DueDate: new("2031-03-01T09:30:00+01:00"), Status: new("done")})
	if task.Desc != "For the trip.\nAnd back." || task.DueDate != "2031-03-01T08:30:00.000+0000" || task.IsAllDay || task.Status != 2 {
		t.Errorf("updated to %+v", task)
	}
	undo()
	original.Etag = task.Etag
	if diff := cmp.Diff(original, *task); diff != "" {
		t.Error(diff)
	}
}

func TestRefusesWhatCouldNotBeUndone(t *testing.T) {
	fake := sources.NewTickTick(t)
	fake.Add(&sources.Task{ProjectID: "p1", Title: "Weekly", RepeatFlag: "RRULE:FREQ=WEEKLY"})
	fake.Add(&sources.Task{ProjectID: "p1", Title: "Trip", StartDate: "2031-01-01T00:00:00+0000", DueDate: "2031-01-05T00:00:00+0000"})
	fake.WantRefusal(openTickTick(t, fake), "p1/t1", source.Patch{Title: new("Monthly"), Status: new("done")}, "repeats")
	fake.WantRefusal(openTickTick(t, fake), "p1/t2", source.Patch{DueDate: new("2031-02-01")}, "spans a period")
}

func TestUpdateNoticesAnEditAndAnIgnoredKey(t *testing.T) {
	fake := sources.NewTickTick(t)
	task := fake.Add(&sources.Task{ProjectID: "p1", Title: "Finished", Status: 2})
	src := openTickTick(t, fake)
	stale := sources.Must(src.Snapshot(t.Context(), "p1/t1"))
	fake.Do(func() { task.Etag = "edited" })
	if _, err := src.Update(t.Context(), stale, source.Patch{Title: new("Mine")}); !errors.Is(err, source.ErrConflict) {
		t.Errorf("Update = %v, want ErrConflict", err)
	}
	fake.Intercept(func(r sources.Request) (sources.Response, bool) {
		return sources.Response{Status: 200}, r.Method == "POST"
	})
	_, err := src.Update(t.Context(), sources.Must(src.Snapshot(t.Context(), "p1/t1")), source.Patch{Status: new("open")})
	sources.WantError(t, err, "kept the task's status")
}

func TestEndpointsAndScopes(t *testing.T) {
	for baseURL, site := range map[string]string{"": "https://ticktick.com", "https://api.dida365.com/open/v1/": "https://dida365.com"} {
		p := sources.Must(newTickTick(config.Source{BaseURL: baseURL}, t.TempDir(), 0)).Account().Provider()
		if p.API != strings.Replace(site, "//", "//api.", 1)+"/open/v1" || p.Endpoint.AuthURL != site+"/oauth/authorize" ||
			p.Endpoint.TokenURL != site+"/oauth/token" || !slices.Equal(p.Scopes, []string{"tasks:read"}) {
			t.Errorf("%q: %+v", baseURL, p)
		}
	}
	if scopes := openTickTick(t, sources.NewTickTick(t)).Account().Provider().Scopes; !slices.Contains(scopes, "tasks:write") {
		t.Errorf("a writable source asks for %q", scopes)
	}
}
