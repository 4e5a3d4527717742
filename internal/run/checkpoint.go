package run

import (
	"context"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/session"
)

// checkpointed takes checkpoints around each turn of an agent that may write in place. It sits inside
// the process slot, so that what happens while a call waits is no part of its change.
type checkpointed struct {
	edits *changes.Edits
	next  agent.Asker
}

func (c checkpointed) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (result agent.Result, err error) {
	c.edits.Around(ctx, func() { result, err = c.next.Ask(ctx, req, emit) })
	return result, err
}

// inPlace is the workspace of an agent that works in the user's own files. It reports what all the
// turns of a call changed there.
type inPlace struct {
	id    string
	state *session.State
	edits *changes.Edits
	next  agent.Asker
}

func (p inPlace) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
	result, err := p.next.Ask(ctx, req, emit)
	result.Changed = report(ctx, p.edits, emit)
	result.MayHaveWritten = result.MayHaveWritten || len(result.Changed) > 0
	if err == nil {
		p.state.Unpassed = nil
	} else if len(result.Changed) > 0 {
		p.state.Unpassed = append(p.state.Unpassed, p.id)
	}
	return result, err
}

// report returns the files that a run changed, and emits what else its caller must know of them.
func report(ctx context.Context, edits *changes.Edits, emit func(agent.Event)) []string {
	changed, notes := edits.Report(context.WithoutCancel(ctx))
	for _, note := range notes {
		emit(agent.Note("%s", note))
	}
	return changed
}
