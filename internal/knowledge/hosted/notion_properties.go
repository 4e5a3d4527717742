package hosted

import (
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// maxRun is how many characters go into one run of text. Notion takes 2,000 UTF-16 units.
const maxRun = 1000

type dataSource struct {
	ID         string                  `json:"id"`
	Title      richText                `json:"title"`
	Properties map[string]columnSchema `json:"properties"`
}

type columnSchema struct {
	Type   string  `json:"type"`
	Select choices `json:"select"`
	Status choices `json:"status"`
}

type choices struct {
	Options []struct {
		ID   string `json:"id"`
		Name string `json:"name"`
	} `json:"options"`
	// Groups sorts the options of a status column into to-do, in progress and complete.
	Groups []struct {
		OptionIDs []string `json:"option_ids"`
	} `json:"groups"`
}

// option returns the option that a status means: by its name, or else by its group.
func (c choices) option(status string) (string, error) {
	var names, group []string
	if len(c.Groups) > 0 && strings.EqualFold(status, source.StatusOpen) {
		group = c.Groups[0].OptionIDs
	} else if len(c.Groups) > 0 && strings.EqualFold(status, source.StatusDone) {
		group = c.Groups[len(c.Groups)-1].OptionIDs
	}
	byGroup := ""
	for _, option := range c.Options {
		names = append(names, option.Name)
		if len(group) > 0 && option.ID == group[0] {
			byGroup = option.Name
		}
	}
	name, err := statusOption(names, status)
	if err != nil && byGroup != "" {
		return byGroup, nil
	}
	return name, err
}

// propertyEdits has, by column name, an object whose one key is the column's type.
type propertyEdits map[string]map[string]any

func (e propertyEdits) set(role columnRole, column tableColumn, value any) error {
	if column.Type == "" {
		return role.Missing()
	}
	e[column.Name] = map[string]any{column.Type: value}
	return nil
}

type textRun struct {
	Text struct {
		Content string `json:"content"`
	} `json:"text"`
}

func textRuns(text string) []textRun {
	runs := []textRun{}
	for chunk := range slices.Chunk([]rune(text), maxRun) {
		var run textRun
		run.Text.Content = string(chunk)
		runs = append(runs, run)
	}
	return runs
}

// editProperties translates all of a patch but its content. It needs the status column's schema
// only if the patch sets a status.
func editProperties(current notionPage, r roles, status columnSchema, patch source.Patch) (edits propertyEdits, err error) {
	edits = propertyEdits{}
	if patch.Title != nil {
		if !current.value(r.title).Title.plain() {
			return nil, unsupported("the title has formatting, a link or a mention, which a new one would lose; change it in Notion")
		}
		edits[r.title.Name] = map[string]any{"title": textRuns(*patch.Title)}
	}
	if patch.Tags != nil {
		tags := []named{}
		for _, tag := range *patch.Tags {
			tags = append(tags, named{tag})
		}
		err = edits.set(roleTags, r.tags, tags)
	}
	if err == nil && patch.DueDate != nil {
		if current.value(r.due).Date.End != "" {
			return nil, unsupported("%q is a range of dates, which one date would lose; change it in Notion", r.due.Name)
		}
		var due *notionDate
		if *patch.DueDate != "" {
			due = &notionDate{Start: *patch.DueDate}
		}
		err = edits.set(roleDueDate, r.due, due)
	}
	if err == nil && patch.Status != nil {
		var value any
		value, err = status.value(*patch.Status)
		if err == nil {
			err = edits.set(roleStatus, r.status, value)
		}
	}
	return edits, err
}

func (c columnSchema) value(status string) (any, error) {
	options := c.Select
	switch {
	case c.Type == "checkbox":
		return isChecked(status)
	case c.Type == "" || status == "":
		return nil, nil
	case c.Type == "status":
		options = c.Status
	}
	name, err := options.option(status)
	return named{name}, err
}
