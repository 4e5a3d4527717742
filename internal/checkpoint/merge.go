package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// Merge is a change that has been merged with the current files of a folder, and is ready to be
// written there. It must be closed.
type Merge struct {
	// Names holds the files that writing would change, sorted.
	Names []string
	// Lost names the files that cannot be written, because their content was left out.
	Lost []string

	root paths.Folder
	// base holds the files as the change found them. result holds them as the change left them, and
	// in the end as they are to be written. A file that result lacks is to be deleted.
	base, result paths.Folder
	// seen holds the stamp that each file had when it was merged. It is zero for one that did not exist.
	seen  map[string]stamp
	store Store
	close func()
}

// ConflictError names the files that a change and the folder have both changed in ways that cannot be joined.
type ConflictError struct{ Names []string }

func (e *ConflictError) Error() string { return "conflicting edits in " + List(e.Names) }

// List quotes names for a message, since an agent may have chosen them.
func List(names []string) string {
	const maxListed = 40
	var shown []string
	for _, name := range names[:min(len(names), maxListed)] {
		shown = append(shown, strconv.Quote(name))
	}
	if more := len(names) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(shown, ", ")
}

// Merge works out what the files of root become with a change, keeping whatever else has happened to
// them. It writes nothing there. If some file cannot be merged, the error is a [ConflictError].
func (s Store) Merge(ctx context.Context, c Change, root string) (*Merge, error) {
	return s.merge(ctx, c, root, false)
}

