package worktree

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

const lockSuffix = ".lock"

// Lock waits until no process is using the worktree at path, which need not
// exist yet, and claims it. Unlocking deletes the lock file, so a file that is
// there and not locked marks the worktree of a server that was killed.
func Lock(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	for {
		unlock, err := TryLock(path)
		if unlock != nil || err != nil {
			return unlock, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// TryLock is [Lock] without the wait. It returns nil if another process has the lock.
func TryLock(path string) (unlock func(), err error) {
	lock := flock.New(path + lockSuffix)
	locked, err := lock.TryLock()
	if !locked {
		return nil, err
	}
	// The last holder may have deleted the file between our opening and locking it.
	held, heldErr := lock.Stat()
	named, namedErr := os.Stat(lock.Path())
	if heldErr != nil || namedErr != nil || !os.SameFile(held, named) {
		return nil, lock.Unlock()
	}
	return func() {
		err := os.Remove(lock.Path())
		_ = lock.Unlock()
		if err != nil {
			_ = os.Remove(lock.Path()) // Windows deletes no file that is open
		}
	}, nil
}

// Sweep finishes the worktrees in dir whose servers were killed. Those that are
// half made or unchanged are removed. One that holds work is kept, and logged.
func Sweep(ctx context.Context, r *proc.Runner, dir string, log *slog.Logger) {
	entries, _ := os.ReadDir(dir) // there may be none yet
	for _, entry := range entries {
		name, isLock := strings.CutSuffix(entry.Name(), lockSuffix)
		if !isLock {
			continue
		}
		t := Tree{Path: filepath.Join(dir, name)}
		unlock, _ := TryLock(t.Path)
		if unlock == nil {
			continue
		}
		// Unlocking erases the mark, so the work must not be cut short.
		work, err := t.Finish(context.WithoutCancel(ctx), r)
		unlock()
		if err != nil {
			log.Warn("an interrupted run left a worktree", "path", t.Path, "error", err)
		} else if work != nil {
			log.Warn("an interrupted run left changes in a worktree", "path", t.Path, "see", "agent-factory-mcp changes list")
		}
	}
}
