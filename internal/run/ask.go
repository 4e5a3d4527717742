package run

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// Task is what a caller asks of an agent or of a team.
type Task struct {
	Prompt string   `json:"prompt"`
	Files  []string `json:"files"`
	// Diff names changes of the repository to attach.
	Diff string `json:"diff"`
	// Worktree is the id of an isolated run in whose files to work.
	Worktree string `json:"worktree"`

	// AnyFile lets Files lie outside the agent's folders. It is for a person, never for a model.
	AnyFile bool `json:"-"`
	// Schema takes the place of the agent's outputSchema.
	Schema json.RawMessage `json:"-"`
	// Timeout bounds the whole call.
	Timeout time.Duration `json:"-"`
}

// Request is a task for one agent.
type Request struct {
	Task
	Model     string `json:"model"`
	SessionID string `json:"sessionId"`
	Reset     bool   `json:"session_reset"`
	// Flags holds the values of the agent's exposed flags.
	Flags map[string]any `json:"-"`
	// Aside keeps the call out of the agent's conversations.
	Aside bool `json:"-"`
}

// Ask starts a job that puts req to an agent. It returns an error, and starts nothing, if the
// request is wrong or past a limit.
func (r *Runner) Ask(ctx context.Context, a *registry.Agent, req Request) (*job.Job, error) {
	visiting, err := r.visit(ctx, req.Worktree)
	if err != nil {
		return nil, err
	}
	checked, err := r.checkRequest(ctx, a, req, visiting)
	if err != nil {
		return nil, err
	}
	return r.start(r.jobOf(a, checked, settings{aside: req.Aside, visiting: visiting, timeout: req.Timeout, asked: time.Now()}))
}

// checkRequest turns a caller's request into one that the agent can take.
func (r *Runner) checkRequest(ctx context.Context, a *registry.Agent, req Request, visiting *changes.Change) (agent.Request, error) {
	checked := agent.Request{
		Prompt: req.Prompt, Model: strings.TrimSpace(req.Model), Session: strings.TrimSpace(req.SessionID), Reset: req.Reset, Schema: req.Schema,
	}
	if err := a.Unavailable(); err != nil {
		return checked, fmt.Errorf("%s is not available: %w", a.Name, err)
	}
	switch {
	case a.Provider == nil:
		return checked, fmt.Errorf("%s is an ordinary program and takes no prompt; call its own tool", a.Name)
	case checked.Model != "" && !a.Provider.TakesModel():
		return checked, fmt.Errorf("%s has no way to choose a model; call it without one", a.Name)
	}
	cfg := r.opts.Registry.Snapshot().Config
	readsFiles := (len(req.Files) > 0 || req.Diff != "") && !req.AnyFile
	err := cmp.Or(checkPrompt(req.Prompt), a.CheckFolder(readsFiles),
		a.CheckMeasurable(a.Entry.Budget, cfg.Prices, checked.Model), a.CheckMeasurable(cfg.Limits.Daily, cfg.Prices, checked.Model))
	if err != nil {
		return checked, err
	}
	if checked.Flags, err = a.Flags(req.Flags); err != nil {
		return checked, err
	}
	checked.Files, err = r.attachments(ctx, a, req, visiting)
	return checked, err
}

// attachments reads the request's files and its diff.
func (r *Runner) attachments(ctx context.Context, a *registry.Agent, req Request, visiting *changes.Change) ([]agent.File, error) {
	where := *a
	if visiting != nil {
		where.Dir = visiting.Worktree.DirFor(a.Dir)
	}
	files, err := attach(&where, req)
	wanted := strings.TrimSpace(req.Diff)
	if err != nil || wanted == "" {
		return files, err
	}
	room := agent.MaxPrompt - len(req.Prompt)
	for _, f := range files {
		room -= len(f.Data)
	}
	var diff agent.File
	if visiting != nil && strings.EqualFold(wanted, "working") {
		diff, err = r.diffOfRun(ctx, *visiting, room)
	} else {
		diff, err = r.diffOf(ctx, a.Dir, wanted, room, secret.FilesOf(r.opts.Env, a.Rights.NamedPaths()).Has)
	}
	if err != nil {
		return nil, fmt.Errorf("diff: %w", err)
	}
	return append(files, diff), nil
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
