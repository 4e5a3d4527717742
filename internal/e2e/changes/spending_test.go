//go:build unix

package changes_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// turnTokens is what one turn of a fake claude or qwen uses.
const turnTokens = fakecli.InputTokens + fakecli.OutputTokens

func usageOf(t *testing.T, result harness.Result) (usage agent.Usage) {
	t.Helper()
	if err := json.Unmarshal(result.Usage, &usage); err != nil {
		t.Fatalf("no usage in %s", result.Structured)
	}
	return usage
}

// editing returns a claude or qwen that writes a file in each turn.
func editing() fakecli.Behaviour {
	return fakecli.Behaviour{StreamJSON: true, Stdout: "Edited.", Files: map[string]string{"a.txt": "edited\n"}}
}

func TestABudgetEndsTheRetriesAndKeepsTheWork(t *testing.T) {
	c := newCheckout(t, "", "")
	claude := c.Fake("claude", editing())
	c.Entries(fmt.Sprintf(`{"alias": "coder", "command": "claude", "access": "edit", "isolation": "worktree",
		"verify": {"run": ["false"], "retries": 9}, "budget": {"tokens": %d}}`, 2*turnTokens))
	result := c.Serve().Call("coder", args{"prompt": "Try"}).Fails(t, `"budget" of coder`, "60 tokens")
	harness.Equal(t, "turns", len(claude.Calls()), 2)
	harness.Equal(t, "tokens", usageOf(t, result).Tokens(), 2*turnTokens)
	harness.Contains(t, result.Answer, "Edited.")
	harness.Contains(t, c.Run("changes", "diff", result.RunID).OK(t).Stdout, "+edited")
}

func TestATeamThatRetriesFinishesInOneSlot(t *testing.T) {
	c := newCheckout(t, "", "")
	claude := c.Fake("claude", editing())
	c.Config(`{"limits": {"concurrency": 1}, "teams": [{"alias": "trio", "agents": ["coder", "coder", "coder"]}],
		"tools": [{"alias": "coder", "command": "claude", "access": "edit", "isolation": "worktree",
			"verify": {"run": [["sh", "-c", "mkdir -p .cache; [ -e .cache/ran ] || { touch .cache/ran; false; }"]]}}]}`)
	c.WriteFile(".gitignore", ".cache/\n")
	s := c.Serve()
	result := s.Finish(s.Call("trio", args{"prompt": "Try"})).OK(t)
	harness.Equal(t, "turns", len(claude.Calls()), 6)
	harness.Equal(t, "turns at once", claude.Peak(), 1)
	harness.Equal(t, "tokens", usageOf(t, result).Tokens(), 6*turnTokens)
}

func TestATeamIsAskedByManyAtOnce(t *testing.T) {
	const callers = 8
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Streaming("Hello."))
	p.Config(`{"tools": [{"alias": "a", "command": "claude"}], "teams": [{"alias": "pair", "agents": ["a", "a"]}]}`)
	s := p.Serve()
	var calls sync.WaitGroup
	for range callers {
		calls.Go(func() { s.Call("pair", args{"prompt": "Hi"}) })
	}
	calls.Wait()
	harness.Equal(t, "turns", len(claude.Calls()), 2*callers)
}

func TestATeamsBudgetCoversItsMembers(t *testing.T) {
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Streaming("Hello."))
	p.Config(fmt.Sprintf(`{"limits": {"concurrency": 1}, "tools": [{"alias": "a", "command": "claude"}],
		"teams": [{"alias": "many", "agents": ["a", "a", "a", "a"], "budget": {"tokens": %d}}]}`, 2*turnTokens))
	p.Serve().Call("many", args{"prompt": "Hi"}).Fails(t, `"budget" of many`)
	harness.Equal(t, "turns", len(claude.Calls()), 2)
}

func TestTheDailyCapHoldsAcrossServers(t *testing.T) {
	const capTurns, slots = 5, 2
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Streaming("Hello."))
	p.Config(fmt.Sprintf(`{"limits": {"concurrency": %d, "daily": {"tokens": %d}}, "tools": [{"alias": "a", "command": "claude"}]}`, slots, capTurns*turnTokens))
	servers := []*harness.Server{p.Serve(), p.Serve()}
	var calls sync.WaitGroup
	for i := range 20 {
		calls.Go(func() {
			result, err := servers[i%2].Try(context.Background(), "a", args{"prompt": "Hi"})
			if err != nil || (result.IsError && !strings.Contains(result.Text, `"limits.daily"`)) {
				t.Errorf("%v: %s", err, result.Text)
			}
		})
	}
	calls.Wait()
	turns := len(claude.Calls())
	if inFlight := len(servers)*slots - 1; turns < capTurns || turns > capTurns+inFlight {
		t.Errorf("%d turns ran under a cap of %d, with %d others in flight", turns, capTurns, inFlight)
	}

	p.Run("runs", "--clear").OK(t)
	servers[0].Call("a", args{"prompt": "Hi"}).Fails(t, `"limits.daily"`)
	harness.Equal(t, "turns after the history was cleared", len(claude.Calls()), turns)
}

func TestACapThatCannotBeMeasuredIsRefused(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("fake", fakecli.Behaviour{Stdout: "Hello."})
	p.Fake("qwen", fakecli.Streaming("Hello."))
	p.Config(`{"prices": {"known": {"input": 1000, "output": 2000}}, "tools": [
		{"alias": "silent", "command": "fake", "providerType": "custom", "budget": {"tokens": 10}},
		{"alias": "unpriced", "command": "qwen", "model": "other", "budget": {"usd": 1}},
		{"alias": "priced", "command": "qwen", "model": "known", "budget": {"usd": 1}}]}`)
	agents := p.List()
	harness.Unavailable(t, agents, "silent", "budget")
	harness.Unavailable(t, agents, "unpriced", `"prices"`)
	s := p.Serve()
	harness.Contains(t, p.Run("ask", "priced", "--model", "other", "Hi").Stderr, `"prices"`)
	want := agent.Usage{InputTokens: fakecli.InputTokens, OutputTokens: fakecli.OutputTokens, CostUSD: 0.04, Estimated: true}
	harness.Equal(t, "usage", usageOf(t, s.Ask("priced", "Hi")), want)
	harness.Contains(t, p.Run("runs", "--totals").OK(t).Stdout, "$0.0400 (estimate)")
}
