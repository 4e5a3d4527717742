package providers

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/jsonc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// A settingsFile is one of a CLI's own files, in which the user or the project may have denied
// something. The flags that we pass make most CLIs skip or outrank these files, so each driver reads
// them for every turn and restates what they deny. A rule that asks counts as a denial, since nobody
// is there to answer.
type settingsFile struct {
	path, text string
	// folder is the folder of the project that the file belongs to. It is empty for the user's own.
	folder string
}

// A heldRule is a rule of a settings file that a plan holds.
type heldRule struct {
	file string
	// tool is the common name of the tool, or "" if the rule is on another tool or on several.
	tool string
}

// A settingsError says why the rules of a settings file cannot be held.
type settingsError struct {
	path string
	err  error
}

func (e *settingsError) Error() string {
	return fmt.Sprintf("the agent does not run, because the deny rules of %s cannot be held: %v", e.path, e.err)
}

func (f settingsFile) fault(err error) error { return &settingsError{f.path, err} }

// decode reads a file of JSON, which may have comments or be empty.
func (f settingsFile) decode(v any) error {
	if strings.TrimSpace(f.text) == "" {
		return nil
	}
	doc, err := jsonc.Parse(f.text)
	if err == nil {
		err = json.Unmarshal(doc.Get(), v)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%q cannot be of type %s", wrong.Field, wrong.Value)
	}
	if err != nil {
		return f.fault(fmt.Errorf("%w; correct the file", err))
	}
	return nil
}

// CheckSettings returns the error that a turn would now end in because of the CLI's own settings.
func (p *Provider) CheckSettings(host Host) error {
	sample := Turn{provider: p, req: agent.Request{Prompt: "-", Dir: p.setting.Dir}, grant: p.grant}
	_, err := sample.Plan(host)
	if _, ok := errors.AsType[*settingsError](err); ok {
		return err
	}
	return nil
}

// settingsFiles reads those of the profile's rule files that exist: the user's, and then the
// project's from its root down. They come from the user's own tree, since a worktree lacks the
// ignored ones and an agent may have changed the others.
func (d *draft) settingsFiles() ([]settingsFile, error) {
	var files []settingsFile
	for _, template := range d.profile.Rules.User {
		if path := d.host.expand(template); path != "" {
			files = append(files, settingsFile{path: path})
		}
	}
	for _, folder := range d.projectFolders() {
		for _, name := range d.profile.Rules.Project {
			files = append(files, settingsFile{path: filepath.Join(folder, name), folder: folder})
		}
	}
	var found []settingsFile
	for _, f := range files {
		read, err := d.host.readSettings(f)
		if err != nil {
			return nil, err
		}
		found = append(found, read...)
	}
	return found, nil
}

// readSettings fills in the text of f. A name such as *.toml stands for each such file of its folder.
func (h Host) readSettings(f settingsFile) ([]settingsFile, error) {
	if h.ReadFile == nil {
		return nil, nil
	}
	absent := func(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }
	names := []string{f.path}
	if suffix, isPattern := strings.CutPrefix(filepath.Base(f.path), "*"); isPattern {
		entries, err := h.ReadDir(filepath.Dir(f.path))
		if err != nil && !absent(err) {
			return nil, f.fault(err)
		}
		names = nil
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), suffix) {
				names = append(names, filepath.Join(filepath.Dir(f.path), entry.Name()))
			}
		}
	}
	var files []settingsFile
	for _, name := range names {
		text, err := h.ReadFile(name)
		if absent(err) {
			continue
		}
		if err != nil {
			return nil, &settingsError{name, err}
		}
		files = append(files, settingsFile{path: name, text: text, folder: f.folder})
	}
	return files, nil
}

// projectFolders returns the folders that lead down to the entry's own, from the project's root or
// from that of the repository, whichever is higher.
func (d *draft) projectFolders() []string {
	return foldersDownTo(d.setting.Dir, d.setting.Root, d.host)
}

func foldersDownTo(dir, root string, host Host) []string {
	if dir == "" {
		return nil
	}
	above := paths.Ancestors(dir)
	repository := slices.IndexFunc(above, func(dir string) bool { return host.exists(filepath.Join(dir, ".git")) })
	folders := above[:1+max(0, repository, slices.Index(above, root))]
	slices.Reverse(folders)
	return folders
}

