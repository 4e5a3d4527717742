package textfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
	"unicode/utf8"

	"github.com/gofrs/flock"
)

// lockWait is how long an edit waits for another process's.
const lockWait = time.Minute

// Edit is [Lock], [Locked.Edit] and [Locked.Unlock] in one call.
func Edit(path string, limit int64, perm fs.FileMode, change func(text string) (string, error)) error {
	file, err := Lock(context.Background(), path)
	if err != nil {
		return err
	}
	defer file.Unlock()
	return file.Edit(limit, perm, change)
}

// Locked is a file, which need not exist, that no other caller of this package can edit.
type Locked struct {
	path string
	held *flock.Flock
}

// Lock waits its turn to edit the file at path, for a minute at most. It creates the file's folder.
func Lock(ctx context.Context, path string) (*Locked, error) {
	path = followLinks(path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	held := folderLock(filepath.Dir(path))
	_, err := held.TryLockContext(ctx, 5*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s cannot be changed while another process holds a lock on %s; end that process, or try again later", path, held.Path())
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return &Locked{path, held}, nil
}

// Unlock gives the next editor its turn.
func (l *Locked) Unlock() { _ = l.held.Close() }

// Edit replaces the file's text with what change makes of it, in the same encoding. A missing file
// reads as "" and is created with perm. Nothing is written if change fails or changes nothing.
// If an editor saves the file meanwhile, change is called again with what it saved.
func (l *Locked) Edit(limit int64, perm fs.FileMode, change func(text string) (string, error)) error {
	deadline := time.Now().Add(writerWait)
	for {
		err := editOnce(l.path, limit, perm, change)
		if !errors.Is(err, ErrChanged) || time.Now().After(deadline) {
			return err
		}
	}
}

func editOnce(path string, limit int64, perm fs.FileMode, change func(text string) (string, error)) error {
	data, err := ReadBytes(path, limit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	edited, err := EditBytes(data, func(text string) (string, error) {
		if !utf8.ValidString(text) {
			return "", fmt.Errorf("%s is not UTF-8, so editing it would lose characters; save it as UTF-8", path)
		}
		return change(text)
	})
	if err != nil || bytes.Equal(edited, data) {
		return err
	}
	if int64(len(edited)) > limit {
		return fmt.Errorf("%s would grow past the limit of %s", path, size(limit))
	}
	return Rewrite(path, data, edited, perm)
}

// LockDir takes the lock that [Lock] takes for any file in dir. unlock is never nil.
func LockDir(ctx context.Context, dir string) (unlock func(), err error) {
	held := folderLock(dir)
	_, err = held.TryLockContext(ctx, 5*time.Millisecond)
	return func() { _ = held.Close() }, err
}

// folderLock locks the folder itself, which leaves no file behind and survives the rename of the file
// in it. Windows cannot lock a folder, so there one file in the user's cache stands for them all.
func folderLock(dir string) *flock.Flock {
	if runtime.GOOS != "windows" {
		return flock.New(dir, flock.SetFlag(os.O_RDONLY))
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		cache = os.TempDir()
	}
	return flock.New(filepath.Join(cache, "agent-factory-mcp.lock"))
}
