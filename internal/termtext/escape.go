package termtext

import "unicode"

const (
	esc  = '\x1b'
	bell = '\a'
	// maxCount bounds the number in a control sequence.
	maxCount = 1 << 16
)

type state uint8

const (
	inText     state = iota
	inEscape         // after ESC
	inSequence       // after ESC [
	inString         // a title, link or other text for the terminal itself
)

// action is what one character asks of a terminal.
type action uint8

const (
	nothing  action = iota
	show            // the character is text
	control         // the character is a control code, such as CR
	sequence        // the character ends a control sequence and names its function
)

// scanner separates text from ECMA-48 escape codes, a character at a time. It is not
// charmbracelet/x/ansi, whose width tables add over 30 ms to every start.
type scanner struct {
	state state
	count int  // the first number of the current sequence
	more  bool // whether that number has ended
}

func (s *scanner) next(r rune) action {
	switch {
	case r == esc:
		s.state = inEscape
		return nothing
	case r == '\n': // it ends any code, so that a broken one hides no more than a line
	case s.state == inString:
		if r == bell {
			s.state = inText
		}
		return nothing
	case r < ' ' || r > '~': // no part of any code
	case s.state == inEscape:
		s.escape(r)
		return nothing
	case s.state == inSequence:
		return s.parameter(r)
	}
	s.state = inText
	if isControl(r) {
		return control
	}
	return show
}

func (s *scanner) escape(r rune) {
	switch {
	case r == '[':
		*s = scanner{state: inSequence}
	case r == ']' || r == 'P' || r == 'X' || r == '^' || r == '_':
		s.state = inString
	case r >= '0':
		s.state = inText
	}
}

func (s *scanner) parameter(r rune) action {
	switch {
	case r >= '@':
		s.state = inText
		return sequence
	case r >= '0' && r <= '9' && !s.more:
		s.count = min(10*s.count+int(r-'0'), maxCount)
	default:
		s.more = true
	}
	return nothing
}

func isControl(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
