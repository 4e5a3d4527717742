package run

import (
	"context"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// confined returns a command that is run for an agent, such as a check, inside the sandbox. It can
// write only in dir, in a temporary folder, in the build caches and where the entry's sandbox key
// allows. A dir in a worktree stands for the whole worktree and its git mirror. The command's
// environment comes from [Runner.environ], and the caller calls cleanUp once it has ended.
//
// held is false, and the command unchanged, if the entry says "sandbox": false or the machine has none.
func (r *Runner) confined(a *registry.Agent, dir string, command proc.Command) (_ proc.Command, held bool, cleanUp func(), err error) {
	if off := a.Entry.Sandbox != nil && a.Entry.Sandbox.Off; off || !sandbox.Available() {
		return command, false, func() {}, nil
	}
	rights := a.Rights
	rights.Level, rights.RunsCommands = agent.Edit, true
	rights.Read, rights.Folders = rights.NamedPaths(), nil
	c, err := r.launcher.Confine(command, rights, dir)
	if err != nil {
		return command, false, func() {}, err
	}
	return c.Command, true, c.CleanUp, nil
}

// executeProgram runs an ordinary program, in the sandbox if its rights are held by that. The
// rights are those of its folder home, wherever the command starts.
func (r *Runner) executeProgram(ctx context.Context, a *registry.Agent, home string, command proc.Command, emit func(agent.Event)) (agent.Result, error) {
	if err := checkNamedFiles(a, command); err != nil {
		return agent.Result{}, err
	}
	if !a.Rights.Sandboxed {
		return execute(ctx, r.opts.Runner, command, emit)
	}
	c, err := r.launcher.Confine(command, a.Rights, home)
	if err != nil {
		return agent.Result{}, err
	}
	defer c.CleanUp()
	result, err := execute(ctx, r.opts.Runner, c.Command, emit)
	if remedy := c.Remedy(result.Stderr); remedy != "" {
		result.Denials = append(result.Denials, agent.Denial{Tool: "sandbox", Allow: remedy})
	}
	return result, err
}
