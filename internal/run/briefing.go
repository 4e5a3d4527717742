package run

import (
	"context"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// Briefer finds the team knowledge that bears on a prompt. The notes stay with the result.
type Briefer interface {
	Brief(ctx context.Context, prompt string, c config.Context) (text string, notes []string, err error)
}

// briefing puts the team's knowledge ahead of the prompt. A failure to find it is only a note.
type briefing struct {
	briefer Briefer
	wanted  config.Context
	next    agent.Asker
}

// briefed wraps next in a briefing, if the agent asks for one.
func (r *Runner) briefed(a *registry.Agent, next agent.Asker) agent.Asker {
	if a.Entry.Context == nil || r.opts.Briefer == nil {
		return next
	}
	return briefing{briefer: r.opts.Briefer, wanted: *a.Entry.Context, next: next}
}

func (b briefing) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
	brief, notes, err := b.briefer.Brief(ctx, req.Prompt, b.wanted)
	for _, note := range notes {
		emit(agent.Note("%s", note))
	}
	if err != nil {
		emit(agent.Note("it was not briefed from the team's knowledge: %v", err))
	} else if brief != "" {
		req.Prompt = brief + "\n\n" + req.Prompt
	}
	return b.next.Ask(ctx, req, emit)
}
