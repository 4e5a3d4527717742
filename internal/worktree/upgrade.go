package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"
)

// registered reports whether the worktree is one that `git worktree add` made,
// as the first release's are. It has no mirror: its GitDir is git's record of
// it, in the user's repository.
func (t Tree) registered() bool {
	return filepath.Base(filepath.Dir(t.GitDir)) == "worktrees"
}

// unregister deletes git's record of a registered worktree.
func (t Tree) unregister() error {
	if !t.registered() {
		return nil
	}
	return os.RemoveAll(t.GitDir)
}

// upgrade gives a registered worktree a store and a manifest. Its Base is an
// object of the user's repository, which is checked out to take a snapshot of it.
func (t Tree) upgrade(ctx context.Context, g git) (*manifest, error) {
	scratch := filepath.Join(t.sideDir(), "upgrade")
	files := filepath.Join(scratch, "files")
	if err := os.MkdirAll(files, 0o700); err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	commonDir := filepath.Dir(filepath.Dir(t.GitDir))
	user := g.on(commonDir, files).with("GIT_INDEX_FILE=" + filepath.Join(scratch, "index")).setting("core.sparseCheckout=false")
	if err := user.run(ctx, nil, "read-tree", "--reset", "-u", t.Base); err != nil {
		return nil, err
	}
	listed, err := user.paths(ctx, "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, name := range listed {
		if info, err := os.Lstat(filepath.Join(files, name)); err == nil && storable(info) {
			names = append(names, name)
		}
	}
	tips, err := user.output(ctx, "for-each-ref", "--format=%(objectname)")
	if err != nil {
		return nil, err
	}

	if err := t.store(g).create(ctx); err != nil {
		return nil, err
	}
	base, err := t.store(g).take(ctx, files, names)
	if err != nil {
		return nil, err
	}
	top := mirror{Dir: ".", GitDir: t.GitDir, Origin: commonDir, Head: t.Base, Tips: strings.Fields(tips)}
	m := &manifest{Version: manifestVersion, Tree: t, Mirrors: []mirror{top}}
	m.Base = base.tree
	return m, m.save()
}
