package knowledge

import (
	"context"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// Task is a note or a task as callers see it.
type Task struct {
	ID        string   `json:"id"`
	Source    string   `json:"source"`
	ProjectID string   `json:"projectId"`
	Title     string   `json:"title"`
	Status    string   `json:"status,omitempty"`
	DueDate   string   `json:"dueDate,omitempty"`
	Tags      []string `json:"tags"`
	URL       string   `json:"url"`
	// Hash covers Content, and is what ifMatch takes.
	Hash    string `json:"hash"`
	Content string `json:"content"`
	// Extra is what the item says beside its content. No write changes it.
	Extra string `json:"extra,omitempty"`
	// Truncated is set if the source gave only part of the content.
	Truncated bool `json:"truncated,omitempty"`
}

func (m *mount) task(item source.Item) Task {
	return Task{
		ID: m.qualify(item.ID), Source: m.name, ProjectID: m.qualify(item.Project), Title: item.Title, Status: item.Status,
		DueDate: item.DueDate, Tags: append([]string{}, item.Tags...), URL: item.URL,
		Hash: contentHash(item.Content), Content: item.Content, Extra: item.Extra, Truncated: item.Partial,
	}
}

// contentHash ignores the white space that editors and services change of their own accord.
func contentHash(content string) string {
	lines := strings.Split(textfile.UnixLines(content), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t")
	}
	return shortHash(strings.TrimRight(strings.Join(lines, "\n"), "\n"))
}

// Get reads an item from its source, never from the index.
func (s *Service) Get(ctx context.Context, taskID string) (Task, error) {
	m, item, err := s.read(ctx, taskID)
	if err != nil {
		return Task{}, err
	}
	return m.task(item), nil
}

func (s *Service) read(ctx context.Context, taskID string) (*mount, source.Item, error) {
	m, id, err := s.locate(taskID)
	if err != nil {
		return nil, source.Item{}, err
	}
	item, err := m.Get(ctx, id)
	return m, item, m.wrapError(err)
}

// Link returns the URL that opens an item in its own app.
func (s *Service) Link(ctx context.Context, taskID string) (string, error) {
	m, id, err := s.locate(taskID)
	if err != nil {
		return "", err
	}
	link, err := m.Link(ctx, id)
	return link, m.wrapError(err)
}
