package sources

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// Repo is the repository that holds the seeds.
const Repo = "acme/api"

// Issue is an issue or pull request in the GitHub fake.
type Issue struct {
	Repo, Title, Body, State, StateReason, MilestoneDue string
	Labels, Comments                                    []string
	PullRequest                                         bool
	// Transferred is the issue that a request for this one is redirected to.
	Transferred *Issue

	// Updated is long ago unless it is set.
	Updated time.Time

	number, edits int
}

// GitHub is a fake of the issues API.
type GitHub struct {
	*Server
	Issues []*Issue
	// NoPushAccess makes it ignore labels without a word.
	NoPushAccess bool
}

// NewGitHub starts a fake that holds the seeds as issues 1 and up of Repo.
func NewGitHub(t testing.TB, seeds ...Seed) *GitHub {
	g := &GitHub{Server: newServer(t, "github", "")}
	g.Source.Repos = []string{Repo}
	g.Unauthorized.Body = Object{"message": "Bad credentials", "status": "401"}
	g.Throttled = Response{Status: http.StatusForbidden, Body: Object{"message": "API rate limit exceeded"}, Header: http.Header{
		"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {strconv.FormatInt(time.Now().Add(time.Hour).Unix(), 10)},
	}}
	g.LaterPage = func(r Request) bool { return r.query("after") != "" }
	for _, seed := range seeds {
		g.Add(&Issue{Repo: Repo, Title: seed.Title, Body: seed.Content})
	}
	const issues = "/repos/{owner}/{repo}/issues"
	for pattern, handler := range map[string]func(Request) Response{
		"GET " + issues: g.list, "POST " + issues: g.create, "GET /search/issues": g.search,
		"GET " + issues + "/{n}":          g.withIssue(func(_ Request, i *Issue) Response { return ok(i.json()) }),
		"GET " + issues + "/{n}/comments": g.withIssue(g.comments),
		"PATCH " + issues + "/{n}":        g.withIssue(g.edit),
	} {
		g.handle(pattern, func(r Request) Response {
			if r.Header.Get("X-GitHub-Api-Version") != "2022-11-28" || r.Header.Get("Accept") != "application/vnd.github+json" ||
				r.UserAgent() != "agent-factory-mcp" || r.number("per_page") > 100 {
				return g.reject(r, "wrong headers or page size")
			}
			return handler(r)
		})
	}
	return g
}

// Add gives the issue the next number.
func (g *GitHub) Add(issue *Issue) *Issue {
	issue.number, issue.State = len(g.Issues)+1, cmp.Or(issue.State, "open")
	g.Issues = append(g.Issues, issue)
	return issue
}

func (i *Issue) updated() time.Time {
	return cmp.Or(i.Updated, longAgo()).Add(time.Duration(i.edits) * time.Second).UTC().Truncate(time.Second)
}

func (i *Issue) json() Object {
	labels := []Object{}
	for _, name := range i.Labels {
		labels = append(labels, Object{"name": name})
	}
	issue := Object{
		"number": i.number, "title": i.Title, "body": orNull(i.Body), "state": i.State, "state_reason": orNull(i.StateReason),
		"labels": labels, "comments": len(i.Comments), "milestone": nil,
		"updated_at":     i.updated(),
		"html_url":       fmt.Sprintf("https://github.com/%s/issues/%d", i.Repo, i.number),
		"repository_url": "https://api.github.com/repos/" + i.Repo,
	}
	if i.MilestoneDue != "" {
		issue["milestone"] = Object{"due_on": i.MilestoneDue}
	}
	if i.PullRequest {
		issue["pull_request"] = Object{"merged_at": nil}
	}
	return issue
}

func repoOf(r Request) string { return r.PathValue("owner") + "/" + r.PathValue("repo") }

func (g *GitHub) withIssue(handler func(Request, *Issue) Response) func(Request) Response {
	return func(r Request) Response {
		for _, issue := range g.Issues {
			if !strings.EqualFold(issue.Repo, repoOf(r)) || strconv.Itoa(issue.number) != r.PathValue("n") {
				continue
			}
			if to := issue.Transferred; to != nil {
				return Response{Status: http.StatusMovedPermanently, Header: http.Header{"Location": {fmt.Sprintf("/repos/%s/issues/%d", to.Repo, to.number)}}}
			}
			return handler(r, issue)
		}
		return Response{Status: http.StatusNotFound, Body: Object{"message": "Not Found"}}
	}
}

