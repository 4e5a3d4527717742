package run

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/session"
)

// turn gives the CLI the conversation so far, by its own id or as a replay, and records the new
// exchange in the conversation's state.
type turn struct {
	state *session.State
	// resumes reports that the CLI is sure to continue a conversation by its own id.
	resumes bool
	// secrets holds the keys that must not be stored.
	secrets secret.Values
	next    agent.Asker
}

func (t turn) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
	req.Session, req.History = t.state.Native, t.state.History()
	if req.Session == "" && len(t.state.Forgotten) > 0 {
		emit(agent.Note("there was no room to replay the earlier files %s; attach them again if they matter", strings.Join(t.state.Forgotten, ", ")))
	}
	result, err := t.next.Ask(ctx, req, emit)
	if err == nil {
		t.record(req, result)
		return result, nil
	}
	// A turn that was stopped, cut off or had begun to write is worth coming back to. One that was
	// refused outright is not.
	failure, refused := errors.AsType[*agent.Failure](err)
	hasWork := !refused || result.MayHaveWritten || result.Text != ""
	switch {
	case refused && failure.Cause == agent.CauseUnknownSession:
		t.state.Lost = true
	case result.Session != "" && (hasWork || req.Session != ""):
		t.state.Native = result.Session
	}
	return result, err
}

func (t turn) record(req agent.Request, result agent.Result) {
	t.state.Exchanges++
	t.state.Native = cmp.Or(result.Session, t.state.Native)
	if t.state.Native != "" && t.resumes {
		t.state.Replay = nil
		return
	}
	exchange := agent.Exchange{Prompt: t.secrets.Mask(req.Prompt), Answer: t.secrets.Mask(result.Text)}
	if result.More != nil {
		exchange.Answer = t.secrets.MaskExcerpt(result.Text + cut.Gap)
	}
	for _, f := range req.Files {
		if f.ImageType == "" {
			f.Data = []byte(t.secrets.Mask(string(f.Data)))
		}
		exchange.Files = append(exchange.Files, f)
	}
	t.state.Remember(exchange)
}
