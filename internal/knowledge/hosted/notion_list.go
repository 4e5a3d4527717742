package hosted

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

type notionQuery struct {
	Query  string `json:"query,omitempty"`
	Filter struct {
		Property  string `json:"property,omitempty"`
		Value     string `json:"value,omitempty"`
		Timestamp string `json:"timestamp,omitempty"`
		Edited    struct {
			Since time.Time `json:"on_or_after"`
		} `json:"last_edited_time,omitzero"`
	} `json:"filter,omitzero"`
	Sort struct {
		Timestamp string `json:"timestamp"`
		Direction string `json:"direction"`
	} `json:"sort,omitzero"`
	ResultType  string `json:"result_type,omitempty"`
	StartCursor string `json:"start_cursor,omitempty"`
	PageSize    int    `json:"page_size"`
}

func searchFor(object string) notionQuery {
	var req notionQuery
	req.Filter.Property, req.Filter.Value = "object", object
	return req
}

type notionListing[T any] struct {
	Results       []T    `json:"results"`
	HasMore       bool   `json:"has_more"`
	NextCursor    string `json:"next_cursor"`
	RequestStatus struct {
		Type string `json:"type"`
	} `json:"request_status"`
}

// notionResults returns one page of a search or a query.
func notionResults[T any](ctx context.Context, api *httpapi.Client, path []string, body notionQuery) (notionListing[T], error) {
	var found notionListing[T]
	body.PageSize = pageSize
	err := api.JSON(ctx, httpapi.Request{Method: http.MethodPost, Path: path, Body: body, Repeatable: true}, &found)
	if err == nil && (found.Results == nil || (found.HasMore && found.NextCursor == "")) {
		err = api.Malformed("it lacks its results or its cursor")
	}
	return found, err
}

// eachInNotion visits every result of a search or a query.
func eachInNotion[T any](ctx context.Context, api *httpapi.Client, path []string, body notionQuery, visit func(T) error) error {
	return httpapi.Each(ctx, api, visit, func(cursor string) ([]T, string, error) {
		body.StartCursor = cursor
		found, err := notionResults[T](ctx, api, path, body)
		if err == nil && found.RequestStatus.Type == "incomplete" {
			err = errors.New(`the listing from Notion is incomplete, as it is past Notion's limit; name smaller "databases"`)
		}
		if !found.HasMore {
			found.NextCursor = ""
		}
		return found.Results, found.NextCursor, err
	})
}

// loadTables finds the data sources, and checks the config's column names against them.
func (s *notion) loadTables(ctx context.Context) ([]source.Project, error) {
	tables, err := s.findTables(ctx)
	if err != nil || s.fields == (config.Fields{}) {
		return tables, err
	}
	var columns []string
	for _, table := range tables {
		schema, err := s.schema(ctx, table.ID)
		if err != nil {
			return nil, err
		}
		columns = append(columns, slices.Sorted(maps.Keys(schema.Properties))...)
		if checkColumnNames(s.fields, columns) == nil {
			break
		}
	}
	return tables, checkColumnNames(s.fields, columns)
}

func (s *notion) findTables(ctx context.Context) ([]source.Project, error) {
	var tables []source.Project
	if len(s.databases) == 0 {
		err := eachInNotion(ctx, s.api, []string{"search"}, searchFor("data_source"), func(table dataSource) error {
			tables = append(tables, source.Project{ID: table.ID, Name: table.Title.String()})
			return nil
		})
		return tables, err
	}
	for _, id := range s.databases {
		found, err := s.tablesOf(ctx, id)
		if httpapi.HasStatus(err, http.StatusNotFound) {
			return nil, fmt.Errorf("database %s: %w; share it with the token's connection in Notion", id, err)
		} else if err != nil {
			return nil, err
		}
		for _, table := range found {
			if !slices.ContainsFunc(tables, func(have source.Project) bool { return have.ID == table.ID }) {
				tables = append(tables, table)
			}
		}
	}
	return tables, nil
}

// tablesOf takes the id of a database, or of one of its data sources.
func (s *notion) tablesOf(ctx context.Context, id string) ([]source.Project, error) {
	var database struct {
		DataSources []source.Project `json:"data_sources"`
	}
	err := s.api.JSON(ctx, httpapi.Request{Path: []string{"databases", id}}, &database)
	if httpapi.HasStatus(err, http.StatusNotFound) {
		table, err := s.schema(ctx, id)
		return []source.Project{{ID: table.ID, Name: table.Title.String()}}, err
	}
	if err == nil && database.DataSources == nil {
		err = s.api.Malformed("the database has no data sources")
	}
	return database.DataSources, err
}

func (s *notion) schema(ctx context.Context, id string) (dataSource, error) {
	var table dataSource
	err := s.api.JSON(ctx, httpapi.Request{Path: []string{"data_sources", id}}, &table)
	if err == nil && table.ID == "" {
		err = s.api.Malformed("the data source has no id")
	}
	return table, err
}
