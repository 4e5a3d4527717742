// Package mockmodel is a stand-in for the model APIs that agent CLIs call:
// Anthropic Messages, OpenAI chat and responses, Gemini and Ollama. It listens
// on loopback, records what it is asked, and answers as the prompt's
// directives (see [Say]) or the test's own function (see [Server.Respond]) say.
package mockmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Every reply reports this usage.
const (
	InputTokens  = 12
	OutputTokens = 5
)

// Model is the one model that the mock lists until [Server.SetModels] is called.
const Model = "mock"

// MissingModel is a model name that every API answers with 404.
const MissingModel = "no-such-model"

// Server is a running mock.
type Server struct {
	// URL is the base address, with no path.
	URL string

	http     *httptest.Server
	released chan struct{}
	release  func()

	mu       sync.Mutex
	requests []Request
	models   []string
	pulls    []string
	respond  func(Request, *Reply)
}

// Start runs a mock until the test ends.
func Start(t testing.TB) *Server {
	s := New()
	t.Cleanup(s.Close)
	return s
}

// New runs a mock until it is closed.
func New() *Server {
	s := &Server{released: make(chan struct{}), models: []string{Model + ":latest"}}
	s.release = sync.OnceFunc(func() { close(s.released) })

	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.generate(Anthropic, writeAnthropic))
	mux.Handle("POST /v1/chat/completions", s.generate(OpenAIChat, writeChat))
	mux.Handle("POST /v1/responses", s.generate(OpenAIResponses, writeResponses))
	mux.Handle("POST /v1beta/models/{call}", s.generate(Gemini, writeGemini))
	mux.Handle("POST /api/generate", s.generate(Ollama, writeOllama))
	mux.HandleFunc("GET /api/tags", s.listModels)
	mux.HandleFunc("POST /api/show", s.showModel)
	mux.HandleFunc("POST /api/pull", s.pullModel)
	mux.HandleFunc("GET /api/version", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"version": "0.24.0"})
	})
	mux.HandleFunc("GET /{$}", func(http.ResponseWriter, *http.Request) {})

	s.http = httptest.NewServer(mux)
	s.URL = s.http.URL
	return s
}

// Close drops every connection and stops the mock.
func (s *Server) Close() {
	s.release()
	s.http.CloseClientConnections()
	s.http.Close()
}

// Respond lets f change each reply after the prompt's directives have shaped
// it. It tells apart agents that get the same prompt. f runs concurrently.
func (s *Server) Respond(f func(Request, *Reply)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.respond = f
}

// Release lets every held reply go, now and from now on.
func (s *Server) Release() { s.release() }

// Requests returns the requests for a model's answer so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Matching returns the requests whose newest prompt contains text.
func (s *Server) Matching(text string) []Request {
	return slices.DeleteFunc(s.Requests(), func(r Request) bool { return !strings.Contains(r.Prompt, text) })
}

// Last returns the newest request whose prompt contains text, and fails the test if there is none.
func (s *Server) Last(t testing.TB, text string) Request {
	t.Helper()
	found := s.Matching(text)
	if len(found) == 0 {
		t.Fatalf("none of the model's %d requests has %.200q in its prompt", len(s.Requests()), text)
	}
	return found[len(found)-1]
}

// record keeps req and decides its reply.
func (s *Server) record(req Request) Reply {
	s.mu.Lock()
	s.requests = append(s.requests, req)
	serial, respond := len(s.requests), s.respond
	s.mu.Unlock()

	reply := scripted(req)
	if respond != nil {
		respond(req, &reply)
	}
	reply.serial = serial
	return reply
}

func (s *Server) generate(api API, write func(http.ResponseWriter, Request, Reply)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		if strings.HasSuffix(r.URL.Path, ":countTokens") {
			writeJSON(w, http.StatusOK, object{"totalTokens": InputTokens})
			return
		}
		req, err := parseRequest(api, r, body)
		if err != nil {
			http.Error(w, "mock: "+err.Error(), http.StatusBadRequest)
			return
		}
		reply := s.record(req)
		if !s.wait(r, reply) {
			return
		}
		if reply.Status != 0 {
			writeFailure(w, api, reply.Status, reply.Error)
			return
		}
		write(w, req, reply)
	}
}

// wait sits out the reply's delay and hold, and reports whether the client is still there.
func (s *Server) wait(r *http.Request, reply Reply) bool {
	select {
	case <-time.After(reply.Delay):
	case <-r.Context().Done():
	}
	if reply.Hold {
		select {
		case <-s.released:
		case <-r.Context().Done():
		}
	}
	return r.Context().Err() == nil
}

// object is a JSON object of a reply. The five wire formats are write-only
// here, and read best as literals.
type object = map[string]any

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("mockmodel: %v", err))
	}
	return string(data)
}

func writeJSON(w http.ResponseWriter, status int, v object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintln(w, encode(v))
}

// writeEvents sends server-sent events, each named after its "type" if it has one.
func writeEvents(w http.ResponseWriter, events ...object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

func writeFailure(w http.ResponseWriter, api API, status int, message string) {
	kind, googleKind := "api_error", "INTERNAL"
	switch status {
	case http.StatusBadRequest:
		kind, googleKind = "invalid_request_error", "INVALID_ARGUMENT"
	case http.StatusUnauthorized:
		kind, googleKind = "authentication_error", "UNAUTHENTICATED"
	case http.StatusForbidden:
		kind, googleKind = "permission_error", "PERMISSION_DENIED"
	case http.StatusNotFound:
		kind, googleKind = "not_found_error", "NOT_FOUND"
	case http.StatusTooManyRequests:
		kind, googleKind = "rate_limit_error", "RESOURCE_EXHAUSTED"
	}
	message = cmp.Or(message, "the mock says: "+http.StatusText(status))
	switch api {
	case Ollama:
		writeJSON(w, status, object{"error": message})
	case Gemini:
		writeJSON(w, status, object{"error": object{"code": status, "message": message, "status": googleKind}})
	default:
		writeJSON(w, status, object{"type": "error", "error": object{"type": kind, "message": message}})
	}
}
