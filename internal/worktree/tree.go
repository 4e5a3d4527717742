// Package worktree gives an agent a copy of the user's checkout, and measures what
// it changes there.
//
// The user's files and git folder are only read. The copy is made byte for byte,
// so it needs no filter and no network. Everything else lives in a side folder
// next to it:
//
//   - a [mirror] of each repository in the checkout, for the agent's own git commands;
//   - a store of checkpoints, which changes are measured with;
//   - a [manifest] of what was copied.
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
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// Tree is one agent's worktree.
type Tree struct {
	Repo   string `json:"repo"`   // the top of the user's work tree
	Path   string `json:"path"`   // the top of the agent's
	Dir    string `json:"dir"`    // the agent's folder, inside Path
	Base   string `json:"base"`   // the checkpoint that changes are measured from
	GitDir string `json:"gitDir"` // the git folder that Path's .git file names
	// Origin is the checkpoint of the user's checkout, in that folder's own store, that was copied.
	Origin string `json:"origin,omitempty"`
	// IsNew reports that the worktree has just been made.
	IsNew bool `json:"-"`
}

// sideDir holds our files about the worktree, out of the agent's folders.
func (t Tree) sideDir() string      { return t.Path + ".changes" }
func (t Tree) manifestFile() string { return filepath.Join(t.sideDir(), "manifest.json") }
func (t Tree) storeDir() string     { return filepath.Join(t.sideDir(), "checkpoints") }

// Dir returns the folder of the state folder that holds the worktrees.
func Dir(stateDir string) string { return filepath.Join(stateDir, "worktrees") }

func (t Tree) stateDir() string { return filepath.Dir(filepath.Dir(t.Path)) }

// Store returns the store that holds the worktree's checkpoints.
func (t Tree) Store(r *proc.Runner) (checkpoint.Store, error) {
	return checkpoint.Open(r, t.storeDir())
}

// partialFile exists while the worktree is being made or removed. Without it,
// the files that are lacking would read as the agent's deletions.
func (t Tree) partialFile() string { return filepath.Join(t.sideDir(), "partial") }

