package taskmaster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

const tagged = `{
  "master": {
    "tasks": [
      {
        "id": "4",
        "title": "Ship \u00e9",
        "status": "pending",
        "custom": 1.50,
        "subtasks": [{"id": 2, "title": "Test", "status": "pending"}]
      }
    ]
  },
  "next": {"tasks": []}
}
`

func with(t *testing.T, content string) (tasks Tasks, file string) {
	t.Helper()
	dir := t.TempDir()
	file = filepath.Join(dir, ".taskmaster", "tasks", "tasks.json")
	must(t, os.MkdirAll(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, []byte(content), 0o644))
	return Tasks{Path: dir}, file
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, file, want string) {
	t.Helper()
	if data, _ := os.ReadFile(file); string(data) != want {
		t.Errorf("the file holds\n%s\nwant\n%s", data, want)
	}
}

func TestConformance(t *testing.T) {
	for name, layout := range map[string]string{"tagged": `{"master": {"tasks": %s}}`, "legacy": `{"tasks": %s}`} {
		t.Run(name, func(t *testing.T) {
			sources.Run(t, sources.Harness{
				MissingID: "master:99", Unsupported: []string{"tags", "dueDate"},
				Open: func(t *testing.T, seeds []sources.Seed) source.Source {
					rows := []map[string]any{}
					for i, seed := range seeds {
						rows = append(rows, map[string]any{"id": i + 1, "title": seed.Title, "details": seed.Content, "status": "pending"})
					}
					encoded, err := json.Marshal(rows)
					must(t, err)
					tasks, _ := with(t, fmt.Sprintf(layout, encoded))
					return tasks
				},
			})
		})
	}
}

func TestWritesKeepOtherBytes(t *testing.T) {
	original := "\ufeff" + strings.ReplaceAll(tagged, "\n", "\r\n")
	tasks, file := with(t, original)
	before, err := tasks.Snapshot(t.Context(), "master:4.2")
	must(t, err)
	after, err := tasks.Update(t.Context(), before, source.Patch{Status: new("Done"), Append: "a < b"})
	must(t, err)
	holds(t, file, strings.NewReplacer(`"pending"}]`, `"done", "details": "a < b"}]`, `"pending",`, `"done",`).Replace(original))
	must(t, tasks.Restore(t.Context(), after, before))
	holds(t, file, original)

	must(t, os.WriteFile(filepath.Join(file, "..", "..", "state.json"), []byte(`{"currentTag": "next"}`), 0o644))
	for project, want := range map[string]string{"master": "master:5", "": "next:1"} {
		made, err := tasks.Create(t.Context(), source.Draft{Project: project, Title: "New"})
		if data, _ := os.ReadFile(file); err != nil || made.Item.ID != want || !json.Valid(data[len("\ufeff"):]) {
			t.Fatalf("Create = %+v, %v; want %s in valid JSON:\n%s", made.Item, err, want, data)
		}
		_, err = tasks.Remove(t.Context(), made)
		must(t, err)
		holds(t, file, original)
	}
}

func TestRefusals(t *testing.T) {
	tasks, file := with(t, tagged)
	parent, err := tasks.Snapshot(t.Context(), "master:4")
	must(t, err)
	if _, err := tasks.Update(t.Context(), parent, source.Patch{Status: new("finished")}); err == nil || !strings.Contains(err.Error(), "in-progress") {
		t.Errorf("an unknown status: %v", err)
	}
	if _, err := tasks.Remove(t.Context(), parent); !errors.Is(err, source.ErrConflict) {
		t.Errorf("removing a task with subtasks: %v", err)
	}
	holds(t, file, tagged)
	for _, content := range []string{"", `{"master": `, "[]", `{"name": "package"}`} {
		broken, _ := with(t, content)
		if _, err := broken.Projects(t.Context()); err == nil || !strings.Contains(err.Error(), "tasks.json") {
			t.Errorf("reading %q: %v", content, err)
		}
	}
}

func TestEitherLockIsRespectedUntilStale(t *testing.T) {
	for _, take := range []func(string) error{
		func(name string) error { return os.Mkdir(name, 0o755) },
		func(name string) error { return os.WriteFile(name, nil, 0o644) },
	} {
		tasks, file := with(t, tagged)
		must(t, take(file+".lock"))
		must(t, os.Chtimes(file+".lock", time.Time{}, time.Now().Add(time.Hour)))
		ctx, cancel := context.WithTimeout(t.Context(), 4*lockPoll)
		_, err := tasks.Create(ctx, source.Draft{Title: "New"})
		cancel()
		if err == nil || !strings.Contains(err.Error(), "holds the lock") {
			t.Errorf("Create = %v", err)
		}
		holds(t, file, tagged)

		must(t, os.Chtimes(file+".lock", time.Time{}, time.Now().Add(-time.Minute)))
		_, err = tasks.Create(t.Context(), source.Draft{Title: "New"})
		must(t, err)
		if _, err := os.Stat(file + ".lock"); err == nil {
			t.Error("the lock was not released")
		}
	}
}
