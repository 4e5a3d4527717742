package vault

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"
)

var commonMark = sync.OnceValue(func() parser.Parser { return parser.New() })

// inlineTags returns the #tags in the prose of a body, and none from code, HTML or a link's target.
func inlineTags(body string) []string {
	// Most notes have nothing that looks like a tag, and need not be parsed.
	if !slices.ContainsFunc(strings.Split(body, "#")[1:], func(rest string) bool { return leadingTag(rest) != "" }) {
		return nil
	}
	var tags []string
	_ = ast.Walk(commonMark().Parse([]byte(body)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		text, isText := node.(*ast.Text)
		if !isText || !entering || text.Value.IsOwned() {
			return ast.WalkContinue, nil
		}
		span := text.Value.Index()
		for at := span.Start; at < span.Stop; at++ {
			if body[at] != '#' || !startsWord(body[:at]) {
				continue
			}
			if tag := leadingTag(body[at+1:]); tag != "" {
				tags = append(tags, tag)
			}
		}
		return ast.WalkContinue, nil
	})
	return tags
}

// startsWord reports whether what follows before starts a word, allowing for emphasis and quoting.
func startsWord(before string) bool {
	before = strings.TrimRight(before, "*~=>")
	return before == "" || strings.TrimRightFunc(before, unicode.IsSpace) != before
}

// leadingTag returns the tag that text starts with, or "". A number is no tag.
func leadingTag(text string) string {
	if end := strings.IndexFunc(text, endsTag); end >= 0 {
		text = text[:end]
	}
	if strings.Trim(text, "0123456789") == "" {
		return ""
	}
	return text
}

func endsTag(r rune) bool {
	if strings.ContainsRune("_-/", r) {
		return false
	}
	return unicode.IsSpace(r) || unicode.IsPunct(r) || strings.ContainsRune("`$+<=>^|~", r)
}

// checkTags refuses a tag that Obsidian would not take for one, unless the note has it already.
func (v Vault) checkTags(tags, present []string) error {
	for _, tag := range tags {
		if !v.OKF && leadingTag(tag) != tag && !slices.Contains(present, tag) {
			return fmt.Errorf("%q is no tag in Obsidian; use letters, digits, _, - and /, and not digits alone, as in needs-review or y2026", tag)
		}
	}
	return nil
}
