package vault

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// home returns the Obsidian vault that the source is, or is a folder of, and the path from there
// to the source.
func (v Vault) home() (dir, below string) {
	for dir = v.Dir; dir != filepath.Dir(dir); dir, below = filepath.Dir(dir), path.Join(filepath.Base(dir), below) {
		if info, err := os.Stat(filepath.Join(dir, ".obsidian")); err == nil && info.IsDir() {
			return dir, below
		}
	}
	return v.Dir, ""
}

// exclusions says which paths of a source its owner has left out.
type exclusions struct {
	// filters are Obsidian's excluded files. They match paths from the vault's top, which start with below.
	filters []*regexp.Regexp
	below   string
	// rules holds the lines of each folder's .gitignore.
	rules map[string][]ignoreRule
}

type ignoreRule struct {
	// glob matches paths from the folder of its .gitignore.
	glob              string
	negated, dirsOnly bool
}

// exclusions reads the vault's settings. It fails rather than list what they may exclude.
func (v Vault) exclusions() (*exclusions, error) {
	home, below := v.home()
	e := &exclusions{below: below, rules: map[string][]ignoreRule{}}
	file := filepath.Join(home, ".obsidian", "app.json")
	text, err := textfile.Read(file, source.MaxContent)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && blank(text)) {
		return e, nil
	} else if err != nil {
		return nil, err
	}
	var settings struct{ UserIgnoreFilters []string }
	if err := json.Unmarshal([]byte(text), &settings); err != nil {
		return nil, fmt.Errorf("%s, which lists the excluded files, is not valid: %w", file, err)
	}
	for _, filter := range slices.DeleteFunc(settings.UserIgnoreFilters, blank) {
		filter = strings.TrimSpace(filter)
		expression := "^" + regexp.QuoteMeta(filter)
		if len(filter) > 2 && strings.HasPrefix(filter, "/") && strings.HasSuffix(filter, "/") {
			expression = filter[1 : len(filter)-1]
		}
		compiled, err := regexp.Compile("(?i)" + expression)
		if err != nil {
			return nil, fmt.Errorf("cannot apply %s of Obsidian's excluded files: %w; write it more simply there", filter, err)
		}
		e.filters = append(e.filters, compiled)
	}
	return e, nil
}

// enter reads a folder's .gitignore. As in git, one that is a symbolic link does not count.
func (e *exclusions) enter(root *os.Root, dir string) error {
	name := path.Join(dir, ".gitignore")
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	text, err := textfile.Read(filepath.Join(root.Name(), name), source.MaxContent)
	for line := range strings.Lines(textfile.UnixLines(text)) {
		line = strings.TrimRight(line, " \n")
		if line == "" || line[0] == '#' {
			continue
		}
		var rule ignoreRule
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.dirsOnly = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		} else if strings.HasSuffix(line, "/**") {
			line += "/*" // what is inside the folder, and not the folder itself
		}
		rule.glob = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(line, "/"))
		e.rules[dir] = append(e.rules[dir], rule)
	}
	return err
}

// has reports whether a path is left out. Of git's rules, the last in the nearest folder decides.
func (e *exclusions) has(name string, isDir bool) bool {
	inVault := path.Join(e.below, name)
	if isDir {
		inVault += "/"
	}
	if slices.ContainsFunc(e.filters, func(filter *regexp.Regexp) bool { return filter.MatchString(inVault) }) {
		return true
	}
	for dir := name; dir != "."; {
		dir = path.Dir(dir)
		for _, rule := range slices.Backward(e.rules[dir]) {
			if matched, _ := doublestar.Match(rule.glob, strings.TrimPrefix(name, dir+"/")); matched && (isDir || !rule.dirsOnly) {
				return !rule.negated
			}
		}
	}
	return false
}
