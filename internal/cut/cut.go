// Package cut shortens UTF-8 text without splitting a character. Limits are in bytes.
package cut

import (
	"strings"
	"unicode/utf8"
)

// Head returns the longest start of text that is within limit.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := max(0, limit)
	for end > 0 && limit-end < utf8.UTFMax-1 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end]
}

// Tail returns the longest end of text that is within limit and starts at a character.
func Tail(text string, limit int) string {
	text = text[len(text)-min(len(text), max(0, limit)):]
	for range utf8.UTFMax - 1 {
		if text == "" || utf8.RuneStart(text[0]) {
			break
		}
		text = text[1:]
	}
	return text
}

// Ellipsis ends a text that [Line] or [Marked] has shortened.
const Ellipsis = "…"

// Marked returns text if it is within limit, and otherwise a copy of its start with an [Ellipsis].
func Marked(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Head(text, limit) + Ellipsis
}

// Line is [Marked], with each run of white space made one space.
func Line(text string, limit int) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(Marked(text, limit), "")), " ")
}

// Gap stands for what [Middle] has left out.
const Gap = "\n[...]\n"

// Middle returns text if it is within limit, and otherwise its two ends around a [Gap].
func Middle(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Head(text, limit/2) + Gap + Tail(text, limit/2)
}
