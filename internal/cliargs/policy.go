package cliargs

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// Policy is an entry's flag configuration, checked against one help page.
type Policy struct {
	Defaults []Setting
	// Exposed holds the flags that `expose` names, less the dangerous ones.
	Exposed []Flag
	// Warnings says where the configuration and the page disagree.
	Warnings []string
}

// Policy checks an entry's defaultArgs and expose. Pages omit flags, so one that is not listed is
// only a warning.
func (s Set) Policy(defaults map[string]any, expose, dangerous []string) (Policy, error) {
	var p Policy
	var err error
	if p.Defaults, err = s.Settings(defaults); err != nil {
		return Policy{}, fmt.Errorf("defaultArgs: %w", err)
	}
	for _, setting := range p.Defaults {
		if setting.SaysNothing() {
			p.Warnings = append(p.Warnings, "defaultArgs: "+setting.HowToSwitchOff())
			continue
		}
		p.warnUnlisted(s, "defaultArgs", setting.Flag)
		p.warnOfChoice(setting)
	}
	blocklist := s.Block(dangerous)
	for _, name := range expose {
		flag, err := s.Resolve(name)
		switch {
		case err != nil:
			return Policy{}, fmt.Errorf("expose: %w", err)
		case blocklist.Flag(flag):
			p.Warnings = append(p.Warnings, fmt.Sprintf("expose: %s is not offered, because security.dangerousFlags lists it", flag.Spelling()))
		case !Contains(p.Exposed, flag):
			p.warnUnlisted(s, "expose", flag)
			flag.negated = false
			p.Exposed = append(p.Exposed, flag)
		}
	}
	return p, nil
}

func (p *Policy) warnUnlisted(s Set, key string, flag Flag) {
	if !flag.Listed && len(s.flags) > 0 {
		p.Warnings = append(p.Warnings, fmt.Sprintf("%s: the help does not list %s, which is passed as written%s",
			key, flag.Spelling(), suggest.DidYouMean(flag.Spelling(), s.Names())))
	}
}

func (p *Policy) warnOfChoice(s Setting) {
	name, choices := s.Flag.Spelling(), s.Flag.Choices
	if len(choices) == 0 {
		return
	}
	for _, arg := range s.Argv {
		value := strings.TrimPrefix(arg, name+"=")
		if !LooksLikeFlag(value) && !slices.Contains(choices, value) {
			p.Warnings = append(p.Warnings, fmt.Sprintf("defaultArgs: %q is not a value that the help lists for %s (%s)",
				value, name, strings.Join(choices, ", ")))
		}
	}
}
