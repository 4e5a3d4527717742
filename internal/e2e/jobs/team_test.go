package jobs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// team installs a custom agent for each behaviour, under its name.
func team(p *harness.Project, behaviours map[string]fakecli.Behaviour) map[string]*harness.Fake {
	fakes := map[string]*harness.Fake{}
	var entries []string
	for name, b := range behaviours {
		fakes[name] = p.Fake(name, b)
		entries = append(entries, fmt.Sprintf(`{"alias": %q, "command": %[1]q, "providerType": "custom"}`, name))
	}
	p.Entries(entries...)
	return fakes
}

func TestTeamAnswersInParallelAndIsMerged(t *testing.T) {
	p := harness.Parallel(t)
	fakes := team(p, map[string]fakecli.Behaviour{
		"tabs": {Stdout: "Use tabs.", Hold: true}, "spaces": {Stdout: "Use spaces.", Hold: true},
		"broken": {Stderr: "out of ink", Exit: 1}, "judge": {Stdout: "They disagree."},
	})
	s := p.Serve()
	started := s.Call("ask_agents", args{"agents": []string{"tabs", "spaces", "broken", "tbas"}, "prompt": "Indent?", "synthesizer": "judge", "background": true})
	fakes["tabs"].Await(1)
	fakes["spaces"].Await(1)
	fakes["tabs"].Release()
	fakes["spaces"].Release()

	for _, result := range []harness.Result{s.Finish(started), p.Serve().Call("job", args{"runId": started.RunID})} {
		harness.Equal(t, "answer", result.OK(t).Answer, "They disagree.")
		var outcomes []string
		for _, member := range result.Results {
			outcomes = append(outcomes, member.Agent+" "+member.Status+" "+member.Answer)
		}
		harness.Equal(t, "results", outcomes, []string{"tabs done Use tabs.", "spaces done Use spaces.", "broken failed ", "tbas failed "})
		harness.Contains(t, result.Text, "Use tabs.", "Use spaces.", "out of ink", `did you mean "tabs"`)
	}
	harness.Contains(t, fakes["judge"].Last().Stdin, "Indent?", "## tabs\n\nUse tabs.", "Use spaces.", "disagreement")
}

func TestTeamOnAServerWithNoAgents(t *testing.T) {
	p := harness.Parallel(t)
	p.Config(`{"tools": []}`)
	result := p.Serve().Call("ask_agents", args{"agents": []string{"reviewer"}, "prompt": "Hi"})
	result.Fails(t, "reviewer", "none is available")
}

func TestATeamFailsIfItsMergedAnswerMissesTheSchema(t *testing.T) {
	p := harness.Parallel(t)
	team(p, map[string]fakecli.Behaviour{"good": {Stdout: `{"n": 1}`}, "prose": {Stdout: "All is well."}})
	asked := p.Run("ask", "good,good", "--synthesizer", "prose", "--schema", `{"type": "object"}`, "Hi")
	harness.Equal(t, "exit code", asked.Code, 1)
	harness.Contains(t, asked.Stdout+asked.Stderr, `{"n": 1}`, "not merged", "does not meet the schema")
}

func TestTeamFailures(t *testing.T) {
	p := harness.Parallel(t)
	fakes := team(p, map[string]fakecli.Behaviour{"good": {Stdout: "Yes."}, "broken": {Stderr: "out of ink", Exit: 1}, "slow": {Hang: true}})
	s := p.Serve()
	s.Call("ask_agents", args{"agents": []string{}, "prompt": "Hi"}).Fails(t, "at least one")
	s.Call("ask_agents", args{"agents": []string{"good"}, "prompt": "Hi", "synthesizer": "nobody"}).Fails(t, "synthesizer", "nobody")
	harness.Equal(t, "the run of an empty prompt", s.Call("ask_agents", args{"agents": []string{"good"}, "prompt": " "}).Fails(t, "empty").RunID, "")
	harness.Equal(t, "runs", len(fakes["good"].Calls()), 0)
	s.Call("ask_agents", args{"agents": []string{"broken"}, "prompt": "Hi"}).Fails(t, "no agent answered", "out of ink")
	harness.Contains(t, s.Call("ask_agents", args{"agents": []string{"good"}, "prompt": "Hi", "synthesizer": "broken"}).OK(t).Text, "Yes.", "not merged")

	started := s.Call("ask_agents", args{"agents": []string{"slow"}, "prompt": "Hi", "background": true})
	slow := fakes["slow"].Await(1)
	harness.Equal(t, "status", s.Call("job", args{"action": "cancel", "runId": started.RunID}).Status, "cancelled")
	harness.Equal(t, "the member runs", harness.Alive(slow.PID), false)
}

