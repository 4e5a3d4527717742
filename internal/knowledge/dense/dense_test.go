package dense

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
)

// corpus has texts by id. An id's first letter is its project.
type corpus map[string]string

func sample() corpus {
	return corpus{"a1": "Quarterly budget", "a2": "Rotate the password", "b1": "Invoice for a laptop", "b2": ""}
}

func (c corpus) sync(ctx context.Context, x *Index) error {
	var docs []Doc
	for _, id := range slices.Sorted(maps.Keys(c)) {
		docs = append(docs, Doc{ID: id, Project: id[:1], Version: c[id]})
	}
	return x.Sync(ctx, docs, func(_ context.Context, id string) (Text, error) { return Text{Body: c[id]}, nil })
}

func (c corpus) mustSync(t *testing.T, x *Index) {
	t.Helper()
	if err := c.sync(t.Context(), x); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, o Options) *Index {
	x := New(o)
	t.Cleanup(func() { _ = x.Close() })
	return x
}

func wantHits(t *testing.T, hits []Hit, want ...string) {
	t.Helper()
	if !slices.EqualFunc(hits, want, func(hit Hit, id string) bool { return hit.ID == id && hit.Score > 0 && hit.Score < 1.001 }) {
		t.Errorf("hits = %v, want %q", hits, want)
	}
}

// eachBackend runs the test on Ollama with the cache, and on OpenAI with Qdrant.
func eachBackend(t *testing.T, test func(*testing.T, *sources.Embedder, Options)) {
	t.Run("ollama and cache", func(t *testing.T) {
		e := sources.NewEmbedder(t)
		test(t, e, Options{Embeddings: e.Ollama, CacheDir: t.TempDir()})
	})
	t.Run("openai and qdrant", func(t *testing.T) {
		e := sources.NewEmbedder(t)
		test(t, e, Options{Embeddings: e.OpenAI, Qdrant: &sources.NewQdrant(t).Config, CacheDir: t.TempDir()})
	})
}

func TestSearchAndSimilar(t *testing.T) {
	eachBackend(t, func(t *testing.T, e *sources.Embedder, o Options) {
		x, c := open(t, o), sample()
		wantHits(t, sources.Must(x.Search(t.Context(), "spending", nil, 2)))
		c.mustSync(t, x)
		wantHits(t, sources.Must(x.Search(t.Context(), "spending", nil, 2)), "a1", "b1")
		wantHits(t, sources.Must(x.Search(t.Context(), "spending", []string{"b"}, 1)), "b1")
		e.TakeInputs()
		wantHits(t, sources.Must(x.Similar(t.Context(), "a1", Text{Body: c["a1"]}, 1)), "b1")
		if inputs := e.TakeInputs(); len(inputs) > 0 {
			t.Errorf("embedded %q again", inputs)
		}
		delete(c, "a1")
		c.mustSync(t, x)
		wantHits(t, sources.Must(x.Search(t.Context(), "spending", nil, 1)), "b1")
		if err := x.Check(t.Context()); err != nil {
			t.Error(err)
		}
	})
}

func TestEmbedsEachTextOncePerModel(t *testing.T) {
	eachBackend(t, func(t *testing.T, e *sources.Embedder, o Options) {
		c := sample()
		c.mustSync(t, open(t, o))
		e.TakeInputs()
		c["moved"], c["a2"], c["twin"] = c["a1"], "New keyboard", "New keyboard"
		delete(c, "a1")
		c.mustSync(t, open(t, o))
		if inputs := e.TakeInputs(); !slices.Equal(inputs, []string{"New keyboard"}) {
			t.Errorf("embedded %q", inputs)
		}
		o.Embeddings.Model = "nomic-embed-text:v1.5"
		x := open(t, o)
		c.mustSync(t, x)
		wantHits(t, sources.Must(x.Search(t.Context(), "money", nil, 1)), "moved")
		if inputs := e.TakeInputs(); len(inputs) != 5 || inputs[0] != "search_document: New keyboard" || inputs[4] != "search_query: money" {
			t.Errorf("with another model, embedded %q", inputs)
		}
	})
}

func TestAnEmptyCorpusLeavesNoVectors(t *testing.T) {
	eachBackend(t, func(t *testing.T, e *sources.Embedder, o Options) {
		x := open(t, o)
		sample().mustSync(t, x)
		corpus{}.mustSync(t, x)
		wantHits(t, sources.Must(x.Search(t.Context(), "money", nil, 5)))
		e.TakeInputs()
		if sample().mustSync(t, x); len(e.TakeInputs()) != len(sample()) {
			t.Error("some vectors were still cached")
		}
	})
}

func TestResumesWhereTheBudgetEnded(t *testing.T) {
	eachBackend(t, func(t *testing.T, e *sources.Embedder, o Options) {
		c := corpus{}
		for i := range 60 {
			c[fmt.Sprint("a", i)] = fmt.Sprint(i, "é")
		}
		budget, end := context.WithCancel(t.Context())
		defer end()
		batches := 0
		e.Intercept(func(sources.Request) (sources.Response, bool) {
			if batches++; batches == 2 {
				end()
			}
			return sources.Response{Status: 503}, batches == 2
		})
		if err := c.sync(budget, open(t, o)); err == nil {
			t.Fatal("the sync outlasted its budget")
		}
		c.mustSync(t, open(t, o))
		if inputs, calls := len(e.TakeInputs()), len(e.Requests("")); inputs != len(c) || calls > 1+len(c)/firstBatch {
			t.Errorf("embedded %d texts in %d calls", inputs, calls)
		}
	})
}

