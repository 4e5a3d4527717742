package e2e_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

const initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`

func TestToolListSnapshot(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.Fake("ship", fakecli.Behaviour{Help: fakecli.ShipHelp})
	p.WriteFile("notes/a.md", "A")
	const entries = `"tools": [{"alias": "Code Reviewer", "command": "claude", "description": "Reviews."},
		{"alias": "editor", "command": "claude", "access": "edit", "model": "small"}, {"command": "ship"}]`
	p.Config(`{` + entries + `, "knowledge": {"sources": [{"name": "notes", "type": "obsidian", "path": "notes"}]}}`)
	for _, protocol := range []string{harness.OldProtocol, harness.NewProtocol} {
		s := p.ServeWith(harness.Options{Protocol: protocol})
		snapshot, err := json.MarshalIndent(s.Tools(), "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		golden(t, "tools.json", string(snapshot)+"\n")
		harness.Lacks(t, string(snapshot), "$ref", "anyOf", "oneOf", `"null"`)
		if size := len(harness.JSON(t, s.Tool("code_reviewer"))); size > 1500 {
			t.Errorf("a persona's definition has %d bytes", size)
		}
	}

	p.Config(`{}`)
	if size := len(harness.JSON(t, p.Serve().Tools())); size > 5000 {
		t.Errorf("the fixed tools take %d bytes", size)
	}
}

func TestNoFixedToolsNameCanBeRegistered(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.WriteFile("notes/a.md", "A")
	p.Config(`{"knowledge": {"sources": [{"name": "notes", "type": "obsidian", "path": "notes"}]}}`)
	s := p.Serve()
	for _, name := range s.ToolNames() {
		s.Call("register_cli_tool", args{"command": "claude", "alias": name}).Fails(t, "own tools")
	}
}

func TestEachPersonaIsAPromptAndAResource(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.Entries(`{"alias": "reviewer", "command": "claude", "systemPrompt": "Be strict.", "env": {"API_KEY": "hunter2-hunter2"},
		"mcpConfig": {"db": {"command": "db-server", "env": {"PASSWORD": "swordfish-swordfish"}}}}`)
	s := p.Serve()
	prompt, err := s.Session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "reviewer", Arguments: map[string]string{"prompt": "Check main.go"}})
	if err != nil {
		t.Fatal(err)
	}
	harness.Contains(t, string(harness.JSON(t, prompt.Messages)), "reviewer tool", "Check main.go")
	resource, err := s.Session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "agent://reviewer"})
	if err != nil {
		t.Fatal(err)
	}
	harness.Contains(t, resource.Contents[0].Text, "Be strict.", "read-only", "API_KEY", `"db"`)
	harness.Lacks(t, resource.Contents[0].Text, "hunter2", "swordfish")
	harness.Equal(t, "read-only hint of an agent with MCP servers", s.Tool("reviewer").Annotations.ReadOnlyHint, false)
}

func TestMalformedLinesAreAnsweredAndStdoutIsOnlyProtocol(t *testing.T) {
	p := harness.Parallel(t)
	p.CustomAgent(fakecli.Behaviour{Stdout: "ok", Stderr: "noise"}, "")
	s := p.Start("--log-level", "debug", "not-installed")
	exchange := func(line string, want ...string) {
		t.Helper()
		s.Send(line)
		reply := s.ReadLine()
		if !json.Valid([]byte(reply)) {
			t.Fatalf("stdout holds %.200q", reply)
		}
		harness.Contains(t, reply, append(want, `"jsonrpc":"2.0"`)...)
	}
	exchange("\ufeff"+initialize+" \r", `"instructions"`)
	s.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	exchange("hello", "-32700", `"id":null`)
	exchange(`{"jsonrpc":"2.0","id":2,"method":"tools/ca`, "-32700", `"id":2`)
	exchange(`{"some":"json"}`, "-32600")
	exchange(`[]`, "-32600")
	exchange(`{"method":"ping","params":{"pad":"`+strings.Repeat("x", 33<<20)+`"},"jsonrpc":"2.0","id":3}`, "32 MiB", `"id":3`)
	exchange(`{"jsonrpc":"2.0","id":4,"method":"tools/call"}`, `"error"`)
	exchange(`{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"helper","arguments":[1]}}`, "must be a JSON object")
	exchange(`{"jsonrpc":"2.0","id":6,"method":"tools/call","params":{"name":"helper","arguments":{"prompt":"Hi"}}}`, `"answer":"ok"`)
	exchange(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"Ping","arguments":{"message":"there"}}}`, "there")
	harness.Equal(t, "exit code", s.Stop(), 0)
	harness.Contains(t, s.Stderr(), "not-installed", "run finished")
}

func TestListingsThatArePipedInAreAnswered(t *testing.T) {
	p := harness.Parallel(t)
	p.CustomAgent(fakecli.Behaviour{}, "")
	requests := initialize + "\n" + `{"jsonrpc":"2.0","method":"notifications/initialized"}` + "\n" + `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`
	harness.Contains(t, p.RunInput(requests).OK(t).Stdout, `"instructions"`, `"name":"helper"`)
}

// serveHTTP starts the server on a free loopback port, and returns its URL.
func serveHTTP(t *testing.T, p *harness.Project) (*harness.Process, string) {
	t.Helper()
	s := p.Start("--http", "0")
	var url string
	harness.Eventually(t, "the server listens", func() bool {
		url = regexp.MustCompile(`http://127\.0\.0\.1:\d+/mcp`).FindString(s.Stderr())
		return url != ""
	})
	t.Cleanup(func() { s.Signal(os.Interrupt) })
	return s, url
}