const (
	rateLimited = `{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"API Error: 429 too many requests"}` + "\n"
	wroteAFile  = `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Write","input":{"file_path":"a.txt"}}]}}` + "\n"
)

func TestFallback(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Behaviour{Stdout: rateLimited, Exit: 1, Rules: []fakecli.Rule{
		{If: "write first", Then: fakecli.Behaviour{Stdout: wroteAFile + rateLimited, Exit: 1}},
		{If: "crash", Then: fakecli.Behaviour{Stderr: "segmentation fault", Exit: 2}},
	}})
	qwen := p.Fake("qwen", fakecli.Streaming("From qwen."))
	p.Config(`{"limits": {"warm": 0}, "tools": [
		{"alias": "first", "command": "claude", "access": "edit", "fallback": ["admin", "absent", "second"]},
		{"alias": "admin", "command": "qwen", "access": "full"},
		{"alias": "absent", "command": "gemini", "fallback": "second"},
		{"alias": "second", "command": "qwen"},
		{"alias": "hen", "command": "qwen", "fallback": "egg"}, {"alias": "egg", "command": "qwen", "fallback": "hen"}]}`)
	s := p.Serve()

	for _, name := range []string{"first", "absent"} {
		result := s.Ask(name, "Hi")
		harness.Contains(t, result.Text, "From qwen.", "Answered by second in place of "+name)
		s.Call("second", args{"prompt": "More", "sessionId": result.SessionID}).OK(t)
	}
	s.Call("first", args{"prompt": "write first"}).Fails(t, "429", "may already have changed files")
	s.Call("first", args{"prompt": "crash"}).Fails(t, "segmentation fault")
	harness.Equal(t, "qwen's runs", len(qwen.Calls()), 4)

	agents := p.List()
	harness.Contains(t, strings.Join(harness.Named(t, agents, "first").Problems, "\n"), "admin is skipped")
	harness.Unavailable(t, agents, "hen", "hen -> egg -> hen")
}

func TestWorktreeLeavesTheUsersTreeAlone(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Stdout: "Nothing to do.", Rules: []fakecli.Rule{
		{If: "Second", Then: fakecli.Behaviour{Stdout: "Done.", Files: map[string]string{"second.txt": "two\n"}}},
		{If: "Edit", Then: fakecli.Behaviour{Stdout: "Done.", Files: map[string]string{"a.txt": "uncommitted\nand edited\n"}}},
	}}, `, "isolation": "worktree"`)
	p.WriteFile("a.txt", "committed\n")
	p.Git("init")
	p.Git("add", ".")
	p.Git("commit", "-m", "Start")
	p.WriteFile("a.txt", "uncommitted\n")
	status := p.Git("status", "--porcelain")
	s := p.Serve()

	harness.Lacks(t, s.Ask("helper", "Look").Text, "worktree")
	harness.Equal(t, "an unchanged worktree is kept", p.Exists(fake.Last().Dir), false)

	first := s.Ask("helper", "Edit")
	harness.Contains(t, first.Text, "a.txt", "1 insertion")
	var second struct{ Worktree struct{ Path, Apply string } }
	p.Serve().Call("helper", args{"prompt": "Second", "sessionId": first.SessionID}).OK(t).Decode(t, &second)
	harness.Equal(t, "folders", []string{fake.Calls()[1].Dir, fake.Last().Dir}, []string{second.Worktree.Path, second.Worktree.Path})
	harness.Equal(t, "the user's tree", []string{p.ReadFile("a.txt"), p.Git("status", "--porcelain")}, []string{"uncommitted\n", status})

	p.Exec("", "sh", "-c", second.Worktree.Apply).OK(t)
	harness.Equal(t, "applied", []string{p.ReadFile("a.txt"), p.ReadFile("second.txt")}, []string{"uncommitted\nand edited\n", "two\n"})
}

func TestASynthesizersWorktreeIsReported(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("good", fakecli.Behaviour{Stdout: "Yes."})
	p.Fake("judge", fakecli.Behaviour{Stdout: "Written.", Files: map[string]string{"verdict.txt": "Yes.\n"}})
	p.Entries(`{"command": "good", "providerType": "custom"}`, `{"command": "judge", "providerType": "custom", "isolation": "worktree"}`)
	p.Git("init")
	p.Git("add", ".")
	p.Git("commit", "-m", "Start")
	result := p.Serve().Call("ask_agents", args{"agents": []string{"good"}, "prompt": "Hi", "synthesizer": "judge"})
	harness.Contains(t, result.OK(t).Text, "verdict.txt", "To apply them")
}
