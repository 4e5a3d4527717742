package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// How programs word the errors that the sandbox causes, in lower case.
var (
	refusedWrite = []string{"read-only file system", "erofs", "device or resource busy"}
	refused      = append([]string{"permission denied", "operation not permitted", "eacces", "eperm"}, refusedWrite...)
	// A hidden folder looks empty.
	notFound = []string{"no such file", "enoent"}
	offline  = []string{"network is unreachable", "could not resolve", "name resolution", "socket: permission denied", "dial tcp", "dial udp", "eai_again"}
)

// Remedy looks in what a command printed in dir for an error that the policy caused, and returns what
// to do about it, or "". No system says that a sandbox refused, so it judges the paths on the line.
func (p Policy) Remedy(output, dir string) string {
	const maxLines = 50
	var list rules
	judged := 0
	for line := range strings.Lines(output) {
		lower := strings.ToLower(cut.Head(line, 1<<10))
		says := func(phrases []string) bool {
			return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
		}
		if p.Offline && says(offline) {
			return `remove "network": false from "sandbox"`
		}
		if !says(refused) && !says(notFound) {
			continue
		}
		if judged++; judged > maxLines {
			break
		}
		if list == nil {
			list = p.rules()
		}
		for _, path := range pathsIn(cut.Head(line, 1<<10), dir) {
			switch mode := list.modeOf(path); {
			case mode == hidden && exists(path):
				return fmt.Sprintf(`add "sandbox": {"read": [%q]}`, path)
			case mode != writable && says(refused):
				return p.writeRemedy(path)
			}
		}
	}
	return ""
}

// writeRemedy never advises opening a setting, or the checkout that a worktree keeps the command out of.
func (p Policy) writeRemedy(path string) string {
	checkout, opened := p.checkout(), nearestExisting(path)
	switch {
	case p.needsFullAccess(path):
		return `set "access": "full" and "sandbox": true, which lets git write`
	case p.isSetting(path):
		return fmt.Sprintf("make the change yourself, since %s is protected", path)
	case checkout != "" && isWithin(checkout, path):
		return "have it write in its own worktree, by paths relative to the project, since the agent is isolated"
	case checkout != "" && isWithin(opened, checkout):
		return fmt.Sprintf(`create it, and add "sandbox": {"write": [%q]}`, path)
	}
	return fmt.Sprintf(`add "sandbox": {"write": [%q]}`, opened)
}

// needsFullAccess reports whether a path is one of git's own, and none of its settings.
func (p Policy) needsFullAccess(path string) bool {
	// git changes a file by way of a lock file beside it.
	holds := func(folder string) bool {
		return paths.Within(paths.Resolve(folder), strings.TrimSuffix(path, ".lock"))
	}
	return slices.ContainsFunc(p.gitDirs, func(gitDir string) bool {
		return holds(gitDir) && !slices.ContainsFunc(gitSettings(gitDir), holds)
	})
}

func (p Policy) isSetting(path string) bool {
	names := strings.Split(strings.ToLower(path), string(filepath.Separator))
	isNamed := func(name string) bool { return slices.Contains(names, name) }
	holds := func(setting string) bool { return paths.Within(paths.Resolve(setting), path) }
	return slices.ContainsFunc(p.settingNames, isNamed) || slices.ContainsFunc(p.settings, holds)
}

// checkout returns the top of the repository that holds the real project, or "" outside a worktree.
func (p Policy) checkout() string {
	if p.project == "" {
		return ""
	}
	project := paths.Resolve(p.project)
	for dir := project; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return dir
		}
	}
	return project
}

// pathsIn returns the words of an error that may be paths, last first, since the program names itself first.
func pathsIn(line, dir string) []string {
	var found []string
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\r\n:,()'\"`‘’", r) })
	for i, word := range slices.Backward(words) {
		word = strings.TrimRight(word, ".")
		switch {
		case i == 0 && len(found) > 0, !strings.ContainsAny(word, "/."):
		case filepath.IsAbs(word):
			found = append(found, paths.Resolve(word))
		default:
			found = append(found, paths.Resolve(filepath.Join(dir, word)))
		}
	}
	if len(found) > 1 {
		found = slices.DeleteFunc(found, isProgram)
	}
	return found
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func nearestExisting(path string) string {
	for !exists(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return path
}
