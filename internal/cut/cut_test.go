package cut

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEveryLimitKeepsWholeCharacters(t *testing.T) {
	const text = "a語é🙂b"
	for limit := -1; limit <= len(text)+1; limit++ {
		for name, got := range map[string]string{"Head": Head(text, limit), "Tail": Tail(text, limit)} {
			tooShort := len(got) <= min(limit, len(text))-utf8.UTFMax
			if !utf8.ValidString(got) || len(got) > max(0, limit) || tooShort || !strings.Contains(text, got) {
				t.Errorf("%s(%d) = %q", name, limit, got)
			}
		}
	}
}

func TestACutIsMarked(t *testing.T) {
	for got, want := range map[string]string{
		Line("a\n  b", 10): "a b", Line("one two 語", 9): "one two …", Middle("abcdefgh", 4): "ab\n[...]\ngh", Middle("abcd", 4): "abcd",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
