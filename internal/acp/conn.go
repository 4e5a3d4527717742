// Package acp is a client of the Agent Client Protocol. A [Conn] holds many conversations with one
// process, each as a session, and records their turns in transcripts.
package acp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// Options describes the sessions of a connection.
type Options struct {
	Dir string
	// OtherDirs is offered to an agent that can work in several folders.
	OtherDirs []string
	Servers   map[string]config.MCPServer
	// AnswersUnknownMethods reports that the agent is known to, which lets [Conn.Ping] work.
	AnswersUnknownMethods bool
}

// Conn speaks to one process. It takes one call at a time. A call that is blocked on the process
// returns when the process ends.
type Conn struct {
	opts Options
	// current is the transcript that hears what the process prints.
	current     *atomic.Pointer[transcript.Transcript]
	rpc         *sdk.Connection
	stdin       watchedWriter
	agent       sdk.AgentCapabilities
	authMethods []authMethod

	// fresh is an unused session, and used is the session of the last turn.
	fresh, used sdk.SessionId
	// listener is nil while no session is being listened to.
	listener atomic.Pointer[listener]
}

// A listener hears one session. Its functions are called with its transcript locked.
type listener struct {
	session    sdk.SessionId
	transcript *transcript.Transcript
	update     func(Update)
	// permit is nil if nothing may be done.
	permit func(u Update, canAllowOnce bool) bool
}

// watchedWriter remembers that a write failed.
type watchedWriter struct {
	to     io.Writer
	failed atomic.Bool
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if err != nil {
		w.failed.Store(true)
	}
	return n, err
}

// Connect reads stdout until it ends, into whichever transcript is current.
func Connect(opts Options, current *atomic.Pointer[transcript.Transcript], stdin io.Writer, stdout io.Reader) *Conn {
	c := &Conn{opts: opts, current: current, stdin: watchedWriter{to: stdin}}
	// Updates bypass the SDK, which drops the connection when a burst of them fills its queue.
	messages, toSDK := io.Pipe()
	lines := &transcript.Splitter{
		Event: func(line []byte) bool {
			if !bytes.Contains(line, []byte("session/update")) || !c.hear(line) {
				_, _ = toSDK.Write(line)
			}
			return true
		},
		Other: func(text []byte) { current.Load().Stray(string(text)) },
	}
	c.rpc = sdk.NewConnection(c.serve, &c.stdin, messages)
	c.rpc.SetLogger(slog.New(slog.DiscardHandler))
	go func() {
		_, _ = io.Copy(lines, stdout)
		_ = toSDK.Close()
	}()
	go func() {
		<-c.rpc.Done()
		_ = messages.Close()
	}()
	return c
}

// hear reports whether line was a session update, and passes it on if it is being listened for.
func (c *Conn) hear(line []byte) bool {
	var note struct {
		Method string
		Params struct {
			SessionID sdk.SessionId
			Update    Update
		}
	}
	if !transcript.Parse(line, &note) || note.Method != sdk.ClientMethodSessionUpdate {
		return false
	}
	if l := c.listener.Load(); l != nil && l.session == note.Params.SessionID {
		l.transcript.Update(func() { l.update(note.Params.Update) })
	}
	return true
}

// serve answers the agent's requests. We offer no files and no terminal, so only permissions are left.
func (c *Conn) serve(_ context.Context, method string, params json.RawMessage) (any, *sdk.RequestError) {
	if method != sdk.ClientMethodSessionRequestPermission {
		return nil, sdk.NewMethodNotFound(method)
	}
	var request struct {
		ToolCall Update
		Options  []sdk.PermissionOption
	}
	transcript.Parse(params, &request)
	// The answer is never "always", which would outlast the turn, and which some agents save.
	answer := sdk.PermissionOptionKindRejectOnce
	if l := c.listener.Load(); l != nil && l.permit != nil {
		canAllowOnce := slices.ContainsFunc(request.Options, func(o sdk.PermissionOption) bool { return o.Kind == sdk.PermissionOptionKindAllowOnce })
		l.transcript.Update(func() {
			if l.permit(request.ToolCall, canAllowOnce) {
				answer = sdk.PermissionOptionKindAllowOnce
			}
		})
	}
	for _, option := range request.Options {
		if option.Kind == answer {
			selected := &sdk.RequestPermissionOutcomeSelected{OptionId: option.OptionId}
			return sdk.RequestPermissionResponse{Outcome: sdk.RequestPermissionOutcome{Selected: selected}}, nil
		}
	}
	return sdk.RequestPermissionResponse{Outcome: sdk.RequestPermissionOutcome{Cancelled: &sdk.RequestPermissionOutcomeCancelled{}}}, nil
}

