package vault

import (
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

const fence = "---"

// document is a note's lines with their own line ends. Without front matter, open is empty.
type document struct {
	open, close string
	front, body []string
	eol         string
}

func split(text string) document {
	lines := textfile.Lines(text)
	doc := document{body: lines, eol: textfile.LineEnd(text)}
	start, end := textfile.FrontMatter(lines)
	// As in Obsidian, only a bare fence opens front matter. Prose between two horizontal rules is none.
	if end < 0 || !isFence(lines[start]) || isProse(lines[start+1:end]) {
		return doc
	}
	doc.open, doc.close = strings.Join(lines[:start+1], ""), lines[end]
	doc.front, doc.body = slices.Clone(lines[start+1:end]), lines[end+1:]
	return doc
}

func isProse(lines []string) bool {
	if len(properties(lines)) > 0 || !slices.ContainsFunc(lines, significant) {
		return false
	}
	_, valid := mapping(lines)
	return !valid && !isJSON(lines)
}

// isJSON reports whether lines are meant as a JSON object, valid or not.
func isJSON(lines []string) bool {
	text := strings.TrimSpace(strings.Join(lines, ""))
	inner, opens := strings.CutPrefix(text, "{")
	return opens && strings.HasPrefix(strings.TrimSpace(inner), `"`)
}

func (d document) String() string {
	body := strings.Join(d.body, "")
	if d.open == "" {
		if len(d.front) == 0 && split(body).open == "" {
			return body
		}
		// Empty front matter keeps a body that starts with a fence from being read as properties.
		d.open, d.close = fence+d.eol, fence+d.eol
	}
	if body != "" && lineEnd(d.close) == "" {
		d.close += d.eol
	}
	return d.open + strings.Join(d.front, "") + d.close + body
}

// property is the range of lines that one top-level key takes up.
type property struct {
	key        string
	start, end int
}

// properties goes by indentation alone, so that it also works where the YAML is broken.
func properties(front []string) []property {
	var found []property
	for i, line := range front {
		if !significant(line) {
			continue
		}
		key, _, hasKey := strings.Cut(line, ":")
		if hasKey && !strings.ContainsRune(" \t-", rune(line[0])) {
			found = append(found, property{key: canonical(strings.Trim(key, `"' `)), start: i, end: i + 1})
		} else if len(found) > 0 && strings.ContainsRune(" \t-]}", rune(line[0])) {
			found[len(found)-1].end = i + 1
		}
	}
	return found
}

func isFence(line string) bool { return strings.TrimRight(line, " \t\r\n") == fence }

func blank(line string) bool { return strings.TrimSpace(line) == "" }

func comment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

func significant(line string) bool { return !blank(line) && !comment(line) }

func withoutEnd(line string) string { return strings.TrimRight(line, "\r\n") }

func lineEnd(line string) string { return line[len(withoutEnd(line)):] }
