package sources

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The kinds of File.
const (
	Doc    = "application/vnd.google-apps.document"
	Sheets = "application/vnd.google-apps.spreadsheet"
	Slides = "application/vnd.google-apps.presentation"
	Folder = "application/vnd.google-apps.folder"
)

// File is a file or folder in the Google fake.
type File struct {
	ID, Name, Kind, Parent, Text, Modified string
	Sheets                                 []Sheet
	Trashed                                bool
	// InSharedDrive marks a file that the account sees only as a member of a shared drive.
	InSharedDrive bool
	// Refusals holds, by export format, the reason for which Drive refuses it.
	Refusals map[string]string
}

// Sheet is one sheet of a spreadsheet. One without rows is a chart.
type Sheet struct {
	Title string
	Rows  [][]string
}

// Google is a fake of Drive and Sheets.
type Google struct {
	*Server
	OAuth *OAuth
	Files []*File
}

// NewGoogle starts a fake that holds the seeds as documents f1 and up.
func NewGoogle(t testing.TB, seeds ...Seed) *Google {
	g := &Google{Server: newServer(t, "google", "")}
	g.Source.ReadOnly = nil
	g.OAuth = g.serveOAuth("/o/oauth2/auth", "/token", false)
	g.Unauthorized = googleError(http.StatusUnauthorized, "authError")
	g.Throttled = googleError(http.StatusForbidden, "userRateLimitExceeded")
	g.LaterPage = func(r Request) bool { return r.query("pageToken") != "" }
	for i, seed := range seeds {
		g.Files = append(g.Files, &File{ID: fmt.Sprintf("f%d", i+1), Name: seed.Title, Kind: Doc, Text: seed.Content})
	}
	g.handle("GET /drive/v3/files", g.list)
	g.handle("GET /drive/v3/files/{id}", g.withFile(func(r Request, f *File) Response { return ok(f.json(r.query("fields"))) }))
	g.handle("GET /drive/v3/files/{id}/export", g.withFile(g.export))
	g.handle("GET /v4/spreadsheets/{id}", g.withFile(spreadsheet))
	g.handle("GET /v4/spreadsheets/{id}/values:batchGet", g.withFile(g.values))
	return g
}

func googleError(status int, reason string) Response {
	return Response{Status: status, Body: Object{"error": Object{"code": status, "message": "Refused: " + reason, "errors": []Object{{"reason": reason}}}}}
}

// json gives only the fields that are asked for.
func (f *File) json(fields string) Object {
	file := Object{
		"id": f.ID, "name": f.Name, "mimeType": f.Kind, "parents": []string{cmp.Or(f.Parent, "root")}, "trashed": f.Trashed,
		"modifiedTime": cmp.Or(f.Modified, "2020-01-01T00:00:00.000Z"), "webViewLink": "https://docs.google.com/d/" + f.ID + "/edit",
	}
	asked := regexp.MustCompile(`\w+`).FindAllString(fields, -1)
	for name := range file {
		if !slices.Contains(asked, name) {
			delete(file, name)
		}
	}
	return file
}

func (g *Google) withFile(handler func(Request, *File) Response) func(Request) Response {
	return func(r Request) Response {
		if i := slices.IndexFunc(g.Files, func(f *File) bool { return f.ID == r.PathValue("id") }); i >= 0 {
			return handler(r, g.Files[i])
		}
		return googleError(http.StatusNotFound, "notFound")
	}
}

// matches evaluates a query that is a conjunction of terms, or of bracketed alternatives.
func (f *File) matches(q string) (matches, valid bool) {
	term := regexp.MustCompile(`^(?:mimeType = '([^'\\]+)'|'([^'\\]+)' in parents|fullText contains '([^'\\]+)'|modifiedTime >= '([^']+)'|trashed = false)$`)
	matches = true
	for clause := range strings.SplitSeq(q, " and ") {
		holds := false
		for alternative := range strings.SplitSeq(strings.Trim(clause, "()"), " or ") {
			m := term.FindStringSubmatch(alternative)
			if m == nil {
				return false, false
			}
			holds = holds || m[1] == f.Kind || m[2] == cmp.Or(f.Parent, "root") ||
				(m[3] != "" && containsAll(f.Name+" "+f.Text, m[3:4])) || (m[4] != "" && f.Modified >= m[4]) || (m[0] == "trashed = false" && !f.Trashed)
		}
		matches = matches && holds
	}
	return matches, true
}

func (g *Google) list(r Request) Response {
	if !r.hasOnly("q", "pageSize", "pageToken", "fields", "corpora", "supportsAllDrives", "includeItemsFromAllDrives") || r.number("pageSize") > 1000 {
		return g.reject(r, "unknown parameter, or too large a page")
	}
	allDrives := r.query("corpora") == "allDrives" && r.query("supportsAllDrives") == "true" && r.query("includeItemsFromAllDrives") == "true"
	var all []Object
	for _, f := range g.Files {
		if matches, valid := f.matches(r.query("q")); !valid {
			return g.reject(r, "invalid query")
		} else if matches && (allDrives || !f.InSharedDrive) {
			all = append(all, f.json(r.query("fields")))
		}
	}
	page, next := paginate(all, r.query("pageToken"))
	reply := Object{"files": page[:min(len(page), r.number("pageSize"))], "incompleteSearch": false}
	if next != "" && strings.Contains(r.query("fields"), "nextPageToken") {
		reply["nextPageToken"] = next
	}
	return ok(reply)
}

func (g *Google) export(r Request, f *File) Response {
	switch format := r.query("mimeType"); {
	case f.Refusals[format] != "":
		return googleError(http.StatusForbidden, f.Refusals[format])
	case format == "text/markdown" && f.Kind == Doc:
		return ok(f.Text)
	case format == "text/plain" && (f.Kind == Doc || f.Kind == Slides):
		return ok("\ufeff" + f.Text)
	}
	return g.reject(r, "no such export")
}

func spreadsheet(_ Request, f *File) Response {
	var sheets []Object
	for _, sheet := range f.Sheets {
		kind := "GRID"
		if sheet.Rows == nil {
			kind = "OBJECT"
		}
		sheets = append(sheets, Object{"properties": Object{"title": sheet.Title, "sheetType": kind}})
	}
	return ok(Object{"sheets": sheets})
}

func (g *Google) values(r Request, f *File) Response {
	var ranges []Object
	for _, asked := range r.URL.Query()["ranges"] {
		i := slices.IndexFunc(f.Sheets, func(s Sheet) bool { return asked == "'"+strings.ReplaceAll(s.Title, "'", "''")+"'" })
		if i < 0 || f.Sheets[i].Rows == nil {
			return g.reject(r, "unable to parse range %s", asked)
		}
		ranges = append(ranges, Object{"range": asked, "values": f.Sheets[i].Rows})
	}
	return ok(Object{"valueRanges": ranges})
}
