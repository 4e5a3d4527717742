package checkpoint

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	Checkpoint string
	Files      map[string]stamp
	// names holds the keys of Files, sorted.
	names []string
}

// storedIndex is an index in the form that is quick to write and read.
type storedIndex struct {
	Checkpoint string
	Names      []string
	Stamps     []stamp
}

// updated returns the index of a later checkpoint.
func (ix index) updated(checkpoint string, files map[string]stamp) index {
	isGone := func(name string) bool {
		_, exists := files[name]
		return !exists
	}
	if len(files) != len(ix.names) || slices.ContainsFunc(ix.names, isGone) {
		ix.names = slices.Sorted(maps.Keys(files))
	}
	return index{checkpoint, files, ix.names}
}

// stamp tells whether a file may have changed.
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

func (s Store) readIndex() index {
	file, err := os.Open(filepath.Join(s.dir, indexFile))
	if err != nil {
		return index{Checkpoint: Empty}
	}
	defer file.Close()
	info, err := file.Stat()
	if last := lastIndex.Load(); err == nil && last != nil && stampOf(last.file) == stampOf(info) {
		return last.index
	}
	var stored storedIndex
	if err != nil || gob.NewDecoder(bufio.NewReader(file)).Decode(&stored) != nil || len(stored.Names) != len(stored.Stamps) {
		return index{Checkpoint: Empty}
	}
	read := index{stored.Checkpoint, make(map[string]stamp, len(stored.Names)), stored.Names}
	for i, name := range stored.Names {
		read.Files[name] = stored.Stamps[i]
	}
	lastIndex.Store(&cachedIndex{info, read})
	return read
}

func (s Store) writeIndex(ix index) error {
	stored := storedIndex{ix.Checkpoint, ix.names, make([]stamp, len(ix.names))}
	for i, name := range ix.names {
		stored.Stamps[i] = ix.Files[name]
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(stored); err != nil {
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
