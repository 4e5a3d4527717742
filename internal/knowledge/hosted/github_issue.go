package hosted

import (
	"fmt"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// The statuses of a closed issue. All but the first are GitHub's own state reasons.
const (
	statusClosed     = "closed"
	statusNotPlanned = "not_planned"
	statusDuplicate  = "duplicate"
)

type issue struct {
	Number        int       `json:"number"`
	Title         string    `json:"title"`
	Body          string    `json:"body"`
	State         string    `json:"state"`
	StateReason   string    `json:"state_reason"`
	Comments      int       `json:"comments"`
	UpdatedAt     string    `json:"updated_at"`
	HTMLURL       string    `json:"html_url"`
	RepositoryURL string    `json:"repository_url"`
	PullRequest   *struct{} `json:"pull_request"`
	Labels        []struct {
		Name string `json:"name"`
	} `json:"labels"`
	Milestone struct {
		DueOn time.Time `json:"due_on"`
	} `json:"milestone"`
}

type issueComment struct {
	Body      string `json:"body"`
	CreatedAt string `json:"created_at"`
	User      struct {
		Login string `json:"login"`
	} `json:"user"`
}

// item refuses an issue of a repository that is not listed. GitHub redirects to one when an issue
// has been transferred or a repository renamed.
func (s *gitHub) item(from issue) (source.Item, error) {
	_, home, ok := strings.Cut(from.RepositoryURL, "/repos/")
	if !ok || from.Number == 0 {
		return source.Item{}, s.api.Malformed("an issue has no number or repository")
	}
	repo, listed := s.repo(home)
	if !listed {
		return source.Item{}, fmt.Errorf(`%w: moved to %s, which "repos" does not list`, source.ErrNotFound, home)
	}
	item := source.Item{
		ID: fmt.Sprintf("%s#%d", repo, from.Number), Project: repo,
		Title: from.Title, Content: from.Body, Status: from.State, URL: from.HTMLURL, Version: from.UpdatedAt,
	}
	if from.State == statusClosed && (from.StateReason == statusNotPlanned || from.StateReason == statusDuplicate) {
		item.Status = from.StateReason
	}
	for _, label := range from.Labels {
		item.Tags = append(item.Tags, label.Name)
	}
	if due := from.Milestone.DueOn; !due.IsZero() {
		item.DueDate = due.Format(time.DateOnly)
	}
	return item, nil
}
