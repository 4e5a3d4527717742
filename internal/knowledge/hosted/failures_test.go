package hosted_test

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

const items = 5

// service is a fake, and a way to delete all that it holds.
type service struct {
	*sources.Server
	empty func()
}

func services() map[string]func(*testing.T, ...sources.Seed) service {
	return map[string]func(*testing.T, ...sources.Seed) service{
		"github": func(t *testing.T, seeds ...sources.Seed) service {
			fake := sources.NewGitHub(t, seeds...)
			return service{fake.Server, func() { fake.Issues = nil }}
		},
		"notion": func(t *testing.T, seeds ...sources.Seed) service {
			fake := sources.NewNotion(t, seeds...)
			return service{fake.Server, func() { fake.Pages = nil }}
		},
		"ticktick": func(t *testing.T, seeds ...sources.Seed) service {
			fake := sources.NewTickTick(t, seeds...)
			return service{fake.Server, func() { fake.Tasks = nil }}
		},
		"airtable": func(t *testing.T, seeds ...sources.Seed) service {
			fake := sources.NewAirtable(t, seeds...)
			return service{fake.Server, func() { fake.Records = nil }}
		},
		"google": func(t *testing.T, seeds ...sources.Seed) service {
			fake := sources.NewGoogle(t, seeds...)
			return service{fake.Server, func() { fake.Files = nil }}
		},
	}
}

// trouble befalls a service after its items have been cached. The search that follows must give
// so many hits, and a warning with the cause if there is one.
type trouble struct {
	name   string
	befall func(service)
	hits   int
	cause  string
}

func troubles() []trouble {
	midListing := func(status int, body string) func(service) {
		return func(s service) {
			s.Intercept(func(r sources.Request) (sources.Response, bool) {
				return sources.Response{Status: status, Body: body}, s.LaterPage(r)
			})
		}
	}
	return []trouble{
		{"several pages", func(service) {}, items, ""},
		{"empty listing", func(s service) { s.Do(s.empty) }, 0, ""},
		{"throttle", func(s service) {
			s.Intercept(func(r sources.Request) (sources.Response, bool) { return s.Throttled, s.LaterPage(r) })
		}, items, "rate limiting us; try again in"},
		{"passing throttle and 5xx", func(s service) {
			throttled := s.Throttled
			throttled.Header = http.Header{"Retry-After": {"0"}}
			queue := []sources.Response{throttled, {Status: http.StatusBadGateway}}
			s.Intercept(func(r sources.Request) (next sources.Response, answered bool) {
				if answered = s.LaterPage(r) && len(queue) > 0; answered {
					next, queue = queue[0], queue[1:]
				}
				return next, answered
			})
		}, items, ""},
		{"expired token", service.ExpireToken, items, "the token is wrong or has expired"},
		{"5xx in mid-listing", midListing(http.StatusServiceUnavailable, "<h1>Down</h1>"), items, "503 Service Unavailable"},
		{"cut reply", midListing(http.StatusOK, `{"results":[{"id":`), items, "malformed reply"},
		{"reply of another shape", midListing(http.StatusOK, `{"message":"Sign in to the guest network"}`), items, "malformed reply"},
		{"null reply", midListing(http.StatusOK, `null`), items, "malformed reply"},
		{"dead server", service.Close, items, "no answer from"},
	}
}

func TestTheCachedCorpusSurvives(t *testing.T) {
	for kind, start := range services() {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			// The cases mostly wait out backoffs, so they overlap however few cores there are.
			var cases sync.WaitGroup
			defer cases.Wait()
			for _, c := range troubles() {
				cases.Go(func() { t.Run(c.name, func(t *testing.T) { survive(t, start, c) }) })
			}
		})
	}
}

func survive(t *testing.T, start func(*testing.T, ...sources.Seed) service, c trouble) {
	seeds := make([]sources.Seed, items)
	for i := range seeds {
		seeds[i] = sources.Seed{Title: fmt.Sprint("Step ", i), Content: "Part of the failover runbook."}
	}
	fake := start(t, seeds...)
	fake.Source.Name = "team"
	kb := serve(t, fake.Source)
	fresh := knowledge.Wait{Fresh: true, UntilDone: true}
	if got := sources.Must(kb.Sources(t.Context(), fresh))[0]; got.Items != items || got.Problem != "" {
		t.Fatalf("at first the source is %+v", got)
	}

	c.befall(fake)
	result, err := kb.Find(t.Context(), knowledge.Query{Text: "failover", Limit: knowledge.MaxLimit, Wait: fresh})
	if err != nil || len(result.Hits) != c.hits {
		t.Fatalf("Find = %+v, %v; want %d hits", result, err, c.hits)
	}
	switch {
	case c.cause != "" && !result.Degraded:
		t.Error("the result is not marked as degraded")
	case c.cause != "":
		sources.WantError(t, errors.New(result.Warnings[0]), "source team: ", c.cause, "using its copy")
	default:
		for _, warning := range result.Warnings {
			// On a busy machine the service's own search can miss its budget.
			if !strings.Contains(warning, "its own search failed") || !strings.Contains(warning, "no answer in") {
				t.Errorf("warned: %s", warning)
			}
		}
	}
}

func serve(t *testing.T, src config.Source) *knowledge.Service {
	dir := t.TempDir()
	state := store.State(dir)
	kb := knowledge.New(knowledge.Options{
		Config: config.Knowledge{Sources: []config.Source{src}}, Root: dir, StateDir: dir, CacheDir: filepath.Join(dir, "cache"), State: state,
	})
	t.Cleanup(func() {
		if err := errors.Join(kb.Close(), state.Close()); err != nil {
			t.Error(err)
		}
	})
	return kb
}

func TestOnlyChangedBodiesAreFetchedAgain(t *testing.T) {
	fake := sources.NewGoogle(t, sources.Seed{Title: "One", Content: "old"}, sources.Seed{Title: "Two", Content: "old"})
	kb, fresh := serve(t, fake.Source), knowledge.Wait{Fresh: true, UntilDone: true}
	sources.Must(kb.Sources(t.Context(), fresh))
	fake.Do(func() { fake.Files[1].Text, fake.Files[1].Modified = "Rewritten", "2030-06-01T00:00:00.000Z" })
	hits := sources.Must(kb.Find(t.Context(), knowledge.Query{Text: "rewritten", Wait: fresh})).Hits
	if len(hits) != 1 || hits[0].Snippet != "Rewritten" {
		t.Errorf("hits = %+v", hits)
	}
	if one, two := fake.Requests("GET /drive/v3/files/f1/export"), fake.Requests("GET /drive/v3/files/f2/export"); len(one) != 1 || len(two) != 2 {
		t.Errorf("exported the unchanged file %d times and the changed one %d times", len(one), len(two))
	}
}
