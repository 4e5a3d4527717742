package launch

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

const (
	// greetingLimit is generous, since a wrapper such as npx may have to download the CLI first.
	greetingLimit = 2 * time.Minute
	// exitLimit is how long a process gets to save its conversation and exit by itself.
	exitLimit = time.Second
)

// linked is an agent process that takes many turns, one at a time.
type linked struct {
	process *proc.Process
	link    *providers.Link
	host    providers.Host
	stop    func()

	instructions, settings stamp
	fenceHolds             func() bool
	// mark holds the processes that belong to the CLI itself rather than to a turn.
	mark proc.Mark
	// hasMovedOn is about the conversation that the process holds. It is nil while that is empty.
	hasMovedOn func() bool
}

// processState is the state in which a turn leaves its process.
type processState int

const (
	// reusable means that the process still runs, and can take another turn.
	reusable processState = iota
	ended
	// endedUnused means that the turn never reached the model, so that another process may take it.
	endedUnused
)

// identity is equal for calls that one process can serve: those with the same program, persona,
// rights, model, folder and environment.
func (l *Launcher) identity(c Call) (string, error) {
	host := l.host(c)
	host.Scratch = l.scratchRoot
	plan, err := c.Turn.Template().LinkPlan(host)
	if err != nil {
		return "", err
	}
	req := c.Turn.Request()
	sum := sha256.New()
	fmt.Fprintf(sum, "%#v %q %q %q %q %q", plan, c.Program.Path, c.Program.Args, c.Program.Fingerprint(), req.Dir, slices.Sorted(slices.Values(req.Env)))
	return string(sum.Sum(nil)), nil
}

// start starts a process for calls like c, and readies it without a model request: with c's conversation
// if it has one, and else with an empty one.
func (l *Launcher) start(ctx context.Context, c Call) (*linked, error) {
	var hasMovedOn func() bool
	if session := c.Turn.Request().Session; session != "" {
		hasMovedOn = c.Turn.Watch(l.host(c), session)
	}
	r, err := l.open(ctx, c)
	if err != nil {
		return nil, err
	}
	if hasMovedOn != nil {
		r.hasMovedOn, r.mark = hasMovedOn, r.process.Mark()
	} else if err := r.Prepare(ctx); err != nil {
		return nil, err
	}
	r.settings.take()
	return r, nil
}

// open starts a process and greets it.
func (l *Launcher) open(ctx context.Context, c Call) (*linked, error) {
	host := l.host(c)
	host.Port, host.Password = freePort(), rand.Text()
	plan, err := c.Turn.LinkPlan(host)
	if err != nil {
		return nil, err
	}
	confined, err := l.prepare(c, host, plan)
	if err != nil {
		return nil, err
	}
	command, cleanUp := confined.Command, confined.CleanUp
	host.Remedy = confined.Remedy
	link, greeting := c.Turn.NewLink(host)
	r := &linked{link: link, host: host, fenceHolds: confined.holds}
	r.instructions.paths, r.settings.paths = c.Turn.StartupFiles(host)
	r.instructions.take()

	command.Stderr = r.link.Stderr()
	if r.process, err = l.runner.Start(command); err != nil {
		cleanUp()
		return nil, notStarted(c, err)
	}
	r.stop = sync.OnceFunc(func() {
		r.process.Stop()
		cleanUp()
	})
	err = r.within(ctx, func(ctx context.Context) error { return r.link.Open(ctx, plan.Args, r.process.Stdin, r.process.Stdout) })
	if err != nil {
		printed, failure := greeting.Result(r.exitCode(ctx, err))
		r.stop()
		if failure == nil {
			failure = fmt.Errorf("it printed: %.500s", printed.Text)
		}
		return nil, &agent.Failure{
			Cause:   cmp.Or(agent.CauseOf(failure), agent.CauseUnreachable),
			Message: fmt.Sprintf("%s did not answer the protocol's greeting as it must; check its command and args.\n%v", c.Turn.Provider().Name(), failure),
		}
	}
	return r, nil
}

// freePort returns a port that was free a moment ago, or 0, which leaves the choice to the CLI.
func freePort() int {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// within runs a step that needs no model. The process is stopped if ctx ends or the step takes too long.
func (r *linked) within(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, greetingLimit)
	defer cancel()
	defer context.AfterFunc(ctx, r.stop)()
	return cmp.Or(step(ctx), ctx.Err())
}

// Prepare readies an empty conversation. After an error the process is gone.
func (r *linked) Prepare(ctx context.Context) error {
	if err := r.within(ctx, r.link.Prepare); err != nil {
		r.stop()
		return err
	}
	r.mark, r.hasMovedOn = r.process.Mark(), nil
	return nil
}

// IsCurrent reports whether the conversation that the process holds has gone on nowhere else.
func (r *linked) IsCurrent() bool { return r.hasMovedOn != nil && !r.hasMovedOn() }

// Usable reports whether the process still runs, and the files that it read at its start are unchanged.
func (r *linked) Usable() bool {
	select {
	case <-r.process.Done():
		return false
	default:
		return !r.instructions.changed() && !r.settings.changed() && r.fenceHolds()
	}
}

// Stop ends the process tree and removes its files. It may be repeated.
func (r *linked) Stop() { r.stop() }

// Turn carries out a turn. Nothing that the turn started outlives it.
func (r *linked) Turn(ctx context.Context, turn *providers.Turn, emit func(agent.Event)) (agent.Result, processState, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	recording := turn.Record(r.host, emit, stop)
	// The link returns soon after ctx ends, unless it is stuck writing to the process.
	keep := context.AfterFunc(ctx, func() { time.AfterFunc(providers.CancelLimit, r.stop) })
	linkErr := r.link.Turn(ctx, recording)

	var leftState bool
	recording.Update(func() { leftState = recording.Tools.MayHaveLeftState() })
	if keep() && linkErr == nil && !leftState {
		r.process.Prune(r.mark)
		result, err := recording.Result(nil)
		if turn.Route().HoldsOne {
			r.hasMovedOn = turn.Watch(r.host, result.Session)
		}
		return result, reusable, err
	}

	code := r.exitCode(ctx, linkErr)
	r.stop()
	result, err := recording.Result(code)
	if linkErr != nil && err == nil && ctx.Err() == nil {
		err = &agent.Failure{Message: turn.Provider().Name() + " exited before the turn was over; ask again"}
	}
	if !errors.Is(linkErr, providers.ErrNotSent) || ctx.Err() != nil {
		return result, ended, err
	}
	result.MayHaveWritten = false
	if agent.CauseOf(err) == agent.CauseOther {
		err = &agent.Failure{Message: linkErr.Error()}
	}
	return result, endedUnused, err
}

// exitCode lets the process end by itself, and returns its code if that tells why a step failed.
func (r *linked) exitCode(ctx context.Context, failure error) *int {
	_ = r.process.Stdin.Close()
	select {
	case <-r.process.Done():
		if code := r.process.ExitCode(); failure != nil && ctx.Err() == nil {
			return &code
		}
	case <-ctx.Done():
	case <-time.After(exitLimit):
	}
	return nil
}

// linkOnce carries out a turn that needs a link in a process of its own.
func (l *Launcher) linkOnce(ctx context.Context, c Call, emit func(agent.Event)) (agent.Result, error) {
	r, err := l.open(ctx, c)
	if err != nil {
		return agent.Result{}, err
	}
	defer r.Stop()
	result, _, err := r.Turn(ctx, c.Turn, emit)
	return result, err
}
