package hosted

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// record has its cells by field id. Empty cells and unticked boxes are absent.
type record struct {
	ID    string          `json:"id"`
	Cells map[string]cell `json:"fields"`
}

// cell is the text of each value in a cell of any type.
type cell []string

func (c *cell) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case 'n':
		return nil
	case '"':
		*c = cell{""}
		return json.Unmarshal(data, &(*c)[0])
	case '[':
		var values []cell
		err := json.Unmarshal(data, &values)
		*c = slices.Concat(values...)
		return err
	case '{':
		// A collaborator, an attachment, a barcode or generated text.
		var value struct{ Name, Filename, Text, Value cell }
		err := json.Unmarshal(data, &value)
		*c = slices.Concat(value.Name, value.Filename, value.Text, value.Value)
		return err
	}
	*c = cell{string(data)}
	return nil
}

func (c cell) String() string { return strings.Join(c, ", ") }

func (t table) item(r record) source.Item {
	project := t.project()
	item := source.Item{
		ID: project.ID + "/" + r.ID, Project: project.ID, ProjectName: project.Name,
		Title: r.Cells[t.title.ID].String(), Content: r.Cells[t.content.ID].String(), Extra: t.rest(r, true),
		Tags: r.Cells[t.tags.ID], Status: r.Cells[t.status.ID].String(), DueDate: r.Cells[t.due.ID].String(),
		URL: "https://airtable.com/" + project.ID + "/" + r.ID,
	}
	if t.status.Type == "checkbox" {
		item.Status = checkboxStatus(item.Status == "true")
	}
	return item
}

// rest lists the cells that map to no field of an item.
func (t table) rest(r record, withComputed bool) string {
	var lines []string
	for _, f := range t.Fields {
		mapped := slices.Contains([]string{t.title.ID, t.content.ID, t.status.ID, t.due.ID, t.tags.ID}, f.ID)
		if value, filled := r.Cells[f.ID]; filled && !mapped && (withComputed || !f.computed()) {
			lines = append(lines, f.Name+": "+cmp.Or(value.String(), "(not text)"))
		}
	}
	return strings.Join(lines, "\n")
}

func (t table) snapshot(r record) (source.Snapshot, error) {
	return snapshotOf(t.item(r), t.rest(r, false))
}
