package hosted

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
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

const (
	notionURL     = "https://api.notion.com/v1"
	notionVersion = "2025-09-03"
	// statusOverloaded is Notion's other way of saying 429.
	statusOverloaded = 529
	loosePages       = "pages"
)

// notion is the rows of some databases, or every page that is shared with the token. An item's id is
// the page's, and its project is the data source (the table of a database) that holds it, or "pages".
type notion struct {
	api       *httpapi.Client
	databases []string
	fields    config.Fields
	tables    memo[[]source.Project]
}

func newNotion(c config.Source) (*notion, error) {
	base, err := httpapi.ParseBase(c.BaseURL, notionURL)
	if err != nil {
		return nil, fmt.Errorf("baseUrl: %w", err)
	}
	if c.Fields.Title != "" || c.Fields.Content != "" {
		return nil, errors.New("remove fields.title and fields.content: in Notion they are always the page's title and body")
	}
	s := &notion{fields: c.Fields, api: httpapi.New(httpapi.Service{
		Name: "Notion", Base: base, Credentials: httpapi.ConfigToken(c.Token), Header: http.Header{"Notion-Version": {notionVersion}},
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
		id, ok := parseNotionID(text)
		if !ok {
			return nil, fmt.Errorf("databases: %q is not a database's id or address", written)
		}
		s.databases = append(s.databases, id)
	}
	return s, nil
}

// parseNotionID returns a UUID, written with or without its dashes, as Notion writes it.
func parseNotionID(text string) (string, bool) {
	b, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	if err != nil || len(b) != 16 {
		return "", false
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:]), true
}

// Projects returns the data sources.
func (s *notion) Projects(ctx context.Context) ([]source.Project, error) {
	tables, err := s.tables.Get(ctx)
	return slices.Clone(tables), err
}

// List yields the pages without their bodies, which cost a request each.
func (s *notion) List(ctx context.Context, yield func(source.Item) error) error {
	return s.ListSince(ctx, time.Time{}, yield)
}

// ListSince implements source.ChangeLister.
func (s *notion) ListSince(ctx context.Context, since time.Time, yield func(source.Item) error) error {
	tables, err := s.tables.Reload(ctx)
	if err != nil {
		return err
	}
	older := errors.New("the other pages are older")
	visit := func(p notionPage) error {
		if item, ok := s.item(p, tables); ok {
			return yield(item)
		}
		return nil
	}
	// A wiki's rows include its child databases, unless pages are asked for.
	search, query := searchFor("page"), notionQuery{ResultType: "page"}
	if !since.IsZero() {
		// A search has no filter by time, so it is read newest first and no further than need be.
		search.Sort.Timestamp, search.Sort.Direction = "last_edited_time", "descending"
		query.Filter.Timestamp, query.Filter.Edited.Since = "last_edited_time", since.UTC()
	}
	if len(s.databases) == 0 {
		err := eachInNotion(ctx, s.api, []string{"search"}, search, func(p notionPage) error {
			if p.LastEdited.Before(since) {
				return older
			}
			return visit(p)
		})
		if errors.Is(err, older) {
			return nil
		}
		return err
	}
	for _, table := range tables {
		if err := eachInNotion(ctx, s.api, []string{"data_sources", table.ID, "query"}, query, visit); err != nil {
			return err
		}
	}
	return nil
}

// Search uses Notion's search, which looks at titles.
func (s *notion) Search(ctx context.Context, query string, limit int) ([]source.Item, error) {
	body := searchFor("page")
	body.Query = strings.Join(searchWords(query), " ")
	if body.Query == "" {
		return nil, nil
	}
	tables, err := s.tables.Get(ctx)
	if err != nil {
		return nil, err
	}
	found, err := notionResults[notionPage](ctx, s.api, []string{"search"}, body)
	var items []source.Item
	for _, p := range found.Results {
		if item, ok := s.item(p, tables); ok && len(items) < limit {
			items = append(items, item)
		}
	}
	return items, err
}

// fetch returns a page without its body, if it is one that the source may read.
func (s *notion) fetch(ctx context.Context, id string) (notionPage, source.Item, error) {
	pageID, ok := parseNotionID(id)
	if !ok {
		return notionPage{}, source.Item{}, notFound(id)
	}
	tables, err := s.tables.Get(ctx)
	if err != nil {
		return notionPage{}, source.Item{}, err
	}
	var p notionPage
	if err := s.api.JSON(ctx, httpapi.Request{Path: []string{"pages", pageID}}, &p); err != nil {
		return notionPage{}, source.Item{}, orNotFound(id, err)
	}
	if p.ID == "" {
		return notionPage{}, source.Item{}, s.api.Malformed("the page has no id")
	}
	item, ok := s.item(p, tables)
	if !ok {
		return notionPage{}, source.Item{}, notFound(id)
	}
	return p, item, nil
}

// Get returns a page with its body as Markdown. The item is Partial if Notion left any out.
func (s *notion) Get(ctx context.Context, id string) (source.Item, error) {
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
		return source.Item{}, orNotFound(id, err)
	}
	if body.Markdown == nil {
		return source.Item{}, s.api.Malformed("it holds no markdown")
	}
	setContent(&item, unsigned(*body.Markdown))
	item.Partial = item.Partial || body.Truncated || len(body.Unloaded) > 0
	return item, nil
}

// Link returns the page's web address.
func (s *notion) Link(ctx context.Context, id string) (string, error) {
	_, item, err := s.fetch(ctx, id)
	return item.URL, err
}
