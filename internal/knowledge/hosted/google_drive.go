package hosted

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

const (
	docType    = "application/vnd.google-apps.document"
	sheetType  = "application/vnd.google-apps.spreadsheet"
	slidesType = "application/vnd.google-apps.presentation"
	folderType = "application/vnd.google-apps.folder"

	readableKinds = "(mimeType = '" + docType + "' or mimeType = '" + sheetType + "' or mimeType = '" + slidesType + "')"
	fileFields    = "id,name,mimeType,modifiedTime,parents,trashed,webViewLink"

	drivePageSize   = 1000
	foldersPerQuery = 40
)

type driveFile struct {
	ID           string   `json:"id"`
	Name         string   `json:"name"`
	MimeType     string   `json:"mimeType"`
	ModifiedTime string   `json:"modifiedTime"`
	Parents      []string `json:"parents"`
	Trashed      bool     `json:"trashed"`
	WebViewLink  string   `json:"webViewLink"`
}

// kind is "" for a file that we do not read.
func (f driveFile) kind() string {
	switch f.MimeType {
	case docType:
		return "docs"
	case sheetType:
		return "sheets"
	case slidesType:
		return "slides"
	}
	return ""
}

func (f driveFile) item() source.Item {
	return source.Item{ID: f.ID, Project: f.kind(), Title: f.Name, URL: f.WebViewLink, Version: f.ModifiedTime + " " + f.Name, Partial: true}
}

// driveQueries returns the Drive queries that find the terms directly in the folders, or anywhere if
// there are none.
func driveQueries(terms string, folders []string) []string {
	terms += " and trashed = false"
	if len(folders) == 0 {
		return []string{terms}
	}
	var all []string
	for some := range slices.Chunk(folders, foldersPerQuery) {
		all = append(all, terms+" and ('"+strings.Join(some, "' in parents or '")+"' in parents)")
	}
	return all
}

type filePage struct {
	Files            []driveFile `json:"files"`
	NextPageToken    string      `json:"nextPageToken"`
	IncompleteSearch bool        `json:"incompleteSearch"`
}

func filesPath(below ...string) []string { return append([]string{"drive", "v3", "files"}, below...) }

func (s *google) page(ctx context.Context, q, token string, size int) (filePage, error) {
	query := url.Values{
		"q": {q}, "pageSize": {strconv.Itoa(min(size, drivePageSize))}, "fields": {"nextPageToken,incompleteSearch,files(" + fileFields + ")"},
		// The default corpus leaves out what the account sees only as a member of a shared drive.
		"corpora": {"allDrives"}, "supportsAllDrives": {"true"}, "includeItemsFromAllDrives": {"true"},
	}
	if token != "" {
		query.Set("pageToken", token)
	}
	var page filePage
	err := s.drive.JSON(ctx, httpapi.Request{Path: filesPath(), Query: query}, &page)
	if err == nil && (page.Files == nil || slices.ContainsFunc(page.Files, func(f driveFile) bool { return !httpapi.IsID(f.ID) })) {
		err = s.drive.Malformed("it holds no files")
	}
	return page, err
}

func (s *google) each(ctx context.Context, q string, visit func(driveFile) error) error {
	return httpapi.Each(ctx, s.drive, visit, func(token string) ([]driveFile, string, error) {
		page, err := s.page(ctx, q, token, drivePageSize)
		if err == nil && page.IncompleteSearch {
			err = fmt.Errorf("the listing from Google Drive is incomplete; narrow the source with %q", "folders")
		}
		return page.Files, page.NextPageToken, err
	})
}

func (s *google) metadata(ctx context.Context, id string) (driveFile, error) {
	var found driveFile
	req := httpapi.Request{Path: filesPath(id), Query: url.Values{"fields": {fileFields}, "supportsAllDrives": {"true"}}}
	err := s.drive.JSON(ctx, req, &found)
	if err == nil && !httpapi.IsID(found.ID) {
		err = s.drive.Malformed("the file has no id")
	}
	return found, err
}

// walk returns the configured folders and all below them.
func (s *google) walk(ctx context.Context) ([]string, error) {
	var folders []string
	seen := map[string]bool{}
	add := func(folder driveFile) error {
		if !seen[folder.ID] {
			seen[folder.ID], folders = true, append(folders, folder.ID)
		}
		return nil
	}
	// A query in a folder that the account cannot see would find nothing, and not fail.
	for _, id := range s.roots {
		root, err := s.metadata(ctx, id)
		if httpapi.HasStatus(err, http.StatusNotFound) || (err == nil && root.MimeType != folderType) {
			return nil, fmt.Errorf(`"folders" in the config: %s is not a folder that this account can see`, id)
		} else if err != nil {
			return nil, err
		}
		_ = add(root)
	}
	for done := 0; done < len(folders); {
		level := driveQueries("mimeType = '"+folderType+"'", folders[done:])
		done = len(folders)
		for _, q := range level {
			if err := s.each(ctx, q, add); err != nil {
				return nil, err
			}
		}
	}
	return folders, nil
}

// fetch returns a file's metadata, if it is one that the source may read.
func (s *google) fetch(ctx context.Context, id string) (driveFile, error) {
	if !httpapi.IsID(id) {
		return driveFile{}, notFound(id)
	}
	folders, err := s.folders.Get(ctx)
	if err != nil {
		return driveFile{}, err
	}
	found, err := s.metadata(ctx, id)
	if err != nil {
		return driveFile{}, orNotFound(id, err)
	}
	inside := len(s.roots) == 0 || slices.ContainsFunc(found.Parents, func(parent string) bool { return slices.Contains(folders, parent) })
	if !inside || found.Trashed || found.kind() == "" {
		return driveFile{}, notFound(id)
	}
	return found, nil
}
