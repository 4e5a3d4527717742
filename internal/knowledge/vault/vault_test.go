package vault

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

func with(t *testing.T, files map[string]string) Vault {
	t.Helper()
	v := Vault{Dir: filepath.Join(t.TempDir(), "my vault")}
	must(t, os.Mkdir(v.Dir, 0o755))
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(v.Dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(v.Dir, name), []byte(text), 0o640))
	}
	return v
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendTo(t *testing.T, v Vault, id, text string) (source.Snapshot, error) {
	current, err := v.Snapshot(t.Context(), id)
	if err != nil {
		return current, err
	}
	return v.Update(t.Context(), current, source.Patch{Append: text})
}

func TestConformance(t *testing.T) {
	for name, okf := range map[string]bool{"obsidian": false, "okf": true} {
		t.Run(name, func(t *testing.T) {
			sources.Run(t, sources.Harness{MissingID: "nowhere/note", Open: func(t *testing.T, seeds []sources.Seed) source.Source {
				files := map[string]string{".obsidian/notes.md": "hidden", "node_modules/x/README.md": "hidden", "picture.png": ""}
				for _, seed := range seeds {
					files["team/"+seed.Title+".md"] = "---\ntype: Note\n---\n" + seed.Content
				}
				v := with(t, files)
				v.OKF = okf
				return v
			}})
		})
	}
}

func TestEncodingsAreReadAndKept(t *testing.T) {
	const text = "---\r\ntitle: Café\r\n---\r\nOne\r\n"
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
			return encoded
		}
	}
	for _, encode := range []func(string) string{func(s string) string { return "\ufeff" + s }, utf16(unicode.LittleEndian), utf16(unicode.BigEndian)} {
		v := with(t, map[string]string{"a b/Note.MD": encode(text)})
		after, err := appendTo(t, v, "a b/Note", "二\n")
		must(t, err)
		if i := after.Item; i.Title != "Café" || i.Content != "One\n二\n" || i.URL != "obsidian://open?vault=my%20vault&file=a%20b%2FNote" {
			t.Errorf("read %+v", i)
		}
		if data, _ := os.ReadFile(filepath.Join(v.Dir, "a b/Note.MD")); string(data) != encode(text+"二\r\n") {
			t.Errorf("wrote %q", data)
		}
	}
}

func TestNothingEscapesTheFolder(t *testing.T) {
	v := with(t, map[string]string{".hidden/a.md": "kept", "../outside/a.md": "kept"})
	for link, target := range map[string]string{"out": "../outside", "in": ".hidden", "file.md": "../outside/a.md", "inner.md": ".hidden/a.md"} {
		if err := os.Symlink(target, filepath.Join(v.Dir, link)); err != nil {
			t.Skip("no symbolic links here:", err)
		}
	}
	outside := filepath.Join(v.Dir, "..", "outside")
	for _, id := range []string{"../outside/a", outside + "/a", ".hidden/a", "x/../.hidden/a", "out/a", "in/a", "file", "inner"} {
		if _, err := appendTo(t, v, id, "x"); !errors.Is(err, source.ErrNotFound) {
			t.Errorf("writing to %q: %v", id, err)
		}
	}
	for _, project := range []string{"..", outside, ".hidden", "new/.git", "out", "in", "in/deeper"} {
		if made, err := v.Create(t.Context(), source.Draft{Project: project, Title: "b"}); err == nil {
			t.Errorf("created %q", made.Item.ID)
		}
	}
	if items := sources.List(t, v); len(items) != 0 {
		t.Errorf("listed %+v", items)
	}
	for title, want := range map[string]string{"../outside/b": "outside b", ".env": "env", "..": "Untitled", "file": "file 2"} {
		if made, err := v.Create(t.Context(), source.Draft{Title: title}); err != nil || made.Item.ID != want || made.Item.Title != title {
			t.Errorf("Create(%q) = %+v, %v; want the id %q", title, made.Item, err, want)
		}
	}
}

func TestAgentSettingsAreNeverWritten(t *testing.T) {
	v := with(t, map[string]string{"agents/reviewer.md": "persona", "docs/RULES.md": "rules"})
	v.Protected = func() []string { return []string{filepath.Join(v.Dir, "agents"), filepath.Join(v.Dir, "not", "yet")} }
	v.ProtectedNames = []string{"RULES.md"}
	for _, id := range []string{"agents/reviewer", "docs/RULES"} {
		if _, err := appendTo(t, v, id, "x"); err == nil || !strings.Contains(err.Error(), "only a person") {
			t.Errorf("writing to %q: %v", id, err)
		}
	}
	for _, draft := range []source.Draft{{Project: "Agents/new", Title: "a"}, {Project: "not/yet", Title: "a"}, {Title: "rules"}} {
		if _, err := v.Create(t.Context(), draft); err == nil || !strings.Contains(err.Error(), "only a person") {
			t.Errorf("Create(%+v): %v", draft, err)
		}
	}
	_, err := v.Create(t.Context(), source.Draft{Project: "agents-notes", Title: "a"})
	must(t, err)
}

func TestAnEditSinceTheSnapshotWins(t *testing.T) {
	v := with(t, map[string]string{"a.md": "one"})
	stale, err := v.Snapshot(t.Context(), "a")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(v.Dir, "a.md"), []byte("two"), 0o644))
	if _, err := v.Update(t.Context(), stale, source.Patch{Append: "x"}); !errors.Is(err, source.ErrConflict) {
		t.Errorf("Update = %v", err)
	}
	if entries, _ := os.ReadDir(v.Dir); len(entries) != 1 {
		t.Errorf("left %v behind", entries)
	}
}

func TestOKFConventions(t *testing.T) {
	v := with(t, map[string]string{"index.md": "reserved", "sub/log.md": "reserved"})
	v.OKF = true
	made, err := v.Create(t.Context(), source.Draft{Title: "index", Tags: []string{"ops", "type:Other"}})
	must(t, err)
	if made.Item.ID != "index 2" || !slices.Equal(made.Item.Tags, []string{"ops", "type:Task"}) || !strings.Contains(made.Item.Extra, "generated:") {
		t.Errorf("created %+v", made.Item)
	}
	if items := sources.List(t, v); len(items) != 1 {
		t.Errorf("listed %+v", items)
	}
}
