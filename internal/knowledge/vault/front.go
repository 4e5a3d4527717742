package vault

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// blockStyle returns front matter with each key at the start of a line, which is the form that
// can be patched line by line. JSON is rewritten as YAML, as Obsidian does when it edits a property.
func blockStyle(front []string, eol string) []string {
	var root yaml.Node
	if yaml.Unmarshal([]byte(strings.Join(front, "")), &root) != nil || len(root.Content) == 0 {
		return front
	}
	top := root.Content[0]
	if top.Kind != yaml.MappingNode || (top.Style != yaml.FlowStyle && top.Column == 1) {
		return front
	}
	if len(top.Content) == 0 {
		return nil
	}
	top.Style = 0
	for pair := range slices.Chunk(top.Content, 2) {
		pair[0].Style = 0
	}
	text, err := yaml.Marshal(&root)
	if err != nil {
		return front
	}
	return textfile.Lines(strings.ReplaceAll(string(text), "\n", eol))
}

// absorb moves the front matter that starts text, if there is any, into the document's own, and
// returns the rest of text. A property replaces one of the same name, and the others stay.
func (d *document) absorb(text string) string {
	given := split(strings.ReplaceAll(textfile.UnixLines(text), "\n", d.eol))
	lines := blockStyle(given.front, d.eol)
	added := properties(lines)
	if len(added) == 0 {
		return text
	}
	if len(d.front) == 0 {
		d.front = given.front
		return strings.Join(given.body, "")
	}
	d.front = blockStyle(d.front, d.eol)
	next := 0
	for _, p := range added {
		d.addMissing(lines[next:p.start])
		if old, found := d.find(p.key); found {
			d.front = slices.Replace(d.front, old.start, old.end, lines[p.start:p.end]...)
		} else {
			d.front = append(d.front, lines[p.start:p.end]...)
		}
		next = p.end
	}
	d.addMissing(lines[next:])
	return strings.Join(given.body, "")
}

// addMissing adds lines that belong to no property, such as comments, unless they are there.
func (d *document) addMissing(lines []string) {
	for _, line := range lines {
		if !blank(line) && !slices.Contains(d.front, line) {
			d.front = append(d.front, line)
		}
	}
}
