package helpparse

import (
	"slices"
	"strings"
)

// commandSet holds the subcommands of a page in order.
type commandSet struct {
	list  []Subcommand
	known map[string]bool // names and aliases
	// placeholders are the words that stand for the subcommands, and so are no positionals.
	placeholders map[string]bool
}

func readSubcommands(p *page, u usage) *commandSet {
	set := &commandSet{list: []Subcommand{}, known: map[string]bool{}, placeholders: map[string]bool{}}
	expected := u.takesCommand()
	for _, s := range p.sections {
		switch {
		case s.kind == commandSection, expected && s.kind <= usageSection && isCommandTable(s):
			set.readSection(p, s, commandPath(s, u))
		case s.kind == unknownSection && (expected || len(set.list) > 0) && isCommandTable(s):
			set.readSection(p, s, commandPath(s, u)) // a group that is titled by its subject
		case s.kind == argumentSection, s.kind == unknownSection:
			for _, e := range s.entries {
				set.readNested(p, e, u)
			}
		}
	}
	if len(set.list) == 0 {
		for _, name := range u.commandWords() {
			set.add(Subcommand{Name: name})
		}
	}
	return set
}

func (set *commandSet) add(c Subcommand) {
	if set.known[c.Name] || isDecimal(c.Name) {
		return
	}
	set.list = append(set.list, c)
	set.known[c.Name] = true
	for _, alias := range c.Aliases {
		set.known[alias] = true
	}
}

// isCommandTable reports whether a section whose heading does not say so looks like a list of commands.
func isCommandTable(s *section) bool {
	rows := 0
	for _, e := range s.entries {
		switch {
		case e.flag:
			return false
		case e.indent <= s.indent || e.indent == 0:
		case isLiteral(strings.TrimRight(firstWord(e.text), ",:")) && (e.inline > 0 || strings.Contains(e.text, " - ")):
			rows++
		default:
			return false
		}
	}
	return rows > 0
}

// commandPath gives the words that the rows of s repeat before each name: "tool config".
func commandPath(s *section, u usage) []string {
	var shared []string
	rows := 0
	for _, e := range s.entries {
		if e.flag || e.indent <= s.indent {
			continue
		}
		left, _, _ := cutGap(strings.TrimPrefix(e.text, "$ "))
		words := strings.Fields(left)
		if rows++; rows == 1 {
			shared = words
		}
		shared = shared[:commonPrefix(shared, words)]
	}
	if len(u.path) > 1 && commonPrefix(shared, u.path[1:]) == len(u.path)-1 {
		return u.path[1:] // the rows leave out only the program
	}
	switch n := commonPrefix(shared, u.path); {
	case n > 0:
		return shared[:n]
	case len(u.path) > 0 && (len(shared) == 0 || rows == 1 || !strings.Contains(u.path[0], shared[0])):
		return u.path
	case rows == 1:
		literals := slices.IndexFunc(append(shared, ""), func(w string) bool { return !isName(w) })
		return shared[:max(literals-1, 0)]
	}
	return shared
}

func commonPrefix(a, b []string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func (set *commandSet) readSection(p *page, s *section, path []string) {
	column := s.column()
	prefix := strings.Join(path, " ") + " "
	for i, e := range s.entries {
		if e.flag || set.readNested(p, e, usage{}) || i+1 < len(s.entries) && isExample(e, s.entries[i+1]) {
			continue
		}
		if names := nameList(e, s); len(names) > 0 {
			for _, name := range names {
				set.add(Subcommand{Name: name})
			}
			continue
		}
		text := strings.TrimPrefix(strings.TrimPrefix(e.text, "$ "), "- ")
		if rest, found := strings.CutPrefix(text, prefix); found && (hasGap(rest) || e.inline == 0) {
			text = rest
		}
		if c, ok := readCommandRow(p, e, text, column); ok && (e.indent > s.indent || e.inline > 0 || len(e.body) > 0) && (e.inline > 0 || !strings.HasPrefix(prefix, c.Name+" ")) {
			set.add(c)
		}
	}
}

// readNested reads the commands below a row that stands for them all, {a,b} or COMMAND, and
// reports whether e is such a row.
func (set *commandSet) readNested(p *page, e *entry, u usage) bool {
	holder := firstWord(e.text)
	if e.flag || holder[0] != '{' && !isCommandWord(holder) && !u.dispatchesOn(holder) && (isLiteral(holder) || len(u.forms) > 0) {
		return false
	}
	var rows []*entry
	for _, l := range e.body {
		switch n := len(rows); {
		case l.indent == e.indent+2 && (e.inline == 0 || l.indent < e.inline):
			row := &entry{line: l}
			if _, right, found := cutGap(l.text); found {
				row.inline = l.indent + len(l.text) - len(right)
			}
			rows = append(rows, row)
		case n > 0:
			rows[n-1].body = append(rows[n-1].body, l)
		}
	}
	before := len(set.list)
	for _, row := range rows {
		if c, ok := readCommandRow(p, row, row.text, 0); ok && (row.inline > 0 || len(row.body) > 0 || isName(row.text)) {
			set.add(c)
		}
	}
	if holder[0] == '{' && (len(set.list) > before || len(u.forms) == 0 || u.dispatchesOn(holder)) {
		for _, name := range splitAliases(strings.Trim(holder, "{}")) {
			set.add(Subcommand{Name: name})
		}
	}
	if len(set.list) == before {
		return false
	}
	set.placeholders[holder] = true
	return true
}
