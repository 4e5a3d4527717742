package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// git runs git commands in one folder.
type git struct {
	runner  *proc.Runner
	program discover.Program
	dir     string
	env     []string
	stdin   string
	options []string // go before the command's name
}

// failure is a git command that ran and said no.
type failure struct{ command, message string }

func (f *failure) Error() string { return "git " + f.command + ": " + f.message }

func newGit(r *proc.Runner, dir string) (git, error) {
	env := slices.DeleteFunc(os.Environ(), redirectsGit)
	program, err := discover.Find([]string{"git"}, dir, env)
	if err != nil {
		return git{}, fmt.Errorf("worktree isolation needs git on PATH: %w", discover.ErrNotFound)
	}
	// With no protocol allowed, a partial clone fetches nothing.
	env = append(program.Environ(env), "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=none")
	return git{runner: r, program: program, dir: dir, env: env}, nil
}

// redirectsGit is true of the variables that would point git at another
// repository or index, as when a git hook launched us, or change how it reads
// our arguments. Those that say how git is set up are kept.
func redirectsGit(pair string) bool {
	name, isGit := strings.CutPrefix(strings.ToUpper(pair), "GIT_")
	kept := []string{"CONFIG_", "EXEC_PATH=", "SSH", "SSL_", "LFS_", "CEILING_DIRECTORIES="}
	return isGit && !slices.ContainsFunc(kept, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (g git) in(dir string) git {
	g.dir = dir
	return g
}

// on names the git folder and the files to work on, so that no .git file or
// setting can choose others.
func (g git) on(gitDir, workTree string) git {
	return g.in(workTree).with("GIT_DIR="+gitDir, "GIT_WORK_TREE="+workTree)
}

// setting overrides the config with a key=value.
func (g git) setting(pair string) git {
	g.options = slices.Concat(g.options, []string{"-c", pair})
	return g
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

// reading gives records to a command that was given -z.
func (g git) reading(records []string) git {
	g.stdin = strings.Join(records, "\x00") + "\x00"
	return g
}

func (g git) readingLines(lines []string) git {
	g.stdin = strings.Join(lines, "\n") + "\n"
	return g
}

// output returns what the command printed, less the final newline.
func (g git) output(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := g.run(ctx, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// paths returns the records of a command that was given -z.
func (g git) paths(ctx context.Context, args ...string) ([]string, error) {
	var out strings.Builder
	err := g.run(ctx, &out, args...)
	return strings.FieldsFunc(out.String(), func(r rune) bool { return r == 0 }), err
}

func (g git) run(ctx context.Context, stdout io.Writer, args ...string) error {
	settings := []string{
		"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=", // run none of the repository's programs
		"-c", "core.splitIndex=false", "-c", "core.ignoreStat=false",
		"-c", "core.safecrlf=false", "-c", "core.quotePath=false", "-c", "core.longPaths=true",
		"-c", "submodule.recurse=false",
	}
	stderr := proc.NewTail(2 << 10)
	code, err := g.runner.Run(ctx, proc.Command{
		Path: g.program.Path, Args: slices.Concat(g.program.Args, settings, g.options, args), Dir: g.dir, Env: g.env,
		Stdin: strings.NewReader(g.stdin), Stdout: stdout, Stderr: stderr,
	})
	if err == nil && code != 0 {
		return &failure{command: args[0], message: strings.TrimSpace(stderr.String())}
	}
	return err
}

// succeeds runs a command whose exit code is its answer.
func (g git) succeeds(ctx context.Context, args ...string) (bool, error) {
	err := g.run(ctx, nil, args...)
	if refused(err) {
		return false, nil
	}
	return err == nil, err
}

func refused(err error) bool {
	_, ok := errors.AsType[*failure](err)
	return ok
}