// Missing reports whether the worktree has been removed.
func (t Tree) Missing() bool { return !exists(t.Path) || exists(t.partialFile()) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Create makes a worktree at path, a new name in [Dir], from the work tree
// that holds dir. Files that git ignores are left out, unless .worktreeinclude
// names them.
func Create(ctx context.Context, r *proc.Runner, dir, path string) (Tree, error) {
	g, err := git.New(r, dir)
	if err != nil {
		return Tree{}, err
	}
	user, err := openRepository(ctx, g)
	if git.Refused(err) {
		return Tree{}, fmt.Errorf("worktree isolation needs a git work tree at %s; run `git init` there, or remove \"isolation\" (%w)", dir, err)
	} else if err != nil {
		return Tree{}, err
	}
	prefix, err := g.Output(ctx, "rev-parse", "--show-prefix")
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
	return t.make(ctx, r, user)
}

// Ensure readies the worktree for a later turn, and returns the Tree to use and
// store from then on. One that was removed is made again from the user's
// current files. Changes that the user has applied will not be offered again.
func (t Tree) Ensure(ctx context.Context, r *proc.Runner) (Tree, error) {
	if t.Missing() {
		return t.remake(ctx, r)
	}
	m, err := t.open(ctx, r)
	if err != nil {
		return Tree{}, t.unreadable(err)
	}
	m.IsNew = false
	if m.Latest != "" && m.Latest != m.Base && m.isApplied(ctx) {
		m.Base = m.Latest
		err = m.save()
	}
	return m.Tree, errors.Join(err, m.restoreLinks(), m.makeDir())
}

// isApplied reports whether the user's files already hold the agent's latest changes.
func (m *manifest) isApplied(ctx context.Context) bool {
	change := checkpoint.Change{From: m.Base, To: m.Latest}
	// A file that has not been written since it was copied settles it without a merge.
	names, err := m.store.Replaced(ctx, change)
	if err != nil || slices.ContainsFunc(names, m.isUntouched) {
		return false
	}
	merge, err := m.store.Merge(ctx, change, m.Repo)
	if err != nil {
		return false
	}
	defer merge.Close()
	return len(merge.Names) == 0
}

func (m *manifest) isUntouched(name string) bool {
	changed, isFile := checkpoint.LastChange(filepath.Join(m.Repo, name))
	return isFile && changed.Before(m.Made)
}

func (t Tree) remake(ctx context.Context, r *proc.Runner) (Tree, error) {
	if err := t.Remove(); err != nil {
		return Tree{}, err
	}
	g, err := git.New(r, t.Repo)
	if err != nil {
		return Tree{}, err
	}
	user, err := openRepository(ctx, g)
	if err != nil {
		return Tree{}, fmt.Errorf("cannot make a worktree of %s: %w", t.Repo, err)
	}
	return t.make(ctx, r, user)
}

// make fills the worktree, or leaves nothing of it.
func (t Tree) make(ctx context.Context, r *proc.Runner, user repository) (Tree, error) {
	t.GitDir = t.mirrorDir(0)
	t.IsNew = true
	m := &manifest{Version: manifestVersion, Tree: t, Made: time.Now(), Unstored: map[string]stamp{}}
	if err := m.fill(ctx, r, user); err != nil {
		_ = t.Remove() // err says more
		return Tree{}, fmt.Errorf("cannot make a worktree of %s: %w", t.Repo, err)
	}
	return m.Tree, nil
}

func (m *manifest) fill(ctx context.Context, r *proc.Runner, user repository) error {
	if err := m.markPartial(); err != nil {
		return err
	}
	if err := m.connect(r); err != nil {
		return err
	}
	// The checkout's own checkpoint is mostly there already, and spares reading the copy.
	var original checkpoint.Taken
	var taking errgroup.Group
	taking.Go(func() (err error) {
		original, err = m.inheritObjects(ctx, r)
		return err
	})
	c, err := m.copyCheckout(ctx, m.git.In(m.Repo), user)
	if err = errors.Join(err, taking.Wait()); err != nil {
		return err
	}
	m.Origin = original.ID
	if err := m.store.Inherit(m.Path, original, c.copied); err != nil {
		return err
	}
	files := slices.Concat(c.tracked, m.Untracked)
	base, err := m.store.Take(ctx, m.Path, checkpoint.Options{List: func() ([]string, error) { return files, nil }})
	if err != nil {
		return err
	}
	m.Base = base.ID
	if err := m.stampUnstored(base, append(files, c.ignored...)); err != nil {
		return err
	}
	if err := errors.Join(m.makeDir(), m.confirm(ctx, base), m.save()); err != nil {
		return err
	}
	return os.Remove(m.partialFile())
}

// inheritObjects takes a checkpoint of the user's checkout, and gives its objects to the worktree's store.
func (m *manifest) inheritObjects(ctx context.Context, r *proc.Runner) (checkpoint.Taken, error) {
	folder, err := checkpoint.OpenFolder(r, m.stateDir(), m.Repo)
	if err != nil {
		return checkpoint.Taken{}, err
	}
	original, err := folder.TakeAll(ctx, checkpoint.Options{})
	if err != nil {
		return checkpoint.Taken{}, err
	}
	return original, folder.CopyTo(ctx, m.store)
}

// confirm checks that the worktree holds the checkpoint and nothing else, and that
// a git command run there will act on the worktree alone.
func (m *manifest) confirm(ctx context.Context, base checkpoint.Taken) error {
	rest, err := m.outside(base)
	if err != nil {
		return err
	}
	if len(rest) > 0 {
		return fmt.Errorf("the copy holds files that were not copied: %s", checkpoint.List(rest))
	}
	for _, repo := range m.Mirrors {
		dir := filepath.Join(m.Path, repo.Dir)
		found, err := openRepository(ctx, m.git.In(dir))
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

// Remove deletes the worktree. What an interruption leaves counts as missing.
func (t Tree) Remove() error {
	if err := t.markPartial(); err != nil {
		return err
	}
	if err := os.RemoveAll(t.Path); err != nil {
		return err
	}
	return errors.Join(t.unregister(), os.RemoveAll(t.sideDir()))
}
