package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// maxMessage holds the largest prompt even if JSON has to escape every byte of it.
	maxMessage = 32 << 20
	maxBatch   = 1000
	// batchVersion is the one protocol version in which a line may hold a list of messages.
	batchVersion = "2025-03-26"
)

// ServeStdio serves one client until in ends or ctx does. It returns soon after that even if the
// client has stopped reading, since the runs that the caller then ends cost money.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return s.serve(ctx, func(ctx context.Context) error {
		conn := &lineConn{out: out, incoming: make(chan jsonrpc.Message), closed: make(chan struct{}), calls: newOpenCalls()}
		go conn.readFrom(bufio.NewReaderSize(in, 64<<10))
		served := make(chan error, 1)
		go func() { served <- s.mcp.Run(ctx, conn) }()
		select {
		case err := <-served:
			return err
		case <-conn.closed:
		case <-ctx.Done():
		}
		select {
		case err := <-served:
			return err
		case <-time.After(shutdownGrace):
			return nil
		}
	})
}

// lineConn carries one JSON-RPC message on each line. Unlike the SDK's own transport, it answers a
// malformed line with an error and goes on.
type lineConn struct {
	writing  sync.Mutex
	out      io.Writer
	incoming chan jsonrpc.Message
	closing  sync.Once
	closed   chan struct{}
	calls    *openCalls
	// batches is set if the client's protocol version has them. Only the reading goroutine uses it.
	batches bool
}

func (c *lineConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *lineConn) SessionID() string { return "" }

func (c *lineConn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return nil
}

func (c *lineConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.closed:
		return nil, io.EOF
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *lineConn) Write(_ context.Context, message jsonrpc.Message) error {
	response, isResponse := message.(*jsonrpc.Response)
	if isResponse {
		response.Error = shortenError(response.Error)
	}
	data, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	if isResponse {
		return c.calls.answer(response.ID, data, c.writeLine)
	}
	return c.writeLine(data)
}

func (c *lineConn) writeLine(data []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.out.Write(append(data, '\n'))
	return err
}

// readFrom runs until in ends. A read from a pipe cannot be interrupted, so it may outlive the connection.
func (c *lineConn) readFrom(in *bufio.Reader) {
	defer c.Close()
	for {
		line, whole, err := readLine(in)
		for _, message := range c.parse(line, whole) {
			select {
			case c.incoming <- message:
			case <-c.closed:
				return
			}
		}
		if err != nil {
			// The SDK drops all responses at the end of input. Holding that back answers the requests
			// which a person pipes in to try the server.
			c.calls.awaitListings(shutdownGrace)
			return
		}
	}
}

// readLine returns the next line. Of one past maxMessage it keeps only the start and the end.
func readLine(in *bufio.Reader) (line []byte, whole bool, err error) {
	const kept = 256
	for whole = true; ; {
		chunk, err := in.ReadSlice('\n')
		line = append(line, chunk...)
		whole = whole && len(line) <= maxMessage
		if !whole && len(line) > 2*kept {
			line = append(line[:kept:kept], line[len(line)-kept:]...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))), whole, err
		}
	}
}

// parse returns the line's messages, and tells the client what is wrong with any that it leaves out.
func (c *lineConn) parse(line []byte, whole bool) []jsonrpc.Message {
	problem := &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest}
	switch {
	case len(line) == 0:
		return nil
	case !whole:
		problem.Message = fmt.Sprintf("the message is larger than the limit of %d MiB; send a shorter prompt", maxMessage>>20)
	case !json.Valid(line):
		problem.Code, problem.Message = jsonrpc.CodeParseError, "the line is not JSON; send one message on each line"
	case line[0] == '[' && c.batches:
		if items := splitBatch(line); len(items) > 0 && len(items) <= maxBatch {
			return c.acceptBatch(items)
		}
		problem.Message = fmt.Sprintf("a batch must hold from 1 to %d messages", maxBatch)
	default:
		message, err := c.accept(line, nil)
		if err == nil {
			return []jsonrpc.Message{message}
		}
		problem.Message = err.Error()
	}
	// A failed write shows up at the next response, where it ends the session.
	_ = c.writeLine(refusal(line, problem))
	return nil
}

// accept decodes one message and notes what it means for later responses. in is its batch, or nil.
func (c *lineConn) accept(data []byte, in *batch) (jsonrpc.Message, error) {
	message, err := jsonrpc.DecodeMessage(data)
	if err != nil {
		return nil, errors.New("this is not a single JSON-RPC 2.0 message")
	}
	req, ok := message.(*jsonrpc.Request)
	if !ok {
		return message, nil
	}
	// The SDK reports params that cannot be read.
	switch req.Method {
	case "initialize":
		if in != nil {
			return nil, errors.New("initialize must not be part of a batch")
		}
		var params mcp.InitializeParams
		_ = json.Unmarshal(req.Params, &params)
		c.batches = params.ProtocolVersion == batchVersion
	case "notifications/cancelled":
		var params mcp.CancelledParams
		_ = json.Unmarshal(req.Params, &params)
		if id, err := jsonrpc.MakeID(params.RequestID); err == nil {
			c.calls.cancel(id)
		}
	}
	if req.IsCall() {
		return message, c.calls.add(req, in)
	}
	return message, nil
}

// splitBatch returns the items of a valid JSON list, up to one more than maxBatch.
func splitBatch(line []byte) []json.RawMessage {
	var items []json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(line))
	_, err := decoder.Token()
	for err == nil && decoder.More() && len(items) <= maxBatch {
		var item json.RawMessage
		err = decoder.Decode(&item)
		items = append(items, item)
	}
	return items
}

// acceptBatch accepts a whole batch before the SDK sees any of it, so that no response can come early.
func (c *lineConn) acceptBatch(items []json.RawMessage) []jsonrpc.Message {
	var messages []jsonrpc.Message
	b := &batch{}
	for _, item := range items {
		message, err := c.accept(item, b)
		if err != nil {
			b.responses = append(b.responses, refusal(item, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: err.Error()}))
			continue
		}
		messages = append(messages, message)
	}
	if reply := b.reply(); reply != nil {
		_ = c.writeLine(reply) // as in parse
	}
	return messages
}

// refusal returns the error response to a message that the SDK never sees.
func refusal(message []byte, problem *jsonrpc.Error) []byte {
	return encode(struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Error   *jsonrpc.Error  `json:"error"`
	}{"2.0", requestID(message), problem})
}

// requestID finds the id where clients put it, first or last, so that their call does not hang.
func requestID(line []byte) json.RawMessage {
	const id = `"id"\s*:\s*(-?[1-9]\d*|0|"[\w.:-]*")\s*`
	match := regexp.MustCompile(`^\{[^{]*?` + id + `[,}]|` + id + `\}$`).FindSubmatch(line)
	if match == nil {
		return nil
	}
	return append(match[1], match[2]...)
}
