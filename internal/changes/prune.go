package changes

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
)

// pruneNowAndThen deletes what has expired, at most once a day.
func (l *Log) pruneNowAndThen(ctx context.Context) {
	mark := filepath.Join(checkpoint.StoresDir(l.stateDir), "pruned")
	info, err := os.Stat(mark)
	if err == nil && time.Since(info.ModTime()) < 24*time.Hour {
		return
	}
	isFirst := err != nil
	if os.WriteFile(mark, []byte("\n"), 0o600) != nil || isFirst {
		return
	}
	if err := l.prune(ctx); err != nil {
		slog.Warn("old checkpoints could not be deleted", "error", err)
	}
}

func (l *Log) prune(ctx context.Context) error {
	own, err := l.List(ctx, -1)
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, c := range own {
		if c.Worktree == nil || seen[c.Worktree.Path] {
			continue
		}
		seen[c.Worktree.Path] = true // only the latest run in a worktree counts
		if (c.State == Applied || c.State == Branched) && time.Since(c.At) > maxAge/2 {
			l.removeLanded(ctx, c)
		}
	}
	all, err := l.where(ctx, `true`)
	if err != nil {
		return err
	}
	keep := map[string][]string{}
	for _, c := range all {
		expired := c.Worktree == nil && time.Since(c.At) > maxAge
		if c.State != Running && (expired || c.worktreeIsGone()) {
			err = errors.Join(err, l.forget(ctx, c.ID))
		} else if c.Worktree == nil {
			for _, part := range c.Parts {
				dir := checkpoint.StoreDir(l.stateDir, part.Folder)
				keep[dir] = append(keep[dir], part.From, part.To, part.Started)
			}
		}
	}
	return errors.Join(err, l.pruneStores(ctx, keep))
}

// removeLanded removes a worktree that holds nothing but a change that has landed.
func (l *Log) removeLanded(ctx context.Context, c Change) {
	unlock, _ := worktree.TryLock(c.Worktree.Path)
	if unlock == nil {
		return
	}
	defer unlock()
	work, err := c.Worktree.Finish(ctx, l.runner)
	if err == nil && work != nil && work.OnlyChange && work.Change == c.Parts[0].Change {
		_ = c.Worktree.Remove() // the next prune tries again
	}
}

// pruneStores keeps the given checkpoints of each store. A store that has none, and has not been used
// for as long as a change is kept, goes whole.
func (l *Log) pruneStores(ctx context.Context, keep map[string][]string) error {
	entries, err := os.ReadDir(checkpoint.StoresDir(l.stateDir))
	for _, entry := range entries {
		dir := filepath.Join(checkpoint.StoresDir(l.stateDir), entry.Name())
		if !entry.IsDir() {
			continue
		}
		if len(keep[dir]) == 0 && time.Since(checkpoint.LastUsed(dir)) > maxAge {
			err = errors.Join(err, os.RemoveAll(dir))
			continue
		}
		store, openErr := checkpoint.Open(l.runner, dir)
		if openErr == nil {
			openErr = store.Prune(ctx, keep[dir])
		}
		err = errors.Join(err, openErr)
	}
	return err
}

// Clear deletes the project's checkpoints, after which its changes cannot be undone. Worktrees stay.
func (l *Log) Clear(ctx context.Context) error {
	all, err := l.where(ctx, `true`)
	if err != nil {
		return err
	}
	own, err := l.where(ctx, `project = ? AND ended_at != 0 AND details ->> '$.worktree' IS NULL`, l.root)
	folders := []string{l.root}
	for _, c := range own {
		err = errors.Join(err, l.forget(ctx, c.ID))
		all = slices.DeleteFunc(all, func(other Change) bool { return other.ID == c.ID })
		for _, part := range c.Parts {
			folders = append(folders, part.Folder)
		}
	}
	for _, folder := range folders {
		needed := slices.ContainsFunc(all, func(c Change) bool {
			return c.Worktree == nil && slices.ContainsFunc(c.Parts, func(p Part) bool { return p.Folder == folder })
		})
		if !needed {
			err = errors.Join(err, os.RemoveAll(checkpoint.StoreDir(l.stateDir, folder)))
		}
	}
	return err
}
