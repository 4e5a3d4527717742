package hosted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
)

func numbered(n int) (seeds []sources.Seed) {
	for i := range n {
		seeds = append(seeds, sources.Seed{Title: fmt.Sprint("Step ", i), Content: "Part of the runbook."})
	}
	return seeds
}

func withSource(t *testing.T, src config.Source) *harness.Project {
	entry := sources.Object{"name": "team", "type": src.Type, "baseUrl": src.BaseURL, "token": src.Token}
	for key, list := range map[string][]string{"repos": src.Repos, "databases": src.Databases, "bases": src.Bases} {
		if list != nil {
			entry[key] = list
		}
	}
	p := harness.New(t)
	p.Config(fmt.Sprintf(`{"knowledge": {"sources": [%s]}}`, sources.Must(json.Marshal(entry))))
	return p
}

type state struct {
	Items   int
	Problem string
}

func refresh(t *testing.T, p *harness.Project) state {
	t.Helper()
	var states []state
	p.Run("kb", "sources", "--fresh", "--json").OK(t).Decode(t, &states)
	return states[0]
}

// allow makes the service throttle after so many more requests.
func allow(s *sources.Server, requests int) {
	throttled := s.Throttled
	throttled.Header = http.Header{"Retry-After": {"3600"}}
	s.Intercept(func(sources.Request) (sources.Response, bool) {
		requests--
		return throttled, requests < 0
	})
}

func TestAListingOutlastsItsQuotaAndThenFetchesChanges(t *testing.T) {
	const items = 13
	seeds, now := numbered(items), time.Now()
	gh, rows, pages := sources.NewGitHub(t, seeds...), sources.NewNotion(t, seeds...), sources.NewNotion(t, seeds...)
	base, drive, todo := sources.NewAirtable(t, seeds...), sources.NewGoogle(t, seeds...), sources.NewTickTick(t, seeds...)
	pages.Source.Databases = nil
	for name, c := range map[string]struct {
		*sources.Server
		quota int
		edit  func()
	}{
		"github":        {gh.Server, 5, func() { gh.Issues[9].Body, gh.Issues[9].Updated = "A zeppelin.", now }},
		"notion rows":   {rows.Server, 5, func() { rows.Pages[9].Markdown, rows.Pages[9].Edited = "A zeppelin.", now }},
		"notion search": {pages.Server, 5, func() { pages.Pages[9].Markdown, pages.Pages[9].Edited = "A zeppelin.", now }},
		"airtable":      {base.Server, 5, func() { base.Records[9].Cells["fldNotes"], base.Records[9].Modified = "A zeppelin.", now }},
		"google":        {drive.Server, 5, func() { drive.Files[9].Text, drive.Files[9].Modified = "A zeppelin.", now.UTC().Format(time.RFC3339) }},
		"ticktick":      {todo.Server, 2, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withSource(t, c.Source)
			var got state
			runs := 0
			for ; got != (state{Items: items}); runs++ {
				if runs == 9 {
					t.Fatalf("after %d runs the source is %+v", runs, got)
				}
				allow(c.Server, c.quota)
				got = refresh(t, p)
			}
			if runs == 1 {
				t.Error("the quota was never reached")
			}
			if c.edit == nil {
				return
			}
			c.Do(c.edit)
			allow(c.Server, c.quota)
			if got := refresh(t, p); got != (state{Items: items}) {
				t.Errorf("after one edit the source is %+v", got)
			}
			harness.Contains(t, p.Run("kb", "find", "zeppelin").OK(t).Stdout, "Step 9", "keyword")
		})
	}
}

func TestGitHubIsAskedWhetherAnythingChanged(t *testing.T) {
	for _, items := range []int{3, 13} {
		gh := sources.NewGitHub(t, numbered(items)...)
		p := withSource(t, gh.Source)
		refresh(t, p)
		refresh(t, p)
		before := len(gh.Requests("GET"))
		if got := refresh(t, p); got != (state{Items: items}) {
			t.Errorf("the source is %+v", got)
		}
		for _, r := range gh.Requests("GET")[before:] {
			if r.Header.Get("If-None-Match") == "" || r.URL.Query().Has("since") != (items == 13) {
				t.Errorf("of %d issues, asked for %s with the ETag %q", items, r.URL, r.Header.Get("If-None-Match"))
			}
		}
	}
}

func TestAnExpiredCursorStartsTheListingOver(t *testing.T) {
	base := sources.NewAirtable(t, numbered(3)...)
	p := withSource(t, base.Source)
	allow(base.Server, 2)
	harness.Contains(t, refresh(t, p).Problem, "rate limiting")
	expired := true
	base.Intercept(func(r sources.Request) (sources.Response, bool) {
		expired = expired && base.LaterPage(r)
		return sources.Response{Status: 422, Body: `{"error":{"type":"LIST_RECORDS_ITERATOR_NOT_AVAILABLE"}}`}, expired
	})
	if got := refresh(t, p); got != (state{Items: 3}) {
		t.Errorf("the source is %+v", got)
	}
}

func TestSkippingItemsIsProgress(t *testing.T) {
	t.Parallel()
	gh := sources.NewGitHub(t)
	for range 18 {
		gh.Add(&sources.Issue{Repo: sources.Repo, Title: "A pull request", PullRequest: true})
	}
	gh.Add(&sources.Issue{Repo: sources.Repo, Title: "An issue"})
	gh.Intercept(func(sources.Request) (sources.Response, bool) {
		time.Sleep(700 * time.Millisecond)
		return sources.Response{}, false
	})
	var got []state
	withSource(t, gh.Source).Run("kb", "sources", "--json").OK(t).Decode(t, &got)
	if got[0] != (state{Items: 1}) {
		t.Errorf("the source is %+v", got[0])
	}
}

func TestANotionWikiGivesItsPages(t *testing.T) {
	wiki := sources.NewNotion(t, numbered(2)...)
	wiki.Wiki = true
	if got := refresh(t, withSource(t, wiki.Source)); got != (state{Items: 2}) {
		t.Errorf("the source is %+v", got)
	}
}

func TestAirtablesMonthlyCapIsNamedAndEndsPolling(t *testing.T) {
	base := sources.NewAirtable(t)
	base.Intercept(func(sources.Request) (sources.Response, bool) {
		return sources.Response{Status: 429, Body: `{"errors":[{"error":"PUBLIC_API_BILLING_LIMIT_EXCEEDED","message":"Limit exceeded."}]}`}, true
	})
	s := withSource(t, base.Source).Serve()
	for range 2 {
		s.Call("find", harness.Args{"query": "deal", "fresh": true}).Fails(t, "monthly cap")
	}
	if sent := base.Requests("GET"); len(sent) != 1 {
		t.Errorf("sent %d requests", len(sent))
	}
}

func TestTickTickIsPaced(t *testing.T) {
	t.Parallel()
	todo := sources.NewTickTick(t)
	var lists []string
	for i := range 22 {
		lists = append(lists, fmt.Sprintf(`{"id": "p%d"}`, i))
	}
	var times []time.Time
	todo.Intercept(func(r sources.Request) (sources.Response, bool) {
		times = append(times, time.Now())
		return sources.Response{Status: 200, Body: "[" + strings.Join(lists, ",") + "]"}, strings.HasSuffix(r.URL.Path, "/project")
	})
	if got := refresh(t, withSource(t, todo.Source)); got != (state{}) {
		t.Errorf("the source is %+v", got)
	}
	todo.Do(func() {
		if took := times[len(times)-1].Sub(times[0]); len(times) != 24 || took < 2*time.Second {
			t.Errorf("%d requests in %s", len(times), took)
		}
	})
}
