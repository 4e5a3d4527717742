package turns_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestConversationContinuesInAnotherProcess(t *testing.T) {
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Streaming("ok"))
	p.Entries(`{"command": "claude", "warm": false}`)
	first := p.Serve()
	id := first.Ask("ask-claude", "One").SessionID
	other := first.Ask("ask-claude", "Unrelated").SessionID
	harness.Equal(t, "--resume on a new conversation", claude.Last().Flag("--resume"), "")
	first.Stop()

	s := p.Serve()
	harness.Equal(t, "latest", s.Call("ask-claude", args{"prompt": "More", "sessionId": "latest"}).OK(t).SessionID, other)
	otherNative := claude.Last().Flag("--resume")
	harness.Equal(t, "id", s.Call("ask-claude", args{"prompt": "Two", "sessionId": id}).OK(t).SessionID, id)
	native := claude.Last().Flag("--resume")
	if native == "" || native == otherNative {
		t.Errorf("resumed %q and %q", native, otherNative)
	}
	harness.Contains(t, claude.Last().Flag("--tools"), "Read")
	p.Run("ask", "claude", "Three", "--session", id).OK(t)
	harness.Equal(t, "--resume from the terminal", claude.Last().Flag("--resume"), native)
}

func TestHistoryIsReplayedWithinBoundsWhereACLIHasNoResume(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Stdout: "Noted, teal."}, "")
	id := p.Serve().Ask("helper", "My colour is teal.").SessionID
	s := p.Serve()
	s.Call("helper", args{"prompt": "Which colour?", "sessionId": id}).OK(t)
	harness.Contains(t, fake.Last().Stdin, "My colour is teal.", "Noted, teal.", "Which colour?")

	for i := range 8 {
		s.Call("helper", args{"prompt": fmt.Sprint("turn ", i, strings.Repeat(" long", 20_000)), "sessionId": id}).OK(t)
	}
	s.Call("helper", args{"prompt": "And now?", "sessionId": id}).OK(t)
	stdin := fake.Last().Stdin
	harness.Contains(t, stdin, "turn 7")
	if len(stdin) > 70_000 {
		t.Errorf("the replay has %d bytes", len(stdin))
	}
}

func TestAWrongSessionIsNeverAFreshStart(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.Fake("fake", fakecli.Behaviour{Stdout: "ok"})
	p.Entries(`{"alias": "a", "command": "fake", "providerType": "custom"}`, `{"alias": "b", "command": "fake", "providerType": "custom"}`)
	s := p.Serve()
	id := s.Ask("a", "Hi").SessionID
	s.Call("b", args{"prompt": "Hi", "sessionId": id}).Fails(t, "belongs to a")
	s.Call("b", args{"prompt": "Hi", "sessionId": "latest"}).Fails(t, "no conversation")
	s.Call("a", args{"prompt": "Hi", "sessionId": "--continue"}).Fails(t, "unknown sessionId")

	p.WriteFile("elsewhere/x", "")
	p.Entries(`{"alias": "a", "command": "fake", "providerType": "custom", "cwd": "elsewhere"}`)
	p.Serve().Call("a", args{"prompt": "Hi", "sessionId": id}).Fails(t, "elsewhere")
	harness.Equal(t, "runs", len(fake.Calls()), 1)
}

func TestResumeSessionAndReset(t *testing.T) {
	p := harness.Parallel(t)
	p.CustomAgent(fakecli.Behaviour{Stdout: "ok"}, `, "resumeSession": 2`)
	s := p.Serve()
	var pattern []int
	seen := map[string]int{}
	for _, reset := range []bool{false, false, false, true, false, false} {
		id := s.Call("helper", args{"prompt": "Hi", "session_reset": reset}).OK(t).SessionID
		if seen[id] == 0 {
			seen[id] = len(seen) + 1
		}
		pattern = append(pattern, seen[id])
	}
	harness.Equal(t, "conversations", pattern, []int{1, 1, 2, 3, 3, 4})
}

func TestTurnsOnOneConversationQueueAcrossServers(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Stdout: "ok", Sleep: 100 * time.Millisecond}, "")
	servers := []*harness.Server{p.Serve(), p.Serve()}
	id := servers[0].Ask("helper", "turn 0").SessionID
	var jobs []harness.Result
	for i := 1; i <= 4; i++ {
		jobs = append(jobs, servers[i%2].Call("helper", args{"prompt": fmt.Sprint("turn ", i), "sessionId": id, "background": true}))
	}
	for _, job := range jobs {
		servers[0].Finish(job).OK(t)
	}
	harness.Equal(t, "turns at once", fake.Peak(), 1)
	harness.Contains(t, fake.Last().Stdin, "turn 0", "turn 1", "turn 2", "turn 3", "turn 4")
}

func TestAStoredConversationHoldsNoKey(t *testing.T) {
	p := harness.Parallel(t)
	const key = "sk-0123456789"
	fake := p.CustomAgent(fakecli.Behaviour{Stdout: "The key is " + key}, `, "env": {"API_KEY": "`+key+`"}`)
	s := p.Serve()
	s.Call("helper", args{"prompt": "More", "sessionId": s.Ask("helper", "Hi").SessionID}).OK(t)
	harness.Contains(t, fake.Last().Stdin, "The key is ***")
}
