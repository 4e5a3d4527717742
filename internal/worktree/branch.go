package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// Branch commits a change of the worktree to a new branch of the user's repository, on top of its
// HEAD. It leaves the user's files, index and current branch alone. Where the change builds on
// edits that the user has not committed, the error is a [checkpoint.ConflictError].
func (t Tree) Branch(ctx context.Context, r *proc.Runner, c checkpoint.Change, branch, message string) (commit string, err error) {
	m, err := t.open(ctx, r)
	if err != nil {
		return "", t.unreadable(err)
	}
	user, err := openRepository(ctx, m.git.In(t.Repo))
	if err != nil {
		return "", err
	}
	ref := "refs/heads/" + branch
	if err := checkNewBranch(ctx, user.git, branch, ref); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(t.sideDir(), "branch-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	files := filepath.Join(scratch, "files")
	if err := os.Mkdir(files, 0o700); err != nil {
		return "", err
	}
	g := user.git.On(user.gitDir, files).With("GIT_INDEX_FILE=" + filepath.Join(scratch, "index")).Setting("core.sparseCheckout=false")

	head, err := g.Output(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	if err != nil && !git.Refused(err) { // the branch may have no commit yet
		return "", err
	}
	tree, err := m.mergeOnto(ctx, g, head, c)
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", message, tree}
	if head != "" {
		args = append(args, "-p", head)
	}
	if known, _ := g.Succeeds(ctx, "var", "GIT_COMMITTER_IDENT"); !known {
		g = asOurselves(g)
	}
	if commit, err = g.Output(ctx, args...); err != nil {
		return "", err
	}
	return commit, g.Run(ctx, nil, "update-ref", ref, commit, "")
}

func checkNewBranch(ctx context.Context, g git.Git, branch, ref string) error {
	valid, err := g.Succeeds(ctx, "check-ref-format", ref)
	if err != nil {
		return err
	}
	if !valid || strings.HasPrefix(branch, "-") || branch == "HEAD" {
		return fmt.Errorf("%q is not a valid name for a branch", branch)
	}
	taken, err := g.Succeeds(ctx, "show-ref", "--verify", "--quiet", ref)
	if taken {
		return fmt.Errorf("the branch %s exists already; choose another name", branch)
	}
	return err
}

// mergeOnto returns the tree of head with a change merged in. g has an empty index and work tree of
// its own, in which the files are checked out and added, so that git converts them as it always does.
func (m *manifest) mergeOnto(ctx context.Context, g git.Git, head string, c checkpoint.Change) (string, error) {
	names, err := m.store.Names(ctx, c)
	if err != nil {
		return "", err
	}
	for _, repo := range m.Mirrors[1:] {
		if slices.ContainsFunc(names, func(name string) bool { return paths.Within(repo.Dir, name) }) {
			return "", fmt.Errorf("the change reaches into %s, which is a repository of its own; apply it, and commit in each", repo.Dir)
		}
	}
	if err := g.Run(ctx, nil, "read-tree", cmp.Or(head, "--empty")); err != nil {
		return "", err
	}
	tracked, err := g.Paths(ctx, "ls-files", "-z")
	if err != nil {
		return "", err
	}
	touched := setOf(names)
	tracked = slices.DeleteFunc(tracked, func(name string) bool { return !touched[name] })
	if len(tracked) > 0 {
		if err := g.Reading(tracked).Run(ctx, nil, "checkout-index", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	if err := m.store.Restore(ctx, c, g.Dir()); err != nil {
		return "", err
	}
	if err := g.Reading(names).Run(ctx, nil, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return "", err
	}
	return g.Output(ctx, "write-tree", "--missing-ok")
}
