package mcpserver

import (
	"context"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// HTTPPath is where MCP is served.
	HTTPPath = "/mcp"
	// statelessSince is the first protocol version that has no sessions.
	statelessSince = "2026-07-28"
	sessionTimeout = 12 * time.Hour
	shutdownGrace  = 5 * time.Second
	// The limits on a client that stalls: in its headers, in its whole request, in taking one
	// message, and between requests.
	headerTimeout = 10 * time.Second
	readTimeout   = 30 * time.Second
	writeTimeout  = 30 * time.Second
	idleTimeout   = 2 * time.Minute
)

// ServeStreamable serves streamable HTTP on listener, to clients that hold token, until ctx ends.
// Calls in flight are then cancelled and answered. hosts holds the names under which a proxy on
// loopback forwards to it.
func (s *Server) ServeStreamable(ctx context.Context, listener net.Listener, token string, hosts []string) error {
	return s.serve(ctx, func(ctx context.Context) error {
		clients := newHTTPClients()
		s.mcp.AddReceivingMiddleware(clients.tieToRequest, clients.limitSessions)
		mux := http.NewServeMux()
		mux.Handle(HTTPPath, authorize(token, allowHosts(hosts, clients.track(s.streamableHandler(ctx)))))
		server := &http.Server{Handler: mux, ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout}
		failed := make(chan error, 1)
		go func() { failed <- server.Serve(listener) }()
		select {
		case err := <-failed:
			return err
		case <-ctx.Done():
		}
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer cancel()
		return errors.Join(server.Shutdown(grace), server.Close())
	})
}

// streamableHandler puts one server behind both of the SDK's handlers: only the stateless one takes
// the newest protocol, and only the other can cancel an older client's call.
func (s *Server) streamableHandler(life context.Context) http.Handler {
	server := func(*http.Request) *mcp.Server { return s.mcp }
	stateful := mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{SessionTimeout: sessionTimeout, MaxRequestBodyBytes: maxMessage})
	stateless := mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true, MaxRequestBodyBytes: maxMessage})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Mcp-Protocol-Version") >= statelessSince:
			stateless.ServeHTTP(w, r)
		case r.Method == http.MethodGet:
			// This stream of notifications would hold up the shutdown.
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(life, cancel)()
			stateful.ServeHTTP(w, r.WithContext(ctx))
		default:
			stateful.ServeHTTP(w, r)
		}
	})
}

// authorize refuses requests from web pages of another origin, and those without the token. The
// SDK refuses a foreign Host on a loopback connection.
func authorize(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		switch {
		case !sameOrigin(r):
			refuse(w, "requests from other origins are refused", http.StatusForbidden)
		case !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(strings.TrimSpace(given)), []byte(token)) != 1:
			w.Header().Set("WWW-Authenticate", `Bearer realm="agent-factory-mcp"`)
			refuse(w, "send the server's token in the header Authorization: Bearer TOKEN", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// allowHosts presents a request for one of the hosts as one for localhost, which the SDK accepts.
func allowHosts(hosts []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := (&url.URL{Host: r.Host}).Hostname()
		if slices.ContainsFunc(hosts, func(host string) bool { return strings.EqualFold(host, name) || strings.EqualFold(host, r.Host) }) {
			r = r.Clone(r.Context())
			r.Host = "localhost"
		}
		next.ServeHTTP(w, r)
	})
}

// refuse answers without waiting for the request's body, and closes the connection.
func refuse(w http.ResponseWriter, message string, status int) {
	w.Header().Set("Connection", "close")
	http.Error(w, message, status)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Second)) // readTimeout holds in any case
}

func sameOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	parsed, err := url.Parse(origin)
	return origin == "" || (err == nil && strings.EqualFold(parsed.Host, r.Host))
}
