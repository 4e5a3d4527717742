package proc

import (
	"context"
	"io"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// Process is a running program and everything that it starts.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.Reader // what was printed can still be read after Done, until Stop

	cmd     *exec.Cmd
	tree    *tree
	streams streams
	cancel  context.CancelCauseFunc
	done    chan struct{}

	exitCode int // like err, settled when done closes
	err      error
}

// Mark is the set of processes that a tree held at one moment.
type Mark struct{ held map[identity]bool }

// Done closes once the program has ended and the rest of its tree is gone.
func (p *Process) Done() <-chan struct{} { return p.done }

// ExitCode returns the program's exit code, or -1 before Done.
func (p *Process) ExitCode() int {
	select {
	case <-p.done:
		return p.exitCode
	default:
		return -1
	}
}

// Stop ends the tree, waits for it and releases the pipes. It may be repeated.
func (p *Process) Stop() {
	p.cancel(nil)
	<-p.done
	p.streams.closeCallerOutput()
}

// Mark notes the processes that the tree holds now.
func (p *Process) Mark() Mark {
	m := Mark{held: map[identity]bool{}}
	for _, member := range p.tree.members() {
		m.held[member.identity] = true
	}
	return m
}

// Prune ends the descendants that appeared since m, and waits for them.
func (p *Process) Prune(m Mark) {
	end(func() []entry {
		return slices.DeleteFunc(p.tree.members(), func(e entry) bool {
			return e.identity == p.tree.root || m.held[e.identity]
		})
	})
}

func (p *Process) launch(k *keeper, c Command, interactive bool) error {
	p.cmd = &exec.Cmd{Path: c.Path, Args: append([]string{c.Path}, c.Args...), Dir: c.Dir, Env: append([]string{}, c.Env...)}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{}
	if c.Attr != nil {
		*p.cmd.SysProcAttr = *c.Attr
	}
	p.streams.abort = p.cancel
	err := p.streams.connect(p.cmd, c, interactive)
	if err == nil {
		p.tree, err = k.start(p.cmd)
	}
	p.streams.closeChildEnds()
	if err != nil {
		_ = p.streams.finish() // nothing was written, so no writer failed
		p.streams.closeCallerOutput()
		return err
	}
	if interactive && c.Stdin == nil {
		p.Stdin = p.streams.input
	}
	if p.streams.callerOutput != nil {
		p.Stdout = closedAsEOF{p.streams.callerOutput}
	}
	p.streams.feed(c.Stdin)
	return nil
}

// supervise waits for the program or for ctx, then ends the tree.
func (p *Process) supervise(ctx context.Context) {
	exited := make(chan int, 1)
	go func() {
		_ = p.cmd.Wait() // the state says all that the error would
		p.tree.rootWaited()
		exited <- exitCodeOf(p.cmd)
	}()
	select {
	case p.exitCode = <-exited:
		p.tree.end()
	case <-ctx.Done():
		p.err = context.Cause(ctx)
		p.tree.end()
		select {
		case p.exitCode = <-exited:
		case <-time.After(killWait):
		}
	}
	p.tree.release()
	if err := p.streams.finish(); p.err == nil {
		p.err = err
	}
}

func exitCodeOf(cmd *exec.Cmd) int {
	if cmd.ProcessState == nil {
		return -1
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return cmd.ProcessState.ExitCode()
}
