package textfile

import (
	"slices"
	"strings"
)

// Lines splits text after each LF, CRLF or CR. Joined, the lines are the text.
func Lines(text string) []string {
	var lines []string
	for text != "" {
		end := strings.IndexAny(text, "\r\n") + 1
		if end == 0 {
			end = len(text)
		} else if strings.HasPrefix(text[end-1:], "\r\n") {
			end++
		}
		lines, text = append(lines, text[:end]), text[end:]
	}
	return lines
}

// LineEnd returns the first line end in text, or LF if it has none.
func LineEnd(text string) string {
	at := strings.IndexAny(text, "\r\n")
	switch {
	case at < 0:
		return "\n"
	case strings.HasPrefix(text[at:], "\r\n"):
		return "\r\n"
	}
	return text[at : at+1]
}

// UnixLines returns text with every line end as LF.
func UnixLines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// IsFence reports whether a line opens or closes a markdown code fence, which text that was copied
// from a chat often keeps.
func IsFence(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")
}

// FrontMatter returns the indexes of the two lines of dashes around the front matter that starts a
// text. start is -1 if there is none, and end is -1 if it is never closed.
func FrontMatter(lines []string) (start, end int) {
	start = slices.IndexFunc(lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if start < 0 {
		return -1, -1
	}
	dashes := strings.TrimSpace(lines[start])
	if len(dashes) < 3 || strings.Trim(dashes, "-") != "" {
		return -1, -1
	}
	indent, _, _ := strings.Cut(lines[start], "-")
	for end = start + 1; end < len(lines); end++ {
		line := strings.TrimPrefix(lines[end], indent)
		if strings.HasPrefix(line, "---") && strings.Trim(strings.TrimSpace(line), "-") == "" {
			return start, end
		}
	}
	return start, -1
}