// inTurn returns where a path of the user's tree is for this turn, which may run in a worktree.
func (d *draft) inTurn(path string) string {
	rel, err := filepath.Rel(d.setting.Dir, path)
	if err != nil {
		return path
	}
	return filepath.Join(d.req.Dir, rel)
}

// hold records that the plan holds a rule of f on a tool, named in the CLI's way or the common one.
func (d *draft) hold(f settingsFile, name string) {
	d.held = append(d.held, heldRule{f.path, d.profile.commonName(name)})
}

// ruleLists is the form in which claude and qwen keep their rules.
type ruleLists struct {
	Permissions struct{ Deny, Ask []string }
	// These are qwen's older keys.
	Tools        struct{ Exclude []string }
	ExcludeTools []string
}

// listedDenials returns the rules that claude's or qwen's settings deny, with each path restated so
// that it means the same from the turn's folder. With anyDepth, a name without a slash matches in
// every folder below, as in a .gitignore.
func (d *draft) listedDenials(anyDepth bool) ([]agent.Rule, error) {
	files, err := d.settingsFiles()
	if err != nil {
		return nil, err
	}
	var rules []agent.Rule
	for _, f := range files {
		var lists ruleLists
		if err := f.decode(&lists); err != nil {
			return nil, err
		}
		for _, written := range slices.Concat(lists.Permissions.Deny, lists.Permissions.Ask, lists.Tools.Exclude, lists.ExcludeTools) {
			parts := ruleSyntax().FindStringSubmatch(strings.TrimSpace(written))
			if parts == nil {
				return nil, f.fault(fmt.Errorf("%q is not a rule; write it as Bash(git push:*) or Read(./.env)", written))
			}
			rule := agent.Rule{Tool: parts[1], Pattern: parts[2]}
			d.hold(f, rule.Tool)
			rules = append(rules, d.anchor(rule, f, anyDepth)...)
		}
	}
	return rules, nil
}

var ruleSyntax = lazyRegexp(`(?s)^([^-\s(),][^\s(),]*)\s*(?:\((.*)\))?$`)

// anchor returns the rules that stand for one of f's. A rule on a path of the project holds both in
// the user's tree and in a worktree.
func (d *draft) anchor(rule agent.Rule, f settingsFile, anyDepth bool) []agent.Rule {
	tool := d.profile.commonName(rule.Tool)
	onPath := agent.ReadsFiles(tool) || agent.LevelOf(tool) == agent.Edit
	pattern := rule.Pattern
	if !onPath || f.folder == "" || pattern == "" || pattern == "*" || pattern[0] == '!' {
		return []agent.Rule{rule}
	}
	if rest, inHome := strings.CutPrefix(pattern, "~/"); inHome {
		pattern = absoluteGlob(d.host.Home()) + "/" + rest
	}
	var rules []agent.Rule
	below, inFolder := strings.CutPrefix(pattern, absoluteGlob(f.folder)+"/")
	switch {
	case inFolder:
	case strings.HasPrefix(pattern, "//"):
		return []agent.Rule{rule}
	case strings.HasPrefix(pattern, "/"):
		below = pattern[1:]
	default:
		if f.folder == d.setting.Dir {
			rules = append(rules, rule) // as the CLI itself would read it
		}
		below = strings.TrimPrefix(pattern, "./")
		if anyDepth && !strings.Contains(strings.TrimSuffix(strings.TrimSuffix(below, "/**"), "/"), "/") {
			below = "**/" + below
		}
	}
	for _, folder := range unique([]string{f.folder, d.inTurn(f.folder)}) {
		rules = append(rules, agent.Rule{Tool: rule.Tool, Pattern: absoluteGlob(folder) + "/" + below})
	}
	return rules
}

// checkContainer refuses to run a CLI in a container if it takes the project's rules only from a
// file or a variable. The user's own rules are those of another installation.
func (d *draft) checkContainer() error {
	for _, rule := range d.held {
		if slices.ContainsFunc(d.projectFolders(), func(folder string) bool { return paths.Within(folder, rule.file) }) {
			return &settingsError{rule.file, fmt.Errorf("they do not reach into a container; run %s directly, or as a custom entry", d.name)}
		}
	}
	return nil
}
