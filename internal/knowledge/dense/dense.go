// Package dense finds items by meaning. It embeds their text, in pieces, through Ollama or an
// OpenAI-compatible endpoint, caches each vector by content hash and model, and searches the
// vectors in that cache or in Qdrant.
package dense

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"sync"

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

// Text is what a Doc says.
type Text struct{ Title, Body string }

// Hit is an item, and the cosine similarity of its nearest piece to what was asked for.
type Hit struct {
	ID    string
	Score float64
}

// Index holds the vectors of one corpus. It is safe for concurrent use, also across processes.
type Index struct {
	cache    cache
	embedder *embedder
	qdrant   *qdrant
	// refused holds the docs of which the embedder took no part, so that they are not sent again.
	refused sync.Map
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
		x.qdrant, x.invalid = newQdrant(*o.Qdrant, x.embedder.model)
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
	vectors, err := x.embedder.batcher().next(ctx, []string{x.embedder.queryPrefix + strings.TrimSpace(query)})
	if err != nil {
		return nil, err
	}
	return x.nearest(ctx, vectors[0], projects, limit)
}

// Similar returns the other items nearest to the item with this id and text, best first.
func (x *Index) Similar(ctx context.Context, id string, text Text, limit int) ([]Hit, error) {
	if x.invalid != nil {
		return nil, x.invalid
	}
	item := x.entries(Doc{ID: id}, text)
	if err := x.fill(ctx, x.embedder.batcher(), item); err != nil {
		return nil, err
	}
	var vectors []vector
	for _, piece := range item {
		vectors = append(vectors, piece.vector)
	}
	hits, err := x.nearest(ctx, mean(vectors), nil, limit+1)
	hits = slices.DeleteFunc(hits, func(hit Hit) bool { return hit.ID == id })
	return hits[:min(len(hits), limit)], err
}

// piecesPerHit is how many points are asked of Qdrant for each item wanted, as items have several.
const piecesPerHit = 4

func (x *Index) nearest(ctx context.Context, to vector, projects []string, limit int) (hits []Hit, err error) {
	switch {
	case to == nil:
		return nil, errors.New("the embedder refused the text")
	case limit <= 0 || (projects != nil && len(projects) == 0):
		return nil, nil
	case x.qdrant != nil:
		var mark string
		mark, err = x.cache.mark(ctx)
		if err == nil {
			hits, err = x.qdrant.nearest(ctx, mark, to, projects, piecesPerHit*limit)
		}
	default:
		hits, err = x.cache.score(ctx, to, projects)
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID)) })
	var best []Hit
	for _, hit := range hits {
		if len(best) < limit && !slices.ContainsFunc(best, func(better Hit) bool { return better.ID == hit.ID }) {
			best = append(best, hit)
		}
	}
	return best, nil
}

// Check reports whether the embedder and Qdrant answer.
func (x *Index) Check(ctx context.Context) error {
	if x.invalid != nil {
		return x.invalid
	}
	err := x.embedder.check(ctx)
	if x.qdrant != nil {
		_, qdrantErr := x.qdrant.exists(ctx)
		err = errors.Join(err, qdrantErr)
	}
	return err
}

// Path returns the cache's location.
func (x *Index) Path() string { return x.cache.db.Path() }

// Close closes the cache.
func (x *Index) Close() error { return x.cache.db.Close() }

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}
