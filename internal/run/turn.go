package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/launch"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/session"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// turn is what came of putting a call to one agent.
type turn struct {
	report         history.Report
	native         string
	mayHaveWritten bool
}

// converse takes one turn on the conversation that the call selects, and stores what it adds.
func (s *Service) converse(ctx context.Context, job *Job, c call) (t turn, err error) {
	if c.agent.Missing != nil {
		return turn{}, &providers.Failure{Cause: providers.CauseUnreachable, Message: c.agent.Missing.Error()}
	}
	if err := c.agent.CheckFolder(false); err != nil {
		return turn{}, err
	}
	conversation, err := s.sessions.Begin(ctx, s.selector(c))
	if err != nil {
		return turn{}, cmp.Or(context.Cause(ctx), err)
	}
	answered := false
	defer func() {
		if storeErr := s.settle(context.WithoutCancel(ctx), conversation, c, &t, answered, err); storeErr != nil {
			job.note("this conversation cannot be continued: " + storeErr.Error())
		}
	}()

	cutShort := s.occupy(ctx, job, c.agent, func(ctx context.Context) {
		t, err = s.isolated(ctx, job, c, conversation)
		answered = err == nil
	})
	if !answered {
		err = cmp.Or(cutShort, err)
	}
	return t, err
}

func (s *Service) selector(c call) session.Selector {
	place := c.agent.Provider.Name() + " in " + c.agent.Dir
	if c.agent.Entry.Worktree {
		place += " (worktree)"
	}
	if c.Aside {
		return session.Selector{Agent: c.agent.Name, Place: place}
	}
	selector := session.Selector{Agent: c.agent.Name, ID: c.SessionID, Reset: c.Reset, Place: place}
	// Under an agent, the latest conversation may be the very one that is waiting for this call.
	if s.opts.Lineage.Depth == 0 {
		selector.AutoResume = c.agent.Entry.ResumeSession
	}
	return selector
}

// settle ends the turn on a conversation. One that failed at its first turn is kept only if there
// is work to come back to, and is never continued unasked.
func (s *Service) settle(ctx context.Context, conversation *session.Turn, c call, t *turn, answered bool, failed error) error {
	var failure *providers.Failure
	refused := errors.As(failed, &failure)
	current := (answered || conversation.Continues()) && !c.Aside
	switch {
	case answered:
		secrets := s.secrets(c.agent)
		conversation.Record(secrets.Mask(c.Prompt), secrets.Mask(t.report.Answer), t.native, c.agent.Provider.Resumes())
	case refused && failure.Cause == providers.CauseUnknownSession:
		return conversation.Keep(ctx, false)
	case t.native != "" && (!refused || t.mayHaveWritten):
		conversation.Native = t.native
	case t.report.Worktree == nil && !conversation.Continues():
		return conversation.Drop(ctx)
	}
	if err := conversation.Keep(ctx, current); err != nil {
		return err
	}
	t.report.SessionID = conversation.ID
	return nil
}

func (s *Service) prompt(ctx context.Context, job *Job, c call, state session.State, place workspace) (turn, error) {
	launchCall, notes, err := s.launchCall(ctx, c, state, place.dir)
	job.note(notes...)
	if err != nil {
		return turn{}, err
	}
	if place.environ != nil {
		launchCall.Env = place.environ(launchCall.Env)
	}
	outcome := s.pool.Turn(ctx, launchCall, job.observe)
	t := turn{
		report: history.Report{Answer: outcome.Answer, Usage: outcome.Usage, Denied: outcome.Denied, ExitCode: outcome.ExitCode},
		native: outcome.Session, mayHaveWritten: outcome.MayHaveWritten,
	}
	if outcome.Truncated {
		job.note(cutNote(outcome.Answer))
	}
	if outcome.Failure != nil {
		t.report.Stderr = outcome.Stderr
		return t, outcome.Failure
	}
	return t, nil
}

func cutNote(kept string) string {
	return fmt.Sprintf("the output was too long, and was cut after %.0f MiB", float64(len(kept))/(1<<20))
}

// launchCall assembles all that the agent's CLI is given. A failed briefing is only a note.
func (s *Service) launchCall(ctx context.Context, c call, state session.State, dir string) (_ launch.Call, notes []string, err error) {
	req := providers.Request{
		Prompt: c.Prompt, Files: c.files, Model: c.Model, Dir: dir,
		Resume: state.Native, History: state.Replay, FailFast: c.failFast,
	}
	if req.Flags, err = c.agent.Flags(c.Flags); err != nil {
		return launch.Call{}, nil, err
	}
	if wanted := c.agent.Entry.Context; wanted != nil && s.opts.Briefer != nil && c.Prompt != "" {
		brief, warnings, err := s.opts.Briefer.Brief(ctx, c.Prompt, *wanted)
		if notes = warnings; err != nil {
			notes = append(notes, "it was not briefed from the team's knowledge: "+err.Error())
		} else if brief != "" {
			req.Prompt = brief + "\n\n" + req.Prompt
		}
	}
	env, err := s.environ(c.agent)
	return launch.Call{Agent: c.agent.Name, Provider: c.agent.Provider, Program: c.agent.Program, Env: env, Request: req}, notes, err
}
