package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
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

// call is a Request that has been checked against its agent.
type call struct {
	Request
	agent *registry.Agent
	files []providers.Attachment
	// failFast is set while another agent could still take over.
	failFast bool
}

// Ask starts a job that puts req to agent. It returns an error, and starts nothing, if the request
// is wrong or past a limit.
func (s *Service) Ask(agent *registry.Agent, req Request) (*Job, error) {
	c, err := check(agent, req)
	if err == nil {
		err = s.admit(1)
	}
	if err != nil {
		return nil, err
	}
	return s.startCall(s.life, c), nil
}

func check(agent *registry.Agent, req Request) (call, error) {
	req.SessionID, req.Model = strings.TrimSpace(req.SessionID), strings.TrimSpace(req.Model)
	if err := agent.Unavailable(); err != nil {
		return call{}, fmt.Errorf("%s is not available: %w", agent.Name, err)
	}
	switch {
	case agent.Provider == nil:
		return call{}, fmt.Errorf("%s is an ordinary program and takes no prompt; call its own tool", agent.Name)
	case req.Model != "" && !agent.Provider.TakesModel():
		return call{}, fmt.Errorf("%s has no way to choose a model; call it without one", agent.Name)
	}
	if err := cmp.Or(checkPrompt(req.Prompt), agent.CheckFolder(len(req.Files) > 0 && !req.AnyFile)); err != nil {
		return call{}, err
	}
	if _, err := agent.Flags(req.Flags); err != nil {
		return call{}, err
	}
	files, err := attach(agent, req)
	return call{Request: req, agent: agent, files: files}, err
}

func checkPrompt(prompt string) error {
	switch {
	case strings.TrimSpace(prompt) == "":
		return errors.New("the prompt is empty; say what the agent should do")
	case len(prompt) > MaxPrompt:
		return tooLarge("the prompt")
	}
	return nil
}

func tooLarge(what string) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB; send less, or name the files in the prompt for the agent to read", what, MaxPrompt>>20)
}

// startCall starts a call that has been admitted.
func (s *Service) startCall(parent context.Context, c call) *Job {
	return s.spawn(parent, task{
		agent: c.agent.Name, prompt: c.Prompt, secrets: s.secrets(append([]*registry.Agent{c.agent}, c.agent.Fallbacks...)...),
		work: func(ctx context.Context, job *Job) (history.Report, error) {
			defer s.dismiss()
			return s.answer(ctx, job, c)
		},
	})
}

// secrets returns the keys that the agents' processes are given, and so might print.
func (s *Service) secrets(agents ...*registry.Agent) secret.Values {
	var values secret.Values
	for _, agent := range agents {
		env, _ := agent.Entry.Environ(s.opts.Env) // an agent whose environment fails never starts
		values = append(values, secret.FromEnv(env)...)
	}
	return values
}

// answer asks the agent and then, while that is safe and could help, each of its fallbacks.
func (s *Service) answer(ctx context.Context, job *Job, c call) (history.Report, error) {
	fallbacks := c.agent.Fallbacks
	if c.SessionID != "" && !c.Reset {
		fallbacks = nil // no other agent knows the conversation
	}
	for first := c.agent; ; fallbacks = fallbacks[1:] {
		c.failFast = len(fallbacks) > 0
		t, err := s.converse(ctx, job, c)
		if c.agent != first {
			t.report.AnsweredBy = c.agent.Name
		}
		var failure *providers.Failure
		if len(fallbacks) == 0 || !errors.As(err, &failure) || !anotherCouldAnswer(failure.Cause) {
			return t.report, err
		}
		if t.mayHaveWritten {
			job.note("no fallback was tried, because " + c.agent.Name + " may already have changed files")
			return t.report, err
		}
		next := fallbacks[0]
		job.note(fmt.Sprintf("%s failed, so %s was asked: %v", c.agent.Name, next.Name, err))
		job.step("falling back to " + next.Name)
		c = call{Request: Request{Prompt: c.Prompt}, agent: next, files: c.files}
	}
}

func anotherCouldAnswer(cause providers.Cause) bool {
	return cause == providers.CauseSignIn || cause == providers.CauseRateLimit || cause == providers.CauseUnreachable
}
