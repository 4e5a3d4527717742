package hosted

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
)

type pageEdit struct {
	Parent struct {
		DataSourceID string `json:"data_source_id"`
	} `json:"parent,omitzero"`
	Properties propertyEdits `json:"properties,omitempty"`
	Markdown   string        `json:"markdown,omitempty"`
	InTrash    bool          `json:"in_trash,omitempty"`
}

// bodyEdit is one command of the Markdown API: Type names the field that is set.
type bodyEdit struct {
	Type   string `json:"type"`
	Insert struct {
		Content  string `json:"content"`
		Position struct {
			Type string `json:"type"`
		} `json:"position"`
	} `json:"insert_content,omitzero"`
	Update struct {
		Updates []replacement `json:"content_updates"`
	} `json:"update_content,omitzero"`
}

func insertAt(position, content string) bodyEdit {
	edit := bodyEdit{Type: "insert_content"}
	edit.Insert.Content, edit.Insert.Position.Type = content, position
	return edit
}

// insertions returns the commands that put text before and after a body.
func insertions(before, after string) []bodyEdit {
	var edits []bodyEdit
	if strings.TrimSpace(before) != "" {
		edits = append(edits, insertAt("start", strings.Trim(before, "\n")))
	}
	if strings.TrimSpace(after) != "" {
		edits = append(edits, insertAt("end", strings.Trim(after, "\n")))
	}
	return edits
}

// rewrite returns the commands that turn one body into another.
func rewrite(from, to string) ([]bodyEdit, error) {
	if from == "" {
		return insertions("", to), nil
	}
	changes, err := diffBodies(from, to)
	if err == nil {
		edit := bodyEdit{Type: "update_content"}
		edit.Update.Updates = changes
		return []bodyEdit{edit}, nil
	}
	// Next to a stand-in there is no text to search for, but lines can still be added at the ends.
	if before, after, whole := strings.Cut("\n"+to+"\n", "\n"+from+"\n"); whole {
		return insertions(before, after), nil
	}
	return nil, err
}

// editBody returns the commands that apply the patch to a body. It refuses a change that could
// not be taken back.
func editBody(body string, patch source.Patch) ([]bodyEdit, error) {
	want := patch.NewContent(body)
	if want == body {
		return nil, nil
	}
	if _, err := rewrite(want, body); err != nil {
		return nil, err
	}
	if patch.Content == nil {
		return insertions(patch.Prepend, patch.Append), nil
	}
	return rewrite(body, want)
}

// Snapshot implements source.Writer.
func (s *notion) Snapshot(ctx context.Context, id string) (source.Snapshot, error) {
	item, err := s.Get(ctx, id)
	if err != nil {
		return source.Snapshot{}, err
	}
	return snapshotOf(item, item.Extra)
}

// Create adds a row to a data source.
func (s *notion) Create(ctx context.Context, draft source.Draft) (source.Snapshot, error) {
	tables, err := s.tables.Get(ctx)
	if err != nil {
		return source.Snapshot{}, err
	}
	i, err := chooseProject(tables, draft.Project)
	if err != nil {
		return source.Snapshot{}, err
	}
	table, err := s.schema(ctx, tables[i].ID)
	if err != nil {
		return source.Snapshot{}, err
	}
	edit := pageEdit{Markdown: draft.Content}
	edit.Parent.DataSourceID = table.ID
	r := assignRoles(table.Properties, func(c columnSchema) string { return c.Type }, s.fields)
	edit.Properties, err = editProperties(notionPage{}, r, columnSchema{}, draftPatch(draft))
	if err != nil {
		return source.Snapshot{}, err
	}
	var created notionPage
	if err := s.api.JSON(ctx, httpapi.Request{Method: http.MethodPost, Path: []string{"pages"}, Body: edit}, &created); err != nil {
		return source.Snapshot{}, err
	}
	snapshot, err := s.Snapshot(ctx, created.ID)
	if err != nil {
		return source.Snapshot{}, fmt.Errorf("the page was created at %s, but could not be read back: %w", created.URL, err)
	}
	return snapshot, nil
}

// Update checks the whole patch before it sends any of it, since it may take several requests.
func (s *notion) Update(ctx context.Context, current source.Snapshot, patch source.Patch) (source.Snapshot, error) {
	requests, err := s.plan(ctx, current.Item, patch)
	if err != nil {
		return source.Snapshot{}, err
	}
	for i, req := range requests {
		if _, err := s.api.Do(ctx, req); err != nil && i > 0 {
			return source.Snapshot{}, fmt.Errorf("only part of the update was made, so look at %s: %w", current.Item.URL, err)
		} else if err != nil {
			return source.Snapshot{}, err
		}
	}
	after, err := s.Snapshot(ctx, current.Item.ID)
	// The answer to a replacement does not say whether its text was found, so we look.
	was := current.Item.Content
	if err == nil && after.Item.Content == was && words.OneLine(patch.NewContent(was)) != words.OneLine(was) {
		err = fmt.Errorf("the update was accepted, but the body is as it was; edit it at %s", after.Item.URL)
	}
	return after, err
}

func (s *notion) plan(ctx context.Context, current source.Item, patch source.Patch) ([]httpapi.Request, error) {
	edits, err := editBody(current.Content, patch)
	if err != nil {
		return nil, err
	}
	var requests []httpapi.Request
	for _, edit := range edits {
		requests = append(requests, httpapi.Request{Method: http.MethodPatch, Path: []string{"pages", current.ID, "markdown"}, Body: edit})
	}
	if patch.Title == nil && patch.Tags == nil && patch.DueDate == nil && patch.Status == nil {
		return requests, nil
	}
	p, _, err := s.fetch(ctx, current.ID)
	if err != nil {
		return nil, err
	}
	r := p.roles(s.fields)
	var table dataSource
	if patch.Status != nil && r.status.Type != "" {
		table, err = s.schema(ctx, p.Parent.DataSourceID)
		if err != nil {
			return nil, err
		}
	}
	properties, err := editProperties(p, r, table.Properties[r.status.Name], patch)
	return append(requests, httpapi.Request{Method: http.MethodPatch, Path: []string{"pages", p.ID}, Body: pageEdit{Properties: properties}}), err
}

// Restore implements source.Writer.
func (s *notion) Restore(ctx context.Context, current, before source.Snapshot) error {
	return restore(ctx, s, current, before.Image)
}

// Remove moves the page to Notion's bin.
func (s *notion) Remove(ctx context.Context, current source.Snapshot) (source.Removal, error) {
	_, err := s.api.Do(ctx, httpapi.Request{Method: http.MethodPatch, Path: []string{"pages", current.Item.ID}, Body: pageEdit{InTrash: true}})
	return source.Deleted, err
}
