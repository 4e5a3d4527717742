package transcript

import "unicode/utf8"

const (
	maxAbridgedString = 1 << 20
	maxAbridged       = 4 << 20
	// cutMark ends a string that was abridged. It is a noncharacter, so no real text ends with it.
	cutMark = "\uffff"
)

// abridger copies a line of JSON with its long strings cut, so that an event which is too long to
// hold can still be decoded. It may be the one that ends the turn.
type abridger struct {
	kept []byte
	// tooLong reports that the line is too long even so, and has been dropped.
	tooLong bool

	inString, cutting bool
	// length is that of the current string, and escape the bytes left of a \n or \u1234.
	length, escape int
}

func (a *abridger) write(p []byte) {
	for i := 0; i < len(p) && !a.tooLong; i++ {
		a.step(p[i])
		if !a.cutting {
			a.kept = append(a.kept, p[i])
		}
		if len(a.kept) > maxAbridged {
			a.kept, a.tooLong = nil, true
		}
	}
}

func (a *abridger) step(c byte) {
	a.length++
	switch {
	case a.escape > 0 && c == 'u':
		a.escape = len("1234")
	case a.escape > 0:
		a.escape--
	case c == '"':
		a.inString, a.cutting, a.length = !a.inString, false, 0
	case a.inString:
		if !a.cutting && a.length > maxAbridgedString && utf8.RuneStart(c) {
			a.kept, a.cutting = append(a.kept, cutMark...), true
		}
		if c == '\\' {
			a.escape = 1
		}
	}
}
