package termtext

import (
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// NewStream returns a writer that passes its text to emit as it arrives, in
// whole characters and without control codes, even those split across writes.
// Text that was emitted cannot be taken back, so cursor movements are dropped.
func NewStream(emit func(string)) io.Writer { return &stream{emit: emit} }

type stream struct {
	emit    func(string)
	codes   scanner
	partial []byte // the start of a character
}

func (s *stream) Write(p []byte) (int, error) {
	if len(s.partial) == 0 && s.codes.state == inText && isPlainASCII(p) {
		s.emit(string(p))
		return len(p), nil
	}
	data := p
	if len(s.partial) > 0 {
		data = slices.Concat(s.partial, p)
	}
	var text strings.Builder
	text.Grow(len(data))
	for utf8.FullRune(data) {
		r, size := utf8.DecodeRune(data)
		data = data[size:]
		if s.codes.next(r) == show {
			text.WriteRune(r)
		}
	}
	s.partial = append([]byte(nil), data...)
	if text.Len() > 0 {
		s.emit(text.String())
	}
	return len(p), nil
}

func isPlainASCII(p []byte) bool {
	for _, c := range p {
		printable := c >= ' ' && c <= '~'
		if !printable && c != '\n' && c != '\t' {
			return false
		}
	}
	return len(p) > 0
}
