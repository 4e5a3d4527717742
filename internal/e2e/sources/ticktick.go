package sources

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// Task is a task in the TickTick fake.
type Task struct {
	ID         string   `json:"id"`
	ProjectID  string   `json:"projectId"`
	Title      string   `json:"title"`
	Kind       string   `json:"kind,omitempty"`
	Content    string   `json:"content,omitempty"`
	Desc       string   `json:"desc,omitempty"`
	Tags       []string `json:"tags,omitempty"`
	Items      []Object `json:"items,omitempty"`
	StartDate  string   `json:"startDate,omitempty"`
	DueDate    string   `json:"dueDate,omitempty"`
	IsAllDay   bool     `json:"isAllDay"`
	TimeZone   string   `json:"timeZone,omitempty"`
	RepeatFlag string   `json:"repeatFlag,omitempty"`
	Reminders  []string `json:"reminders,omitempty"`
	Priority   int      `json:"priority"`
	Status     int      `json:"status"`
	SortOrder  int64    `json:"sortOrder"`
	Etag       string   `json:"etag"`
}

// TickTick is a fake of the Open API. It has an inbox and the lists Work (p1) and Home (p2). As
// the real one has been seen to, it clears the keys that an update leaves out, and finds a task
// by its id whichever list the path names.
type TickTick struct {
	*Server
	OAuth *OAuth
	Tasks []*Task

	added int
}

const inboxID = "inbox1234"

// NewTickTick starts a fake that holds the seeds as tasks t1 and up, in Work and Home by turns.
func NewTickTick(t testing.TB, seeds ...Seed) *TickTick {
	k := &TickTick{Server: newServer(t, "ticktick", "/open/v1")}
	k.OAuth = k.serveOAuth("/oauth/authorize", "/oauth/token", true)
	k.Unauthorized.Body = Object{"error": "invalid_token", "error_description": "Invalid access token: " + Token}
	k.Throttled = Response{Status: http.StatusInternalServerError, Body: Object{"errorCode": "exceed_query_limit", "errorMessage": "Query rate limit exceeded"}}
	k.LaterPage = func(r Request) bool { return r.PathValue("list") == "p2" }
	for i, seed := range seeds {
		k.Add(&Task{ProjectID: fmt.Sprintf("p%d", i%2+1), Title: seed.Title, Content: seed.Content})
	}
	const task = "/open/v1/project/{list}/task/{id}"
	k.handle("GET /open/v1/project", func(Request) Response {
		return ok([]Object{{"id": "p1", "name": "Work"}, {"id": "p2", "name": "Home"}, {"id": "p3", "name": "Archived", "closed": true}})
	})
	k.handle("GET /open/v1/project/{list}/data", k.data)
	k.handle("POST /open/v1/task/search", k.search)
	k.handle("POST /open/v1/task", func(r Request) Response { return k.store(r, k.Add(&Task{})) })
	k.handle("POST /open/v1/task/{id}", k.withTask(k.store))
	k.handle("GET "+task, k.withTask(func(_ Request, task *Task) Response { return ok(task) }))
	k.handle("POST "+task+"/complete", k.withTask(func(_ Request, task *Task) Response {
		task.Status, task.Etag = 2, task.Etag+"c"
		return ok(nil)
	}))
	k.handle("DELETE "+task, k.withTask(func(_ Request, task *Task) Response {
		k.Tasks = slices.DeleteFunc(k.Tasks, func(other *Task) bool { return other == task })
		return ok(nil)
	}))
	return k
}

// Add gives the task the next id.
func (k *TickTick) Add(task *Task) *Task {
	k.added++
	task.ID, task.Etag = fmt.Sprintf("t%d", k.added), "e"
	k.Tasks = append(k.Tasks, task)
	return task
}

func (k *TickTick) withTask(handler func(Request, *Task) Response) func(Request) Response {
	return func(r Request) Response {
		if i := slices.IndexFunc(k.Tasks, func(task *Task) bool { return task.ID == r.PathValue("id") }); i >= 0 {
			return handler(r, k.Tasks[i])
		}
		return Response{Status: http.StatusNotFound}
	}
}

func (k *TickTick) matching(keep func(*Task) bool) []*Task {
	return slices.DeleteFunc(append([]*Task{}, k.Tasks...), func(task *Task) bool { return !keep(task) })
}

func listID(written string) string {
	if written == "inbox" {
		return inboxID
	}
	return written
}

func (k *TickTick) data(r Request) Response {
	id := listID(r.PathValue("list"))
	tasks := k.matching(func(task *Task) bool { return task.ProjectID == id && task.Status == 0 })
	return ok(Object{"project": Object{"id": id}, "tasks": tasks, "columns": []Object{}})
}

func (k *TickTick) search(r Request) Response {
	var body struct{ Keywords string }
	if err := r.decode(&body); err != nil || body.Keywords == "" {
		return k.reject(r, "no keywords (%v)", err)
	}
	return ok(k.matching(func(task *Task) bool { return containsAll(task.Title+" "+task.Content, strings.Fields(body.Keywords)) }))
}

func (k *TickTick) store(r Request, task *Task) Response {
	var sent Task
	if err := r.decode(&sent); err != nil || sent.Title == "" || sent.ProjectID == "" || sent.ID != r.PathValue("id") {
		return k.reject(r, "the id, projectId or title is wrong (%v)", err)
	}
	for _, date := range []*string{&sent.StartDate, &sent.DueDate} {
		at, err := time.Parse("2006-01-02T15:04:05-0700", *date)
		if err == nil {
			*date = at.UTC().Format("2006-01-02T15:04:05.000-0700")
		} else if *date != "" {
			return k.reject(r, "%v", err)
		}
	}
	sent.ID, sent.ProjectID, sent.Etag = task.ID, listID(sent.ProjectID), task.Etag+"u"
	*task = sent
	return ok(task)
}
