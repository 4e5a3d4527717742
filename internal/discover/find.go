package discover

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// ErrNotFound is wrapped by the error for a program that is not installed.
var ErrNotFound = errors.New("not found")

// LocalError is the error for a program that is not on PATH, but that the project has a copy of.
type LocalError struct {
	Name string
	// Path is the copy's. It is absolute, unless a caller has restated it for its reader.
	Path string
}

func (e *LocalError) Error() string {
	return fmt.Sprintf("%q is not on PATH, but the project has its own; write the command as %q", e.Name, e.Path)
}

// Find resolves a command line. A bare name is looked for on env's PATH, then
// in the usual install folders; a relative path is relative to dir. It starts
// no process.
func Find(command []string, dir string, env []string) (Program, error) {
	return environment{vars: env, windows: runtime.GOOS == "windows"}.find(command, dir)
}

func (e environment) find(command []string, dir string) (Program, error) {
	if len(command) == 0 || command[0] == "" {
		return Program{}, errors.New("the command is empty; name a program")
	}
	path, err := e.locate(command[0], dir)
	if err != nil {
		return Program{}, err
	}
	p := Program{Path: path, Args: slices.Clone(command[1:]), name: strings.Join(command, " "), word: command[0], dir: dir}
	switch {
	case !e.windows:
		e.provideInterpreter(&p)
		e.completePath(&p)
	case proc.IsBatchFile(path):
		return e.bypassShims(p)
	}
	return p, nil
}

func (e environment) locate(name, dir string) (string, error) {
	if !strings.Contains(name, "/") && (!e.windows || !strings.Contains(name, `\`)) {
		if path, ok := e.search(name); ok {
			return path, nil
		}
		if local, ok := e.inProject(name, dir); ok {
			return "", &LocalError{Name: name, Path: local}
		}
		return "", fmt.Errorf("%q was %w on PATH or in the usual install folders; install it, or give its full path as the command", name, ErrNotFound)
	}
	path := name
	if e.windows {
		path = fromWindows(path)
	}
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok && e.home() != "" {
		path = filepath.Join(e.home(), rest)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if found, ok := e.runnable(path); ok {
		return found, nil
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", fmt.Errorf("%s was %w; correct the path in the command", path, ErrNotFound)
	case info.IsDir():
		return "", fmt.Errorf("%s is a folder; name the program inside it", path)
	case e.windows:
		return "", fmt.Errorf("%s is not a program; put its interpreter before it in the command", path)
	default:
		return "", fmt.Errorf("%s is not executable; run chmod +x on it, or put its interpreter before it in the command", path)
	}
}

// search looks on PATH, and only then works out the install folders.
func (e environment) search(name string) (string, bool) {
	if path, ok := e.firstIn(e.path(), name); ok {
		return path, true
	}
	return e.firstIn(e.installFolders(name), name)
}

// inProject looks for a program among dir's scripts, and where package managers put one in dir or
// above it. What it finds is only ever advice: a bare name must not run what a project supplies.
func (e environment) inProject(name, dir string) (string, bool) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", false
	}
	installed := []string{".venv/bin", "venv/bin", "env/bin", ".venv/Scripts", "venv/Scripts", "node_modules/.bin", "vendor/bin"}
	folders := append([]string{".", "bin", "scripts"}, installed...)
	for {
		for _, folder := range folders {
			if path, ok := e.runnable(filepath.Join(dir, folder, name)); ok {
				return path, true
			}
		}
		if exists(filepath.Join(dir, ".git")) || filepath.Dir(dir) == dir {
			return "", false
		}
		dir, folders = filepath.Dir(dir), installed
	}
}

// firstIn skips relative folders, through which a project could supply the program.
func (e environment) firstIn(dirs []string, name string) (string, bool) {
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) {
			continue
		}
		if path, ok := e.runnable(filepath.Join(dir, name)); ok {
			return path, true
		}
	}
	return "", false
}

// runnable returns path if the system can start it, on Windows with the
// extension that it was written without.
func (e environment) runnable(path string) (string, bool) {
	if !e.windows {
		info, err := os.Stat(path)
		return path, err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
	}
	extensions := []string{".com", ".exe", ".bat", ".cmd"}
	if slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) {
		extensions = []string{""}
	}
	for _, ext := range extensions {
		if info, err := os.Stat(path + ext); err == nil && !info.IsDir() {
			return path + ext, true
		}
	}
	return "", false
}

func fromWindows(path string) string {
	return strings.ReplaceAll(path, `\`, string(filepath.Separator))
}
