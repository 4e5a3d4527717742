package providers

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/jsonc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
)

// ProjectFile is a file or folder of a project that a CLI loads, and that needs approval.
type ProjectFile struct {
	// Item has the path from the project's root as its subject.
	Item trust.Item

	// path is where the turn finds it.
	path string
	rule projectRule
	// variables holds the names that a .env file sets.
	variables []string
	// unread reports that some of it could not be read.
	unread bool
}

// Project is where an agent works.
type Project struct {
	// Root is the project's root, and Dir the agent's folder, both in the user's own tree.
	Root, Dir string
	// Home is the user's home folder. What lies directly in it is their own.
	Home string
	// Secrets holds the files that no instruction file may bring in.
	Secrets secret.Files
	// Nested holds the instruction files further down, as [NestedInstructions] finds them.
	Nested []string
}

// folders returns the folders whose files count, from the top of the project down to Dir.
func (p Project) folders() []string {
	folders := foldersDownTo(p.Dir, p.Root, LocalHost(nil))
	return folders[slices.Index(folders, p.Home)+1:]
}

// subject names a path from the project's root.
func (p Project) subject(path string) string {
	rel, err := filepath.Rel(p.Root, path)
	if err != nil {
		return path
	}
	return filepath.ToSlash(rel)
}

// Files returns what the named CLI would load from the project for a turn in turnDir, which is Dir
// or its copy in a worktree.
func (p Project) Files(cli, turnDir string) []ProjectFile {
	folders := p.folders()
	var files []ProjectFile
	for _, folder := range folders {
		fromDir, _ := filepath.Rel(p.Dir, folder) // it is an ancestor
		for _, rule := range profiles()[cli].Project {
			for _, name := range rule.Files {
				path := filepath.Join(turnDir, fromDir, name)
				if _, err := os.Stat(path); err != nil {
					continue
				}
				f := ProjectFile{path: path, rule: rule, Item: trust.Item{Subject: p.subject(filepath.Join(folder, name)), Source: loadedBy(name)}}
				f.add(path, filepath.Base(name), 0)
				files = append(files, f)
			}
		}
	}
	return append(files, p.leakingInstructions(cli, folders)...)
}

// Watched returns the paths whose change may change what [Project.Files] returns without Nested.
func (p Project) Watched() []string {
	names := fromEveryProfile(func(profile *profile) []string {
		names := slices.Clone(profile.Instructions)
		for _, rule := range profile.Project {
			names = append(names, rule.Files...)
		}
		return names
	})
	var watched []string
	for _, folder := range p.folders() {
		for _, name := range names {
			watched = append(watched, filepath.Join(folder, name))
		}
	}
	return watched
}

// loadedBy says which CLIs load a file of this name.
func loadedBy(name string) string {
	var uses []string
	for _, cli := range Known() {
		for _, rule := range profiles()[cli].Project {
			switch {
			case !slices.Contains(rule.Files, name):
			case rule.Ignored != "":
				uses = append(uses, cli+" leaves it off "+rule.Ignored)
			default:
				uses = append(uses, cli+" loads it")
			}
		}
	}
	return strings.Join(uses, "; ")
}

// These bound the walk of a folder, whose links may lead anywhere.
const (
	maxFolderEntries = 2000
	maxFolderDepth   = 8
)

// add adds a term for the file at path, or one for the folder there and each thing in it.
func (f *ProjectFile) add(path, name string, depth int) {
	grant := func(key, value, shown string) {
		f.Item.Terms = append(f.Item.Terms, trust.Term{Kind: trust.Grant, Key: key, Value: name + " " + value, Shown: shown})
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		grant("holds", "", name+"/")
		entries, _ := os.ReadDir(path) // the CLI cannot read it either
		for _, entry := range entries {
			if len(f.Item.Terms) >= maxFolderEntries || depth == maxFolderDepth {
				grant("holds", fmt.Sprint(len(entries)), "more than can be checked")
				return
			}
			if !slices.Contains(f.rule.Generated, entry.Name()) {
				f.add(filepath.Join(path, entry.Name()), name+"/"+entry.Name(), depth+1)
			}
		}
		return
	}
	data, err := textfile.ReadBytes(path, maxSettings)
	settings, isSettings := plainSettings(name, data)
	switch {
	case err != nil:
		f.unread = true
		grant("holds", "unread", name+" (which cannot be read)")
	case filepath.Base(name) == ".env":
		f.variables = dotenvNames(data)
		grant("sets", checksum(data), describeDotenv(f.variables, data))
	case isSettings:
		grant("says", settings, "")
	default:
		grant("holds", checksum(data), name)
	}
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// plainSettings returns a JSON file on one line. It leaves out the layout and the keys that a CLI
// adds when it loads the file, which must not undo an approval.
func plainSettings(name string, data []byte) (string, bool) {
	if !strings.HasPrefix(filepath.Ext(name), ".json") {
		return "", false
	}
	doc, err := jsonc.Parse(string(data))
	var settings map[string]any
	if err != nil || json.Unmarshal(doc.Get(), &settings) != nil {
		return "", false
	}
	delete(settings, "$schema")
	delete(settings, "$version")
	return encode(settings), true
}

// dotenvSpace is what JavaScript takes for white space.
const dotenvSpace = `[\s\v\p{Z}\x{FEFF}]`

var (
	dotenvName = lazyRegexp(`(?:^|[\n\r\x{2028}\x{2029}])` + dotenvSpace + `*(?:export` + dotenvSpace + `+)?([\w.-]+)` + dotenvSpace + `*[=:]`)
	webHost    = lazyRegexp(`(?i)https?://(?:[^\s/]*@)?([^\s/"'?#]+)`)
)

// dotenvNames returns every name that a .env file might be read to set.
func dotenvNames(data []byte) []string { return submatches(dotenvName(), data) }

// describeDotenv shows the names in a .env file and the hosts that it mentions, but no value.
func describeDotenv(names []string, data []byte) string {
	text := "the variables [" + strings.Join(names, ", ") + "]"
	if hosts := submatches(webHost(), data); len(hosts) > 0 {
		text += ", naming " + strings.Join(hosts, ", ")
	}
	return text
}

// submatches returns what the pattern's first group matches in data, sorted and without repeats.
func submatches(pattern *regexp.Regexp, data []byte) []string {
	var found []string
	for _, match := range pattern.FindAllSubmatch(data, -1) {
		found = append(found, string(match[1]))
	}
	slices.Sort(found)
	return slices.Compact(found)
}
