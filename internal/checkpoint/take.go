package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// The limits of a checkpoint that has [Options.Limited] set.
const (
	// MaxFile is the size of the largest file whose content is kept.
	MaxFile = 64 << 20
	// maxNew is how much new content one checkpoint keeps. The largest files are left out first.
	maxNew   = 2 << 30
	maxFiles = 250_000
)

// Options says how a checkpoint of a whole folder is taken.
type Options struct {
	// List names the files, with slashes. It runs while the files of the last checkpoint are looked at.
	List    func() ([]string, error)
	Limited bool
	// Hidden is a folder to leave out, such as the one that holds the stores.
	Hidden string
	// KeepKnown adds the files of the last checkpoint to the list, so that none seems deleted because
	// it has become ignored.
	KeepKnown bool
	// Since, if set, leaves out a file that is older and has only now come into view, as when it
	// stopped being ignored. It must not seem to have been made since.
	Since time.Time
	// Until, if set, takes a file that has changed since then as it was at the last checkpoint.
	Until time.Time
}

// Taken is a new checkpoint.
type Taken struct {
	ID string
	// LeftOut names the files whose content was too large to keep, or could not be read.
	LeftOut []string
	files   map[string]stamp
}

// Has reports whether the checkpoint has a file.
func (t Taken) Has(name string) bool {
	_, has := t.files[name]
	return has
}

// Names returns the checkpoint's files.
func (t Taken) Names() iter.Seq[string] { return maps.Keys(t.files) }

// Take stores the files of the folder that the store is for. It reads only those that have changed
// since it was last called.
func (s Store) Take(ctx context.Context, root string, opts Options) (Taken, error) {
	unlock, err := s.lock(ctx, indexLock)
	if err != nil {
		return Taken{}, err
	}
	defer unlock()
	last := s.readIndex()
	return retried(func() (Taken, error) {
		files, err := scan(root, last, opts)
		if err != nil {
			return Taken{}, err
		}
		taken, err := s.store(ctx, root, last, files, opts.Limited)
		if err == nil && !maps.Equal(files, last.Files) {
			err = s.writeIndex(last.updated(taken.ID, files))
		}
		return taken, err
	})
}

// TakeFiles stores some files of any folder. Those that do not exist are left out.
func (s Store) TakeFiles(ctx context.Context, root string, names []string, limited bool) (Taken, error) {
	return retried(func() (Taken, error) {
		files := map[string]stamp{}
		look(paths.NewFolder(root), names, files)
		return s.store(ctx, root, index{Checkpoint: Empty}, files, limited)
	})
}

// Inherit tells the store of a folder that was copied from another which of its files are still as
// they were in a checkpoint of the original, so that the first Take need not read those. copied
// holds each file as it was when it was copied. The store must have the checkpoint's objects.
func (s Store) Inherit(root string, original Taken, copied map[string]fs.FileInfo) error {
	files := map[string]stamp{}
	look(paths.NewFolder(root), slices.Sorted(maps.Keys(original.files)), files)
	now := time.Now()
	for name, was := range original.files {
		file := files[name]
		source, wasCopied := copied[name]
		file.Unsure = !wasCopied || was != stampOf(source) || file.recent(now)
		files[name] = file
	}
	return s.writeIndex(index{}.updated(original.ID, files))
}

var errChanging = errors.New("it kept changing while it was read")

func retried(take func() (Taken, error)) (taken Taken, err error) {
	for range 3 {
		taken, err = take()
		if !errors.Is(err, errChanging) {
			break
		}
	}
	return taken, err
}

// scan returns the stamps of the files that the next checkpoint is to have.
func scan(root string, last index, opts Options) (map[string]stamp, error) {
	var names []string
	var err error
	var listing sync.WaitGroup
	listing.Go(func() { names, err = opts.List() })
	folder := paths.NewFolder(root)
	if opts.Hidden != "" {
		folder.Hide(opts.Hidden)
	}
	known := make(map[string]stamp, len(last.Files))
	look(folder, last.names, known)
	listing.Wait()
	if err != nil {
		return nil, err
	}
	if opts.Limited && len(names) > maxFiles {
		return nil, fmt.Errorf("it has more than %d files that git does not ignore", maxFiles)
	}

	files := known
	if !opts.KeepKnown {
		files = make(map[string]stamp, len(names))
	}
	var added []string
	for _, name := range names {
		if file, isKnown := known[name]; isKnown {
			files[name] = file
		} else {
			added = append(added, name)
		}
	}
	look(folder, added, files)
	if !opts.Since.IsZero() && len(added) > 0 {
		dropOlder(folder, added, files, last, opts.Since)
	}
	if !opts.Until.IsZero() {
		dropLater(files, last, opts.Until)
	}
	return files, nil
}

// look adds the stamps of those of the names that are files. It is quickest if they are sorted.
func look(folder paths.Folder, names []string, into map[string]stamp) {
	// A group is a run of names in one folder, which is opened once.
	type group struct {
		dir        string
		start, end int
	}
	var groups []group
	for i, name := range names {
		dir, _ := path.Split(name)
		if len(groups) == 0 || groups[len(groups)-1].dir != dir {
			groups = append(groups, group{dir: dir, start: i})
		}
		groups[len(groups)-1].end = i + 1
	}
	groups = slices.DeleteFunc(groups, func(g group) bool { return !isStorable(g.dir) || !folder.HasDir(path.Clean(g.dir)) })

	stamps, found := make([]stamp, len(names)), make([]bool, len(names))
	var workers sync.WaitGroup
	for share := range slices.Chunk(groups, len(groups)/runtime.GOMAXPROCS(0)+1) {
		workers.Go(func() {
			for _, g := range share {
				dir, err := os.OpenRoot(folder.Path(g.dir))
				for i := g.start; i < g.end && err == nil; i++ {
					base := names[i][len(g.dir):]
					if info, err := dir.Lstat(base); err == nil && paths.IsFileOrLink(info) && isStorable(base) && names[i] != modesFile {
						stamps[i], found[i] = stampOf(info), true
					}
				}
				if err == nil {
					_ = dir.Close()
				}
			}
		})
	}
	workers.Wait()
	for i, name := range names {
		if found[i] {
			into[name] = stamps[i]
		}
	}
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
func dropOlder(folder paths.Folder, added []string, files map[string]stamp, last index, moment time.Time) {
	known := make(map[uint64]bool, len(last.Files))
	for _, file := range last.Files {
		known[file.ID] = true
	}
	for _, name := range added {
		file, exists := files[name]
		if exists && !known[file.ID] && birthOf(folder.Path(name), file).Before(moment) {
			delete(files, name)
		}
	}
}

// dropLater puts the files that have changed since a moment back as the last checkpoint has them.
func dropLater(files map[string]stamp, last index, moment time.Time) {
	for name, file := range files {
		if file.ChangeTime <= moment.UnixNano() {
			continue
		}
		delete(files, name)
		if was, known := last.Files[name]; known {
			was.Unsure, was.LeftOut = true, false
			was.Size = asItWas
			files[name] = was
		}
	}
}

// asItWas is the size of a file that is not to be read, because the last checkpoint's version stands.
const asItWas = -1
