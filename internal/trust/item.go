// Package trust records what a person has approved of a project, outside that project.
//
// Whatever a project asks for is an [Item], made of [Term]s. An approval covers the item as it was
// shown, and every version of it that asks for no more. Package registry decides what the items are.
package trust

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
)

// Item is one thing that is approved as a whole, such as an entry of the config.
type Item struct {
	// Subject names the item within its project, such as "agent reviewer".
	Subject string
	// Source says where it is written.
	Source string
	Terms  []Term
	// KeepsLimits makes it need approval to drop a limit even if the item asks for nothing else.
	KeepsLimits bool

	// removed holds the keys whose removal awaits approval.
	removed []string
}

// Term is one thing that an item asks for or promises.
type Term struct {
	Kind Kind
	// Key is the name of the setting, and Value what it is set to. Value may hold a secret, so a
	// person is shown [Term.String].
	Key, Value string
	// Shown, if set, is shown in place of Value.
	Shown string
	// Within lists wider values of a grant, whose approval covers this one.
	Within []string
}

// Kind says which changes to a term need a new approval.
type Kind string

// The kinds of term.
const (
	// Grant is something more that may be done. Adding one needs approval, and dropping one does not.
	Grant Kind = "grant"
	// Limit is a restriction. Dropping one needs approval, and adding one does not. Its value is
	// stored as it is, so it must hold no secret.
	Limit Kind = "limit"
	// Exact is part of what is run. Adding, changing and dropping one all need approval.
	Exact Kind = "exact"
)

// Asks reports whether the item asks for anything. One that only has limits does not.
func (it Item) Asks() bool {
	return slices.ContainsFunc(it.Terms, func(t Term) bool { return t.Kind != Limit })
}

// String describes the item for the person who is to approve it. No part of it is cut or can act
// on a terminal, and keys that are written out are masked.
func (it Item) String() string {
	heading := it.Subject
	if it.Source != "" {
		heading += " (" + it.Source + ")"
	}
	lines := []string{visible(heading)}
	for i, t := range it.Terms {
		if i > 0 && t.Key == it.Terms[i-1].Key {
			lines[len(lines)-1] += ", " + t.String()
		} else {
			lines = append(lines, "  "+t.Key+": "+t.String())
		}
	}
	for _, key := range it.removed {
		lines = append(lines, "  "+visible(key)+": (removed)")
	}
	return strings.Join(lines, "\n")
}

// writtenKey matches a single word after the name of a secret. Anything more could hide a command.
var writtenKey = regexp.MustCompile(`(?i)((?:key|token|secret|password|authorization)\w*["=:, ]+(?:Bearer )?)[\w+=-]{8,}`)

// String returns the term's value as a person is shown it.
func (t Term) String() string {
	if t.Shown != "" {
		return visible(t.Shown)
	}
	return visible(writtenKey.ReplaceAllString(t.Value, "${1}"+secret.Placeholder))
}

// visible spells out each character that a terminal would act on or hide.
func visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return shown.String()
}

// Distinct returns the items in the order of their subjects, with one of each.
func Distinct(items []Item) []Item {
	slices.SortStableFunc(items, func(a, b Item) int { return strings.Compare(a.Subject, b.Subject) })
	return slices.CompactFunc(items, func(a, b Item) bool { return a.Subject == b.Subject })
}

// Digest identifies items with all their terms.
func Digest(items []Item) string {
	var parts []string
	for _, it := range items {
		parts = append(parts, it.Subject)
		for _, t := range it.Terms {
			parts = append(parts, string(t.Kind), t.Key, t.Value)
		}
	}
	return digest(parts...)
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
