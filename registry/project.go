package registry

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// projectFiles finds what the agent CLIs would load from the project. It is safe for concurrent use.
type projectFiles struct {
	opts    Options
	home    string
	secrets secret.Files

	mu sync.Mutex
	// walks holds the latest search for nested instruction files, by folder.
	walks map[string]walk
}

type walk struct {
	found   []string
	expires time.Time
}

func newProjectFiles(opts Options) *projectFiles {
	home := providers.LocalHost(func(name string) (string, bool) { return environ.Lookup(opts.Env, name) }).Home()
	return &projectFiles{opts: opts, home: paths.Resolve(home), secrets: secret.FilesOf(opts.Env, nil), walks: map[string]walk{}}
}

// shallow returns the project as an agent in dir has it, without what only a walk would find.
// That keeps start-up and reloads from taking longer in a large tree.
func (f *projectFiles) shallow(dir string) providers.Project {
	return providers.Project{Root: f.opts.Root, Dir: dir, Home: f.home, Secrets: f.secrets}
}

// deep returns the project with its nested instruction files. A walk is kept for a minute, or for a
// hundred times as long as it took.
func (f *projectFiles) deep(dir string) providers.Project {
	project := f.shallow(dir)
	if dir == f.home || (f.opts.NoProject && dir == f.opts.Root) {
		return project
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if started := time.Now(); started.After(f.walks[dir].expires) {
		found := providers.NestedInstructions(dir)
		f.walks[dir] = walk{found, time.Now().Add(max(time.Minute, 100*time.Since(started)))}
	}
	project.Nested = f.walks[dir].found
	return project
}

// items returns what any agent CLI would load in the folders, since a later launch or registration may name any.
func (f *projectFiles) items(dirs []string) []trust.Item {
	var items []trust.Item
	for _, dir := range dirs {
		project := f.deep(dir)
		for _, cli := range providers.Known() {
			for _, file := range project.Files(cli, dir) {
				items = append(items, file.Item)
			}
		}
	}
	return trust.Distinct(items)
}

// workFolders returns the project's root and each other folder in which an agent CLI runs.
func (s sources) workFolders(root string) []string {
	dirs := []string{root}
	for _, d := range s.definitions {
		dir := cmp.Or(d.entry.Cwd, root)
		if providers.ProfileName(d.entry) != "" && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func unapproved(files []providers.ProjectFile, approvals trust.Approvals) []providers.ProjectFile {
	return slices.DeleteFunc(files, func(f providers.ProjectFile) bool { return approvals.Cover(f.Item) })
}

// unapprovedFor returns the function with which each turn of an agent looks at the project anew.
func (b *builder) unapprovedFor(a *Agent) func(turnDir string) providers.Unapproved {
	cli := providers.ProfileName(a.Entry)
	if cli == "" {
		return nil
	}
	files, approvals, dir, how := b.registry.files, b.approvals, a.Dir, b.howToApprove()
	return func(turnDir string) providers.Unapproved {
		return providers.Unapproved{Files: unapproved(files.deep(dir).Files(cli, turnDir), approvals), HowToApprove: how}
	}
}

// reviewProject makes an agent await approval if its CLI cannot be kept from loading what is not approved.
func (b *builder) reviewProject(a *Agent, env []string) {
	cli := providers.ProfileName(a.Entry)
	if cli == "" || a.Provider == nil || a.Missing != nil {
		return
	}
	key := [2]string{cli, a.Dir}
	files, seen := b.unapproved[key]
	if !seen {
		files = unapproved(b.registry.files.shallow(a.Dir).Files(cli, a.Dir), b.approvals)
		b.unapproved[key] = files
	}
	if items := a.Provider.Awaiting(files, env); len(items) > 0 {
		a.awaitsApproval = true
		a.fail("%s", providers.Unapproved{HowToApprove: b.howToApprove()}.Awaits(items))
	}
}
