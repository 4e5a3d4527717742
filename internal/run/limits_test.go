package run

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// looping spends ten tokens at a time until it is stopped.
func looping(ctx context.Context, _ agent.Request, emit func(agent.Event)) (agent.Result, error) {
	for ctx.Err() == nil {
		emit(agent.Event{Kind: agent.KindUsage, Usage: new(tokens(10))})
	}
	return agent.Result{Text: "so far"}, ctx.Err()
}

func TestMeteredEndsTheTurnAndStartsNoOther(t *testing.T) {
	team := (*meter)(nil).under(config.Budget{Tokens: 25}, "team")
	member := team.under(config.Budget{Tokens: 1 << 60, USD: 2}, "member")
	result, _, err := ask(t, metered{member, agent.AskerFunc(looping)}, agent.Request{})
	harness.Contains(t, err.Error(), `"budget" of team, 25 tokens`)
	equal(t, "the partial answer", result.Text, "so far")

	other := &fakeAsker{}
	_, _, err = ask(t, metered{team, other}, agent.Request{})
	harness.Contains(t, err.Error(), `"budget" of team`)
	equal(t, "turns", len(other.got), 0)
}

func TestDailyEndsTheTurnAndFailsClosed(t *testing.T) {
	var today agent.Usage
	spend := func(_ context.Context, used agent.Usage) (agent.Usage, error) {
		today = today.Plus(used)
		return today, nil
	}
	_, _, err := ask(t, daily{config.Budget{Tokens: 25}, spend, agent.AskerFunc(looping)}, agent.Request{})
	harness.Contains(t, err.Error(), `"limits.daily" of 25 tokens`)

	next := &fakeAsker{}
	broken := func(context.Context, agent.Usage) (agent.Usage, error) { return agent.Usage{}, errors.New("disk full") }
	_, _, err = ask(t, daily{config.Budget{Tokens: 25}, broken, next}, agent.Request{})
	harness.Contains(t, err.Error(), "disk full")
	equal(t, "turns", len(next.got), 0)
}

func TestPricedLeavesACLIsOwnCost(t *testing.T) {
	price := func(string) (config.Price, bool) { return config.Price{Input: 2e6}, true }
	for reported, want := range map[agent.Usage]agent.Usage{
		tokens(3):                    {InputTokens: 3, CostUSD: 6, Estimated: true},
		{InputTokens: 3, CostUSD: 1}: {InputTokens: 3, CostUSD: 1},
	} {
		result, _, _ := ask(t, priced{price, &fakeAsker{result: agent.Result{Usage: reported}}}, agent.Request{})
		equal(t, "usage", result.Usage, want)
	}
}

func TestStructuredFindsTheAnswerOrRepairsOnce(t *testing.T) {
	for answer, want := range map[string]string{
		`{"n": 1}`: `{"n": 1}`,
		"Here:\n```json\n{\"n\": 1}\n```\nAnything else?":   `{"n": 1}`,
		"[see below]\nDraft: {\"n\": 0}\nFinal: {\"n\": 1}": `{"n": 1}`,
		"{\"outer\":\n{\"n\": 1}":                           "",
		`{"m": 1}`:                                          "",
	} {
		next := &fakeAsker{result: agent.Result{Text: answer, Usage: tokens(1)}}
		result, _, err := ask(t, structured{next}, agent.Request{Schema: json.RawMessage(`{"required": ["n"], "type": "object"}`)})
		equal(t, answer, string(result.Data), want)
		equal(t, answer+": it failed after one repair", err != nil && result.Usage == tokens(2), want == "")
	}
}

func TestVerifiedSpendsARetryOnlyOnAFailure(t *testing.T) {
	for name, test := range map[string]struct {
		exitCodes []int
		outcome   string
		turns     int
	}{
		"fixed":      {[]int{1, 0}, agent.Passed, 2},
		"cannot run": {[]int{-1}, agent.Unchecked, 1},
	} {
		next := &fakeAsker{result: agent.Result{Usage: tokens(1)}}
		run := func(context.Context, string, []string, string, func(agent.Event)) (agent.Check, error) {
			check := agent.Check{ExitCode: test.exitCodes[len(next.got)-1], Output: "what went wrong"}
			if check.ExitCode < 0 {
				return check, errors.New("no such program")
			}
			return check, nil
		}
		v := verified{settings: config.Verify{Run: [][]string{{"test"}}, Retries: 5}, site: ownSite{}, run: run, next: next}
		result, _, err := ask(t, v, agent.Request{Prompt: "task"})
		equal(t, name+": outcome", result.Verify.Outcome, test.outcome)
		equal(t, name+": done", err == nil, test.outcome == agent.Passed)
		equal(t, name+": usage", result.Usage, tokens(int64(test.turns)))
	}
}

func TestUsefulOutputKeepsAFailureInTheMiddle(t *testing.T) {
	var output usefulOutput
	noise := strings.Repeat("compiling another package\n", 100_000)
	output.add("start\n" + noise + "sum_test.go:7: got 4\n    want 5\n" + noise + "end\n")
	harness.Contains(t, output.String(), "start\n", "sum_test.go:7: got 4\n    want 5\n", "\nend")
	equal(t, "it is short", len(output.String()) < 10<<10, true)
}
