package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// maxListed is how many files a summary names.
const maxListed = 40

// Changes is what an agent left in its worktree. The commands are for a POSIX
// shell, or on Windows for PowerShell, and work from any folder.
type Changes struct {
	Path    string `json:"path"`
	Summary string `json:"summary"`
	// Apply makes all of the changes in the user's files, or none. It is empty
	// if the agent left only files that a patch does not carry.
	Apply   string `json:"apply,omitempty"`
	Discard string `json:"discard"`
}

// work is the state of a worktree after a turn.
type work struct {
	tree    string
	changed bool     // tree differs from Base, and the patch file holds the difference
	extras  []string // what the patch does not carry
	deleted []string // the user's untracked files that the patch deletes
}

// Finish reports what the agent changed, whether it committed or not. If it
// changed and committed nothing, the worktree is removed and the result is nil.
// An error leaves the worktree in place.
func (t Tree) Finish(ctx context.Context, r *proc.Runner) (*Changes, error) {
	if t.missing() {
		return nil, t.remove()
	}
	g, err := newGit(r, t.sideDir())
	if err != nil {
		return nil, err
	}
	m, err := t.open(ctx, g)
	if err != nil {
		return nil, t.unreadable(err)
	}
	changes, err := m.changes(ctx, g)
	if err != nil {
		return nil, t.unreadable(err)
	}
	if changes.Summary == "" {
		return nil, m.remove()
	}
	return changes, nil
}

func (t Tree) unreadable(err error) error {
	return fmt.Errorf("cannot read the agent's changes; its files are kept in %s: %w", t.Path, err)
}

func (m *manifest) changes(ctx context.Context, g git) (*Changes, error) {
	work, err := m.collect(ctx, g)
	if err != nil {
		return nil, err
	}
	sh := shell{powerShell: runtime.GOOS == "windows"}
	changes := &Changes{Path: m.Path, Discard: sh.discard(m.Tree)}
	var summary []string
	if work.changed {
		stat, err := m.store(g).stat(ctx, m.Base, work.tree)
		if err != nil {
			return nil, err
		}
		changes.Apply, summary = sh.apply(m.Tree), append(summary, stat)
		// An agent's `git clean` does this, and git could not bring them back.
		if len(work.deleted) > 0 {
			summary = append(summary, "Applying deletes files of yours that git does not track: "+list(work.deleted))
		}
	}
	if len(work.extras) > 0 {
		summary = append(summary, "Only in the worktree (ignored by git, or in a repository of their own): "+list(work.extras))
	}
	for _, repo := range m.Mirrors {
		lines, err := m.describeCommits(ctx, g, repo)
		if refused(err) { // the patch is good even if the agent has damaged its repository
			lines = append(lines, "Its commits, if it made any, cannot be read: "+err.Error())
		} else if err != nil {
			return nil, err
		}
		summary = append(summary, lines...)
	}
	changes.Summary = strings.Join(summary, "\n")
	return changes, nil
}

// collect compares the worktree with Base and writes the patch.
func (m *manifest) collect(ctx context.Context, g git) (work, error) {
	if info, err := os.Lstat(m.Path); err != nil || !info.IsDir() {
		return work{}, errors.New("it is no longer a folder")
	}
	base, err := m.store(g).files(ctx, m.Base)
	if err != nil {
		return work{}, err
	}
	names, err := m.currentFiles(ctx, g, base)
	if err != nil {
		return work{}, err
	}
	now, err := m.store(g).take(ctx, m.Path, names)
	if err != nil {
		return work{}, err
	}
	w := work{tree: now.tree, changed: now.tree != m.Base}
	inBase := setOf(base)
	for _, name := range m.Untracked {
		if inBase[name] && !now.files[name] {
			w.deleted = append(w.deleted, name)
		}
	}
	w.extras, err = m.outside(now)
	if err != nil {
		return work{}, err
	}
	side, err := os.ReadDir(m.sideDir())
	for _, entry := range side {
		if strings.HasPrefix(entry.Name(), asidePrefix) {
			w.extras = append(w.extras, filepath.Join(m.sideDir(), entry.Name()))
		}
	}
	if err == nil && w.changed {
		err = m.store(g).writePatch(ctx, m.Base, w.tree, m.patchFile())
	}
	return w, err
}

// currentFiles lists the files that a patch may carry: those of base that are
// still there, and new ones that git does not ignore. It takes nothing from the
// mirrors, which the agent may have changed, and restores the links to them.
func (m *manifest) currentFiles(ctx context.Context, g git, base []string) ([]string, error) {
	names := slices.Clone(base)
	root := newFolder(m.Path)
	noIndex := "GIT_INDEX_FILE=" + filepath.Join(m.storeDir(), "no-index")
	for _, repo := range m.Mirrors {
		if !root.hasDir(repo.Dir) {
			continue
		}
		if err := m.restoreLink(repo); err != nil {
			return nil, err
		}
		rules := repo.Origin
		if !exists(rules) { // the user has moved or removed the repository
			rules = m.storeDir()
		}
		unignored, err := g.on(rules, root.path(repo.Dir)).with(noIndex).untracked(ctx, "--exclude-standard")
		if err != nil {
			return nil, err
		}
		for _, name := range unignored {
			names = append(names, path.Join(repo.Dir, name))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		_, unstored := m.Unstored[name]
		info, err := root.lstat(name)
		if err != nil {
			return vanished(err) // git will report any other error
		}
		return unstored || !storable(info)
	}), nil
}

// list quotes names, which the agent chose.
func list(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxListed)] {
		shown = append(shown, strconv.Quote(name))
	}
	if more := len(names) - len(shown); more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(shown, ", ")
}
