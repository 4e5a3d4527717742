package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// LoadAgents reads the markdown agent files in dir and its subfolders, in the order of their
// names. Their paths are relative to base, and those that name no command run defaultCommand.
// A broken file comes back as an Entry with Problems.
func (cfg *Config) LoadAgents(dir, base, defaultCommand string) ([]Entry, []Problem) {
	w := agentWalk{base: absolute(base), defaultCommand: defaultCommand, local: cfg.local, visited: make(map[string]bool)}
	w.folder(absolute(dir))
	return w.entries, w.problems
}

type agentWalk struct {
	base, defaultCommand string
	local                *overrides
	// visited holds real paths, so that symlinks can be followed without going round in circles.
	visited  map[string]bool
	entries  []Entry
	problems []Problem
}

func (w *agentWalk) folder(dir string) {
	target, err := filepath.EvalSymlinks(dir)
	if err == nil && w.visited[target] {
		return
	}
	w.visited[target] = true
	items, err := os.ReadDir(dir)
	if err != nil {
		problem := fileProblem(dir, err)
		problem.Message = "the agent folder " + problem.Message
		w.problems = append(w.problems, problem)
	}
	for _, item := range items {
		if !strings.HasPrefix(item.Name(), ".") && item.Name() != "node_modules" {
			w.item(filepath.Join(dir, item.Name()), item.Type())
		}
	}
}

func (w *agentWalk) item(path string, mode fs.FileMode) {
	markdown := strings.EqualFold(filepath.Ext(path), ".md")
	if mode&fs.ModeSymlink != 0 {
		info, err := os.Stat(path)
		if err != nil {
			w.problems = append(w.problems, Problem{
				Position: Position{File: path}, Message: "is a link to nothing; fix it or remove it", Warning: true,
			})
			return
		}
		mode = info.Mode()
	}
	switch {
	case mode.IsDir():
		w.folder(path)
	case markdown:
		w.file(path)
	}
}

func (w *agentWalk) file(path string) {
	c := checker{file: path, dir: w.base, strict: true, local: w.local}
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		c.problems = append(c.problems, fileProblem(path, err))
		w.entries = append(w.entries, c.brokenAgent(w.defaultCommand))
		return
	}
	text = textfile.UnixLines(text)
	if e, ok := c.agent(text, w.defaultCommand); ok {
		w.entries = append(w.entries, e)
		return
	}
	const advice = "the agent is inside a code fence, as copied from a chat; " +
		"remove the fence's two lines and any text around them, so that the file starts with ---"
	lines := strings.Split(text, "\n")
	fence := fencedAgent(lines)
	switch {
	case fence < 0 || strings.EqualFold(c.fileStem(), "README"):
	case strings.TrimSpace(strings.Join(lines[:fence], "")) == "":
		c.fail(fence+1, advice)
		w.entries = append(w.entries, c.brokenAgent(w.defaultCommand))
	default:
		// After other text, it may be an example in a page of notes.
		w.problems = append(w.problems, Problem{Position: Position{path, fence + 1}, Message: advice, Warning: true})
	}
}

// fencedAgent returns the index of the first code fence if it opens on an agent's front matter, or -1.
func fencedAgent(lines []string) int {
	fence := slices.IndexFunc(lines, textfile.IsFence)
	if fence < 0 {
		return -1
	}
	inside := lines[fence+1:]
	start, end := textfile.FrontMatter(inside)
	if end < 0 {
		return -1
	}
	fields := new(checker).fields(inside[start+1:end], 0)
	if !slices.ContainsFunc(fields, func(f *field) bool { return matters(f.key) }) {
		return -1
	}
	return fence
}
