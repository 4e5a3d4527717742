package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
)

// outside returns what the worktree holds beyond a checkpoint and the unchanged
// files that were copied beside it: ignored files, new repositories and the like.
// A folder with no such file is named as a whole.
func (m *manifest) outside(s checkpoint.Taken) ([]string, error) {
	// known holds the folders, and those of the known files that the checkpoint lacks.
	known := map[string]bool{".": true}
	add := func(name string) {
		for ; !known[name]; name = path.Dir(name) {
			known[name] = true
		}
	}
	last := ""
	for _, name := range s.Names() {
		if dir, _ := path.Split(name); dir != last {
			add(path.Clean(dir))
			last = dir
		}
	}
	for _, repo := range m.Mirrors {
		add(path.Join(repo.Dir, ".git"))
	}
	for name, copied := range m.Unstored {
		if now, err := stampOf(filepath.Join(m.Path, name)); err == nil && now == copied {
			add(name)
		}
	}

	rest, err := unknownBelow(m.Path, func(name string) bool { return known[name] || s.Has(name) })
	built := setOf(m.Built)
	return slices.DeleteFunc(rest, func(name string) bool { return built[name] }), err
}

// unknownBelow returns, sorted, what the known folders of root hold that is not known itself.
func unknownBelow(root string, known func(name string) bool) ([]string, error) {
	var unknown []string
	var mu sync.Mutex
	var walking errgroup.Group
	walking.SetLimit(runtime.GOMAXPROCS(0))
	var walk func(dir string) error
	walk = func(dir string) error {
		entries, err := os.ReadDir(filepath.Join(root, dir))
		for _, entry := range entries {
			name := dir + entry.Name()
			isKnown := known(name)
			if entry.IsDir() {
				name += "/"
			}
			switch {
			case isKnown && entry.IsDir():
				if !walking.TryGo(func() error { return walk(name) }) {
					err = errors.Join(err, walk(name))
				}
			case !isKnown && (!entry.IsDir() || holdsFiles(filepath.Join(root, name))):
				mu.Lock()
				unknown = append(unknown, name)
				mu.Unlock()
			}
		}
		return err
	}
	walking.Go(func() error { return walk("") })
	err := walking.Wait()
	slices.Sort(unknown)
	return unknown, err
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
