package hosted

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

func openGitHub(fake *sources.GitHub) *gitHub { return sources.Must(newGitHub(fake.Source)) }

func TestGitHubConformance(t *testing.T) {
	sources.Run(t, sources.Harness{
		Open: func(t *testing.T, seeds []sources.Seed) source.Source {
			return openGitHub(sources.NewGitHub(t, seeds...))
		},
		MissingID: "acme/api#99", Unsupported: []string{"dueDate"},
	})
}

func TestGetMapsFieldsAndPagesComments(t *testing.T) {
	fake := sources.NewGitHub(t)
	fake.Add(&sources.Issue{
		Repo: "acme/api", Title: "Crash", State: "closed", StateReason: "not_planned", Labels: []string{"bug"},
		MilestoneDue: "2031-02-03T08:00:00Z", Comments: []string{"one", "two", "three"},
	})
	got := sources.Must(openGitHub(fake).Get(t.Context(), "ACME/api#1"))
	if strings.Count(got.Extra, "Comment by triage-bot") != 3 || !strings.HasSuffix(got.Extra, "three") {
		t.Errorf("comments = %q", got.Extra)
	}
	want := source.Item{
		ID: "acme/api#1", Project: "acme/api", Title: "Crash", Status: "not_planned", Tags: []string{"bug"}, DueDate: "2031-02-03",
		URL: "https://github.com/acme/api/issues/1", Extra: got.Extra, Version: got.Version,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestStaysWithinItsRepositories(t *testing.T) {
	fake := sources.NewGitHub(t)
	fake.Add(&sources.Issue{Repo: "acme/api", Title: "Ours", State: "closed"})
	fake.Add(&sources.Issue{Repo: "acme/api", Title: "A pull request", PullRequest: true})
	private := fake.Add(&sources.Issue{Repo: "acme/payroll", Title: "Salaries"})
	src := openGitHub(fake)
	sources.WantTitles(t, src, "Ours")

	fake.Do(func() { fake.Add(&sources.Issue{Repo: "acme/api", Title: "Moved", Transferred: private}) })
	sources.WantUnreachable(t, src, "acme/api#2", "acme/payroll#3", "acme/api#4", "acme/api#1/comments", "acme/api/../payroll#3", "acme/api#+1")
	if hits := sources.Must(src.Search(t.Context(), `Salaries" repo:acme/payroll "`, 5)); len(hits) != 0 {
		t.Errorf("found %+v", hits)
	}
	if q := fake.Requests("GET /search")[0].URL.Query().Get("q"); q != `"Salaries" "repo" "acme" "payroll" is:issue repo:acme/api` {
		t.Errorf("q = %s", q)
	}
	_, err := src.Create(t.Context(), source.Draft{Project: "acme/payroll", Title: "Raise"})
	sources.WantError(t, err, "the choices are: acme/api")
}

func TestUndoKeepsTheReasonForClosing(t *testing.T) {
	fake := sources.NewGitHub(t)
	issue := fake.Add(&sources.Issue{Repo: "acme/api", Title: "Old", State: "closed", StateReason: "not_planned"})
	sources.Update(t, openGitHub(fake), "acme/api#1", source.Patch{Status: new("Open")})()
	if sent := fake.Requests("PATCH"); sent[0].Body != `{"state":"open"}` || issue.State != "closed" || issue.StateReason != "not_planned" {
		t.Errorf("sent %s, and the issue ended as %+v", sent[0].Body, issue)
	}
}

func TestRefusesWhatGitHubWould(t *testing.T) {
	fake := sources.NewGitHub(t, sources.Seed{Title: "Long", Content: "x"})
	fake.WantRefusal(openGitHub(fake), "acme/api#1", source.Patch{Append: strings.Repeat("é", maxIssueBody)}, "GitHub takes 65536")
	fake.WantRefusal(openGitHub(fake), "acme/api#1", source.Patch{Status: new("blocked")}, "use one of: open, closed")
}

func TestReportsIgnoredLabels(t *testing.T) {
	fake := sources.NewGitHub(t, sources.Seed{Title: "One"})
	fake.NoPushAccess = true
	src := openGitHub(fake)
	_, err := src.Update(t.Context(), sources.Must(src.Snapshot(t.Context(), "acme/api#1")), source.Patch{Tags: &[]string{"bug"}})
	sources.WantError(t, err, "ignored the labels")
}

func TestSearchLimitDoesNotBlockReads(t *testing.T) {
	fake := sources.NewGitHub(t, sources.Seed{Title: "One"})
	fake.Intercept(func(r sources.Request) (sources.Response, bool) {
		return fake.Throttled, r.URL.Path == "/search/issues"
	})
	src := openGitHub(fake)
	_, err := src.Search(t.Context(), "one", 1)
	sources.WantError(t, err, "rate limiting")
	sources.WantTitles(t, src, "One")
}

func TestThrottleSignals(t *testing.T) {
	for body, want := range map[string]bool{
		`{"message":"You have exceeded a secondary rate limit."}`: true,
		`{"message":"Resource not accessible by integration"}`:    false,
	} {
		if wait, got := gitHubThrottled(&httpapi.Reply{Status: http.StatusForbidden, Body: []byte(body)}); got != want || wait != time.Minute {
			t.Errorf("%s: throttled = %v for %s", body, got, wait)
		}
	}
}

func TestReposAsPeopleWriteThem(t *testing.T) {
	src := sources.Must(newGitHub(config.Source{Repos: []string{" acme/api ", "acme/web.js", "Acme/API"}}))
	if !slices.Equal(src.repos, []string{"acme/api", "acme/web.js"}) || gitHubURL != "https://api.github.com" {
		t.Errorf("repos = %q at %s", src.repos, gitHubURL)
	}
	for _, repos := range [][]string{nil, {"api"}, {"acme/.."}, {"acme/api is:pr"}} {
		_, err := newGitHub(config.Source{Repos: repos})
		sources.WantError(t, err, "owner/repo")
	}
}
