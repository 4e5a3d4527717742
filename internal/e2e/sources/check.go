package sources

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// Must returns the value of a call that is not expected to fail.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// WantError checks that there is an error, that it has the phrases, and that it holds none of the
// fakes' secrets.
func WantError(t testing.TB, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", phrases)
	}
	if text := err.Error(); !containsAll(text, phrases) || strings.Contains(text, "s3cret") {
		t.Errorf("error %q, want one with %q and no secret", text, phrases)
	}
}

// WantTitles checks the titles of a source's listing, in order.
func WantTitles(t *testing.T, src source.Source, want ...string) {
	t.Helper()
	var titles []string
	for _, item := range List(t, src) {
		titles = append(titles, item.Title)
	}
	if !slices.Equal(titles, want) {
		t.Errorf("listed %q, want %q", titles, want)
	}
}

// WantUnreachable checks that the ids can be neither read nor written.
func WantUnreachable(t testing.TB, src source.Source, ids ...string) {
	t.Helper()
	for _, id := range ids {
		_, getErr := src.Get(t.Context(), id)
		_, linkErr := src.Link(t.Context(), id)
		errs := []error{getErr, linkErr}
		if writer, writes := src.(source.Writer); writes {
			_, err := writer.Snapshot(t.Context(), id)
			errs = append(errs, err)
		}
		if slices.ContainsFunc(errs, func(err error) bool { return !errors.Is(err, source.ErrNotFound) }) {
			t.Errorf("%q gave %v, want ErrNotFound from each", id, errs)
		}
	}
}

// Update patches an item as the knowledge layer does, and returns the function that undoes that.
func Update(t testing.TB, writer source.Writer, id string, patch source.Patch) (undo func()) {
	t.Helper()
	before := Must(writer.Snapshot(t.Context(), id))
	after, err := writer.Update(t.Context(), before, patch)
	if err != nil {
		t.Fatalf("Update: %v", err)
	}
	return func() {
		t.Helper()
		if err := writer.Restore(t.Context(), after, before); err != nil {
			t.Fatalf("Restore: %v", err)
		}
	}
}

// WantRefusal checks that a patch fails with the phrase, and that the server got only reads.
func (s *Server) WantRefusal(writer source.Writer, id string, patch source.Patch, phrase string) {
	s.t.Helper()
	before := Must(writer.Snapshot(s.t.Context(), id))
	sent := len(s.Requests("P"))
	_, err := writer.Update(s.t.Context(), before, patch)
	WantError(s.t, err, phrase)
	if writes := s.Requests("P")[sent:]; len(writes) > 0 {
		s.t.Errorf("the refused patch sent %s %s", writes[0].URL, writes[0].Body)
	}
}
