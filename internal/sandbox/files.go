package sandbox

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"syscall"
)

// These read and write in folders that a confined command may be changing, so neither follows a link
// out of its folder, and neither waits on a pipe.

// readPlain returns nil for what is not a plain file.
func readPlain(folder, name string) []byte {
	const limit = 256 << 20
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil
	}
	data := make([]byte, info.Size())
	if _, err := io.ReadFull(file, data); err != nil {
		return nil
	}
	return data
}

// replaceIn replaces a file in one step.
func replaceIn(folder, name string, data []byte) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	next := name + "." + rand.Text()
	if err := root.WriteFile(next, data, 0o600); err != nil {
		return errors.Join(err, root.Remove(next))
	}
	return root.Rename(next, name)
}
