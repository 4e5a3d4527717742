// Package dense finds items by meaning. It embeds their text through Ollama or an
// OpenAI-compatible endpoint, caches each vector by content hash and model, and searches the
// vectors in that cache or in Qdrant.
package dense

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// Options configures an Index.
type Options struct {
	Embeddings config.Embeddings
	// Qdrant is nil when the cache itself is searched.
	Qdrant   *config.Qdrant
	CacheDir string
	// Corpus is any stable name that sets this project's items apart from another's.
	Corpus string
}

// Doc is one item of the corpus.
type Doc struct {
	ID, Project string
	// Version changes whenever the item's text does.
	Version string
}

// Hit is an item and its cosine similarity to what was asked for.
type Hit struct {
	ID    string
	Score float64
}

// Index holds the vectors of one corpus. It is safe for concurrent use, also across processes.
type Index struct {
	cache    cache
	embedder *embedder
	qdrant   *qdrant
	// invalid is what is wrong with the options. Every use reports it.
	invalid error
}

// New returns an index. It touches neither the disk nor the network.
func New(o Options) *Index {
	corpus := digest(o.CacheDir, o.Corpus)[:16]
	x := &Index{cache: cache{db: store.Cache(o.CacheDir, "vectors-"+corpus, schema)}}
	x.embedder, x.invalid = newEmbedder(o.Embeddings)
	if x.invalid != nil {
		return x
	}
	x.cache.model, x.cache.placement = x.embedder.model, x.embedder.model
	if o.Qdrant != nil {
		x.qdrant, x.invalid = newQdrant(*o.Qdrant, corpus, x.embedder.model)
		if x.invalid == nil {
			x.cache.placement = digest(x.embedder.model, x.qdrant.address)
		}
	}
	return x
}

// Search returns the items nearest to the query, best first. Unless projects is nil, they are
// from those projects only.
func (x *Index) Search(ctx context.Context, query string, projects []string, limit int) ([]Hit, error) {
	if x.invalid != nil || strings.TrimSpace(query) == "" {
		return nil, x.invalid
	}
	vectors, err := x.embedder.embed(ctx, []string{x.embedder.query(query)})
	if err != nil {
		return nil, err
	}
	return x.nearest(ctx, vectors[0], projects, limit)
}

// Similar returns the other items nearest to the item with this id and text, best first.
func (x *Index) Similar(ctx context.Context, id, text string, limit int) ([]Hit, error) {
	if x.invalid != nil {
		return nil, x.invalid
	}
	item := []entry{x.entry(Doc{ID: id}, text)}
	if err := x.fill(ctx, item); err != nil {
		return nil, err
	}
	hits, err := x.nearest(ctx, item[0].vector, nil, limit+1)
	hits = slices.DeleteFunc(hits, func(hit Hit) bool { return hit.ID == id })
	return hits[:min(len(hits), limit)], err
}

func (x *Index) nearest(ctx context.Context, to vector, projects []string, limit int) ([]Hit, error) {
	if limit <= 0 || (projects != nil && len(projects) == 0) {
		return nil, nil
	}
	if x.qdrant != nil {
		return x.qdrant.nearest(ctx, to, projects, limit)
	}
	return x.cache.nearest(ctx, to, projects, limit)
}

// Check reports whether the embedder and Qdrant answer.
func (x *Index) Check(ctx context.Context) error {
	if x.invalid != nil {
		return x.invalid
	}
	_, err := x.embedder.embed(ctx, []string{x.embedder.query("check")})
	if x.qdrant != nil {
		_, qdrantErr := x.qdrant.exists(ctx)
		err = errors.Join(err, qdrantErr)
	}
	return err
}

// Close closes the cache.
func (x *Index) Close() error { return x.cache.db.Close() }

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}
