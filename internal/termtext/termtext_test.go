package termtext

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestClean(t *testing.T) {
	for name, c := range map[string]struct{ raw, want string }{
		"plain":            {"a\tb  \n\n日本語 ", "a\tb  \n\n日本語 "},
		"colour":           {"\x1b[1;38;5;9mred\x1b[0m\x1b(B!", "red!"},
		"CRLF":             {"a\r\nb\r\r\n", "a\nb\n"},
		"progress":         {"10%\r100%\ndone", "100%\ndone"},
		"short overwrite":  {"héllo\rJ", "Jéllo"},
		"overstrike":       {"N\bNA\bA _\bx", "NA x"},
		"rewrapped word":   {"say abc\x1b[3D\x1b[K\nabcdef", "say \nabcdef"},
		"spinner":          {"\x1b[?25l⠙ \x1b[?25h\x1b[2K\x1b[1GError: no", "Error: no"},
		"erase to start":   {"abcd\x1b[3D\x1b[1K", "  cd"},
		"cursor right":     {"a\x1b[2Cb", "a  b"},
		"link":             {"\x1b]8;;https://example.com\x1b\\text\x1b]8;;\a.", "text."},
		"unfinished title": {"\x1b]0;title\nnext", "\nnext"},
		"cut-off code":     {"text\x1b[3", "text"},
		"invalid bytes":    {"a\xffb\xe6\x97", "a\uFFFDb\uFFFD\uFFFD"},
		"left of the edge": {"ab\x1b[99999999999999999999Dc\b\b\bd", "db"},
		"very long line":   {"\x1b[m" + strings.Repeat("x", 3*maxRow), strings.Repeat("x", 3*maxRow)},
	} {
		if got := Clean(c.raw); got != c.want {
			t.Errorf("%s: got %.80q, want %.80q", name, got, c.want)
		}
	}
}

func streamed(raw string, size int) string {
	var got strings.Builder
	w := NewStream(func(text string) { got.WriteString(text) })
	for chunk := range slices.Chunk([]byte(raw), size) {
		_, _ = w.Write(chunk)
	}
	return got.String()
}

func TestStreamJoinsWhatWritesSplit(t *testing.T) {
	const raw = "\x1b[32mcafé\x1b[0m 日本\x1b]0;title\a 🙂\r\n"
	for size := 1; size <= len(raw); size++ {
		if got := streamed(raw, size); got != "café 日本 🙂\n" {
			t.Errorf("in writes of %d: %q", size, got)
		}
	}
}

func TestAnyInputGivesPlainText(t *testing.T) {
	pieces := []string{"\x1b", "[", "]", "1", "2", ";", "K", "C", "D", "G", "m", "\r", "\n", "\b", "\a", "\x00", "é", "\xe6", "\u009b", " "}
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		var raw string
		for range 24 {
			raw += pieces[random.IntN(len(pieces))]
		}
		for _, got := range []string{Clean(raw), streamed(raw, 3)} {
			if !utf8.ValidString(got) || strings.ContainsFunc(got, isControl) {
				t.Fatalf("%q gave %q", raw, got)
			}
		}
	}
}

func TestLinesNeverSplitsACharacter(t *testing.T) {
	raw := "short\n" + strings.Repeat("🙂語", maxRow) + "\nlast"
	for _, size := range []int{1, 5, 4096, len(raw)} {
		var got strings.Builder
		lines := Lines{Emit: func(text string) { got.WriteString(AsWritten(text)) }}
		for chunk := range slices.Chunk([]byte(raw), size) {
			_, _ = lines.Write(chunk)
		}
		lines.Flush()
		if got.String() != raw {
			t.Errorf("in writes of %d, the text changed", size)
		}
	}
}
