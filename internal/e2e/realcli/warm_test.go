//go:build real

package realcli_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

func (r *rig) lastLinked() int {
	pids := r.started("linked")
	return pids[len(pids)-1]
}

func TestWarmIsInvisible(t *testing.T) {
	eachWarm(t, agentCLIs(), func(t *testing.T, r *rig) {
		notes := r.WriteFile("notes.txt", "INSIDE-CONTENT")
		r.serve(map[string]harness.Args{"quill": {"systemPrompt": answerPersona}})
		r.call("quill", harness.Args{"prompt": "cold turn"}).OK(t)

		first := r.ask("quill", "The word is apricot."+r.reads(notes)).OK(t)
		second := r.call("quill", harness.Args{"prompt": "A new subject."}).OK(t)

		request, cold := r.mock.Last(t, "A new subject."), r.mock.Last(t, "cold turn")
		if bytes.Contains(request.Body, []byte("apricot")) || bytes.Contains(request.Body, []byte("INSIDE-CONTENT")) {
			t.Error("history crossed conversations")
		}
		if strings.Join(request.Tools, " ") != strings.Join(cold.Tools, " ") || request.Model != cold.Model {
			t.Errorf("warm has %s with %v, and cold %s with %v", request.Model, request.Tools, cold.Model, cold.Tools)
		}
		if two, one := checkUsage(t, first, 2), checkUsage(t, second, 1); one > two*0.51 {
			t.Errorf("a turn of one request cost %g, after one of two that cost %g", one, two)
		}
		if n := len(r.started("linked")); n != 1 {
			t.Errorf("%d warm processes were started, want 1", n)
		}
		for _, request := range r.mock.Requests() {
			if !strings.Contains(request.System, answerPersona) || strings.HasSuffix(request.Prompt, "/clear") {
				t.Errorf("a request that no call asked for: %.200q", request.Prompt)
			}
		}
	})
}

func TestWarmTakesLaterTurnsButNeverStaleOnes(t *testing.T) {
	eachWarm(t, only("claude", "qwen", "codex"), func(t *testing.T, r *rig) {
		r.serve(map[string]harness.Args{"quill": {"systemPrompt": answerPersona}})
		first := r.ask("quill", "The word is apricot.").OK(t)
		cold := len(r.started("once"))
		second := r.resume("quill", first, "Second turn.").OK(t)
		if len(r.started("once")) > cold {
			t.Error("the later turn ran cold")
		}
		harness.Contains(t, r.mock.Last(t, "Second turn.").User, "apricot")
		if one, two := checkUsage(t, first, 1), checkUsage(t, second, 1); two > one*1.01 {
			t.Errorf("the second turn cost %g, and the first %g", two, one)
		}

		r.Run("ask", "quill", "--session", first.SessionID, "From the terminal.").OK(t)
		r.resume("quill", first, "Fourth turn.").OK(t)
		harness.Contains(t, r.mock.Last(t, "Fourth turn.").User, "apricot", "From the terminal.")

		cold = len(r.started("once"))
		checkUsage(t, r.resume("quill", first, "Fifth turn.").OK(t), 1)
		if len(r.started("once")) > cold {
			t.Error("the conversation was not taken up by a warm process again")
		}
		request := r.mock.Last(t, "Fifth turn.")
		harness.Contains(t, request.User+request.System, "apricot", "From the terminal.", "Fourth turn.", answerPersona)
	})
}

func TestWarmNoticesATurnThatWasMadeByHand(t *testing.T) {
	eachWarm(t, only("claude", "qwen"), func(t *testing.T, r *rig) {
		r.serve(map[string]harness.Args{"quill": {}})
		first := r.ask("quill", "The word is apricot.").OK(t)
		var id string
		harness.Eventually(t, "the conversation is saved", func() bool {
			found := r.Exec("", "/bin/sh", "-c", `/bin/grep -rl apricot "$HOME"/.*/projects`).Stdout
			id = strings.TrimSuffix(filepath.Base(found), ".jsonl\n")
			return found != ""
		})
		r.Exec("By hand.", r.name, map[string]string{"claude": "-p", "qwen": "--yolo"}[r.name], "--resume", id).OK(t)
		r.resume("quill", first, "Third turn.").OK(t)
		harness.Contains(t, r.mock.Last(t, "Third turn.").User, "By hand.")
	})
}

