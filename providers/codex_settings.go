package providers

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// loadCodexRules makes codex load a project's rules that forbid commands. codex reads rules only from
// its own folder and from folders that it trusts, and trust loads all else in their .codex too. So a
// folder is trusted for the turn only if the user trusts it, or if its .codex does nothing but deny.
func (d *draft) loadCodexRules() error {
	if slices.ContainsFunc(slices.Concat(d.turn.grant.options, d.wrapped), func(o option) bool { return o.spells("--ignore-rules") }) {
		return nil
	}
	files, err := d.settingsFiles()
	if err != nil {
		return err
	}
	var trusted []string
	for _, f := range files {
		if f.folder == d.host.Home() || !strings.Contains(shapeOfRules(f.text), `"d"`) {
			continue // codex reads those of the home folder by itself
		}
		d.hold(f, "Bash")
		folder := d.inTurn(f.folder)
		copies, _ := d.host.readSettings(settingsFile{path: d.inTurn(f.path)})
		switch {
		case len(copies) == 0 || copies[0].text != f.text:
			return f.fault(errors.New("codex reads them only from the worktree, whose copy is missing or differs; " +
				"do not let git ignore the file, or start a new conversation"))
		case !slices.Contains(d.codexFolders(), f.folder):
			return f.fault(errors.New(`codex reads none above the repository, or outside one above its own folder; move them, or change "cwd"`))
		case slices.Contains(trusted, folder):
		case d.codexTrusts(f.folder) || d.codexOnlyDenies():
			trusted = append(trusted, folder)
		default:
			return f.fault(errors.New("codex loads them only together with the project's allow rules, hooks and config; " +
				`run codex in the folder and trust it, or do without the rules by "args": ["--ignore-rules"]`))
		}
	}
	if len(trusted) == 0 {
		return nil
	}
	if d.container {
		return d.checkContainer()
	}
	for i, folder := range trusted {
		trusted[i] = quote(folder) + `={trust_level="trusted"}`
	}
	d.require("-c", fmt.Sprintf("projects={%s}", strings.Join(trusted, ",")))
	return nil
}

// codexFolders returns the folders whose .codex counts: those from the repository's root down.
func (d *draft) codexFolders() []string {
	folders := d.projectFolders()
	for i, folder := range slices.Backward(folders) {
		if d.host.exists(filepath.Join(folder, ".git")) {
			return folders[i:]
		}
	}
	return folders[len(folders)-1:]
}

// codexTrusts reports whether the user has told codex to trust the folder or its repository.
func (d *draft) codexTrusts(folder string) bool {
	home, _ := d.host.lookupEnv("CODEX_HOME")
	text, _ := d.host.ReadFile(filepath.Join(cmp.Or(home, filepath.Join(d.host.Home(), ".codex")), "config.toml"))
	var settings struct {
		Projects map[string]struct {
			Level string `toml:"trust_level"`
		}
	}
	_ = toml.Unmarshal([]byte(text), &settings) // a config that cannot be read trusts nothing
	return cmp.Or(settings.Projects[folder].Level, settings.Projects[d.codexFolders()[0]].Level) == "trusted"
}

// codexOnlyDenies reports whether trusting the turn's folders would load nothing but denials.
func (d *draft) codexOnlyDenies() bool {
	for _, folder := range d.codexFolders() {
		dir := filepath.Join(d.inTurn(folder), ".codex")
		entries, _ := d.host.ReadDir(dir) // codex cannot read it either
		for _, entry := range entries {
			if entry.Name() != "rules" && entry.Name() != "skills" { // skills load without trust
				return false
			}
		}
		files, err := d.host.readSettings(settingsFile{path: filepath.Join(dir, "rules", "*.rules")})
		if err != nil || slices.ContainsFunc(files, func(f settingsFile) bool { return !onlyDenies(f.text) }) {
			return false
		}
	}
	return true
}

var (
	codexToken = lazyRegexp(`#.*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\s+`)
	// plainDenials matches the shape of calls of prefix_rule that deny.
	plainDenials = lazyRegexp(`^(prefix_rule\((\w+=([\[\],]|"[sd]")+)*decision="d",?(\w+=([\[\],]|"[sd]")+)*\))*$`)
)

// onlyDenies reports whether a rules file is nothing but rules that deny, written with literal values.
// The file is a program, and anything else in it might allow a command.
func onlyDenies(text string) bool {
	if strings.Contains(text, `"""`) || strings.Contains(text, "'''") {
		return false
	}
	return plainDenials().MatchString(shapeOfRules(text))
}

// shapeOfRules returns a rules file without comments and spaces, and with each string replaced: by
// "d" if it is a decision that denies, and by "s" if not.
func shapeOfRules(text string) string {
	return codexToken().ReplaceAllStringFunc(text, func(token string) string {
		switch {
		case token[0] != '"' && token[0] != '\'':
			return ""
		case slices.Contains([]string{"forbidden", "prompt"}, token[1:len(token)-1]):
			return `"d"`
		}
		return `"s"`
	})
}
