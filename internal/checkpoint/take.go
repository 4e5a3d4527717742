package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"slices"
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
	index   index
}

// Has reports whether the checkpoint has a file.
func (t Taken) Has(name string) bool {
	_, has := slices.BinarySearch(t.index.names, name)
	return has
}

// Names returns the checkpoint's files, sorted. The caller must not change them.
func (t Taken) Names() []string { return t.index.names }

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
		taken, err := s.store(ctx, root, last.checkpoint, files, opts.Limited)
		if err == nil && slices.ContainsFunc(files, func(f file) bool { return f.now != f.was }) {
			err = s.writeIndex(taken.index)
		}
		return taken, err
	})
}

// TakeFiles stores some files of any folder. Those that do not exist are left out.
func (s Store) TakeFiles(ctx context.Context, root string, names []string, limited bool) (Taken, error) {
	return retried(func() (Taken, error) {
		files := filesNamed(names)
		look(paths.NewFolder(root), files)
		return s.store(ctx, root, Empty, files, limited)
	})
}

// Inherit tells the store of a folder that was copied from another which of its files are still as
// they were in a checkpoint of the original, so that the first Take need not read those. copied
// holds each file as it was when it was copied. The store must have the checkpoint's objects.
func (s Store) Inherit(root string, original Taken, copied map[string]fs.FileInfo) error {
	files := original.index.files()
	look(paths.NewFolder(root), files)
	now := time.Now()
	for i, f := range files {
		source, wasCopied := copied[f.name]
		files[i].now.Unsure = !f.now.exists() || !wasCopied || f.was != stampOf(source) || f.now.recent(now)
	}
	return s.writeIndex(indexOf(original.ID, files))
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
