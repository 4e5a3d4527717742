package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// Outcome is what an undo, an apply, a branch or a discard did.
type Outcome struct {
	// ID names the change. That of an undo or an apply is new, and can be undone in turn.
	ID             string
	Paths          []string
	Branch, Commit string
	Notes          []string
}

// Act does "undo", "apply", "branch" or "discard" to a change. branch and allow are for those of the
// methods that take them.
func (l *Log) Act(ctx context.Context, action, id, branch string, allow func(Landing) error) (Outcome, error) {
	switch action {
	case "undo":
		return l.Undo(ctx, id)
	case "apply":
		return l.Apply(ctx, id, allow)
	case "branch":
		return l.Branch(ctx, id, branch)
	case "discard":
		return l.Discard(ctx, id)
	}
	return Outcome{}, fmt.Errorf("%q is not an action on a change", action)
}

// Undo takes a change out of the user's files, wholly or not at all, and keeps what has been edited
// since. For an isolated run it undoes the apply.
func (l *Log) Undo(ctx context.Context, id string) (Outcome, error) {
	c, err := l.Get(ctx, id)
	if err != nil {
		return Outcome{}, err
	}
	if c.Kind == Isolated || c.State == Undone {
		all, err := l.List(ctx, 0)
		i := slices.IndexFunc(all, func(other Change) bool { return other.Of == c.ID && other.State == InEffect })
		switch {
		case err != nil:
			return Outcome{}, err
		case i < 0:
			return Outcome{}, fmt.Errorf("%s is not in your files: it is in a worktree, which discard deletes", id)
		case c.State == Undone:
			return Outcome{}, fmt.Errorf("%s has been undone already; to bring it back, undo %s", id, all[i].ID)
		}
		c = all[i]
	}
	reversed := slices.Clone(c.Parts)
	for i, part := range reversed {
		reversed[i].Change = part.Reversed()
	}
	return l.write(ctx, Undo, c, reversed)
}

// write merges parts, whose checkpoints are those of source, into their folders, as a new change.
func (l *Log) write(ctx context.Context, kind Kind, source Change, parts []Part) (Outcome, error) {
	made := Change{ID: store.NewID("run"), Kind: kind, Agent: source.Agent, At: time.Now(), Title: source.Title, Of: source.ID}
	var merges []*checkpoint.Merge
	var lost []string
	// Locks are taken in one order, so that two writers cannot wait for each other.
	for _, part := range slices.SortedFunc(slices.Values(parts), func(a, b Part) int { return cmp.Compare(a.Folder, b.Folder) }) {
		folder, err := l.folder(part.Folder)
		if err != nil {
			return Outcome{}, err
		}
		unlock, err := folder.Lock(ctx)
		if err != nil {
			return Outcome{}, err
		}
		defer unlock()
		merge, err := l.merge(ctx, source, part)
		if err != nil {
			return Outcome{}, fmt.Errorf("nothing was changed: %w", err)
		}
		defer merge.Close()
		before, beforeErr := folder.TakeFiles(ctx, part.Folder, merge.Names, false)
		after, afterErr := folder.TakeFiles(ctx, merge.ResultDir(), merge.Names, false)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return Outcome{}, fmt.Errorf("nothing was changed: %w", err)
		}
		merges, lost = append(merges, merge), append(lost, merge.Lost...)
		made.Parts = append(made.Parts, Part{Folder: part.Folder, Change: checkpoint.Change{From: before.ID, To: after.ID}})
		l.addPaths(&made, part.Folder, merge.Names)
	}

	outcome := Outcome{ID: source.ID, Paths: made.Paths}
	if len(lost) > 0 {
		outcome.Notes = []string{checkpoint.List(lost) + " could not be brought back, since the content was too large to keep"}
	}
	if made.Count == 0 {
		return outcome, nil
	}
	outcome.ID = made.ID
	return outcome, l.commit(context.WithoutCancel(ctx), made, merges)
}

func (l *Log) merge(ctx context.Context, source Change, part Part) (*checkpoint.Merge, error) {
	if _, err := os.Stat(part.Folder); err != nil {
		return nil, fmt.Errorf("the folder is gone: %w", err)
	}
	store, err := l.Store(source, part)
	if err != nil {
		return nil, err
	}
	merge, err := store.Merge(ctx, part.Change, part.Folder)
	if _, conflicts := errors.AsType[*checkpoint.ConflictError](err); conflicts {
		err = fmt.Errorf("%w; read the diff and make those edits by hand, or take your own edits out of those files and try again", err)
	}
	return merge, err
}

// commit writes the merges between the two writes of their record.
func (l *Log) commit(ctx context.Context, c Change, merges []*checkpoint.Merge) error {
	err := l.save(ctx, c, false)
	if err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	for _, merge := range merges {
		if err == nil {
			err = merge.Write()
		}
	}
	if err == nil {
		err = l.save(ctx, c, true)
	}
	if err == nil {
		return nil
	}
	if backErr := l.takeBack(ctx, c); backErr != nil {
		return fmt.Errorf("%w; some files were changed, and will be put back by the next command that can: %w", err, backErr)
	}
	return fmt.Errorf("nothing was changed: %w", err)
}

// takeBack reverts an undo or an apply that was not completed, and forgets it.
func (l *Log) takeBack(ctx context.Context, c Change) error {
	for _, part := range c.Parts {
		store, err := l.Store(c, part)
		if err == nil {
			err = store.TakeBack(ctx, part.Change, part.Folder)
		}
		if err != nil {
			return err
		}
	}
	return l.forget(ctx, c.ID)
}
