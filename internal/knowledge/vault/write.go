package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

const maxFileName = 150

// Create writes a note named after its title, with a number added if that name is taken. It
// makes the project's folder if need be.
func (v Vault) Create(_ context.Context, draft source.Draft) (source.Snapshot, error) {
	root, err := v.open()
	if err != nil {
		return source.Snapshot{}, err
	}
	defer root.Close()
	dir := cmp.Or(strings.TrimSuffix(draft.Project, "/"), ".")
	if dir != "." && (!visible(dir) || !direct(root, dir)) {
		return source.Snapshot{}, fmt.Errorf("project %q must be a folder inside the source, neither hidden nor a symbolic link", draft.Project)
	}
	name := v.freeName(root, dir, fileName(draft.Title))
	data, err := v.compose(draft, name)
	err = cmp.Or(v.checkTags(draft.Tags, nil), err, v.checkAllowed(name))
	if err != nil {
		return source.Snapshot{}, err
	}
	if err := root.MkdirAll(dir, 0o777); err != nil {
		return source.Snapshot{}, err
	}
	// A rename replaces what is there, so the name is claimed first.
	info, err := textfile.Publish(root, name, data, 0o666, func(temp string) error {
		claim, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s %w", name, source.ErrExists)
		} else if err != nil {
			return err
		}
		return cmp.Or(claim.Close(), root.Rename(temp, name))
	})
	if err != nil {
		return source.Snapshot{}, err
	}
	return v.snapshot(name, data, info)
}

// fileName drops what a file system or an Obsidian link cannot hold.
func fileName(title string) string {
	name := words.OneLine(strings.Map(func(r rune) rune {
		if r < ' ' || strings.ContainsRune(`/\:*?"<>|#^[]%`, r) {
			return ' '
		}
		return r
	}, title))
	name = strings.Trim(cut.Head(name, maxFileName), ". ")
	if !visible(name) {
		return "Untitled"
	}
	return name
}

func (v Vault) freeName(root *os.Root, dir, base string) string {
	id := path.Join(dir, base)
	for n := 2; ; n++ {
		_, taken := root.Lstat(id + extension)
		if _, _, err := v.locate(root, id); taken != nil && err != nil && v.isNote(id+extension) {
			return id + extension
		}
		id = path.Join(dir, fmt.Sprintf("%s %d", base, n))
	}
}

func (v Vault) compose(draft source.Draft, name string) ([]byte, error) {
	// The content may bring front matter of its own, which the draft's fields add to.
	own := parseNote(draft.Content)
	patch := source.Patch{Content: &draft.Content, Tags: new(distinct(slices.Concat(own.Tags, draft.Tags)))}
	if draft.DueDate != "" {
		patch.DueDate = &draft.DueDate
	}
	if v.OKF || own.Title != "" || draft.Title != path.Base(idOf(name)) {
		patch.Title = &draft.Title
	}
	var start []byte
	if v.OKF {
		start = fmt.Appendf(nil, "---\ntype: Task\ngenerated:\n  by: process:agent-factory-mcp\n  at: %s\n---\n", time.Now().UTC().Format(time.RFC3339))
	}
	return v.Predict(source.Snapshot{Image: start}, patch)
}

// Predict returns the image that Update would leave.
func (v Vault) Predict(current source.Snapshot, patch source.Patch) ([]byte, error) {
	if v.OKF && patch.Tags != nil {
		patch.Tags = new(slices.DeleteFunc(slices.Clone(*patch.Tags), func(tag string) bool { return strings.HasPrefix(tag, typeTag) }))
	}
	data, err := textfile.EditBytes(current.Image, func(text string) (string, error) { return applyPatch(text, patch) })
	return data, cmp.Or(err, checkSize("the result", data))
}

// Update patches a note. A new title goes into the front matter, since renaming the file would
// change its id and break the links to it.
func (v Vault) Update(_ context.Context, current source.Snapshot, patch source.Patch) (source.Snapshot, error) {
	if patch.Tags != nil {
		if err := v.checkTags(*patch.Tags, current.Item.Tags); err != nil {
			return source.Snapshot{}, err
		}
	}
	data, err := v.Predict(current, patch)
	if err != nil {
		return source.Snapshot{}, err
	}
	return v.replace(current, data)
}

// Restore puts a note's bytes back.
func (v Vault) Restore(_ context.Context, current, before source.Snapshot) error {
	_, err := v.replace(current, before.Image)
	return err
}

// Remove deletes a note.
func (v Vault) Remove(_ context.Context, current source.Snapshot) (source.Removal, error) {
	return source.Deleted, v.alter(current.Item.ID, func(root *os.Root, name string, _ fs.FileMode) error {
		return textfile.Guard(root, name, current.Image, func() error { return root.Remove(name) })
	})
}

func (v Vault) replace(current source.Snapshot, data []byte) (after source.Snapshot, err error) {
	err = v.alter(current.Item.ID, func(root *os.Root, name string, mode fs.FileMode) error {
		info, err := textfile.Publish(root, name, data, mode, func(temp string) error {
			if err := root.Chmod(temp, mode); err != nil {
				return err
			}
			return textfile.Guard(root, name, current.Image, func() error { return root.Rename(temp, name) })
		})
		if err == nil {
			after, err = v.snapshot(name, data, info)
		}
		return err
	})
	return after, err
}

// Folder returns the note's own folder, which is the same through any source that reaches it.
func (v Vault) Folder(id string) string {
	if !visible(id) {
		return v.Dir
	}
	return filepath.Join(v.Dir, path.Dir(id))
}

// alter calls change for a note that exists and may be written.
func (v Vault) alter(id string, change func(root *os.Root, name string, mode fs.FileMode) error) error {
	root, err := v.open()
	if err != nil {
		return err
	}
	defer root.Close()
	name, info, err := v.locate(root, id)
	if err != nil {
		return err
	}
	if info.Mode()&0o200 == 0 {
		return fmt.Errorf("the file %s is read-only", name)
	}
	if err := v.checkAllowed(name); err != nil {
		return err
	}
	return change(root, name, info.Mode().Perm())
}

// checkAllowed ignores case, as many file systems do.
func (v Vault) checkAllowed(name string) error {
	target := strings.ToLower(filepath.Join(paths.Resolve(v.Dir), name))
	named := func(base string) bool { return strings.EqualFold(base, path.Base(name)) }
	holds := func(protected string) bool { return paths.Within(strings.ToLower(paths.Resolve(protected)), target) }
	if slices.ContainsFunc(v.ProtectedNames, named) || (v.Protected != nil && slices.ContainsFunc(v.Protected(), holds)) {
		return fmt.Errorf("%s would configure an agent, so only a person may write it; choose another title or project", name)
	}
	return nil
}
