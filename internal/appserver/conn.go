// Package appserver is a client of codex's app-server, which speaks JSON-RPC on stdio. A [Conn] holds
// many conversations with one process, each as a thread.
//
// codex lets only one process at a time have a thread. So each is closed after its turn, and read
// again for the next. That also means that no turn starts from an old state of its conversation.
package appserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// closeLimit bounds the wait for a thread to close, which a codex that is too old never does.
const closeLimit = 3 * time.Second

// Conn speaks to one process. It takes one call at a time. A call that is blocked on the process
// returns when the process ends.
type Conn struct {
	dir string
	// sandbox is the type of sandbox that each thread must have, such as "readOnly".
	sandbox string
	// current is the transcript that hears of the thread whose id is in listening.
	current   *atomic.Pointer[transcript.Transcript]
	listening atomic.Value

	writing sync.Mutex
	stdin   io.Writer
	// arrived gets the replies, and the notifications that a call may wait for.
	arrived chan message
	closed  chan struct{}

	requests int
	// fresh is an unused thread, or empty.
	fresh string
}

type message struct {
	ID     json.RawMessage
	Method string
	Params struct{ ThreadID string }
	Result struct {
		Thread  struct{ ID string }
		Sandbox struct{ Type string }
	}
	Error *struct{ Message string }
}

// params holds the parameters of any request.
type params struct {
	ClientInfo   *clientInfo     `json:"clientInfo,omitempty"`
	ThreadID     string          `json:"threadId,omitempty"`
	Cwd          string          `json:"cwd,omitempty"`
	ExcludeTurns bool            `json:"excludeTurns,omitempty"`
	Input        []input         `json:"input,omitempty"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
}

type clientInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type input struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

const (
	turnCompleted = "turn/completed"
	threadClosed  = "thread/closed"
)

// Connect reads stdout until it ends. The notifications of a turn go to the decoder of whichever
// transcript is current.
func Connect(dir, sandbox string, current *atomic.Pointer[transcript.Transcript], stdin io.Writer, stdout io.Reader) *Conn {
	c := &Conn{dir: dir, sandbox: sandbox, current: current, stdin: stdin, arrived: make(chan message, 16), closed: make(chan struct{})}
	lines := &transcript.Splitter{Event: c.hear, Other: func(text []byte) { current.Load().Stray(string(text)) }}
	go func() {
		defer close(c.closed)
		_, _ = io.Copy(lines, stdout)
	}()
	return c
}

func (c *Conn) hear(line []byte) bool {
	var m message
	if !transcript.Parse(line, &m) {
		return false
	}
	isListenedTo := m.Params.ThreadID != "" && m.Params.ThreadID == c.listening.Load()
	switch {
	case m.ID != nil && m.Method != "":
		// All that is granted was set at the start, and a one-shot run would refuse the rest.
		_ = c.send(fmt.Appendf(nil, `{"id":%s,"error":{"code":-32601,"message":"This agent is not allowed to do that."}}`, m.ID))
		return true
	case isListenedTo:
		t := c.current.Load()
		t.Update(func() { t.Decode(line) })
	}
	if m.ID != nil || (isListenedTo && (m.Method == turnCompleted || m.Method == threadClosed)) {
		select {
		case c.arrived <- m:
		default:
		}
	}
	return true
}

func (c *Conn) send(line []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.stdin.Write(append(line, '\n'))
	return err
}

// call makes a request. It waits for the reply and, if until is set, for that notification too.
func (c *Conn) call(ctx context.Context, method string, p params, until string) (reply message, err error) {
	c.requests++
	encoded, _ := json.Marshal(p) // the schema in it has been parsed
	if err := c.send(fmt.Appendf(nil, `{"id":%d,"method":%q,"params":%s}`, c.requests, method, encoded)); err != nil {
		return reply, err
	}
	for reply.ID == nil || until != "" {
		m, err := c.next(ctx)
		switch {
		case err != nil:
			return reply, err
		case m.Error != nil:
			return reply, errors.New(m.Error.Message)
		case m.ID != nil:
			reply = m
		case m.Method == until:
			until = ""
		}
	}
	return reply, nil
}

func (c *Conn) next(ctx context.Context) (message, error) {
	select {
	case m := <-c.arrived:
		return m, nil
	case <-c.closed:
		if len(c.arrived) > 0 {
			return <-c.arrived, nil
		}
		return message{}, io.ErrUnexpectedEOF
	case <-ctx.Done():
		return message{}, context.Cause(ctx)
	}
}

// Greet opens the protocol.
func (c *Conn) Greet(ctx context.Context) error {
	if _, err := c.call(ctx, "initialize", params{ClientInfo: &clientInfo{"agent-factory-mcp", "1"}}, ""); err != nil {
		return err
	}
	return c.send([]byte(`{"method":"initialized"}`))
}

// Ping makes a request that changes nothing, and waits for the reply.
func (c *Conn) Ping(ctx context.Context) error {
	_, err := c.call(ctx, "thread/loaded/list", params{}, "")
	return err
}

// Prepare closes the thread of the last turn, and starts an empty one, without a model request.
func (c *Conn) Prepare(ctx context.Context) (err error) {
	if used, _ := c.listening.Load().(string); used != "" {
		closing, cancel := context.WithTimeout(ctx, closeLimit)
		defer cancel()
		if _, err := c.call(closing, "thread/unsubscribe", params{ThreadID: used}, threadClosed); err != nil {
			return err
		}
		c.listening.Store("")
	}
	if c.fresh == "" {
		// The thread takes the process's folder. codex would trust one that the request names.
		c.fresh, err = c.load(ctx, "thread/start", params{})
	}
	return err
}

// load starts or resumes a thread. It refuses one whose sandbox the user's settings have changed.
func (c *Conn) load(ctx context.Context, method string, p params) (string, error) {
	reply, err := c.call(ctx, method, p, "")
	if got := reply.Result.Sandbox.Type; err == nil && got != c.sandbox {
		err = fmt.Errorf("the thread's sandbox is %q, and not %q", got, c.sandbox)
	}
	return reply.Result.Thread.ID, err
}

// Open readies a thread for [Conn.Prompt], or the empty one if thread is "". It follows a Prepare.
func (c *Conn) Open(ctx context.Context, thread string) (err error) {
	if thread == "" {
		thread, c.fresh = c.fresh, ""
	} else if thread, err = c.load(ctx, "thread/resume", params{ThreadID: thread, Cwd: c.dir, ExcludeTurns: true}); err != nil {
		return err
	}
	c.listening.Store(thread)
	return nil
}

// Prompt sends text, and returns when the current transcript holds the whole turn. schema may be nil.
func (c *Conn) Prompt(ctx context.Context, text string, schema json.RawMessage) error {
	thread, _ := c.listening.Load().(string)
	_, err := c.call(ctx, "turn/start", params{ThreadID: thread, Input: []input{{"text", text}}, OutputSchema: schema}, turnCompleted)
	return err
}
