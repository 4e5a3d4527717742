package sources

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

type writable interface {
	source.Source
	source.Writer
}

type patchCase struct {
	field   string
	patch   source.Patch
	applied func(before, after source.Item) bool
}

func patchCases() []patchCase {
	const title, text = `--New "title": it's #1`, "-- a \"line\"\n\nit's 二 \\ & <more>"
	tags := []string{"ops", "urgent"}
	words := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	return []patchCase{
		{"title", source.Patch{Title: new(title)}, func(_, after source.Item) bool { return after.Title == title }},
		{"content", source.Patch{Content: new(text)}, func(_, after source.Item) bool { return sameText(after.Content, text) }},
		{"clearing", source.Patch{Content: new("")}, func(_, after source.Item) bool { return sameText(after.Content, "") }},
		{"append", source.Patch{Append: "Last."}, func(before, after source.Item) bool {
			return words(after.Content) == words(before.Content+" Last.")
		}},
		{"prepend", source.Patch{Prepend: "First."}, func(before, after source.Item) bool {
			return words(after.Content) == words("First. "+before.Content)
		}},
		{"tags", source.Patch{Tags: &tags}, func(_, after source.Item) bool {
			return slices.Contains(after.Tags, "ops") && slices.Contains(after.Tags, "urgent")
		}},
		{"dueDate", source.Patch{DueDate: new("2031-04-05")}, func(_, after source.Item) bool {
			return strings.HasPrefix(after.DueDate, "2031-04-05")
		}},
		{"status", source.Patch{Status: new(source.StatusDone)}, func(before, after source.Item) bool { return after.Status != before.Status }},
	}
}

func runWrites(t *testing.T, h Harness) {
	open := func(t *testing.T) writable { return h.Open(t, seeds()).(writable) }
	t.Run("creates and removes", func(t *testing.T) { checkCreate(t, open(t), h.Project) })
	t.Run("never clobbers", func(t *testing.T) { checkNoClobber(t, open(t)) })
	t.Run("has no snapshot of what is not there", func(t *testing.T) {
		if _, err := open(t).Snapshot(t.Context(), h.MissingID); !errors.Is(err, source.ErrNotFound) {
			t.Errorf("Snapshot = %v, want ErrNotFound", err)
		}
	})
	for _, c := range patchCases() {
		t.Run("patches and restores "+c.field, func(t *testing.T) {
			src := open(t)
			before := snapshot(t, src, byTitle(t, src, seeds()[0].Title).ID)
			if slices.Contains(h.Unsupported, c.field) {
				checkRefusal(t, src, before, c.patch)
			} else {
				checkPatch(t, src, before, c)
			}
			if got := snapshot(t, src, before.Item.ID); !bytes.Equal(got.Image, before.Image) {
				t.Errorf("image = %s, want the original %s", got.Image, before.Image)
			}
		})
	}
}

func snapshot(t *testing.T, src source.Writer, id string) source.Snapshot {
	t.Helper()
	snap, err := src.Snapshot(t.Context(), id)
	if err != nil {
		t.Fatalf("Snapshot(%q): %v", id, err)
	}
	return snap
}

func checkCreate(t *testing.T, src writable, project string) {
	draft := source.Draft{Project: project, Title: `--Fix ../the "login": 100%?`, Content: "- it's one\n- 二"}
	created, err := src.Create(t.Context(), draft)
	if err != nil {
		t.Fatalf("Create: %v", err)
	}
	if item := byTitle(t, src, draft.Title); item.ID != created.Item.ID || !sameText(item.Content, draft.Content) {
		t.Errorf("created %+v, but found %+v", created.Item, item)
	}
	current := snapshot(t, src, created.Item.ID)
	if !bytes.Equal(current.Image, created.Image) {
		t.Errorf("Create gave the image %s, but Snapshot gives %s", created.Image, current.Image)
	}
	removal, err := src.Remove(t.Context(), current)
	if err != nil {
		t.Fatalf("Remove: %v", err)
	}
	item, err := src.Get(t.Context(), created.Item.ID)
	deleted := removal == source.Deleted && errors.Is(err, source.ErrNotFound)
	closed := removal == source.Closed && err == nil && item.Status != created.Item.Status
	if !deleted && !closed {
		t.Errorf("Remove = %q, yet Get = %+v, %v", removal, item, err)
	}
}

func checkNoClobber(t *testing.T, src writable) {
	existing := byTitle(t, src, seeds()[0].Title)
	twin, err := src.Create(t.Context(), source.Draft{Project: existing.Project, Title: existing.Title, Content: "Another."})
	if err != nil && !errors.Is(err, source.ErrExists) {
		t.Fatalf("Create: %v", err)
	}
	if twin.Item.ID == existing.ID || get(t, src, existing.ID).Content != existing.Content {
		t.Error("creating an item with a taken title replaced the first")
	}
}

func checkRefusal(t *testing.T, src writable, before source.Snapshot, patch source.Patch) {
	patch.Append = "This must not land either."
	if _, err := src.Update(t.Context(), before, patch); !errors.Is(err, source.ErrUnsupported) {
		t.Errorf("Update = %v, want ErrUnsupported", err)
	}
}

func checkPatch(t *testing.T, src writable, before source.Snapshot, c patchCase) {
	updated, err := src.Update(t.Context(), before, c.patch)
	if err != nil {
		t.Fatalf("Update: %v", err)
	}
	after := snapshot(t, src, before.Item.ID)
	if !c.applied(before.Item, after.Item) {
		t.Errorf("the patch took %+v to %+v", before.Item, after.Item)
	}
	if (c.patch.Title == nil && after.Item.Title != before.Item.Title) || (!c.patch.ChangesContent() && after.Item.Content != before.Item.Content) {
		t.Errorf("the patch changed more than it names: %+v became %+v", before.Item, after.Item)
	}
	if !bytes.Equal(updated.Image, after.Image) || bytes.Equal(after.Image, before.Image) {
		t.Errorf("images: before %s, from Update %s, from Snapshot %s", before.Image, updated.Image, after.Image)
	}
	if before.Item.Version != "" && after.Item.Version == before.Item.Version {
		t.Errorf("the version is still %q", after.Item.Version)
	}
	if err := src.Restore(t.Context(), after, before); err != nil {
		t.Fatalf("Restore: %v", err)
	}
}
