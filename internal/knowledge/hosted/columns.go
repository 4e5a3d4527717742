package hosted

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// tableColumn is a column of a table, with the service's name for its type.
type tableColumn struct{ Name, Type string }

// columnRole is a field of an item that a column can stand for.
type columnRole string

// The roles, named as under "fields" in the config.
const (
	roleContent columnRole = "content"
	roleStatus  columnRole = "status"
	roleDueDate columnRole = "dueDate"
	roleTags    columnRole = "tags"
)

func (r columnRole) usualNames() []string {
	switch r {
	case roleContent:
		return []string{"Content", "Notes", "Description", "Body", "Details"}
	case roleStatus:
		return []string{"Status", "State", "Done", "Completed"}
	case roleDueDate:
		return []string{"Due", "Due date", "Deadline"}
	default:
		return []string{"Tags", "Labels"}
	}
}

// Find returns the column of one of the types that has the configured name, or else a name usual
// for the role. It returns the zero Column if there is none.
func (r columnRole) Find(columns []tableColumn, configured string, types ...string) tableColumn {
	names := r.usualNames()
	if configured != "" {
		names = []string{configured}
	}
	for _, name := range names {
		for _, column := range columns {
			if sameName(column.Name, name) && slices.Contains(types, column.Type) {
				return column
			}
		}
	}
	return tableColumn{}
}

// Missing returns the error for a write to a table that has no column in the role.
func (r columnRole) Missing() error {
	return unsupported("there is no column for %s here; add one named %q, or name one of a fitting type in fields.%[1]s", r, r.usualNames()[0])
}

// checkColumnNames reports a name under "fields" in the config that none of the columns has.
func checkColumnNames(fields config.Fields, columns []string) error {
	for _, name := range []string{fields.Title, fields.Content, fields.Status, fields.DueDate, fields.Tags} {
		if name != "" && !slices.ContainsFunc(columns, func(column string) bool { return sameName(column, name) }) {
			return fmt.Errorf(`"fields" in the config: no table has a column %q%s`, name, suggest.DidYouMean(name, columns))
		}
	}
	return nil
}

func sameName(a, b string) bool { return strings.EqualFold(strings.TrimSpace(a), strings.TrimSpace(b)) }

// statusOption returns the option of a status column that the status means.
func statusOption(options []string, status string) (string, error) {
	if slices.Contains(options, status) {
		return status, nil
	}
	names := []string{status}
	switch strings.ToLower(status) {
	case source.StatusOpen:
		names = append(names, "Todo", "To do", "To-do", "Not started", "Backlog")
	case source.StatusDone:
		names = append(names, "Complete", "Completed", "Closed")
	}
	for _, name := range names {
		if i := slices.IndexFunc(options, func(option string) bool { return sameName(option, name) }); i >= 0 {
			return options[i], nil
		}
	}
	return "", unsupported("the status %q; use one of: %s", status, strings.Join(options, ", "))
}

// isChecked reads a status as the state of a checkbox.
func isChecked(status string) (bool, error) {
	option, err := statusOption([]string{source.StatusOpen, source.StatusDone}, status)
	return option == source.StatusDone, err
}

// checkboxStatus is the inverse of Checked.
func checkboxStatus(checked bool) string {
	if checked {
		return source.StatusDone
	}
	return source.StatusOpen
}
