// Package termtext turns what a program wrote for a terminal into plain text.
package termtext

import (
	"strings"
	"unicode/utf8"
)

const (
	// maxRow is the width at which a line wraps, out of the cursor's reach.
	maxRow = 1 << 16
	// maxIndent is how far the cursor may move right past the end of the text.
	maxIndent = 160
)

// Clean returns raw as a terminal would have shown it, in valid UTF-8: colours
// are dropped, and carriage returns, backspaces and codes that move within a
// line or erase it are applied. Text with no control codes is returned as is.
func Clean(raw string) string {
	if utf8.ValidString(raw) && !strings.ContainsFunc(raw, isControl) {
		return raw
	}
	var (
		codes scanner
		s     screen
	)
	s.shown.Grow(len(raw))
	for _, r := range raw {
		switch codes.next(r) {
		case show:
			s.put(r)
		case control:
			s.control(r)
		case sequence:
			s.sequence(r, codes.count)
		case nothing:
		}
	}
	s.commit()
	return s.shown.String()
}

// screen is the finished text and the row that the cursor is on. An erased
// cell holds zero.
type screen struct {
	shown  strings.Builder
	row    []rune
	column int
	// blank is a column before which every cell is erased, so that erasing
	// them again costs nothing.
	blank int
}

func (s *screen) put(r rune) {
	if r == '\n' {
		s.commit()
		s.shown.WriteByte('\n')
		return
	}
	if s.column >= maxRow {
		s.commit()
	}
	for len(s.row) <= s.column {
		s.row = append(s.row, 0)
	}
	s.row[s.column] = r
	s.blank = min(s.blank, s.column)
	s.column++
}

func (s *screen) commit() {
	gap := 0
	for _, r := range s.row {
		if r == 0 {
			gap++
			continue
		}
		for ; gap > 0; gap-- {
			s.shown.WriteByte(' ')
		}
		s.shown.WriteRune(r)
	}
	s.row, s.column, s.blank = s.row[:0], 0, 0
}

func (s *screen) control(r rune) {
	switch r {
	case '\r':
		s.column = 0
	case '\b':
		s.moveTo(s.column - 1)
	}
}

func (s *screen) sequence(function rune, count int) {
	switch function {
	case 'C':
		s.moveTo(s.column + max(count, 1))
	case 'D':
		s.moveTo(s.column - max(count, 1))
	case 'G':
		s.moveTo(count - 1)
	case 'K':
		s.erase(count)
	}
}

func (s *screen) moveTo(column int) {
	s.column = max(0, min(column, max(len(s.row), maxIndent)))
}

func (s *screen) erase(mode int) {
	const toEnd, toStart, whole = 0, 1, 2
	switch mode {
	case toEnd:
		s.row = s.row[:min(s.column, len(s.row))]
	case toStart:
		s.eraseBefore(s.column + 1)
	case whole:
		s.eraseBefore(len(s.row))
	}
}

func (s *screen) eraseBefore(column int) {
	column = min(column, len(s.row))
	if column > s.blank {
		clear(s.row[s.blank:column])
		s.blank = column
	}
}
