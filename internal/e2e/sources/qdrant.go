package sources

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// Qdrant is a fake of the REST API in strict mode, which filters on indexed fields only.
type Qdrant struct {
	*Server
	Config      config.Qdrant
	Collections map[string]*Collection
	// NoExact stands for search_allow_exact: false. Counts are then estimates.
	NoExact bool
}

// Collection is a collection in the Qdrant fake.
type Collection struct {
	Size    int
	Points  map[string]Point
	indexed []string
}

// Point is a point in a Collection.
type Point struct {
	ID      string
	Vector  []float64
	Payload map[string]string
}

type qdrantFilter struct {
	Must []struct {
		Key   string
		Match struct{ Any []string }
	}
}

// NewQdrant starts a fake with no collections.
func NewQdrant(t testing.TB) *Qdrant {
	q := &Qdrant{Server: newServer(t, "qdrant", ""), Collections: map[string]*Collection{}}
	q.Config = config.Qdrant{URL: q.URL, Token: Token}
	q.handle("GET /collections/{name}/exists", func(r Request) Response {
		return qdrantResult(Object{"exists": q.Collections[r.PathValue("name")] != nil})
	})
	q.handle("PUT /collections/{name}", q.create)
	for pattern, handler := range map[string]func(Request, *Collection) Response{
		"PUT /collections/{name}/index": q.index, "PUT /collections/{name}/points": q.upsert, "POST /collections/{name}/points/{action}": q.read,
	} {
		q.handle(pattern, func(r Request) Response {
			if collection := q.Collections[r.PathValue("name")]; collection != nil {
				return handler(r, collection)
			}
			return qdrantError(http.StatusNotFound, "Not found: no such collection")
		})
	}
	return q
}

func qdrantResult(result any) Response { return ok(Object{"result": result, "status": "ok"}) }

func qdrantError(status int, message string) Response {
	return Response{Status: status, Body: Object{"status": Object{"error": message}}}
}

func (q *Qdrant) create(r Request) Response {
	var body struct {
		Vectors struct {
			Size     int
			Distance string
		}
	}
	if err := r.decode(&body); err != nil || body.Vectors.Distance != "Cosine" {
		return q.reject(r, "not a cosine collection (%v)", err)
	}
	if q.Collections[r.PathValue("name")] != nil {
		return qdrantError(http.StatusConflict, "already exists")
	}
	q.Collections[r.PathValue("name")] = &Collection{Size: body.Vectors.Size, Points: map[string]Point{}}
	return qdrantResult(true)
}

func (q *Qdrant) index(r Request, c *Collection) Response {
	var body struct {
		Name   string `json:"field_name"`
		Schema string `json:"field_schema"`
	}
	if err := r.decode(&body); err != nil || body.Schema != "keyword" {
		return q.reject(r, "not a keyword index (%v)", err)
	}
	c.indexed = append(c.indexed, body.Name)
	return qdrantResult(Object{"status": "completed"})
}

func (q *Qdrant) upsert(r Request, c *Collection) Response {
	var body struct{ Points []Point }
	if err := r.decode(&body); err != nil || r.query("wait") != "true" {
		return q.reject(r, "not an awaited upsert (%v)", err)
	}
	uuid := regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	for _, point := range body.Points {
		if !uuid.MatchString(point.ID) {
			return q.reject(r, "%q is not a UUID", point.ID)
		}
		if len(point.Vector) != c.Size {
			return qdrantError(http.StatusBadRequest, "Wrong input: Vector dimension error")
		}
		c.Points[point.ID] = point
	}
	return qdrantResult(Object{"status": "completed"})
}

// read answers the calls that select points: count, query and delete.
func (q *Qdrant) read(r Request, c *Collection) Response {
	var body struct {
		Filter      qdrantFilter
		Points      []string
		Query       []float64
		Limit       int
		Exact       bool
		WithPayload bool `json:"with_payload"`
	}
	if err := r.decode(&body); err != nil {
		return q.reject(r, "%v", err)
	}
	chosen := slices.DeleteFunc(slices.Collect(maps.Values(c.Points)), func(p Point) bool { return body.Points != nil && !slices.Contains(body.Points, p.ID) })
	for _, condition := range body.Filter.Must {
		if !slices.Contains(c.indexed, condition.Key) {
			return qdrantError(http.StatusBadRequest, "Index required but not found for "+condition.Key)
		}
		chosen = slices.DeleteFunc(chosen, func(p Point) bool { return !slices.Contains(condition.Match.Any, p.Payload[condition.Key]) })
	}
	switch action := r.PathValue("action"); {
	case action == "count" && body.Exact && q.NoExact:
		return qdrantError(http.StatusBadRequest, "Exact search disabled!")
	case action == "count" && q.NoExact:
		return qdrantResult(Object{"count": 2 * len(chosen)})
	case action == "count":
		return qdrantResult(Object{"count": len(chosen)})
	case action == "delete" && (body.Points == nil) != (body.Filter.Must == nil):
		for _, point := range chosen {
			delete(c.Points, point.ID)
		}
		return qdrantResult(Object{"status": "completed"})
	case action == "query" && body.WithPayload && len(body.Query) == c.Size:
		slices.SortFunc(chosen, func(a, b Point) int { return cmp.Compare(b.score(body.Query), a.score(body.Query)) })
		points := []Object{}
		for _, point := range chosen[:min(len(chosen), body.Limit)] {
			points = append(points, Object{"id": point.ID, "score": point.score(body.Query), "payload": point.Payload})
		}
		return qdrantResult(Object{"points": points})
	}
	return q.reject(r, "no such call")
}

func (p Point) score(query []float64) (sum float64) {
	for i, x := range query {
		sum += x * p.Vector[i]
	}
	return sum
}
