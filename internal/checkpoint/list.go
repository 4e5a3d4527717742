package checkpoint

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// list returns the files of a folder that git tracks or does not ignore, with those of its submodules
// and nested repositories. The folder need not be in a repository. Some names may be gone from the disk.
func (s Store) list(ctx context.Context, r *proc.Runner, root string) ([]string, error) {
	g, err := git.New(r, root)
	if err != nil {
		return nil, err
	}
	names, err := s.listOne(ctx, g)
	var nested []string
	for _, name := range names {
		if dir, isDir := strings.CutSuffix(name, "/"); isDir {
			nested = append(nested, dir)
		}
	}
	folder := paths.NewFolder(root)
	for _, dir := range nested {
		if err != nil || !folder.HasDir(dir) {
			continue
		}
		var inner []string
		inner, err = s.list(ctx, r, folder.Path(dir))
		for _, name := range inner {
			names = append(names, path.Join(dir, name))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "/") }), err
}

// listOne ends the name of each repository inside the folder with a slash.
func (s Store) listOne(ctx context.Context, g git.Git) ([]string, error) {
	inRepository := slices.ContainsFunc(paths.Ancestors(paths.Resolve(g.Dir())), func(dir string) bool {
		_, err := os.Lstat(filepath.Join(dir, ".git"))
		return err == nil
	})
	command := []string{"ls-files", "-z", "--stage", "--others", "--exclude-standard", "-t"}
	var records []string
	var err error
	if inRepository {
		// Without --sparse, git would write objects in order to expand a sparse index. Before 2.35 it lacks the flag.
		records, err = g.Paths(ctx, append(command, "--sparse")...)
		if git.Refused(err) {
			records, err = g.Paths(ctx, command...)
		}
	}
	if err != nil && !git.Refused(err) {
		return nil, err
	}
	// The folder of a submodule that is not checked out lists only itself.
	records = slices.DeleteFunc(records, func(record string) bool { return strings.HasSuffix(record, "\t./") })
	// A repository that git cannot read, or that ignores this whole folder, is as good as none.
	if len(records) == 0 {
		records, err = g.On(s.dir, g.Dir()).With("GIT_INDEX_FILE="+filepath.Join(s.dir, "no-index")).Paths(ctx, command...)
	}
	names := make([]string, len(records))
	for i, record := range records {
		tag, rest, _ := strings.Cut(record, " ")
		names[i] = rest
		if tag != "?" {
			_, names[i], _ = strings.Cut(rest, "\t")
		}
		if tag != "?" && strings.HasPrefix(rest, "160000") {
			names[i] += "/"
		}
	}
	return names, err
}
