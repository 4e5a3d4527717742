package beads

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

func TestMain(m *testing.M) {
	if proc.ServeReaper() {
		return
	}
	if dialect := os.Getenv(fakeDialect); dialect == "" {
		m.Run()
	} else if err := fakeBD(dialect, os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func fakeRepo(t *testing.T, dialect string, seeds []sources.Seed) *Repo {
	t.Helper()
	issues := []issue{}
	for i, seed := range seeds {
		issues = append(issues, issue{ID: fmt.Sprintf("t-%da", i), Title: seed.Title, Description: seed.Content, Status: "open"})
	}
	dir, bin := t.TempDir(), t.TempDir()
	data, jsonErr := json.Marshal(issues)
	self, selfErr := os.Executable()
	if err := errors.Join(jsonErr, selfErr, os.WriteFile(filepath.Join(dir, fakeStore), data, 0o644)); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(self, filepath.Join(bin, "bd"+filepath.Ext(strings.TrimSuffix(self, ".test")))); err != nil {
		t.Skip("no symbolic links here:", err)
	}
	runner := proc.NewRunner()
	t.Cleanup(runner.Close)
	return New(runner, dir, []string{"PATH=" + bin, "HOME=" + bin, fakeDialect + "=" + dialect, "GORACE=atexit_sleep_ms=0"})
}

func TestConformance(t *testing.T) {
	for dialect, unsupported := range map[string][]string{"old": {"dueDate"}, "envelope": nil} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			sources.Run(t, sources.Harness{
				MissingID: "t-zz", Unsupported: unsupported,
				Open: func(t *testing.T, seeds []sources.Seed) source.Source { return fakeRepo(t, dialect, seeds) },
			})
		})
	}
}

func TestRemoveSparesAnIssueThatOthersHaveTouched(t *testing.T) {
	repo := fakeRepo(t, "old", nil)
	for _, touched := range []string{`"comments": [{"id": 1, "text": "mine"}]`, `"dependents": [{"id": "t-2", "title": "mine"}]`, `"notes": "mine"`} {
		if err := os.WriteFile(filepath.Join(repo.dir, fakeStore), []byte(`[{"id": "t-1", `+touched+`}]`), 0o644); err != nil {
			t.Fatal(err)
		}
		current, _ := repo.Snapshot(t.Context(), "t-1")
		if _, err := repo.Remove(t.Context(), current); !errors.Is(err, source.ErrConflict) || !strings.Contains(err.Error(), "mine") {
			t.Errorf("with %s: %v", touched, err)
		}
	}
}

func TestFailuresThatBDGlossesOver(t *testing.T) {
	repo := fakeRepo(t, "old", []sources.Seed{{Title: "One"}})
	if item, err := repo.Get(t.Context(), "t-0"); !errors.Is(err, source.ErrNotFound) {
		t.Errorf("part of an id gave %+v, %v", item, err)
	}
	current, err := repo.Snapshot(t.Context(), "t-0a")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := repo.Update(t.Context(), current, source.Patch{Status: new("bogus")}); err == nil || !strings.Contains(err.Error(), "invalid status") {
		t.Errorf("a failure with exit status 0 gave %v", err)
	}
}