// With skipEdited, merge leaves out each file that is not as the change found it.
func (s Store) merge(ctx context.Context, c Change, root string, skipEdited bool) (_ *Merge, err error) {
	dir, remove, err := s.scratch()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			remove()
		}
	}()
	base, result := filepath.Join(dir, "base"), filepath.Join(dir, "result")
	m := &Merge{root: paths.NewFolder(root), base: paths.NewFolder(base), result: paths.NewFolder(result), seen: map[string]stamp{}, store: s, close: remove}
	d, err := s.compare(ctx, c)
	if err != nil || len(d.names) == 0 {
		return m, err
	}
	if err := s.readModes(ctx, c, &d); err != nil {
		return nil, err
	}
	var exporting errgroup.Group
	exporting.Go(func() error { return s.export(ctx, c.From, d.fromModes, d.names, base) })
	exporting.Go(func() error { return s.export(ctx, c.To, d.toModes, d.names, result) })
	moved, err := s.renames(ctx, c)
	if err = errors.Join(err, exporting.Wait()); err != nil {
		return nil, err
	}

	var conflicts []string
	for _, name := range d.names {
		if skipEdited && !versionOf(m.base, name).sameContent(versionOf(m.root, name)) {
			m.seen[name] = stamp{}
			continue
		}
		clean, err := m.mergeFile(ctx, name, moved[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if !clean {
			conflicts = append(conflicts, name)
		}
	}
	conflicts = append(conflicts, m.obstacles()...)
	if len(conflicts) > 0 {
		return nil, &ConflictError{slices.Compact(slices.Sorted(slices.Values(conflicts)))}
	}
	return m, nil
}

// Close frees what the merge holds.
func (m *Merge) Close() { m.close() }

// ResultDir returns a folder that holds those of Names that are not deleted, as they will be written.
func (m *Merge) ResultDir() string { return m.result.Path(".") }

// version is a file as one side of a merge has it. info is nil if that side has no such file.
type version struct {
	path string
	info fs.FileInfo
}

func versionOf(folder paths.Folder, name string) version {
	info, err := folder.Lstat(name)
	if err != nil || info.IsDir() {
		info = nil
	}
	return version{folder.Path(name), info}
}

func (v version) stamp() stamp {
	if v.info == nil {
		return stamp{}
	}
	return stampOf(v.info)
}

func (v version) isRegular() bool { return v.info != nil && v.info.Mode().IsRegular() }

// placeholder returns the file's text if that stands for content that was left out.
func (v version) placeholder() string {
	const longest = 200
	if !v.isRegular() || v.info.Size() > longest {
		return ""
	}
	text, _ := os.ReadFile(v.path)
	if !bytes.HasPrefix(text, []byte(placeholderMark)) {
		return ""
	}
	return string(text)
}

// sameContent reports whether a stored version is what the folder has now.
func (v version) sameContent(now version) bool {
	switch {
	case v.info == nil || now.info == nil:
		return v.info == nil && now.info == nil
	case v.info.Mode().Type() != now.info.Mode().Type():
		return false
	case v.placeholder() == now.stamp().placeholder():
		return true
	case v.info.Size() != now.info.Size():
		return false
	}
	a, errA := v.digest()
	b, errB := now.digest()
	return errA == nil && errB == nil && a == b
}

func (v version) digest() (string, error) {
	if !v.isRegular() {
		return os.Readlink(v.path)
	}
	file, err := os.Open(v.path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return string(sum.Sum(nil)), err
}

// mergeFile settles one file, and reports whether that could be done. movedTo is its new name if the
// change moves it.
func (m *Merge) mergeFile(ctx context.Context, name, movedTo string) (bool, error) {
	base, result, now := versionOf(m.base, name), versionOf(m.result, name), versionOf(m.root, name)
	m.seen[name] = now.stamp()
	if result.placeholder() != "" {
		m.Lost = append(m.Lost, name)
		return true, nil
	}
	if err := keepOwnMode(base, result, now); err != nil {
		return false, err
	}
	result = versionOf(m.result, name)

	switch {
	case result.sameContent(now):
		if result.stamp().Mode == now.stamp().Mode {
			return true, nil
		}
	case base.sameContent(now):
	case base.isRegular() && result.isRegular() && base.sameContent(result) && now.isRegular():
		// The change is to the permissions alone.
		if err := errors.Join(os.Remove(result.path), paths.Copy(now.path, result.path, result.info)); err != nil {
			return false, err
		}
	default:
		// Edits to a file that the change moves follow it to its new name.
		target := result
		if movedTo != "" && versionOf(m.root, movedTo).info == nil {
			target = versionOf(m.result, movedTo)
		}
		clean, err := m.mergeText(ctx, base, target, now)
		if !clean {
			return false, err
		}
		if merged := versionOf(m.result, name); merged.sameContent(now) && merged.stamp().Mode == now.stamp().Mode {
			return true, nil
		}
	}
	m.Names = append(m.Names, name)
	return true, nil
}

// keepOwnMode gives the result the permissions that the file has now, unless the change sets others.
func keepOwnMode(base, result, now version) error {
	if !result.isRegular() || !now.isRegular() {
		return nil
	}
	changeSetsMode := base.stamp().Mode != result.stamp().Mode
	if changeSetsMode && (!base.isRegular() || base.stamp().Mode == now.stamp().Mode) {
		return nil
	}
	return os.Chmod(result.path, now.info.Mode().Perm())
}

// mergeText adds to result what has happened to the file since base, if all three are text.
func (m *Merge) mergeText(ctx context.Context, base, result, now version) (bool, error) {
	if !base.isRegular() || !result.isRegular() || !now.isRegular() || base.placeholder() != "" {
		return false, nil
	}
	mode := result.info.Mode().Perm()
	if err := os.Chmod(result.path, 0o600); err != nil {
		return false, err
	}
	clean, err := m.store.git.Succeeds(ctx, "merge-file", "--quiet", result.path, base.path, now.path)
	return clean, errors.Join(err, os.Chmod(result.path, mode))
}

// obstacles returns the files that cannot be written because a folder that stays has their name, or
// a file that stays has the name of one of their folders.
func (m *Merge) obstacles() []string {
	deleted := func(name string) bool {
		_, changes := slices.BinarySearch(m.Names, name)
		return changes && versionOf(m.result, name).info == nil
	}
	var blocked []string
	for _, name := range m.Names {
		if deleted(name) {
			continue
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if versionOf(m.root, dir).info != nil && !deleted(dir) {
				blocked = append(blocked, name)
			}
		}
		if !m.root.HasDir(name) {
			continue
		}
		_ = fs.WalkDir(os.DirFS(m.root.Path(name)), ".", func(inner string, entry fs.DirEntry, err error) error {
			if err != nil || (!entry.IsDir() && !deleted(path.Join(name, inner))) {
				blocked = append(blocked, name)
				return fs.SkipAll
			}
			return nil
		})
	}
	return blocked
}
