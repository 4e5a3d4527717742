package streamjson

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// The types of the events that end an exchange.
const (
	controlResponse = "control_response"
	turnResult      = "result"
)

// Conn holds one conversation at a time with a process that reads stream-json. It takes one call at
// a time. A call that is blocked on the process returns when the process ends.
type Conn struct {
	// current is the transcript that hears what the process prints.
	current *atomic.Pointer[transcript.Transcript]
	// replied gets the type of the event that ends each exchange.
	replied chan string
	// closed is closed when the output ends.
	closed chan struct{}

	writing sync.Mutex
	stdin   io.Writer

	// session is the id of the conversation that the process held last.
	session  string
	requests int
}

// Connect reads stdout until it ends, into whichever transcript is current. Each of those must
// decode with [NewDecoder].
func Connect(current *atomic.Pointer[transcript.Transcript], stdin io.Writer, stdout io.Reader) *Conn {
	c := &Conn{current: current, stdin: stdin, replied: make(chan string, 1), closed: make(chan struct{})}
	lines := &transcript.Splitter{Event: c.hear, Other: func(text []byte) {
		t := current.Load()
		t.Update(func() { t.Plain(text) })
	}}
	go func() {
		defer close(c.closed)
		_, _ = io.Copy(lines, stdout)
	}()
	return c
}

func (c *Conn) hear(line []byte) (understood bool) {
	var control struct {
		Type      string
		RequestID json.RawMessage `json:"request_id"`
		Request   struct {
			ToolUseID string `json:"tool_use_id"`
		}
	}
	if bytes.Contains(line, []byte(`"control_re`)) {
		transcript.Parse(line, &control)
	}
	t := c.current.Load()
	switch control.Type {
	case "control_request":
		// All that is granted was approved at the start, and a one-shot run would refuse the rest.
		t.Update(func() { t.Tools.End(control.Request.ToolUseID, agent.ToolDenied, "") })
		c.deny(control.RequestID)
		return true
	case controlResponse:
		c.reply(controlResponse)
		return true
	}
	t.Update(func() {
		wasFinished := t.Finished
		understood = t.Decode(line)
		if t.Finished && !wasFinished {
			c.reply(turnResult)
		}
	})
	return understood
}

func (c *Conn) deny(requestID json.RawMessage) {
	id, _ := json.Marshal(requestID) // it was parsed as JSON, or is nil
	_ = c.send(`{"type":"control_response","response":{"subtype":"success","request_id":` + string(id) +
		`,"response":{"behavior":"deny","message":"This agent is not allowed to do that."}}}` + "\n")
}

func (c *Conn) reply(kind string) {
	select {
	case c.replied <- kind:
	default:
	}
}

func (c *Conn) send(line string) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := io.WriteString(c.stdin, line)
	return err
}

// exchange sends a line and waits for the event that ends the reply, which must be of the wanted type.
func (c *Conn) exchange(ctx context.Context, line, wanted string) error {
	if len(c.replied) > 0 {
		return errors.New("the process acted while it was idle")
	}
	if err := c.send(line); err != nil {
		return err
	}
	var reply string
	select {
	case reply = <-c.replied:
	case <-c.closed:
		if len(c.replied) == 0 {
			return io.ErrUnexpectedEOF
		}
		reply = <-c.replied // the reply was the last thing that it printed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if reply != wanted {
		return fmt.Errorf("the process sent a %s in place of a %s", reply, wanted)
	}
	return nil
}

// Greet opens the protocol. It also makes the CLI ask about a call that needs approval, where it
// would otherwise stall.
func (c *Conn) Greet(ctx context.Context) error { return c.control(ctx, "initialize") }

// Ping makes a request that changes nothing, and waits for the reply.
func (c *Conn) Ping(ctx context.Context) error { return c.control(ctx, "mcp_status") }

func (c *Conn) control(ctx context.Context, subtype string) error {
	c.requests++
	request := fmt.Sprintf(`{"type":"control_request","request_id":%q,"request":{"subtype":%q}}`+"\n", strconv.Itoa(c.requests), subtype)
	return c.exchange(ctx, request, controlResponse)
}

// Prepare starts an empty conversation, without a model request. It is worth doing in a new process
// too, since the first input loads much of the CLI.
func (c *Conn) Prepare(ctx context.Context) error {
	t := transcript.New(transcript.Config{NewDecoder: NewDecoder})
	c.current.Store(t)
	defer c.current.Store(transcript.New(transcript.Config{NewDecoder: NewDecoder}))
	err := c.exchange(ctx, UserMessage("/clear", nil), turnResult)
	t.Update(func() {
		cleared := t.Fault == nil && t.Session != c.session && t.Usage.Used.OutputTokens == 0
		if err == nil && !cleared {
			err = errors.New("/clear did not start a new conversation")
		}
	})
	return err
}

// Prompt sends text, and returns when the current transcript holds the whole turn.
func (c *Conn) Prompt(ctx context.Context, text string) error {
	err := c.exchange(ctx, UserMessage(text, nil), turnResult)
	t := c.current.Load()
	t.Update(func() { c.session = t.Session })
	return err
}

// UserMessage returns a turn as one line of input.
func UserMessage(text string, images []agent.File) string {
	type source struct {
		Type      string `json:"type"`
		MediaType string `json:"media_type"`
		Data      []byte `json:"data"`
	}
	type block struct {
		Type   string  `json:"type"`
		Text   string  `json:"text,omitempty"`
		Source *source `json:"source,omitempty"`
	}
	content, _ := json.Marshal(text) // strings and bytes always encode
	if len(images) > 0 {
		var blocks []block
		for _, image := range images {
			blocks = append(blocks, block{Type: "image", Source: &source{"base64", image.ImageType, image.Data}})
		}
		content, _ = json.Marshal(append(blocks, block{Type: "text", Text: text}))
	}
	return `{"type":"user","message":{"role":"user","content":` + string(content) + "}}\n"
}
