package checkpoint

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// file is one name, with its stamp in the last checkpoint and in the next.
type file struct {
	name     string
	was, now stamp
}

// filesNamed returns new files, sorted and without repeats.
func filesNamed(names []string) []file {
	var files []file
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		files = append(files, file{name: name})
	}
	return files
}

// scan returns the files that the last checkpoint has or the next is to have.
func scan(root string, last index, opts Options) ([]file, error) {
	var names []string
	var err error
	var listing sync.WaitGroup
	listing.Go(func() { names, err = opts.List() })
	folder := paths.NewFolder(root)
	if opts.Hidden != "" {
		folder.Hide(opts.Hidden)
	}
	files := last.files()
	look(folder, files)
	listing.Wait()
	if err != nil {
		return nil, err
	}
	if opts.Limited && len(names) > maxFiles {
		return nil, fmt.Errorf("it has more than %d files that git does not ignore", maxFiles)
	}

	listed, unknown := last.match(names)
	for i := range files {
		switch {
		case !listed[i] && !opts.KeepKnown:
			files[i].now = stamp{}
		case listed[i] && !files[i].now.exists():
			look(folder, files[i:i+1]) // an editor may have been saving it
		}
	}
	added := filesNamed(unknown)
	look(folder, added)
	if !opts.Since.IsZero() && len(added) > 0 {
		dropOlder(folder, added, last, opts.Since)
	}
	files = append(files, added...)
	if !opts.Until.IsZero() {
		dropLater(files, opts.Until)
	}
	return files, nil
}

// look stamps those of the files that exist now. It is quickest if they are sorted.
func look(folder paths.Folder, files []file) {
	// A group is a run of files in one folder, which is opened once.
	type group struct {
		dir        string
		start, end int
	}
	var groups []group
	for i := range files {
		dir, _ := path.Split(files[i].name)
		if len(groups) == 0 || groups[len(groups)-1].dir != dir {
			groups = append(groups, group{dir: dir, start: i})
		}
		groups[len(groups)-1].end = i + 1
	}
	groups = slices.DeleteFunc(groups, func(g group) bool { return !isStorable(g.dir) || !folder.HasDir(path.Clean(g.dir)) })

	var workers sync.WaitGroup
	for share := range slices.Chunk(groups, len(groups)/runtime.GOMAXPROCS(0)+1) {
		workers.Go(func() {
			for _, g := range share {
				lookInside(folder.Path(g.dir), files[g.start:g.end])
			}
		})
	}
	workers.Wait()
}

// base returns the file's name in its folder, and whether a checkpoint can have such a file.
func (f *file) base() (string, bool) {
	_, base := path.Split(f.name)
	return base, isStorable(base) && f.name != modesFile
}

// isStorable is false of a name that git refuses in a tree.
func isStorable(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if strings.EqualFold(part, ".git") || part == ".." {
			return false
		}
	}
	return true
}

// dropOlder takes out the added files that were made before a moment, unless they were moved here
// from where the last checkpoint has them.
func dropOlder(folder paths.Folder, added []file, last index, moment time.Time) {
	known := make(map[uint64]bool, len(last.stamps))
	for _, was := range last.stamps {
		known[was.ID] = true
	}
	for i, f := range added {
		if f.now.exists() && !known[f.now.ID] && birthOf(folder.Path(f.name), f.now).Before(moment) {
			added[i].now = stamp{}
		}
	}
}

// dropLater puts the files that have changed since a moment back as the last checkpoint has them.
func dropLater(files []file, moment time.Time) {
	for i, f := range files {
		if f.now.ChangeTime <= moment.UnixNano() {
			continue
		}
		kept := f.was
		if kept.exists() {
			kept.Size, kept.Unsure, kept.LeftOut = asItWas, true, false
		}
		files[i].now = kept
	}
}

// asItWas is the size of a file that is not to be read, because the last checkpoint's version stands.
const asItWas = -1
