// Package beads is the source for a Beads repository. It goes through the bd command alone, as
// the files in .beads may be stale exports. The repository is the one project, the content is an
// issue's description, and the tags are its labels.
package beads

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// Repo is one Beads repository.
type Repo struct {
	runner *proc.Runner
	dir    string
	env    []string
	// mu admits one bd at a time, as its embedded database does.
	mu sync.Mutex
}

// New returns the repository at an absolute path. bd is looked for in, and runs with, env.
func New(runner *proc.Runner, path string, env []string) *Repo {
	return &Repo{runner: runner, dir: repoDir(path), env: env}
}

type issue struct {
	ID          string   `json:"id"`
	Title       string   `json:"title"`
	Description string   `json:"description"`
	Design      string   `json:"design"`
	Acceptance  string   `json:"acceptance_criteria"`
	Notes       string   `json:"notes"`
	Assignee    string   `json:"assignee"`
	Status      string   `json:"status"`
	Labels      []string `json:"labels"`
	DueAt       string   `json:"due_at"`
	// Only bd show gives these three.
	Dependencies []related `json:"dependencies"`
	Dependents   []related `json:"dependents"`
	Comments     []related `json:"comments"`
	// Later versions count them, and list dependents and comments only when asked.
	DependencyCount int `json:"dependency_count,omitempty"`
	DependentCount  int `json:"dependent_count,omitempty"`
	CommentCount    int `json:"comment_count,omitempty"`

	// rest holds the members that no patch changes, including those that we do not know.
	rest map[string]json.RawMessage
}

// UnmarshalJSON also fills rest.
func (i *issue) UnmarshalJSON(data []byte) error {
	type plain issue
	err := errors.Join(json.Unmarshal(data, (*plain)(i)), json.Unmarshal(data, &i.rest))
	// These are what a patch changes, and what bd changes with them.
	for _, key := range []string{
		"title", "description", "status", "labels", "due_at",
		"updated_at", "started_at", "closed_at", "close_reason", "content_hash", "revision",
	} {
		delete(i.rest, key)
	}
	return err
}

// incomplete reports whether bd counted more than it listed.
func (i *issue) incomplete() bool {
	return i.DependencyCount > len(i.Dependencies) || i.DependentCount > len(i.Dependents) || i.CommentCount > len(i.Comments)
}

// related is another issue, which has a title, or a comment, which has a text.
type related struct {
	Title string `json:"title"`
	Text  string `json:"text"`
}

// summary also counts those that bd has not listed.
func summary(all []related, count int) string {
	var parts []string
	for _, r := range all {
		if text := r.Title + r.Text; text != "" {
			parts = append(parts, text)
		}
	}
	if count > len(all) {
		parts = append(parts, fmt.Sprintf("(%d not listed)", count-len(all)))
	}
	return strings.Join(parts, "; ")
}

func (r *Repo) project() string { return filepath.Base(r.dir) }

func (r *Repo) item(i issue) source.Item {
	var extra []string
	for _, line := range [][2]string{
		{"Design", i.Design}, {"Acceptance criteria", i.Acceptance}, {"Notes", i.Notes}, {"Assignee", i.Assignee},
		{"Depends on", summary(i.Dependencies, i.DependencyCount)}, {"Needed by", summary(i.Dependents, i.DependentCount)},
		{"Comments", summary(i.Comments, i.CommentCount)},
	} {
		if line[1] != "" {
			extra = append(extra, line[0]+": "+line[1])
		}
	}
	return source.Item{
		ID: i.ID, Project: r.project(), Title: i.Title, Content: i.Description, Extra: strings.Join(extra, "\n"),
		Tags: i.Labels, Status: i.Status, DueDate: i.DueAt, URL: source.FileURL(filepath.Join(r.dir, ".beads"), i.ID),
	}
}

// List yields every issue, open or closed.
func (r *Repo) List(ctx context.Context, yield func(source.Item) error) error {
	issues, err := r.issues(ctx, "list", "--all", "--limit", "0")
	if err != nil {
		return err
	}
	for _, issue := range issues {
		issue.DependencyCount, issue.DependentCount, issue.CommentCount = 0, 0, 0 // counts are no text to search
		if err := yield(r.item(issue)); err != nil {
			return err
		}
	}
	return nil
}

// Get reads one issue.
func (r *Repo) Get(ctx context.Context, id string) (source.Item, error) {
	found, err := r.show(ctx, id)
	if err != nil {
		return source.Item{}, err
	}
	return r.item(found), nil
}

// show reads an issue with its comments and links, as far as this bd can list them.
func (r *Repo) show(ctx context.Context, id string) (issue, error) {
	found, err := r.showWith(ctx, id)
	if err != nil || !found.incomplete() {
		return found, err
	}
	whole, err := r.showWith(ctx, id, "--include-comments", "--include-dependents")
	if errors.Is(err, source.ErrUnsupported) {
		return found, nil
	}
	return whole, err
}

// showWith takes a whole id; bd itself would settle for a part of one.
func (r *Repo) showWith(ctx context.Context, id string, flags ...string) (issue, error) {
	if id != "" && !strings.HasPrefix(id, "-") {
		issues, err := r.issues(ctx, append([]string{"show", id}, flags...)...)
		if err != nil {
			return issue{}, err
		}
		if len(issues) == 1 && issues[0].ID == id {
			return issues[0], nil
		}
	}
	return issue{}, fmt.Errorf("issue %q %w", id, source.ErrNotFound)
}

// Link returns the URL of the .beads folder with the id as its fragment, since Beads has no links.
func (r *Repo) Link(ctx context.Context, id string) (string, error) {
	item, err := r.Get(ctx, id)
	return item.URL, err
}
