package transcript

import (
	"bytes"
	"slices"
)

// MaxLine is the longest event that is decoded whole. It holds the largest prompt, which some CLIs echo.
const MaxLine = 8 << 20

// Splitter is a writer that passes on each line that may be a JSON object whole, and all else as
// it comes, so that no line is ever held beyond [MaxLine].
type Splitter struct {
	// Event reports whether it understood the line, which it must not keep.
	Event func(line []byte) bool
	Other func(text []byte)

	held []byte
	// passing reports that the current line is not being held: it is no event, or too long.
	passing bool
	// overlong makes a shorter copy of a line that is too long.
	overlong *abridger
}

func (s *Splitter) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		complete := part[len(part)-1] == '\n'
		switch {
		case s.passing:
		case len(s.held) == 0 && part[0] != '{':
			s.passing = true
		case len(s.held)+len(part) > MaxLine:
			s.passing = true
			s.overlong = &abridger{}
			s.pass(s.held)
			s.held = nil
		}
		switch {
		case s.passing:
			s.pass(part)
		case complete && len(s.held) == 0:
			s.line(part)
		default:
			s.hold(part)
		}
		if complete {
			s.Flush()
		}
	}
	return len(p), nil
}

func (s *Splitter) hold(part []byte) {
	// A line this long gets all its room at once, rather than by a series of copies.
	if len(s.held) > MaxLine/8 {
		s.held = slices.Grow(s.held, MaxLine-len(s.held))
	}
	s.held = append(s.held, part...)
}

func (s *Splitter) pass(part []byte) {
	s.Other(part)
	if s.overlong != nil {
		s.overlong.write(part)
	}
}

// Flush ends the current line, which need not have a newline.
func (s *Splitter) Flush() {
	held, overlong := s.held, s.overlong
	s.held, s.passing, s.overlong = nil, false, nil
	if len(held) > 0 {
		s.line(held)
	}
	if overlong != nil && !overlong.tooLong {
		s.Event(overlong.kept)
	}
}

func (s *Splitter) line(line []byte) {
	if !s.Event(line) {
		s.Other(line)
	}
}
