// Package proc starts programs and makes sure that nothing they start outlives
// them: not when they end, are cancelled, or this process is killed.
//
// On Unix a run's processes are recognised by descent, by session, and by the variable AGENT_FACTORY_RUNS.
// On Linux they also inherit a marker in a resource limit, which stays with a daemon that forks twice and
// empties its environment. The server adopts such orphans, so a run that left none costs one look at its
// own children. Any other run, each turn of a warm process, and every run on a kernel without
// /proc/PID/task/TID/children ends with a scan of /proc. A reaper, which starts with the first run, waits
// in a session of its own and is restarted if it dies, ends them if the server is killed.
//
// On Windows a program joins a job object before it runs, and the system closes that with the server.
//
// Runs, turns and scratch folders name the server that holds them, and are given up only when it has
// ended. On Linux a server also locks one byte of servers.lock in the state folder, so that this holds
// between containers. Where the lock cannot be read, such a server is presumed alive.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

// ErrClosed is the error of a run that Close ended or that came after it.
var ErrClosed = errors.New("the server is shutting down")

// Command is a program to run. No shell is involved.
type Command struct {
	Path string   // not looked up on PATH
	Args []string // without the program's own name
	Dir  string
	Env  []string // complete: nil is an empty environment

	// Stdin is copied to the program, whose input closes at EOF. A Read that
	// is still blocked when the program ends is abandoned.
	Stdin io.Reader
	// An *os.File is handed to the program as it is. One writer may serve as
	// both. After a writer's first error the rest of its output is dropped.
	Stdout, Stderr io.Writer
	// ExitsUnflushed is for a program that drops whatever a full pipe has not
	// taken when it exits, as Node does. Its Stdout then goes through a file.
	ExitsUnflushed bool
	// Attr gives the program namespaces of its own, on Linux. It may be nil.
	Attr *syscall.SysProcAttr
}

// Runner owns the processes that it starts. It is safe for concurrent use.
// On Linux it also waits for any other child of this process that is in another
// session, so start no such child by other means.
type Runner struct {
	mu     sync.Mutex
	closed bool
	keeper keeper
	live   map[*Process]struct{}
}

// NewRunner returns a Runner that has started nothing yet.
func NewRunner() *Runner {
	return &Runner{live: map[*Process]struct{}{}}
}

// Run runs c to its end. When it returns, the whole process tree is gone and
// c's writers are finished with. A non-zero exit is no error; a signal gives
// 128 plus its number. If ctx ends first, the error is context.Cause(ctx).
func (r *Runner) Run(ctx context.Context, c Command) (exitCode int, err error) {
	if ctx.Err() != nil {
		return -1, context.Cause(ctx)
	}
	p, err := r.start(ctx, c, false)
	if err != nil {
		return -1, err
	}
	<-p.done
	return p.exitCode, p.err
}

// Start starts a long-lived process. Where c has no Stdin or no Stdout, the
// Process has a pipe in its place. The caller must Stop it in the end.
func (r *Runner) Start(c Command) (*Process, error) {
	return r.start(context.Background(), c, true)
}

// Close ends every process tree and the reaper, and waits for them.
func (r *Runner) Close() {
	r.mu.Lock()
	r.closed = true
	live := make([]*Process, 0, len(r.live))
	for p := range r.live {
		p.cancel(ErrClosed)
		live = append(live, p)
	}
	r.mu.Unlock()
	for _, p := range live {
		<-p.done
	}
	r.keeper.close()
}

func (r *Runner) start(ctx context.Context, c Command, interactive bool) (*Process, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	p := &Process{cancel: cancel, done: make(chan struct{}), exitCode: -1}
	r.mu.Lock()
	if r.closed {
		r.mu.Unlock()
		cancel(nil)
		return nil, ErrClosed
	}
	r.live[p] = struct{}{}
	r.mu.Unlock()
	finish := func() {
		cancel(nil)
		r.mu.Lock()
		delete(r.live, p)
		r.mu.Unlock()
		close(p.done)
	}

	if err := p.launch(&r.keeper, c, interactive); err != nil {
		finish()
		return nil, startError(c, err)
	}
	go func() {
		defer finish()
		p.supervise(ctx)
	}()
	return p, nil
}

// startError tells apart the three things that the system reports alike as
// "no such file": the folder, the program and its interpreter.
func startError(c Command, err error) error {
	if c.Dir != "" {
		if info, statErr := os.Stat(c.Dir); statErr != nil || !info.IsDir() {
			return fmt.Errorf("cannot start %s: its working folder %s does not exist", c.Path, c.Dir)
		}
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == c.Path {
		err = pathErr.Err
	}
	if _, statErr := os.Stat(c.Path); statErr == nil && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot start %s: the interpreter that it names is not installed", c.Path)
	}
	return fmt.Errorf("cannot start %s: %w", c.Path, err)
}
