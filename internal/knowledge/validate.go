package knowledge

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/graph"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
)

const (
	maxField = 1000
	maxTags  = 100
)

func tidyDraft(d source.Draft) (source.Draft, error) {
	p, err := tidyPatch(source.Patch{Title: &d.Title, Content: &d.Content, Tags: &d.Tags, DueDate: &d.DueDate})
	return source.Draft{Project: d.Project, Title: *p.Title, Content: d.Content, Tags: *p.Tags, DueDate: *p.DueDate}, err
}

// tidyPatch makes one line of every field but the content, and refuses what no source could hold.
func tidyPatch(p source.Patch) (source.Patch, error) {
	if p == (source.Patch{}) {
		return p, errors.New("there is nothing to change; give a title, content, append, prepend, tags, a due date or a status")
	}
	var fields []string
	for _, field := range []**string{&p.Title, &p.Status, &p.DueDate} {
		if *field != nil {
			*field = new(words.OneLine(**field))
			fields = append(fields, **field)
		}
	}
	if p.Tags != nil {
		if len(*p.Tags) > maxTags {
			return p, fmt.Errorf("there are more than %d tags", maxTags)
		}
		p.Tags = new(tidyTags(*p.Tags))
		fields = append(fields, *p.Tags...)
	}
	switch content := p.NewContent(""); {
	case p.Title != nil && *p.Title == "":
		return p, errors.New("the title is empty")
	case slices.ContainsFunc(fields, func(field string) bool { return utf8.RuneCountInString(field) > maxField }):
		return p, fmt.Errorf("a title, status or tag is longer than %d characters; put long text in the content", maxField)
	case len(content) > source.MaxContent:
		return p, fmt.Errorf("the content is over the limit of %d MiB", source.MaxContent>>20)
	case slices.ContainsFunc(append(fields, content), func(text string) bool { return !utf8.ValidString(text) || strings.ContainsRune(text, 0) }):
		return p, errors.New("the text is binary or not UTF-8")
	case p.DueDate != nil:
		if _, err := graph.ParseTime(*p.DueDate); err != nil {
			return p, fmt.Errorf("due date: %w", err)
		}
	}
	return p, nil
}

func tidyTags(tags []string) []string {
	tidy := []string{}
	for _, tag := range tags {
		tag = words.OneLine(strings.TrimLeft(tag, "# \t"))
		if tag != "" && !slices.Contains(tidy, tag) {
			tidy = append(tidy, tag)
		}
	}
	return tidy
}
