package discover

import (
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// maxLauncher is the size past which a script is more than a launcher.
const maxLauncher = 8 << 10

// provideInterpreter extends p's PATH if p is a script that starts another
// program by name, as `#!/usr/bin/env node` does.
func (e environment) provideInterpreter(p *Program) {
	name := interpreterOf(readStart(p.Path))
	if name == "" {
		return
	}
	dir := filepath.Dir(p.Path)
	if _, beside := e.firstIn([]string{dir}, name); beside && !slices.Contains(e.path(), dir) {
		// It was installed for this interpreter; the one on PATH may be too old.
		p.pathFirst = []string{dir}
	} else if path, ok := e.search(name); ok && !slices.Contains(e.path(), filepath.Dir(path)) {
		p.pathLast = []string{filepath.Dir(path)}
	}
}

// interpreterOf returns the program that a script expects on PATH: the one
// after env in its first line, or the one that a shell wrapper execs.
func interpreterOf(script string) string {
	script, isScript := strings.CutPrefix(script, "#!")
	first, rest, _ := strings.Cut(script, "\n")
	words := strings.Fields(first)
	if !isScript || len(words) == 0 {
		return ""
	}
	name := ""
	if filepath.Base(words[0]) == "env" {
		if i := slices.IndexFunc(words[1:], isBareName); i >= 0 {
			name = words[1+i]
		}
	}
	if name != "" && !strings.HasSuffix(name, "sh") {
		return name
	}
	for line := range strings.Lines(rest) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "exec" && isBareName(words[1]) {
			return words[1]
		}
	}
	return name
}

func isBareName(word string) bool {
	return !strings.HasPrefix(word, "-") && !strings.ContainsAny(word, `=/$"'<>`)
}

// readStart returns as much of a file as any launcher script holds.
func readStart(path string) string {
	f, err := textfile.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	buf := make([]byte, maxLauncher)
	n, _ := io.ReadFull(f, buf)
	return string(buf[:n])
}
