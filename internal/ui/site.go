// Package ui is the web page of a project: its runs, changes, spending, agents and facts.
//
// It holds no logic of its own. It reads the store, so it shows the runs of every server, and each
// action calls what the commands call. Pages are rendered on the server and work without script.
// With script, a page also follows a stream of its own parts as they change: see live.go.
//
// Nothing here runs, and no template is parsed, until [New] is called.
package ui

import (
	"context"
	"embed"
	"errors"
	"html/template"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/graph"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/run"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

//go:embed static templates
var files embed.FS

// Options wires a Site.
type Options struct {
	Root     string
	Registry *registry.Registry
	Runs     *run.Runner
	// Facts returns nil while the project has no knowledge.
	Facts func() *graph.Graph
	// Person names who decides on facts.
	Person string
	// TrustCommand is the command line that approves the project.
	TrustCommand string
}

// Site serves the pages.
type Site struct {
	opts      Options
	listener  net.Listener
	guard     *guard
	templates map[string]*template.Template

	mu sync.Mutex
	// notices holds what the latest actions did, for the pages that they lead to.
	notices []string
}

// New returns a Site on a listener, which must be on loopback.
func New(listener net.Listener, opts Options) (*Site, error) {
	address, ok := listener.Addr().(*net.TCPAddr)
	if !ok || !address.IP.IsLoopback() {
		return nil, errors.New("the page can start agents and change files, so it listens on loopback only; forward a port with ssh to reach it from elsewhere")
	}
	templates, err := parseTemplates()
	return &Site{opts: opts, listener: listener, guard: newGuard(address), templates: templates}, err
}

// URL returns the address that lets a browser in.
func (s *Site) URL() string {
	return "http://" + s.listener.Addr().String() + "/?token=" + s.guard.token
}

// OneTimeURL is like URL, but works once. It is for a command line, which other users can read.
func (s *Site) OneTimeURL() string {
	return "http://" + s.listener.Addr().String() + "/?token=" + s.guard.oneTimeToken
}

// Serve serves the pages until ctx ends.
func (s *Site) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:           s.guard.protect(s.routes()),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// A browser keeps connections open that it has not used yet, so the wait for actions is short.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(grace)
	return server.Close()
}

func (s *Site) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /static/", http.FileServerFS(files))
	mux.HandleFunc("GET /runs/{id}/image", s.image)
	for pattern, v := range map[string]view{
		"GET /{$}":                    s.runsPage,
		"GET /runs":                   s.runsPage,
		"GET /runs/{id}":              s.runPage,
		"GET /runs/{id}/candidates":   s.candidatesPage,
		"POST /runs/{id}/cancel":      s.cancel,
		"POST /runs":                  s.ask,
		"GET /changes":                s.changesPage,
		"GET /changes/{id}":           s.changePage,
		"GET /changes/{id}/discard":   s.discardPage,
		"POST /changes/{id}/{action}": s.actOnChange,
		"GET /spending":               s.spendingPage,
		"GET /agents":                 s.agentsPage,
		"GET /facts":                  s.factsPage,
		"POST /facts/{id}/{decision}": s.decideFact,
		"GET /":                       noSuchPage,
	} {
		mux.Handle(pattern, s.handler(v))
	}
	return mux
}
