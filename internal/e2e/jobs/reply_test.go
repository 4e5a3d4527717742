package jobs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func bounded(t *testing.T, r harness.Result) harness.Result {
	t.Helper()
	if len(r.Text) > 30_000 || len(r.Structured) > 30_000 {
		t.Fatalf("the text has %d bytes and the structured content %d", len(r.Text), len(r.Structured))
	}
	harness.Contains(t, r.Text, "[runId: "+r.RunID)
	return r
}

func TestAnAnswerThatJSONMustEscapeIsPagedWithinTheLimit(t *testing.T) {
	p := harness.Parallel(t)
	answer := strings.Repeat(`"é\"<`+"\n", 12_000) + "end"
	p.CustomAgent(fakecli.Behaviour{Stdout: answer}, "")
	s := p.Serve()
	page := bounded(t, s.Ask("helper", "Hi"))
	whole := page.Answer
	for page.NextOffset > 0 {
		page = bounded(t, s.Call("job", args{"runId": page.RunID, "offset": page.NextOffset}).OK(t))
		whole += page.Answer
	}
	harness.Equal(t, "the pages are the answer", whole == answer, true)
}

func TestALargeTeamsReplyIsBounded(t *testing.T) {
	p := harness.Parallel(t)
	team(p, map[string]fakecli.Behaviour{
		"wordy": {Stdout: strings.Repeat("word ", 4000)}, "broken": {Stderr: strings.Repeat("out of ink ", 400), Exit: 1}, "judge": {Stdout: "Merged."},
	})
	s := p.Serve()
	mixed := s.Call("ask_agents", args{"agents": slices.Repeat([]string{"wordy", "broken"}, 12), "prompt": "Hi", "synthesizer": "judge"})
	mixed = bounded(t, s.Finish(mixed))
	harness.Equal(t, "answer and members", []any{mixed.Answer, len(mixed.Results)}, []any{"Merged.", 24})
	first := mixed.Results[0]
	rest := s.Call("job", args{"runId": first.RunID, "offset": first.NextOffset}).OK(t)
	harness.Equal(t, "a member's answer", first.Answer+rest.Answer == strings.TrimSpace(strings.Repeat("word ", 4000)), true)

	names := []string{"judge"}
	for i := range 250 {
		names = append(names, fmt.Sprint("nobody-", i))
	}
	huge := s.Finish(s.Call("ask_agents", args{"agents": names, "prompt": "Hi", "synthesizer": "judge"}))
	harness.Equal(t, "members", len(huge.Results), len(names))
	harness.Contains(t, huge.Text, "Merged.", "[runId: "+huge.RunID)
}

func TestAnotherServerShowsTheEndOfARunningJobsOutput(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("fake", fakecli.Behaviour{Partial: strings.Repeat("earlier\n", 6000) + "the latest\n", Hold: true})
	p.Config(impatientConfig)
	started := p.Serve().Call("helper", args{"prompt": "Hi", "background": true})
	other := p.Serve()
	harness.Eventually(t, "the latest output shows", func() bool {
		return strings.Contains(other.Call("job", args{"runId": started.RunID}).Answer, "the latest")
	})
}
