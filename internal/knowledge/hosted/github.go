package hosted

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

const gitHubURL = "https://api.github.com"

// gitHub is the issues of some repositories. An item's id is owner/repo#number, and its project
// is owner/repo.
type gitHub struct {
	// Search has a rate limit of its own, which must not hold the other calls back.
	api, search *httpapi.Client
	repos       []string
}

func newGitHub(c config.Source) (*gitHub, error) {
	base, err := httpapi.ParseBase(c.BaseURL, gitHubURL)
	if err != nil {
		return nil, fmt.Errorf("baseUrl: %w", err)
	}
	service := httpapi.Service{
		Name: "GitHub", Base: base, Credentials: httpapi.ConfigToken(c.Token), Throttled: gitHubThrottled, Conditional: true,
		Header: http.Header{"Accept": {"application/vnd.github+json"}, "X-GitHub-Api-Version": {"2022-11-28"}},
	}
	s := &gitHub{api: httpapi.New(service), search: httpapi.New(service)}
	for _, written := range c.Repos {
		repo := strings.TrimSpace(written)
		if owner, name, _ := strings.Cut(repo, "/"); !httpapi.IsID(owner) || !httpapi.IsID(strings.ReplaceAll(name, ".", "")) {
			return nil, fmt.Errorf("repos: %q is not of the form owner/repo", written)
		}
		if _, listed := s.repo(repo); !listed {
			s.repos = append(s.repos, repo)
		}
	}
	if len(s.repos) == 0 {
		return nil, errors.New(`a github source needs "repos", such as ["owner/repo"]`)
	}
	return s, nil
}

func gitHubThrottled(reply *httpapi.Reply) (time.Duration, bool) {
	if reply.Status != http.StatusForbidden && reply.Status != http.StatusTooManyRequests {
		return 0, false
	}
	reset, err := strconv.ParseInt(reply.Header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && reply.Header.Get("X-RateLimit-Remaining") == "0" {
		return time.Until(time.Unix(reset+1, 0)), true
	}
	_, message := reply.Complaint()
	return time.Minute, reply.Header.Get("Retry-After") != "" || strings.Contains(message, "rate limit")
}

// repo returns the config's spelling of a repository, if the config lists it.
func (s *gitHub) repo(name string) (string, bool) {
	i := slices.IndexFunc(s.repos, func(repo string) bool { return strings.EqualFold(repo, name) })
	if i < 0 {
		return "", false
	}
	return s.repos[i], true
}

func issuesPath(repo string, below ...string) []string {
	owner, name, _ := strings.Cut(repo, "/")
	return append([]string{"repos", owner, name, "issues"}, below...)
}

// path returns where the issue with the id lives.
func (s *gitHub) path(id string) ([]string, error) {
	name, number, _ := strings.Cut(id, "#")
	repo, listed := s.repo(name)
	if _, err := strconv.ParseUint(number, 10, 63); err != nil || !listed {
		return nil, notFound(id)
	}
	return issuesPath(repo, number), nil
}

// eachOnGitHub visits every element of a paged array.
func eachOnGitHub[T any](ctx context.Context, api *httpapi.Client, req httpapi.Request, visit func(T) error) error {
	return httpapi.Each(ctx, api, visit, func(link string) (page []T, next string, err error) {
		req.Link = link
		reply, err := api.Do(ctx, req)
		if err != nil {
			return nil, "", err
		}
		err = api.Decode(reply, &page)
		return page, reply.Next, err
	})
}

// List yields open and closed issues, without their comments: those would cost a request each.
func (s *gitHub) List(ctx context.Context, yield func(source.Item) error) error {
	return s.ListSince(ctx, time.Time{}, yield)
}

// ListSince implements source.ChangeLister.
func (s *gitHub) ListSince(ctx context.Context, since time.Time, yield func(source.Item) error) error {
	// Newest first: a new issue then changes every ETag, so an unchanged last page hides no further one.
	query := url.Values{"state": {"all"}, "sort": {"created"}, "direction": {"desc"}, "per_page": {strconv.Itoa(pageSize)}}
	if !since.IsZero() {
		query.Set("since", since.UTC().Format(time.RFC3339))
	}
	for _, repo := range s.repos {
		err := eachOnGitHub(ctx, s.api, httpapi.Request{Path: issuesPath(repo), Query: query}, func(found issue) error {
			if found.PullRequest != nil {
				return nil
			}
			item, err := s.item(found)
			if err != nil {
				return err
			}
			return yield(item)
		})
		if httpapi.HasStatus(err, http.StatusNotFound) {
			return fmt.Errorf("%s: %w; check the name, and that the token may read its issues", repo, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *gitHub) fetch(ctx context.Context, id string) (found issue, item source.Item, err error) {
	path, err := s.path(id)
	if err != nil {
		return found, item, err
	}
	if err := s.api.JSON(ctx, httpapi.Request{Path: path}, &found); err != nil {
		return found, item, orNotFound(id, err)
	}
	if found.PullRequest != nil {
		return found, item, notFound(id)
	}
	item, err = s.item(found)
	return found, item, err
}

// Get returns an issue, with its comments as Extra.
func (s *gitHub) Get(ctx context.Context, id string) (source.Item, error) {
	found, item, err := s.fetch(ctx, id)
	if err != nil || found.Comments == 0 {
		return item, err
	}
	var comments strings.Builder
	req := httpapi.Request{
		Path:  issuesPath(item.Project, strconv.Itoa(found.Number), "comments"),
		Query: url.Values{"per_page": {strconv.Itoa(pageSize)}},
	}
	err = eachOnGitHub(ctx, s.api, req, func(c issueComment) error {
		if comments.Len() < source.MaxContent {
			fmt.Fprintf(&comments, "Comment by %s, %s:\n%s\n\n", c.User.Login, c.CreatedAt, c.Body)
		}
		return nil
	})
	item.Extra = strings.TrimSpace(comments.String())
	return item, err
}

// Link returns the issue's web address.
func (s *gitHub) Link(ctx context.Context, id string) (string, error) {
	_, item, err := s.fetch(ctx, id)
	return item.URL, err
}

// Projects returns the repositories.
func (s *gitHub) Projects(context.Context) ([]source.Project, error) { return s.projects(), nil }

func (s *gitHub) projects() []source.Project {
	projects := make([]source.Project, len(s.repos))
	for i, repo := range s.repos {
		projects[i].ID = repo
	}
	return projects
}

// Search finds the issues that have the query's words in their title, body or comments.
func (s *gitHub) Search(ctx context.Context, query string, limit int) ([]source.Item, error) {
	words := searchWords(query)
	if len(words) == 0 {
		return nil, nil
	}
	// Several repo: qualifiers mean any of them, unless advanced_search is asked for.
	q := `"` + strings.Join(words, `" "`) + `" is:issue repo:` + strings.Join(s.repos, " repo:")
	var reply struct {
		Items []issue `json:"items"`
	}
	req := httpapi.Request{Path: []string{"search", "issues"}, Query: url.Values{"q": {q}, "per_page": {strconv.Itoa(min(limit, pageSize))}}}
	if err := s.search.JSON(ctx, req, &reply); err != nil {
		return nil, err
	}
	if reply.Items == nil {
		return nil, s.search.Malformed("it holds no items")
	}
	var items []source.Item
	for _, found := range reply.Items {
		if item, err := s.item(found); err == nil && found.PullRequest == nil && len(items) < limit {
			items = append(items, item)
		}
	}
	return items, nil
}
