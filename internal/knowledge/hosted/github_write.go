package hosted

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

const maxIssueBody = 65_536

type issueEdit struct {
	Title       *string  `json:"title,omitempty"`
	Body        *string  `json:"body,omitempty"`
	Labels      []string `json:"labels,omitzero"`
	State       string   `json:"state,omitempty"`
	StateReason string   `json:"state_reason,omitempty"`
}

func newIssueEdit(content string, patch source.Patch) (issueEdit, error) {
	edit := issueEdit{Title: patch.Title}
	if patch.DueDate != nil {
		return edit, unsupported("an issue has no due date of its own; give it a milestone in GitHub")
	}
	if patch.ChangesContent() {
		edit.Body = new(patch.NewContent(content))
		if length := utf8.RuneCountInString(*edit.Body); length > maxIssueBody {
			return edit, fmt.Errorf("the body would have %d characters, and GitHub takes %d; shorten it", length, maxIssueBody)
		}
	}
	if patch.Tags != nil {
		edit.Labels = append([]string{}, *patch.Tags...)
	}
	if patch.Status == nil {
		return edit, nil
	}
	status, err := issueStatus(*patch.Status)
	switch status {
	case source.StatusOpen:
		edit.State = status
	case statusClosed:
		edit.State, edit.StateReason = statusClosed, "completed"
	default:
		edit.State, edit.StateReason = statusClosed, status
	}
	return edit, err
}

func (s *gitHub) write(ctx context.Context, method string, path []string, content string, patch source.Patch) (source.Snapshot, error) {
	edit, err := newIssueEdit(content, patch)
	if err != nil {
		return source.Snapshot{}, err
	}
	var written issue
	if err := s.api.JSON(ctx, httpapi.Request{Method: method, Path: path, Body: edit}, &written); err != nil {
		return source.Snapshot{}, err
	}
	item, err := s.item(written)
	if err != nil {
		return source.Snapshot{}, err
	}
	return snapshotOf(item, "")
}

// Snapshot implements source.Writer.
func (s *gitHub) Snapshot(ctx context.Context, id string) (source.Snapshot, error) {
	_, item, err := s.fetch(ctx, id)
	if err != nil {
		return source.Snapshot{}, err
	}
	return snapshotOf(item, "")
}

// Create opens an issue.
func (s *gitHub) Create(ctx context.Context, draft source.Draft) (source.Snapshot, error) {
	i, err := chooseProject(s.projects(), draft.Project)
	if err != nil {
		return source.Snapshot{}, err
	}
	return s.write(ctx, http.MethodPost, issuesPath(s.repos[i]), "", draftPatch(draft))
}

// Update implements source.Writer.
func (s *gitHub) Update(ctx context.Context, current source.Snapshot, patch source.Patch) (source.Snapshot, error) {
	path, err := s.path(current.Item.ID)
	if err != nil {
		return source.Snapshot{}, err
	}
	var status string
	if patch.Status != nil {
		status, err = issueStatus(*patch.Status)
		if err != nil {
			return source.Snapshot{}, err
		}
		if was := current.Item.Status; was != source.StatusOpen && status != source.StatusOpen && status != was {
			return source.Snapshot{}, unsupported("the issue is already closed, and GitHub takes a reason only as an issue closes; set its status to open, and then to %s", status)
		}
	}
	after, err := s.write(ctx, http.MethodPatch, path, current.Item.Content, patch)
	switch {
	case err != nil:
	case patch.Tags != nil && !slices.Equal(foldedLabels(*patch.Tags), foldedLabels(after.Item.Tags)):
		err = errors.New("GitHub ignored the labels, as it does when the token's owner cannot push to the repository")
	case status != "" && after.Item.Status != status:
		err = fmt.Errorf("GitHub took the update, but the issue's status is %s; change it at %s", after.Item.Status, after.Item.URL)
	}
	return after, err
}

func issueStatus(status string) (string, error) {
	return statusOption([]string{source.StatusOpen, statusClosed, statusNotPlanned, statusDuplicate}, status)
}

// foldedLabels returns labels as GitHub compares them: as a set, in any letter case.
func foldedLabels(labels []string) []string {
	var set []string
	for _, label := range labels {
		set = append(set, strings.ToLower(label))
	}
	slices.Sort(set)
	return slices.Compact(set)
}

// Restore implements source.Writer.
func (s *gitHub) Restore(ctx context.Context, current, before source.Snapshot) error {
	return restore(ctx, s, current, before.Image)
}

// Remove closes the issue as not planned, since the REST API cannot delete one.
func (s *gitHub) Remove(ctx context.Context, current source.Snapshot) (source.Removal, error) {
	_, err := s.Update(ctx, current, source.Patch{Status: new(statusNotPlanned)})
	return source.Closed, err
}
