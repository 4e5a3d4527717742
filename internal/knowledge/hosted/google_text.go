package hosted

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

const sheetsPerRequest = 20

// embeddedImage matches the lines in which a Markdown export carries its images.
var embeddedImage = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\[[^\]\n]*\]: <data:.*$`) })

// withheld reports whether Google will not give this one file's text. That must not fail the rest.
func withheld(err error) bool {
	return errors.Is(err, httpapi.ErrTooLarge) || httpapi.HasCode(err, "exportSizeLimitExceeded") || httpapi.HasCode(err, "cannotExportFile")
}

func (s *google) text(ctx context.Context, f driveFile) (string, error) {
	switch f.MimeType {
	case sheetType:
		return s.cells(ctx, f.ID)
	case docType:
		// Images count towards the limit on a Markdown export, but not on a plain one.
		if text, err := s.export(ctx, f.ID, "text/markdown"); !withheld(err) {
			return strings.TrimSpace(embeddedImage().ReplaceAllString(text, "")), err
		}
	}
	return s.export(ctx, f.ID, "text/plain")
}

func (s *google) export(ctx context.Context, id, mimeType string) (string, error) {
	reply, err := s.drive.Do(ctx, httpapi.Request{Path: filesPath(id, "export"), Query: url.Values{"mimeType": {mimeType}}})
	if err != nil {
		return "", err
	}
	return textfile.Decode(reply.Body)
}

// cells returns a spreadsheet as tab-separated rows, with a heading for each sheet if it has
// several. Drive's export would give only the first.
func (s *google) cells(ctx context.Context, id string) (string, error) {
	titles, err := s.sheetTitles(ctx, id)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for some := range slices.Chunk(titles, sheetsPerRequest) {
		query := url.Values{}
		for _, title := range some {
			query.Add("ranges", "'"+strings.ReplaceAll(title, "'", "''")+"'")
		}
		var reply struct {
			ValueRanges []struct {
				Values [][]string `json:"values"`
			} `json:"valueRanges"`
		}
		if err := s.sheets.JSON(ctx, httpapi.Request{Path: []string{"v4", "spreadsheets", id, "values:batchGet"}, Query: query}, &reply); err != nil {
			return "", err
		}
		if len(reply.ValueRanges) != len(some) {
			return "", s.sheets.Malformed("it lacks a sheet")
		}
		for i, sheet := range reply.ValueRanges {
			if len(titles) > 1 {
				fmt.Fprintf(&text, "\n## %s\n", some[i])
			}
			for _, row := range sheet.Values {
				fmt.Fprintln(&text, strings.Join(row, "\t"))
			}
		}
		if text.Len() > source.MaxContent {
			break
		}
	}
	return strings.TrimPrefix(text.String(), "\n"), nil
}

// sheetTitles leaves out sheets that have no cells, such as charts.
func (s *google) sheetTitles(ctx context.Context, id string) ([]string, error) {
	var reply struct {
		Sheets []struct {
			Properties struct {
				Title     string `json:"title"`
				SheetType string `json:"sheetType"`
			} `json:"properties"`
		} `json:"sheets"`
	}
	req := httpapi.Request{Path: []string{"v4", "spreadsheets", id}, Query: url.Values{"fields": {"sheets.properties(title,sheetType)"}}}
	if err := s.sheets.JSON(ctx, req, &reply); err != nil {
		return nil, err
	}
	if reply.Sheets == nil {
		return nil, s.sheets.Malformed("it holds no sheets")
	}
	var titles []string
	for _, sheet := range reply.Sheets {
		if sheet.Properties.SheetType == "GRID" {
			titles = append(titles, sheet.Properties.Title)
		}
	}
	return titles, nil
}
