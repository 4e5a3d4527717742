package mcpserver

import (
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	eventStream = "text/event-stream"
	// firstKeepAlive leaves a call time to be refused with a status of its own before 200 is sent.
	firstKeepAlive    = time.Second
	keepAliveInterval = 10 * time.Second
)

// eventWriter is the ResponseWriter that the SDK gets. The SDK sends nothing, not even headers, until
// it has a message, and proxies and clients drop a silent response. So this one sends comments on a
// waiting event stream. It also limits how long a write may take.
type eventWriter struct {
	// header belongs to the SDK, which changes it without a lock.
	header http.Header

	mu sync.Mutex
	w  http.ResponseWriter
	// status is the SDK's, and is zero until it has chosen one.
	status int
	// streaming is set once the headers of an event stream have been sent.
	streaming bool
	timer     *time.Timer
	finished  bool
}

func newEventWriter(w http.ResponseWriter) *eventWriter {
	return &eventWriter{w: w, header: http.Header{}}
}

func (e *eventWriter) Header() http.Header { return e.header }

func (e *eventWriter) WriteHeader(status int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.writeHeader(status)
}

func (e *eventWriter) writeHeader(status int) {
	if e.status != 0 {
		return
	}
	e.status = status
	if e.streaming {
		return
	}
	maps.Copy(e.w.Header(), e.header)
	if status == http.StatusOK && e.header.Get("Content-Type") == eventStream {
		e.startStream()
		e.schedule(keepAliveInterval)
	} else {
		e.w.WriteHeader(status)
	}
}

func (e *eventWriter) startStream() {
	e.streaming = true
	header := e.w.Header()
	header.Set("Content-Type", eventStream)
	header.Set("Cache-Control", "no-cache, no-transform")
	header.Set("X-Accel-Buffering", "no") // or nginx holds events back
	e.w.WriteHeader(http.StatusOK)
}

// Write takes one whole event, or the whole body of an error.
func (e *eventWriter) Write(data []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.writeHeader(http.StatusOK)
	body := data
	if e.status != http.StatusOK {
		body = shortenErrorBody(data)
		if e.streaming { // it is too late for the error's own status
			body = fmt.Appendf(nil, "event: message\ndata: %s\n\n", body)
		}
	}
	e.extendDeadline()
	if _, err := e.w.Write(body); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Flush implements [http.Flusher].
func (e *eventWriter) Flush() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.writeHeader(http.StatusOK)
	e.flush()
}

// keepAlive starts the comments before the SDK has written anything.
func (e *eventWriter) keepAlive() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.status == 0 {
		e.schedule(firstKeepAlive)
	}
}

func (e *eventWriter) schedule(wait time.Duration) {
	if e.timer == nil {
		e.timer = time.AfterFunc(wait, e.comment)
	}
}

func (e *eventWriter) comment() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.finished {
		return
	}
	if !e.streaming {
		if e.status != 0 {
			return
		}
		e.startStream()
	}
	fmt.Fprint(e.w, ": keep-alive\n\n")
	e.flush()
	e.timer.Reset(keepAliveInterval)
}

// finish must be called before the handler returns, after which the response must not be touched.
func (e *eventWriter) finish() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.status == 0 && !e.streaming {
		// The request was ended before its answer, and its client should see an empty stream.
		e.startStream()
	}
	e.finished = true
	if e.timer != nil {
		e.timer.Stop()
	}
	e.extendDeadline()
}

// flush and extendDeadline fail only with the connection, which also ends the request's context.
func (e *eventWriter) flush() {
	e.extendDeadline()
	_ = http.NewResponseController(e.w).Flush()
}

func (e *eventWriter) extendDeadline() {
	_ = http.NewResponseController(e.w).SetWriteDeadline(time.Now().Add(writeTimeout))
}

// shortenErrorBody is shortenError for the body of an HTTP error, which is JSON-RPC or plain text.
func shortenErrorBody(body []byte) []byte {
	if len(body) <= maxName {
		return body
	}
	message, _ := jsonrpc.DecodeMessage(body) // nil for plain text
	if response, ok := message.(*jsonrpc.Response); ok {
		response.Error = shortenError(response.Error)
		if short, err := jsonrpc.EncodeMessage(response); err == nil {
			return short
		}
	}
	return []byte(clip(string(body), maxName))
}
