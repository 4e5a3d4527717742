package run

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// maxUntracked bounds the new files that a diff of the working tree shows.
const maxUntracked = 200

// diffOf returns what a caller's diff argument names, as a file to attach: "working" for all that is
// not committed, "staged", or a revision or range as git diff takes it. It covers dir alone, and
// leaves out the files that hidden reports.
func (r *Runner) diffOf(ctx context.Context, dir, wanted string, budget int, hidden func(path string) bool) (agent.File, error) {
	g, err := git.New(r.opts.Runner, dir)
	if err != nil {
		return agent.File{}, err
	}
	g = g.Setting("diff.autoRefreshIndex=false")
	selection, err := diffSelection(ctx, g, wanted)
	if err != nil {
		return agent.File{}, err
	}
	diff := []string{"diff", "--no-ext-diff", "--no-textconv", "--no-color", "--relative", "--src-prefix=a/", "--dst-prefix=b/"}
	names, err := g.Paths(ctx, slices.Concat(diff, []string{"--name-only", "--no-renames", "-z", selection, "--"})...)
	if err != nil {
		return agent.File{}, err
	}
	isHidden := func(name string) bool { return hidden(filepath.Join(dir, name)) }
	text := proc.NewHead(budget)
	pathspecs := []string{selection, "--", "."}
	for _, name := range names {
		if isHidden(name) {
			pathspecs = append(pathspecs, ":(exclude,literal)"+name)
			fmt.Fprintf(text, "[the change to the secret file %q is left out]\n", name)
		}
	}
	if err := g.Run(ctx, text, slices.Concat(diff, pathspecs)...); err != nil {
		return agent.File{}, err
	}
	if strings.EqualFold(wanted, "working") {
		untracked, err := g.Untracked(ctx, "--exclude-standard")
		if err != nil {
			return agent.File{}, err
		}
		for i, name := range slices.DeleteFunc(untracked, isHidden) {
			if i >= maxUntracked {
				fmt.Fprintf(text, "[the new file %q is not shown]\n", name)
				continue
			}
			_ = g.Run(ctx, text, slices.Concat(diff, []string{"--no-index", "--", os.DevNull, name})...) // it exits with 1 for any difference
		}
	}
	switch {
	case text.Truncated():
		return agent.File{}, tooLarge("the prompt with its diff")
	case len(text.Bytes()) == 0:
		return agent.File{}, fmt.Errorf("%s holds no change, so there is nothing to attach", wanted)
	}
	return agent.File{Name: "git diff " + wanted, Data: bytes.ToValidUTF8(text.Bytes(), []byte(string(utf8.RuneError)))}, nil
}

// diffSelection returns the argument of git diff for what a caller wants, once that is known to name commits.
func diffSelection(ctx context.Context, g git.Git, wanted string) (string, error) {
	if inRepository, err := g.Succeeds(ctx, "rev-parse", "--git-dir"); !inRepository {
		return "", cmp.Or(err, fmt.Errorf("%s is not in a git repository; attach files instead", g.Dir()))
	}
	isCommit := func(revision string) bool {
		found, _ := g.Succeeds(ctx, "rev-parse", "--quiet", "--verify", revision+"^{commit}")
		return found
	}
	switch strings.ToLower(wanted) {
	case "staged":
		return "--cached", nil
	case "working":
		if isCommit("HEAD") {
			return "HEAD", nil
		}
		return g.Output(ctx, "hash-object", "-t", "tree", os.DevNull) // before the first commit, all is new
	}
	from, to, _ := strings.Cut(strings.TrimSuffix(wanted, "^!"), "..")
	for _, revision := range []string{from, strings.TrimPrefix(to, ".")} {
		if strings.HasPrefix(revision, "-") || strings.Contains(revision, ":") || (revision != "" && !isCommit(revision)) {
			return "", fmt.Errorf(`%q is not a revision here; give a revision, a range such as main...HEAD, "staged" or "working"`, revision)
		}
	}
	return wanted, nil
}

// diffOfRun returns what an isolated run changed, as a file to attach.
func (r *Runner) diffOfRun(ctx context.Context, c changes.Change, budget int) (agent.File, error) {
	text := proc.NewHead(budget)
	err := r.Changes.Diff(ctx, c, text)
	if text.Truncated() {
		err = tooLarge("the prompt with its diff")
	}
	return agent.File{Name: "the change of " + c.ID, Data: bytes.ToValidUTF8(text.Bytes(), []byte(string(utf8.RuneError)))}, err
}
