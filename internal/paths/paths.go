// Package paths answers questions about where a file path leads.
package paths

import (
	"os"
	"path/filepath"
	"strings"
)

// Within reports whether path is folder or lies below it. It looks only at the names.
func Within(folder, path string) bool {
	rel, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rel)
}

// Ancestors returns dir and every folder above it, nearest first.
func Ancestors(dir string) []string {
	dirs := []string{dir}
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, dir)
	}
	return dirs
}

// maxLinks is how many links the system follows in one path.
const maxLinks = 40

// Resolve returns the file that a write to an absolute path would reach. Unlike
// [filepath.EvalSymlinks], it takes a path or a link's target that does not exist yet.
func Resolve(path string) string {
	resolved, rest := splitRoot(path)
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		links++
		if filepath.IsAbs(target) {
			resolved, target = splitRoot(target)
		}
		rest = filepath.ToSlash(target) + "/" + rest
	}
	return resolved
}

func splitRoot(path string) (root, rest string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), filepath.ToSlash(path[len(volume):])
}
