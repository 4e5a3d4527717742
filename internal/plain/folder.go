package plain

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// In returns the tool as it works in the folder cwd, with that folder. home stands for the entry's own
// folder, as its place in a worktree does. cwd is relative to home, and must lead into home or into
// one of the entry's resourceDirs.
func (t *Tool) In(home, cwd string) (*Tool, string, error) {
	moved := *t
	moved.dir = home
	if cwd == "" {
		return &moved, home, nil
	}
	dir := cwd
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(home, dir)
	}
	dir = paths.Resolve(dir)
	folders := append([]string{home}, t.entry.ResourceDirs...)
	inside := slices.ContainsFunc(folders, func(folder string) bool { return paths.Within(paths.Resolve(folder), dir) })
	// A missing folder gets the same message as one outside, so that callers cannot map the disk.
	if info, err := os.Stat(dir); !inside || err != nil || !info.IsDir() {
		return nil, "", fmt.Errorf(`cwd: %q is no folder inside this tool's folders (%s); a person can add one to its "resourceDirs"`, cwd, strings.Join(folders, ", "))
	}
	if file, ok := t.ownFile(home); ok && dir != paths.Resolve(home) {
		return nil, "", fmt.Errorf(`cwd: this tool's command names %q, which would be another file there; call it without "cwd"`, file)
	}
	moved.dir = dir
	return &moved, dir, nil
}

// ownFile returns a word of the entry's own command line that is the relative path of a file in home.
func (t *Tool) ownFile(home string) (string, bool) {
	for _, word := range slices.Concat(t.entry.Command[1:], t.entry.Args, cliargs.Argv(t.defaults)) {
		if _, value, attached := strings.Cut(word, "="); attached {
			word = value
		}
		if info, err := os.Stat(filepath.Join(home, word)); err == nil && !info.IsDir() && !filepath.IsAbs(word) {
			return word, true
		}
	}
	return "", false
}
