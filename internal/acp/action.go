package acp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// Action is all that an agent has said about a call for which it asks permission. It may announce
// a call in several updates, and then ask by the id alone.
type Action struct {
	// Tools holds the common name of each tool that the call was described as.
	Tools []string
	// Paths holds each file or folder that it named, as written.
	Paths []string
	// Incomplete reports that more was said than could be kept.
	Incomplete bool
}

func (a *Action) add(tool string, paths []string) {
	const maxPaths = 1024
	if tool != "" && !slices.Contains(a.Tools, tool) {
		a.Tools = append(a.Tools, tool)
	}
	for _, path := range paths {
		switch {
		case slices.Contains(a.Paths, path):
		case len(a.Paths) == maxPaths:
			a.Incomplete = true
			return
		default:
			a.Paths = append(a.Paths, path)
		}
	}
}

// paths returns the files that an update says its call will touch.
func (u Update) paths() []string {
	var diffs []struct{ Path string }
	transcript.Parse(u.Content, &diffs)
	var paths []string
	for _, place := range slices.Concat(u.Locations, diffs) {
		paths = append(paths, place.Path)
	}
	var input any
	_ = json.Unmarshal(u.RawInput, &input) // a call need not show its input
	paths = append(paths, pathsIn("", input)...)
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// pathsIn returns the paths in the value of one argument. The protocol leaves a tool's input to
// each agent, so they are known by the names of their arguments.
func pathsIn(name string, value any) []string {
	var paths []string
	switch value := value.(type) {
	case string:
		if isPathArgument(strings.ToLower(name), value) {
			paths = append(paths, strings.TrimPrefix(value, "file://"))
		}
		if slices.Contains([]string{"", "input", "patch", "patchtext"}, strings.ToLower(name)) {
			paths = append(paths, pathsInPatch(value)...)
		}
	case []any:
		for _, item := range value {
			paths = append(paths, pathsIn(name, item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			paths = append(paths, pathsIn(key, value[key])...)
		}
	}
	return paths
}

// pathsInPatch returns the files of a patch in the format that OpenAI's models write.
func pathsInPatch(patch string) []string {
	var paths []string
	for line := range strings.Lines(patch) {
		for _, header := range []string{"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"} {
			if path, found := strings.CutPrefix(strings.TrimSpace(line), header); found {
				paths = append(paths, strings.TrimSpace(path))
			}
		}
	}
	return paths
}

func isPathArgument(name, value string) bool {
	if name == "pattern" {
		// This is text to search for, unless it is plainly a glob.
		return strings.Contains(value, "/*")
	}
	name = strings.TrimSuffix(name, "s")
	for _, suffix := range []string{"path", "file", "filename", "file_name", "dir", "directory", "directorie", "folder", "cwd", "root", "glob"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return slices.Contains([]string{"source", "src", "destination", "dest", "target", "from", "to", "include", "uri"}, name)
}
