package run

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/session"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// settings says how a call differs from a plain one. The zero value is a plain call.
type settings struct {
	// aside keeps the call out of the agent's conversations, and fresh from continuing one unasked.
	aside, fresh bool
	// visiting is the change of an isolated run in whose worktree the call works.
	visiting *changes.Change
	// reviewing is the task whose folder a reviewer works in.
	reviewing *agent.Request
	// meter is that of the team or call that this one is part of.
	meter *meter
	// timeout bounds the whole call, from when it was asked, in place of each turn.
	timeout time.Duration
	asked   time.Time
}

// A call is what the agent that was called shares with its fallbacks: they answer under its checks and
// its budget.
type call struct {
	*Runner
	settings
	called *registry.Agent
	job    *job.Job
}

// jobOf returns the job that asks an agent and, if need be, its fallbacks.
func (r *Runner) jobOf(called *registry.Agent, req agent.Request, s settings) job.Spec {
	if req.Schema == nil {
		req.Schema = called.Entry.OutputSchema
	}
	s.meter = s.meter.under(called.Entry.Budget, called.Name)
	work := func(ctx context.Context, j *job.Job) (agent.Result, error) {
		ctx, cancel := s.withDeadline(ctx)
		defer cancel()
		c := call{Runner: r, settings: s, called: called, job: j}
		var candidates fallback
		for _, a := range append([]*registry.Agent{called}, called.Fallbacks...) {
			candidates = append(candidates, candidate{a.Name, c.asker(a)})
		}
		result, err := candidates.Ask(ctx, req, j.Emit)
		if s.meter.err() != nil && err == nil {
			j.Emit(agent.Note(`it finished, but has used up its "budget"`))
		}
		return result, err
	}
	return job.Spec{Agent: called.Name, Prompt: req.Prompt, Secrets: r.secrets(called), Work: work}
}

func (s settings) withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.timeout == 0 {
		return ctx, func() {}
	}
	return context.WithDeadlineCause(ctx, s.asked.Add(s.timeout), fmt.Errorf("timed out after %s and was stopped; give it a smaller task, or more time", s.timeout))
}

// asker completes a request for one agent, and passes it to that agent's chain.
func (c call) asker(a *registry.Agent) agent.Asker {
	return agent.AskerFunc(func(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
		req.ReadOnly = c.reviewing != nil
		if a != c.called && c.called.Provider.AskedForSandbox() {
			req.Within = &c.called.Rights
		}
		req, err := c.complete(a, req)
		if err != nil {
			return agent.Result{}, err
		}
		selector := c.selector(a, c.aside)
		if c.fresh {
			selector.AutoResume = 0
		}
		if c.reviewing != nil {
			req.Dir = c.reviewing.Dir
			req.Env = worktree.Environ(req.Env, req.Dir)
			selector.Place += " (review in " + req.Dir + ")"
		} else if c.visiting != nil {
			selector.Place += " (in " + c.visiting.Worktree.Path + ")"
		}
		next := func(held *session.Turn) agent.Asker { return c.chain(a, held, req.Schema != nil) }
		return conversation{sessions: c.sessions, selector: selector, next: next}.Ask(ctx, req, emit)
	})
}

// chain returns the wrappers of one agent that lie inside its conversation. It builds them from the inside out.
func (c call) chain(a *registry.Agent, held *session.Turn, hasSchema bool) agent.Asker {
	var next agent.Asker = agent.AskerFunc(func(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
		call, err := launchCall(a, req)
		if err != nil {
			return agent.Result{}, err
		}
		return c.pool.Ask(ctx, call, emit)
	})
	isolated := c.reviewing == nil && (a.Entry.Worktree || c.visiting != nil)
	writesInPlace := c.reviewing == nil && !isolated && a.Access != agent.ReadOnly
	edits := c.Changes.Watch(c.job.ID, a.Name, append([]string{a.Dir}, a.Entry.ResourceDirs...))
	if writesInPlace {
		next = checkpointed{edits: edits, next: next}
	}
	next = c.capped(a, next)
	next = process{slots: c.currentSlots(), timeout: max(c.timeout, timeoutOf(a)), next: next}
	next = c.briefed(a, next)
	next = turn{state: &held.State, resumes: a.Provider.Resumes(), secrets: c.secrets(a), next: next}
	if hasSchema {
		next = structured{next}
	}

	switch {
	case c.reviewing != nil:
		return next
	case c.visiting != nil && a.Access == agent.ReadOnly && c.called.Entry.Verify == nil:
		return visitor{tree: *c.visiting.Worktree, next: next}
	case c.visiting != nil:
		tree := new(c.visiting.Worktree)
		return workspace{call: c, agent: a, path: (*tree).Path, tree: tree, next: c.verified(&held.State, worktreeSite{c.opts.Runner, tree}, next)}
	case isolated:
		path := filepath.Join(worktree.Dir(c.opts.StateDir), held.ID)
		return workspace{call: c, agent: a, path: path, tree: &held.Worktree, next: c.verified(&held.State, worktreeSite{c.opts.Runner, &held.Worktree}, next)}
	}
	return inPlace{id: c.job.ID, state: &held.State, edits: edits, next: c.verified(&held.State, ownSite{c.Changes, edits, held.Unpassed}, next)}
}

// capped wraps next in whichever of the prices, the daily cap and the budgets are set.
func (c call) capped(a *registry.Agent, next agent.Asker) agent.Asker {
	cfg := c.opts.Registry.Snapshot().Config
	if len(cfg.Prices) > 0 {
		next = priced{priceOf: func(model string) (config.Price, bool) { return a.Price(cfg.Prices, model) }, next: next}
	}
	if cfg.Limits.Daily != (config.Budget{}) {
		next = daily{cap: cfg.Limits.Daily, spend: c.History.Spend, next: next}
	}
	if c.meter != nil {
		next = metered{meter: c.meter, next: next}
	}
	return next
}

// verified wraps next in the called entry's checks, if it has any.
func (c call) verified(state *session.State, where site, next agent.Asker) agent.Asker {
	settings := c.called.Entry.Verify
	if settings == nil {
		return next
	}
	v := verified{settings: *settings, site: where, run: c.check, next: next}
	if settings.Reviewer != "" {
		v.review = c.review
		v.addTask = func(prompt string) string { return state.AddTask(c.secrets(c.called).Mask(prompt)) }
	}
	return v
}
