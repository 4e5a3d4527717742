// Package vault is the source for a folder of markdown notes: an Obsidian vault or an OKF bundle.
//
// A note's id is its path without ".md". Entries whose names start with a dot do not exist here,
// and neither do symbolic links, so no id leads out of the folder or into its settings.
package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

const (
	extension = ".md"
	// typeTag prefixes the tag that shows an OKF concept's type.
	typeTag = "type:"
)

// Vault is a folder of notes.
type Vault struct {
	// Dir is absolute.
	Dir string
	// OKF selects the Open Knowledge Format's conventions over Obsidian's.
	OKF bool
	// Protected, if set, returns the absolute files and folders that configure agents, and
	// ProtectedNames lists the base names that do. They may be read as notes but never written.
	Protected      func() []string
	ProtectedNames []string
}

// List yields ids and versions alone, so that an unchanged note costs one stat. It goes on past a
// folder that it cannot read, and reports that at the end.
func (v Vault) List(ctx context.Context, yield func(source.Item) error) error {
	return v.walk(ctx, func(name string, entry fs.DirEntry) error {
		if !entry.Type().IsRegular() || !v.isNote(name) {
			return nil
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		return yield(source.Item{ID: idOf(name), Project: path.Dir(name), Version: version(info), Partial: true})
	})
}

// Projects returns every folder, the top one as ".".
func (v Vault) Projects(ctx context.Context) ([]source.Project, error) {
	var projects []source.Project
	err := v.walk(ctx, func(name string, entry fs.DirEntry) error {
		if entry.IsDir() {
			projects = append(projects, source.Project{ID: name})
		}
		return nil
	})
	return projects, err
}

func (v Vault) walk(ctx context.Context, visit func(name string, entry fs.DirEntry) error) error {
	root, err := v.open()
	if err != nil {
		return err
	}
	defer root.Close()
	excluded, err := v.exclusions()
	if err != nil {
		return err
	}
	var unreadable error
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			unreadable = cmp.Or(unreadable, err)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case name != "." && (hidden(entry.Name()) || excluded.has(name, entry.IsDir())):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			return cmp.Or(excluded.enter(root, name), visit(name, entry))
		default:
			return visit(name, entry)
		}
		return nil
	})
	return cmp.Or(err, unreadable)
}

// Get reads one note.
func (v Vault) Get(ctx context.Context, id string) (source.Item, error) {
	snapshot, err := v.Snapshot(ctx, id)
	return snapshot.Item, err
}

// Link returns an obsidian: URL, or for OKF a file: URL.
func (v Vault) Link(ctx context.Context, id string) (string, error) {
	item, err := v.Get(ctx, id)
	return item.URL, err
}

// Snapshot reads one note. Its image is the file's bytes.
func (v Vault) Snapshot(_ context.Context, id string) (source.Snapshot, error) {
	root, err := v.open()
	if err != nil {
		return source.Snapshot{}, err
	}
	defer root.Close()
	name, info, err := v.locate(root, id)
	if err != nil {
		return source.Snapshot{}, err
	}
	data, err := read(root, name)
	if err != nil {
		return source.Snapshot{}, err
	}
	return v.snapshot(name, data, info)
}

func (v Vault) snapshot(name string, data []byte, info fs.FileInfo) (source.Snapshot, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return source.Snapshot{}, err
	}
	note := parseNote(text)
	if !v.OKF {
		note.Tags = append(note.Tags, inlineTags(note.Body)...)
	} else if note.Type != "" {
		note.Tags = append(note.Tags, typeTag+note.Type)
	}
	return source.Snapshot{Image: data, Item: source.Item{
		ID: idOf(name), Project: path.Dir(name), Title: cmp.Or(note.Title, path.Base(idOf(name))),
		Aliases: note.Aliases, Content: note.Body, Extra: note.Other, Tags: distinct(note.Tags), Status: note.Status, DueDate: note.Due,
		URL: v.url(name), Version: version(info),
	}}, nil
}

func distinct(tags []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(tags, func(tag string) bool {
		key := strings.ToLower(tag)
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

func (v Vault) url(name string) string {
	if v.OKF {
		return source.FileURL(filepath.Join(v.Dir, name), "")
	}
	escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
	home, below := v.home()
	return "obsidian://open?vault=" + escape(filepath.Base(home)) + "&file=" + escape(path.Join(below, idOf(name)))
}

func (v Vault) open() (*os.Root, error) {
	root, err := os.OpenRoot(v.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder %s does not exist; create it or correct the source's path", v.Dir)
	}
	return root, err
}

// locate finds the file of a note, whose extension may be in any case.
func (v Vault) locate(root *os.Root, id string) (string, fs.FileInfo, error) {
	if visible(id) && direct(root, path.Dir(id)) {
		for _, name := range []string{id + extension, id + ".MD", id + ".Md", id + ".mD", id} {
			info, err := root.Lstat(name)
			if errors.Is(err, fs.ErrPermission) {
				return "", nil, err
			}
			if err == nil && info.Mode().IsRegular() && v.isNote(name) {
				return name, info, nil
			}
		}
	}
	return "", nil, fmt.Errorf("note %q %w", id, source.ErrNotFound)
}

func (v Vault) isNote(name string) bool {
	base := strings.ToLower(path.Base(name))
	reserved := v.OKF && (base == "index.md" || base == "log.md")
	return strings.HasSuffix(base, extension) && !reserved
}

func idOf(name string) string { return name[:len(name)-len(extension)] }

func hidden(base string) bool { return strings.HasPrefix(base, ".") || base == "node_modules" }

// visible reports whether name is a path below the folder with nothing hidden on the way.
func visible(name string) bool {
	_, err := filepath.Localize(name)
	return err == nil && !slices.ContainsFunc(strings.Split(name, "/"), hidden)
}

// direct reports whether dir, as far as it exists, is reached through real folders alone.
func direct(root *os.Root, dir string) bool {
	for ; dir != "."; dir = path.Dir(dir) {
		if info, err := root.Lstat(dir); err == nil && !info.IsDir() {
			return false
		}
	}
	return true
}

func version(info fs.FileInfo) string {
	return fmt.Sprintf("%x-%x", info.ModTime().UnixNano(), info.Size())
}

func read(root *os.Root, name string) ([]byte, error) {
	file, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, source.MaxContent+1))
	return data, cmp.Or(err, checkSize(name, data))
}

func checkSize(name string, data []byte) error {
	if len(data) > source.MaxContent {
		return fmt.Errorf("%s is over the limit of %d MiB for a note; split it", name, source.MaxContent>>20)
	}
	return nil
}
