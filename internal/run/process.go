package run

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

const defaultTimeout = 30 * time.Minute

func timeoutOf(a *registry.Agent) time.Duration { return cmp.Or(a.Entry.Timeout, defaultTimeout) }

// slots holds a token for each running process. Nothing holds one slot while it waits for another.
type slots chan struct{}

// hold waits for a slot and calls work under the timeout, which starts only then. If the wait or the
// work was cut short, the error is the cause of that.
func (s slots) hold(ctx context.Context, timeout time.Duration, emit func(agent.Event), work func(context.Context) error) error {
	select {
	case s <- struct{}{}:
	default:
		emit(agent.Step("waiting for one of the running agents to finish"))
		select {
		case s <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	defer func() { <-s }()

	timedOut := fmt.Errorf(`timed out after %s and was stopped; give it a smaller task, or raise its "timeout"`, timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timedOut)
	defer cancel()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := work(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// process asks next while it holds a slot, under the agent's timeout.
type process struct {
	slots   slots
	timeout time.Duration
	next    agent.Asker
}

func (p process) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (result agent.Result, err error) {
	err = p.slots.hold(ctx, p.timeout, emit, func(ctx context.Context) (err error) {
		result, err = p.next.Ask(ctx, req, emit)
		return err
	})
	return result, err
}
