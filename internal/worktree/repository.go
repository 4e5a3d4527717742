package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
)

// includeFile names, in gitignore's syntax, the ignored files that a worktree gets.
const includeFile = ".worktreeinclude"

// A repository is one of the user's, as git finds it from some folder. Its index
// is only read through a mirror, as git writes objects when it reads a sparse one.
type repository struct {
	git       git.Git // runs at top
	top       string
	gitDir    string // holds HEAD and the index
	commonDir string // holds objects and refs; differs from gitDir in a linked worktree
}

func openRepository(ctx context.Context, g git.Git) (repository, error) {
	// git prints a relative path from the folder's real place.
	dir, err := filepath.EvalSymlinks(g.Dir())
	if err != nil {
		return repository{}, err
	}
	// A path may hold a newline, so each is asked for alone.
	var paths []string
	for _, flag := range []string{"--show-toplevel", "--absolute-git-dir", "--git-common-dir"} {
		path, err := g.Output(ctx, "rev-parse", flag)
		if err != nil {
			return repository{}, err
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		paths = append(paths, filepath.Clean(path))
	}
	return repository{git: g.On(paths[1], paths[0]), top: paths[0], gitDir: paths[1], commonDir: paths[2]}, nil
}

// A listing is the paths of a checkout, relative to its top. Any may be gone
// from the disk, and one that is a folder is a submodule or a nested repository.
type listing struct {
	tracked   []string
	untracked []string
	included  []string // ignored, and named by includeFile
}

// listCheckout lists the checkout that g runs on.
func listCheckout(ctx context.Context, g git.Git) (l listing, err error) {
	l.tracked, err = g.Paths(ctx, "ls-files", "-z", "--cached")
	if err != nil {
		return l, err
	}
	l.tracked = slices.Compact(l.tracked) // a conflict lists its path several times
	l.untracked, err = g.Untracked(ctx, "--exclude-standard")
	if err != nil {
		return l, err
	}
	include := filepath.Join(g.Dir(), includeFile)
	if info, err := os.Stat(include); err == nil && info.Mode().IsRegular() {
		named, err := g.Untracked(ctx, "--ignored", "--exclude-from="+include)
		if err != nil {
			return l, err
		}
		untracked := setOf(l.untracked)
		l.included = slices.DeleteFunc(named, func(name string) bool { return untracked[name] })
	}
	return l, nil
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
