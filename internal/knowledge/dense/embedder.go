package dense

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
)

const (
	ollamaURL = "http://localhost:11434"
	openAIURL = "https://api.openai.com/v1"
)

type embedder struct {
	api    *httpapi.Client
	model  string
	ollama bool
	// The model may need to be told which side of a search a text is on.
	queryPrefix, documentPrefix string
}

func newEmbedder(c config.Embeddings) (*embedder, error) {
	e := &embedder{model: strings.TrimSpace(c.Model)}
	if e.model == "" {
		return nil, errors.New(`embeddings needs a "model", such as "nomic-embed-text"`)
	}
	fallback := openAIURL
	switch strings.ToLower(strings.TrimSpace(c.Provider)) {
	case "", "ollama":
		e.ollama, fallback = true, ollamaURL
	case "openai":
	default:
		return nil, fmt.Errorf(`embeddings.provider is %q; use "ollama" or "openai"`, c.Provider)
	}
	base, err := httpapi.ParseBase(c.BaseURL, fallback)
	if err != nil {
		return nil, fmt.Errorf("embeddings.baseUrl: %w", err)
	}
	if !e.ollama && base.Path == "" {
		base.Path = "/v1"
	}
	if strings.Contains(e.model, "nomic-embed-text") {
		e.queryPrefix, e.documentPrefix = "search_query: ", "search_document: "
	}
	e.api = httpapi.New(httpapi.Service{
		Name: "the embedder", Base: base, Credentials: httpapi.ConfigToken(c.Token),
		QuotaCode: "insufficient_quota", QuotaAdvice: "the account's quota is used up; add credit or raise its limit",
	})
	return e, nil
}

type embedRequest struct {
	Model string   `json:"model"`
	Input []string `json:"input"`
}

// embedReply has Embeddings from Ollama, or Data in any order from an OpenAI-compatible endpoint.
type embedReply struct {
	Embeddings []vector `json:"embeddings"`
	Data       []struct {
		Index     int    `json:"index"`
		Embedding vector `json:"embedding"`
	} `json:"data"`
}

func (e *embedder) embed(ctx context.Context, inputs []string) ([]vector, error) {
	req := httpapi.Request{Method: http.MethodPost, Path: []string{"embeddings"}, Body: embedRequest{e.model, inputs}, Repeatable: true}
	if e.ollama {
		req.Path = []string{"api", "embed"}
	}
	var reply embedReply
	if err := e.api.JSON(ctx, req, &reply); err != nil {
		if e.ollama && httpapi.HasStatus(err, http.StatusNotFound) {
			return nil, fmt.Errorf("%w; pull the model %s in Ollama, or check embeddings.baseUrl", err, e.model)
		}
		return nil, err
	}
	vectors := reply.Embeddings
	if !e.ollama {
		vectors = make([]vector, len(reply.Data))
		for _, row := range reply.Data {
			if row.Index >= 0 && row.Index < len(vectors) {
				vectors[row.Index] = row.Embedding
			}
		}
	}
	if len(vectors) != len(inputs) {
		return nil, e.api.Malformed(fmt.Sprintf("%d vectors for %d texts", len(vectors), len(inputs)))
	}
	for _, v := range vectors {
		if len(v) == 0 || len(v) != len(vectors[0]) {
			return nil, e.api.Malformed("its vectors are empty or differ in size")
		}
		v.normalize()
	}
	return vectors, nil
}
