package providers

import (
	"path/filepath"
	"strings"
)

// protectedGlobs returns the paths that an editing agent may not write, in the gitignore-like form
// of claude's rules, which qwen shares. There // starts an absolute path.
func (d *draft) protectedGlobs() []string {
	var globs []string
	for _, name := range d.protectedNames {
		globs = append(globs, "**/"+name, "**/"+name+"/**")
	}
	for _, path := range d.setting.Protected {
		globs = append(globs, absoluteGlob(path), absoluteGlob(path)+"/**")
	}
	return globs
}

// folderGlobs returns the agent's folders in the same form.
func (d *draft) folderGlobs() []string {
	globs := []string{"./**"}
	for _, dir := range d.entry.ResourceDirs {
		globs = append(globs, absoluteGlob(dir)+"/**")
	}
	return globs
}

// absoluteGlob matches path. A character that would end or split the rule becomes a wildcard.
func absoluteGlob(path string) string {
	path = filepath.ToSlash(path)
	if drive := filepath.VolumeName(path); len(drive) == 2 {
		path = "/" + strings.ToLower(drive[:1]) + path[2:]
	}
	return "/" + strings.Map(func(c rune) rune {
		if strings.ContainsRune(`,()[]{}\!`, c) {
			return '*'
		}
		return c
	}, path)
}
