//go:build bench && linux

package bench_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

const warmSamples = 7

// warmCLI is a real CLI that the server can keep warm.
type warmCLI struct {
	name    string
	model   string
	oneShot string // the arguments of a direct run, which spare it any request for a route or a title
	// resume takes the place of oneShot for a later turn.
	resume string
	// speedUp and laterSpeedUp are the targets for a new conversation and for a later turn.
	speedUp, laterSpeedUp float64
}

func warmCLIs() []warmCLI {
	return []warmCLI{
		{"claude", "mock", "-p --model mock", "-p --model mock --continue", 10, 4},
		{"gemini", "mock", "--skip-trust --model mock", "--skip-trust --model mock --resume latest", 10, 10},
		{"qwen", "mock", "--model mock", "--model mock --continue", 10, 10},
		{"codex", "mock", "exec --skip-git-repo-check -", "exec --skip-git-repo-check resume --last -", 2, 2},
		{"opencode", "mock/mock", "run --title bench --model mock/mock", "run --model mock/mock --continue", 10, 10},
	}
}

func (c warmCLI) measure(t *testing.T, r *report) {
	mock, p := mockmodel.Start(t), newProject(t)
	p.Real(mock)
	p.Config(fmt.Sprintf(`{"tools": [{"command": %q, "alias": "agent", "model": %q, "systemPrompt": "You are brief."}]}`, c.name, c.model))
	s := p.Serve()

	const prompt = "Say something."
	arguments := c.oneShot
	runDirectly := func() {
		harness.Contains(t, p.Exec(prompt, c.name, strings.Fields(arguments)...).OK(t).Stdout, mockmodel.DefaultAnswer)
	}
	ask := func() {
		harness.Contains(t, s.Ask("agent", prompt).Answer, mockmodel.DefaultAnswer)
		if mock.Last(t, prompt).Assistant != "" {
			t.Fatal("the call was not a new conversation")
		}
	}
	// Both sides fill their disk caches, and the agent learns that its conversations are not continued.
	runDirectly()
	for range 6 {
		ask()
	}

	var direct, ours, backToBack samples
	for range warmSamples {
		settle(t, s.PID)
		ours.time(ask)
		settle(t, s.PID)
		direct.time(runDirectly)
	}
	memory := megabytes(t, agentProcesses(t, s.PID)...)
	for range warmSamples {
		backToBack.time(ask)
	}
	session := s.Ask("agent", prompt).SessionID
	s.Call("agent", harness.Args{"prompt": prompt, "sessionId": session}).OK(t)
	runDirectly() // the direct runs continue the latest conversation, which must not be ours
	arguments = c.resume
	var laterDirect, later samples
	for range warmSamples {
		settle(t, s.PID)
		laterDirect.time(runDirectly)
	}
	for range warmSamples {
		settle(t, s.PID)
		later.time(func() { s.Call("agent", harness.Args{"prompt": prompt, "sessionId": session}).OK(t) })
	}
	r.compare(comparison{"Later turn on warm " + c.name, "ms", later.median(), laterDirect.median(), "run directly", 1 / c.laterSpeedUp})
	r.compare(comparison{"New conversation on warm " + c.name, "ms", ours.median(), direct.median(), "run directly", 1 / c.speedUp})
	r.note("New conversation on warm "+c.name+", with no pause after the last", "%.1f ms", backToBack.median())
	r.note("Memory of warm "+c.name, "%.0f MB", memory)
}

// agentProcesses returns what runs below the server, less the server's own helpers.
func agentProcesses(t *testing.T, server int) []int {
	t.Helper()
	pids := slices.DeleteFunc(harness.Descendants(t, server), func(pid int) bool {
		program, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		return err != nil || program == harness.ReleaseBinary(t)
	})
	if len(pids) == 0 {
		t.Fatal("no warm process is running")
	}
	return pids
}

// settle waits until the server and all below it have nearly stopped using the processor.
func settle(t *testing.T, server int) {
	t.Helper()
	const window, idleTicks = 400 * time.Millisecond, 3
	harness.Eventually(t, "the server is idle", func() bool {
		before := processorTicks(t, server)
		time.Sleep(window)
		used := processorTicks(t, server) - before
		return used >= 0 && used <= idleTicks
	})
}

func processorTicks(t *testing.T, server int) int {
	t.Helper()
	const userTime, systemTime = 11, 12 // fields of /proc/PID/stat, counted from after the name
	var total int
	for _, pid := range append(harness.Descendants(t, server), server) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if err != nil {
			continue // it has ended
		}
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		for _, i := range []int{userTime, systemTime} {
			ticks, err := strconv.Atoi(fields[i])
			if err != nil {
				t.Fatal(err)
			}
			total += ticks
		}
	}
	return total
}
