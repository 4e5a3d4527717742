package jobs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// wholeAnswer joins the pages of a result.
func wholeAnswer(t *testing.T, s *harness.Server, page harness.Result) string {
	t.Helper()
	var whole strings.Builder
	whole.WriteString(page.Answer)
	for page.NextOffset > 0 {
		page = s.Call("job", args{"runId": page.RunID, "offset": page.NextOffset})
		whole.WriteString(page.Answer)
	}
	return whole.String()
}

// stored returns all the bytes of the state store.
func stored(t *testing.T, p *harness.Project) string {
	t.Helper()
	files, _ := filepath.Glob(statePath(p) + "*")
	if len(files) == 0 {
		t.Fatal("there is no state store")
	}
	var all []byte
	for _, file := range files {
		data, _ := os.ReadFile(file)
		all = append(all, data...)
	}
	return string(all)
}

func TestEveryPathGivesTheAnswerAsItWasWritten(t *testing.T) {
	const key = "sk-live-0123456789abcdef"
	p := harness.Parallel(t)
	p.Env["POSTGRES_PASSWORD"], p.Env["SERVICE_KEY"] = "postgres", key
	answer := strings.Repeat("Use postgres with "+key+".\n", 3000) + "end"
	p.CustomAgent(fakecli.Behaviour{Stdout: answer}, "")
	s := p.Serve()

	harness.Equal(t, "paged", wholeAnswer(t, s, s.Ask("helper", "Hi")) == answer, true)
	background := s.Finish(s.Call("helper", args{"prompt": "Hi", "background": true}))
	harness.Equal(t, "in the background", wholeAnswer(t, s, s.Call("job", args{"runId": background.RunID})) == answer, true)

	harness.Contains(t, p.Run("runs", background.RunID).OK(t).Stdout, "Use postgres with ****")
	harness.Lacks(t, stored(t, p), key)
}

func TestNoKeyOfAnyAgentInATeamIsStored(t *testing.T) {
	const judgesKey, membersKey = "sk-judge-0123456789", "sk-member-0123456789"
	p := harness.Parallel(t)
	p.Fake("member", fakecli.Behaviour{Stdout: "Mine is " + membersKey})
	p.Fake("judge", fakecli.Behaviour{Stdout: "Mine is " + judgesKey, Echo: true})
	p.Entries(`{"command": "member", "providerType": "custom", "env": {"API_KEY": "`+membersKey+`"}}`,
		`{"command": "judge", "providerType": "custom", "env": {"API_KEY": "`+judgesKey+`"}}`)
	result := p.Serve().Call("ask_agents", args{"agents": []string{"member"}, "prompt": "Hi", "synthesizer": "judge"})
	harness.Contains(t, result.OK(t).Answer, judgesKey)
	harness.Lacks(t, stored(t, p), judgesKey, membersKey)
}

func TestASynthesizersLongAnswerIsPaged(t *testing.T) {
	p := harness.Parallel(t)
	const size = 5 << 20
	team(p, map[string]fakecli.Behaviour{"good": {Stdout: "Yes."}, "judge": {Flood: size, Stdout: "The end."}})
	s := p.Serve()
	result := s.Finish(s.Call("ask_agents", args{"agents": []string{"good"}, "prompt": "Hi", "synthesizer": "judge"}))
	harness.Equal(t, "the last page", s.Call("job", args{"runId": result.RunID, "offset": size}).OK(t).Answer, "The end.")
}

func TestATeamsUsageIsThatOfAllItsAgents(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("Yes."))
	p.Entries(`{"alias": "one", "command": "claude", "warm": false}`)
	s := p.Serve()
	for synthesizer, calls := range map[string]int{"": 2, "one": 3} {
		result := s.Call("ask_agents", args{"agents": []string{"one", "one"}, "prompt": "Hi", "synthesizer": synthesizer})
		harness.Equal(t, "usage", string(result.Usage), fmt.Sprintf(`{"inputTokens":%d,"outputTokens":%d}`, calls*fakecli.InputTokens, calls*fakecli.OutputTokens))
	}
	harness.Contains(t, p.Run("runs", "--totals").OK(t).Stdout, fmt.Sprintf("%d in", 5*fakecli.InputTokens))
}

func TestALongStderrIsPagedAndStored(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.Fake("tests", fakecli.Behaviour{})
	p.Entries(`{"alias": "tests", "command": "tests", "providerType": "plain"}`)
	s := p.Serve()
	for _, failures := range []int{12, 400} {
		var stderr strings.Builder
		for i := range failures {
			fmt.Fprintf(&stderr, "FAIL: test_%d\n%s\n", i, strings.Repeat("-", 600))
		}
		fake.Set(fakecli.Behaviour{Stdout: "Ran them.\n", Stderr: stderr.String(), Exit: 1})
		result := s.Call("tests", args{}).Fails(t, "Ran them.")
		harness.Equal(t, "failures read", strings.Count(wholeAnswer(t, s, result)+result.Stderr, "FAIL: ") >= failures, true)
		harness.Contains(t, p.Run("runs", result.RunID).Stdout, fmt.Sprintf("FAIL: test_%d\n", failures/2))
	}
}

func TestACarriageReturnHidesNothing(t *testing.T) {
	p := harness.Parallel(t)
	p.Git("init")
	p.WriteFile("a.sh", "ends in CRLF\r\n")
	p.Git("add", ".")
	p.WriteFile("a.sh", "ends in CRLF\nhidden; #\r# a comment\n")
	p.Fake("claude", fakecli.Streaming("hidden; #\r# a comment"))
	p.Fake("fake", fakecli.Behaviour{Stdout: "hidden; #\r# a comment"})
	p.Entries(`{"command": "git", "subcommands": ["diff"]}`, `{"alias": "events", "command": "claude"}`, `{"alias": "text", "command": "fake", "providerType": "custom"}`)
	s := p.Serve()

	diff := s.Call("git-diff", args{}).OK(t)
	harness.Contains(t, diff.Answer, "-ends in CRLF\r\n+ends in CRLF\n", "+hidden; #\r# a comment")
	harness.Contains(t, p.Run("runs", diff.RunID).Stdout, "+hidden; #␍# a comment")
	for _, name := range []string{"events", "text"} {
		harness.Equal(t, name, s.Ask(name, "Hi").Answer, "hidden; #\r# a comment")
	}
}

func TestEightLargeOutputsAtOnceFitInMemory(t *testing.T) {
	p := harness.New(t)
	p.Fake("fake", fakecli.Behaviour{Flood: 30 << 20})
	p.Config(`{"limits": {"concurrency": 8, "wait": "5m"}, "tools": [
		{"alias": "helper", "command": "fake", "providerType": "custom"}, {"alias": "program", "command": "fake", "providerType": "plain"}]}`)
	p.Program = []string{harness.UnracedBinary(t)}
	s := p.Serve()
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() { s.Ask("helper", "Hi") })
		callers.Go(func() { s.Call("program", args{}).OK(t) })
	}
	callers.Wait()
	peak := harness.PeakRSS(t, s.PID)
	t.Logf("peak memory: %d MB", peak/1e6)
	if peak > 150e6 {
		t.Error("that is over 150 MB")
	}
}
