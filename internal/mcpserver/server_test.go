package mcpserver

import (
	"context"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/run"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// These tests run the server in their own process, to see what the built binary cannot show.

func TestMain(m *testing.M) {
	if !proc.ServeReaper() {
		m.Run()
	}
}

func serveEcho(t *testing.T) (*Server, *mcp.ClientSession) {
	t.Helper()
	p := harness.New(t)
	p.Fake("fake", fakecli.Behaviour{Echo: true, Unrecorded: true})
	p.Config(`{"tools": [{"alias": "echo", "command": "fake", "providerType": "custom"}]}`)
	log, runner, state := slog.New(slog.DiscardHandler), proc.NewRunner(), store.State(p.State)
	agents := registry.Open(registry.Options{Root: p.Root, Env: p.Environ(), Trust: true})
	runs := run.New(run.Options{
		Registry: agents, Runner: runner, State: state, Root: p.Root, StateDir: p.State, Env: p.Environ(), KeepWarm: true, Log: log,
	})
	server := New(Options{Registry: agents, Runs: runs, Log: log})

	requests, toServer := io.Pipe()
	replies, toClient := io.Pipe()
	served := make(chan error)
	go func() { served <- server.ServeStdio(context.Background(), requests, toClient) }()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: replies, Writer: toServer}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = session.Close()
		<-served
		runs.Close()
		runner.Close()
		_ = state.Close()
	})
	return server, session
}

func TestAPanicDoesNotEndTheServer(t *testing.T) {
	server, session := serveEcho(t)
	addTool(server.mcp, &mcp.Tool{Name: "faulty"}, nil, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, error) {
		panic("a bug")
	})
	if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "faulty"}); err == nil || !strings.Contains(err.Error(), "a bug") {
		t.Errorf("the faulty call: %v", err)
	}
	if _, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "Ping"}); err != nil {
		t.Errorf("the next call: %v", err)
	}
}

func TestCallsLeakNoGoroutine(t *testing.T) {
	_, session := serveEcho(t)
	call := func() {
		for _, params := range []*mcp.CallToolParams{
			{Name: "echo", Arguments: harness.Args{"prompt": "Hi"}},
			{Name: "ask_agents", Arguments: harness.Args{"prompt": "Hi", "agents": []string{"echo", "nobody"}}},
		} {
			if result, err := session.CallTool(t.Context(), params); err != nil || result.IsError {
				t.Fatalf("%s: %v %+v", params.Name, err, result)
			}
		}
	}
	call()
	before := runtime.NumGoroutine()
	for range 50 {
		call()
	}
	harness.Eventually(t, "the calls' goroutines have ended", func() bool { return runtime.NumGoroutine() <= before })
}

// deafClient takes the first write and never returns from it.
type deafClient struct{ reached, released chan struct{} }

func (c deafClient) Write([]byte) (int, error) {
	close(c.reached)
	<-c.released
	return 0, io.ErrClosedPipe
}

func TestShutdownDoesNotWaitForAClientThatHasStoppedReading(t *testing.T) {
	server := New(Options{Registry: registry.Open(registry.Options{Root: t.TempDir(), CLIs: []string{"absent"}, Env: []string{}}), Log: slog.New(slog.DiscardHandler)})
	client := deafClient{make(chan struct{}), make(chan struct{})}
	defer close(client.released)
	requests, toServer := io.Pipe()
	defer toServer.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var returned atomic.Bool
	go func() {
		_ = server.ServeStdio(ctx, requests, client)
		returned.Store(true)
	}()
	if _, err := io.WriteString(toServer, `{"jsonrpc":"2.0","id":1,"method":"ping"}`+"\n"); err != nil {
		t.Fatal(err)
	}
	<-client.reached
	stop()
	harness.Eventually(t, "the server has stopped", returned.Load)
}
