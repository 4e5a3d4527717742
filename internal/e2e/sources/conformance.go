package sources

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// Seed is an item that the source under test must hold at the start.
type Seed struct{ Title, Content string }

// Harness describes the source under test.
type Harness struct {
	// Open returns a source over a new backing store that holds exactly the seeds.
	Open func(t *testing.T, seeds []Seed) source.Source
	// MissingID is well formed and names nothing.
	MissingID string
	// Project is where the suite creates items; empty for the source's default.
	Project string
	// Unsupported lists the fields that a Writer has no place for: "tags", "dueDate", "status".
	Unsupported []string
}

func seeds() []Seed {
	return []Seed{
		{"Rotate the signing key", "Ask the platform team first.\n\nThen revoke the old key."},
		{"Quarterly budget", `It's "final" \ 100% <b>agreed</b> & signed; 予算 🎉`},
		{"Onboarding checklist", "Laptop, badge and accounts."},
	}
}

// Run checks the source, and each optional interface that it implements.
func Run(t *testing.T, h Harness) {
	t.Run("lists nothing when empty", func(t *testing.T) {
		if items := List(t, h.Open(t, nil)); len(items) != 0 {
			t.Errorf("listed %+v", items)
		}
	})
	src := h.Open(t, seeds())
	t.Run("lists, gets and links", func(t *testing.T) { checkReads(t, src) })
	t.Run("stops when told to", func(t *testing.T) { checkStops(t, src) })
	t.Run("reports what is not there", func(t *testing.T) { checkMissing(t, src, h.MissingID) })
	if searcher, ok := src.(source.Searcher); ok {
		t.Run("searches", func(t *testing.T) { checkSearch(t, searcher, byTitle(t, src, seeds()[1].Title)) })
	}
	if lister, ok := src.(source.ProjectLister); ok {
		t.Run("lists projects", func(t *testing.T) { checkProjects(t, lister, byTitle(t, src, seeds()[0].Title)) })
	}
	if _, ok := src.(source.Writer); ok {
		runWrites(t, h)
	}
}

// List returns a source's listing as it comes, and fails the test if there is none.
func List(t *testing.T, src source.Source) []source.Item {
	t.Helper()
	var items []source.Item
	err := src.List(t.Context(), func(item source.Item) error {
		items = append(items, item)
		return nil
	})
	if err != nil {
		t.Fatalf("List: %v", err)
	}
	return items
}

func get(t *testing.T, src source.Source, id string) source.Item {
	t.Helper()
	item, err := src.Get(t.Context(), id)
	if err != nil {
		t.Fatalf("Get(%q): %v", id, err)
	}
	return item
}

func byTitle(t *testing.T, src source.Source, title string) source.Item {
	t.Helper()
	for _, listed := range List(t, src) {
		if item := get(t, src, listed.ID); item.Title == title {
			return item
		}
	}
	t.Fatalf("no item is titled %q", title)
	return source.Item{}
}

// sameText allows for services that trim a body or end it with a line break.
func sameText(a, b string) bool { return strings.TrimSpace(a) == strings.TrimSpace(b) }

func checkReads(t *testing.T, src source.Source) {
	first, second := List(t, src), List(t, src)
	if len(first) != len(seeds()) {
		t.Fatalf("listed %d items, want %d", len(first), len(seeds()))
	}
	for _, listed := range first {
		item := get(t, src, listed.ID)
		if item.ID != listed.ID || item.Project == "" || item.Partial {
			t.Errorf("Get(%q) = %+v, want that id, a project and the whole content", listed.ID, item)
		}
		if !listed.Partial && (listed.Title != item.Title || listed.Content != item.Content || listed.URL != item.URL) {
			t.Errorf("listed %+v as whole, but Get gives %+v", listed, item)
		}
		if !slices.ContainsFunc(second, func(i source.Item) bool { return i.ID == listed.ID && i.Version == listed.Version }) {
			t.Errorf("the id or version of %q changed between listings", listed.ID)
		}
		if link, err := src.Link(t.Context(), item.ID); err != nil || link != item.URL || !strings.Contains(link, "://") {
			t.Errorf("Link(%q) = %q, %v; the item's URL is %q", item.ID, link, err, item.URL)
		}
	}
	for _, seed := range seeds() {
		if item := byTitle(t, src, seed.Title); !sameText(item.Content, seed.Content) {
			t.Errorf("content = %q, want %q", item.Content, seed.Content)
		}
	}
}

func checkStops(t *testing.T, src source.Source) {
	enough, calls := errors.New("enough"), 0
	err := src.List(t.Context(), func(source.Item) error {
		calls++
		return enough
	})
	if !errors.Is(err, enough) || calls != 1 {
		t.Errorf("List = %v after %d calls, want yield's error after one", err, calls)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := src.List(cancelled, func(source.Item) error { return nil }); err == nil {
		t.Error("List succeeded with a cancelled context")
	}
}

func checkMissing(t *testing.T, src source.Source, missing string) {
	for _, id := range []string{missing, "", "../../outside", "--help", "a b?c#d%"} {
		if item, err := src.Get(t.Context(), id); !errors.Is(err, source.ErrNotFound) {
			t.Errorf("Get(%q) = %+v, %v; want ErrNotFound", id, item, err)
		}
	}
}

func checkSearch(t *testing.T, searcher source.Searcher, want source.Item) {
	hits, err := searcher.Search(t.Context(), "budget", 1)
	if err != nil || len(hits) != 1 || hits[0].ID != want.ID || hits[0].Project != want.Project {
		t.Errorf("Search = %+v, %v; want %q", hits, err, want.ID)
	}
	for _, query := range []string{`it's "half quoted \`, "repo:other/place OR {x} (", "-budget*", strings.Repeat("long words ", 100)} {
		if _, err := searcher.Search(t.Context(), query, 5); err != nil {
			t.Errorf("Search(%q): %v", query, err)
		}
	}
}

func checkProjects(t *testing.T, lister source.ProjectLister, item source.Item) {
	projects, err := lister.Projects(t.Context())
	if err != nil || !slices.ContainsFunc(projects, func(p source.Project) bool { return p.ID == item.Project }) {
		t.Errorf("Projects = %+v, %v; want %q among them", projects, err, item.Project)
	}
}