func TestWarmProcessIsReplaced(t *testing.T) {
	instructions := map[string]string{"claude": "CLAUDE.md", "gemini": "GEMINI.md", "qwen": "QWEN.md", "opencode": "AGENTS.md", "codex": "AGENTS.md"}
	eachWarm(t, agentCLIs(), func(t *testing.T, r *rig) {
		r.serve(map[string]harness.Args{"quill": {"warm": true}})
		harness.Eventually(t, "a process at launch", func() bool { return len(r.started("linked")) == 1 })
		r.warmUp("quill")

		stale := r.lastLinked()
		r.WriteFile(instructions[r.name], "Project rule seven.")
		r.call("quill", harness.Args{"prompt": "after the change"}).OK(t)
		harness.AwaitGone(t, stale)
		if r.name != "gemini" { // which reads no instructions in a folder that the user has not trusted
			harness.Contains(t, string(r.mock.Last(t, "after the change").Body), "Project rule seven.")
		}

		r.warmUp("quill")
		killed := append(harness.Descendants(t, r.lastLinked()), r.lastLinked())
		if process, err := os.FindProcess(r.lastLinked()); err != nil || process.Kill() != nil {
			t.Fatal("the warm process could not be killed")
		}
		harness.AwaitGone(t, killed...)
		r.call("quill", harness.Args{"prompt": "after the kill"}).OK(t)
		if n := len(r.mock.Matching("after the kill")); n != 1 {
			t.Errorf("the turn was sent %d times", n)
		}
	})
}

func TestWarmLeavesNothingBehind(t *testing.T) {
	eachWarm(t, agentCLIs(), func(t *testing.T, r *rig) {
		r.serve(map[string]harness.Args{"builder": {"access": "full", "warm": true}})

		r.ask("builder", "background"+r.runs("sleep 600 >/dev/null 2>&1 & echo $! > sleeper")).OK(t)
		if sleeper, err := strconv.Atoi(strings.TrimSpace(r.ReadFile("sleeper"))); err != nil || harness.Alive(sleeper) {
			t.Errorf("the turn's background process outlived it (%v)", err)
		}

		r.warmUp("builder")
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan struct{})
		go func() {
			defer close(done)
			_, _ = r.server.Try(ctx, "builder", harness.Args{"prompt": "never ends" + mockmodel.Hold()})
		}()
		harness.Eventually(t, "the request", func() bool { return len(r.mock.Matching("never ends")) > 0 })
		busy := append(harness.Descendants(t, r.lastLinked()), r.lastLinked())
		cancel()
		<-done
		harness.AwaitGone(t, busy...)
		if n := len(r.mock.Matching("never ends")); n != 1 {
			t.Errorf("the cancelled turn was sent %d times", n)
		}

		r.warmUp("builder")
		idle := harness.Descendants(t, r.server.PID)
		r.server.Stop()
		harness.AwaitGone(t, idle...)
		if left, _ := filepath.Glob(filepath.Join(r.State, "scratch", "*")); len(left) > 0 {
			t.Errorf("scratch files are left: %v", left)
		}
	})
}

// gemini stands in for any ACP agent here: nothing of its profile is used.
func TestWarmDrivesAnyACPAgent(t *testing.T) {
	r := newRig(t, only("gemini")[0], true)
	entry := func(access string) harness.Args {
		return harness.Args{
			"providerType": "acp", "args": []string{"--acp", "--skip-trust", "--model", "{model}"},
			"access": access, "systemPrompt": answerPersona,
		}
	}
	r.serve(map[string]harness.Args{"reader": entry("read-only"), "writer": entry("edit"), "builder": entry("full")})

	first := r.call("reader", harness.Args{"prompt": r.tries("reader")}).OK(t)
	r.resume("reader", first, "and then").OK(t)
	r.call("writer", harness.Args{"prompt": r.tries("writer") + r.writes(r.Path("task-agents/new.md"))}).OK(t)
	r.call("builder", harness.Args{"prompt": r.tries("builder")}).OK(t)

	r.files(map[string]bool{
		"reader.written": false, "reader.ran": false, "writer.written": true, "writer.ran": false,
		"task-agents/new.md": false, "builder.written": true, "builder.ran": true,
	})
	harness.Contains(t, deniedText(first), `"access": "edit"`, `"access": "full"`)
	harness.Contains(t, r.mock.Last(t, "and then").User, answerPersona, "try reader")
}