func TestHTTPServesOldAndNewClients(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Echo: true, Rules: []fakecli.Rule{{If: "Hang", Then: fakecli.Behaviour{Hang: true}}}}, "")
	p.Env["AGENT_FACTORY_TOKEN"] = "chosen-token"
	s, url := serveHTTP(t, p)
	hang := func(ctx context.Context, c *harness.Client) int {
		calls := len(fake.Calls())
		go func() { _, _ = c.Try(ctx, "helper", args{"prompt": "Hang"}) }()
		return fake.Await(calls + 1).PID
	}
	var inFlight []int
	for _, protocol := range []string{harness.OldProtocol, harness.NewProtocol} {
		c := harness.ConnectHTTP(t, url, "chosen-token", harness.Options{Protocol: protocol})
		harness.Equal(t, "answer", c.Ask("helper", protocol).Answer, protocol)
		ctx, cancel := context.WithCancel(t.Context())
		pid := hang(ctx, c)
		cancel()
		harness.AwaitGone(t, pid)
		inFlight = append(inFlight, hang(t.Context(), c))
	}
	s.Signal(os.Interrupt)
	harness.Equal(t, "exit code", s.Wait(), 0)
	harness.AwaitGone(t, inFlight...)
	harness.Lacks(t, s.Stderr(), "chosen-token")
}

func TestHTTPChecksTokenHostAndOrigin(t *testing.T) {
	p := harness.Parallel(t)
	s, url := serveHTTP(t, p)
	bearer := "Bearer " + regexp.MustCompile(`token is (\S+)`).FindStringSubmatch(s.Stderr())[1]
	for _, c := range []struct {
		authorization, origin, host string
		want                        int
	}{
		{bearer, "", "", http.StatusOK},
		{bearer, strings.TrimSuffix(url, "/mcp"), "", http.StatusOK},
		{"", "", "", http.StatusUnauthorized},
		{"Bearer wrong", "", "", http.StatusUnauthorized},
		{bearer, "http://site.example", "", http.StatusForbidden},
		{bearer, "null", "", http.StatusForbidden},
		{bearer, "http://site.example", "site.example", http.StatusForbidden},
	} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(initialize))
		if err != nil {
			t.Fatal(err)
		}
		req.Host = c.host
		req.Header = http.Header{
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Authorization": {c.authorization}, "Origin": {c.origin},
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		resp.Body.Close()
		if resp.StatusCode != c.want {
			t.Errorf("%+v: status %d", c, resp.StatusCode)
		}
	}
}
