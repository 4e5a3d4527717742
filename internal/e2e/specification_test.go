package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// rawRequest returns a request's line. With the newest protocol it carries the client's description.
func rawRequest(t *testing.T, protocol string, id int, method string, params args) string {
	t.Helper()
	if protocol == harness.NewProtocol {
		params["_meta"] = args{
			"io.modelcontextprotocol/protocolVersion":    protocol,
			"io.modelcontextprotocol/clientInfo":         args{"name": "raw", "version": "1"},
			"io.modelcontextprotocol/clientCapabilities": args{"elicitation": args{}},
		}
	}
	return string(harness.JSON(t, args{"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
}

func rawCall(t *testing.T, protocol string, id int, tool string, arguments args) string {
	t.Helper()
	return rawRequest(t, protocol, id, "tools/call", args{"name": tool, "arguments": arguments})
}

func cancellation(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id)
}

const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

// startRaw starts the server on stdio, and shakes hands if the protocol does.
func startRaw(p *harness.Project, protocol string) *harness.Process {
	s := p.Start()
	if protocol != harness.NewProtocol {
		s.Send(strings.Replace(initialize, "2025-06-18", protocol, 1))
		s.ReadLine()
		s.Send(initialized)
	}
	return s
}

func TestACancelledCallOnStdioIsNotAnswered(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Rules: []fakecli.Rule{{If: "Hang", Then: fakecli.Behaviour{Hang: true}}}, Stdout: "ok"}, "")
	for _, protocol := range []string{harness.NewProtocol, harness.OldProtocol} {
		s := startRaw(p, protocol)
		calls := len(fake.Calls())
		s.Send(rawCall(t, protocol, 2, "helper", args{"prompt": "Hang"}))
		pid := fake.Await(calls + 1).PID
		s.Send(cancellation(2))
		harness.AwaitGone(t, pid)
		harness.Eventually(t, "the run is recorded", func() bool { return !strings.Contains(p.Run("runs").Stdout, "running") })
		s.Send(cancellation(3)) // of a request that has not been made, so it is ignored
		s.Send(rawCall(t, protocol, 3, "helper", args{"prompt": "Hi"}))
		harness.Contains(t, s.ReadLine(), `"id":3`)
	}
}

func TestBatchesAreServedInTheOneVersionThatHasThem(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Hang: true}, "")
	const version = "2025-03-26"
	ping := func(id int) string { return rawCall(t, version, id, "Ping", args{}) }
	batch := func(items ...string) string { return "[" + strings.Join(items, ",") + "]" }
	s := startRaw(p, version)
	outcomes := func() []string {
		t.Helper()
		var responses []struct{ ID, Error json.RawMessage }
		line := s.ReadLine()
		if err := json.Unmarshal([]byte(line), &responses); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		var got []string
		for _, response := range responses {
			got = append(got, fmt.Sprintf("%s %t", response.ID, response.Error == nil))
		}
		slices.Sort(got)
		return got
	}

	s.Send(batch(cancellation(99))) // notifications alone get no line
	s.Send(batch(ping(2), cancellation(99), "7", ping(3), ping(3), rawRequest(t, version, 4, "no/such", args{})))
	harness.Equal(t, "responses", outcomes(), []string{"2 true", "3 false", "3 true", "4 false", "null false"})
	s.Send(batch(ping(5), rawCall(t, version, 6, "helper", args{"prompt": "Hi"})))
	fake.Await(1)
	s.Send(cancellation(6))
	harness.Equal(t, "responses after a cancel", outcomes(), []string{"5 true"})
	s.Send(batch())
	harness.Contains(t, s.ReadLine(), "-32600")

	later := startRaw(p, "2025-06-18")
	later.Send(batch(ping(2)))
	harness.Contains(t, later.ReadLine(), "-32600")
}

func TestNothingMayBeKeptInASharedCache(t *testing.T) {
	p := harness.Parallel(t)
	p.CustomAgent(fakecli.Behaviour{}, "")
	s := startRaw(p, harness.NewProtocol)
	for id, method := range []string{"resources/read", "resources/list", "tools/list", "prompts/list", "server/discover"} {
		s.Send(rawRequest(t, harness.NewProtocol, id, method, args{"uri": "agent://helper"}))
		harness.Contains(t, s.ReadLine(), `"cacheScope":"private"`)
	}
}

func TestAPromptNeedsItsArgument(t *testing.T) {
	p := harness.Parallel(t)
	p.CustomAgent(fakecli.Behaviour{}, "")
	s := p.ServeWith(harness.Options{Protocol: harness.NewProtocol})
	for _, arguments := range []map[string]string{nil, {"prompt": " "}, {"task": "Hi"}} {
		_, err := s.Session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "helper", Arguments: arguments})
		if wire, ok := errors.AsType[*jsonrpc.Error](err); !ok || wire.Code != jsonrpc.CodeInvalidParams {
			t.Errorf("%v: got %v, want invalid params", arguments, err)
		}
	}
}

