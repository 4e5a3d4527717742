//go:build real && unix

package realcli_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

// gemini is left out, since it reports an answer that ran out of tokens exactly as a whole one.
func TestAnAnswerThatIsCutOffFailsAndIsKept(t *testing.T) {
	eachMode(t, only("claude", "qwen", "opencode", "codex"), func(t *testing.T, r *rig) {
		r.serve(map[string]harness.Args{"helper": {}})
		if r.warm {
			r.warmUp("helper")
		}
		r.mock.Respond(func(_ mockmodel.Request, reply *mockmodel.Reply) {
			reply.Text, reply.End = "Half a sen", mockmodel.OutOfTokens
		})
		result := r.call("helper", harness.Args{"prompt": "Go on at length."}).Fails(t)
		if r.name != "codex" { // codex prints no part of a message that fails
			harness.Contains(t, result.Answer, "Half a sen")
		}
	})
}

func TestAnAnswerThatTheCLIContinuesIsWhole(t *testing.T) {
	eachMode(t, only("claude"), func(t *testing.T, r *rig) {
		r.serve(map[string]harness.Args{"helper": {}})
		if r.warm {
			r.warmUp("helper")
		}
		var requests atomic.Int32
		r.mock.Respond(func(_ mockmodel.Request, reply *mockmodel.Reply) {
			reply.Text = "and its end."
			if requests.Add(1) == 1 {
				reply.Text, reply.End = "The start, ", mockmodel.OutOfTokens
			}
		})
		if got := r.call("helper", harness.Args{"prompt": "Go on at length."}).OK(t).Answer; got != "The start, and its end." {
			t.Errorf("the answer is %q", got)
		}
	})
}

func TestOpencodeIsStoppedWhenEveryReplyBreaksOff(t *testing.T) {
	r := newRig(t, only("opencode")[0], false)
	r.serve(map[string]harness.Args{"helper": {"timeout": "40s"}})
	r.mock.Respond(func(_ mockmodel.Request, reply *mockmodel.Reply) { reply.End = mockmodel.Broken })
	r.call("helper", harness.Args{"prompt": "Hi"}).Fails(t, "keep breaking off")
}

func TestClaudesReplyToABackgroundCommandIsNotTheAnswer(t *testing.T) {
	eachMode(t, only("claude"), func(t *testing.T, r *rig) {
		r.serve(map[string]harness.Args{"helper": {"access": "full"}})
		background := mockmodel.Call("Bash", harness.Args{"command": "sleep 1", "run_in_background": true})
		if got := r.ask("helper", background+mockmodel.Say("The real answer.")).OK(t).Answer; got != "The real answer." {
			t.Errorf("the answer is %q", got)
		}
	})
}

func TestALargePromptIsAnsweredHoweverSlowlyWeRead(t *testing.T) {
	for _, c := range only("claude", "gemini", "qwen") {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, false)
			entry := harness.Args{}
			if c.name == "claude" {
				entry["model"] = "sonnet[1m]"
			}
			if c.name == "qwen" {
				entry["model"] = "qwen3-coder-plus"
			}
			r.serve(map[string]harness.Args{"helper": entry})
			// gemini would take an answer that repeats itself for a loop.
			var words strings.Builder
			for i := range 45_000 {
				fmt.Fprintf(&words, "%d ", i*7919%1_000_003)
			}
			answer := words.String() + "The end."
			r.mock.Respond(func(_ mockmodel.Request, reply *mockmodel.Reply) { reply.Text = answer })

			stop, stopped := make(chan struct{}), make(chan struct{})
			go func() {
				defer close(stopped)
				for {
					r.server.Signal(syscall.SIGSTOP)
					time.Sleep(time.Second)
					r.server.Signal(syscall.SIGCONT)
					select {
					case <-stop:
						return
					case <-time.After(50 * time.Millisecond):
					}
				}
			}()
			result := r.call("helper", harness.Args{"prompt": strings.Repeat("A line of a long prompt.\n", 42_000) + "The last line."})
			close(stop)
			<-stopped

			last := r.server.Call("job", harness.Args{"runId": result.OK(t).RunID, "offset": len(answer) - len("The end.")})
			if last.Answer != "The end." {
				t.Errorf("the answer ends with %.100q", last.Answer)
			}
			r.mock.Last(t, "The last line.")
		})
	}
}

func TestACancelledRunKeepsItsUsageAndItsToolCalls(t *testing.T) {
	eachMode(t, agentCLIs(), func(t *testing.T, r *rig) {
		r.WriteFile("notes.txt", "some notes\n")
		r.serve(map[string]harness.Args{"helper": {}})
		if r.warm {
			r.warmUp("helper")
		}
		look := r.reads(r.Path("notes.txt"))
		if r.name == "codex" {
			look = r.runs("cat notes.txt")
		}
		started := r.server.Call("helper", harness.Args{"prompt": "Count this." + look + look + mockmodel.Hold(), "background": true})
		harness.Eventually(t, "the model is asked for its answer", func() bool { return len(r.mock.Matching("Count this.")) == 3 })
		harness.Eventually(t, "another process sees the calls", func() bool {
			return strings.Count(r.Run("runs", started.RunID).Stdout, "[ok]") == 2
		})

		cancelled := r.server.Call("job", harness.Args{"action": "cancel", "runId": started.RunID})
		var used struct {
			InputTokens, OutputTokens int
			CostUSD                   float64
		}
		_ = json.Unmarshal(cancelled.Usage, &used)
		if r.name == "claude" && used.CostUSD == 0 {
			t.Errorf("no cost was counted: %s", cancelled.Usage)
		}
		if used.InputTokens != 2*mockmodel.InputTokens || used.OutputTokens != 2*mockmodel.OutputTokens {
			t.Errorf("the usage of two requests is %s", cancelled.Usage)
		}
		harness.Contains(t, r.Run("runs", started.RunID, "--json").Stdout, `"outcome": "ok"`, "notes.txt")
	})
}
