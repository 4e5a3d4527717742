package run

import (
	"context"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
)

// fallback asks its first candidate and then, while that is safe and could help, each of the others.
type fallback []candidate

type candidate struct {
	name string
	agent.Asker
}

func (f fallback) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
	if req.Session != "" && !req.Reset {
		f = f[:1] // no other agent knows the conversation
	}
	var spent agent.Usage
	for i := 0; ; i++ {
		req.FailFast = i < len(f)-1
		result, err := f[i].Ask(ctx, req, emit)
		spent = spent.Plus(result.Usage)
		result.Usage = spent
		if i > 0 {
			result.AnsweredBy = f[i].name
		}
		if !req.FailFast || !anotherCouldAnswer(err) {
			return result, err
		}
		if result.MayHaveWritten {
			emit(agent.Note("no fallback was tried, because %s may already have changed files", f[i].name))
			return result, err
		}
		emit(agent.Note("%s failed, so %s was asked: %v", f[i].name, f[i+1].name, err))
		emit(agent.Step("falling back to %s", f[i+1].name))
		// The model and the flags were meant for the first agent.
		req = agent.Request{Prompt: req.Prompt, Files: req.Files, Reset: req.Reset, Schema: req.Schema}
	}
}

func anotherCouldAnswer(err error) bool {
	return slices.Contains([]agent.Cause{agent.CauseSignIn, agent.CauseRateLimit, agent.CauseUnreachable}, agent.CauseOf(err))
}
