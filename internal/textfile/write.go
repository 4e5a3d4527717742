package textfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// WriteAtomic replaces the file at path, so that a reader sees all of the old content or all of
// the new. It writes through a symlink, and perm applies only to a new file.
func WriteAtomic(path string, data []byte, perm fs.FileMode) error {
	return replace(path, data, perm, (*os.Root).Rename)
}

// Rewrite is [WriteAtomic] under a [Guard], for a file that held old when it was read.
func Rewrite(path string, old, data []byte, perm fs.FileMode) error {
	return replace(path, data, perm, func(root *os.Root, temp, name string) error {
		rename := func() error { return root.Rename(temp, name) }
		if _, err := root.Stat(name); errors.Is(err, fs.ErrNotExist) && len(old) == 0 {
			return rename()
		}
		return Guard(root, name, old, rename)
	})
}

func replace(path string, data []byte, perm fs.FileMode, rename func(root *os.Root, temp, name string) error) error {
	path = followLinks(path)
	if info, err := os.Stat(path); err == nil {
		perm = info.Mode().Perm()
	}
	root, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer root.Close()
	name := filepath.Base(path)
	_, err = Publish(root, name, data, perm, func(temp string) error {
		if err := root.Chmod(temp, perm); err != nil {
			return err
		}
		return rename(root, temp, name)
	})
	if err != nil {
		return fmt.Errorf("in %s: %w", root.Name(), err)
	}
	return nil
}

// followLinks returns the file that path leads to, or path itself if there is none.
func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// Publish puts data at name in one step. It writes a hidden file no more open than mode, and
// calls rename to move that into place.
func Publish(root *os.Root, name string, data []byte, mode fs.FileMode, rename func(temp string) error) (fs.FileInfo, error) {
	temp := path.Join(path.Dir(name), ".tmp-"+rand.Text())
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return nil, fmt.Errorf("write %s: %w", name, err)
	}
	defer func() { _ = root.Remove(temp) }()
	_, err = file.Write(data)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return nil, fmt.Errorf("write %s: %w", name, err)
	}
	info, err := root.Lstat(temp)
	if err != nil {
		return nil, err
	}
	return info, rename(temp)
}
