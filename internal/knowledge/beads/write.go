package beads

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// maxDescription keeps a description within what Linux allows for one argument.
const maxDescription = 120 << 10

// Snapshot reads one issue.
func (r *Repo) Snapshot(ctx context.Context, id string) (source.Snapshot, error) {
	found, err := r.show(ctx, id)
	if err != nil {
		return source.Snapshot{}, err
	}
	rest, err := json.Marshal(found.rest)
	if err != nil {
		return source.Snapshot{}, err
	}
	snapshot, err := source.FieldSnapshot(r.item(found))
	snapshot.Rest = string(rest)
	return snapshot, err
}

// Folder returns the repository, as bd has no way to write an issue only if it is unchanged.
func (r *Repo) Folder(string) string { return r.dir }

// Create adds an issue.
func (r *Repo) Create(ctx context.Context, draft source.Draft) (source.Snapshot, error) {
	if draft.Project != "" && draft.Project != r.project() {
		return source.Snapshot{}, fmt.Errorf("project %q %w; the only one is %q", draft.Project, source.ErrNotFound, r.project())
	}
	if err := checkLength(draft.Content); err != nil {
		return source.Snapshot{}, err
	}
	args := []string{"create", "--title=" + draft.Title, "--description=" + draft.Content}
	if len(draft.Tags) > 0 {
		var labels strings.Builder
		if err := csv.NewWriter(&labels).WriteAll([][]string{draft.Tags}); err != nil {
			return source.Snapshot{}, err
		}
		args = append(args, "--labels="+strings.TrimSpace(labels.String()))
	}
	if draft.DueDate != "" {
		args = append(args, "--due="+draft.DueDate)
	}
	created, err := r.issues(ctx, args...)
	if len(created) != 1 {
		return source.Snapshot{}, cmp.Or(err, errors.New("bd create did not say what it made"))
	}
	return r.Snapshot(ctx, created[0].ID)
}

func checkLength(description string) error {
	if len(description) > maxDescription {
		return fmt.Errorf("a description of more than %d KiB is %w through bd's command line", maxDescription>>10, source.ErrUnsupported)
	}
	return nil
}

// Update patches an issue.
func (r *Repo) Update(ctx context.Context, current source.Snapshot, patch source.Patch) (source.Snapshot, error) {
	if err := r.apply(ctx, current.Item, patch); err != nil {
		return source.Snapshot{}, err
	}
	return r.Snapshot(ctx, current.Item.ID)
}

// Restore puts an issue's fields back.
func (r *Repo) Restore(ctx context.Context, current, before source.Snapshot) error {
	patch, err := source.FieldPatch(current.Item, before.Image)
	if err != nil {
		return err
	}
	return r.apply(ctx, current.Item, patch)
}

func (r *Repo) apply(ctx context.Context, item source.Item, patch source.Patch) error {
	if patch.Status != nil && strings.EqualFold(*patch.Status, source.StatusDone) {
		patch.Status = new("closed")
	}
	if patch.ChangesContent() {
		patch.Content = new(patch.NewContent(item.Content))
		// The old description must fit too, or there would be no way back.
		if err := cmp.Or(checkLength(*patch.Content), checkLength(item.Content)); err != nil {
			return err
		}
	}
	var flags []string
	for _, field := range []struct {
		flag  string
		value *string
	}{{"--title=", patch.Title}, {"--description=", patch.Content}, {"--status=", patch.Status}, {"--due=", patch.DueDate}} {
		if field.value != nil {
			flags = append(flags, field.flag+*field.value)
		}
	}
	if len(flags) > 0 {
		if updated, err := r.issues(ctx, append([]string{"update", item.ID}, flags...)...); len(updated) == 0 {
			return cmp.Or(err, errors.New("bd update changed nothing"))
		}
	}
	if patch.Tags == nil {
		return nil
	}
	if err := r.label(ctx, "add", item.ID, *patch.Tags, item.Tags); err != nil {
		return err
	}
	return r.label(ctx, "remove", item.ID, item.Tags, *patch.Tags)
}

func (r *Repo) label(ctx context.Context, verb, id string, labels, except []string) error {
	for _, label := range labels {
		if slices.Contains(except, label) {
			continue
		}
		if _, err := r.run(ctx, "label", verb, "--", id, label); err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes an issue, unless it has gained something that its image does not cover.
func (r *Repo) Remove(ctx context.Context, current source.Snapshot) (source.Removal, error) {
	if current.Item.Extra != "" {
		return "", fmt.Errorf("issue %s has %w, and deleting it would lose this: %s", current.Item.ID, source.ErrConflict, cut.Marked(current.Item.Extra, 200))
	}
	_, err := r.run(ctx, "delete", current.Item.ID, "--force")
	return source.Deleted, err
}
