package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
)

// A store is a git folder of ours that holds snapshots of files exactly as they
// are on disk. It borrows nothing from the user's repository, converts no line
// end and runs no filter, and to it the files of a submodule are like any other.
type store struct {
	git git
	dir string
}

// A snapshot is a set of files, stored as a git tree.
type snapshot struct {
	tree  string
	files map[string]bool
}

func (t Tree) store(g git) store {
	g = g.in(t.sideDir()).with("GIT_DIR="+t.storeDir(), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	return store{git: g, dir: t.storeDir()}
}

func (s store) create(ctx context.Context) error {
	if err := s.git.run(ctx, nil, "init", "--quiet", "--bare", "--template="); err != nil {
		return err
	}
	// These outrank every .gitattributes.
	const attributes = "* -text -filter -ident !eol !working-tree-encoding !diff\n"
	return writeFile(filepath.Join(s.dir, "info", "attributes"), attributes)
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}

// take stores the named files of root. Each is read in full, since a file's
// time and size need not show that it has changed.
func (s store) take(ctx context.Context, root string, names []string) (snapshot, error) {
	scratch, err := os.MkdirTemp(s.dir, "index-")
	if err != nil {
		return snapshot{}, err
	}
	defer os.RemoveAll(scratch)
	g := s.git.on(s.dir, root).with("GIT_INDEX_FILE=" + filepath.Join(scratch, "index"))
	if len(names) > 0 {
		// Snapshots are short-lived, so time counts for more than space.
		err := g.setting("core.compression=0").reading(names).run(ctx, nil, "update-index", "--add", "-z", "--stdin")
		if err != nil {
			return snapshot{}, err
		}
	}
	stored, listErr := g.paths(ctx, "ls-files", "-z")
	tree, err := g.output(ctx, "write-tree")
	return snapshot{tree: tree, files: setOf(stored)}, errors.Join(listErr, err)
}

func (s store) files(ctx context.Context, tree string) ([]string, error) {
	return s.git.paths(ctx, "ls-tree", "-r", "-z", "--name-only", tree)
}

// stat describes the difference between two snapshots.
func (s store) stat(ctx context.Context, from, to string) (string, error) {
	return s.git.output(ctx, "diff-tree", "-r", "--find-renames", "--compact-summary",
		"--stat=120", "--stat-graph-width=20", "--stat-count="+strconv.Itoa(maxListed), from, to)
}

// writePatch replaces the patch in one step, as the user may be applying it.
func (s store) writePatch(ctx context.Context, from, to, patch string) error {
	f, err := os.CreateTemp(filepath.Dir(patch), "patch-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := errors.Join(s.git.run(ctx, f, "diff-tree", "-r", "--patch", "--binary", from, to), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), patch)
}

// applied reports whether the files of root already hold the patch.
func (s store) applied(ctx context.Context, root, patch string) (bool, error) {
	g := s.git.on(s.dir, root)
	pending, err := g.succeeds(ctx, "apply", "--check", "--whitespace=nowarn", patch)
	if pending || err != nil {
		return false, err
	}
	return g.succeeds(ctx, "apply", "--check", "--whitespace=nowarn", "--reverse", patch)
}
