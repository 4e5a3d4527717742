package changes

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
)

// Recover deals with the changes whose process was killed. It must come before any other checkpoint
// of their folders.
func (l *Log) Recover(ctx context.Context) error {
	open, err := l.where(ctx, `ended_at = 0 AND project = ? AND owner != ?`, l.root, l.self())
	for _, c := range open {
		if proc.Alive(c.owner) || !l.claim(ctx, c) {
			continue
		}
		if failure := l.recoverOne(context.WithoutCancel(ctx), c); failure != nil {
			// It goes back to its dead owner, so that it is tried again.
			err = errors.Join(err, l.exec(ctx, `UPDATE changes SET owner = ? WHERE id = ?`, c.owner, c.ID))
			slog.Warn("an interrupted change could not be recovered", "run", c.ID, "error", failure)
		}
	}
	return err
}

// claim makes this process the owner of a change, unless another has just done so.
func (l *Log) claim(ctx context.Context, c Change) bool {
	return l.db.Transact(ctx, func(tx *store.Tx) error {
		return tx.QueryRow(`UPDATE changes SET owner = ? WHERE id = ? AND owner = ? RETURNING id`, l.self(), c.ID, c.owner).Scan(new(string))
	}) == nil
}

func (l *Log) recoverOne(ctx context.Context, c Change) error {
	switch c.Kind {
	case InPlace:
		var died time.Time
		if info, err := os.Stat(l.heartbeatFile(c.ID)); err == nil {
			died = info.ModTime().Add(heartbeat)
		}
		if err := (&Edits{log: l, change: c}).end(ctx, died); err != nil {
			return err
		}
		_ = os.Remove(l.heartbeatFile(c.ID))
		return nil
	case Isolated:
		return l.finishAbandoned(ctx, c)
	}
	return l.takeBack(ctx, c)
}

// finishAbandoned records what a worktree holds, unless a run is at work in it.
func (l *Log) finishAbandoned(ctx context.Context, c Change) error {
	unlock, err := worktree.TryLock(c.Worktree.Path)
	if unlock == nil {
		return cmp.Or(err, errInUse)
	}
	defer unlock()
	_, err = l.FinishWorktree(ctx, c)
	return err
}

// adoptWorktrees gives a record to each of the project's worktrees that has none, as those of the
// first release do.
func (l *Log) adoptWorktrees(ctx context.Context) error {
	entries, _ := os.ReadDir(worktree.Dir(l.stateDir)) // there may be none yet
	if len(entries) == 0 {
		return nil
	}
	all, err := l.where(ctx, `kind = 'worktree'`)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(worktree.Dir(l.stateDir), entry.Name())
		recorded := slices.ContainsFunc(all, func(c Change) bool { return c.Worktree != nil && c.Worktree.Path == path })
		if recorded || !entry.IsDir() || filepath.Ext(path) != "" {
			continue
		}
		tree, err := worktree.Find(ctx, l.runner, path)
		if err != nil || !paths.Within(tree.Repo, paths.Resolve(l.root)) {
			continue
		}
		c := Change{ID: entry.Name(), Kind: Isolated, At: time.Now(), Worktree: &tree}
		// The history, if it still has the run, knows its id and how it ended.
		const query = `SELECT id, agent, status = 'done' FROM runs WHERE details ->> '$.worktree.path' = ? ORDER BY seq DESC LIMIT 1`
		_ = l.db.Each(ctx, query, []any{path}, func(rows *sql.Rows) error { return rows.Scan(&c.ID, &c.Agent, &c.Passed) })
		if err := l.finishAbandoned(ctx, c); err != nil && !errors.Is(err, errInUse) {
			slog.Warn("a worktree cannot be read", "path", path, "error", err)
		}
	}
	return nil
}
