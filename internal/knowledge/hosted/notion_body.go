package hosted

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxReplacements is how many Notion takes in one request.
const maxReplacements = 100

var (
	signature = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\?X-Amz-[^\s)"]*`) })
	// standIn matches Markdown that only points at a block, and could not make it again: a child
	// page or database, a synced block, a file, an image, or a block that has no Markdown form.
	standIn = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(^|[^\\])(!\[|</?(unknown|page|database|synced[_-]block\w*|meeting-notes|transcript|file|pdf|video|audio|embed|bookmark)\b)`)
	})
)

// unsigned drops the signatures from links to uploaded files. They grant access to the file, and
// differ on every read, which would look like an edit.
func unsigned(markdown string) string { return signature().ReplaceAllString(markdown, "") }

// bodyToken is a line of a body, or the break between two.
type bodyToken struct {
	text    string
	standIn bool
}

func tokenize(markdown string) []bodyToken {
	var tokens []bodyToken
	inCode := false
	for line := range strings.Lines(markdown) {
		text, ended := strings.CutSuffix(line, "\n")
		if strings.HasPrefix(strings.TrimSpace(text), "```") {
			inCode = !inCode
		}
		tokens = append(tokens, bodyToken{text, !inCode && standIn().MatchString(text)})
		if ended {
			tokens = append(tokens, bodyToken{text: "\n"})
		}
	}
	return tokens
}

func joinTokens(tokens []bodyToken) string {
	var text strings.Builder
	for _, t := range tokens {
		text.WriteString(t.text)
	}
	return text.String()
}

// splitAtStandIns returns the stand-ins, and the stretches of text before, between and after them.
func splitAtStandIns(markdown string) (standIns []string, stretches [][]bodyToken) {
	stretches = [][]bodyToken{nil}
	for _, t := range tokenize(markdown) {
		if t.standIn {
			standIns, stretches = append(standIns, t.text), append(stretches, nil)
		} else {
			stretches[len(stretches)-1] = append(stretches[len(stretches)-1], t)
		}
	}
	return standIns, stretches
}

// replacement is a search and replace in which Old occurs once.
type replacement struct {
	Old string `json:"old_str"`
	New string `json:"new_str"`
}

// diffBodies returns the replacements that, one after another, turn one body into another. They touch
// few lines, so that the other blocks keep their ids and comments, and never touch a stand-in.
func diffBodies(from, to string) ([]replacement, error) {
	standIns, old := splitAtStandIns(from)
	kept, changed := splitAtStandIns(to)
	if line, differ := firstDifference(standIns, kept); differ {
		return nil, unsupported("the change would add, move or remove %.80q, a block that text cannot restore; keep that line as it is, or edit the page in Notion", line)
	}
	var changes []replacement
	body := from
	for i := range old {
		if slices.Equal(old[i], changed[i]) {
			continue
		}
		r, ok := narrow(old[i], changed[i], from, body)
		if !ok || len(changes) == maxReplacements {
			return nil, unsupported("the change cannot be placed without rewriting a block that text cannot restore; append or prepend, or edit the page in Notion")
		}
		changes, body = append(changes, r), strings.Replace(body, r.Old, r.New, 1)
	}
	return changes, nil
}

// firstDifference returns a line at which two lists part.
func firstDifference(a, b []string) (string, bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	for i, line := range a {
		if i == len(b) || line != b[i] {
			return strings.TrimSpace(line), true
		}
	}
	return "", false
}

// narrow returns a short replacement of one stretch by another, whose Old is unique both in the
// original body and in what earlier replacements have made of it.
func narrow(old, changed []bodyToken, original, current string) (replacement, bool) {
	head, tail, shared := 0, 0, min(len(old), len(changed))
	for head < shared && old[head] == changed[head] {
		head++
	}
	for head+tail < shared && old[len(old)-1-tail] == changed[len(changed)-1-tail] {
		tail++
	}
	// Take in neighbouring lines, twice as many each time, until the text to find is unique.
	for step := 1; ; step *= 2 {
		r := replacement{joinTokens(old[head : len(old)-tail]), joinTokens(changed[head : len(changed)-tail])}
		if r.Old == original || (strings.TrimSpace(r.Old) != "" && unique(original, r.Old) && unique(current, r.Old)) {
			return r, true
		}
		if head+tail == 0 {
			return replacement{}, false
		}
		head, tail = max(head-step, 0), max(tail-step, 0)
	}
}

func unique(text, part string) bool {
	return strings.Index(text, part) == strings.LastIndex(text, part)
}
