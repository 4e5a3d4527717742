package providers

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// addLimits turns an agent file's maxTurns and effort into options of the entry, where the CLI has
// flags for them.
func (p *Provider) addLimits() {
	values := map[string]string{"maxTurns": "", "effort": ""}
	if p.entry.MaxTurns > 0 {
		values["maxTurns"] = strconv.Itoa(p.entry.MaxTurns)
	}
	if p.takesEffort() {
		values["effort"] = p.entry.Effort
	}
	p.options = append(p.options, fillAll(values, p.profile.MaxTurns, p.profile.Effort)...)
}

func (p *Provider) takesEffort() bool {
	return p.profile.Effort != nil && (p.profile.Efforts == nil || slices.Contains(p.profile.Efforts, p.entry.Effort))
}

// warnOfLimits names the keys that addLimits has no flag for.
func (p *Provider) warnOfLimits() {
	if p.entry.MaxTurns > 0 && p.profile.MaxTurns == nil {
		p.warn(`"maxTurns" is ignored, since %s has no flag for it; bound the run with "timeout"`, p.name)
	}
	switch {
	case p.entry.Effort == "" || p.takesEffort():
	case p.profile.Effort == nil:
		p.warn(`"effort" is ignored, since %s has no flag for it`, p.name)
	default:
		p.warn(`"effort" is ignored, since %s takes only %s`, p.name, strings.Join(p.profile.Efforts, ", "))
	}
}

// checkHooks refuses an agent whose hooks could block something and would not run.
func (p *Provider) checkHooks() error {
	if len(p.entry.Hooks) == 0 {
		return nil
	}
	reason := p.name + " cannot run them"
	if p.profile.driver.runsHooks {
		own := slices.Concat(p.grant.options, p.wrapped)
		if !slices.ContainsFunc(own, func(o option) bool { return o.spells("--bare") }) {
			return nil
		}
		reason = "--bare switches them off"
	}
	if i := slices.IndexFunc(p.entry.Hooks, config.Hook.Blocks); i >= 0 {
		return fmt.Errorf(`"hooks" has a %s hook, which may block what the agent does, and %s; run the agent on plain %s, or remove the hook`,
			p.entry.Hooks[i].Event, reason, AgentFileCLI)
	}
	p.warn(`"hooks" is ignored, since %s`, reason)
	return nil
}
