package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// maxListed is how many files a summary names.
const maxListed = 40

// Work is what an agent has left in its worktree.
type Work struct {
	// Change is in the worktree's [Tree.Store].
	Change checkpoint.Change
	// Names holds the files that Change touches.
	Names []string
	// Summary describes Change, and what else the worktree holds that is new.
	Summary string
	// OnlyChange reports that the worktree holds nothing else that is new, such as commits.
	OnlyChange bool
}

// Finish reports what the agent changed, whether it committed or not. If it
// changed and committed nothing, the worktree is removed and the result is nil.
// An error leaves the worktree in place.
func (t Tree) Finish(ctx context.Context, r *proc.Runner) (*Work, error) {
	if t.Missing() {
		return nil, t.Remove()
	}
	m, err := t.open(ctx, r)
	if err != nil {
		return nil, t.unreadable(err)
	}
	work, err := m.work(ctx)
	if err != nil {
		return nil, t.unreadable(err)
	}
	if work.Summary == "" {
		return nil, m.Remove()
	}
	m.Latest = work.Change.To
	return work, m.save()
}

// Take returns the change from the worktree's Base to its files as they are now.
func (t Tree) Take(ctx context.Context, r *proc.Runner) (checkpoint.Change, error) {
	m, err := t.open(ctx, r)
	if err != nil {
		return checkpoint.Change{}, t.unreadable(err)
	}
	now, err := m.take(ctx)
	return checkpoint.Change{From: m.Base, To: now.ID}, err
}

// Accept makes all that the worktree holds now part of what it started with, so that none of it
// counts as the agent's work. It returns the Tree to use from then on.
func (t Tree) Accept(ctx context.Context, r *proc.Runner) (Tree, error) {
	m, err := t.open(ctx, r)
	if err != nil {
		return t, t.unreadable(err)
	}
	now, err := m.take(ctx)
	if err != nil {
		return t, err
	}
	if now.ID != m.Base {
		m.Base, m.Made = now.ID, time.Time{}
	}
	return m.Tree, m.acceptExtras(now, nil)
}

// Try calls run, and then takes back whatever that wrote to files which git does not ignore. Ignored
// files that it made stay, and do not count as the agent's work.
func (t Tree) Try(ctx context.Context, r *proc.Runner, run func()) error {
	m, err := t.open(ctx, r)
	if err != nil {
		return t.unreadable(err)
	}
	before, err := m.take(ctx)
	if err != nil {
		return err
	}
	agentsOwn, err := m.outside(before)
	if err != nil {
		return err
	}
	run()
	ctx = context.WithoutCancel(ctx)
	after, err := m.take(ctx)
	if err == nil {
		err = m.store.Restore(ctx, checkpoint.Change{From: after.ID, To: before.ID}, m.Path)
	}
	if err != nil {
		return err
	}
	return m.acceptExtras(before, agentsOwn)
}

// acceptExtras marks what lies outside a checkpoint, apart from the given names, as no one's work.
func (m *manifest) acceptExtras(now checkpoint.Taken, except []string) error {
	extras, err := m.outside(now)
	for _, name := range extras {
		if !slices.Contains(except, name) {
			m.Built = append(m.Built, name)
		}
	}
	return errors.Join(err, m.save())
}

func (t Tree) unreadable(err error) error {
	return fmt.Errorf("cannot read the agent's changes; its files are kept in %s: %w", t.Path, err)
}

func (m *manifest) take(ctx context.Context) (checkpoint.Taken, error) {
	if info, err := os.Lstat(m.Path); err != nil || !info.IsDir() {
		return checkpoint.Taken{}, errors.New("it is no longer a folder")
	}
	if err := m.restoreLinks(); err != nil {
		return checkpoint.Taken{}, err
	}
	return m.store.Take(ctx, m.Path, checkpoint.Options{KeepKnown: true, List: func() ([]string, error) { return m.currentFiles(ctx) }})
}

func (m *manifest) work(ctx context.Context) (*Work, error) {
	now, err := m.take(ctx)
	if err != nil {
		return nil, err
	}
	work := &Work{Change: checkpoint.Change{From: m.Base, To: now.ID}}
	var changed, extras, commits []string
	var describing errgroup.Group
	describing.Go(func() (err error) {
		changed, err = m.describeChange(ctx, work, now)
		return err
	})
	describing.Go(func() (err error) {
		extras, err = m.describeExtras(now)
		return err
	})
	describing.Go(func() (err error) {
		commits, err = m.describeCommits(ctx)
		return err
	})
	err = describing.Wait()
	work.Summary = strings.Join(slices.Concat(changed, extras, commits), "\n")
	work.OnlyChange = len(extras)+len(commits) == 0
	return work, err
}

func (m *manifest) describeChange(ctx context.Context, work *Work, now checkpoint.Taken) (lines []string, err error) {
	work.Names, err = m.store.Names(ctx, work.Change)
	if err != nil || len(work.Names) == 0 {
		return nil, err
	}
	stat, err := m.store.Stat(ctx, work.Change, maxListed)
	lines = []string{cmp.Or(stat, "Only permissions changed: "+checkpoint.List(work.Names))}
	// An agent's `git clean` does this, and git could not bring them back.
	untracked := setOf(m.Untracked)
	deleted := slices.DeleteFunc(slices.Clone(work.Names), func(name string) bool { return !untracked[name] || now.Has(name) })
	if len(deleted) > 0 {
		lines = append(lines, "Applying deletes files of yours that git does not track: "+checkpoint.List(deleted))
	}
	return lines, err
}

// describeExtras names the files that are new in the worktree and that no checkpoint has.
func (m *manifest) describeExtras(now checkpoint.Taken) ([]string, error) {
	extras, err := m.outside(now)
	side, sideErr := os.ReadDir(m.sideDir())
	if err = errors.Join(err, sideErr); err != nil {
		return nil, err
	}
	for _, entry := range side {
		if strings.HasPrefix(entry.Name(), asidePrefix) {
			extras = append(extras, filepath.Join(m.sideDir(), entry.Name()))
		}
	}
	if len(extras) == 0 {
		return nil, nil
	}
	return []string{"Only in the worktree (ignored by git, or in a repository of their own): " + checkpoint.List(extras)}, nil
}

func (m *manifest) restoreLinks() error {
	root := paths.NewFolder(m.Path)
	for _, repo := range m.Mirrors {
		if !root.HasDir(repo.Dir) {
			continue
		}
		if err := m.restoreLink(repo); err != nil {
			return err
		}
	}
	return nil
}

// currentFiles lists the files that git does not ignore. It takes nothing from
// the mirrors, which the agent may have changed.
func (m *manifest) currentFiles(ctx context.Context) ([]string, error) {
	var names []string
	root := paths.NewFolder(m.Path)
	noIndex := "GIT_INDEX_FILE=" + filepath.Join(m.storeDir(), "no-index")
	for _, repo := range m.Mirrors {
		if !root.HasDir(repo.Dir) {
			continue
		}
		rules := repo.Origin
		if !exists(rules) { // the user has moved or removed the repository
			rules = m.storeDir()
		}
		unignored, err := m.git.On(rules, root.Path(repo.Dir)).With(noIndex).Untracked(ctx, "--exclude-standard")
		if err != nil {
			return nil, err
		}
		for _, name := range unignored {
			if repo.Dir != "." {
				name = path.Join(repo.Dir, name)
			}
			if _, unstored := m.Unstored[name]; !unstored {
				names = append(names, name)
			}
		}
	}
	return names, nil
}
