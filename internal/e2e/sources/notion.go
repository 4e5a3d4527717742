package sources

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// The Notion fake's database, its one data source, and another data source that the token sees.
const (
	NotionDatabase = "dbdbdbdb-0000-4000-8000-000000000000"
	NotionTasks    = "aaaaaaaa-0000-4000-8000-000000000000"
	NotionOther    = "bbbbbbbb-0000-4000-8000-000000000000"
)

// Page is a page in the Notion fake. Without a DataSource it stands alone.
type Page struct {
	ID, DataSource, Title, Markdown, Status string
	Tags                                    []string
	Due                                     Object
	Edited                                  time.Time
	BoldTitle, Truncated, InTrash           bool
}

// Notion is a fake of the API's version 2025-09-03.
type Notion struct {
	*Server
	Pages []*Page
	// Wiki puts a child database among the rows of NotionTasks.
	Wiki bool

	reads int
}

// NewNotion starts a fake that holds the seeds as rows of NotionTasks, whose database Source reads.
func NewNotion(t testing.TB, seeds ...Seed) *Notion {
	n := &Notion{Server: newServer(t, "notion", "/v1")}
	n.Source.Databases = []string{NotionDatabase}
	n.Unauthorized = notionError(http.StatusUnauthorized, "unauthorized")
	n.Throttled = notionError(http.StatusTooManyRequests, "rate_limited")
	n.Throttled.Header = http.Header{"Retry-After": {"600"}}
	n.LaterPage = func(r Request) bool { return strings.Contains(r.Body, "start_cursor") }
	for _, seed := range seeds {
		n.Add(&Page{DataSource: NotionTasks, Title: seed.Title, Markdown: seed.Content, Status: "Queued"})
	}
	for pattern, handler := range map[string]func(Request) Response{
		"GET /v1/databases/{id}": notionDatabase, "GET /v1/data_sources/{id}": notionDataSource,
		"POST /v1/data_sources/{id}/query": n.list, "POST /v1/search": n.list,
		"POST /v1/pages":     func(r Request) Response { return n.edit(r, n.Add(&Page{Status: "Queued"})) },
		"GET /v1/pages/{id}": n.withPage(func(_ Request, p *Page) Response { return ok(p.json()) }), "PATCH /v1/pages/{id}": n.withPage(n.edit),
		"GET /v1/pages/{id}/markdown": n.withPage(n.markdown), "PATCH /v1/pages/{id}/markdown": n.withPage(n.editMarkdown),
	} {
		n.handle(pattern, func(r Request) Response {
			if r.Header.Get("Notion-Version") != "2025-09-03" {
				return n.reject(r, "missing_version")
			}
			return handler(r)
		})
	}
	return n
}

// Add gives the page the next id, and a last edit long ago.
func (n *Notion) Add(p *Page) *Page {
	p.ID, p.Edited = fmt.Sprintf("cccccccc-0000-4000-8000-%012d", len(n.Pages)+1), longAgo()
	n.Pages = append(n.Pages, p)
	return p
}

func notionError(status int, code string) Response {
	return Response{Status: status, Body: Object{"object": "error", "status": status, "code": code, "message": "Refused: " + code}}
}

func notionText(text string, bold bool) []Object {
	return []Object{{"type": "text", "plain_text": text, "href": nil, "annotations": Object{"bold": bold, "color": "default"}}}
}

func (p *Page) json() Object {
	page := Object{
		"object": "page", "id": p.ID, "url": "https://www.notion.so/" + strings.ReplaceAll(p.ID, "-", ""),
		"last_edited_time": p.Edited.Truncate(time.Minute), "in_trash": p.InTrash, "parent": Object{"type": "workspace", "workspace": true},
	}
	title := Object{"type": "title", "title": notionText(p.Title, p.BoldTitle)}
	page["properties"] = Object{"title": title}
	if p.DataSource == "" {
		return page
	}
	tags := []Object{}
	for _, name := range p.Tags {
		tags = append(tags, Object{"name": name})
	}
	page["parent"] = Object{"type": "data_source_id", "data_source_id": p.DataSource}
	page["properties"] = Object{
		"Task": title, "Stage": Object{"type": "status", "status": Object{"name": p.Status}},
		"Tags": Object{"type": "multi_select", "multi_select": tags}, "Deadline": Object{"type": "date", "date": p.Due},
		"Team": Object{"type": "select", "select": Object{"name": "Platform"}}, "Cost": Object{"type": "number", "number": nil},
	}
	return page
}

