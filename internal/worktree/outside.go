package worktree

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
)

// outside returns what the worktree holds beyond a checkpoint and the unchanged
// files that were copied beside it: ignored files, new repositories and the like.
// A folder with no such file is named as a whole.
func (m *manifest) outside(s checkpoint.Taken) ([]string, error) {
	known := map[string]bool{".": true}
	add := func(name string) {
		for ; !known[name]; name = path.Dir(name) {
			known[name] = true
		}
	}
	for _, name := range s.Names() {
		add(name)
	}
	for _, repo := range m.Mirrors {
		add(path.Join(repo.Dir, ".git"))
	}
	for name, copied := range m.Unstored {
		if now, err := stampOf(filepath.Join(m.Path, name)); err == nil && now == copied {
			add(name)
		}
	}

	var rest []string
	err := filepath.WalkDir(m.Path, func(full string, entry fs.DirEntry, err error) error {
		name := cmp.Or(strings.TrimPrefix(filepath.ToSlash(full[len(m.Path):]), "/"), ".")
		switch {
		case err != nil || known[name]:
			return err
		case entry.IsDir():
			if holdsFiles(full) {
				rest = append(rest, name+"/")
			}
			return fs.SkipDir
		}
		rest = append(rest, name)
		return nil
	})
	built := setOf(m.Built)
	return slices.DeleteFunc(rest, func(name string) bool { return built[name] }), err
}

// holdsFiles is false only if dir is known to hold nothing but folders.
func holdsFiles(dir string) (found bool) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		found = err != nil || !entry.IsDir()
		if found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