func TestQdrantIsSharedAndRepaired(t *testing.T) {
	e, q := sources.NewEmbedder(t), sources.NewQdrant(t)
	q.Config.Collection = "team"
	q.Collections["team"] = &sources.Collection{Size: 4, Points: map[string]sources.Point{}}
	o := Options{Embeddings: e.Ollama, Qdrant: &q.Config, CacheDir: t.TempDir(), Corpus: "ours"}
	ours := open(t, o)
	o.Corpus = "theirs"
	theirs := open(t, o)
	corpus{"z1": "Their budget"}.mustSync(t, theirs)
	sample().mustSync(t, ours)
	e.TakeInputs()

	q.Do(func() {
		maps.DeleteFunc(q.Collections["team"].Points, func(_ string, p sources.Point) bool { return p.Payload["id"] == "a1" })
	})
	sample().mustSync(t, ours)
	if inputs := e.TakeInputs(); len(inputs) > 0 {
		t.Errorf("the repair embedded %q again", inputs)
	}
	wantHits(t, sources.Must(ours.Search(t.Context(), "money", nil, 2)), "a1", "b1")
	wantHits(t, sources.Must(theirs.Search(t.Context(), "money", nil, 2)), "z1")

	q.Do(func() { q.Collections["team"].Size = 768 })
	err := corpus{"a9": "New"}.sync(t.Context(), ours)
	sources.WantError(t, err, "Qdrant", "dimension", "qdrant.collection")
	q.Close()
	sources.WantError(t, ours.Check(t.Context()), "no answer from Qdrant")
}

func TestALongTextIsFoundByAnyPieceAndLosesThemWhenCut(t *testing.T) {
	eachBackend(t, func(t *testing.T, e *sources.Embedder, o Options) {
		x, c := open(t, o), corpus{"a1": strings.Repeat("Budget é. ", 1000) + strings.Repeat("Password. ", 200), "a2": "A key for the laptop"}
		c.mustSync(t, x)
		wantHits(t, sources.Must(x.Search(t.Context(), "credential", nil, 5)), "a1", "a2")
		c["a1"] = c["a1"][:5500]
		e.TakeInputs()
		c.mustSync(t, x)
		if inputs := e.TakeInputs(); len(inputs) > 1 {
			t.Errorf("embedded %d pieces again", len(inputs))
		}
		wantHits(t, sources.Must(x.Search(t.Context(), "credential", nil, 5)), "a2", "a1")
	})
}

func TestEmbedderFailures(t *testing.T) {
	e := sources.NewEmbedder(t)
	for cause, settings := range map[string]config.Embeddings{
		`needs a "model"`:           {BaseURL: e.URL},
		`use "ollama" or "openai"`:  {Provider: "cohere", Model: "m", BaseURL: e.URL},
		"pull the model not-pulled": {Model: sources.MissingModel, BaseURL: e.URL},
		`set "token"`:               {Provider: " OpenAI", Model: "m", BaseURL: e.URL},
	} {
		err := sample().sync(t.Context(), open(t, Options{Embeddings: settings, CacheDir: t.TempDir()}))
		sources.WantError(t, err, cause)
	}
	x := open(t, Options{Embeddings: e.Ollama, CacheDir: t.TempDir()})
	sample().mustSync(t, x)
	for body, cause := range map[string]string{
		`{}`: "0 vectors for 1 texts", `{"embeddings":[[]]}`: "empty", `<html>`: "malformed", `{"embeddings":[[1,0]]}`: "now gives 2 dimensions but gave 4",
	} {
		e.Intercept(func(sources.Request) (sources.Response, bool) {
			return sources.Response{Status: 200, Body: body}, true
		})
		_, err := x.Search(t.Context(), "money", nil, 1)
		sources.WantError(t, err, cause)
	}
}

// BenchmarkNearest searches 10,000 cached vectors of 768 dimensions.
func BenchmarkNearest(b *testing.B) {
	x := New(Options{Embeddings: config.Embeddings{Model: "m", BaseURL: sources.NewEmbedder(b).URL}, CacheDir: b.TempDir()})
	defer x.Close()
	var entries []entry
	var hashes []string
	var vectors []vector
	for i := range 10_000 {
		v := make(vector, 768)
		v[i%len(v)] = 1
		e := x.entries(Doc{ID: fmt.Sprint(i)}, Text{Body: fmt.Sprint(i)})[0]
		entries, hashes, vectors = append(entries, e), append(hashes, e.hash), append(vectors, v)
	}
	if err := errors.Join(x.cache.keep(b.Context(), hashes, vectors), x.cache.place(b.Context(), entries)); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		sources.Must(x.nearest(b.Context(), vectors[0], nil, 50))
	}
}
