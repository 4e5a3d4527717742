package harness

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The protocol versions that clients use.
const (
	OldProtocol = "2025-11-25" // with the initialize handshake
	NewProtocol = "2026-07-28"
)

// Options describe the MCP client. The zero value speaks OldProtocol.
type Options struct {
	Protocol string
	Name     string

	Elicit       func(*mcp.ElicitParams) *mcp.ElicitResult // if nil, the client cannot ask its user
	Progress     func(*mcp.ProgressNotificationParams)     // if set, every call asks for progress
	ToolsChanged func()
}

// Args are the arguments of a tool call.
type Args = map[string]any

// Action returns the arguments that ask the job or changes tool to act on a run.
func Action(action, runID string) Args { return Args{"action": action, "runId": runID} }

// Client is a connected MCP client.
type Client struct {
	Session *mcp.ClientSession

	t        testing.TB
	progress bool
}

// Server is the product on stdio, with a client attached.
type Server struct {
	*Process
	*Client
}

// Serve starts the product with these arguments and connects to it.
func (p *Project) Serve(args ...string) *Server {
	p.t.Helper()
	return p.ServeWith(Options{}, args...)
}

// ServeWith is Serve for a particular client.
func (p *Project) ServeWith(o Options, args ...string) *Server {
	p.t.Helper()
	process := p.Start(args...)
	transport := &mcp.IOTransport{Reader: io.NopCloser(process.stdout), Writer: process.stdin}
	return &Server{process, connect(p.t, transport, o)}
}

// ConnectHTTP connects to the product's streamable HTTP endpoint.
func ConnectHTTP(t testing.TB, url, token string, o Options) *Client {
	t.Helper()
	c := connect(t, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: Bearer(token)}}, o)
	t.Cleanup(func() { _ = c.Session.Close() })
	return c
}

// Bearer is an HTTP transport that adds itself to each request as the token.
type Bearer string

// RoundTrip implements [http.RoundTripper].
func (b Bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return http.DefaultTransport.RoundTrip(r)
}

func connect(t testing.TB, transport mcp.Transport, o Options) *Client {
	t.Helper()
	var handlers mcp.ClientOptions
	if o.Elicit != nil {
		handlers.ElicitationHandler = func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return o.Elicit(r.Params), nil
		}
	}
	if o.Progress != nil {
		handlers.ProgressNotificationHandler = func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
			o.Progress(r.Params)
		}
	}
	if o.ToolsChanged != nil {
		handlers.ToolListChangedHandler = func(context.Context, *mcp.ToolListChangedRequest) { o.ToolsChanged() }
	}

	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	protocol := cmp.Or(o.Protocol, OldProtocol)
	client := mcp.NewClient(&mcp.Implementation{Name: cmp.Or(o.Name, "harness"), Version: "1"}, &handlers)
	session, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
	check(t, err)
	if got := session.InitializeResult().ProtocolVersion; got != protocol {
		t.Fatalf("asked for protocol %s and got %s", protocol, got)
	}
	return &Client{Session: session, t: t, progress: o.Progress != nil}
}

// Tools lists every tool.
func (c *Client) Tools() []*mcp.Tool {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var tools []*mcp.Tool
	for tool, err := range c.Session.Tools(ctx, nil) {
		check(c.t, err)
		tools = append(tools, tool)
	}
	return tools
}

// ToolNames lists every tool's name.
func (c *Client) ToolNames() []string {
	c.t.Helper()
	var names []string
	for _, tool := range c.Tools() {
		names = append(names, tool.Name)
	}
	return names
}

// HasTool reports whether a tool is listed.
func (c *Client) HasTool(name string) bool { return slices.Contains(c.ToolNames(), name) }

// Tool returns a tool that must be listed.
func (c *Client) Tool(name string) *mcp.Tool {
	c.t.Helper()
	tools := c.Tools()
	i := slices.IndexFunc(tools, func(tool *mcp.Tool) bool { return tool.Name == name })
	if i < 0 {
		c.t.Fatalf("no tool %q among %q", name, c.ToolNames())
	}
	return tools[i]
}

// Property is one argument in a tool's input schema.
type Property struct {
	Type, Description string
	Enum              []string
	Items             *Property
}

// Properties returns a tool's arguments by name.
func (c *Client) Properties(tool string) map[string]Property {
	c.t.Helper()
	var schema struct{ Properties map[string]Property }
	check(c.t, json.Unmarshal(JSON(c.t, c.Tool(tool).InputSchema), &schema))
	return schema.Properties
}

// Ask calls an agent with a prompt, and fails the test if the result is an error.
func (c *Client) Ask(agent, prompt string) Result {
	c.t.Helper()
	return c.Call(agent, Args{"prompt": prompt}).OK(c.t)
}

// Call calls a tool. Only a protocol error fails the test; see [Result.OK] and [Result.Fails].
func (c *Client) Call(tool string, args any) Result {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	result, err := c.Try(ctx, tool, args)
	if err != nil {
		c.t.Fatalf("calling %s: %v", tool, err)
	}
	return result
}

// Try is Call for other goroutines, and for calls that are to be cancelled.
func (c *Client) Try(ctx context.Context, tool string, args any) (Result, error) {
	params := &mcp.CallToolParams{Name: tool, Arguments: args}
	if c.progress {
		params.Meta = mcp.Meta{"progressToken": rand.Text()}
	}
	raw, err := c.Session.CallTool(ctx, params)
	if err != nil {
		return Result{}, err
	}
	return newResult(raw)
}

// Meanwhile makes a call in the background, and gives its result on the channel.
func (c *Client) Meanwhile(tool string, args any) <-chan Result {
	answered := make(chan Result, 1)
	go func() {
		result, err := c.Try(c.t.Context(), tool, args)
		if err != nil {
			result = Result{IsError: true, Text: err.Error()}
		}
		answered <- result
	}()
	return answered
}

// Finish waits, through the job tool, until a result is no longer "running".
func (c *Client) Finish(result Result) Result {
	c.t.Helper()
	Eventually(c.t, "the run has ended", func() bool {
		if result.Status == "running" {
			result = c.Call("job", Args{"action": "wait", "runId": result.RunID})
		}
		return result.Status != "running"
	})
	return result
}
