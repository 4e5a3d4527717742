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

// Remedy looks in what a command printed in dir for an error that the policy caused, and returns the
// key that would allow it, or "". No system says that a sandbox refused, so it judges the paths on the line.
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
				return fmt.Sprintf(`the sandbox hides it; to open it, add "sandbox": {"read": [%q]}`, path)
			case mode != writable && says(refused):
				return fmt.Sprintf(`the sandbox keeps it from being written; to open it, add "sandbox": {"write": [%q]}`, nearestExisting(path))
			}
		}
	}
	return ""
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
