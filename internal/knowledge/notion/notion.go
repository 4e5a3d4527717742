// Package notion reads and writes Notion pages. An item's id is the page's, and its project is
// the id of the data source (the table of a database) that holds it, or "pages" if none does.
package notion

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/remote"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

const (
	defaultURL = "https://api.notion.com/v1"
	apiVersion = "2025-09-03"
	// statusOverloaded is Notion's other way of saying 429.
	statusOverloaded = 529
	loosePages       = "pages"
)

// Source is the rows of some databases, or every page that is shared with the token.
type Source struct {
	api       *httpapi.Client
	databases []string
	fields    config.Fields
	tables    remote.Memo[[]source.Project]
}

// New returns the source. It makes no connection.
func New(c config.Source) (*Source, error) {
	base, err := httpapi.ParseBase(c.BaseURL, defaultURL)
	if err != nil {
		return nil, fmt.Errorf("baseUrl: %w", err)
	}
	if c.Fields.Title != "" || c.Fields.Content != "" {
		return nil, errors.New("remove fields.title and fields.content: in Notion they are always the page's title and body")
	}
	s := &Source{fields: c.Fields, api: httpapi.New(httpapi.Service{
		Name: "Notion", Base: base, Credentials: httpapi.ConfigToken(c.Token), Header: http.Header{"Notion-Version": {apiVersion}},
		Interval: time.Second / 3, Burst: 60,
		Throttled: func(reply *httpapi.Reply) (time.Duration, bool) { return 0, reply.Status == statusOverloaded },
	})}
	s.tables.Load = s.loadTables
	for _, written := range c.Databases {
		text := strings.TrimSpace(written)
		if address, err := url.Parse(text); err == nil && address.Host != "" {
			slug := strings.ReplaceAll(strings.TrimRight(address.Path, "/"), "-", "")
			text = slug[max(0, len(slug)-32):]
		}
		id, ok := parseID(text)
		if !ok {
			return nil, fmt.Errorf("databases: %q is not a database's id or address", written)
		}
		s.databases = append(s.databases, id)
	}
	return s, nil
}

// parseID returns a UUID, written with or without its dashes, as Notion writes it.
func parseID(text string) (string, bool) {
	b, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if err != nil || len(b) != 16 {
		return "", false
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), true
}

// Projects returns the data sources.
func (s *Source) Projects(ctx context.Context) ([]source.Project, error) {
	tables, err := s.tables.Get(ctx)
	return slices.Clone(tables), err
}

// List yields the pages without their bodies, which cost a request each.
func (s *Source) List(ctx context.Context, yield func(source.Item) error) error {
	tables, err := s.tables.Reload(ctx)
	if err != nil {
		return err
	}
	visit := func(p page) error {
		if item, ok := s.item(p, tables); ok {
			return yield(item)
		}
		return nil
	}
	if len(s.databases) == 0 {
		return each(ctx, s.api, []string{"search"}, searchFor("page"), visit)
	}
	for _, table := range tables {
		if err := each(ctx, s.api, []string{"data_sources", table.ID, "query"}, listRequest{}, visit); err != nil {
			return err
		}
	}
	return nil
}

// Search uses Notion's search, which looks at titles.
func (s *Source) Search(ctx context.Context, query string, limit int) ([]source.Item, error) {
	body := searchFor("page")
	body.Query = strings.Join(remote.Words(query), " ")
	if body.Query == "" {
		return nil, nil
	}
	tables, err := s.tables.Get(ctx)
	if err != nil {
		return nil, err
	}
	found, err := list[page](ctx, s.api, []string{"search"}, body)
	var items []source.Item
	for _, p := range found.Results {
		if item, ok := s.item(p, tables); ok && len(items) < limit {
			items = append(items, item)
		}
	}
	return items, err
}

// fetch returns a page without its body, if it is one that the source may read.
func (s *Source) fetch(ctx context.Context, id string) (page, source.Item, error) {
	pageID, ok := parseID(id)
	if !ok {
		return page{}, source.Item{}, remote.NotFound(id)
	}
	tables, err := s.tables.Get(ctx)
	if err != nil {
		return page{}, source.Item{}, err
	}
	var p page
	if err := s.api.JSON(ctx, httpapi.Request{Path: []string{"pages", pageID}}, &p); err != nil {
		return page{}, source.Item{}, remote.OrNotFound(id, err)
	}
	if p.ID == "" {
		return page{}, source.Item{}, s.api.Malformed("the page has no id")
	}
	item, ok := s.item(p, tables)
	if !ok {
		return page{}, source.Item{}, remote.NotFound(id)
	}
	return p, item, nil
}

// Get returns a page with its body as Markdown. The item is Partial if Notion left any out.
func (s *Source) Get(ctx context.Context, id string) (source.Item, error) {
	_, item, err := s.fetch(ctx, id)
	if err != nil {
		return source.Item{}, err
	}
	var body struct {
		Markdown  *string  `json:"markdown"`
		Truncated bool     `json:"truncated"`
		Unloaded  []string `json:"unknown_block_ids"`
	}
	if err := s.api.JSON(ctx, httpapi.Request{Path: []string{"pages", item.ID, "markdown"}}, &body); err != nil {
		return source.Item{}, remote.OrNotFound(id, err)
	}
	if body.Markdown == nil {
		return source.Item{}, s.api.Malformed("it holds no markdown")
	}
	remote.SetContent(&item, unsigned(*body.Markdown))
	item.Partial = item.Partial || body.Truncated || len(body.Unloaded) > 0
	return item, nil
}

// Link returns the page's web address.
func (s *Source) Link(ctx context.Context, id string) (string, error) {
	_, item, err := s.fetch(ctx, id)
	return item.URL, err
}
