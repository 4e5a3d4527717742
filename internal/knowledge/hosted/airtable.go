package hosted

import (
	"context"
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
	airtableURL = "https://api.airtable.com/v0"
	// Airtable allows five requests a second, and after one too many refuses all for 30 seconds.
	airtableInterval = 220 * time.Millisecond
	airtablePenalty  = 30 * time.Second
)

// airtable is a set of tables. An item's id is base/table/record, and its project is base/table.
// Airtable has no search call, so only our own index searches it.
type airtable struct {
	api    *httpapi.Client
	wanted []selection
	fields config.Fields
	tables memo[[]table]
}

func newAirtable(c config.Source, interval time.Duration) (*airtable, error) {
	base, err := httpapi.ParseBase(c.BaseURL, airtableURL)
	if err != nil {
		return nil, fmt.Errorf("baseUrl: %w", err)
	}
	s := &airtable{fields: c.Fields, api: httpapi.New(httpapi.Service{
		Name: "Airtable", Base: base, Credentials: httpapi.ConfigToken(c.Token), Interval: interval,
		QuotaCode:   "PUBLIC_API_BILLING_LIMIT_EXCEEDED",
		QuotaAdvice: "the workspace has reached its monthly cap on API calls; wait for the next month or upgrade its plan, and raise cacheTtl",
		Throttled: func(reply *httpapi.Reply) (time.Duration, bool) {
			return airtablePenalty, reply.Status == http.StatusTooManyRequests
		},
	})}
	s.tables.Load = s.loadTables
	for _, written := range c.Bases {
		wanted, err := parseSelection(written)
		if err != nil {
			return nil, err
		}
		s.wanted = append(s.wanted, wanted)
	}
	return s, nil
}

// Projects returns the tables.
func (s *airtable) Projects(ctx context.Context) ([]source.Project, error) {
	tables, err := s.tables.Get(ctx)
	return tableProjects(tables), err
}

// List yields every record.
func (s *airtable) List(ctx context.Context, yield func(source.Item) error) error {
	return s.ListSince(ctx, time.Time{}, yield)
}

// ListSince implements source.ChangeLister.
func (s *airtable) ListSince(ctx context.Context, since time.Time, yield func(source.Item) error) error {
	tables, err := s.tables.Reload(ctx)
	if err != nil {
		return err
	}
	for _, t := range tables {
		query := url.Values{}
		if !since.IsZero() {
			at := since.UTC().Format(time.RFC3339)
			query.Set("filterByFormula", "OR(IS_AFTER(LAST_MODIFIED_TIME(),'"+at+"'),IS_AFTER(CREATED_TIME(),'"+at+"'))")
		}
		if err := s.each(ctx, t, query, func(r record) error { return yield(t.item(r)) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *airtable) each(ctx context.Context, t table, query url.Values, visit func(record) error) error {
	// By id, so that a column renamed since we read the schema is not taken for an empty one.
	query.Set("returnFieldsByFieldId", "true")
	return httpapi.Each(ctx, s.api, visit, func(offset string) ([]record, string, error) {
		if offset != "" {
			query.Set("offset", offset)
		}
		var page struct {
			Records []record `json:"records"`
			Offset  string   `json:"offset"`
		}
		err := s.api.JSON(ctx, httpapi.Request{Path: []string{t.base, t.ID}, Query: query}, &page)
		if err == nil && slices.ContainsFunc(page.Records, func(r record) bool { return r.ID == "" }) {
			err = s.api.Malformed("a record has no id")
		}
		return page.Records, page.Offset, err
	})
}

// locate returns the table and the record's own id, if the id lies within the source.
func (s *airtable) locate(ctx context.Context, id string) (table, string, error) {
	parts := strings.Split(id, "/")
	if len(parts) != 3 || !httpapi.IsID(parts[2]) {
		return table{}, "", notFound(id)
	}
	tables, err := s.tables.Get(ctx)
	if err != nil {
		return table{}, "", err
	}
	i := slices.IndexFunc(tables, func(t table) bool { return t.base == parts[0] && t.ID == parts[1] })
	if i < 0 {
		return table{}, "", notFound(id)
	}
	return tables[i], parts[2], nil
}

// fetch filters the table rather than ask for the record, because Airtable would look for a
// record in the base's other tables too.
func (s *airtable) fetch(ctx context.Context, id string) (table, record, error) {
	t, recordID, err := s.locate(ctx, id)
	if err != nil {
		return t, record{}, err
	}
	var found record
	err = s.each(ctx, t, url.Values{"filterByFormula": {"RECORD_ID()='" + recordID + "'"}}, func(r record) error {
		found = r
		return nil
	})
	if err == nil && found.ID != recordID {
		err = notFound(id)
	}
	return t, found, err
}

// Get returns a record. The cells that map to no field of an item are its Extra.
func (s *airtable) Get(ctx context.Context, id string) (source.Item, error) {
	t, found, err := s.fetch(ctx, id)
	if err != nil {
		return source.Item{}, err
	}
	return t.item(found), nil
}

// Link returns the record's web address.
func (s *airtable) Link(ctx context.Context, id string) (string, error) {
	item, err := s.Get(ctx, id)
	return item.URL, err
}
