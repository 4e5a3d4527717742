package providers

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
)

// NestedInstructions returns the instruction files at any depth below dir. Several CLIs load one when
// the agent reads a file beside it. It walks the whole tree, so a caller should keep what it returns.
func NestedInstructions(dir string) []string {
	names := InstructionFiles()
	var found []string
	// The trailing separator makes the walk follow a folder that is itself a link.
	_ = filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // the CLI cannot read it either
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, entry.Name()) }):
			found = append(found, path)
		}
		return nil
	})
	return found
}

// leakingInstructions returns the CLI's instruction files that would hand the model something that
// is not the project's text. No CLI can be told to skip just those.
func (p Project) leakingInstructions(cli string, folders []string) []ProjectFile {
	if len(folders) == 0 {
		return nil
	}
	var files []string
	for _, name := range profiles()[cli].Instructions {
		for _, folder := range folders {
			files = append(files, filepath.Join(folder, name))
		}
		for _, path := range p.Nested {
			if strings.EqualFold(filepath.Base(path), name) {
				files = append(files, path)
			}
		}
	}
	slices.Sort(files)
	top := paths.Resolve(folders[0])
	var leaking []ProjectFile
	for _, path := range slices.Compact(files) {
		search := leakSearch{project: p, top: top, seen: map[string]bool{}}
		search.follow(path, true)
		if len(search.leaks) == 0 {
			continue
		}
		item := trust.Item{Subject: p.subject(path), Source: "instructions that go to the model"}
		for _, target := range search.leaks {
			item.Terms = append(item.Terms, trust.Term{Kind: trust.Grant, Key: "leads to", Value: target})
		}
		leaking = append(leaking, ProjectFile{Item: item})
	}
	return leaking
}

// leakSearch follows an instruction file through links and @imports.
type leakSearch struct {
	project Project
	top     string
	seen    map[string]bool
	leaks   []string
}

var importMark = lazyRegexp(`(?:^|\s)@((?:\\ |\S)+)`)

// follow notes where path leads, if that is private. With whole, it takes in all of a folder.
func (s *leakSearch) follow(path string, whole bool) {
	info, err := os.Stat(path)
	if err != nil || (info.IsDir() && !whole) {
		return
	}
	target := paths.Resolve(path)
	if s.seen[target] {
		return
	}
	s.seen[target] = true
	switch {
	case s.project.IsPrivate(target):
		s.leaks = append(s.leaks, target)
	case info.IsDir():
		entries, _ := os.ReadDir(path) // the CLI cannot read it either
		for _, entry := range entries {
			s.follow(filepath.Join(path, entry.Name()), true)
		}
	default:
		s.followImports(path, target)
	}
}

// followImports skips an import that is written to leave the project, which the CLIs refuse themselves.
func (s *leakSearch) followImports(path, target string) {
	data, err := textfile.ReadBytes(path, maxSettings)
	if err != nil {
		s.leaks = append(s.leaks, target+" (whose imports cannot be checked)")
	}
	for _, written := range submatches(importMark(), data) {
		name, _, _ := strings.Cut(strings.ReplaceAll(written, `\ `, " "), "#")
		for _, from := range []string{paths.Resolve(filepath.Dir(path)), filepath.Dir(target)} {
			imported := name
			if !filepath.IsAbs(name) {
				imported = filepath.Join(from, name)
			}
			if paths.Within(s.top, imported) {
				s.follow(imported, false)
			}
		}
	}
}

// IsPrivate reports whether a path leads out of the project, or to the user's own part of it.
func (p Project) IsPrivate(path string) bool {
	top := p.Root
	if folders := p.folders(); len(folders) > 0 {
		top = paths.Resolve(folders[0])
	}
	target := paths.Resolve(path)
	return p.Secrets.Has(target) || !paths.Within(top, target) || paths.Within(filepath.Join(top, ".git"), target)
}
