package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
)

// A mirror is the agent's own copy of one of the user's repositories. It has
// their refs, settings and index, and borrows their objects, so the agent's
// commits, branches and stashes never reach the original. The agent can write to
// it, so once the agent has started, no command that runs a filter is run on it.
type mirror struct {
	Dir    string `json:"dir"`    // relative to the worktree, with slashes
	GitDir string `json:"gitDir"` // the agent's git folder
	Origin string `json:"origin"` // the user's
	// Head is the commit that the agent started on, if there was one, and Tips
	// is what the refs pointed at.
	Head string   `json:"head,omitempty"`
	Tips []string `json:"tips,omitempty"`
}

func (t Tree) mirrorDir(n int) string { return filepath.Join(t.sideDir(), "git", strconv.Itoa(n)) }

// addMirror makes the folder dir of the worktree a mirror of repo. It returns a
// git that runs on the mirror and the user's files.
func (m *manifest) addMirror(ctx context.Context, g git.Git, repo repository, dir string) (git.Git, error) {
	added := mirror{Dir: dir, GitDir: m.mirrorDir(len(m.Mirrors)), Origin: repo.gitDir}
	g = g.On(added.GitDir, repo.top)
	if err := added.copyGitFolder(ctx, g, repo); err != nil {
		return git.Git{}, err
	}
	if dir == "." {
		if err := added.commitChanges(ctx, g); err != nil {
			return git.Git{}, err
		}
	}
	m.Mirrors = append(m.Mirrors, added)
	return g, m.restoreLink(added)
}

func (m *mirror) copyGitFolder(ctx context.Context, g git.Git, repo repository) error {
	refs, err := repo.git.Output(ctx, "for-each-ref", "--format=%(objectname) %(refname)")
	if err != nil {
		return err
	}
	var packed strings.Builder
	for line := range strings.Lines(refs) {
		object, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if name != "refs/stash" {
			fmt.Fprintf(&packed, "%s %s\n", object, name)
			m.Tips = append(m.Tips, object)
		}
	}
	m.Head, err = repo.git.Output(ctx, "rev-parse", "--quiet", "--verify", "HEAD^{commit}")
	head := m.Head
	if git.Refused(err) { // the branch has no commit yet
		head, err = repo.git.Output(ctx, "symbolic-ref", "HEAD")
		head = "ref: " + head
	}
	if err != nil {
		return err
	}
	err = errors.Join(
		os.MkdirAll(filepath.Join(m.GitDir, "refs"), 0o700),
		writeFile(filepath.Join(m.GitDir, "HEAD"), head+"\n"),
		writeFile(filepath.Join(m.GitDir, "packed-refs"), packed.String()),
		writeFile(filepath.Join(m.GitDir, "objects", "info", "alternates"), filepath.ToSlash(filepath.Join(repo.commonDir, "objects"))+"\n"),
		copySupportFiles(repo, m.GitDir),
	)
	if err != nil {
		return err
	}
	return copyConfig(ctx, repo.git, g, filepath.Join(m.GitDir, "config"))
}

// commitChanges commits the user's changes to tracked files, so that the agent's
// `git diff` and `git reset --hard` concern its own work alone. Untracked files
// stay untracked. g runs on the mirror and the user's files. If git refuses, as
// when a filter fails, the changes stay uncommitted, which loses nothing.
func (m *mirror) commitChanges(ctx context.Context, g git.Git) error {
	tree, err := stageChanges(ctx, g)
	if git.Refused(err) {
		return nil
	} else if err != nil {
		return err
	}
	args := []string{"commit-tree", "--no-gpg-sign", "-m", "Uncommitted changes when the agent started", tree}
	if m.Head != "" {
		committed, err := g.Output(ctx, "rev-parse", m.Head+"^{tree}")
		if err != nil || committed == tree {
			return err
		}
		args = append(args, "-p", m.Head)
	}
	m.Head, err = asOurselves(g).Output(ctx, args...)
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(m.GitDir, "HEAD"), m.Head+"\n")
}

func asOurselves(g git.Git) git.Git {
	const name = "agent-factory-mcp"
	return g.With("GIT_AUTHOR_NAME="+name, "GIT_AUTHOR_EMAIL=", "GIT_COMMITTER_NAME="+name, "GIT_COMMITTER_EMAIL=")
}

func stageChanges(ctx context.Context, g git.Git) (tree string, err error) {
	changed, err := g.Paths(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules")
	if err == nil && len(changed) > 0 {
		err = g.Reading(changed).Run(ctx, nil, "update-index", "--add", "--remove", "-z", "--stdin")
	}
	if err != nil {
		return "", err
	}
	return g.Output(ctx, "write-tree", "--missing-ok") // a partial clone lacks some blobs
}

// restoreLink writes the .git file that leads to a mirror. If the agent's own
// stayed, the next git command run there, by the user or an agent CLI, would obey
// a config of the agent's making. A repository found in its place is moved aside.
func (t Tree) restoreLink(m mirror) error {
	link := filepath.Join(t.Path, path.Join(m.Dir, ".git"))
	if info, err := os.Lstat(link); err == nil && info.IsDir() {
		aside, err := os.MkdirTemp(t.sideDir(), asidePrefix)
		if err != nil {
			return err
		}
		if err := os.Rename(link, filepath.Join(aside, "git")); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(link); err != nil {
		return err
	}
	return os.WriteFile(link, []byte("gitdir: "+filepath.ToSlash(m.GitDir)+"\n"), 0o644)
}

// asidePrefix starts the name of a repository that restoreLink has moved.
const asidePrefix = "repository-"

func matchesAny(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name)
		return matches
	})
}
