package hosted

import (
	"bytes"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

func openAirtable(fake *sources.Airtable) *airtable {
	return sources.Must(newAirtable(fake.Source, 0))
}

func TestAirtableConformance(t *testing.T) {
	sources.Run(t, sources.Harness{
		Open: func(t *testing.T, seeds []sources.Seed) source.Source {
			return openAirtable(sources.NewAirtable(t, seeds...))
		},
		MissingID: "appMain/tblTasks/rec99",
	})
}

func TestMapsCellsOfEveryShape(t *testing.T) {
	fake := sources.NewAirtable(t)
	fake.Add("tblTasks", sources.Object{
		"fldName": "Renew", "fldStatus": "Todo", "fldDue": "2031-01-02", "fldTags": []string{"ops", "legal"}, "fldCost": 12.5,
		"fldOwner": sources.Object{"id": "usr1", "name": "On call"}, "fldFiles": []sources.Object{{"filename": "a.pdf", "size": 1}, {"filename": "b.pdf"}},
	})
	want := source.Item{
		ID: "appMain/tblTasks/rec1", Project: "appMain/tblTasks", ProjectName: "Tasks", Title: "Renew", Status: "Todo", DueDate: "2031-01-02",
		Tags: []string{"ops", "legal"}, Extra: "Owner: On call\nFiles: a.pdf, b.pdf\nCost: 12.5", URL: "https://airtable.com/appMain/tblTasks/rec1",
	}
	if diff := cmp.Diff(want, sources.Must(openAirtable(fake).Get(t.Context(), want.ID))); diff != "" {
		t.Error(diff)
	}
}

func TestAirtableScope(t *testing.T) {
	fake := sources.NewAirtable(t, sources.Seed{Title: "Task"})
	fake.Add("tblVendors", sources.Object{"fldName": "Vendor"})
	sources.WantTitles(t, openAirtable(fake), "Task")
	sources.WantUnreachable(t, openAirtable(fake), "appMain/tblVendors/rec2", "appMain/tblTasks/rec2", "appMain/tblTasks/x'&TRUE()&'", "appMain/tblTasks/..")

	fake.Source.Bases = nil
	sources.WantTitles(t, openAirtable(fake), "Task", "Vendor")
	_, err := openAirtable(fake).Create(t.Context(), source.Draft{Title: "Where?"})
	sources.WantError(t, err, "appMain/tblTasks (Tasks), appMain/tblVendors (Vendors)")

	fake.Source.Bases = []string{"appMain/Tsaks"}
	sources.WantError(t, openAirtable(fake).List(t.Context(), nil), `no table "Tsaks"`)
}

func TestAirtableNamedColumns(t *testing.T) {
	fake := sources.NewAirtable(t)
	record := fake.Add("tblVendors", sources.Object{"fldName": "Acme"})
	fake.Source.Bases = []string{"https://airtable.com/appMain/tblVendors/viwAll?blocks=hide"}
	const id = "appMain/tblVendors/rec1"
	fake.WantRefusal(openAirtable(fake), id, source.Patch{Title: new("New"), Append: "Net 30."}, "fields.content")

	fake.Source.Fields = config.Fields{Content: "Trems"}
	sources.WantError(t, openAirtable(fake).List(t.Context(), nil), `no table has a column "Trems"`)

	fake.Source.Fields = config.Fields{Content: " terms", Status: "Paid"}
	undo := sources.Update(t, openAirtable(fake), id, source.Patch{Append: "Net 30.", Status: new("done")})
	if record.Cells["fldTerms"] != "Net 30." || record.Cells["fldPaid"] != true {
		t.Errorf("cells = %v", record.Cells)
	}
	if undo(); record.Cells["fldTerms"] != nil || record.Cells["fldPaid"] != nil {
		t.Errorf("after the undo, cells = %v", record.Cells)
	}
}

func TestRefusesValuesThatDoNotFit(t *testing.T) {
	fake := sources.NewAirtable(t, sources.Seed{Title: "Task"})
	fake.WantRefusal(openAirtable(fake), "appMain/tblTasks/rec1", source.Patch{Status: new("Blocked"), Tags: &[]string{"x"}}, "Todo, In progress, Done")
	fake.WantRefusal(openAirtable(fake), "appMain/tblTasks/rec1", source.Patch{DueDate: new("2031-01-02T03:04:05Z")}, "no time of day")
}

func TestAnotherCellCountsAsAnEdit(t *testing.T) {
	fake := sources.NewAirtable(t)
	src := openAirtable(fake)
	created := sources.Must(src.Create(t.Context(), source.Draft{Title: "New"}))
	fake.Do(func() { fake.Records[0].Cells["fldCost"] = 3 })
	if bytes.Equal(created.Image, sources.Must(src.Snapshot(t.Context(), created.Item.ID)).Image) {
		t.Error("undoing the create would delete a cell that was filled in later")
	}
}

func TestBasesAsPeopleWriteThem(t *testing.T) {
	src := sources.Must(newAirtable(config.Source{Bases: []string{" appA ", "appB/In / out", "https://airtable.com/appC"}}, 0))
	if !slices.Equal(src.wanted, []selection{{"appA", ""}, {"appB", "In / out"}, {"appC", ""}}) || airtableURL != "https://api.airtable.com/v0" {
		t.Errorf("wanted = %q at %s", src.wanted, airtableURL)
	}
	_, err := newAirtable(config.Source{Bases: []string{"Roadmap"}}, 0)
	sources.WantError(t, err, "app...")
}
