package worktree

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
)

// describeCommits returns lines for a summary about the commits that the agent made, or none if it made none.
func (m *manifest) describeCommits(ctx context.Context) ([]string, error) {
	var lines []string
	for _, repo := range m.Mirrors {
		commits, err := m.describeMirror(ctx, m.git, repo)
		if git.Refused(err) { // the change is good even if the agent has damaged its repository
			commits = append(commits, "Its commits, if it made any, cannot be read: "+err.Error())
		} else if err != nil {
			return nil, err
		}
		lines = append(lines, commits...)
	}
	return lines, nil
}

func (m *manifest) describeMirror(ctx context.Context, g git.Git, repo mirror) ([]string, error) {
	if !exists(repo.GitDir) {
		return nil, nil
	}
	commits, titles, err := m.newCommits(ctx, g.On(repo.GitDir, m.Path), repo)
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	dir := filepath.Join(m.Path, repo.Dir)
	lines := []string{fmt.Sprintf("Its commits, which `git fetch` can take from %s: %s", dir, checkpoint.List(titles))}
	private, err := m.untrackedIn(ctx, g, repo, commits)
	if len(private) > 0 {
		lines = append(lines, "Those commits hold files of yours that git did not track: "+checkpoint.List(private))
	}
	return lines, err
}

// newCommits returns the commits that the mirror did not start with, even those
// that the agent has since moved away from. A title names a commit's branches.
func (m *manifest) newCommits(ctx context.Context, g git.Git, repo mirror) (commits, titles []string, err error) {
	visited, err := g.Output(ctx, "rev-list", "--walk-reflogs", "HEAD", "--")
	if err != nil && !git.Refused(err) { // HEAD may name a branch with no commit
		return nil, nil, err
	}
	revisions := append(strings.Fields(visited), "HEAD")
	for _, known := range append(slices.Clone(repo.Tips), repo.Head) {
		if known != "" {
			revisions = append(revisions, "^"+known)
		}
	}
	args := []string{"rev-list", "--ignore-missing", "--format=%h%d %s", "--stdin"}
	if !m.registered() {
		args = append(args, "--exclude=refs/remotes/*", "--exclude=refs/prefetch/*", "--all")
	}
	out, err := g.ReadingLines(revisions).Output(ctx, args...)
	for line := range strings.Lines(out) {
		line = strings.TrimSpace(line)
		if commit, isHeader := strings.CutPrefix(line, "commit "); isHeader {
			commits = append(commits, commit)
		} else {
			titles = append(titles, line)
		}
	}
	return commits, titles, err
}

// untrackedIn returns the files that the commits add and that the user had
// kept out of git.
func (m *manifest) untrackedIn(ctx context.Context, g git.Git, repo mirror, commits []string) ([]string, error) {
	added, err := g.On(repo.GitDir, m.Path).ReadingLines(commits).Paths(ctx,
		"diff-tree", "--stdin", "-r", "-z", "--root", "--no-commit-id", "--name-only", "--diff-filter=A")
	if err != nil {
		return nil, err
	}
	untracked := setOf(m.Untracked)
	var private []string
	for _, name := range added {
		name = path.Join(repo.Dir, name)
		if _, ignored := m.Unstored[name]; ignored || untracked[name] {
			private = append(private, name)
		}
	}
	slices.Sort(private)
	return slices.Compact(private), nil
}
