package run

import (
	"maps"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// environ returns the environment of an ordinary program, or of a command that is run for an agent,
// such as a check. It has no model key unless the entry's env names one.
func (r *Runner) environ(a *registry.Agent) ([]string, error) {
	env, err := a.Entry.Environ(r.opts.Env)
	if err != nil {
		return nil, err
	}
	return r.filtered(a, env, secret.Filter{}, a.Access), nil
}

// turnEnviron returns the environment of an agent's CLI.
func (r *Runner) turnEnviron(a *registry.Agent, req agent.Request) ([]string, error) {
	env, err := a.Entry.Environ(r.opts.Env)
	if err != nil {
		return nil, err
	}
	access := a.Access
	if req.ReadOnly {
		access = agent.ReadOnly
	}
	return r.filtered(a, env, a.Provider.Variables(req.Model, providers.HostOf(env)), access), nil
}

// filtered completes a filter with what holds for every process, and applies it.
func (r *Runner) filtered(a *registry.Agent, env []string, filter secret.Filter, access agent.Access) []string {
	named := slices.Collect(maps.Keys(a.Entry.Env))
	filter.Own = append(filter.Own, named...)
	filter.Withheld = r.opts.Registry.Snapshot().Config.Knowledge.TokenVariables()
	filter.Others = access.Exceeds(agent.Edit)
	env = discover.Unattended(filter.Apply(env), named)
	return r.opts.Lineage.mark(a.Program.Environ(env), access, r.limits().Depth)
}
