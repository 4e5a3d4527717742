package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// includeFile names, in gitignore's syntax, the ignored files that a worktree gets.
const includeFile = ".worktreeinclude"

// A repository is one of the user's, as git finds it from some folder. Its index
// is only read through a mirror, as git writes objects when it reads a sparse one.
type repository struct {
	git       git // runs at top
	top       string
	gitDir    string // holds HEAD and the index
	commonDir string // holds objects and refs; differs from gitDir in a linked worktree
}

func openRepository(ctx context.Context, g git) (repository, error) {
	// git prints a relative path from the folder's real place.
	dir, err := filepath.EvalSymlinks(g.dir)
	if err != nil {
		return repository{}, err
	}
	// A path may hold a newline, so each is asked for alone.
	var paths []string
	for _, flag := range []string{"--show-toplevel", "--absolute-git-dir", "--git-common-dir"} {
		path, err := g.output(ctx, "rev-parse", flag)
		if err != nil {
			return repository{}, err
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		paths = append(paths, filepath.Clean(path))
	}
	return repository{git: g.on(paths[1], paths[0]), top: paths[0], gitDir: paths[1], commonDir: paths[2]}, nil
}

// A listing is the paths of a checkout, relative to its top. Any may be gone
// from the disk, and one that is a folder is a submodule or a nested repository.
type listing struct {
	tracked   []string
	untracked []string
	included  []string // ignored, and named by includeFile
}

// listCheckout lists the checkout that g runs on.
func listCheckout(ctx context.Context, g git) (l listing, err error) {
	l.tracked, err = g.paths(ctx, "ls-files", "-z", "--cached")
	if err != nil {
		return l, err
	}
	l.tracked = slices.Compact(l.tracked) // a conflict lists its path several times
	l.untracked, err = g.untracked(ctx, "--exclude-standard")
	if err != nil {
		return l, err
	}
	include := filepath.Join(g.dir, includeFile)
	if info, err := os.Stat(include); err == nil && info.Mode().IsRegular() {
		named, err := g.untracked(ctx, "--ignored", "--exclude-from="+include)
		if err != nil {
			return l, err
		}
		untracked := setOf(l.untracked)
		l.included = slices.DeleteFunc(named, func(name string) bool { return untracked[name] })
	}
	return l, nil
}

// untracked lists the files, and nested repositories, that are not in the index.
func (g git) untracked(ctx context.Context, flags ...string) ([]string, error) {
	names, err := g.paths(ctx, append([]string{"ls-files", "-z", "--others"}, flags...)...)
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, "/")
	}
	return names, err
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