func notionDatabase(r Request) Response {
	if r.PathValue("id") != NotionDatabase {
		return notionError(http.StatusNotFound, "object_not_found")
	}
	return ok(Object{"object": "database", "id": NotionDatabase, "data_sources": []Object{{"id": NotionTasks, "name": "Tasks"}}})
}

func notionSchema(id, title string) Object {
	stages := Object{
		"options": []Object{{"id": "q", "name": "Queued"}, {"id": "b", "name": "Building"}, {"id": "s", "name": "Shipped"}},
		"groups":  []Object{{"option_ids": []string{"q"}}, {"option_ids": []string{"b"}}, {"option_ids": []string{"s"}}},
	}
	return Object{"object": "data_source", "id": id, "title": notionText(title, false), "properties": Object{
		"Task": Object{"type": "title", "title": Object{}}, "Stage": Object{"type": "status", "status": stages},
		"Tags": Object{"type": "multi_select", "multi_select": Object{"options": []Object{}}}, "Deadline": Object{"type": "date", "date": Object{}},
		"Team": Object{"type": "select", "select": Object{"options": []Object{{"name": "Platform"}}}}, "Cost": Object{"type": "number", "number": Object{}},
	}}
}

func notionDataSource(r Request) Response {
	if r.PathValue("id") != NotionTasks {
		return notionError(http.StatusNotFound, "object_not_found")
	}
	return ok(notionSchema(NotionTasks, "Tasks"))
}

// list answers both a search and a query of one data source.
func (n *Notion) list(r Request) Response {
	var body struct {
		Query  string
		Filter struct {
			Property, Value, Timestamp string
			Edited                     struct {
				Since time.Time `json:"on_or_after"`
			} `json:"last_edited_time"`
		}
		Sort        struct{ Timestamp, Direction string }
		ResultType  string `json:"result_type"`
		StartCursor string `json:"start_cursor"`
		PageSize    int    `json:"page_size"`
	}
	within := r.PathValue("id")
	if err := r.decode(&body); err != nil || body.PageSize > 100 || (within == "") != (body.Filter.Property == "object") {
		return n.reject(r, "validation_error (%v)", err)
	}
	var all []Object
	if n.Wiki && within != "" && body.ResultType != "page" {
		all = append(all, notionSchema(NotionOther, "Other"))
	}
	pages := slices.Clone(n.Pages)
	if body.Sort.Timestamp == "last_edited_time" && body.Sort.Direction == "descending" {
		slices.SortStableFunc(pages, func(a, b *Page) int { return b.Edited.Compare(a.Edited) })
	}
	for _, p := range pages {
		if body.Filter.Timestamp == "last_edited_time" && p.Edited.Truncate(time.Minute).Before(body.Filter.Edited.Since) {
			continue
		}
		if !p.InTrash && (within == "" || within == p.DataSource) && containsAll(p.Title, strings.Fields(body.Query)) {
			all = append(all, p.json())
		}
	}
	if body.Filter.Value == "data_source" {
		all = []Object{notionSchema(NotionTasks, "Tasks"), notionSchema(NotionOther, "Other")}
	}
	page, next := paginate(all, body.StartCursor)
	return ok(Object{"object": "list", "results": page, "has_more": next != "", "next_cursor": orNull(next)})
}

func (n *Notion) withPage(handler func(Request, *Page) Response) func(Request) Response {
	return func(r Request) Response {
		if i := slices.IndexFunc(n.Pages, func(p *Page) bool { return p.ID == r.PathValue("id") }); i >= 0 {
			return handler(r, n.Pages[i])
		}
		return notionError(http.StatusNotFound, "object_not_found")
	}
}

// markdown signs the links to uploaded files anew on every read.
func (n *Notion) markdown(_ Request, p *Page) Response {
	n.reads++
	signed := strings.ReplaceAll(p.Markdown, ".png", fmt.Sprintf(".png?X-Amz-Date=1&X-Amz-Signature=%d", n.reads))
	return ok(Object{"object": "page_markdown", "id": p.ID, "markdown": signed, "truncated": p.Truncated, "unknown_block_ids": []string{}})
}
