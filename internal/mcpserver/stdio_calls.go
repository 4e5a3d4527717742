package mcpserver

import (
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// openCalls tracks the requests on stdio that have no response yet, to decide what becomes of each
// response: it is written, gathered into its batch, or dropped because the client cancelled.
type openCalls struct {
	mu    sync.Mutex
	calls map[jsonrpc.ID]*openCall
	// listings counts the requests that only ask what the server is and offers, until their
	// responses have been written.
	listings sync.WaitGroup
}

type openCall struct {
	method    string
	batch     *batch
	cancelled bool
}

// batch gathers the responses to requests that came on one line, and go back on one.
type batch struct {
	open      int
	responses []json.RawMessage
}

// reply returns the batch's line, or nil if it is not complete or has nothing to say.
func (b *batch) reply() []byte {
	if b.open > 0 || len(b.responses) == 0 {
		return nil
	}
	return encode(b.responses)
}

func newOpenCalls() *openCalls { return &openCalls{calls: map[jsonrpc.ID]*openCall{}} }

// add notes a request. in is its batch, or nil.
func (o *openCalls) add(req *jsonrpc.Request, in *batch) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.calls[req.ID] != nil {
		return errors.New("a request with this id is still being answered; give each request its own id")
	}
	o.calls[req.ID] = &openCall{method: req.Method, batch: in}
	if in != nil {
		in.open++
	}
	if isListing(req.Method) {
		o.listings.Add(1)
	}
	return nil
}

func (o *openCalls) cancel(id jsonrpc.ID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if call := o.calls[id]; call != nil && call.method != "initialize" {
		call.cancelled = true
	}
}

// answer closes a call, and writes whatever its response makes due.
func (o *openCalls) answer(id jsonrpc.ID, response []byte, write func([]byte) error) error {
	method, line := o.close(id, response)
	if isListing(method) {
		defer o.listings.Done()
	}
	if line == nil {
		return nil
	}
	return write(line)
}

func (o *openCalls) close(id jsonrpc.ID, response []byte) (method string, line []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	call := o.calls[id]
	if call == nil {
		return "", response
	}
	delete(o.calls, id)
	if call.cancelled {
		response = nil
	}
	if call.batch == nil {
		return call.method, response
	}
	call.batch.open--
	if response != nil {
		call.batch.responses = append(call.batch.responses, response)
	}
	return call.method, call.batch.reply()
}

// awaitListings waits, for limit at most, until every listing is answered. No add may follow it.
func (o *openCalls) awaitListings(limit time.Duration) {
	answered := make(chan struct{})
	go func() {
		o.listings.Wait()
		close(answered)
	}()
	select {
	case <-answered:
	case <-time.After(limit):
	}
}

func isListing(method string) bool {
	return method == "initialize" || method == "server/discover" || strings.HasSuffix(method, "/list")
}
