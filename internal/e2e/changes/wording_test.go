//go:build unix

package changes_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestTrustShowsIsolationAndRemovedKeys(t *testing.T) {
	c := newCheckout(t, "", "")
	c.Distrust()
	c.scripted("coder", "echo Done")
	c.Entries(isolated("coder", `, "verify": "true"`))
	harness.Contains(t, c.Run("trust", "--yes").OK(t).Stdout, "isolation: worktree")
	c.WriteFile(harness.LocalFile, `{"tools": [{"alias": "coder", "verify": null}]}`)
	harness.Contains(t, c.Run("trust", "--yes").OK(t).Stdout, "verify: (removed)")
	harness.Lacks(t, c.Run("trust", "--show").OK(t).Stdout, "verify")
}

func TestProgressTellsSetupFromChecks(t *testing.T) {
	c := newCheckout(t, "", "")
	c.scripted("coder", "echo Done")
	c.Entries(isolated("coder", `, "setup": [["sleep", "1"]]`))
	var seen sync.Map
	s := c.ServeWith(harness.Options{Progress: func(p *mcp.ProgressNotificationParams) {
		if strings.Contains(p.Message, "sleep 1") {
			seen.Store("command", p.Message)
		}
	}})
	s.Ask("coder", "Go")
	var message any
	harness.Eventually(t, "the command is shown", func() (shown bool) {
		message, shown = seen.Load("command")
		return shown
	})
	harness.Contains(t, message.(string), "setup")
}

func TestATeamsRunPointsToItsMembersChanges(t *testing.T) {
	c := newCheckout(t, "", "")
	c.scripted("coder", "echo more >> a.txt; echo Done")
	c.Entries(isolated("coder", ""))
	s := c.Serve()
	team := s.Finish(s.Call("ask_agents", args{"prompt": "Go", "agents": []string{"coder", "coder"}})).OK(t)
	refusal := c.Run("changes", "apply", team.RunID).Stderr
	harness.Contains(t, refusal, team.Results[0].RunID, team.Results[1].RunID, "the best is "+team.Best)
	harness.Lacks(t, refusal, "changed nothing")
}

func TestARepeatedMembersProblemIsGivenOnce(t *testing.T) {
	p := harness.Parallel(t)
	p.Config(`{"tools": [], "teams": [{"alias": "pair", "agents": ["impl", "impl"]}]}`)
	harness.Equal(t, "problems", len(harness.Named(t, p.List(), "pair").Problems), 1)
}
