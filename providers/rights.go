package providers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// A grant is an entry's rights, with what else was found while they were worked out.
type grant struct {
	agent.Rights
	// options holds the entry's options that are passed on as they are.
	options []option
	// flagReach is the most that the entry's flags allow.
	flagReach agent.Access
	warnings  []string
}

func (g *grant) warn(format string, args ...any) {
	g.warnings = append(g.warnings, fmt.Sprintf(format, args...))
}

// onlyOpens reports whether an allowed rule does nothing but name a secret file that the agent may read.
func (g *grant) onlyOpens(rule agent.Rule) bool {
	return rule.Tool == "Read" && rule.Pattern != "" && g.GrantsAll("Read") && !slices.Contains(g.Deny, rule)
}

// resolve works out the rights of the entry when it is run with these flags, and checks that the
// CLI can enforce them. No other code decides what an agent may do.
func (p *Provider) resolve(flags []agent.Flag) (grant, error) {
	own, err := p.readFlags(slices.Concat(p.options, optionsOf(flags)))
	if err != nil {
		return grant{}, err
	}
	wrapped, err := p.readFlags(p.wrapped)
	if err != nil {
		return grant{}, err
	}
	if wrapped.adds != nil || wrapped.list != nil {
		return grant{}, fmt.Errorf("the command names tools for %s; move them to allowedTools", p.name)
	}

	g := grant{options: own.rest, flagReach: agent.Higher(own.reach, wrapped.reach)}
	list := p.entry.AllowedTools
	if list == nil {
		list = own.list
	}
	g.allow(p, list, agent.Higher(own.level, wrapped.level))
	g.Allow = append(g.Allow, own.adds...)
	if err := g.deny(p.profile, p.entry.DisallowedTools); err != nil {
		return grant{}, err
	}
	g.Level = levelOfRules(g.Allow)
	if g.Open {
		g.Level = agent.Full
	}
	g.Reach = agent.Higher(g.Level, g.flagReach)
	for _, server := range slices.Sorted(maps.Keys(p.entry.MCPServers)) {
		whole := agent.Rule{Tool: "mcp__" + server}
		if !slices.Contains(agent.Servers(g.Allow), server) && !g.Denies(whole.Tool) {
			g.Allow = append(g.Allow, whole)
		}
	}
	if check := p.profile.driver.check; check != nil {
		if err := check(p, &g); err != nil {
			return grant{}, fmt.Errorf("%s cannot enforce %w", p.name, err)
		}
	}
	return g, p.bound(&g)
}

// allow grants the tools of the list, or without one those of the entry's access. flagLevel is the
// access that the entry's flags ask for.
func (g *grant) allow(p *Provider, list []string, flagLevel agent.Access) {
	level := cmp.Or(p.setting.DefaultAccess, p.profile.DefaultAccess, agent.ReadOnly)
	g.Listed = list != nil && !slices.Contains(list, "*")
	if g.Listed {
		var unknown []agent.Rule
		g.Allow, unknown = p.profile.parseRules(list)
		for _, rule := range unknown {
			g.warn("%s (it grants nothing)", unknownTool("allowedTools", rule))
		}
		level = levelOfRules(g.Allow)
	}
	level = agent.Higher(cmp.Or(p.entry.Access, level), flagLevel)
	if limit := p.setting.MaxAccess; limit != "" && level.Exceeds(limit) {
		g.warn("access is lowered from %s to %s, the most that agents here may have", level, limit)
		level = limit
	}
	if !g.Listed {
		g.Allow = agent.RulesOf(level)
		g.Open = level == agent.Full
	}
	g.Allow = slices.DeleteFunc(g.Allow, func(rule agent.Rule) bool {
		need := agent.LevelOf(rule.Tool)
		if need.Exceeds(level) {
			g.warn("allowedTools: %s is left out, since it needs %s access", rule, need)
		}
		return need.Exceeds(level)
	})
}

// deny applies disallowedTools. An unknown name is kept, since the CLI may know it, unless it looks
// like a slip that would leave the intended tool allowed.
func (g *grant) deny(p *profile, names []string) error {
	known, unknown := p.parseRules(names)
	for _, rule := range unknown {
		if _, mistyped := suggest.Closest(rule.Tool, agent.Tools()); mistyped {
			return errors.New(unknownTool("disallowedTools", rule))
		}
		g.warn("%s", unknownTool("disallowedTools", rule))
	}
	g.Deny = slices.Concat(known, unknown)
	g.Allow = slices.DeleteFunc(g.Allow, func(rule agent.Rule) bool { return g.Denies(rule.Tool) })
	return nil
}

func levelOfRules(rules []agent.Rule) agent.Access {
	level := agent.ReadOnly
	for _, r := range rules {
		level = agent.Higher(level, agent.LevelOf(r.Tool))
	}
	return level
}
