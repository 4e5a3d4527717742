package termtext

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

var (
	controlSequence = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\(B`) })
	redrawSequence  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[\d*[CDGK]`) })
)

// AsWritten returns raw in valid UTF-8, without the codes for colours and cursor movement. Unlike
// [Clean] it hides no text, so it suits output that is data, such as a diff.
func AsWritten(raw string) string {
	if strings.IndexByte(raw, esc) >= 0 {
		raw = controlSequence().ReplaceAllLiteralString(raw, "")
	}
	return strings.ToValidUTF8(raw, string(utf8.RuneError))
}

// Escaped returns raw with each byte that is not part of UTF-8 written as \xNN.
func Escaped(raw string) string {
	if utf8.ValidString(raw) {
		return raw
	}
	const digits = "0123456789abcdef"
	var text strings.Builder
	for raw != "" {
		r, size := utf8.DecodeRuneInString(raw)
		if r == utf8.RuneError && size == 1 {
			text.Write([]byte{'\\', 'x', digits[raw[0]>>4], digits[raw[0]&0xf]})
		} else {
			text.WriteString(raw[:size])
		}
		raw = raw[size:]
	}
	return text.String()
}

// AsMeant suits a program that writes for a person. It is [Clean] for a line that redraws itself
// with cursor codes, as a spinner does, and [AsWritten] for any other, with CRLF read as LF.
func AsMeant(raw string) string {
	raw = strings.ReplaceAll(raw, "\r\n", "\n")
	if strings.IndexByte(raw, esc) < 0 {
		return AsWritten(raw)
	}
	var text strings.Builder
	for line := range strings.Lines(raw) {
		if redrawSequence().MatchString(line) {
			text.WriteString(Clean(line))
		} else {
			text.WriteString(AsWritten(line))
		}
	}
	return text.String()
}

// Visible returns text with a symbol in place of each control character, such as ␍ for a carriage
// return. A terminal then shows all of it and acts on none of it.
func Visible(text string) string {
	const controlPictures = 0x2400
	return strings.Map(func(r rune) rune {
		switch {
		case !isControl(r):
			return r
		case r < ' ':
			return controlPictures + r
		}
		return utf8.RuneError
	}, text)
}

// Lines is a writer that passes its input on in whole lines, several at a time. Only a line
// longer than 64 KiB is split, and then between characters.
type Lines struct {
	Emit func(lines string)
	held []byte
}

func (l *Lines) Write(p []byte) (int, error) {
	l.held = append(l.held, p...)
	end := 0
	if last := bytes.LastIndexByte(p, '\n'); last >= 0 {
		end = len(l.held) - len(p) + last + 1
	} else if len(l.held) > maxRow {
		_, size := utf8.DecodeLastRune(l.held)
		end = len(l.held) - size
		for end > len(l.held)-utf8.UTFMax && !utf8.RuneStart(l.held[end]) {
			end--
		}
	}
	l.pass(end)
	return len(p), nil
}

// Flush passes on a last line that has no newline.
func (l *Lines) Flush() { l.pass(len(l.held)) }

func (l *Lines) pass(end int) {
	if end > 0 {
		l.Emit(string(l.held[:end]))
		l.held = l.held[:copy(l.held, l.held[end:])]
	}
}
