package registry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
)

// checkCaps makes each agent unavailable whose budget, or the project's daily cap, cannot be measured.
func checkCaps(s *Snapshot) {
	for _, a := range s.Agents {
		for key, budget := range map[string]config.Budget{"budget": a.Entry.Budget, "limits.daily": s.Config.Limits.Daily} {
			if err := a.CheckMeasurable(budget, s.Config.Prices, ""); err != nil {
				a.fail("%q cannot be held: %v", key, err)
			}
		}
	}
}

// CheckMeasurable returns why the agent's spending cannot be held to a budget, or nil if it can.
// model is a caller's choice, or empty.
func (a *Agent) CheckMeasurable(budget config.Budget, prices map[string]config.Price, model string) error {
	if a.Provider == nil || budget == (config.Budget{}) {
		return nil
	}
	tokens, cost := a.Provider.Reports()
	_, priced := a.Price(prices, model)
	switch {
	case !tokens:
		return fmt.Errorf("%s does not report what it uses; remove the cap, or use another CLI", a.Provider.Name())
	case budget.USD > 0 && !cost && !priced:
		return fmt.Errorf(`%s reports no cost; give %s a "model" that has a price under "prices", or cap tokens in place of usd`, a.Provider.Name(), a.Name)
	}
	return nil
}

// Price returns the price of the agent's model, or of a caller's choice.
func (a *Agent) Price(prices map[string]config.Price, model string) (config.Price, bool) {
	model = cmp.Or(model, a.Provider.Model())
	for name, price := range prices {
		if model != "" && strings.EqualFold(strings.TrimSpace(name), model) {
			return price, true
		}
	}
	return config.Price{}, false
}

// linkReviewers finds the reviewer of each agent that has one. Without it, no call could end as done.
func linkReviewers(s *Snapshot) {
	for _, a := range s.Agents {
		a.checkChecksAreHeld()
		if a.Entry.Verify == nil || a.Entry.Verify.Reviewer == "" {
			continue
		}
		reviewer, err := s.Find(a.Entry.Verify.Reviewer)
		switch {
		case err != nil:
		case reviewer.Tool != nil:
			err = fmt.Errorf("%s is an ordinary program; list it under \"run\"", reviewer.Name)
		default:
			err = reviewer.CheckMeasurable(a.Entry.Budget, s.Config.Prices, "")
		}
		if err != nil {
			a.fail("its reviewer: %v", err)
		}
		a.Reviewer = reviewer
	}
}

// checkChecksAreHeld keeps a check from running an agent's code with more rights than the agent has.
func (a *Agent) checkChecksAreHeld() {
	e := a.Entry
	runsChecks := e.Verify != nil && len(e.Verify.Run) > 0
	unconfinedByChoice := e.Sandbox != nil && e.Sandbox.Off
	if runsChecks && !unconfinedByChoice && a.Provider != nil && !a.Access.Exceeds(agent.Edit) && !sandbox.Available() {
		a.fail(`its checks would run code that it wrote, and this machine has no sandbox; set "sandbox": false to allow that`)
	}
}

// MayWrite reports whether a call to any agent or program could change files.
func (s *Snapshot) MayWrite() bool {
	return slices.ContainsFunc(s.Available(), func(a *Agent) bool { return a.Access != agent.ReadOnly })
}

// Isolates reports whether any agent works in a worktree.
func (s *Snapshot) Isolates() bool {
	return slices.ContainsFunc(s.Agents, func(a *Agent) bool { return a.Entry.Worktree && a.Available() })
}
