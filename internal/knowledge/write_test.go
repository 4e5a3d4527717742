package knowledge

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/vault"
)

func (f *fixture) patch(id string, patch source.Patch) Written {
	f.t.Helper()
	written, err := f.Update(f.t.Context(), id, patch, "", "test")
	must(f.t, err)
	return written
}

func (f *fixture) undo(u Undo, effect string) {
	f.t.Helper()
	if undone, err := f.Undo(f.t.Context(), u); err != nil || undone.Effect != effect {
		f.t.Fatalf("Undo(%+v) = %+v, %v; want %s", u, undone, err, effect)
	}
}

func (f *fixture) holds(name, want string) {
	f.t.Helper()
	if got := f.file(name); got != want {
		f.t.Fatalf("%s holds %q, want %q", name, got, want)
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// randomNote returns a note, and a line of its front matter that no patch concerns.
func randomNote(r *rand.Rand) (note, foreign string) {
	eol := pick(r, "\n", "\r\n")
	if r.IntN(4) > 0 {
		foreign = pick(r, "owner:   'ops'  # keep", "broken: [1, 2", "# only a comment", "caf\xe9: 1") + eol
		note = "---" + eol + pick(r, "", "Title: Old # remark"+eol, "tags:"+eol+"  - a"+eol) + foreign + pick(r, "", "status: open"+eol) + "---" + eol
	}
	for range r.IntN(4) {
		note += pick(r, "text", "", "  spaces  ", "caf\xe9", "予算") + pick(r, eol, "\n", "")
	}
	return pick(r, "", "\ufeff") + note, foreign
}

func randomPatch(r *rand.Rand) source.Patch {
	line := func() string {
		return pick(r, "plain", "a: b # c", `"quoted\`, "- [x]", "true", "日本", "---", "*star", "x,y")
	}
	text := func() string { return line() + pick(r, "", "\n", "\nk: v\n---\n") }
	return pick(r,
		source.Patch{Title: new(line())}, source.Patch{Status: new(pick(r, "", line()))}, source.Patch{DueDate: new(pick(r, "", "2030-01-02"))},
		source.Patch{Tags: new([]string{pick(r, "true", "1e3", "a/b"), pick(r, "null", "予算", "-x")}[:r.IntN(3)])}, source.Patch{Content: new(pick(r, "", text()))},
		source.Patch{Append: text()}, source.Patch{Prepend: text(), Title: new(line())})
}

func TestAnyPatchesThenUndosRestoreTheBytes(t *testing.T) {
	f := newFixture(t, nil)
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		note, foreign := randomNote(r)
		f.write("n.md", note)
		var states []string
		undo := func() {
			if _, err := f.Undo(t.Context(), Undo{}); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
			f.holds("n.md", states[len(states)-1])
			states = states[:len(states)-1]
		}
		for range 1 + r.IntN(8) {
			states = append(states, f.file("n.md"))
			before, err := f.Get(t.Context(), "notes:n")
			must(t, err)
			patch := randomPatch(r)
			_, err = f.Update(t.Context(), "notes:n", patch, before.Hash, "test")
			after, _ := f.Get(t.Context(), "notes:n")
			// Front matter at the start of new text joins the note's own.
			want := patch.NewContent(before.Content)
			absorbed := after.Content != want && strings.Contains(after.Extra, "k: v") && after.Content == strings.Replace(want, "---\nk: v\n---\n", "", 1)
			if err != nil || after.Content != want && !absorbed || patch.Title != nil && after.Title != *patch.Title || !strings.Contains(f.file("n.md"), foreign) {
				t.Fatalf("seed %d: %+v took %q to %q: %v", seed, patch, states[len(states)-1], f.file("n.md"), err)
			}
			if r.IntN(4) == 0 {
				undo()
			}
		}
		for len(states) > 0 {
			undo()
		}
		f.holds("n.md", note)
	}
}

func TestOurWritesAreSeenAtOnceByEveryServer(t *testing.T) {
	f := newFixture(t, nil)
	other := f.another()
	other.mounts[0].plainFiles = false // so that it does not look at the folder again
	other.finds(Query{Text: "alpha"})
	made, err := f.Create(t.Context(), source.Draft{Project: "inbox", Title: "New", Content: "alpha"}, "test")
	must(t, err)
	other.finds(Query{Text: "alpha"}, "notes:inbox/New")
	f.patch(made.ID, source.Patch{Content: new("beta")})
	other.finds(Query{Text: "alpha"})
	other.undo(Undo{}, "restored")
	other.finds(Query{Text: "alpha"}, "notes:inbox/New")
	other.undo(Undo{DryRun: true}, "removed")
	other.undo(Undo{ActionID: made.ActionID}, "deleted")
	other.finds(Query{Text: "alpha"})
	_, err = f.Undo(t.Context(), Undo{ActionID: made.ActionID})
	fails(t, err, "already been undone")
}

func TestConcurrentAppendsAllLand(t *testing.T) {
	f := newFixture(t, map[string]string{"log.md": ""})
	var writers sync.WaitGroup
	for i, server := range slices.Repeat([]*fixture{f, f.another()}, 5) {
		writers.Go(func() {
			if _, err := server.Update(t.Context(), "notes:log", source.Patch{Append: fmt.Sprint(i)}, "", "test"); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	if lines := strings.Fields(f.file("log.md")); len(lines) != 10 {
		t.Errorf("got %q", lines)
	}
}

func TestLaterEditsAreNeverOverwritten(t *testing.T) {
	f := newFixture(t, map[string]string{"a.md": "one"})
	written := f.patch("notes:a", source.Patch{Append: "two"})
	const edited = "---\nowner: me\n---\none\ntwo"
	f.write("a.md", edited)
	_, err := f.Undo(t.Context(), Undo{})
	fails(t, err, "has changed since")
	f.undo(Undo{Force: true}, "restored")
	f.holds("a.md", "one")
	_, err = f.Update(t.Context(), "notes:a", source.Patch{Content: new("lost")}, written.Hash, "test")
	fails(t, err, "changed since it was read")
	f.undo(Undo{}, "restored")
	f.holds("a.md", edited)

	_, err = f.Create(t.Context(), source.Draft{Title: "b"}, "test")
	must(t, err)
	f.write("b.md", "mine")
	_, err = f.Undo(t.Context(), Undo{Force: true})
	fails(t, err, "has changed since")
}

// faultyVault calls fault instead of returning from a write, which lands or not.
type faultyVault struct {
	vault.Vault
	lands bool
	fault func() error
}

func (v faultyVault) Update(ctx context.Context, current source.Snapshot, patch source.Patch) (source.Snapshot, error) {
	if v.lands {
		_, _ = v.Vault.Update(ctx, current, patch)
	}
	return source.Snapshot{}, v.fault()
}

func TestInterruptedWritesCanBeUndone(t *testing.T) {
	die := func() error {
		runtime.Goexit()
		return nil
	}
	for _, c := range []struct {
		faultyVault
		effect string
	}{
		{faultyVault{lands: true, fault: die}, "restored"},
		{faultyVault{lands: false, fault: die}, "unchanged"},
		{faultyVault{lands: true, fault: func() error { return errors.New("the reply was lost") }}, "restored"},
	} {
		f := newFixture(t, map[string]string{"a.md": "one"})
		c.Dir = f.path("")
		f.mounts[0].Source = c.faultyVault
		var writer sync.WaitGroup
		writer.Go(func() { _, _ = f.Update(t.Context(), "notes:a", source.Patch{Content: new("two")}, "", "test") })
		writer.Wait()
		f.another().undo(Undo{}, c.effect)
		f.holds("a.md", "one")
	}
}

func TestRefusedWritesLeaveNoTrace(t *testing.T) {
	f := newFixture(t, map[string]string{"a.md": "one", "locked.md": "one"}, config.Source{Name: "ref", Type: "okf", Path: t.TempDir(), ReadOnly: new(true)})
	must(t, os.Chmod(f.path("locked.md"), 0o444))
	more := source.Patch{Append: "x"}
	for _, c := range []struct {
		id    string
		patch source.Patch
		want  string
	}{
		{"notes:a", source.Patch{}, "nothing to change"},
		{"notes:a", source.Patch{Title: new(" \n")}, "title is empty"},
		{"notes:a", source.Patch{DueDate: new("01/02/2030")}, "not a date"},
		{"notes:a", source.Patch{Append: strings.Repeat("x", source.MaxContent)}, "over the limit"},
		{"a", more, "not an id"},
		{"note:a", more, `did you mean "notes"`},
		{"notes:b", more, "not found"},
		{"notes:locked", more, "is read-only"},
		{"ref:a", more, `"readOnly": false`},
	} {
		_, err := f.Update(t.Context(), c.id, c.patch, "", "test")
		fails(t, err, c.want)
	}
	for project, want := range map[string]string{"ref": "read-only", "nots:inbox": "no source"} {
		_, err := f.Create(t.Context(), source.Draft{Project: project, Title: "b"}, "test")
		fails(t, err, want)
	}
	_, err := f.Undo(t.Context(), Undo{})
	fails(t, err, "nothing to undo")
	f.holds("a.md", "one")
}

func TestACreateThatTheFirstReleaseLoggedIsUndone(t *testing.T) {
	f := newFixture(t, map[string]string{"n.md": "Text"})
	_, err := f.log.Add(t.Context(), Action{Kind: kindCreate, State: stateDone, TaskID: "notes:n", After: imageDigest([]byte("Text"))}, source.Snapshot{})
	must(t, err)
	f.undo(Undo{}, "deleted")
}
