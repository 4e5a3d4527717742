package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// Request is a prompt for an agent.
type Request struct {
	Prompt    string   `json:"prompt"`
	Model     string   `json:"model"`
	SessionID string   `json:"sessionId"`
	Reset     bool     `json:"session_reset"`
	Files     []string `json:"files"`
	// Flags holds the values of the agent's exposed flags.
	Flags map[string]any `json:"-"`
	// AnyFile lets Files lie outside the agent's folders. It is for a person, never for a model.
	AnyFile bool `json:"-"`
	// Aside keeps the call out of the agent's conversations.
	Aside bool `json:"-"`
}

// Ask starts a job that puts req to an agent. It returns an error, and starts nothing, if the
// request is wrong or past a limit.
func (r *Runner) Ask(a *registry.Agent, req Request) (*job.Job, error) {
	checked, err := check(a, req)
	if err != nil {
		return nil, err
	}
	return r.start(r.jobOf(a, checked, req.Aside))
}

// jobOf returns the job that asks an agent and, if need be, its fallbacks.
func (r *Runner) jobOf(a *registry.Agent, req agent.Request, aside bool) job.Spec {
	var candidates fallback
	for _, a := range append([]*registry.Agent{a}, a.Fallbacks...) {
		ask := func(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
			req, err := r.complete(a, req)
			if err != nil {
				return agent.Result{}, err
			}
			return r.chain(a, aside).Ask(ctx, req, emit)
		}
		candidates = append(candidates, candidate{a.Name, agent.AskerFunc(ask)})
	}
	return job.Spec{Agent: a.Name, Prompt: req.Prompt, Secrets: r.secrets(a), Work: func(ctx context.Context, j *job.Job) (agent.Result, error) {
		return candidates.Ask(ctx, req, j.Emit)
	}}
}

// check turns a caller's request into one that the agent can take.
func check(a *registry.Agent, req Request) (agent.Request, error) {
	checked := agent.Request{Prompt: req.Prompt, Model: strings.TrimSpace(req.Model), Session: strings.TrimSpace(req.SessionID), Reset: req.Reset}
	if err := a.Unavailable(); err != nil {
		return checked, fmt.Errorf("%s is not available: %w", a.Name, err)
	}
	switch {
	case a.Provider == nil:
		return checked, fmt.Errorf("%s is an ordinary program and takes no prompt; call its own tool", a.Name)
	case checked.Model != "" && !a.Provider.TakesModel():
		return checked, fmt.Errorf("%s has no way to choose a model; call it without one", a.Name)
	}
	err := cmp.Or(checkPrompt(req.Prompt), a.CheckFolder(len(req.Files) > 0 && !req.AnyFile))
	if err != nil {
		return checked, err
	}
	if checked.Flags, err = a.Flags(req.Flags); err != nil {
		return checked, err
	}
	checked.Files, err = attach(a, req)
	return checked, err
}

func checkPrompt(prompt string) error {
	switch {
	case strings.TrimSpace(prompt) == "":
		return errors.New("the prompt is empty; say what the agent should do")
	case len(prompt) > agent.MaxPrompt:
		return tooLarge("the prompt")
	}
	return nil
}

func tooLarge(what string) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB; send less, or name the files in the prompt for the agent to read", what, agent.MaxPrompt>>20)
}
