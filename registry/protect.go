package registry

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// namedFiles returns the files that the entries' commands name, and the approvals, where they lie
// in some agent's folders. An agent that could rewrite one would have its own code run unrestricted.
func (b *builder) namedFiles(definitions []definition) []string {
	files := slices.Clone(b.opts.Approvals.Files())
	folders := []string{b.opts.Root}
	for _, d := range definitions {
		e := d.entry
		dir := cmp.Or(e.Cwd, b.opts.Root)
		folders = append(append(folders, dir), e.ResourceDirs...)
		if len(e.Command) == 0 {
			continue
		}
		if env, err := e.Environ(b.opts.Env); err == nil {
			if at := b.locate(e, dir, env); at.err == nil {
				files = append(files, at.program.Path)
			}
		}
		for _, word := range commandWords(e) {
			files = append(files, filesIn(word, dir)...)
		}
		for _, server := range e.MCPServers {
			for _, word := range append([]string{server.Command}, server.Args...) {
				files = append(files, filesIn(word, absolute(dir, server.Cwd))...)
			}
		}
	}
	files, folders = withTargets(files), withTargets(folders)
	return slices.DeleteFunc(files, func(file string) bool {
		return !slices.ContainsFunc(folders, func(folder string) bool { return paths.Within(folder, file) })
	})
}

// projectVariable rewrites the usual ways in which a hook names a file of the project.
var projectVariable = strings.NewReplacer(`"$CLAUDE_PROJECT_DIR"`, ".", "$CLAUDE_PROJECT_DIR", ".", "${CLAUDE_PROJECT_DIR}", ".")

// commandWords returns the words of all that an entry runs in its folder.
func commandWords(e config.Entry) []string {
	words := slices.Concat(e.Command[1:], e.Args, e.Subcommands)
	if program := e.Command[0]; filepath.Base(program) != program {
		words = append(words, program)
	}
	checks := e.Setup
	if e.Verify != nil {
		checks = slices.Concat(checks, e.Verify.Run)
	}
	for _, check := range checks {
		words = append(words, config.Script(check))
	}
	for _, value := range e.DefaultArgs {
		words = append(words, asText(value))
	}
	for _, hook := range e.Hooks {
		for _, handler := range hook.Handlers {
			words = append(words, projectVariable.Replace(handler.Command))
		}
	}
	for _, value := range e.Env {
		if value != nil {
			words = append(words, *value)
		}
	}
	return words
}

// filesIn returns the files that one argument names: whole, or as part of a script or of --flag=FILE.
// A file that is missing counts if it is written as a path, since an agent could supply it.
func filesIn(word, dir string) []string {
	parts := strings.FieldsFunc(word, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`=,;&|()[]<"'`, r) })
	var files []string
	for _, name := range append(parts, word) {
		path := absolute(dir, name)
		info, err := os.Stat(path)
		isPath := filepath.IsAbs(name) || strings.HasPrefix(name, "./")
		isPlain := !strings.ContainsAny(name, "*?{ ") && !strings.HasSuffix(name, "...")
		if (err == nil && info.Mode().IsRegular()) || (err != nil && isPath && isPlain) {
			files = append(files, path)
		}
	}
	return files
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// withTargets returns the paths and where their links lead, sorted and without repeats.
func withTargets(list []string) []string {
	slices.Sort(list)
	list = slices.Compact(list)
	for _, path := range list {
		list = append(list, paths.Resolve(path))
	}
	slices.Sort(list)
	return slices.Compact(list)
}
