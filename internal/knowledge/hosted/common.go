package hosted

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// pageSize is the most that GitHub and Notion list at once.
const pageSize = 100

// notFound returns the error for an id that names nothing, or nothing that the source may read.
func notFound(id string) error { return fmt.Errorf("%q: %w", id, source.ErrNotFound) }

// orNotFound turns the service's 404 or 410 into NotFound, and returns any other error as it is.
func orNotFound(id string, err error) error {
	if httpapi.HasStatus(err, http.StatusNotFound, http.StatusGone) {
		return notFound(id)
	}
	return err
}

// unsupported returns the error for a write that is refused before anything is sent.
func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", source.ErrUnsupported, fmt.Sprintf(format, args...))
}

// chooseProject returns the index of the project with the wanted id or name, or of the only project if
// none is wanted.
func chooseProject(projects []source.Project, wanted string) (int, error) {
	if wanted == "" && len(projects) == 1 {
		return 0, nil
	}
	var choices []string
	var named []int
	for i, project := range projects {
		if strings.EqualFold(project.ID, wanted) {
			return i, nil
		}
		if wanted != "" && strings.EqualFold(project.Name, wanted) {
			named = append(named, i)
		}
		choices = append(choices, strings.TrimSuffix(project.ID+" ("+project.Name+")", " ()"))
	}
	if len(named) == 1 {
		return named[0], nil
	}
	list := cmp.Or(strings.Join(choices, ", "), "none")
	if wanted == "" || len(named) > 1 {
		return 0, fmt.Errorf("name a project by its id; the choices are: %s", list)
	}
	return 0, fmt.Errorf("project %q: %w; the choices are: %s", wanted, source.ErrNotFound, list)
}

// searchWords returns the first words of a query, as many as fit a service's search. They hold only
// letters, marks and digits, so none can close a quotation or form an operator.
func searchWords(query string) []string {
	const maxWords, maxBytes = 12, 200
	var words []string
	size := 0
	for word := range strings.FieldsFuncSeq(query, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.N) }) {
		size += len(word)
		if size > maxBytes || len(words) == maxWords {
			break
		}
		words = append(words, word)
	}
	return words
}

// setContent gives the item its content, cut and marked Partial if it is past the limit.
func setContent(item *source.Item, content string) {
	item.Content, item.Partial = cut.Head(content, source.MaxContent), len(content) > source.MaxContent
}

// draftPatch returns the patch that takes an empty item to the draft.
func draftPatch(draft source.Draft) source.Patch {
	patch := source.Patch{Title: &draft.Title}
	if draft.Content != "" {
		patch.Content = &draft.Content
	}
	if len(draft.Tags) > 0 {
		patch.Tags = &draft.Tags
	}
	if draft.DueDate != "" {
		patch.DueDate = &draft.DueDate
	}
	return patch
}
