// Package git runs git for the server's own purposes. No command that it starts runs a hook or a
// file monitor of the repository's, takes an optional lock, prompts or uses the network.
package git

import (
	"bytes"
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

// Git runs git commands in one folder. Its methods that return a Git return a changed copy.
type Git struct {
	runner  *proc.Runner
	program discover.Program
	dir     string
	env     []string
	stdin   func() io.Reader
	options []string // go before the command's name
}

// failure is a git command that ran and said no.
type failure struct{ command, message string }

func (f *failure) Error() string { return "git " + f.command + ": " + f.message }

// New returns a Git that runs in dir.
func New(r *proc.Runner, dir string) (Git, error) {
	env := slices.DeleteFunc(os.Environ(), redirectsGit)
	program, err := discover.Find([]string{"git"}, dir, env)
	if err != nil {
		return Git{}, fmt.Errorf("git is needed on PATH: %w", discover.ErrNotFound)
	}
	// With no protocol allowed, a partial clone fetches nothing.
	env = append(program.Environ(env), "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=none")
	return Git{runner: r, program: program, dir: dir, env: env}, nil
}

// redirectsGit is true of the variables that would point git at another
// repository or index, as when a git hook launched us, or change how it reads
// our arguments. Those that say how git is set up are kept.
func redirectsGit(pair string) bool {
	name, isGit := strings.CutPrefix(strings.ToUpper(pair), "GIT_")
	kept := []string{"CONFIG_", "EXEC_PATH=", "SSH", "SSL_", "LFS_", "CEILING_DIRECTORIES="}
	return isGit && !slices.ContainsFunc(kept, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// In changes the folder.
func (g Git) In(dir string) Git {
	g.dir = dir
	return g
}

// On names the git folder and the files to work on, so that no .git file or
// Setting can choose others.
func (g Git) On(gitDir, workTree string) Git {
	return g.In(workTree).With("GIT_DIR="+gitDir, "GIT_WORK_TREE="+workTree)
}

// Setting overrides the config with a key=value.
func (g Git) Setting(pair string) Git {
	g.options = slices.Concat(g.options, []string{"-c", pair})
	return g
}

// With adds NAME=value pairs to the environment.
func (g Git) With(env ...string) Git {
	g.env = slices.Concat(g.env, env)
	return g
}

// Reading gives records to a command that was given -z.
func (g Git) Reading(records []string) Git {
	return g.readingText(strings.Join(records, "\x00") + "\x00")
}

// ReadingLines gives lines to a command.
func (g Git) ReadingLines(lines []string) Git {
	return g.readingText(strings.Join(lines, "\n") + "\n")
}

// Output returns what the command printed, less the final newline.
func (g Git) Output(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := g.Run(ctx, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// Paths returns the records of a command that was given -z.
func (g Git) Paths(ctx context.Context, args ...string) ([]string, error) {
	var out bytes.Buffer
	err := g.Run(ctx, &out, args...)
	records := strings.Split(out.String(), "\x00")
	return slices.DeleteFunc(records, func(record string) bool { return record == "" }), err
}

// Run runs a command. stdout may be nil.
func (g Git) Run(ctx context.Context, stdout io.Writer, args ...string) error {
	settings := []string{
		"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=", // Run none of the repository's programs
		"-c", "core.splitIndex=false", "-c", "core.ignoreStat=false",
		"-c", "core.safecrlf=false", "-c", "core.quotePath=false", "-c", "core.longPaths=true",
		"-c", "submodule.recurse=false",
	}
	var stdin io.Reader
	if g.stdin != nil {
		stdin = g.stdin()
	}
	stderr := proc.NewTail(2 << 10)
	code, err := g.runner.Run(ctx, proc.Command{
		Path: g.program.Path, Args: slices.Concat(g.program.Args, settings, g.options, args), Dir: g.dir, Env: g.env,
		Stdin: stdin, Stdout: stdout, Stderr: stderr,
	})
	if err == nil && code != 0 {
		return &failure{command: args[0], message: strings.TrimSpace(stderr.String())}
	}
	return err
}

// Succeeds runs a command whose exit code is its answer.
func (g Git) Succeeds(ctx context.Context, args ...string) (bool, error) {
	err := g.Run(ctx, nil, args...)
	if Refused(err) {
		return false, nil
	}
	return err == nil, err
}

// Refused reports whether err comes from a command that ran and exited with an error.
func Refused(err error) bool {
	_, ok := errors.AsType[*failure](err)
	return ok
}

func (g Git) readingText(text string) Git {
	g.stdin = func() io.Reader { return strings.NewReader(text) }
	return g
}

// ReadingFrom gives a stream to one command.
func (g Git) ReadingFrom(r io.Reader) Git {
	g.stdin = func() io.Reader { return r }
	return g
}

// Dir returns the folder that commands run in.
func (g Git) Dir() string { return g.dir }

// Untracked lists the files, and nested repositories, that are not in the index.
func (g Git) Untracked(ctx context.Context, flags ...string) ([]string, error) {
	names, err := g.Paths(ctx, append([]string{"ls-files", "-z", "--others"}, flags...)...)
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, "/")
	}
	return names, err
}
