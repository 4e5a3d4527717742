package sources

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// MissingModel is the one model that the Embedder lacks.
const MissingModel = "not-pulled"

// Embedder is a fake of Ollama's and OpenAI's embedding calls. It understands three topics, so
// that texts with no word in common can be near each other.
type Embedder struct {
	*Server
	// Ollama and OpenAI are the configs for its two calls.
	Ollama, OpenAI config.Embeddings

	// Refuses, if set, reports whether the model or the server cannot take these inputs.
	Refuses func(inputs []string) bool

	inputs []string
}

// NewEmbedder starts the fake.
func NewEmbedder(t testing.TB) *Embedder {
	e := &Embedder{Server: newServer(t, "embedder", "")}
	e.Ollama = config.Embeddings{Provider: "ollama", Model: "topics", BaseURL: e.URL}
	e.OpenAI = config.Embeddings{Provider: "openai", Model: "topics", BaseURL: e.URL + "/v1", Token: Token}
	e.public("POST /api/embed", e.embed(func(vectors [][]float32) Object { return Object{"embeddings": vectors} }))
	e.handle("POST /v1/embeddings", e.embed(func(vectors [][]float32) Object {
		var data []Object
		for i, vector := range slices.Backward(vectors) {
			data = append(data, Object{"index": i, "embedding": vector})
		}
		return Object{"data": data}
	}))
	return e
}

// TakeInputs returns the texts that were embedded since it was last called.
func (e *Embedder) TakeInputs() (inputs []string) {
	e.Do(func() { inputs, e.inputs = e.inputs, nil })
	return inputs
}

func (e *Embedder) embed(shape func([][]float32) Object) func(Request) Response {
	return func(r Request) Response {
		var body struct {
			Model string
			Input []string
		}
		err := r.decode(&body)
		if err != nil || body.Model == "" || len(body.Input) == 0 || len(body.Input) > 2048 || len(strings.Join(body.Input, "")) > 300_000 ||
			slices.ContainsFunc(body.Input, func(text string) bool { return text == "" || len(text) > 8192 }) {
			return e.reject(r, "the model or the input is missing or too large (%v)", err)
		}
		if body.Model == MissingModel {
			return Response{Status: http.StatusNotFound, Body: Object{"error": "no such model"}}
		}
		if e.Refuses != nil && e.Refuses(body.Input) {
			return Response{Status: http.StatusBadRequest, Body: Object{"error": "the input exceeds a limit"}}
		}
		e.inputs = append(e.inputs, body.Input...)
		var vectors [][]float32
		for _, text := range body.Input {
			vectors = append(vectors, topics(strings.ToLower(text)))
		}
		return ok(shape(vectors))
	}
}

func topics(text string) []float32 {
	vector := []float32{0, 0, 0, 0.1}
	for i, words := range []string{"budget money invoice spending", "key password credential", "laptop computer keyboard"} {
		for word := range strings.FieldsSeq(words) {
			vector[i] += float32(strings.Count(text, word))
		}
	}
	return vector
}
