//go:build unix

package turns_test

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestWorkNeverOutlivesItsCall(t *testing.T) {
	endings := map[string]func(*harness.Server, context.CancelFunc){
		"cancel":     func(_ *harness.Server, cancel context.CancelFunc) { cancel() },
		"disconnect": func(s *harness.Server, _ context.CancelFunc) { s.CloseStdin() },
		"SIGTERM":    func(s *harness.Server, _ context.CancelFunc) { s.Signal(syscall.SIGTERM) },
		"SIGKILL":    func(s *harness.Server, _ context.CancelFunc) { s.Signal(syscall.SIGKILL) },
	}
	for name, end := range endings {
		for _, background := range []bool{false, true} {
			if background && name == "cancel" {
				continue
			}
			t.Run(fmt.Sprint(name, " background=", background), func(t *testing.T) {
				p := harness.Parallel(t)
				fake := p.CustomAgent(fakecli.Behaviour{Grandchild: true, IgnoreTerm: true, Hang: true}, "")
				s := p.Serve()
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				go func() { _, _ = s.Try(ctx, "helper", args{"prompt": "Hi", "background": background}) }()
				call := fake.Await(1)
				started := harness.Descendants(t, s.PID)
				end(s, cancel)
				harness.AwaitGone(t, call.PID, call.Grandchild)
				if name != "cancel" {
					harness.AwaitGone(t, append(started, s.PID)...)
				}
			})
		}
	}
}

func TestAFinishedCallLeavesNothing(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Grandchild: true, Stdout: "ok"}, "")
	p.Serve().Ask("helper", "Hi")
	harness.Equal(t, "the grandchild runs", harness.Alive(fake.Last().Grandchild), false)
}

func TestTimeoutReturnsPartialOutput(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Grandchild: true, Partial: "half an answer\n", Hang: true}, `, "timeout": "10s"`)
	p.Serve().Call("helper", args{"prompt": "Hi"}).Fails(t, "timed out after 10s", "half an answer")
	call := fake.Last()
	harness.Equal(t, "running", []bool{harness.Alive(call.PID), harness.Alive(call.Grandchild)}, []bool{false, false})
}

func TestFloodIsBoundedInReplyAndMemory(t *testing.T) {
	for _, kind := range []string{"custom", "plain", "cli-auto"} {
		t.Run(kind, func(t *testing.T) {
			p := harness.Parallel(t)
			p.Program = []string{harness.UnracedBinary(t)}
			p.Fake("claude", fakecli.Behaviour{Help: fakecli.GreeterHelp, Flood: 200 << 20})
			p.Entries(`{"alias": "flood", "command": "claude", "providerType": "` + kind + `"}`)
			s := p.Serve()
			arguments := args{"prompt": "Hi"}
			if kind == "plain" {
				arguments = args{}
			}
			for range 2 {
				result := s.Finish(s.Call("flood", arguments)).OK(t)
				if len(result.Text) > 30_000 || result.NextOffset == 0 {
					t.Errorf("the reply has %d bytes and nextOffset %d", len(result.Text), result.NextOffset)
				}
				harness.Contains(t, result.Text, "cut after 32 MiB")
			}
			peak := harness.PeakRSS(t, s.PID)
			t.Logf("peak memory: %d MB", peak/1e6)
			if peak > 100e6 {
				t.Error("that is more than 100 MB")
			}
		})
	}
}

// The custom agent here is the product itself, asking the same agent again.
func TestAgentsCallingAgentsStopAtTheDepthLimit(t *testing.T) {
	for name, prefix := range map[string]string{"inherited": "", "stripped": `"env", "-i", "HOME=HOMEDIR", "PATH=BIN", `} {
		t.Run(name, func(t *testing.T) {
			p := harness.Parallel(t)
			prefix = strings.NewReplacer("HOMEDIR", p.Home, "BIN", p.Bin).Replace(prefix)
			// The shell stays in between, as a CLI that starts an MCP server does.
			p.Entries(fmt.Sprintf(`{"alias": "loop", "providerType": "custom",
				"command": ["sh", "-c", "echo turn >> turns.txt; \"$@\"; exit $?", "sh", %s%q, "ask", "loop"]}`, prefix, harness.Binary(t)))
			p.Approve()
			p.Serve().Call("loop", args{"prompt": "Again"}).Fails(t, "limits.depth")
			harness.Equal(t, "agents started", p.ReadFile("turns.txt"), "turn\nturn\n")
		})
	}
}

func TestAServerUnderAnAgentHasAtMostItsAccess(t *testing.T) {
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Streaming("ok"))
	p.Fake("greet", fakecli.Behaviour{Help: fakecli.GreeterHelp})
	p.Entries(`{"alias": "reader", "command": "claude", "warm": false}`, `{"alias": "admin", "command": "claude", "access": "full", "warm": true}`, `{"command": "greet"}`)
	p.Approve()
	p.Run("ask", "reader", "Hi").OK(t)
	p.Env = claude.Last().Env

	agents := p.List()
	harness.Equal(t, "access", harness.Named(t, agents, "admin").Access, "read-only")
	harness.Unavailable(t, agents, "ask-greet", "read-only")
	s := p.Serve()
	s.Ask("admin", "Hi")
	s.Ask("admin", "Hi")
	s.Call("register_cli_tool", args{"command": "claude", "persist": true}).Fails(t, "under an agent")
	harness.Equal(t, "warm starts", len(claude.Log(fakecli.Warm)), 0)
}

func TestAnAgentThatCallsItselfDoesNotWaitForItsOwnConversation(t *testing.T) {
	p := harness.Parallel(t)
	p.Entries(fmt.Sprintf(`{"alias": "loop", "providerType": "custom", "resumeSession": true,
		"command": ["sh", "-c", "case $(cat) in *Again) exec \"$0\" ask loop Inner;; *) echo answered;; esac", %q]}`, harness.Binary(t)))
	p.Approve()
	s := p.Serve()
	s.Ask("loop", "First")
	harness.Equal(t, "answer", s.Finish(s.Ask("loop", "Again")).Answer, "answered")
}
