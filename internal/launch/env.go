package launch

import (
	"maps"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// inherited drops the variables that point at scratch files. A server that runs under one of our
// agents has them from that agent's plan, and would hand its persona on.
func (l *Launcher) inherited(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.Contains(pair, l.scratchRoot) })
}

// applyEnv changes env as the plan asks.
func applyEnv(env []string, plan providers.Plan) []string {
	set := slices.Sorted(maps.Keys(plan.Env))
	env = environ.Without(env, slices.Concat(set, plan.Unset)...)
	for _, name := range set {
		env = append(env, name+"="+plan.Env[name])
	}
	return env
}
