package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"
	"time"
)

// A folder looks up slash-separated paths below root without following a link.
type folder struct {
	root   string
	isReal map[string]bool // by the path of a folder
}

func newFolder(root string) folder { return folder{root: root, isReal: map[string]bool{".": true}} }

func (f folder) path(name string) string { return filepath.Join(f.root, name) }

// hasDir reports whether name is a folder that is reached through folders alone.
func (f folder) hasDir(name string) bool {
	isReal, known := f.isReal[name]
	if !known {
		info, err := f.lstat(name)
		isReal = err == nil && info.IsDir()
		f.isReal[name] = isReal
	}
	return isReal
}

func (f folder) lstat(name string) (fs.FileInfo, error) {
	if !f.hasDir(path.Dir(name)) {
		return nil, fs.ErrNotExist
	}
	return os.Lstat(f.path(name))
}

// storable is true of what git counts as a file.
func storable(info fs.FileInfo) bool {
	return info.Mode().IsRegular() || info.Mode().Type() == fs.ModeSymlink
}

// A copier copies a checkout into a worktree, and notes what it has copied.
type copier struct {
	*manifest
	git      git
	from, to folder
	tracked  []string
	ignored  []string
}

// copyCheckout copies the user's files, and mirrors each repository among them.
// The user may be at work meanwhile, so a file that vanishes is left out.
func (m *manifest) copyCheckout(ctx context.Context, g git, user repository) (files, ignored []string, err error) {
	c := copier{manifest: m, git: g, from: newFolder(user.top), to: newFolder(m.Path)}
	if err := os.Mkdir(m.Path, 0o755); err != nil {
		return nil, nil, err
	}
	// The worktrees may themselves lie in the checkout, as when the home folder is one.
	if worktrees, err := filepath.EvalSymlinks(filepath.Dir(m.Path)); err == nil {
		if inside, err := filepath.Rel(user.top, worktrees); err == nil {
			c.from.isReal[filepath.ToSlash(inside)] = false
		}
	}
	top, err := m.addMirror(ctx, g, user, ".")
	if err != nil {
		return nil, nil, err
	}
	if err := m.checkNotIgnored(ctx, top); err != nil {
		return nil, nil, err
	}
	err = c.copyFiles(ctx, top, ".")
	return append(c.tracked, m.Untracked...), c.ignored, err
}

// checkNotIgnored refuses an agent's folder that git ignores. The agent would
// start in an empty folder, and no patch would carry its work.
func (t Tree) checkNotIgnored(ctx context.Context, g git) error {
	dir, err := filepath.Rel(t.Path, t.Dir)
	if err != nil || dir == "." {
		return err
	}
	ignored, err := g.succeeds(ctx, "check-ignore", "--quiet", "./"+filepath.ToSlash(dir))
	if ignored {
		return fmt.Errorf("it ignores %s, so a worktree would hold none of that folder's files; run `git init` there, or remove \"isolation\"", dir)
	}
	return err
}

// copyFiles copies the files of the repository that g runs on, which is at dir.
func (c *copier) copyFiles(ctx context.Context, g git, dir string) error {
	names, err := listCheckout(ctx, g)
	if err != nil {
		return err
	}
	for _, group := range []struct {
		names  []string
		copied *[]string
	}{{names.tracked, &c.tracked}, {names.untracked, &c.Untracked}, {names.included, &c.ignored}} {
		for _, name := range group.names {
			name = path.Join(dir, name)
			isFile, err := c.copyEntry(ctx, name)
			if err != nil {
				return err
			}
			if isFile {
				*group.copied = append(*group.copied, name)
			}
		}
	}
	return nil
}

// copyEntry copies one listed path, and reports whether that made a file.
func (c *copier) copyEntry(ctx context.Context, name string) (bool, error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	info, err := c.from.lstat(name)
	switch {
	case err != nil:
	case info.IsDir():
		return false, c.copyNested(ctx, name)
	case !storable(info):
		return false, nil
	default:
		err = c.makeDirs(path.Dir(name))
		if err == nil {
			err = copyFile(c.from.path(name), c.to.path(name), info)
		}
	}
	// A name exists already where two differ only in case and the disk ignores that.
	if vanished(err) || errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

func vanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// makeDirs makes a folder in the worktree. It fails rather than follow a link.
func (c *copier) makeDirs(dir string) error {
	if c.to.hasDir(dir) {
		return nil
	}
	if err := c.makeDirs(path.Dir(dir)); err != nil {
		return err
	}
	err := os.Mkdir(c.to.path(dir), 0o755)
	c.to.isReal[dir] = err == nil
	return err
}

// copyNested copies a submodule or a nested repository. One that is not checked
// out stays an empty folder.
func (c *copier) copyNested(ctx context.Context, dir string) error {
	if err := c.makeDirs(dir); err != nil {
		return err
	}
	if !exists(c.from.path(path.Join(dir, ".git"))) {
		return nil
	}
	nested, err := openRepository(ctx, c.git.in(c.from.path(dir)))
	switch {
	case refused(err), vanished(err):
		return nil
	case err != nil:
		return err
	case !sameFile(nested.top, c.from.path(dir)):
		return nil
	}
	g, err := c.addMirror(ctx, c.git, nested, dir)
	if err != nil {
		return err
	}
	return c.copyFiles(ctx, g, dir)
}

// copyFile copies a link, or a file with its permissions and time. It replaces nothing.
func copyFile(from, to string, info fs.FileInfo) error {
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
	return errors.Join(err, copied.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}