// call makes a request. An error that the agent answers with goes into the current transcript.
func call[Reply any](ctx context.Context, c *Conn, method string, params any) (Reply, error) {
	reply, err := authenticated[Reply](ctx, c, method, params)
	if refusal := c.refusal(ctx, err); refusal != nil {
		c.fail(c.faultOf(refusal))
	}
	return reply, err
}

func (c *Conn) fail(f transcript.Fault) {
	t := c.current.Load()
	t.Update(func() { t.Fail(f) })
}

// refusal returns err if the agent answered with it. The SDK gives the same type to its own errors.
func (c *Conn) refusal(ctx context.Context, err error) *sdk.RequestError {
	select {
	case <-c.rpc.Done():
		return nil
	default:
	}
	if ctx.Err() != nil || c.stdin.failed.Load() {
		return nil
	}
	refusal, _ := errors.AsType[*sdk.RequestError](err)
	return refusal
}

// authRequired is the code of the error by which an agent asks for a sign-in.
const authRequired = -32000

func (c *Conn) faultOf(e *sdk.RequestError) transcript.Fault {
	f := transcript.Fault{Message: e.Message}
	if e.Data != nil {
		data, _ := json.Marshal(e.Data) // it was parsed from JSON
		f.Message += " " + string(data)
	}
	switch {
	case e.Code == authRequired:
		f.Status = http.StatusUnauthorized
		f.Message += c.waysToSignIn()
	case e.Code > 0:
		f.Status = e.Code // gemini passes the model API's status on
	}
	return f
}

// Greet opens the protocol.
func (c *Conn) Greet(ctx context.Context) error {
	type greeting struct {
		ProtocolVersion   int
		AgentCapabilities sdk.AgentCapabilities
		AuthMethods       []authMethod
	}
	reply, err := call[greeting](ctx, c, sdk.AgentMethodInitialize, sdk.InitializeRequest{ProtocolVersion: sdk.ProtocolVersionNumber})
	if err != nil {
		return err
	}
	c.agent, c.authMethods = reply.AgentCapabilities, reply.AuthMethods
	if reply.ProtocolVersion != sdk.ProtocolVersionNumber {
		err = fmt.Errorf("it speaks version %d of the protocol, and this server version %d; update the older of the two", reply.ProtocolVersion, sdk.ProtocolVersionNumber)
	}
	for name, s := range c.opts.Servers {
		if can := c.agent.McpCapabilities; (s.Type == "http" && !can.Http) || (s.Type == "sse" && !can.Sse) {
			err = cmp.Or(err, fmt.Errorf("it takes no %s MCP server; remove %q from mcpConfig, or give that a command", s.Type, name))
		}
	}
	if err != nil {
		c.fail(transcript.Fault{Message: err.Error()})
	}
	return err
}

// Ping makes a request that changes nothing, and waits for the reply.
func (c *Conn) Ping(ctx context.Context) error {
	if !c.opts.AnswersUnknownMethods {
		return nil
	}
	err := c.rpc.SendRequestNoResult(ctx, "_ping", struct{}{})
	if refusal := c.refusal(ctx, err); refusal != nil && refusal.Code == sdk.NewMethodNotFound("").Code {
		return nil
	}
	return err
}
