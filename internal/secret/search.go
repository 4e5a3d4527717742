package secret

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// maxFolders bounds a search, which takes the nearest folders first.
const maxFolders = 50_000

// foreign names the folders that hold other people's code, and none of the user's secrets.
var foreign = []string{".git", "node_modules", ".venv", "site-packages", "__pycache__", ".cache"}

// Below returns the closed files in some folders, and the links there that lead to one, sorted.
func (f Files) Below(folders ...string) []string {
	found := slices.DeleteFunc(Candidates(folders...), func(path string) bool { return !f.Has(path) })
	for _, known := range f.wellKnown {
		inside := slices.ContainsFunc(folders, func(dir string) bool { return dir != "" && paths.Within(dir, known) })
		if !inside {
			continue
		}
		if _, err := os.Stat(known); err == nil && f.Has(known) {
			found = append(found, known)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// Candidates returns the links in some folders, and the files whose names may be those of secrets.
func Candidates(folders ...string) []string {
	var found []string
	queue := slices.Clone(folders)
	seen := map[string]bool{"": true, "/proc": true, "/sys": true, "/dev": true}
	for ; len(queue) > 0 && len(seen) < maxFolders; queue = queue[1:] {
		if seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		l := listings.of(queue[0])
		queue = append(queue, l.folders...)
		found = append(found, l.candidates...)
	}
	return found
}

// A listing is what a search needs of one folder.
type listing struct {
	modified time.Time
	// candidates holds the links, and the files whose names may be those of secrets.
	folders, candidates []string
}

// listings spares a search from reading the folders that have not changed since the last one.
var listings listingCache

type listingCache struct {
	mu    sync.Mutex
	byDir map[string]listing
}

func (c *listingCache) of(dir string) listing {
	info, err := os.Stat(dir)
	if err != nil {
		return listing{}
	}
	c.mu.Lock()
	l, known := c.byDir[dir]
	c.mu.Unlock()
	if known && l.modified.Equal(info.ModTime()) {
		return l
	}
	// A second change within one tick of the file system's clock would leave the time as it is.
	const coarsestTick = 2 * time.Second
	settled := time.Since(info.ModTime()) > coarsestTick
	l = readListing(dir)
	l.modified = info.ModTime()
	if settled {
		c.keep(dir, l)
	}
	return l
}

func (c *listingCache) keep(dir string, l listing) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byDir == nil || len(c.byDir) > 2*maxFolders {
		c.byDir = map[string]listing{}
	}
	c.byDir[dir] = l
}

func readListing(dir string) listing {
	var l listing
	entries, _ := os.ReadDir(dir) // an agent cannot list it either
	for _, entry := range entries {
		switch name := entry.Name(); {
		case entry.IsDir() && !slices.Contains(foreign, name):
			l.folders = append(l.folders, filepath.Join(dir, name))
		case entry.Type() == fs.ModeSymlink, mayBeSecret(name):
			l.candidates = append(l.candidates, filepath.Join(dir, name))
		}
	}
	return l
}
