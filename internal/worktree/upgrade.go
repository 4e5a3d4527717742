package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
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
// object of the user's repository, which is checked out to take a checkpoint of it.
func (t Tree) upgrade(ctx context.Context, r *proc.Runner) (*manifest, error) {
	m := &manifest{Version: manifestVersion, Tree: t}
	if err := m.connect(r); err != nil {
		return nil, err
	}
	scratch := filepath.Join(t.sideDir(), "upgrade")
	files := filepath.Join(scratch, "files")
	if err := os.MkdirAll(files, 0o700); err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	commonDir := filepath.Dir(filepath.Dir(t.GitDir))
	user := m.git.On(commonDir, files).With("GIT_INDEX_FILE=" + filepath.Join(scratch, "index")).Setting("core.sparseCheckout=false")
	if err := user.Run(ctx, nil, "read-tree", "--reset", "-u", t.Base); err != nil {
		return nil, err
	}
	listed, err := user.Paths(ctx, "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	tips, err := user.Output(ctx, "for-each-ref", "--format=%(objectname)")
	if err != nil {
		return nil, err
	}

	base, err := m.store.Take(ctx, files, checkpoint.Options{List: func() ([]string, error) { return listed, nil }})
	if err != nil {
		return nil, err
	}
	m.Mirrors = []mirror{{Dir: ".", GitDir: t.GitDir, Origin: commonDir, Head: t.Base, Tips: strings.Fields(tips)}}
	m.Base = base.ID
	return m, m.save()
}

// Find returns the worktree at path, whatever made it.
func Find(ctx context.Context, r *proc.Runner, path string) (Tree, error) {
	t := Tree{Path: path, Dir: path}
	if !exists(t.manifestFile()) {
		// The first release kept its worktrees' records in conversations, which may be gone.
		link, err := os.ReadFile(filepath.Join(path, ".git"))
		t.GitDir = filepath.Clean(strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")))
		if err != nil || !t.registered() {
			return t, fmt.Errorf("%s is no worktree of ours", path)
		}
		t.Repo = filepath.Dir(filepath.Dir(filepath.Dir(t.GitDir)))
		g, err := git.New(r, path)
		if err != nil {
			return t, err
		}
		// The oldest entry of the log is where it started.
		visited, err := g.On(t.GitDir, path).Output(ctx, "rev-list", "--walk-reflogs", "HEAD", "--")
		t.Base = cmp.Or(visited[strings.LastIndexByte(visited, '\n')+1:], "HEAD")
		return t, err
	}
	m, err := t.open(ctx, r)
	if err != nil {
		return t, err
	}
	return m.Tree, nil
}
