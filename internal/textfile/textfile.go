// Package textfile reads the text files that people write, and replaces files safely.
//
// It is the one way from a file's bytes to text: UTF-8, or UTF-16 after a byte-order mark. An edit
// keeps the encoding, is seen whole or not at all, and never overwrites what another program saved
// in the meantime.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

var errNotRegular = errors.New("not a regular file, but a folder, pipe or device")

// Read returns the decoded text of a file, and refuses one of more than limit bytes.
func Read(path string, limit int64) (string, error) {
	data, err := ReadBytes(path, limit)
	if err != nil {
		return "", err
	}
	return Decode(data)
}

// Open opens a regular file for reading. It refuses a pipe or a device, which could keep its reader
// waiting for ever.
func Open(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = &fs.PathError{Op: "read", Path: path, Err: errNotRegular}
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// ReadBytes is Read without the decoding.
func ReadBytes(path string, limit int64) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %s", path, size(limit))
	}
	return data, nil
}

func size(bytes int64) string {
	const mebibyte = 1 << 20
	if bytes > 0 && bytes%mebibyte == 0 {
		return fmt.Sprintf("%d MiB", bytes/mebibyte)
	}
	return fmt.Sprintf("%d bytes", bytes)
}
