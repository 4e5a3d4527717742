package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// A copier copies a checkout into a worktree, and notes what it has copied.
type copier struct {
	*manifest
	git      git.Git
	from, to paths.Folder
	tracked  []string
	ignored  []string
	// copied holds each file as it was when it was copied. mu guards it, since workers do the copying.
	copied  map[string]fs.FileInfo
	mu      sync.Mutex
	workers errgroup.Group
}

// copyCheckout copies the user's files, and mirrors each repository among them.
// The user may be at work meanwhile, so a file that vanishes is left out.
func (m *manifest) copyCheckout(ctx context.Context, g git.Git, user repository) (*copier, error) {
	c := &copier{manifest: m, git: g, from: paths.NewFolder(user.top), to: paths.NewFolder(m.Path), copied: map[string]fs.FileInfo{}}
	c.workers.SetLimit(2 * runtime.GOMAXPROCS(0))
	if err := os.Mkdir(m.Path, 0o755); err != nil {
		return nil, err
	}
	// Our own folders may lie in the checkout, as when the home folder is one.
	c.from.Hide(m.stateDir())
	top, err := m.addMirror(ctx, g, user, ".")
	if err != nil {
		return nil, err
	}
	if err := m.checkNotIgnored(ctx, top); err != nil {
		return nil, err
	}
	err = c.copyFiles(ctx, top, ".")
	if err = errors.Join(err, c.workers.Wait()); err != nil {
		return nil, err
	}
	for _, names := range []*[]string{&c.tracked, &m.Untracked, &c.ignored} {
		*names = slices.DeleteFunc(*names, func(name string) bool { return c.copied[name] == nil })
	}
	return c, nil
}

// checkNotIgnored refuses an agent's folder that git ignores. The agent would
// start in an empty folder, and no patch would carry its work.
func (t Tree) checkNotIgnored(ctx context.Context, g git.Git) error {
	dir, err := filepath.Rel(t.Path, t.Dir)
	if err != nil || dir == "." {
		return err
	}
	ignored, err := g.Succeeds(ctx, "check-ignore", "--quiet", "./"+filepath.ToSlash(dir))
	if ignored {
		return fmt.Errorf("it ignores %s, so a worktree would hold none of that folder's files; run `git init` there, or remove \"isolation\"", dir)
	}
	return err
}

// copyFiles copies the files of the repository that g runs on, which is at dir.
func (c *copier) copyFiles(ctx context.Context, g git.Git, dir string) error {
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

// copyEntry starts to copy one listed path, and reports whether that is a file.
func (c *copier) copyEntry(ctx context.Context, name string) (bool, error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	info, err := c.from.Lstat(name)
	switch {
	case paths.IsGone(err):
		return false, nil
	case err != nil:
		return false, err
	case info.IsDir():
		return false, c.copyNested(ctx, name)
	case !paths.IsFileOrLink(info):
		return false, nil
	}
	err = c.to.MakeDir(path.Dir(name))
	if err == nil {
		c.workers.Go(func() error { return c.copyFile(name, info) })
	}
	return err == nil, skipHarmless(err)
}

// copyFile keeps a file's time, so that a build tool judges the copy as it would the original.
func (c *copier) copyFile(name string, info fs.FileInfo) error {
	from, to := c.from.Path(name), c.to.Path(name)
	err := paths.Copy(from, to, info)
	if err == nil && info.Mode().IsRegular() {
		err = os.Chtimes(to, time.Time{}, info.ModTime())
	}
	if err != nil {
		return skipHarmless(err)
	}
	// If the file has changed meanwhile, what was copied is not what a checkpoint has of it.
	if now, err := os.Lstat(from); err == nil {
		info = now
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.copied[name] = info
	return nil
}

// skipHarmless ignores a file that has vanished, and a name that exists already because two differ
// only in case and the disk ignores that.
func skipHarmless(err error) error {
	if paths.IsGone(err) || errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// copyNested copies a submodule or a nested repository. One that is not checked
// out stays an empty folder.
func (c *copier) copyNested(ctx context.Context, dir string) error {
	if err := c.to.MakeDir(dir); err != nil {
		return err
	}
	if !exists(c.from.Path(path.Join(dir, ".git"))) {
		return nil
	}
	nested, err := openRepository(ctx, c.git.In(c.from.Path(dir)))
	switch {
	case git.Refused(err), paths.IsGone(err):
		return nil
	case err != nil:
		return err
	case !sameFile(nested.top, c.from.Path(dir)):
		return nil
	}
	g, err := c.addMirror(ctx, c.git, nested, dir)
	if err != nil {
		return err
	}
	return c.copyFiles(ctx, g, dir)
}
