//go:build bench && linux

package bench_test

import (
	"encoding/json"
	"path/filepath"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

const callSamples = 301

// measureCall times one instant program run directly and through each server, with warming off.
func measureCall(t *testing.T, r *report) {
	p, other := newProject(t), baselineProject(t)
	fake := p.Fake("claude", fakecli.Behaviour{StreamJSON: true, Stdout: "At once.", Unrecorded: true})
	p.Config(`{"tools": [{"command": "claude", "alias": "instant", "warm": false}]}`)
	other.Env["CLAUDE_CLI_NAME"] = fake.Path
	ourServer, otherServer := p.Serve(), other.Serve()

	var direct, ours, baseline samples
	sample := func(s *samples, call func() string) {
		var answer string
		s.time(func() { answer = call() })
		harness.Contains(t, answer, "At once.")
		time.Sleep(5 * time.Millisecond) // work done after a reply must not slow the next contender
	}
	for range callSamples {
		sample(&direct, func() string { return p.Exec("", fake.Path, "-p", "Hello.").Stdout })
		sample(&ours, func() string { return ourServer.Ask("instant", "Hello.").Text })
		sample(&baseline, func() string { return otherServer.Ask("claude_code", "Hello.").Text })
	}

	var history []json.RawMessage
	p.Run("runs", "--json").OK(t).Decode(t, &history)
	if len(history) == 0 {
		t.Fatal("the calls were not recorded")
	}
	r.compare(comparison{
		"Time added to a call, history recorded", "ms",
		ours.median() - direct.median(), baseline.median() - direct.median(), baselineName, 0.5,
	})
	r.note("Memory of the server after those calls", "%.1f MB (%s: %.1f MB)", megabytes(t, ourServer.PID), baselineName, megabytes(t, otherServer.PID))
	r.note("Memory of the reaper", "%.1f MB", megabytes(t, harness.Descendants(t, ourServer.PID)...))
}

// measureSandbox times the same instant CLI in the sandbox and outside it, in a project with a secret file.
func measureSandbox(t *testing.T, r *report) {
	const limit = 10 // ms
	p := newProject(t)
	p.Fake("claude", fakecli.Behaviour{StreamJSON: true, Stdout: "At once.", Unrecorded: true})
	p.WriteFile(".env", "KEY=value\n")
	p.WriteFile(filepath.Join(p.Home, ".ssh/id_rsa"), "key\n")
	p.Config(`{"tools": [
		{"command": "claude", "alias": "inside", "warm": false, "sandbox": true},
		{"command": "claude", "alias": "outside", "warm": false}]}`)
	s := p.Serve()

	var inside, outside samples
	for range callSamples {
		for name, taken := range map[string]*samples{"inside": &inside, "outside": &outside} {
			var answer string
			taken.time(func() { answer = s.Ask(name, "Hello.").Text })
			harness.Contains(t, answer, "At once.")
			time.Sleep(5 * time.Millisecond)
		}
	}
	added := inside.median() - outside.median()
	r.note("Time that the sandbox adds to a cold call", "%.1f ms, to %.1f ms (under %d ms: %s)", added, outside.median(), limit, verdict(added < limit))
}
