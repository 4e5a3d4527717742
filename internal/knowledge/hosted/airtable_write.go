package hosted

import (
	"context"
	"net/http"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

type recordEdit struct {
	// Cells are by field id, and each value has its field's type. Null clears a cell.
	Cells map[string]any `json:"fields"`
	// Typecast lets a new tag become a new option.
	Typecast bool `json:"typecast,omitempty"`
	ByID     bool `json:"returnFieldsByFieldId"`
}

func (e recordEdit) set(role columnRole, f field, value any) error {
	if f.ID == "" {
		return role.Missing()
	}
	e.Cells[f.ID] = value
	if value == "" {
		e.Cells[f.ID] = nil
	}
	return nil
}

func (t table) newEdit(content string, patch source.Patch) (edit recordEdit, err error) {
	edit = recordEdit{Cells: map[string]any{}, Typecast: patch.Tags != nil, ByID: true}
	if patch.Title != nil {
		if t.title.Type != "singleLineText" && t.title.Type != "multilineText" {
			return edit, unsupported("the title is the %s column %q, which takes no text; name one that does in fields.title", t.title.Type, t.title.Name)
		}
		edit.Cells[t.title.ID] = *patch.Title
	}
	if patch.ChangesContent() {
		err = edit.set(roleContent, t.content, patch.NewContent(content))
	}
	if err == nil && patch.Tags != nil {
		err = edit.set(roleTags, t.tags, append([]string{}, *patch.Tags...))
	}
	if err == nil && patch.DueDate != nil {
		if t.due.Type == "date" && len(*patch.DueDate) > len(time.DateOnly) {
			return edit, unsupported("the column %q holds no time of day; give the date as YYYY-MM-DD", t.due.Name)
		}
		err = edit.set(roleDueDate, t.due, *patch.DueDate)
	}
	if err == nil && patch.Status != nil {
		var value any
		value, err = t.statusValue(*patch.Status)
		if err == nil {
			err = edit.set(roleStatus, t.status, value)
		}
	}
	return edit, err
}

func (t table) statusValue(status string) (any, error) {
	switch {
	case t.status.Type == "checkbox":
		return isChecked(status)
	case t.status.ID == "" || status == "":
		return "", nil
	}
	var options []string
	for _, choice := range t.status.Options.Choices {
		options = append(options, choice.Name)
	}
	return statusOption(options, status)
}

func (s *airtable) write(ctx context.Context, t table, req httpapi.Request, content string, patch source.Patch) (_ source.Snapshot, err error) {
	req.Body, err = t.newEdit(content, patch)
	if err != nil {
		return source.Snapshot{}, err
	}
	var written record
	if err := s.api.JSON(ctx, req, &written); err != nil {
		return source.Snapshot{}, err
	}
	if written.ID == "" {
		return source.Snapshot{}, s.api.Malformed("the record has no id")
	}
	return t.snapshot(written)
}

// Snapshot implements source.Writer.
func (s *airtable) Snapshot(ctx context.Context, id string) (source.Snapshot, error) {
	t, found, err := s.fetch(ctx, id)
	if err != nil {
		return source.Snapshot{}, err
	}
	return t.snapshot(found)
}

// Create adds a record.
func (s *airtable) Create(ctx context.Context, draft source.Draft) (source.Snapshot, error) {
	tables, err := s.tables.Get(ctx)
	if err != nil {
		return source.Snapshot{}, err
	}
	i, err := chooseProject(tableProjects(tables), draft.Project)
	if err != nil {
		return source.Snapshot{}, err
	}
	t := tables[i]
	return s.write(ctx, t, httpapi.Request{Method: http.MethodPost, Path: []string{t.base, t.ID}}, "", draftPatch(draft))
}

// Update sends only the cells that the patch names.
func (s *airtable) Update(ctx context.Context, current source.Snapshot, patch source.Patch) (source.Snapshot, error) {
	t, recordID, err := s.locate(ctx, current.Item.ID)
	if err != nil {
		return source.Snapshot{}, err
	}
	return s.write(ctx, t, httpapi.Request{Method: http.MethodPatch, Path: []string{t.base, t.ID, recordID}}, current.Item.Content, patch)
}

// Restore implements source.Writer.
func (s *airtable) Restore(ctx context.Context, current, before source.Snapshot) error {
	return restore(ctx, s, current, before.Image)
}

// Remove deletes the record.
func (s *airtable) Remove(ctx context.Context, current source.Snapshot) (source.Removal, error) {
	t, recordID, err := s.locate(ctx, current.Item.ID)
	if err == nil {
		_, err = s.api.Do(ctx, httpapi.Request{Method: http.MethodDelete, Path: []string{t.base, t.ID, recordID}})
	}
	return source.Deleted, err
}
