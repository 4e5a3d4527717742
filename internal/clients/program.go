package clients

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// program is the executable that a client will start.
type program struct {
	path string
	// source is set when path is a copy, of an executable that will not stay where it is.
	source string
}

func stableProgram(m machine) program {
	if m.Portable {
		return program{path: Program}
	}
	// The folders of go run (its work folder and its cache), npx, pnpm dlx, yarn dlx and bunx.
	temporary := regexp.MustCompile(`[/\\](go-build\d*|[0-9a-f]{64}-d|_npx|dlx|dlx-\d+|bunx-[^/\\]+)[/\\]`)
	if !temporary.MatchString(m.Executable) {
		return program{path: m.Executable}
	}
	path := filepath.Join(m.folder("XDG_DATA_HOME", ".local", "share"), Program, "bin", Program)
	if m.goos == "windows" {
		path = filepath.Join(m.localAppData(), Program, "bin", Program+".exe")
	}
	return program{path: path, source: m.Executable}
}

func (p program) inPlace() bool {
	if p.source == "" {
		return true
	}
	have, err := os.ReadFile(p.path)
	if err != nil {
		return false
	}
	want, err := os.ReadFile(p.source)
	return err == nil && bytes.Equal(have, want)
}

func (p program) install() error {
	if p.inPlace() {
		return nil
	}
	data, err := os.ReadFile(p.source)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(p.path), 0o755)
	}
	if err == nil {
		err = textfile.WriteAtomic(p.path, data, 0o755)
	}
	if err != nil {
		return fmt.Errorf("copy this program to %s (close any client that runs it): %w", p.path, err)
	}
	return nil
}
