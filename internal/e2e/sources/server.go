// Package sources is what tests of knowledge sources share: the conformance suite for the contract
// in package source, and loopback fakes of the hosted services, an embedder and Qdrant. Each fake
// is strict: a request that the real service's documentation does not allow fails the test.
package sources

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// Token is the bearer token that the fakes accept. It must never show in any output.
const Token = "s3cret-bearer-token"

// pageSize is small, so that a few items make several pages.
const pageSize = 2

// Object is a JSON object in a reply.
type Object = map[string]any

// Response is what a fake answers. A Body of type string is sent as it is, and any other as JSON.
type Response struct {
	Status int
	Header http.Header
	Body   any
}

func ok(body any) Response { return Response{Status: http.StatusOK, Body: body} }

// Request is what a fake received.
type Request struct {
	*http.Request
	Body string
}

// Server is the part that all fakes share. Handlers run one at a time.
type Server struct {
	URL string
	// Source is the config of a writable source that reads this server.
	Source config.Source
	// Throttled and Unauthorized are the service's own forms of those answers.
	Throttled, Unauthorized Response
	// LaterPage reports whether a request asks for any but the first part of a listing.
	LaterPage func(Request) bool

	t         testing.TB
	http      *httptest.Server
	mux       *http.ServeMux
	mu        sync.Mutex
	token     string
	intercept func(Request) (Response, bool)
	requests  []Request
}

func newServer(t testing.TB, sourceType, basePath string) *Server {
	s := &Server{t: t, mux: http.NewServeMux(), token: Token, Unauthorized: Response{Status: http.StatusUnauthorized}}
	s.http = httptest.NewServer(s.mux)
	t.Cleanup(s.Close)
	s.URL = s.http.URL
	s.Source = config.Source{Name: sourceType, Type: sourceType, BaseURL: s.URL + basePath, Token: Token, ReadOnly: new(false)}
	s.public("/", func(r Request) Response { return s.reject(r, "no such call") })
	return s
}

// Close stops the server, so that connections to it are refused.
func (s *Server) Close() { s.http.Close() }

// Do runs fn while no request is being handled, so that it may read and change the fake's data.
func (s *Server) Do(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fn()
}

// Intercept lets fn answer requests in the service's place. Nil ends that.
func (s *Server) Intercept(fn func(Request) (Response, bool)) { s.Do(func() { s.intercept = fn }) }

// ExpireToken makes the server refuse the token that it has accepted so far.
func (s *Server) ExpireToken() { s.Do(func() { s.token += "-next" }) }

// Requests returns the requests so far whose "METHOD /path" starts with prefix.
func (s *Server) Requests(prefix string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return !strings.HasPrefix(r.Method+" "+r.URL.Path, prefix) })
}

// handle serves a call that needs the token.
func (s *Server) handle(pattern string, handler func(Request) Response) {
	s.public(pattern, func(r Request) Response {
		if r.Header.Get("Authorization") != "Bearer "+s.token {
			return s.Unauthorized
		}
		return handler(r)
	})
}

func (s *Server) public(pattern string, handler func(Request) Response) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.Do(func() {
			req := Request{r, string(body)}
			s.requests = append(s.requests, req)
			if s.intercept != nil {
				if res, answered := s.intercept(req); answered {
					res.write(w)
					return
				}
			}
			handler(req).write(w)
		})
	})
}

func (r Response) write(w http.ResponseWriter) {
	for name, values := range r.Header {
		w.Header()[name] = values
	}
	text, raw := r.Body.(string)
	if !raw && r.Body != nil {
		w.Header().Set("Content-Type", "application/json")
		data, _ := json.Marshal(r.Body)
		text = string(data)
	}
	w.WriteHeader(r.Status)
	_, _ = io.WriteString(w, text)
}

// reject fails the test, over a request that the real service would not take.
func (s *Server) reject(r Request, format string, args ...any) Response {
	reason := fmt.Sprintf(format, args...)
	s.t.Errorf("fake %s: %s %s %s: %s", s.Source.Type, r.Method, r.URL, r.Body, reason)
	return Response{Status: http.StatusBadRequest, Body: Object{"message": reason}}
}

// decode reads a JSON body that has no key but those of into.
func (r Request) decode(into any) error {
	if r.Header.Get("Content-Type") != "application/json" {
		return fmt.Errorf("the content type is %q", r.Header.Get("Content-Type"))
	}
	decoder := json.NewDecoder(strings.NewReader(r.Body))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// hasOnly reports whether the query has no parameter but the named ones.
func (r Request) hasOnly(names ...string) bool {
	query := r.URL.Query()
	for _, name := range names {
		query.Del(name)
	}
	return len(query) == 0
}

func (r Request) query(name string) string { return r.URL.Query().Get(name) }

// number returns a numeric parameter, or zero.
func (r Request) number(name string) int {
	n, _ := strconv.Atoi(r.query(name))
	return n
}

// paginate returns the page that starts at a cursor, never nil, and the next cursor or "".
func paginate[T any](all []T, cursor string) (page []T, next string) {
	start, _ := strconv.Atoi(strings.TrimPrefix(cursor, "at/"))
	end := min(start+pageSize, len(all))
	if end < len(all) {
		next = fmt.Sprintf("at/%d", end)
	}
	return append([]T{}, all[min(start, end):end]...), next
}

func containsAll(text string, words []string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(strings.ToLower(text), strings.ToLower(word)) })
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// longAgo is when a fake's items last changed, unless a test says otherwise.
func longAgo() time.Time { return time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC) }
