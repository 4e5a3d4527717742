package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// checkSandbox says what this machine's sandbox is, who runs in it, and what is not held.
func checkSandbox(summaries []registry.Summary) []finding {
	var confined, gaps []string
	affected := map[string][]string{}
	for _, s := range summaries {
		if s.Sandboxed {
			confined = append(confined, s.Name)
		}
		for _, gap := range s.NotHeld {
			if !slices.Contains(gaps, gap) {
				gaps = append(gaps, gap)
			}
			affected[gap] = append(affected[gap], s.Name)
		}
	}
	machine := finding{healthy, "this machine has " + sandbox.Local().String()}
	if !sandbox.Available() {
		machine = finding{doubtful, sandbox.ErrUnavailable.Error()}
	}
	if len(confined) > 0 {
		machine.text += "; always in it: " + strings.Join(confined, ", ")
	}
	findings := []finding{machine}
	for _, gap := range gaps {
		findings = append(findings, finding{doubtful, fmt.Sprintf("not held for %s: %s", strings.Join(affected[gap], ", "), gap)})
	}
	return findings
}

// printSandbox adds those findings to a list of agents, if they concern any of them.
func (a *app) printSandbox(summaries []registry.Summary) {
	if !slices.ContainsFunc(summaries, func(s registry.Summary) bool { return s.Sandboxed || len(s.NotHeld) > 0 }) {
		return
	}
	fmt.Fprintln(a.stdout, "\nSandbox:")
	for _, f := range checkSandbox(summaries) {
		fmt.Fprintln(a.stdout, "  "+forReader(a.stdout, f.text))
	}
}
