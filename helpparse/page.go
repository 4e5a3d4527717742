package helpparse

import (
	"slices"
	"strings"
)

// longFlagShift is how far a layout may indent a flag that has no short name, to line it up
// with the long names of the others.
const longFlagShift = 6

// page is a help page cut into its parts.
type page struct {
	usage    [][]string // the lines of each form
	sections []*section
	manual   bool // it is a formatted manual page
	further  bool // it adds to another page
	width    int  // the column at which descriptions are cut even inside a word, or 0
}

// entry is a line with the deeper lines that belong to it: a flag, a row of a table or prose.
type entry struct {
	line
	body   []line
	flag   bool
	apart  bool // a blank line or a heading comes before it
	inline int  // the column of a description on the first line, or 0
	margin int  // the leftmost column of the description so far, or 0
	long   int  // the column of the first long name
}

// splitter walks the lines once and builds a page.
type splitter struct {
	page
	lines   []line
	section *section
	open    *entry // the entry that may still grow
	apart   bool
	tagged  bool // the page gives types in tags; such a layout also wraps its column of names
}

func splitPage(lines []line) *page {
	s := &splitter{page: page{manual: isManual(lines)}, lines: lines, apart: true}
	if s.manual {
		undoTypesetting(lines)
	}
	s.tagged = slices.ContainsFunc(lines, func(l line) bool { return strings.HasSuffix(l.text, "[boolean]") })
	s.startSection(untitled, -1)
	for i := 0; i < len(lines); i++ {
		if lines[i].blank() {
			s.apart = true
			continue
		}
		i = s.take(i)
	}
	s.width = cutWidth(&s.page)
	return &s.page
}

// take files the line at i, and returns the index of the last line that it used.
func (s *splitter) take(i int) int {
	l := s.lines[i]
	if s.open != nil && !s.apart && (l.boxed || s.tagged) && s.open.mendFoldedName(l) {
		return i
	}
	var h head
	if startsWithFlag(l.text) {
		h = parseHead(l, headContext{})
	}
	if s.open != nil && s.continues(l, h) {
		s.open.extend(l, s.apart)
		s.apart = false
		return i
	}
	if rest, ok := usageLabel(l.text); ok && (l.indent <= 4 || len(s.usage) == 0) && s.section.kind != exampleSection {
		s.startSection(usageSection, l.indent)
		return s.takeUsage(i, rest)
	}
	switch {
	case len(s.usage) == 0 && s.section.kind == untitled && isUsageForm(l.text):
		s.startSection(usageSection, l.indent)
		return s.takeUsage(i, l.text)
	case len(s.usage) > 0 && s.section.kind == optionSection && len(s.section.entries) == 0 && strings.HasPrefix(l.text, "[-"):
		s.usage[0] = append(s.usage[0], l.text)
	case h.found && s.startsFlag(l, h):
		e := &entry{line: l, flag: true, long: l.indent + strings.Index(l.text, "--")}
		if h.rest != "" && !h.runsOn {
			e.inline = l.indent + h.restStart
		}
		s.add(e)
	case !h.found && s.titlesGroup(l, s.next(i)):
		s.startSection(commandSection, s.section.indent)
	case !h.found && !s.isRow(l) && (!s.manual || l.indent < manualIndent-2) && isHeading(l, s.next(i), s.apart || s.open == nil || l.indent < s.open.indent):
		s.startHeading(l)
	default:
		e := &entry{line: l}
		if _, right, found := cutGap(l.text); found {
			e.inline = l.indent + len(l.text) - len(right)
		}
		s.add(e)
	}
	return i
}

func (s *splitter) next(i int) line {
	for _, l := range s.lines[i+1:] {
		if !l.blank() {
			return l
		}
	}
	return line{}
}

func (s *splitter) add(e *entry) {
	e.apart, e.margin = s.apart, e.inline
	s.section.entries = append(s.section.entries, e)
	s.open, s.apart = e, false
}

func (s *splitter) startSection(kind sectionKind, indent int) {
	s.section = &section{kind: kind, indent: indent}
	s.sections = append(s.sections, s.section)
	s.open, s.apart = nil, true
}

// startHeading opens a section. A group title inside a list of commands does not end the list.
func (s *splitter) startHeading(l line) {
	kind := headingKind(l.text)
	labelled := strings.HasSuffix(l.text, ":") || isAllCaps(l.text)
	if s.section.kind == commandSection && (l.indent > s.section.indent || kind == unknownSection && !labelled) {
		s.startSection(commandSection, s.section.indent)
		return
	}
	if s.section.kind == otherSection && l.indent > s.section.indent && kind == unknownSection {
		s.startSection(otherSection, s.section.indent)
		return
	}
	if s.section.kind == descriptionSection && l.indent > s.section.indent && kind == unknownSection {
		s.add(&entry{line: l})
		return
	}
	if !labelled && s.section.kind <= usageSection && !hasAnySuffix(lowerASCII(l.text), "commands", "options", "flags", "arguments") {
		// Near the top, a line above indented text is as likely to be the summary.
		s.add(&entry{line: l})
		kind = unknownSection
	}
	s.startSection(kind, l.indent)
}

