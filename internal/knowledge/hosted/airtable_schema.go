package hosted

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// selection is an entry of "bases": a whole base, or one of its tables by id or name.
type selection struct{ base, table string }

func parseSelection(written string) (selection, error) {
	base, name, _ := strings.Cut(strings.TrimSpace(written), "/")
	if address, err := url.Parse(strings.TrimSpace(written)); err == nil && address.Host != "" {
		parts := append(strings.Split(strings.TrimPrefix(address.Path, "/"), "/"), "")
		base, name = parts[0], parts[1]
	}
	if !strings.HasPrefix(base, "app") || !httpapi.IsID(base) {
		return selection{}, fmt.Errorf("bases: %q is not a base's id (app...), base/table, or the address of either", written)
	}
	return selection{base, strings.TrimSpace(name)}, nil
}

type field struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Type    string `json:"type"`
	Options struct {
		Choices []struct {
			Name string `json:"name"`
		} `json:"choices"`
	} `json:"options"`
}

// computed reports whether Airtable fills the field in, and refuses writes to it.
func (f field) computed() bool {
	switch f.Type {
	case "formula", "rollup", "count", "multipleLookupValues", "autoNumber", "button", "aiText",
		"createdTime", "createdBy", "lastModifiedTime", "lastModifiedBy", "externalSyncSource":
		return true
	}
	return false
}

type table struct {
	ID             string  `json:"id"`
	Name           string  `json:"name"`
	PrimaryFieldID string  `json:"primaryFieldId"`
	Fields         []field `json:"fields"`

	base string
	// The fields that stand for those of an item. One that the table lacks is zero.
	title, content, status, due, tags field
}

func (t table) project() source.Project { return source.Project{ID: t.base + "/" + t.ID, Name: t.Name} }

func tableProjects(tables []table) []source.Project {
	all := make([]source.Project, len(tables))
	for i, t := range tables {
		all[i] = t.project()
	}
	return all
}

func (t table) field(matches func(field) bool) field {
	if i := slices.IndexFunc(t.Fields, matches); i >= 0 {
		return t.Fields[i]
	}
	return field{}
}

func (t *table) assignRoles(names config.Fields) {
	t.title = t.field(func(f field) bool { return strings.EqualFold(f.Name, strings.TrimSpace(names.Title)) })
	if t.title.ID == "" {
		t.title = t.field(func(f field) bool { return f.ID == t.PrimaryFieldID })
	}
	var columns []tableColumn
	for _, f := range t.Fields {
		if f.ID != t.title.ID {
			columns = append(columns, tableColumn{Name: f.Name, Type: f.Type})
		}
	}
	find := func(role columnRole, configured string, types ...string) field {
		name := role.Find(columns, configured, types...).Name
		return t.field(func(f field) bool { return f.Name == name })
	}
	t.content = find(roleContent, names.Content, "multilineText", "richText", "singleLineText")
	t.status = find(roleStatus, names.Status, "singleSelect", "checkbox")
	t.due = find(roleDueDate, names.DueDate, "date", "dateTime")
	t.tags = find(roleTags, names.Tags, "multipleSelects")
}

func (s *airtable) loadTables(ctx context.Context) (tables []table, err error) {
	selections := s.wanted
	if len(selections) == 0 {
		selections, err = s.visibleBases(ctx)
		if err != nil {
			return nil, err
		}
	}
	for _, wanted := range selections {
		var schema struct {
			Tables []table `json:"tables"`
		}
		if err := s.api.JSON(ctx, httpapi.Request{Path: []string{"meta", "bases", wanted.base, "tables"}}, &schema); err != nil {
			return nil, fmt.Errorf("base %s: %w", wanted.base, err)
		}
		if schema.Tables == nil {
			return nil, s.api.Malformed("it holds no tables")
		}
		matched := wanted.table == ""
		for _, t := range schema.Tables {
			if wanted.table != "" && wanted.table != t.ID && !strings.EqualFold(wanted.table, t.Name) {
				continue
			}
			matched, t.base = true, wanted.base
			t.assignRoles(s.fields)
			if !slices.ContainsFunc(tables, func(have table) bool { return have.project() == t.project() }) {
				tables = append(tables, t)
			}
		}
		if !matched {
			return nil, fmt.Errorf(`"bases" in the config: %s has no table %q`, wanted.base, wanted.table)
		}
	}
	var columns []string
	for _, t := range tables {
		for _, f := range t.Fields {
			columns = append(columns, f.Name)
		}
	}
	return tables, checkColumnNames(s.fields, columns)
}

func (s *airtable) visibleBases(ctx context.Context) (bases []selection, err error) {
	add := func(base source.Project) error {
		bases = append(bases, selection{base: base.ID})
		return nil
	}
	err = httpapi.Each(ctx, s.api, add, func(offset string) ([]source.Project, string, error) {
		req := httpapi.Request{Path: []string{"meta", "bases"}}
		if offset != "" {
			req.Query = url.Values{"offset": {offset}}
		}
		var page struct {
			Bases  []source.Project `json:"bases"`
			Offset string           `json:"offset"`
		}
		err := s.api.JSON(ctx, req, &page)
		return page.Bases, page.Offset, err
	})
	return bases, err
}
