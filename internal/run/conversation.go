package run

import (
	"cmp"
	"context"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/session"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// conversation holds the conversation that a request selects for the length of one turn, and stores
// what the turn adds. Its sessions are our own ids, which serve every CLI alike.
type conversation struct {
	sessions *session.Store
	// selector lacks only the request's own choice.
	selector session.Selector
	// next returns the Asker that takes the turn. That may change the conversation's state.
	next func(*session.Turn) agent.Asker
}

func (r *Runner) selector(a *registry.Agent, aside bool) session.Selector {
	selector := session.Selector{Agent: a.Name, Place: a.Provider.Name() + " in " + a.Dir, Nested: r.opts.Lineage.Depth > 0, Aside: aside}
	if a.Entry.Worktree {
		selector.Place += " (worktree)"
	}
	if !selector.Nested && !aside {
		selector.AutoResume = a.Entry.ResumeSession
	}
	return selector
}

func (c conversation) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (result agent.Result, err error) {
	c.selector.ID, c.selector.Reset = req.Session, req.Reset
	held, err := c.sessions.Begin(ctx, c.selector, func(id string) { emit(agent.Event{Kind: agent.KindSession, Text: id}) })
	if err != nil {
		return agent.Result{}, cmp.Or(context.Cause(ctx), err)
	}
	exchanges := held.Exchanges
	// This is deferred so that a panic, too, frees the conversation.
	defer func() {
		var storeErr error
		result.Session, storeErr = c.end(context.WithoutCancel(ctx), held, held.Exchanges > exchanges, result.Worktree != nil)
		if storeErr != nil {
			emit(agent.Note("this conversation cannot be continued: %v", storeErr))
		}
	}()
	return c.next(held).Ask(ctx, req, emit)
}

// end ends the turn, and returns the conversation's id if that can be continued. One that failed at
// its first turn is kept only if there is work to come back to, and is never continued unasked.
func (c conversation) end(ctx context.Context, held *session.Turn, answered, leftChanges bool) (string, error) {
	if held.Lost {
		return "", held.Keep(ctx, false)
	}
	established := answered || held.Continues()
	if !established && !leftChanges && held.Native == "" {
		return "", held.Drop(ctx)
	}
	if err := held.Keep(ctx, established && !c.selector.Aside); err != nil {
		return "", err
	}
	return held.ID, nil
}