func (g *GitHub) page(r Request, all []Object) Response {
	page, next := paginate(all, r.query("after"))
	res := ok(page)
	etag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(Must(json.Marshal(page))))
	if r.Header.Get("If-None-Match") == etag {
		return Response{Status: http.StatusNotModified}
	}
	res.Header = http.Header{"Etag": {etag}}
	if query := r.URL.Query(); next != "" {
		query.Set("after", next)
		res.Header.Set("Link", fmt.Sprintf(`<%s%s>; rel="first", <%[1]s%[2]s?%s>; rel="next"`, g.URL, r.URL.Path, query.Encode()))
	}
	return res
}

func (g *GitHub) list(r Request) Response {
	if !r.hasOnly("state", "sort", "direction", "per_page", "after", "since") {
		return g.reject(r, "unknown parameter")
	}
	since, _ := time.Parse(time.RFC3339, r.query("since"))
	var all []Object
	for _, issue := range g.Issues {
		if issue.updated().Before(since) {
			continue
		}
		if state := cmp.Or(r.query("state"), "open"); strings.EqualFold(issue.Repo, repoOf(r)) && (state == "all" || state == issue.State) {
			all = append(all, issue.json())
		}
	}
	if r.query("direction") != "asc" {
		slices.Reverse(all)
	}
	return g.page(r, all)
}

func (g *GitHub) comments(r Request, issue *Issue) Response {
	var all []Object
	for _, body := range issue.Comments {
		all = append(all, Object{"body": body, "created_at": "2030-01-01T00:00:00Z", "user": Object{"login": "triage-bot"}})
	}
	return g.page(r, all)
}

func (g *GitHub) search(r Request) Response {
	query := regexp.MustCompile(`^((?:"[^"\\ ]+" )+)is:issue((?: repo:\S+)+)$`).FindStringSubmatch(r.query("q"))
	if query == nil || utf8.RuneCountInString(query[1]) > 256 {
		return g.reject(r, "the query is too long, or its text is not quoted")
	}
	items := []Object{}
	for _, issue := range g.Issues {
		text := issue.Title + " " + issue.Body + " " + strings.Join(issue.Comments, " ")
		if slices.Contains(strings.Fields(query[2]), "repo:"+issue.Repo) && !issue.PullRequest && len(items) < r.number("per_page") &&
			containsAll(text, strings.Fields(strings.ReplaceAll(query[1], `"`, ""))) {
			items = append(items, issue.json())
		}
	}
	return ok(Object{"total_count": len(items), "incomplete_results": false, "items": items})
}

func (g *GitHub) create(r Request) Response {
	res := g.edit(r, g.Add(&Issue{Repo: repoOf(r)}))
	if res.Status == http.StatusOK {
		res.Status = http.StatusCreated
	}
	return res
}

func (g *GitHub) edit(r Request, issue *Issue) Response {
	edit := struct {
		Title, Body, State *string
		Labels             *[]string
		StateReason        *string `json:"state_reason"`
	}{&issue.Title, &issue.Body, &issue.State, &issue.Labels, &issue.StateReason}
	if g.NoPushAccess {
		edit.Labels = nil
	}
	state, reason := issue.State, issue.StateReason
	if err := r.decode(&edit); err != nil {
		return g.reject(r, "%v", err)
	}
	if issue.State == state { // GitHub ignores a reason unless the state changes
		issue.StateReason = reason
	}
	if issue.Title == "" || utf8.RuneCountInString(issue.Body) > 65536 || (issue.State != "open" && issue.State != "closed") ||
		!slices.Contains([]string{"", "completed", "not_planned", "duplicate"}, issue.StateReason) {
		return g.reject(r, "validation failed")
	}
	issue.edits, issue.Updated = issue.edits+1, time.Now()
	return ok(issue.json())
}
