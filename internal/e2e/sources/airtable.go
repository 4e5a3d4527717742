package sources

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"testing"
	"time"
)

// Record is a record in the Airtable fake. Its cells are by field id.
type Record struct {
	ID, Table string
	Cells     Object
	// Modified is long ago unless it is set.
	Modified time.Time
}

// Airtable is a fake of the Web API. It has two empty bases and appMain, whose tblTasks has a
// column for each field of an item and whose tblVendors has none but the title.
type Airtable struct {
	*Server
	Records []*Record

	added int
}

type airtableField struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Type    string `json:"type"`
	Options Object `json:"options,omitempty"`
}

func airtableFields(table string) []airtableField {
	if table == "tblVendors" {
		return []airtableField{{"fldName", "Company", "singleLineText", nil}, {"fldTerms", "Terms", "multilineText", nil}, {"fldPaid", "Paid", "checkbox", nil}}
	}
	return []airtableField{
		{"fldName", "Name", "singleLineText", nil}, {"fldNotes", "Notes", "multilineText", nil},
		{"fldStatus", "Status", "singleSelect", Object{"choices": []Object{{"name": "Todo"}, {"name": "In progress"}, {"name": "Done"}}}},
		{"fldDue", "Due date", "date", nil}, {"fldTags", "Tags", "multipleSelects", Object{"choices": []Object{}}},
		{"fldOwner", "Owner", "singleCollaborator", nil}, {"fldFiles", "Files", "multipleAttachments", nil},
		{"fldCost", "Cost", "number", nil}, {"fldEdited", "Edited", "lastModifiedTime", nil},
	}
}

// NewAirtable starts a fake that holds the seeds as rec1 and up in tblTasks, which Source reads.
func NewAirtable(t testing.TB, seeds ...Seed) *Airtable {
	a := &Airtable{Server: newServer(t, "airtable", "/v0")}
	a.Source.Bases = []string{"appMain/Tasks"}
	a.Unauthorized.Body = Object{"error": Object{"type": "AUTHENTICATION_REQUIRED", "message": "Authentication required"}}
	a.Throttled = Response{Status: http.StatusTooManyRequests, Body: Object{"errors": []Object{{"error": "RATE_LIMIT_REACHED"}}}}
	a.LaterPage = func(r Request) bool { return r.query("offset") != "" }
	for _, seed := range seeds {
		a.Add("tblTasks", Object{"fldName": seed.Title, "fldNotes": seed.Content})
	}
	a.handle("GET /v0/meta/bases", func(r Request) Response {
		return airtablePage(r, "bases", []Object{{"id": "appEmpty1"}, {"id": "appEmpty2"}, {"id": "appMain"}})
	})
	a.handle("GET /v0/meta/bases/{base}/tables", func(r Request) Response {
		tables := []Object{}
		if r.PathValue("base") == "appMain" {
			for _, name := range []string{"Tasks", "Vendors"} {
				tables = append(tables, Object{"id": "tbl" + name, "name": name, "primaryFieldId": "fldName", "fields": airtableFields("tbl" + name)})
			}
		}
		return ok(Object{"tables": tables})
	})
	a.handle("GET /v0/appMain/{table}", a.list)
	a.handle("POST /v0/appMain/{table}", func(r Request) Response { return a.merge(r, a.Add(r.PathValue("table"), Object{})) })
	a.handle("PATCH /v0/appMain/{table}/{id}", a.withRecord(a.merge))
	a.handle("DELETE /v0/appMain/{table}/{id}", a.withRecord(func(_ Request, record *Record) Response {
		a.Records = slices.DeleteFunc(a.Records, func(other *Record) bool { return other == record })
		return ok(Object{"id": record.ID, "deleted": true})
	}))
	return a
}

// Add puts a record with the next id into a table.
func (a *Airtable) Add(table string, cells Object) *Record {
	a.added++
	record := &Record{ID: fmt.Sprintf("rec%d", a.added), Table: table, Cells: cells}
	a.Records = append(a.Records, record)
	return record
}

func (r *Record) json() Object {
	return Object{"id": r.ID, "createdTime": "2030-01-01T00:00:00.000Z", "fields": r.Cells}
}

func airtablePage(r Request, key string, all []Object) Response {
	page, next := paginate(all, r.query("offset"))
	if next == "" {
		return ok(Object{key: page})
	}
	return ok(Object{key: page, "offset": next})
}

func (a *Airtable) list(r Request) Response {
	formula := regexp.MustCompile(`^(?:RECORD_ID\(\)='([\w-]+)'|OR\(IS_AFTER\(LAST_MODIFIED_TIME\(\),'(.+?)'\),IS_AFTER\(CREATED_TIME\(\),'.+'\)\))?$`).FindStringSubmatch(r.query("filterByFormula"))
	if formula == nil || !r.hasOnly("offset", "filterByFormula", "returnFieldsByFieldId") || r.query("returnFieldsByFieldId") != "true" {
		return a.reject(r, "unknown formula or parameter")
	}
	since, _ := time.Parse(time.RFC3339, formula[2])
	var all []Object
	for _, record := range a.Records {
		if !record.Modified.Before(since) && record.Table == r.PathValue("table") && (formula[1] == "" || formula[1] == record.ID) {
			all = append(all, record.json())
		}
	}
	return airtablePage(r, "records", all)
}

func (a *Airtable) withRecord(handler func(Request, *Record) Response) func(Request) Response {
	return func(r Request) Response {
		if i := slices.IndexFunc(a.Records, func(record *Record) bool { return record.ID == r.PathValue("id") }); i >= 0 {
			return handler(r, a.Records[i])
		}
		return Response{Status: http.StatusNotFound, Body: Object{"error": "NOT_FOUND"}}
	}
}

func (a *Airtable) merge(r Request, record *Record) Response {
	var body struct {
		Fields                          Object
		Typecast, ReturnFieldsByFieldID bool
	}
	if err := r.decode(&body); err != nil || !body.ReturnFieldsByFieldID {
		return a.reject(r, "not a record by field id (%v)", err)
	}
	fields := airtableFields(record.Table)
	for id, value := range body.Fields {
		i := slices.IndexFunc(fields, func(f airtableField) bool { return f.ID == id })
		if i < 0 || !fields[i].takes(value, body.Typecast) {
			return a.reject(r, "field %s does not take %v", id, value)
		}
		record.Cells[id] = value
		if list, isList := value.([]any); (isList && len(list) == 0) || value == nil || value == "" || value == false {
			delete(record.Cells, id)
		}
	}
	record.Cells["fldEdited"] = time.Now().Format(time.RFC3339Nano)
	return ok(record.json())
}

func (f airtableField) takes(value any, typecast bool) bool {
	text, isText := value.(string)
	switch f.Type {
	case "singleLineText", "multilineText":
		return isText || value == nil
	case "singleSelect":
		return value == nil || slices.Contains([]string{"Todo", "In progress", "Done"}, text)
	case "date":
		_, err := time.Parse(time.DateOnly, text)
		return value == nil || err == nil
	case "multipleSelects":
		list, isList := value.([]any)
		return isList && (typecast || len(list) == 0)
	case "checkbox":
		return value == true || value == false
	}
	return false
}
