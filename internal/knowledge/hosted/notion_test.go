package hosted

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

func openNotion(fake *sources.Notion) *notion { return sources.Must(newNotion(fake.Source)) }

func TestNotionConformance(t *testing.T) {
	sources.Run(t, sources.Harness{
		Open: func(t *testing.T, seeds []sources.Seed) source.Source {
			return openNotion(sources.NewNotion(t, seeds...))
		},
		MissingID: "cccccccc-0000-4000-8000-000000000099",
	})
}

func TestMapsProperties(t *testing.T) {
	fake := sources.NewNotion(t)
	p := fake.Add(&sources.Page{
		DataSource: sources.NotionTasks, Title: "Launch", Markdown: "![](https://files.example/a.png)", Status: "Building",
		Tags: []string{"web"}, Due: sources.Object{"start": "2031-01-02", "end": nil},
	})
	bare := strings.ReplaceAll(p.ID, "-", "")
	want := source.Item{
		ID: p.ID, Project: sources.NotionTasks, ProjectName: "Tasks", Title: "Launch", Content: p.Markdown, Extra: "Team: Platform",
		Tags: []string{"web"}, Status: "Building", DueDate: "2031-01-02", URL: "https://www.notion.so/" + bare, Version: "2020-01-01T00:00:00Z",
		Settled: p.Edited.Add(2 * time.Minute),
	}
	if diff := cmp.Diff(want, sources.Must(openNotion(fake).Get(t.Context(), strings.ToUpper(bare)))); diff != "" {
		t.Error(diff)
	}
	if sources.Update(t, openNotion(fake), p.ID, source.Patch{Status: new("done"), Title: new(strings.Repeat("🎉", 1500))}); p.Status != "Shipped" {
		t.Errorf("done became %q", p.Status)
	}
}

func TestNotionNamedColumns(t *testing.T) {
	fake := sources.NewNotion(t, sources.Seed{Title: "Launch"})
	fake.Source.Fields.Status = "team "
	if item := sources.Must(openNotion(fake).Get(t.Context(), fake.Pages[0].ID)); item.Status != "Platform" || item.Extra != "Stage: Queued" {
		t.Errorf("got %+v", item)
	}
	fake.Source.Fields.DueDate = "Dedline"
	sources.WantError(t, openNotion(fake).List(t.Context(), nil), `did you mean "Deadline"`)
}

func TestNotionScope(t *testing.T) {
	fake := sources.NewNotion(t, sources.Seed{Title: "Team plan"})
	other := fake.Add(&sources.Page{DataSource: sources.NotionOther, Title: "Other plan"})
	loose := fake.Add(&sources.Page{Title: "Loose plan"})
	for _, id := range []string{sources.NotionDatabase, sources.NotionTasks} {
		fake.Source.Databases = []string{id}
		src := openNotion(fake)
		sources.WantTitles(t, src, "Team plan")
		sources.WantUnreachable(t, src, other.ID, loose.ID, fake.Pages[0].ID+"/markdown")
		if hits := sources.Must(src.Search(t.Context(), "plan", 5)); len(hits) != 1 {
			t.Errorf("found %+v", hits)
		}
	}
	fake.Source.Databases = nil
	sources.WantTitles(t, openNotion(fake), "Team plan", "Other plan", "Loose plan")
	fake.WantRefusal(openNotion(fake), loose.ID, source.Patch{Append: "More.", Status: new("done")}, "no column for status")

	fake.Source.Databases = []string{"00000000000000000000000000000000"}
	sources.WantError(t, openNotion(fake).List(t.Context(), nil), "share it with the token's connection")
}

