// Package words splits text into search terms and finds the passage that best shows them.
package words

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
)

// A whole prompt may serve as a query, so the terms taken from one are bounded.
const (
	maxTerms     = 64
	maxQueryScan = 64 << 10
)

const stopWords = " a about an and are as at be been but by can could did do does for from had has have how i if in into" +
	" is it its me my no not of on or our please should such than that the their then there these they this to us" +
	" was we were what when where which who why will with would you your "

// Unspaced reports whether r belongs to a script that does not mark where a word ends, or that
// joins particles to it.
func Unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// scan yields each word of text and its offset. In an unspaced script, where words cannot be
// told apart, it yields every pair of neighbouring characters.
func scan(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at := 0; at < len(text); {
			first, size := utf8.DecodeRuneInString(text[at:])
			if !isWordRune(first) {
				at += size
				continue
			}
			unspaced := Unspaced(first)
			length := strings.IndexFunc(text[at:], func(r rune) bool { return !isWordRune(r) || Unspaced(r) != unspaced })
			if length < 0 {
				length = len(text) - at
			}
			run := text[at : at+length]
			if unspaced && length > size {
				if !pairs(at, run, yield) {
					return
				}
			} else if !yield(at, run) {
				return
			}
			at += length
		}
	}
}

func pairs(at int, run string, yield func(int, string) bool) bool {
	previous := 0
	for i, r := range run {
		if i > 0 && !yield(at+previous, run[previous:i+utf8.RuneLen(r)]) {
			return false
		}
		previous = i
	}
	return true
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

// Terms returns the distinct words of a query in lower case. It leaves out the commonest English
// words unless there are no others. A term holds only letters, digits and marks.
func Terms(query string) []string {
	var terms, common []string
	for _, word := range scan(Normal(cut.Head(query, maxQueryScan))) {
		word, list := strings.ToLower(word), &terms
		if strings.Contains(stopWords, " "+word+" ") {
			list = &common
		}
		if !slices.Contains(*list, word) {
			*list = append(*list, word)
		}
		if len(terms) == maxTerms {
			break
		}
	}
	if len(terms) == 0 {
		return common
	}
	return terms
}

// Normal composes characters, and gives their usual width to the full-width letters and digits and
// the half-width kana that East Asian input methods type. NFKC would also turn 10² into 102.
func Normal(text string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if r >= '０' && r <= 'ﾟ' && isWordRune(r) {
			r, _ = utf8.DecodeRuneInString(norm.NFKC.String(string(r)))
		}
		return r
	}, text))
}

// Fold returns Normal text without the differences of case and spacing.
func Fold(text string) string { return strings.ToLower(OneLine(Normal(text))) }

// OneLine turns every run of white space into one space, and trims the ends.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Counts returns how often each word occurs in text, in lower case.
func Counts(text string) map[string]int {
	counts := map[string]int{}
	for _, word := range scan(text) {
		counts[strings.ToLower(word)]++
	}
	return counts
}
