package words

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
)

// Matcher recognises a query's terms in other text, in any of their common English forms.
type Matcher struct{ stems []string }

// NewMatcher returns a Matcher for the Terms of query.
func NewMatcher(query string) Matcher {
	var m Matcher
	for _, term := range Terms(query) {
		term = stem(term)
		if !slices.Contains(m.stems, term) {
			m.stems = append(m.stems, term)
		}
	}
	return m
}

// stem is cruder than the index's stemmer, which SQLite keeps to itself. It only chooses passages
// and ranks facts.
func stem(word string) string {
	const shortest = 3
	for _, suffixes := range [][]string{{"s"}, {"ment", "ion", "ing", "ed", "er"}, {"e", "y"}, {"i"}} {
		for _, suffix := range suffixes {
			if rest, ok := strings.CutSuffix(word, suffix); ok && len(rest) >= shortest {
				word = rest
				break
			}
		}
	}
	if n := len(word); n > shortest && word[n-1] == word[n-2] && word[n-1] >= 'a' && word[n-1] <= 'z' {
		word = word[:n-1]
	}
	return word
}

type occurrence struct{ at, term int }

func (m Matcher) find(text string) []occurrence {
	var found []occurrence
	for at, word := range scan(text) {
		if term := slices.Index(m.stems, stem(strings.ToLower(word))); term >= 0 {
			found = append(found, occurrence{at, term})
		} else if first, _ := utf8.DecodeRuneInString(word); Unspaced(first) {
			// A term of one character is no pair, but is part of one.
			if term := slices.IndexFunc(m.stems, func(s string) bool { return strings.Contains(word, s) }); term >= 0 {
				found = append(found, occurrence{at, term})
			}
		}
	}
	return found
}

// Len returns the number of terms.
func (m Matcher) Len() int { return len(m.stems) }

// Count returns how many of the terms occur in text.
func (m Matcher) Count(text string) int {
	seen := map[int]bool{}
	for _, o := range m.find(Normal(text)) {
		seen[o.term] = true
	}
	return len(seen)
}

// Passage returns about size bytes of text: the stretch that holds the most terms.
func (m Matcher) Passage(text string, size int) string {
	text = strings.TrimSpace(text)
	if len(text) <= size {
		return text
	}
	lead := size / 5
	best := m.densest(text, size-2*lead)
	start := len(cut.Head(text, min(best-lead, len(text)-size)))
	if start == 0 {
		return cut.Marked(text, size)
	}
	if space := strings.IndexAny(text[start:best], " \n"); space >= 0 {
		start += space + 1
	}
	return cut.Ellipsis + cut.Marked(text[start:], size)
}

// densest returns where the first window of the given width with the most distinct terms starts.
func (m Matcher) densest(text string, width int) int {
	found := m.find(text)
	inWindow := make([]int, len(m.stems))
	var best, most, distinct, left int
	for _, o := range found {
		inWindow[o.term]++
		if inWindow[o.term] == 1 {
			distinct++
		}
		for ; o.at-found[left].at > width || inWindow[found[left].term] > 1; left++ {
			inWindow[found[left].term]--
			if inWindow[found[left].term] == 0 {
				distinct--
			}
		}
		if distinct > most {
			best, most = found[left].at, distinct
		}
	}
	return best
}
