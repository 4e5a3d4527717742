package knowledge

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// fixture is a Service over a vault called "notes".
type fixture struct {
	*Service
	t       testing.TB
	options Options
}

func newFixture(t testing.TB, notes map[string]string, more ...config.Source) *fixture {
	t.Helper()
	dir := t.TempDir()
	f := &fixture{t: t, options: Options{Root: dir, StateDir: filepath.Join(dir, "state"), CacheDir: filepath.Join(dir, "cache")}}
	f.options.Config.Sources = append([]config.Source{{Name: "notes", Type: "obsidian", Path: f.path("")}}, more...)
	must(t, os.Mkdir(f.path(""), 0o755))
	for name, text := range notes {
		f.write(name, text)
	}
	return f.another()
}

// another returns a second Service on the same project, as a second server would have.
func (f *fixture) another() *fixture {
	options := f.options
	options.State = store.State(options.StateDir)
	s := New(options)
	f.t.Cleanup(func() {
		must(f.t, s.Close())
		must(f.t, options.State.Close())
	})
	return &fixture{s, f.t, options}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t testing.TB, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got the error %v, want one with %q", err, phrase)
	}
}

func (f *fixture) path(name string) string { return filepath.Join(f.options.Root, "vault", name) }

func (f *fixture) write(name, text string) {
	f.t.Helper()
	must(f.t, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	must(f.t, os.WriteFile(f.path(name), []byte(text), 0o644))
}

func (f *fixture) file(name string) string {
	f.t.Helper()
	data, err := os.ReadFile(f.path(name))
	must(f.t, err)
	return string(data)
}

// finds checks the ids that a query gives, in order.
func (f *fixture) finds(q Query, want ...string) Result {
	f.t.Helper()
	q.UntilDone = true
	result, err := f.Find(f.t.Context(), q)
	if got := hitIDs(result); err != nil || !slices.Equal(got, want) {
		f.t.Fatalf("Find(%q) = %q, %v; want %q (%q)", q.Text, got, err, want, result.Warnings)
	}
	return result
}

func hitIDs(result Result) (ids []string) {
	for _, hit := range result.Hits {
		ids = append(ids, hit.ID)
	}
	return ids
}

// fakeService is a hosted source whose listing has no bodies.
type fakeService struct {
	mu    sync.Mutex
	items []source.Item
	// failure ends a listing after its first item.
	failure     error
	lists, gets int
	hits        []source.Item
}

func (f *fixture) addService(items ...source.Item) *fakeService {
	fake := &fakeService{items: items}
	f.mounts = append(f.mounts, &mount{Source: fake, name: "web", key: "web", remote: true})
	return fake
}

// edit changes the fake while it may be in use.
func (s *fakeService) edit(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *fakeService) List(_ context.Context, yield func(source.Item) error) error {
	var items []source.Item
	var failure error
	s.edit(func() { items, failure, s.lists = slices.Clone(s.items), s.failure, s.lists+1 })
	for _, item := range items {
		if err := yield(source.Item{ID: item.ID, Version: item.Version, Partial: true}); err != nil {
			return err
		}
		if failure != nil {
			break
		}
	}
	return failure
}

func (s *fakeService) Get(_ context.Context, id string) (source.Item, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gets++
	return s.items[slices.IndexFunc(s.items, func(i source.Item) bool { return i.ID == id })], nil
}

func (s *fakeService) Link(_ context.Context, id string) (string, error) {
	return fmt.Sprintf("https://example.com/%s", id), nil
}

func (s *fakeService) Search(context.Context, string, int) ([]source.Item, error) { return s.hits, nil }
