package registry

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
)

// linkFallbacks resolves each agent's fallback names, and then settles whether an agent whose
// program is missing can be served through them.
func linkFallbacks(s *Snapshot) {
	for _, a := range s.Agents {
		checkFallbackNames(s, a)
	}
	for _, a := range s.Agents {
		if a.Provider == nil {
			continue
		}
		for _, next := range fallbackChain(s, a) {
			switch {
			case !next.Available() || next.Missing != nil:
			case next.Provider == nil:
				a.warn(fmt.Sprintf("fallback %s is skipped: it is an ordinary program and takes no prompt", next.Name))
			case next.Access.Exceeds(a.Access):
				a.warn(fmt.Sprintf("fallback %s is skipped: its access is %s, more than this agent's %s", next.Name, next.Access, a.Access))
			case a.Entry.Worktree && !next.Entry.Worktree && next.Access != agent.ReadOnly:
				a.warn(fmt.Sprintf("fallback %s is skipped: it would edit the project itself, not a worktree", next.Name))
			case next.CheckMeasurable(a.Entry.Budget, s.Config.Prices, "") != nil:
				a.warn(fmt.Sprintf("fallback %s is skipped: it cannot be held to this agent's budget", next.Name))
			default:
				a.Fallbacks = append(a.Fallbacks, next)
			}
		}
	}
	for _, a := range s.Agents {
		if a.Missing == nil {
			continue
		}
		if errors.Is(a.Missing, discover.ErrNotFound) && a.Provider != nil && a.Provider.InstallHint() != "" {
			a.Missing = fmt.Errorf("%w (%s)", a.Missing, a.Provider.InstallHint())
		}
		if len(a.Fallbacks) == 0 {
			a.fail("%v", a.Missing)
		} else {
			a.warn(fmt.Sprintf("%v; %s answers in its place", a.Missing, a.Fallbacks[0].Name))
		}
	}
}

func checkFallbackNames(s *Snapshot, a *Agent) {
	for _, name := range a.Entry.Fallback {
		if _, err := s.Find(name); err != nil {
			a.warn("fallback: " + err.Error())
		}
	}
	if chain := fallbackChain(s, a); slices.Contains(chain, a) {
		names := []string{a.Name}
		for _, next := range chain[:slices.Index(chain, a)+1] {
			names = append(names, next.Name)
		}
		a.fail("its fallbacks form a cycle (%s); remove one of them", strings.Join(names, " -> "))
	}
}

// fallbackChain returns each agent that a's fallbacks lead to, once, in the order they are tried.
// It holds a itself if they lead back to it.
func fallbackChain(s *Snapshot, a *Agent) []*Agent {
	var chain []*Agent
	var follow func(*Agent)
	follow = func(from *Agent) {
		for _, name := range from.Entry.Fallback {
			if next, err := s.Find(name); err == nil && !slices.Contains(chain, next) {
				chain = append(chain, next)
				follow(next)
			}
		}
	}
	follow(a)
	return chain
}