func TestRichPagesTakeEditsAroundTheirBlocks(t *testing.T) {
	const body = "Intro\n<page url=\"https://www.notion.so/child\">Child</page>\nMiddle\n![Chart](https://files.example/chart.png)"
	fake := sources.NewNotion(t, sources.Seed{Title: "Rich", Content: body})
	src, p := openNotion(fake), fake.Pages[0]
	for _, patch := range []source.Patch{{Append: "End"}, {Prepend: "Start"}, {Append: "End", Prepend: "Start"}, {Content: new(strings.Replace(body, "Middle", "Centre", 1))}} {
		undo := sources.Update(t, src, p.ID, patch)
		if p.Markdown != patch.NewContent(body) {
			t.Errorf("%+v gave %q", patch, p.Markdown)
		}
		if undo(); p.Markdown != body {
			t.Fatalf("undoing %+v gave %q", patch, p.Markdown)
		}
	}
	for _, sent := range fake.Requests("PATCH") {
		if strings.Contains(sent.Body, "Child") || strings.Contains(sent.Body, "Chart") {
			t.Errorf("a write touched a block that it could not make again: %s", sent.Body)
		}
	}
	fake.WantRefusal(src, p.ID, source.Patch{Title: new("New"), Content: new("All new")}, "<page url=")
	fake.WantRefusal(src, p.ID, source.Patch{Append: `<unknown url="u" alt="bookmark"/>`}, "<unknown")
}

func TestAReplacementThatMissesIsNoSuccess(t *testing.T) {
	fake := sources.NewNotion(t, sources.Seed{Title: "Plan", Content: "Old"})
	fake.Intercept(func(r sources.Request) (sources.Response, bool) {
		return sources.Response{Status: 200, Body: `{"markdown": "Old"}`}, r.Method == "PATCH"
	})
	src := openNotion(fake)
	_, err := src.Update(t.Context(), sources.Must(src.Snapshot(t.Context(), fake.Pages[0].ID)), source.Patch{Content: new("New")})
	sources.WantError(t, err, "the body is as it was")
}

func TestRefusesToFlatten(t *testing.T) {
	fake := sources.NewNotion(t)
	p := fake.Add(&sources.Page{
		DataSource: sources.NotionTasks, Title: "Trip", BoldTitle: true, Due: sources.Object{"start": "2031-01-02", "end": "2031-01-09"},
	})
	fake.WantRefusal(openNotion(fake), p.ID, source.Patch{Append: "More.", Title: new("Tour")}, "formatting")
	fake.WantRefusal(openNotion(fake), p.ID, source.Patch{DueDate: new("2031-02-01")}, "range of dates")
	fake.WantRefusal(openNotion(fake), p.ID, source.Patch{Status: new("Stuck")}, "Queued, Building, Shipped")
}

func TestTruncatedBodyIsNoBeforeImage(t *testing.T) {
	fake := sources.NewNotion(t)
	p := fake.Add(&sources.Page{DataSource: sources.NotionTasks, Title: "Huge", Markdown: "The start", Truncated: true})
	if item := sources.Must(openNotion(fake).Get(t.Context(), p.ID)); !item.Partial || item.Content != "The start" {
		t.Errorf("got %+v", item)
	}
	_, err := openNotion(fake).Snapshot(t.Context(), p.ID)
	sources.WantError(t, err, "cannot be read whole")
}

func TestCutListingIsAnError(t *testing.T) {
	for body, cause := range map[string]string{
		`{"results":[],"has_more":false,"request_status":{"type":"incomplete"}}`: "incomplete",
		`{"results":[],"has_more":true,"next_cursor":null}`:                      "malformed",
	} {
		fake := sources.NewNotion(t)
		fake.Intercept(func(r sources.Request) (sources.Response, bool) {
			return sources.Response{Status: 200, Body: body}, r.Method == "POST"
		})
		sources.WantError(t, openNotion(fake).List(t.Context(), nil), cause)
	}
}

func TestDatabasesAsPeopleWriteThem(t *testing.T) {
	const id = sources.NotionDatabase
	bare := strings.ReplaceAll(id, "-", "")
	src := sources.Must(newNotion(config.Source{Databases: []string{" " + bare, "https://www.notion.so/acme/Road-map-" + bare + "?v=1234"}}))
	if !slices.Equal(src.databases, []string{id, id}) || notionURL != "https://api.notion.com/v1" {
		t.Errorf("databases = %q at %s", src.databases, notionURL)
	}
	_, err := newNotion(config.Source{Databases: []string{"Roadmap"}})
	sources.WantError(t, err, "id or address")
}
