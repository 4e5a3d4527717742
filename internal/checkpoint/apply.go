package checkpoint

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// tempName is the file that a new version is written to, beside its place, before it is renamed.
const tempName = ".agent-factory-write"

// Write makes the merge in the folder. Each file changes in one step, and not at all if it has been
// edited since it was merged. After an error some files may have changed, so a caller that wants all
// or nothing keeps checkpoints of Names for [Store.TakeBack].
func (m *Merge) Write() error {
	// Deletions go first, since one may clear the way for a folder or file of the same name.
	var written []string
	for _, name := range m.Names {
		if versionOf(m.result, name).info != nil {
			written = append(written, name)
		} else if err := m.delete(name); err != nil {
			return err
		}
	}
	root := paths.NewFolder(m.root.Path("."))
	for _, name := range written {
		if err := m.replace(root, name); err != nil {
			return err
		}
	}
	return nil
}

func (m *Merge) checkUnchanged(root paths.Folder, name string) error {
	if versionOf(root, name).stamp() != m.seen[name] {
		return fmt.Errorf("%q was edited just now; try again", name)
	}
	return nil
}

// delete removes a file, and the folders that this leaves empty.
func (m *Merge) delete(name string) error {
	if err := m.checkUnchanged(m.root, name); err != nil {
		return err
	}
	if err := os.Remove(m.root.Path(name)); err != nil {
		return err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if os.Remove(m.root.Path(dir)) != nil {
			break
		}
	}
	return nil
}

func (m *Merge) replace(root paths.Folder, name string) error {
	if err := root.MakeDir(path.Dir(name)); err != nil {
		return err
	}
	if root.HasDir(name) {
		if err := removeEmptyDirs(root.Path(name)); err != nil {
			return err
		}
	}
	result, temp := versionOf(m.result, name), root.Path(path.Join(path.Dir(name), tempName))
	_ = os.Remove(temp) // a write that was killed may have left it
	err := paths.Copy(result.path, temp, result.info)
	if err == nil {
		err = m.checkUnchanged(root, name)
	}
	if err == nil {
		err = os.Rename(temp, root.Path(name))
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}

// removeEmptyDirs removes a folder that holds nothing but folders.
func removeEmptyDirs(dir string) error {
	entries, _ := os.ReadDir(dir) // a failure comes up again below
	for _, entry := range entries {
		if entry.IsDir() {
			_ = removeEmptyDirs(filepath.Join(dir, entry.Name()))
		}
	}
	return os.Remove(dir)
}

// Restore merges a change into root and writes it. It is for a folder that holds no one's only copy.
func (s Store) Restore(ctx context.Context, c Change, root string) error {
	m, err := s.Merge(ctx, c, root)
	if err != nil {
		return err
	}
	defer m.Close()
	return m.Write()
}

// TakeBack reverts as much of a change as a [Merge.Write] had made in root when it was cut short.
// It leaves a file that has been edited since.
func (s Store) TakeBack(ctx context.Context, c Change, root string) error {
	m, err := s.merge(ctx, c.Reversed(), root, true)
	if err != nil {
		return err
	}
	defer m.Close()
	for name := range m.seen {
		if dir := path.Dir(name); m.root.HasDir(dir) {
			_ = os.Remove(m.root.Path(path.Join(dir, tempName)))
		}
	}
	return m.Write()
}
