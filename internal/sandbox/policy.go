package sandbox

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
)

// Policy says what a command may do, by absolute paths. Whatever it does not name can be read and
// not written. A path covers all below it, and the nearest path that is named decides.
type Policy struct {
	// Hidden paths can be neither read nor written.
	Hidden []string
	// Read opens a path that is hidden, and Write opens one for writing too.
	Read, Write []string
	// Protected paths stay read-only inside a folder that can be written.
	Protected []string
	// Offline leaves no way out by any socket.
	Offline bool
	// Nested leaves room for a sandbox that the command starts itself, which Landlock would not.
	Nested bool
	// ClosedLinks holds links that cannot be followed, where the machine has namespaces.
	ClosedLinks []string

	// mirrors is the folder of a worktree's git mirrors, if the command works in one.
	mirrors string
	// project is the root of the real project, if the command works in a worktree of it.
	project string
	// settings holds the paths that could run a command later, and settingNames such names in any folder.
	settings, settingNames []string
	// gitDirs holds the folders of git that are closed to edit access, and open to full.
	gitDirs []string
}

// Place is where a command runs.
type Place struct {
	// Dir is the folder that it works in, and Env its environment.
	Dir string
	Env []string
	// StateDir is this program's own state, which holds the worktrees.
	StateDir string
}

// PolicyOf returns the policy that holds rights in a place. It makes the build caches that are missing.
func PolicyOf(r agent.Rights, at Place) Policy {
	home := environ.Get(at.Env, "HOME")
	top, gitDir := at.worktree()
	folders := append([]string{cmp.Or(top, at.Dir)}, r.Folders...)
	secrets := secret.FilesOf(at.Env, r.NamedPaths())
	p := Policy{
		Hidden:    slices.Concat(secrets.InHome(), secrets.Below(slices.Concat(folders, []string{r.Root})...), []string{at.StateDir}),
		Read:      slices.Concat(folders, r.Opened, r.Read, []string{gitDir}),
		Write:     slices.Clone(r.Write),
		Protected: slices.Concat(r.Protected, StartupFiles(home)),
		Offline:   r.Offline,
		mirrors:   gitDir,
	}
	p.settings, p.settingNames = slices.Clone(p.Protected), r.ProtectedNames
	if top != "" {
		p.project = r.Root
	}
	if r.RunsCommands {
		p.Write = append(p.Write, buildCaches(at.Env)...)
	}
	if r.Level == agent.ReadOnly {
		p.Protected = append(p.Protected, folders...) // they may lie in a folder that is opened
		return p
	}
	if top != "" {
		p.Write = append(p.Write, top, gitDir)
		p.Protected = append(p.Protected, filepath.Join(gitDir, "hooks"))
		// What an isolated agent changes in the project must show in its worktree.
		folders = slices.DeleteFunc(folders[1:], func(folder string) bool { return paths.Within(r.Root, folder) })
		p.Protected = append(p.Protected, r.Root)
	}
	p.Write = append(p.Write, folders...)
	for _, folder := range folders {
		p.protectSettings(folder, r)
	}
	return p
}

// protectSettings keeps read-only what in a folder could run a command later. With full access git
// can commit. Its folder is then named too, so that it cannot be moved aside.
func (p *Policy) protectSettings(folder string, r agent.Rights) {
	for _, name := range r.ProtectedNames {
		path := filepath.Join(folder, name)
		info, err := os.Lstat(path)
		switch {
		case name != ".git" || err != nil || !info.IsDir():
			p.Protected = append(p.Protected, path)
		case r.Level == agent.Full:
			p.Write = append(p.Write, path)
			p.Protected = append(p.Protected, gitSettings(path)...)
		default:
			p.Protected = append(p.Protected, path)
			p.gitDirs = append(p.gitDirs, path)
		}
	}
}

// gitSettings returns what in a .git folder could run a command later.
func gitSettings(gitDir string) []string {
	return below(gitDir, "hooks", "config", "config.worktree", "modules")
}

