// Package textfile reads the text files that people write, and replaces files safely.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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

// Decode returns data as text: UTF-8, unless a byte-order mark says UTF-16. The mark is dropped.
func Decode(data []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return string(text), err
}

// IsFence reports whether a line opens or closes a markdown code fence, which text that was copied
// from a chat often keeps.
func IsFence(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
}

// FrontMatter returns the indexes of the two lines of dashes around the front matter that starts a
// text. start is -1 if there is none, and end is -1 if it is never closed.
func FrontMatter(lines []string) (start, end int) {
	start = slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if start < 0 {
		return -1, -1
	}
	dashes := strings.TrimSpace(lines[start])
	if len(dashes) < 3 || strings.Trim(dashes, "-") != "" {
		return -1, -1
	}
	indent, _, _ := strings.Cut(lines[start], "-")
	for end = start + 1; end < len(lines); end++ {
		line := strings.TrimPrefix(lines[end], indent)
		if strings.HasPrefix(line, "---") && strings.Trim(strings.TrimSpace(line), "-") == "" {
			return start, end
		}
	}
	return start, -1
}

// WriteAtomic replaces the file at path, so that a reader sees all of the old content or all of
// the new. It writes through a symlink, and perm applies only to a new file.
func WriteAtomic(path string, data []byte, perm fs.FileMode) error {
	return writeAtomic(path, data, perm, os.Rename)
}

func writeAtomic(path string, data []byte, perm fs.FileMode, rename func(temp, target string) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		perm = info.Mode().Perm()
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".tmp-*")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Chmod(perm), temp.Sync(), temp.Close()); err == nil {
		err = rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // it is gone already if the rename was taken back
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}
