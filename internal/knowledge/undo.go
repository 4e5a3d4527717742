package knowledge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// Undo asks for a write to be taken back.
type Undo struct {
	// ActionID is empty for the newest write that has not been undone.
	ActionID string
	DryRun   bool
	// Force restores an update's before-image even over later edits. What it replaces is kept as
	// the before-image of a new write.
	Force bool
	// By is the author of that write.
	By string
}

// Undone describes an undo.
type Undone struct {
	ActionID string `json:"actionId"`
	ID       string `json:"id"`
	Title    string `json:"title"`
	// Effect is restored, deleted, closed, or unchanged for an item that was already as before.
	// A dry run gives removed for a create, which only the source can tell more of.
	Effect   string   `json:"effect"`
	DryRun   bool     `json:"dryRun"`
	Warnings []string `json:"warnings,omitempty"`
}

const (
	effectRestored  = "restored"
	effectRemoved   = "removed"
	effectUnchanged = "unchanged"
)

// Undo takes a write back, unless the item has changed since.
func (s *Service) Undo(ctx context.Context, u Undo) (Undone, error) {
	action, err := s.undoable(ctx, strings.TrimSpace(u.ActionID))
	if err != nil {
		return Undone{}, err
	}
	m, id, err := s.locate(action.TaskID)
	if err != nil {
		return Undone{}, err
	}
	writer, unlock, err := s.lock(ctx, m, id)
	if err != nil {
		return Undone{}, err
	}
	defer unlock()
	// While this call waited for the lock, another may have finished the write or undone it.
	action, err = s.undoable(ctx, action.ID)
	if err != nil {
		return Undone{}, err
	}
	undone := Undone{ActionID: action.ID, ID: action.TaskID, Title: action.Title, DryRun: u.DryRun}
	current, err := writer.Snapshot(ctx, id)
	switch {
	case action.Kind == kindCreate && errors.Is(err, source.ErrNotFound):
		undone.Effect, err = effectUnchanged, nil
	case err != nil:
	case action.Kind == kindCreate:
		undone.Effect, err = undoCreate(ctx, writer, action, current, u.DryRun)
	default:
		undone.Effect, err = s.undoUpdate(ctx, m, writer, action, current, u)
	}
	if err != nil {
		return Undone{}, fmt.Errorf("cannot undo %s: %w", action.ID, m.wrapError(err))
	}
	if u.DryRun {
		return undone, nil
	}
	undone.Warnings = indexWarnings(s.reindex(context.WithoutCancel(ctx), m, id))
	return undone, s.log.MarkUndone(ctx, action.ID)
}

func (s *Service) undoable(ctx context.Context, id string) (Action, error) {
	actions, err := s.log.Actions(ctx)
	at := slices.IndexFunc(actions, func(a Action) bool { return a.ID == id || (id == "" && a.State != stateUndone) })
	switch {
	case err != nil:
		return Action{}, err
	case at < 0 && id == "":
		return Action{}, errors.New("there is nothing to undo")
	case at < 0:
		return Action{}, fmt.Errorf("there is no write %q among this project's last %d; kb log lists them", id, keptWrites)
	case actions[at].State == stateUndone:
		return Action{}, fmt.Errorf("%s has already been undone", id)
	}
	return actions[at], nil
}

// creationDigest covers all that removing the item would delete.
func creationDigest(item source.Snapshot) string {
	return imageDigest(item.Image) + "+" + imageDigest([]byte(item.Rest))
}

func undoCreate(ctx context.Context, writer source.Writer, action Action, current source.Snapshot, dryRun bool) (string, error) {
	// The first release recorded the image's digest alone, and so leaves the rest to Remove.
	if action.After != creationDigest(current) && action.After != imageDigest(current.Image) {
		return "", fmt.Errorf("%s has changed since it was created, and removing it would lose that; undo the later writes first, or delete it by hand", action.TaskID)
	}
	if dryRun {
		return effectRemoved, nil
	}
	removal, err := writer.Remove(ctx, current)
	return string(removal), err
}

func (s *Service) undoUpdate(ctx context.Context, m *mount, writer source.Writer, action Action, current source.Snapshot, u Undo) (string, error) {
	before, err := s.log.Before(ctx, action.ID)
	changed := imageDigest(current.Image) != action.After
	switch {
	case err != nil:
		return "", err
	case bytes.Equal(current.Image, before.Image):
		return effectUnchanged, nil
	case changed && !u.Force && action.After == "":
		return "", fmt.Errorf("the write was interrupted, so it cannot be told from later edits to %s; a person can restore the item with kb undo --force", action.TaskID)
	case changed && !u.Force:
		return "", fmt.Errorf("%s has changed since that write, and undoing it would lose the later edits; undo the later writes first, or edit it by hand", action.TaskID)
	case u.DryRun:
		return effectRestored, nil
	case !changed:
		return effectRestored, writer.Restore(ctx, current, before)
	}
	forced, err := s.logPending(ctx, m, current, imageDigest(before.Image), u.By)
	if err != nil {
		return "", err
	}
	if err := writer.Restore(ctx, current, before); err != nil {
		return "", s.afterFailure(ctx, writer, forced, current, err)
	}
	return effectRestored, s.log.Finish(ctx, forced, before.Image)
}

func (s *Service) reindex(ctx context.Context, m *mount, id string) error {
	item, err := m.Get(ctx, id)
	switch {
	case errors.Is(err, source.ErrNotFound):
		return s.index.Drop(ctx, m.key, time.Now(), id)
	case err != nil:
		return err
	}
	return s.index.Put(ctx, m.key, time.Now(), item)
}
