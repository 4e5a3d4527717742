// Package worktree gives an agent a copy of the user's checkout, and turns what
// it leaves there into a patch.
//
// The user's files and git folder are only read. The copy is made byte for byte,
// so it needs no filter and no network. Everything else lives in a side folder
// next to it:
//
//   - a [mirror] of each repository in the checkout, for the agent's own git commands;
//   - a [store] of snapshots, which changes are measured with;
//   - a [manifest] of what was copied;
//   - the patch.
//
// A caller takes [Lock] on a worktree's path before it makes or uses one.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// Tree is one agent's worktree.
type Tree struct {
	Repo   string `json:"repo"`   // the top of the user's work tree
	Path   string `json:"path"`   // the top of the agent's
	Dir    string `json:"dir"`    // the agent's folder, inside Path
	Base   string `json:"base"`   // the snapshot that changes are measured from
	GitDir string `json:"gitDir"` // the git folder that Path's .git file names
}

// sideDir holds our files about the worktree, out of the agent's folders.
func (t Tree) sideDir() string      { return t.Path + ".changes" }
func (t Tree) patchFile() string    { return filepath.Join(t.sideDir(), "changes.patch") }
func (t Tree) manifestFile() string { return filepath.Join(t.sideDir(), "manifest.json") }
func (t Tree) storeDir() string     { return filepath.Join(t.sideDir(), "snapshots") }

// partialFile exists while the worktree is being made or removed. Without it,
// the files that are lacking would read as the agent's deletions.
func (t Tree) partialFile() string { return filepath.Join(t.sideDir(), "partial") }

func (t Tree) missing() bool { return !exists(t.Path) || exists(t.partialFile()) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Create makes a worktree at path, which must not exist, from the work tree
// that holds dir. Files that git ignores are left out, unless .worktreeinclude
// names them.
func Create(ctx context.Context, r *proc.Runner, dir, path string) (Tree, error) {
	g, err := newGit(r, dir)
	if err != nil {
		return Tree{}, err
	}
	user, err := openRepository(ctx, g)
	if refused(err) {
		return Tree{}, fmt.Errorf("worktree isolation needs a git work tree at %s; run `git init` there, or remove \"isolation\" (%w)", dir, err)
	} else if err != nil {
		return Tree{}, err
	}
	prefix, err := g.output(ctx, "rev-parse", "--show-prefix")
	if err != nil {
		return Tree{}, err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return Tree{}, err
	}
	if exists(path) {
		return Tree{}, fmt.Errorf("cannot make a worktree at %s: it already exists", path)
	}
	t := Tree{Repo: user.top, Path: path, Dir: filepath.Join(path, prefix)}
	return t.make(ctx, g, user)
}

// Ensure readies the worktree for a later turn, and returns the Tree to use and
// store from then on. One that was removed is made again from the user's
// current files. Changes that the user has applied will not be offered again.
func (t Tree) Ensure(ctx context.Context, r *proc.Runner) (Tree, error) {
	g, err := newGit(r, t.Repo)
	if err != nil {
		return Tree{}, err
	}
	if t.missing() {
		return t.remake(ctx, g)
	}
	m, err := t.open(ctx, g)
	if err != nil {
		return Tree{}, t.unreadable(err)
	}
	work, err := m.collect(ctx, g)
	if err != nil {
		return Tree{}, t.unreadable(err)
	}
	if work.changed {
		applied, err := m.store(g).applied(ctx, m.Repo, m.patchFile())
		if err != nil {
			return Tree{}, err
		}
		if applied {
			m.Base = work.tree
		}
	}
	return m.Tree, errors.Join(m.save(), m.makeDir())
}

func (t Tree) remake(ctx context.Context, g git) (Tree, error) {
	if err := t.remove(); err != nil {
		return Tree{}, err
	}
	user, err := openRepository(ctx, g)
	if err != nil {
		return Tree{}, fmt.Errorf("cannot make a worktree of %s: %w", t.Repo, err)
	}
	return t.make(ctx, g, user)
}

// make fills the worktree, or leaves nothing of it.
func (t Tree) make(ctx context.Context, g git, user repository) (Tree, error) {
	t.GitDir = t.mirrorDir(0)
	m := &manifest{Version: manifestVersion, Tree: t, Unstored: map[string]stamp{}}
	if err := m.fill(ctx, g, user); err != nil {
		_ = t.remove() // err says more
		return Tree{}, fmt.Errorf("cannot make a worktree of %s: %w", t.Repo, err)
	}
	return m.Tree, nil
}

func (m *manifest) fill(ctx context.Context, g git, user repository) error {
	if err := m.markPartial(); err != nil {
		return err
	}
	files, ignored, err := m.copyCheckout(ctx, g, user)
	if err != nil {
		return err
	}
	snapshots := m.store(g)
	if err := snapshots.create(ctx); err != nil {
		return err
	}
	base, err := snapshots.take(ctx, m.Path, files)
	if err != nil {
		return err
	}
	m.Base = base.tree
	if err := m.stampUnstored(base, append(files, ignored...)); err != nil {
		return err
	}
	if err := errors.Join(m.makeDir(), m.confirm(ctx, g, base), m.save()); err != nil {
		return err
	}
	return os.Remove(m.partialFile())
}

// confirm checks that the worktree holds the snapshot and nothing else, and that
// a git command run there will act on the worktree alone.
func (m *manifest) confirm(ctx context.Context, g git, base snapshot) error {
	rest, err := m.outside(base)
	if err != nil {
		return err
	}
	if len(rest) > 0 {
		return fmt.Errorf("the copy holds files that were not copied: %s", list(rest))
	}
	for _, repo := range m.Mirrors {
		dir := filepath.Join(m.Path, repo.Dir)
		found, err := openRepository(ctx, g.in(dir))
		if err != nil {
			return err
		}
		if !sameFile(found.top, dir) || !sameFile(found.commonDir, repo.GitDir) {
			return fmt.Errorf("git, run in %s, would work on %s and %s", dir, found.top, found.commonDir)
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// makeDir creates the agent's folder if git left it out for holding nothing
// to store. It refuses one that has become a link out of the worktree.
func (t Tree) makeDir() error {
	root, err := os.OpenRoot(t.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	rel, err := filepath.Rel(t.Path, t.Dir)
	if err == nil {
		err = root.MkdirAll(rel, 0o755)
	}
	if err != nil {
		return fmt.Errorf("the agent's folder %s is no longer a folder inside its worktree; start a new conversation (%w)", t.Dir, err)
	}
	return nil
}

func (t Tree) markPartial() error {
	if err := os.MkdirAll(t.sideDir(), 0o700); err != nil {
		return err
	}
	return os.WriteFile(t.partialFile(), nil, 0o600)
}

// remove deletes the worktree. What an interruption leaves counts as missing.
func (t Tree) remove() error {
	if err := t.markPartial(); err != nil {
		return err
	}
	if err := os.RemoveAll(t.Path); err != nil {
		return err
	}
	return errors.Join(t.unregister(), os.RemoveAll(t.sideDir()))
}