func (s *splitter) listsRows() bool {
	return s.section.kind == commandSection || s.section.kind == argumentSection
}

// titlesGroup recognises a bare word above the commands that start with it: cache, cache:clear.
func (s *splitter) titlesGroup(l, next line) bool {
	return s.section.kind == commandSection && isName(l.text) && next.indent > l.indent && hasGap(next.text) && strings.HasPrefix(next.text, l.text)
}

// isRow reports whether l names a command or an argument whose description may follow below.
func (s *splitter) isRow(l line) bool {
	if !s.listsRows() || l.indent < s.section.indent || strings.HasSuffix(l.text, ":") {
		return false
	}
	if l.indent == s.section.indent {
		return isLiteral(l.text) || isUsageForm(l.text)
	}
	return !isCapitalised(l.text) && (s.section.kind == argumentSection || !isAllCaps(l.text) || !strings.Contains(l.text, " "))
}

// continues reports whether l belongs to the open entry. h is l read as the head of a flag.
func (s *splitter) continues(l line, h head) bool {
	e := s.open
	shift := l.indent - e.indent
	switch {
	case !e.flag && e.inline == 0 && !s.isRow(e.line):
		return false
	case h.found:
		return shift > 0 && !e.yieldsTo(l, h)
	case !s.apart && e.flag && (startsWithTag(l.text) || e.endsInsideTag()):
		return true
	case shift == 0 && e.flag:
		// Some layouts put the description right below the head, and a blank line after it.
		return !s.apart && e.apart && e.inline == 0 && (e.margin == 0 && isCapitalised(l.text) || e.margin == l.indent && len(e.body) > 0) &&
			!strings.HasSuffix(l.text, ":") && !hasGap(l.text)
	case shift <= 0:
		return false
	case !e.flag && e.inline > 0 && l.indent < e.inline && !strings.HasPrefix(e.text, "{") && s.section.kind == commandSection:
		return !hasGap(l.text) && shift > longFlagShift
	}
	return !s.apart || e.margin == 0 || l.indent >= min(e.margin, e.indent+4)
}

// yieldsTo decides whether a deeper line that opens with a flag is the next entry, rather than a
// description that wrapped just before a flag's name.
func (e *entry) yieldsTo(l line, h head) bool {
	shift := l.indent - e.indent
	isRow := h.rest != "" && !h.runsOn
	if e.margin > 0 && l.indent >= e.margin {
		return isRow && shift <= longFlagShift && e.inline > 0
	}
	switch {
	case isRow, e.flag && l.indent <= e.long:
		return true
	case h.runsOn:
		return shift <= longFlagShift && (e.margin > 0 || shift < 4)
	}
	return shift <= longFlagShift+2
}

// startsFlag decides whether a line that opens with a flag is an entry, rather than prose or an example.
func (s *splitter) startsFlag(l line, h head) bool {
	e := s.open
	if e != nil && !e.flag && !s.apart && (s.manual || e.indent == l.indent) && (s.manual && e.inline == 0 || isJustified(e.text) || strings.HasSuffix(e.text, ",")) {
		return false
	}
	if h.rest != "" && !h.runsOn && !isJustified(h.rest) {
		return true
	}
	switch {
	case s.section.kind == exampleSection && (!s.apart || h.runsOn) && (e == nil || !e.flag):
		return false
	case e == nil:
		return true
	case e.flag:
		return !h.runsOn || !s.apart || l.indent >= e.indent-longFlagShift && (l.indent > 0 || e.indent == 0)
	case s.apart:
		return !h.runsOn || l.indent > e.indent
	case strings.HasSuffix(e.text, `\`):
		return false
	}
	return e.inline > 0 && !strings.HasSuffix(e.text, ".") && !isJustified(e.text) || !h.runsOn && h.rest == "" && l.indent != e.indent && !strings.HasSuffix(l.text, ".")
}

// isJustified recognises prose that was padded between its words to reach the right margin.
func isJustified(text string) bool {
	padded := 0
	for i := 1; i+2 < len(text); i++ {
		if isLower(text[i-1]) && text[i] == ' ' && text[i+1] == ' ' && isLower(text[i+2]) {
			padded++
		}
	}
	return padded >= 2
}

func (e *entry) extend(l line, apart bool) {
	if apart {
		e.body = append(e.body, line{})
	}
	e.body = append(e.body, l)
	if !startsWithTag(l.text) && (e.margin == 0 || l.indent < e.margin) {
		e.margin = l.indent
	}
}

// endsInsideTag reports whether a list of choices was still open at the end of the last line.
func (e *entry) endsInsideTag() bool {
	last := e.text
	if len(e.body) > 0 {
		last = e.body[len(e.body)-1].text
	}
	return strings.LastIndex(last, "[choices:") > strings.LastIndexByte(last, ']')
}
