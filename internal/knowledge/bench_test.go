package knowledge

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// sciFactVariable names a folder with SciFact (Wadden et al., 2020) as docs.jsonl, whose lines
// have id, title and text, and queries-dev.jsonl, whose lines have text and relevant (ids).
const sciFactVariable = "AGENT_FACTORY_SCIFACT"

// embedderVariable names a model of Ollama's, as MODEL or MODEL@URL.
const embedderVariable = "AGENT_FACTORY_SCIFACT_EMBEDDER"

type sciFactRow struct {
	ID, Title, Text string
	Relevant        []string
}

func sciFact(t testing.TB, file string) (rows []sciFactRow) {
	t.Helper()
	dir := os.Getenv(sciFactVariable)
	if dir == "" {
		t.Skip("set " + sciFactVariable + " to the data set's folder")
	}
	data, err := os.ReadFile(filepath.Join(dir, file))
	must(t, err)
	for line := range strings.Lines(string(data)) {
		var row sciFactRow
		must(t, json.Unmarshal([]byte(line), &row))
		rows = append(rows, row)
	}
	return rows
}

// sciFactVault writes the documents out as notes, in as many folders as there are copies.
func sciFactVault(t testing.TB, copies int) *fixture {
	docs, f := sciFact(t, "docs.jsonl"), newFixture(t, nil)
	for folder := range copies {
		for _, doc := range docs {
			f.write(fmt.Sprintf("%d/%s.md", folder, doc.ID), "---\ntitle: "+strconv.Quote(doc.Title)+"\n---\n"+doc.Text+"\n")
		}
	}
	return f
}

func (f *fixture) top(query string) []Hit {
	result, err := f.Find(f.t.Context(), Query{Text: query, Limit: 10, Wait: Wait{UntilDone: true}})
	must(f.t, err)
	if result.Degraded {
		f.t.Fatal(result.Warnings)
	}
	return result.Hits
}

func (f *fixture) nDCG(queries []sciFactRow) (mean float64) {
	discount := func(rank int) float64 { return 1 / math.Log2(float64(rank+2)) }
	for _, q := range queries {
		var gain, ideal float64
		for rank, hit := range f.top(q.Text) {
			if slices.Contains(q.Relevant, strings.TrimPrefix(hit.ID, "notes:0/")) {
				gain += discount(rank)
			}
		}
		for rank := range min(len(q.Relevant), 10) {
			ideal += discount(rank)
		}
		mean += gain / ideal / float64(len(queries))
	}
	return mean
}

func TestSciFactRanking(t *testing.T) {
	f, queries := sciFactVault(t, 1), sciFact(t, "queries-dev.jsonl")
	byWords := f.nDCG(queries)
	t.Logf("nDCG@10 = %.4f over %d queries", byWords, len(queries))
	if byWords < 0.70 {
		t.Error("that is below 0.70")
	}
	if model := os.Getenv(embedderVariable); model != "" {
		model, baseURL, _ := strings.Cut(model, "@")
		f.options.Config.Embeddings = &config.Embeddings{Model: model, BaseURL: baseURL}
		fused := f.another().nDCG(queries)
		t.Logf("nDCG@10 = %.4f with %s", fused, model)
		if fused < byWords+0.03 {
			t.Error("that gains less than 0.03")
		}
	}
	for docs := range slices.Chunk(sciFact(t, "docs.jsonl"), 10) {
		if top := f.top(docs[0].Title)[0]; words.Fold(top.Title) != words.Fold(docs[0].Title) && len(docs[0].Title) <= maxTitle {
			t.Errorf("the title %q finds %q first", docs[0].Title, top.Title)
		}
	}
}

// BenchmarkWarmFind alternates Find with a bare FTS5 query that joins the same words by OR, so
// that both meet the same load. The spaced calls come as a client's do, with time for the vault
// to be checked between them; ns/op includes those pauses.
func BenchmarkWarmFind(b *testing.B) {
	f, queries := sciFactVault(b, 1), sciFact(b, "queries-dev.jsonl")
	f.top("warm")
	bare := store.Cache(b.TempDir(), "bare", "CREATE VIRTUAL TABLE docs USING fts5(title, text, tokenize = 'porter unicode61')")
	defer bare.Close()
	db, err := bare.Open(b.Context())
	must(b, err)
	docs, err := json.Marshal(sciFact(b, "docs.jsonl"))
	must(b, err)
	_, err = db.Exec("INSERT INTO docs SELECT value ->> 'Title', value ->> 'Text' FROM json_each(?)", string(docs))
	must(b, err)

	for _, c := range []struct {
		name  string
		pause time.Duration
	}{{"back-to-back", 0}, {"spaced", time.Second}} {
		b.Run(c.name, func(b *testing.B) {
			var inFind, inBare time.Duration
			timed := func(call func()) time.Duration {
				time.Sleep(c.pause)
				began := time.Now()
				call()
				return time.Since(began)
			}
			for i := 0; b.Loop(); i++ {
				query := queries[i%len(queries)].Text
				terms := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
				match := `"` + strings.Join(slices.Compact(slices.Sorted(slices.Values(terms))), `" OR "`) + `"`
				inFind += timed(func() { f.top(query) })
				inBare += timed(func() {
					must(b, db.QueryRow("SELECT count(*) FROM (SELECT rowid FROM docs WHERE docs MATCH ? ORDER BY bm25(docs) LIMIT 10)", match).Scan(new(int)))
				})
			}
			b.ReportMetric(inFind.Seconds()*1000/float64(b.N), "find-ms")
			b.ReportMetric(inBare.Seconds()*1000/float64(b.N), "bare-ms")
			b.ReportMetric(float64(inFind)/float64(inBare), "find/bare")
		})
	}
}

func BenchmarkIndexing(b *testing.B) {
	for _, copies := range []int{1, 10} {
		b.Run(fmt.Sprintf("%dx", copies), func(b *testing.B) {
			f := sciFactVault(b, copies)
			b.ReportAllocs()
			runtime.GC()
			var peak uint64
			sample := func(string) {
				var stats runtime.MemStats
				runtime.ReadMemStats(&stats)
				peak = max(peak, stats.HeapInuse)
			}
			for b.Loop() {
				f.options.CacheDir = b.TempDir()
				cold := f.another()
				_, err := cold.Sources(b.Context(), Wait{UntilDone: true, Progress: sample})
				// Closing stops the watch, and writes out what a small index would leave in its log.
				must(b, errors.Join(err, cold.Close()))
			}
			b.ReportMetric(float64(peak)/(1<<20), "peak-heap-MiB")
		})
	}
}
