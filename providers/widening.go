package providers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
)

// widening describes flags that can give an agent more than its access.
type widening struct {
	Flags  []string
	Effect effect
	Level  agent.Access
	Values map[string]agent.Access
}

// An effect is the way in which a flag widens an agent's access. A flag with one of the first three
// is taken out and said again in our own flags, so that the two never conflict.
type effect string

const (
	// setsLevel sets the access to Level, or to that of the flag's value in Values.
	setsLevel effect = "level"
	// addsTools grants the tools that the flag names.
	addsTools effect = "adds"
	// listsTools grants only the tools that the flag names.
	listsTools effect = "lists"
	// escapes allows up to Level, which is full by default, in a way that we cannot follow.
	escapes effect = "escapes"
	// configures is harmless in the hands of the entry's author, but not in those of a caller.
	configures effect = "configures"
)

// flagGrants is what an entry's flags ask for.
type flagGrants struct {
	level, reach agent.Access
	adds         []agent.Rule
	list         []string
	// rest holds the options that are passed on as they are.
	rest []option
}

// readFlags takes the options that concern rights out of options.
func (p *Provider) readFlags(options []option) (flagGrants, error) {
	var g flagGrants
	for _, o := range options {
		var reach agent.Access
		switch w := p.profile.wideningOf(o); w.Effect {
		case setsLevel:
			reach = w.levelFor(o)
			isOurSwitchOff := w.Level != "" && switchedOff(o)
			if reach == "" && !isOurSwitchOff {
				g.rest = append(g.rest, o)
			}
			g.level = agent.Higher(g.level, reach)
		case addsTools:
			rules, _ := p.profile.parseRules(splitTools(o.values()))
			g.adds = append(g.adds, rules...)
			reach = levelOfRules(rules)
		case listsTools:
			names := splitTools(o.values())
			if slices.Contains(names, "default") {
				names = agent.Tools()
			}
			rules, _ := p.profile.parseRules(names)
			g.list = append(append([]string{}, g.list...), names...) // an empty list is not nil
			reach = levelOfRules(rules)
		case escapes:
			if !switchedOff(o) {
				reach = cmp.Or(w.Level, agent.Full)
			}
			fallthrough
		default:
			g.rest = append(g.rest, o)
		}
		if err := p.permits(reach, o.name()); err != nil {
			return g, err
		}
		g.reach = agent.Higher(g.reach, reach)
	}
	return g, nil
}

func (p *profile) wideningOf(o option) widening {
	for _, w := range p.Widening {
		if slices.ContainsFunc(w.Flags, o.spells) {
			return w
		}
	}
	return widening{}
}

// levelFor returns the access that o sets, or "" if it widens nothing.
func (w widening) levelFor(o option) agent.Access {
	if w.Values == nil && !switchedOff(o) {
		return w.Level
	}
	values := o.values()
	if name := o.name(); len(name) > 2 && name[1] != '-' {
		values = []string{o[0][2:]}
	}
	return w.Values[strings.NewReplacer(`"`, "", "'", "", " ", "").Replace(strings.Join(values, ""))]
}

func switchedOff(o option) bool { return slices.Equal(o.values(), []string{"false"}) }

// permits refuses a flag that allows more than the entry's access or the server's cap.
func (p *Provider) permits(reach agent.Access, flag string) error {
	if access := p.entry.Access; access != "" && reach.Exceeds(access) {
		return fmt.Errorf("%s can give %s access, but access is %q; remove the flag or raise access", flag, reach, access)
	}
	if limit := p.setting.MaxAccess; limit != "" && reach.Exceeds(limit) {
		return fmt.Errorf("%s can give %s access, but agents here are limited to %s; remove the flag", flag, reach, limit)
	}
	return nil
}
