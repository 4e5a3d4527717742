package hosted

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// taskEdit holds the keys of a task that a write changes.
type taskEdit struct {
	ProjectID string   `json:"projectId,omitempty"`
	Title     *string  `json:"title,omitempty"`
	Content   *string  `json:"content,omitempty"`
	Desc      *string  `json:"desc,omitempty"`
	Tags      []string `json:"tags,omitzero"`
	Status    *int     `json:"status,omitempty"`
	*schedule
}

// schedule is a task's dates, which TickTick takes together. Nil dates clear them.
type schedule struct {
	StartDate *string `json:"startDate"`
	DueDate   *string `json:"dueDate"`
	IsAllDay  bool    `json:"isAllDay"`
	TimeZone  string  `json:"timeZone"`
}

func newTaskEdit(current task, patch source.Patch) (edit taskEdit, err error) {
	edit.Title = patch.Title
	switch {
	case patch.ChangesContent() && current.isChecklist():
		edit.Desc = new(patch.NewContent(current.Desc))
	case patch.ChangesContent():
		edit.Content = new(patch.NewContent(current.Content))
	}
	if patch.Tags != nil {
		edit.Tags = append([]string{}, *patch.Tags...)
	}
	if patch.DueDate != nil {
		edit.schedule, err = reschedule(current, *patch.DueDate)
	}
	return edit, err
}

func reschedule(current task, due string) (*schedule, error) {
	if current.RepeatFlag != "" || (current.StartDate != "" && current.StartDate != current.DueDate) {
		return nil, unsupported("the task repeats or spans a period, which one date cannot say; move it in TickTick")
	}
	dates := &schedule{TimeZone: current.zone().String()}
	if due == "" {
		return dates, nil
	}
	at, err := time.ParseInLocation(time.DateOnly, due, current.zone())
	dates.IsAllDay = err == nil
	if !dates.IsAllDay {
		at, err = time.Parse(time.RFC3339, due)
	}
	dates.DueDate = new(at.UTC().Format(taskTimeLayout))
	dates.StartDate = dates.DueDate
	return dates, err
}

// over lays the edit over the task as TickTick gave it. An update that leaves keys out has been
// seen to clear them, so all are sent back, also those that we do not know.
func (e taskEdit) over(task json.RawMessage) (map[string]json.RawMessage, error) {
	changes, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	var merged map[string]json.RawMessage
	if err := json.Unmarshal(task, &merged); err != nil {
		return nil, err
	}
	return merged, json.Unmarshal(changes, &merged)
}

// Snapshot implements source.Writer.
func (s *tickTick) Snapshot(ctx context.Context, id string) (source.Snapshot, error) {
	found, err := s.fetch(ctx, id)
	if err != nil {
		return source.Snapshot{}, err
	}
	return taskSnapshot(found.task, found.item)
}

func taskSnapshot(t task, item source.Item) (source.Snapshot, error) {
	s, err := snapshotOf(item, item.Extra)
	s.Rest = fmt.Sprintf("%d %q %q %q %q", t.Priority, t.Reminders, t.RepeatFlag, t.ParentID, t.ChildIDs)
	return s, err
}

// Create adds a task, by default to the inbox.
func (s *tickTick) Create(ctx context.Context, draft source.Draft) (source.Snapshot, error) {
	lists, err := s.lists.Get(ctx)
	if err != nil {
		return source.Snapshot{}, err
	}
	if _, ok := listOf(lists, inbox); ok && draft.Project == "" {
		draft.Project = inbox
	}
	i, err := chooseProject(lists, draft.Project)
	if err != nil {
		return source.Snapshot{}, err
	}
	edit, err := newTaskEdit(task{}, draftPatch(draft))
	if err != nil {
		return source.Snapshot{}, err
	}
	edit.ProjectID = lists[i].ID
	var created task
	if err := s.api.JSON(ctx, httpapi.Request{Method: http.MethodPost, Path: []string{"task"}, Body: edit}, &created); err != nil {
		return source.Snapshot{}, err
	}
	if created.ID == "" {
		return source.Snapshot{}, s.api.Malformed("the new task has no id")
	}
	return taskSnapshot(created, s.item(created, lists[i]))
}

// Update implements source.Writer.
func (s *tickTick) Update(ctx context.Context, current source.Snapshot, patch source.Patch) (source.Snapshot, error) {
	found, err := s.fetch(ctx, current.Item.ID)
	if err != nil {
		return source.Snapshot{}, err
	}
	if found.item.Version != current.Item.Version {
		return source.Snapshot{}, fmt.Errorf("%q: %w", current.Item.ID, source.ErrConflict)
	}
	requests, err := found.plan(patch)
	if err != nil {
		return source.Snapshot{}, err
	}
	for _, req := range requests {
		if _, err := s.api.Do(ctx, req); err != nil {
			return source.Snapshot{}, err
		}
	}
	after, err := s.Snapshot(ctx, found.item.ID)
	// TickTick documents neither reopening a task nor clearing its date, so we look.
	stillDone := patch.Status != nil && strings.EqualFold(*patch.Status, source.StatusOpen) && after.Item.Status != source.StatusOpen
	stillDue := patch.DueDate != nil && *patch.DueDate == "" && after.Item.DueDate != ""
	if err == nil && (stillDone || stillDue) {
		err = fmt.Errorf("TickTick took the update but kept the task's status or date; change that at %s", after.Item.URL)
	}
	return after, err
}

// plan returns the requests that apply the patch: an update, a completion, or both.
func (f fetchedTask) plan(patch source.Patch) ([]httpapi.Request, error) {
	edit, err := newTaskEdit(f.task, patch)
	if err != nil {
		return nil, err
	}
	complete := false
	if patch.Status != nil {
		complete, err = isChecked(*patch.Status)
		if err != nil {
			return nil, err
		}
		if f.task.RepeatFlag != "" || f.task.Status < 0 {
			return nil, unsupported("the task repeats or was abandoned, so a new status could not be undone; set it in TickTick")
		}
		patch.Status = nil
		if !complete {
			edit.Status = new(0)
		}
	}
	var requests []httpapi.Request
	if patch != (source.Patch{}) || edit.Status != nil {
		body, err := edit.over(f.raw)
		if err != nil {
			return nil, err
		}
		requests = append(requests, httpapi.Request{Method: http.MethodPost, Path: []string{"task", f.task.ID}, Body: body})
	}
	if complete {
		requests = append(requests, httpapi.Request{Method: http.MethodPost, Path: taskPath(f.task.ProjectID, f.task.ID, "complete")})
	}
	return requests, nil
}

// Restore implements source.Writer.
func (s *tickTick) Restore(ctx context.Context, current, before source.Snapshot) error {
	return restore(ctx, s, current, before.Image)
}

// Remove deletes the task.
func (s *tickTick) Remove(ctx context.Context, current source.Snapshot) (source.Removal, error) {
	listID, taskID, _ := strings.Cut(current.Item.ID, "/")
	_, err := s.api.Do(ctx, httpapi.Request{Method: http.MethodDelete, Path: taskPath(listID, taskID)})
	return source.Deleted, err
}
