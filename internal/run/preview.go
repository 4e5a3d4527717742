package run

import (
	"context"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/launch"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/session"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// Preview returns what Ask would start, with secrets masked, and starts nothing.
func (r *Runner) Preview(ctx context.Context, a *registry.Agent, asked Request) (launch.Preview, error) {
	req, err := r.checkRequest(ctx, a, asked, nil)
	if err == nil {
		req, err = r.complete(a, req)
	}
	if err != nil {
		return launch.Preview{}, err
	}
	var state session.State
	if req.Session != "" {
		selector := r.selector(a, false)
		selector.ID = req.Session
		if state, err = r.sessions.Peek(ctx, selector); err != nil {
			return launch.Preview{}, err
		}
	}
	var preview launch.Preview
	show := agent.AskerFunc(func(_ context.Context, req agent.Request, _ func(agent.Event)) (agent.Result, error) {
		call, err := launchCall(a, req)
		if err == nil {
			preview, err = r.launcher.Preview(call)
		}
		return agent.Result{}, err
	})
	_, err = turn{state: &state, next: r.briefed(a, show)}.Ask(ctx, req, func(agent.Event) {})
	return mask(preview, a, r.secrets(a)), err
}

// mask hides secrets, and every value of the entry's env. The plan hides those of MCP servers.
func mask(p launch.Preview, a *registry.Agent, secrets secret.Values) launch.Preview {
	hide := func(text string) string { return secrets.Mask(secrets.MaskJSON([]byte(text))) }
	masked := launch.Preview{Argv: secret.MaskArgs(p.Argv), Dir: p.Dir, Stdin: hide(p.Stdin), Env: map[string]string{}, Files: map[string]string{}}
	for i, arg := range masked.Argv {
		masked.Argv[i] = hide(arg)
	}
	for name, value := range a.Entry.Env {
		masked.Env[name] = secret.Placeholder
		if value == nil {
			masked.Env[name] = "(unset)"
		}
	}
	for name, value := range p.Env {
		masked.Env[name] = hide(value)
	}
	for name, content := range p.Files {
		masked.Files[name] = hide(content)
	}
	return masked
}
