package checkpoint

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	indexFile = "index-1.gob"
	indexLock = "index.lock"
)

// index says which files the store's latest checkpoint of a whole folder was made from, so that the
// next one reads only those that have changed. It is a cache: without it, every file is read.
type index struct {
	checkpoint string
	// names is sorted, and stamps has one for each.
	names  []string
	stamps []stamp
}

// indexOf returns the index of the files that exist now. It may reorder files.
func indexOf(checkpoint string, files []file) index {
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	ix := index{checkpoint, make([]string, 0, len(files)), make([]stamp, 0, len(files))}
	for _, f := range files {
		if f.now.exists() {
			ix.names = append(ix.names, f.name)
			ix.stamps = append(ix.stamps, f.now)
		}
	}
	return ix
}

// files returns the index's files, yet to be looked at.
func (ix index) files() []file {
	files := make([]file, len(ix.names))
	for i, name := range ix.names {
		files[i] = file{name: name, was: ix.stamps[i]}
	}
	return files
}

// match reports for each of the index's files whether it is among names, and returns the other names.
func (ix index) match(names []string) (listed []bool, unknown []string) {
	listed = make([]bool, len(ix.names))
	next := 0
	for _, name := range names {
		// Most names come in the index's own order, and so need no search.
		at, found := next, next < len(ix.names) && ix.names[next] == name
		if !found {
			at, found = slices.BinarySearch(ix.names, name)
		}
		if found {
			listed[at], next = true, at+1
		} else {
			unknown = append(unknown, name)
		}
	}
	return listed, unknown
}

// stamp tells whether a file may have changed. It is zero for one that is not there.
type stamp struct {
	Size, ModTime int64
	// ChangeTime is set by the system, so no program can fake it.
	ChangeTime int64
	// ID stays with a file that is moved.
	ID   uint64
	Mode fs.FileMode
	// Unsure reports that the file could be written again with no change to the fields above.
	Unsure bool
	// LeftOut reports that the checkpoint has a placeholder for the file's content.
	LeftOut bool
}

func stampOf(info fs.FileInfo) stamp {
	s := stamp{Size: info.Size(), ModTime: info.ModTime().UnixNano(), Mode: info.Mode() & (fs.ModeType | fs.ModePerm)}
	s.ChangeTime, s.ID = identityOf(info)
	return s
}

// LastChange returns when a file's content or permissions last changed, and whether there is such a file.
func LastChange(path string) (time.Time, bool) {
	info, err := os.Lstat(path)
	if err != nil || info.IsDir() {
		return time.Time{}, false
	}
	return time.Unix(0, stampOf(info).ChangeTime), true
}

func (s stamp) exists() bool { return s != stamp{} }

// matches reports whether a file that now has the stamp is sure to be as it was at s.
func (s stamp) matches(now stamp) bool {
	s.LeftOut = false
	return s == now
}

// recent reports whether the file was changed so close to a moment that the file system's clock may
// not have ticked since.
func (s stamp) recent(moment time.Time) bool {
	tick := 20 * time.Millisecond
	if s.ChangeTime%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return s.ChangeTime > moment.Add(-tick).UnixNano()
}

// lastIndex keeps the index that this process used last, which saves reading it twice in each call.
var lastIndex atomic.Pointer[cachedIndex]

type cachedIndex struct {
	file fs.FileInfo
	index
}

// storedIndex is the file's form of an index.
type storedIndex struct {
	Checkpoint string
	Names      []string
	Stamps     []stamp
}

func (s Store) readIndex() index {
	file, err := os.Open(filepath.Join(s.dir, indexFile))
	if err != nil {
		return index{checkpoint: Empty}
	}
	defer file.Close()
	info, err := file.Stat()
	if last := lastIndex.Load(); err == nil && last != nil && stampOf(last.file) == stampOf(info) {
		return last.index
	}
	var stored storedIndex
	if err != nil || gob.NewDecoder(bufio.NewReader(file)).Decode(&stored) != nil || len(stored.Names) != len(stored.Stamps) {
		return index{checkpoint: Empty}
	}
	read := index{stored.Checkpoint, stored.Names, stored.Stamps}
	lastIndex.Store(&cachedIndex{info, read})
	return read
}

func (s Store) writeIndex(ix index) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(storedIndex{ix.checkpoint, ix.names, ix.stamps}); err != nil {
		return err
	}
	name := filepath.Join(s.dir, indexFile)
	if err := os.WriteFile(name+".new", encoded.Bytes(), 0o600); err != nil {
		return err
	}
	if err := os.Rename(name+".new", name); err != nil {
		return err
	}
	info, err := os.Stat(name)
	if err == nil {
		lastIndex.Store(&cachedIndex{info, ix})
	}
	return err
}

// LastUsed returns when a checkpoint of a whole folder was last added to the store in dir, or the zero time.
func LastUsed(dir string) time.Time {
	for _, name := range []string{indexFile, "HEAD"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}
