package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
)

var errInUse = errors.New("a run is at work in its worktree; wait for that, or cancel it")

// BeginWorktree records that a run is about to work in a worktree, whose lock the caller holds.
func (l *Log) BeginWorktree(ctx context.Context, c Change) error { return l.save(ctx, c, false) }

// FinishWorktree records what a run has left in its worktree. It returns nil if that is nothing, and
// the worktree is then gone.
func (l *Log) FinishWorktree(ctx context.Context, c Change) (*worktree.Work, error) {
	work, err := c.Worktree.Finish(ctx, l.runner)
	if err != nil {
		return nil, errors.Join(err, l.save(ctx, c, true))
	}
	if work == nil {
		_ = l.forget(ctx, c.ID) // a record whose worktree is gone is never shown
		return nil, nil
	}
	c.Parts = []Part{{Folder: c.Worktree.Repo, Change: work.Change}}
	l.addPaths(&c, c.Worktree.Repo, work.Names)
	err = l.save(ctx, c, true)
	l.pruneNowAndThen(ctx)
	return work, err
}

// InWorktree calls run while it holds the worktree of host, and records what that changes there as
// the change of the run id. It reports whether there is such a change.
func (l *Log) InWorktree(ctx context.Context, host Change, id, program string, run func()) (bool, error) {
	unlock, err := worktree.Lock(ctx, host.Worktree.Path)
	if err != nil {
		return false, err
	}
	defer unlock()
	before, err := host.Worktree.Take(ctx, l.runner)
	if err != nil {
		return false, err
	}
	run()
	ctx = context.WithoutCancel(ctx)
	after, err := host.Worktree.Take(ctx, l.runner)
	if err != nil || after == before {
		return false, err
	}
	c := Change{ID: id, Kind: Isolated, Agent: program, At: time.Now(), Title: host.Title, Worktree: host.Worktree, Passed: l.LastPassed(ctx, host.Worktree.Path)}
	work, err := l.FinishWorktree(ctx, c)
	return work != nil, err
}

// LastPassed reports whether the latest run to end in a worktree passed. A run without checks of its
// own inherits that, whichever run's id it was given.
func (l *Log) LastPassed(ctx context.Context, path string) bool {
	ended, err := l.where(ctx, `ended_at != 0 AND details ->> '$.worktree.path' = ?`, path)
	return err == nil && len(ended) > 0 && ended[0].Passed
}

// isolated returns the change of an isolated run that has something to land.
func (l *Log) isolated(ctx context.Context, id string) (Change, error) {
	c, err := l.Get(ctx, id)
	switch {
	case err != nil:
	case c.Kind != Isolated:
		err = fmt.Errorf("%s has no worktree: its changes are in your files already, and undo takes them back", id)
	case c.Count == 0:
		err = fmt.Errorf("%s changed no file that git would keep; see its worktree, %s", id, c.Worktree.Path)
	}
	return c, err
}

// Landing describes an apply that is about to be made.
type Landing struct {
	Change Change
	// Files holds the absolute path of every file that the change touches.
	Files []string
}

// Apply merges an isolated run's change into the user's files, wholly or not at all. It leaves git's
// index alone. allow, which may be nil, can refuse it.
func (l *Log) Apply(ctx context.Context, id string, allow func(Landing) error) (Outcome, error) {
	c, err := l.isolated(ctx, id)
	if err != nil {
		return Outcome{}, err
	}
	part := c.Parts[0]
	store, err := l.Store(c, part)
	if err != nil {
		return Outcome{}, err
	}
	if allow != nil {
		landing := Landing{Change: c}
		names, err := store.Names(ctx, part.Change)
		for _, name := range names {
			landing.Files = append(landing.Files, filepath.Join(part.Folder, name))
		}
		if err = cmp.Or(err, allow(landing)); err != nil {
			return Outcome{}, err
		}
	}
	moved := l.hasMoved(ctx, *c.Worktree)
	outcome, err := l.write(ctx, Apply, c, c.Parts)
	if moved && c.Checked {
		outcome.Notes = append(outcome.Notes, "your tree has moved since the checks ran, so run them again")
	} else if moved {
		outcome.Notes = append(outcome.Notes, "your tree has moved since the worktree was made, and the change was merged into it")
	}
	if l.wasEditedSince(ctx, c) {
		outcome.Notes = append(outcome.Notes, "its worktree has changed since this run, and those later edits were not applied")
	}
	if c.State == Failed {
		outcome.Notes = append(outcome.Notes, "the run that made this change did not end as done")
	}
	return outcome, err
}

// wasEditedSince reports whether a run's worktree no longer holds just what that run left.
func (l *Log) wasEditedSince(ctx context.Context, c Change) bool {
	unlock, _ := worktree.TryLock(c.Worktree.Path)
	if unlock == nil {
		return false
	}
	defer unlock()
	now, err := c.Worktree.Take(ctx, l.runner)
	return err == nil && now.To != c.Parts[0].To
}

// hasMoved reports whether the user's files differ from those that a worktree was copied from.
func (l *Log) hasMoved(ctx context.Context, tree worktree.Tree) bool {
	folder, err := l.folder(tree.Repo)
	if err != nil || tree.Origin == "" {
		return false
	}
	now, err := folder.TakeAll(ctx, checkpoint.Options{})
	return err == nil && now.ID != tree.Origin
}

// Branch commits an isolated run's change to a new branch, on top of the user's HEAD, without
// switching to it. An empty name is made from the run's id.
func (l *Log) Branch(ctx context.Context, id, name string) (Outcome, error) {
	c, err := l.isolated(ctx, id)
	if err != nil {
		return Outcome{}, err
	}
	c.Branch = cmp.Or(name, "agent/"+id)
	message := fmt.Sprintf("%s\n\nMade by the agent %s in %s.", cmp.Or(c.Title, "Apply an agent's change"), c.Agent, c.ID)
	commit, err := c.Worktree.Branch(ctx, l.runner, c.Parts[0].Change, c.Branch, message)
	if _, conflicts := errors.AsType[*checkpoint.ConflictError](err); conflicts {
		return Outcome{}, fmt.Errorf("no branch was made, because the change does not fit your last commit: %w; commit your own edits first, or apply it", err)
	} else if err != nil {
		return Outcome{}, err
	}
	return Outcome{ID: id, Paths: c.Paths, Branch: c.Branch, Commit: commit}, l.save(ctx, c, true)
}

// Discard deletes an isolated run's worktree, with the work of every run in it.
func (l *Log) Discard(ctx context.Context, id string) (Outcome, error) {
	c, err := l.Get(ctx, id)
	if err != nil {
		return Outcome{}, err
	}
	if c.Kind != Isolated {
		return Outcome{}, fmt.Errorf("%s has no worktree to discard: its changes are in your files, and undo takes them back", id)
	}
	unlock, err := worktree.TryLock(c.Worktree.Path)
	if unlock == nil {
		return Outcome{}, cmp.Or(err, errInUse)
	}
	defer unlock()
	if err := c.Worktree.Remove(); err != nil {
		return Outcome{}, err
	}
	return Outcome{ID: id}, l.ForgetWorktree(ctx, c.Worktree.Path)
}

// ForgetWorktree deletes the records of the runs in a worktree that is gone, or has been made anew.
func (l *Log) ForgetWorktree(ctx context.Context, path string) error {
	return l.exec(ctx, `DELETE FROM changes WHERE details ->> '$.worktree.path' = ?`, path)
}
