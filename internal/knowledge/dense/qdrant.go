package dense

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
)

const qdrantURL = "http://localhost:6333"

// qdrant is one cache's share of a collection. It reads and deletes only points that carry the
// cache's mark, so projects and machines can share a collection.
type qdrant struct {
	api                 *httpapi.Client
	address, collection string
}

func newQdrant(c config.Qdrant, model string) (*qdrant, error) {
	base, err := httpapi.ParseBase(c.URL, qdrantURL)
	if err != nil {
		return nil, fmt.Errorf("qdrant.url: %w", err)
	}
	// A collection has one vector size, so by default each model gets its own.
	collection := cmp.Or(strings.TrimSpace(c.Collection), "agent-factory-"+digest(model)[:8])
	return &qdrant{
		api:        httpapi.New(httpapi.Service{Name: "Qdrant", Base: base, Credentials: httpapi.ConfigToken(c.Token)}),
		address:    base.JoinPath(collection).String(),
		collection: collection,
	}, nil
}

type (
	payload struct {
		Corpus  string `json:"corpus"`
		ID      string `json:"id"`
		Project string `json:"project"`
	}
	point struct {
		ID      string  `json:"id"`
		Vector  vector  `json:"vector"`
		Payload payload `json:"payload"`
	}
	filter struct {
		Must []condition `json:"must"`
	}
	condition struct {
		Key   string `json:"key"`
		Match match  `json:"match"`
	}
	match struct {
		Any []string `json:"any"`
	}
	selector struct {
		Points []string `json:"points,omitempty"`
		Filter *filter  `json:"filter,omitempty"`
	}
)

func filterFor(mark string, projects []string) *filter {
	must := []condition{{Key: "corpus", Match: match{[]string{mark}}}}
	if projects != nil {
		must = append(must, condition{Key: "project", Match: match{projects}})
	}
	return &filter{must}
}

// pointID derives a UUID, since Qdrant takes no other text as an id.
func pointID(mark, id string, piece int) string {
	h := digest(mark, id, strconv.Itoa(piece))
	return strings.Join([]string{h[:8], h[8:12], h[12:16], h[16:20], h[20:]}, "-")
}

func (q *qdrant) request(method string, body any, path ...string) httpapi.Request {
	return httpapi.Request{Method: method, Path: append([]string{"collections", q.collection}, path...), Body: body, Repeatable: true}
}

// change sends a request and waits until Qdrant has applied it.
func (q *qdrant) change(ctx context.Context, req httpapi.Request) error {
	req.Query = url.Values{"wait": {"true"}}
	_, err := q.api.Do(ctx, req)
	return err
}

func result[T any](ctx context.Context, q *qdrant, req httpapi.Request) (T, error) {
	var reply struct {
		Result *T `json:"result"`
	}
	err := q.api.JSON(ctx, req, &reply)
	if err == nil && reply.Result == nil {
		err = q.api.Malformed("it has no result")
	}
	if err != nil {
		var none T
		return none, err
	}
	return *reply.Result, nil
}

func (q *qdrant) exists(ctx context.Context) (bool, error) {
	found, err := result[struct{ Exists bool }](ctx, q, q.request(http.MethodGet, nil, "exists"))
	return found.Exists, err
}

// count returns the number of our points. A collection in strict mode may only estimate it.
func (q *qdrant) count(ctx context.Context, mark string) (n int, exact bool, err error) {
	count := func(exact bool) (struct{ Count int }, error) {
		body := struct {
			Filter *filter `json:"filter"`
			Exact  bool    `json:"exact"`
		}{filterFor(mark, nil), exact}
		return result[struct{ Count int }](ctx, q, q.request(http.MethodPost, body, "points", "count"))
	}
	points, err := count(true)
	exact = !httpapi.HasStatus(err, http.StatusBadRequest, http.StatusForbidden)
	if !exact {
		points, err = count(false)
	}
	if httpapi.HasStatus(err, http.StatusBadRequest) && q.indexPayload(ctx) == nil {
		// The collection was made by someone else, in strict mode, which filters indexed fields only.
		points, err = count(false)
	}
	if httpapi.HasStatus(err, http.StatusNotFound) {
		return 0, true, nil
	}
	return points.Count, exact, err
}

func (q *qdrant) create(ctx context.Context, size int) error {
	var body struct {
		Vectors struct {
			Size     int    `json:"size"`
			Distance string `json:"distance"`
		} `json:"vectors"`
	}
	body.Vectors.Size, body.Vectors.Distance = size, "Cosine"
	if _, err := q.api.Do(ctx, q.request(http.MethodPut, body)); err != nil && !httpapi.HasStatus(err, http.StatusConflict) {
		return err
	}
	return q.indexPayload(ctx)
}

func (q *qdrant) indexPayload(ctx context.Context) error {
	type index struct {
		Name   string `json:"field_name"`
		Schema string `json:"field_schema"`
	}
	for _, field := range []string{"corpus", "project"} {
		if err := q.change(ctx, q.request(http.MethodPut, index{field, "keyword"}, "index")); err != nil {
			return err
		}
	}
	return nil
}

// upsert stores the entries, and creates the collection if it is missing.
func (q *qdrant) upsert(ctx context.Context, mark string, entries []entry) error {
	var body struct {
		Points []point `json:"points"`
	}
	for _, e := range entries {
		body.Points = append(body.Points, point{pointID(mark, e.ID, e.piece), e.vector, payload{mark, e.ID, e.Project}})
	}
	req := q.request(http.MethodPut, body, "points")
	err := q.change(ctx, req)
	if httpapi.HasStatus(err, http.StatusNotFound) {
		err = q.create(ctx, len(entries[0].vector))
		if err == nil {
			err = q.change(ctx, req)
		}
	}
	if httpapi.HasStatus(err, http.StatusBadRequest) {
		return fmt.Errorf("%w; if %s was made for another model, name a new qdrant.collection", err, q.collection)
	}
	return err
}

func (q *qdrant) remove(ctx context.Context, mark string, docs []placed) error {
	var ids []string
	for _, doc := range docs {
		for piece := range doc.pieces {
			ids = append(ids, pointID(mark, doc.ID, piece))
		}
	}
	for batch := range slices.Chunk(ids, 1000) {
		if err := q.change(ctx, q.request(http.MethodPost, selector{Points: batch}, "points", "delete")); err != nil {
			return err
		}
	}
	return nil
}

func (q *qdrant) clear(ctx context.Context, mark string) error {
	return q.change(ctx, q.request(http.MethodPost, selector{Filter: filterFor(mark, nil)}, "points", "delete"))
}

func (q *qdrant) nearest(ctx context.Context, mark string, to vector, projects []string, limit int) ([]Hit, error) {
	body := struct {
		Query       vector  `json:"query"`
		Filter      *filter `json:"filter"`
		Limit       int     `json:"limit"`
		WithPayload bool    `json:"with_payload"`
	}{to, filterFor(mark, projects), limit, true}
	type scored struct {
		Score   float64
		Payload payload
	}
	found, err := result[struct{ Points []scored }](ctx, q, q.request(http.MethodPost, body, "points", "query"))
	if httpapi.HasStatus(err, http.StatusNotFound) {
		// The collection is made with the first vector. A Qdrant too old to know this call also
		// answers 404, and that is an error.
		if exists, existsErr := q.exists(ctx); existsErr == nil && !exists {
			return nil, nil
		}
	}
	var hits []Hit
	for _, p := range found.Points {
		hits = append(hits, Hit{ID: p.Payload.ID, Score: p.Score})
	}
	return hits, err
}
