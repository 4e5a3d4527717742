package trust

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

const (
	// version is the format of a project's file.
	version     = 1
	maxFileSize = 64 << 20
)

// Store holds the approvals of one project in a file of its own. Several processes may share it.
// The zero Store holds none, and cannot record any.
type Store struct {
	root string
	// files holds the project's own file and, in a linked git worktree, the main checkout's.
	files []string
}

// projectFile is what is stored for one project.
type projectFile struct {
	Version int                 `json:"version"`
	Root    string              `json:"root"`
	Items   map[string]approval `json:"items"`
}

// NewStore returns the store of the project at root, which must be free of links. A linked git
// worktree also has the approvals of its main checkout.
func NewStore(stateDir, root string) Store {
	fileOf := func(root string) string { return filepath.Join(stateDir, "approvals", digest(root)[:32]+".json") }
	s := Store{root: root, files: []string{fileOf(root)}}
	if main, ok := inMainCheckout(root); ok {
		s.files = append(s.files, fileOf(main))
	}
	return s
}

// inMainCheckout returns the folder that stands for dir in the main checkout, if dir lies in a linked worktree.
func inMainCheckout(dir string) (string, bool) {
	for _, top := range paths.Ancestors(dir) {
		link := filepath.Join(top, ".git")
		if _, err := os.Lstat(link); err != nil {
			continue
		}
		// Any folder can claim to be a worktree, so the repository must name it in return.
		admin := pathIn(link)
		repository := filepath.Dir(filepath.Dir(admin))
		if filepath.Base(repository) != ".git" || pathIn(filepath.Join(admin, "gitdir")) != link {
			return "", false
		}
		return filepath.Join(filepath.Dir(repository), strings.TrimPrefix(dir, top)), true
	}
	return "", false
}

// pathIn returns the path that one of git's pointer files holds, or "".
func pathIn(file string) string {
	const longest = 8 << 10
	text, err := textfile.Read(file, longest)
	if err != nil {
		return ""
	}
	path := strings.TrimSpace(strings.TrimPrefix(text, "gitdir:"))
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return paths.Resolve(path)
}

// Files returns the files that hold the approvals, which need not exist.
func (s Store) Files() []string { return s.files }

// Read returns the approvals. After an error there are none.
func (s Store) Read() (Approvals, error) {
	all := Approvals{}
	for _, path := range s.files {
		text, err := textfile.Read(path, maxFileSize)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("the approvals in %s cannot be read: %w", path, err)
		}
		file, err := parse(path, text)
		if err != nil {
			return nil, err
		}
		for subject, a := range file.Items {
			all[subject] = append(all[subject], a)
		}
	}
	return all, nil
}

func parse(path, text string) (projectFile, error) {
	file := projectFile{Version: version}
	var err error
	if text != "" {
		err = json.Unmarshal([]byte(text), &file)
	}
	switch {
	case file.Version > version:
		return file, fmt.Errorf("the approvals in %s are in format %d, from a newer release; upgrade agent-factory-mcp", path, file.Version)
	case err != nil:
		return file, fmt.Errorf("the approvals in %s are damaged (%w); delete that file, and approve the project again", path, err)
	case file.Items == nil:
		file.Items = map[string]approval{}
	}
	return file, nil
}

// Approve records the items, each in place of any earlier approval of its subject.
func (s Store) Approve(items ...Item) error {
	if len(s.files) == 0 {
		return errors.New("there is no folder for approvals")
	}
	path := s.files[0]
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return textfile.Edit(path, maxFileSize, 0o600, func(text string) (string, error) {
		file, err := parse(path, text)
		if err != nil {
			return "", err
		}
		file.Root = s.root
		for _, it := range items {
			file.Items[it.Subject] = approvalOf(it)
		}
		data, err := json.Marshal(file)
		return string(data) + "\n", err
	})
}

// Revoke forgets every approval that [Store.Read] would return.
func (s Store) Revoke() error {
	for _, path := range s.files {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
