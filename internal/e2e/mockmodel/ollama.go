package mockmodel

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// SetModels replaces the models that Ollama's API reports as installed, such as "small:latest".
func (s *Server) SetModels(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.models = names
}

// Pulls returns the models that a client tried to download. Every attempt fails.
func (s *Server) Pulls() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pulls)
}

func (s *Server) installed() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.models
}

func (s *Server) listModels(w http.ResponseWriter, _ *http.Request) {
	models := []object{}
	for _, name := range s.installed() {
		models = append(models, object{
			"name": name, "model": name, "size": 1 << 20, "digest": "0123456789abcdef", "modified_at": "2026-01-02T03:04:05Z",
		})
	}
	writeJSON(w, http.StatusOK, object{"models": models})
}

func (s *Server) showModel(w http.ResponseWriter, r *http.Request) {
	name, models := namedModel(r), s.installed()
	if !slices.Contains(models, name) && !slices.Contains(models, name+":latest") {
		writeFailure(w, Ollama, http.StatusNotFound, "")
		return
	}
	capabilities := []string{"completion", "vision"}
	if strings.Contains(name, "embed") {
		capabilities = []string{"embedding"}
	}
	writeJSON(w, http.StatusOK, object{"capabilities": capabilities, "model_info": object{"mock.context_length": 1 << 20}})
}

func (s *Server) pullModel(w http.ResponseWriter, r *http.Request) {
	name := namedModel(r)
	s.mu.Lock()
	s.pulls = append(s.pulls, name)
	s.mu.Unlock()
	writeFailure(w, Ollama, http.StatusInternalServerError, "")
}

// namedModel returns the model that a request is about, or "" if it names none.
func namedModel(r *http.Request) string {
	var body struct{ Model, Name string }
	if json.NewDecoder(r.Body).Decode(&body) != nil {
		return ""
	}
	return cmp.Or(body.Model, body.Name)
}

func writeOllama(w http.ResponseWriter, req Request, reply Reply) {
	w.Header().Set("Content-Type", "application/x-ndjson")
	fmt.Fprintln(w, encode(object{"model": req.Model, "response": "", "thinking": "Let me think.", "done": false}))
	for _, piece := range reply.pieces() {
		fmt.Fprintln(w, encode(object{"model": req.Model, "response": piece, "done": false}))
	}
	fmt.Fprintln(w, encode(object{
		"model": req.Model, "done": true, "done_reason": reply.reason("stop", "length", "stop"), "prompt_eval_count": InputTokens, "eval_count": OutputTokens,
	}))
}
