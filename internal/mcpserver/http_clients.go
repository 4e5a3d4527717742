package mcpserver

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	maxSessions   = 512
	sessionHeader = "Mcp-Session-Id"
	// requestHeader carries a request's key through the SDK, which hands a call its request's headers
	// and nothing else of it.
	requestHeader = "Agent-Factory-Request"
)

// httpClients keeps clients that have gone from costing anything: it ends their calls, and bounds
// the sessions that they leave behind.
type httpClients struct {
	mu sync.Mutex
	// requests holds the HTTP requests that are open, by key.
	requests map[string]*httpRequest
	lastUsed map[*mcp.ServerSession]time.Time
}

type httpRequest struct {
	sessionID string
	// ctx ends with the request.
	ctx      context.Context
	cancel   context.CancelFunc
	response *eventWriter
}

func newHTTPClients() *httpClients {
	return &httpClients{requests: map[string]*httpRequest{}, lastUsed: map[*mcp.ServerSession]time.Time{}}
}

// track notes each request for as long as it is open. A client that deletes its session ends the
// session's other requests, which the SDK would wait for.
func (c *httpClients) track(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		request := &httpRequest{r.Header.Get(sessionHeader), ctx, cancel, newEventWriter(w)}
		defer request.response.finish()
		if r.Method == http.MethodDelete && request.sessionID != "" {
			c.cancelRequests(request.sessionID)
		}

		key := rand.Text()
		c.mu.Lock()
		c.requests[key] = request
		c.mu.Unlock()
		defer func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			delete(c.requests, key)
		}()

		r = r.Clone(ctx)
		r.Header.Set(requestHeader, key)
		next.ServeHTTP(request.response, r)
	})
}

func (c *httpClients) cancelRequests(sessionID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, request := range c.requests {
		if request.sessionID == sessionID {
			request.cancel()
		}
	}
}

// tieToRequest ends a tool call when its HTTP request ends, and keeps the request alive until then.
// Older protocols would let the call go on, but no stream here can be resumed, so nobody could
// collect its answer.
func (c *httpClients) tieToRequest(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method != "tools/call" {
			return next(ctx, method, req)
		}
		c.mu.Lock()
		request := c.requests[req.GetExtra().Header.Get(requestHeader)]
		c.mu.Unlock()
		if request == nil || request.ctx.Err() != nil {
			return nil, context.Canceled
		}
		request.response.keepAlive()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(request.ctx, cancel)()
		return next(ctx, method, req)
	}
}

// limitSessions makes room for a new session by closing the one that has been idle longest. Its
// client, if it is still there, gets 404 and starts a new one.
func (c *httpClients) limitSessions(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		session, ok := req.GetSession().(*mcp.ServerSession)
		if !ok || session.ID() == "" {
			return next(ctx, method, req)
		}
		evicted, err := c.use(session)
		if err != nil {
			return nil, err
		}
		if evicted != nil {
			go evicted.Close() // it waits for any call that is still ending
		}
		return next(ctx, method, req)
	}
}

// use notes that a session is active. For a new one it may return another, which the caller closes.
func (c *httpClients) use(session *mcp.ServerSession) (evicted *mcp.ServerSession, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.lastUsed[session]; !known {
		if len(c.lastUsed) >= maxSessions {
			evicted = c.longestIdle()
			if evicted == nil {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "too many clients are connected; try again when one has left"}
			}
			delete(c.lastUsed, evicted)
		}
		go c.forgetWhenClosed(session)
	}
	c.lastUsed[session] = time.Now()
	return evicted, nil
}

// longestIdle returns nil if every session has a request open. The caller holds c.mu.
func (c *httpClients) longestIdle() *mcp.ServerSession {
	busy := map[string]bool{}
	for _, request := range c.requests {
		busy[request.sessionID] = true
	}
	var oldest *mcp.ServerSession
	for session, used := range c.lastUsed {
		if busy[session.ID()] {
			continue
		}
		if oldest == nil || used.Before(c.lastUsed[oldest]) {
			oldest = session
		}
	}
	return oldest
}

func (c *httpClients) forgetWhenClosed(session *mcp.ServerSession) {
	_ = session.Wait() // how it ended makes no difference
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.lastUsed, session)
}
