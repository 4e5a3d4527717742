package textfile

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"time"
)

// ErrChanged reports that another program wrote to a file after it was read.
var ErrChanged = errors.New("changed since it was read")

const (
	// saveTime is how long an editor may take between emptying a file and filling it.
	saveTime = time.Second
	// writerWait is how long another program may keep a file open for writing.
	writerWait = 5 * time.Second
	pollTime   = 5 * time.Millisecond
)

// Guard calls commit, which renames another file over name or deletes it, provided that name
// still holds old. Otherwise it returns [ErrChanged] and leaves the file as its writer does.
//
// Editors take no lock, and many save by emptying the file and then filling it. So Guard waits
// for a save that is under way, and takes the commit back if one began at that very moment.
func Guard(root *os.Root, name string, old []byte, commit func() error) error {
	for deadline := time.Now().Add(writerWait); beingSaved(root, name); time.Sleep(pollTime) {
		if time.Now().After(deadline) {
			return fmt.Errorf("another program is writing to %s; try again when it has finished", name)
		}
	}
	if err := checkHolds(root, name, old); err != nil {
		return err
	}
	// A second name keeps the displaced file within reach. Not every file system has links.
	displaced := path.Join(path.Dir(name), ".tmp-"+rand.Text())
	if root.Link(name, displaced) != nil {
		return commit()
	}
	defer func() { _ = root.Remove(displaced) }()
	if err := commit(); err != nil {
		return err
	}
	time.Sleep(pollTime) // an open that has already found the displaced file completes
	if !openForWriting(root, displaced) && checkHolds(root, displaced, old) == nil {
		return nil
	}
	if err := root.Rename(displaced, name); err != nil {
		return err
	}
	return fmt.Errorf("%s has %w", name, ErrChanged)
}

func beingSaved(root *os.Root, name string) bool {
	info, err := root.Stat(name)
	if err != nil {
		return false
	}
	quiet := quietTime
	if info.Size() == 0 {
		quiet = saveTime
	}
	return time.Since(info.ModTime()).Abs() < quiet || openForWriting(root, name)
}

func checkHolds(root *os.Root, name string, want []byte) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(len(want))+1))
	if err == nil && !bytes.Equal(data, want) {
		return fmt.Errorf("%s has %w", name, ErrChanged)
	}
	return err
}
