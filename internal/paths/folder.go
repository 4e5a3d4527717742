package paths

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
)

// Folder looks up slash-separated names below a root without following a link. It remembers what
// it has found of folders, so it suits one pass over a tree. It is not safe for concurrent use.
type Folder struct {
	root string
	// isReal says, by name, whether a folder is reached through folders alone.
	isReal map[string]bool
}

// NewFolder returns the Folder at root.
func NewFolder(root string) Folder { return Folder{root: root, isReal: map[string]bool{".": true}} }

// Path returns the full path of a name.
func (f Folder) Path(name string) string { return filepath.Join(f.root, name) }

// Hide makes the folder at an absolute path, if it lies below the root, seem not to exist.
func (f Folder) Hide(dir string) {
	if name, err := filepath.Rel(Resolve(f.root), Resolve(dir)); err == nil && name != "." {
		f.isReal[filepath.ToSlash(name)] = false
	}
}

// HasDir reports whether name is a folder that is reached through folders alone.
func (f Folder) HasDir(name string) bool {
	isReal, known := f.isReal[name]
	if !known {
		info, err := f.Lstat(name)
		isReal = err == nil && info.IsDir()
		f.isReal[name] = isReal
	}
	return isReal
}

// Lstat is [os.Lstat], except that a name below a link does not exist.
func (f Folder) Lstat(name string) (fs.FileInfo, error) {
	if !f.HasDir(path.Dir(name)) {
		return nil, fs.ErrNotExist
	}
	return os.Lstat(f.Path(name))
}

// MakeDir makes a folder and its parents. It fails rather than follow a link.
func (f Folder) MakeDir(name string) error {
	if f.HasDir(name) {
		return nil
	}
	if err := f.MakeDir(path.Dir(name)); err != nil {
		return err
	}
	err := os.Mkdir(f.Path(name), 0o777)
	f.isReal[name] = err == nil
	return err
}

// IsFileOrLink is true of what git counts as a file.
func IsFileOrLink(info fs.FileInfo) bool {
	return info.Mode().IsRegular() || info.Mode().Type() == fs.ModeSymlink
}

// IsGone reports whether err says that a path does not exist, perhaps because a parent is a file.
func IsGone(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Copy copies a link, or a file with its permissions. It replaces nothing.
func Copy(from, to string, info fs.FileInfo) error {
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Chmod(info.Mode().Perm()), copied.Close())
}
