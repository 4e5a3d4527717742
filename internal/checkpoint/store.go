// Package checkpoint stores the state of a folder's files, and merges the difference between two such
// states into a folder.
//
// A [Store] is a git folder of ours, and a checkpoint is named by the id of a git tree in it. The store
// borrows nothing from the user's repository, converts no line end and runs no filter, so a checkpoint
// holds files exactly as they were on disk, with their permissions. To it, the files of a submodule
// are like any other. Empty folders are not kept.
package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// Empty is the checkpoint of no files.
const Empty = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

// Store holds checkpoints. It is safe for concurrent use, also across processes.
type Store struct {
	git git.Git
	dir string
}

// Open returns the store in dir, and makes it if need be.
func Open(r *proc.Runner, dir string) (Store, error) {
	if err := create(dir); err != nil {
		return Store{}, err
	}
	g, err := git.New(r, dir)
	g = g.With("GIT_DIR="+dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_COUNT=0", "GIT_CONFIG_PARAMETERS=")
	return Store{git: g, dir: dir}, err
}

// Time counts for more than space while a call waits, so objects are written uncompressed.
const settings = `[core]
	repositoryformatversion = 0
	bare = true
	compression = 0
	bigFileThreshold = 16m
	protectNTFS = false
[gc]
	auto = 0
`

func create(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err == nil {
		return nil
	}
	var err error
	for _, folder := range []string{"objects", "refs", "info"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	write := func(name, content string) error {
		return textfile.WriteAtomic(filepath.Join(dir, name), []byte(content), 0o600)
	}
	// These attributes outrank every .gitattributes.
	err = errors.Join(err, write("config", settings), write("info/attributes", "* -text -filter -ident !eol !working-tree-encoding !diff\n"))
	if err != nil {
		return err
	}
	return write("HEAD", "ref: refs/heads/none\n")
}

// Lock waits until no other caller has the store's lock, and takes it. Taking a checkpoint needs
// no lock. A caller that writes to the folder holds it.
func (s Store) Lock(ctx context.Context) (unlock func(), err error) { return s.lock(ctx, "write.lock") }

func (s Store) lock(ctx context.Context, name string) (unlock func(), err error) {
	lock := flock.New(filepath.Join(s.dir, name))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// scratch returns a new folder inside the store.
func (s Store) scratch() (dir string, remove func(), err error) {
	dir, err = os.MkdirTemp(s.dir, "scratch-")
	return dir, func() { _ = os.RemoveAll(dir) }, err
}

// Prune deletes all but the given checkpoints and the latest one. What is less than an hour old stays,
// since a caller may be about to record it.
func (s Store) Prune(ctx context.Context, keep []string) error {
	unlock, err := s.lock(ctx, indexLock)
	if err != nil {
		return err
	}
	defer unlock()
	var refs strings.Builder
	for _, id := range slices.Compact(slices.Sorted(slices.Values(append(keep, s.readIndex().checkpoint)))) {
		if id != "" && id != Empty {
			fmt.Fprintf(&refs, "%s refs/keep/%[1]s\n", id)
		}
	}
	leftovers, _ := filepath.Glob(filepath.Join(s.dir, "scratch-*"))
	for _, dir := range leftovers {
		if info, err := os.Stat(dir); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.RemoveAll(dir)
		}
	}
	if err := textfile.WriteAtomic(filepath.Join(s.dir, "packed-refs"), []byte(refs.String()), 0o600); err != nil {
		return err
	}
	return s.git.Setting("pack.window=0").Setting("gc.writeCommitGraph=false").Run(ctx, nil, "gc", "--quiet", "--prune=1.hour.ago")
}

// CopyTo gives another store every object of this one. The two share them by hard links where they can.
func (s Store) CopyTo(ctx context.Context, other Store) error {
	unlock, err := s.lock(ctx, indexLock)
	if err != nil {
		return err
	}
	defer unlock()
	objects := filepath.Join(s.dir, "objects")
	return filepath.WalkDir(objects, func(from string, entry fs.DirEntry, err error) error {
		to := filepath.Join(other.dir, "objects", strings.TrimPrefix(from, objects))
		switch {
		case err != nil || strings.HasPrefix(entry.Name(), "tmp_") || filepath.Ext(from) == ".keep":
			return nil // another process is writing it, so no checkpoint has it yet
		case entry.IsDir():
			return os.MkdirAll(to, 0o700)
		case os.Link(from, to) == nil:
			return nil
		}
		info, err := entry.Info()
		if err == nil {
			err = paths.Copy(from, to, info)
		}
		return err
	})
}
