package discover

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

const (
	maxPage      = 1 << 20
	probeTimeout = 10 * time.Second
	// sizeCheckInterval is how often a probe's output is measured while it runs.
	sizeCheckInterval = 10 * time.Millisecond
)

// errSlow is wrapped by the error of a probe that ran out of time.
var errSlow = errors.New("did not finish")

// output is what one probe printed.
type output struct {
	command        string
	stdout, stderr string
	exitCode       int
}

// run starts the program in an empty folder, with no input. Its stdout is a
// file, because a Node program that exits early cuts short what it wrote to a pipe.
func (pr *Prober) run(ctx context.Context, p Program, env, args []string) (output, error) {
	select {
	case pr.slots <- struct{}{}:
		defer func() { <-pr.slots }()
	case <-ctx.Done():
		return output{}, context.Cause(ctx)
	}
	out := output{command: p.commandLine(args)}
	scratch, stdout, err := newScratch()
	if err != nil {
		return output{}, fmt.Errorf("%s needs a temporary folder: %w", out.command, err)
	}
	defer func() {
		_ = stdout.Close()
		_ = os.RemoveAll(filepath.Dir(scratch))
	}()

	stderr := proc.NewHead(maxPage)
	tooLong := fmt.Errorf("%s printed more than the %d MiB that a help page may have", out.command, maxPage>>20)
	overflowed := func() bool {
		info, err := stdout.Stat()
		return stderr.Truncated() || (err == nil && info.Size() > maxPage)
	}
	ctx, stop := context.WithTimeoutCause(ctx, pr.timeout, fmt.Errorf("%s %w within %s", out.command, errSlow, pr.timeout))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		ticks := time.Tick(sizeCheckInterval)
		for ctx.Err() == nil && !overflowed() {
			<-ticks
		}
		cancel(tooLong)
	}()

	out.exitCode, err = pr.runner.Run(ctx, proc.Command{
		Path: p.Path, Args: slices.Concat(p.anchoredArgs(), args),
		Dir: scratch, Env: probeEnviron(p.Environ(env), scratch),
		Stdout: stdout, Stderr: stderr,
	})
	if err != nil {
		return output{}, err
	}
	if overflowed() {
		return output{}, tooLong
	}
	text, err := io.ReadAll(io.NewSectionReader(stdout, 0, maxPage))
	if err != nil {
		return output{}, fmt.Errorf("read the output of %s: %w", out.command, err)
	}
	out.stdout, out.stderr = string(text), stderr.String()
	return out, nil
}

// newScratch makes an empty folder and an output file in one temporary folder.
func newScratch() (dir string, stdout *os.File, err error) {
	parent, err := os.MkdirTemp("", "agent-factory-probe-")
	if err != nil {
		return "", nil, err
	}
	dir = filepath.Join(parent, "empty")
	err = os.Mkdir(dir, 0o700)
	if err == nil {
		stdout, err = os.Create(filepath.Join(parent, "stdout"))
	}
	if err != nil {
		_ = os.RemoveAll(parent)
	}
	return dir, stdout, err
}

// probeEnviron makes a page the same for every user, and keeps it out of
// pagers and browsers.
func probeEnviron(env []string, dir string) []string {
	locale := utf8Locale()
	e := environment{vars: env, windows: runtime.GOOS == "windows"}
	e = e.without("DISPLAY", "WAYLAND_DISPLAY", "FORCE_COLOR", "CLICOLOR_FORCE", "MANOPT")
	return append(e.vars,
		"PWD="+dir, "LC_ALL="+locale, "LANG="+locale, "LANGUAGE=en", "PYTHONIOENCODING=utf-8",
		"TERM=dumb", "NO_COLOR=1", "COLUMNS=160", "MANWIDTH=160",
		"PAGER=cat", "MANPAGER=cat", "BROWSER=false",
		// On Windows, git shows a subcommand's help in the browser whatever BROWSER says.
		"GIT_PAGER=cat", "GIT_CONFIG_PARAMETERS='help.format=man'",
	)
}
