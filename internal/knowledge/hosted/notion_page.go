package hosted

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

type richText []struct {
	Type        string `json:"type"`
	PlainText   string `json:"plain_text"`
	Href        string `json:"href"`
	Annotations struct {
		Bold, Italic, Strikethrough, Underline, Code bool
		Color                                        string
	} `json:"annotations"`
}

func (r richText) String() string {
	var text strings.Builder
	for _, run := range r {
		text.WriteString(run.PlainText)
	}
	return text.String()
}

// plain reports whether String says all that there is to it.
func (r richText) plain() bool {
	for _, run := range r {
		a := run.Annotations
		if run.Type != "text" || run.Href != "" || a.Bold || a.Italic || a.Strikethrough || a.Underline || a.Code || cmp.Or(a.Color, "default") != "default" {
			return false
		}
	}
	return true
}

type named struct {
	Name string `json:"name"`
}

type notionDate struct {
	Start string `json:"start"`
	End   string `json:"end,omitempty"`
}

// property is a page's value in one column. Only the field that Type names is set.
type property struct {
	Type        string      `json:"type"`
	Title       richText    `json:"title"`
	RichText    richText    `json:"rich_text"`
	Select      named       `json:"select"`
	Status      named       `json:"status"`
	MultiSelect []named     `json:"multi_select"`
	People      []named     `json:"people"`
	Date        notionDate  `json:"date"`
	Checkbox    bool        `json:"checkbox"`
	Number      json.Number `json:"number"`
	URL         string      `json:"url"`
	Email       string      `json:"email"`
}

func (p property) names() []string {
	var names []string
	for _, option := range slices.Concat(p.MultiSelect, p.People) {
		names = append(names, option.Name)
	}
	return names
}

func (p property) String() string {
	return cmp.Or(p.Title.String(), p.RichText.String(), p.Select.Name, p.Status.Name, strings.Join(p.names(), ", "),
		p.Date.Start, p.Number.String(), p.URL, p.Email)
}

type notionPage struct {
	ID         string    `json:"id"`
	URL        string    `json:"url"`
	LastEdited time.Time `json:"last_edited_time"`
	InTrash    bool      `json:"in_trash"`
	Parent     struct {
		DataSourceID string `json:"data_source_id"`
	} `json:"parent"`
	Properties map[string]property `json:"properties"`
}

// roles holds the columns that stand for the fields of an item. One that is lacking is zero.
type roles struct{ title, status, due, tags tableColumn }

func assignRoles[P any](properties map[string]P, typeOf func(P) string, names config.Fields) roles {
	var r roles
	var columns []tableColumn
	var typedStatus tableColumn
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		column := tableColumn{Name: name, Type: typeOf(properties[name])}
		columns = append(columns, column)
		if column.Type == "title" {
			r.title = column
		} else if column.Type == "status" && names.Status == "" {
			typedStatus = cmp.Or(typedStatus, column)
		}
	}
	r.status = cmp.Or(roleStatus.Find(columns, names.Status, "status", "select", "checkbox"), typedStatus)
	r.due = roleDueDate.Find(columns, names.DueDate, "date")
	r.tags = roleTags.Find(columns, names.Tags, "multi_select")
	return r
}

func (p notionPage) roles(names config.Fields) roles {
	return assignRoles(p.Properties, func(value property) string { return value.Type }, names)
}

// value returns the page's value in a column, which may be lacking.
func (p notionPage) value(column tableColumn) property {
	if column.Type == "" {
		return property{}
	}
	return p.Properties[column.Name]
}

// item returns the page without its body, unless it is in the bin or outside the source.
func (s *notion) item(p notionPage, tables []source.Project) (source.Item, bool) {
	project := source.Project{ID: cmp.Or(p.Parent.DataSourceID, loosePages)}
	if i := slices.IndexFunc(tables, func(table source.Project) bool { return table.ID == project.ID }); i >= 0 {
		project = tables[i]
	} else if len(s.databases) > 0 {
		return source.Item{}, false
	}
	r := p.roles(s.fields)
	item := source.Item{
		ID: p.ID, Project: project.ID, ProjectName: project.Name, URL: p.URL, Partial: true,
		Title: p.value(r.title).String(), Status: p.value(r.status).String(), DueDate: p.value(r.due).String(), Tags: p.value(r.tags).names(),
	}
	if r.status.Type == "checkbox" {
		item.Status = checkboxStatus(p.value(r.status).Checkbox)
	}
	// Notion gives the time to the minute, so a page edited just now can change without it.
	item.Version, item.Settled = p.LastEdited.Format(time.RFC3339), p.LastEdited.Add(2*time.Minute)
	var rest []string
	for _, name := range slices.Sorted(maps.Keys(p.Properties)) {
		if text := p.Properties[name].String(); text != "" && !slices.Contains([]string{r.title.Name, r.status.Name, r.due.Name, r.tags.Name}, name) {
			rest = append(rest, name+": "+text)
		}
	}
	item.Extra = strings.Join(rest, "\n")
	return item, !p.InTrash
}