// worktree returns the top of the worktree that holds Dir, and the folder of its git mirrors. Both
// are empty for any other folder. They follow from the path, since an agent can rewrite .git.
func (at Place) worktree() (top, gitDir string) {
	worktrees := paths.Resolve(filepath.Join(at.StateDir, "worktrees"))
	for _, dir := range paths.Ancestors(at.Dir) {
		if paths.Resolve(filepath.Dir(dir)) == worktrees {
			top, gitDir = dir, filepath.Join(dir+".changes", "git")
		}
	}
	return top, gitDir
}

// StartupFiles returns the files and folders of a home folder that a shell or git runs.
func StartupFiles(home string) []string { return below(home, startupFiles...) }

var startupFiles = []string{
	".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".zshenv", ".zprofile", ".zshrc", ".zlogin",
	".gitconfig", ".config/git", ".config/fish", ".config/systemd", ".config/autostart", ".local/bin",
}

func below(folder string, names ...string) []string {
	var list []string
	for _, name := range names {
		list = append(list, filepath.Join(folder, name))
	}
	return list
}

// A mode is what may be done with a path.
type mode int

const (
	hidden mode = iota
	readable
	writable
)

// A rule gives a mode to a path that exists and has no links in it.
type rule struct {
	Path  string
	Mode  mode
	IsDir bool
	// Source is a file that is shown in the path's place, if any.
	Source string
}

// rules is sorted so that a folder comes before all that it holds.
type rules []rule

// modeOf returns the mode of a path.
func (rs rules) modeOf(path string) mode {
	for _, r := range slices.Backward(rs) {
		if isWithin(r.Path, path) {
			return r.Mode
		}
	}
	return readable
}

// isWithin is [paths.Within] for clean absolute paths, for which it is much faster.
func isWithin(folder, path string) bool {
	return folder == "/" || path == folder || (len(path) > len(folder) && path[len(folder)] == '/' && path[:len(folder)] == folder)
}

// rules returns the policy without the paths that are missing or that change nothing.
func (p Policy) rules() rules {
	type named struct{ hidden, read, write, protected bool }
	byPath := map[string]*named{}
	mark := func(list []string, set func(*named)) {
		for _, path := range list {
			if _, err := os.Stat(path); err != nil || !filepath.IsAbs(path) {
				continue
			}
			path = paths.Resolve(path)
			byPath[path] = cmp.Or(byPath[path], &named{})
			set(byPath[path])
		}
	}
	mark(p.Hidden, func(n *named) { n.hidden = true })
	mark(p.Read, func(n *named) { n.read = true })
	mark(p.Write, func(n *named) { n.write = true })
	mark(p.Protected, func(n *named) { n.protected = true })

	var kept rules
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		n, around := byPath[path], kept.modeOf(path)
		m := around
		switch {
		case n.write:
			m = writable
		case n.hidden && !n.read:
			m = hidden
		case n.read && around == hidden, n.protected && around == writable:
			m = readable
		}
		if info, err := os.Stat(path); err == nil && (m != around || n.write) {
			kept = append(kept, rule{Path: path, Mode: m, IsDir: info.IsDir()})
		}
	}
	return kept
}

// Watch returns a function that reports whether the policy still holds for a process that is started
// now in dir. A mount goes when its file is replaced. Landlock knows only the files that there are
// now in a folder that holds something hidden.
func (m Machine) Watch(p Policy, dir string) (holds func() bool) {
	list := p.rules()
	dir = paths.Resolve(dir)
	same, unmodified := map[string]os.FileInfo{}, map[string]os.FileInfo{}
	for _, r := range list {
		same[r.Path], _ = os.Stat(r.Path)
		for _, folder := range paths.Ancestors(filepath.Dir(r.Path)) {
			if r.Mode == hidden && !m.Namespaces && isWithin(dir, folder) {
				unmodified[folder], _ = os.Stat(folder)
			}
		}
	}
	return func() bool {
		for path, was := range same {
			if now, err := os.Stat(path); err != nil || !os.SameFile(was, now) {
				return false
			}
		}
		for folder, was := range unmodified {
			if now, err := os.Stat(folder); err != nil || was == nil || !now.ModTime().Equal(was.ModTime()) {
				return false
			}
		}
		return true
	}
}
