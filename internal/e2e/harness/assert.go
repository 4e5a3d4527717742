package harness

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Equal checks that got is want, and shows the difference if not.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Contains checks that text has each of the phrases.
func Contains(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%.200q is missing from:\n%.2000s", phrase, text)
		}
	}
}

// Lacks checks that text has none of the phrases.
func Lacks(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Errorf("%q is in:\n%.2000s", phrase, text)
		}
	}
}

// JSON returns a value's encoding.
func JSON(t testing.TB, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	check(t, err)
	return data
}