func TestAnApprovalHoldsOnlyForItsServerAndArguments(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("greet", fakecli.Behaviour{Help: fakecli.GreeterHelp})
	p.Config(`{}`)
	asked, fresh := startRaw(p, harness.NewProtocol), startRaw(p, harness.NewProtocol)
	arguments := args{"command": "greet", "alias": "one"}
	asked.Send(rawCall(t, harness.NewProtocol, 1, "register_cli_tool", arguments))
	var question struct{ Result struct{ RequestState string } }
	if err := json.Unmarshal([]byte(asked.ReadLine()), &question); err != nil {
		t.Fatal(err)
	}
	state := question.Result.RequestState
	accept := func(s *harness.Process, state string, arguments args) string {
		s.Send(rawRequest(t, harness.NewProtocol, 2, "tools/call", args{
			"name": "register_cli_tool", "arguments": arguments, "requestState": state, "inputResponses": args{"approval": args{"action": "accept"}},
		}))
		return s.ReadLine()
	}
	const refused = "was not registered: the approval"
	harness.Contains(t, accept(fresh, state, args{"command": "greet", "alias": "other"}), refused)
	harness.Contains(t, accept(fresh, state, arguments), refused)
	harness.Contains(t, accept(asked, state, args{"command": "greet", "alias": "one", "systemPrompt": "Added later."}), refused)
	harness.Contains(t, accept(asked, "9"+state, arguments), refused)
	harness.Contains(t, accept(asked, "", arguments), refused)
	harness.Contains(t, accept(asked, state, arguments), "Registered one")
}

func TestListsAndObjectsMayComeAsJSONText(t *testing.T) {
	p := harness.Parallel(t)
	p.WriteFile("a.txt", "a needle\n")
	fake := p.Fake("fake", fakecli.Behaviour{Stdout: "ok"})
	p.Entries(`{"alias": "grep", "command": "grep"}`, `{"alias": "helper", "command": "fake", "providerType": "custom"}`)
	s := p.Serve()
	harness.Contains(t, s.Call("grep", args{"args": `["needle", "a.txt"]`}).OK(t).Answer, "a needle")
	harness.Contains(t, s.Call("grep", args{"args": " [\"NEEDLE\", \"a.txt\"]\n", "flags": `{"ignore-case": true}`}).OK(t).Answer, "a needle")
	harness.Contains(t, s.Call("grep", args{"args": "[m-o]eedle", "stdin": "needle"}).OK(t).Answer, "needle")
	harness.Contains(t, s.Call("grep", args{"args": []string{`["x"]`}, "stdin": `["x"]`}).OK(t).Answer, `["x"]`)
	s.Call("grep", args{"args": `['needle', 'a.txt']`}).Fails(t, `"args"`, "send a JSON array")

	harness.Equal(t, "members", len(s.Call("ask_agents", args{"agents": `["helper", "helper"]`, "prompt": "Hi"}).OK(t).Results), 2)
	s.Call("helper", args{"prompt": `["as typed"]`, "files": `["a.txt"]`}).OK(t)
	harness.Contains(t, fake.Last().Stdin, `["as typed"]`, "a needle")
}

func TestAHugeNameIsNotEchoed(t *testing.T) {
	p := harness.Parallel(t)
	p.CustomAgent(fakecli.Behaviour{Stdout: "ok"}, "")
	huge := strings.Repeat("x", 1<<20)
	const protocol = harness.OldProtocol
	s := startRaw(p, protocol)
	for i, request := range []func() string{
		func() string { return rawCall(t, protocol, 2, huge, args{}) },
		func() string { return rawRequest(t, protocol, 2, huge, args{}) },
		func() string { return rawRequest(t, protocol, 2, "prompts/get", args{"name": huge}) },
		func() string { return rawRequest(t, protocol, 2, "resources/read", args{"uri": "agent://" + huge}) },
		func() string {
			return rawCall(t, protocol, 2, "ask_agents", args{"agents": []string{huge}, "prompt": "Hi"})
		},
		func() string { return rawCall(t, protocol, 2, "job", args{"runId": huge}) },
		func() string { return rawCall(t, protocol, 2, "job", args{"action": "list"}) },
		func() string { return rawCall(t, protocol, 2, "helper", args{"prompt": "Hi", "sessionId": huge}) },
		func() string { return rawCall(t, protocol, 2, "helper", args{huge: true}) },
		func() string { return rawCall(t, protocol, 2, "register_cli_tool", args{"command": huge}) },
	} {
		s.Send(request())
		if reply := s.ReadLine(); len(reply) > 10_000 {
			t.Errorf("request %d got %d bytes: %.100s", i, len(reply), reply)
		}
	}
}

func TestFixedToolsAreListedFirst(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	var entries []string
	for i := range 150 {
		entries = append(entries, fmt.Sprintf(`{"alias": "Agent%d", "command": "claude"}`, i))
	}
	p.Entries(entries...)
	names := p.Serve().ToolNames()
	harness.Equal(t, "tools", len(names), 156)
	harness.Equal(t, "the first tools", names[:6], []string{"Help", "Ping", "ask_agents", "job", "register_cli_tool", "unregister_cli_tool"})
}
