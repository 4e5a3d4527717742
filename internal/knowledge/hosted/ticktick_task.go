package hosted

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // an all-day date depends on the task's zone, and Windows has no zone files

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// taskTimeLayout is not RFC 3339: the offset has no colon.
const taskTimeLayout = "2006-01-02T15:04:05-0700"

type task struct {
	ID         string   `json:"id"`
	ProjectID  string   `json:"projectId"`
	Kind       string   `json:"kind"`
	Title      string   `json:"title"`
	Content    string   `json:"content"`
	Desc       string   `json:"desc"`
	Tags       []string `json:"tags"`
	Status     int      `json:"status"`
	StartDate  string   `json:"startDate"`
	DueDate    string   `json:"dueDate"`
	IsAllDay   bool     `json:"isAllDay"`
	TimeZone   string   `json:"timeZone"`
	RepeatFlag string   `json:"repeatFlag"`
	Etag       string   `json:"etag"`
	Priority   int      `json:"priority"`
	Reminders  []string `json:"reminders"`
	ParentID   string   `json:"parentId"`
	ChildIDs   []string `json:"childIds"`
	Items      []struct {
		Title  string `json:"title"`
		Status int    `json:"status"`
	} `json:"items"`
}

// isChecklist reports whether the task keeps its text in Desc rather than Content.
func (t task) isChecklist() bool { return t.Kind == "CHECKLIST" || (t.Kind == "" && len(t.Items) > 0) }

func (t task) zone() *time.Location {
	if zone, err := time.LoadLocation(t.TimeZone); err == nil {
		return zone
	}
	return time.UTC
}

// due gives an all-day task's date as its owner sees it: TickTick stores their midnight, in UTC.
func (t task) due() string {
	at, err := time.Parse(taskTimeLayout, t.DueDate)
	switch {
	case err != nil:
		return ""
	case t.IsAllDay:
		return at.In(t.zone()).Format(time.DateOnly)
	default:
		return at.UTC().Format(time.RFC3339)
	}
}

func (t task) status() string {
	switch {
	case t.Status < 0:
		return "abandoned"
	case t.Status > 0:
		return source.StatusDone
	default:
		return source.StatusOpen
	}
}

func (s *tickTick) item(from task, list source.Project) source.Item {
	site := "ticktick.com"
	if strings.Contains(s.account.Provider().API, "dida365.com") {
		site = "dida365.com"
	}
	item := source.Item{
		ID: from.ProjectID + "/" + from.ID, Project: list.ID, ProjectName: list.Name,
		Title: from.Title, Content: from.Content, Tags: from.Tags, Status: from.status(), DueDate: from.due(), Version: from.Etag,
		URL: fmt.Sprintf("https://%s/webapp/#p/%s/tasks/%s", site, from.ProjectID, from.ID),
	}
	if from.isChecklist() {
		item.Content = from.Desc
	}
	var checklist []string
	for _, step := range from.Items {
		box := "- [ ] "
		if step.Status != 0 {
			box = "- [x] "
		}
		checklist = append(checklist, box+step.Title)
	}
	item.Extra = strings.Join(checklist, "\n")
	return item
}
