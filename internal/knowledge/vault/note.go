package vault

import (
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// The properties that have a meaning here, under the names that new ones are given.
const (
	keyTitle  = "title"
	keyTags   = "tags"
	keyStatus = "status"
	keyDue    = "due"
	keyType   = "type"
)

// parsedNote is what a markdown file says, with LF for every line end.
type parsedNote struct {
	Title, Status, Due, Type string
	// Tags are those of the front matter; see inlineTags for the rest.
	Tags []string
	// Other holds the remaining properties as they were written.
	Other string
	Body  string
}

// parseNote reads a note. It cannot fail: a property that is not valid YAML is taken as plain text,
// and front matter that is never closed is part of the body.
func parseNote(text string) parsedNote {
	doc := split(textfile.UnixLines(text))
	note := parsedNote{Body: strings.Join(doc.body, "")}
	doc.front = blockStyle(doc.front, doc.eol)
	whole, _ := mapping(doc.front)
	var other strings.Builder
	for _, p := range properties(doc.front) {
		lines := doc.front[p.start:p.end]
		if !slices.Contains([]string{keyTitle, keyTags, keyStatus, keyDue}, p.key) {
			other.WriteString(strings.Join(lines, ""))
		}
		if whole == nil {
			note.take(p.key, valueOf(lines))
		}
	}
	for pair := range slices.Chunk(whole, 2) {
		note.take(canonical(pair[0].Value), pair[1])
	}
	note.Other = strings.TrimSpace(other.String())
	return note
}

func (n *parsedNote) take(key string, value *yaml.Node) {
	switch key {
	case keyTitle:
		n.Title = scalar(value)
	case keyStatus:
		n.Status = scalar(value)
	case keyDue:
		n.Due = scalar(value)
	case keyType:
		n.Type = scalar(value)
	case keyTags:
		n.Tags = tagList(value)
	}
}

func canonical(key string) string {
	key = suggest.Fold(key)
	switch key {
	case "tag":
		return keyTags
	case "duedate":
		return keyDue
	}
	return key
}

// mapping returns the keys and values, in turn, of the YAML mapping in lines.
func mapping(lines []string) (pairs []*yaml.Node, valid bool) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(strings.Join(lines, "")), &root); err != nil {
		return nil, false
	}
	if len(root.Content) == 0 {
		return nil, true
	}
	if root.Content[0].Kind != yaml.MappingNode {
		return nil, false
	}
	return root.Content[0].Content, true
}

// valueOf reads the lines of one property without the rest.
func valueOf(lines []string) *yaml.Node {
	if pairs, _ := mapping(lines); len(pairs) == 2 {
		return pairs[1]
	}
	_, text, _ := strings.Cut(strings.Join(lines, ""), ":")
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func scalar(node *yaml.Node) string {
	switch {
	case node.Alias != nil:
		return words.OneLine(node.Alias.Value)
	case node.Kind == yaml.SequenceNode && len(node.Content) == 1:
		return scalar(node.Content[0])
	case node.Tag == "!!null":
		return ""
	}
	return words.OneLine(node.Value)
}

func tagList(node *yaml.Node) []string {
	if node.Alias != nil {
		node = node.Alias
	}
	names := strings.FieldsFunc(scalar(node), func(r rune) bool { return strings.ContainsRune(", []", r) })
	if node.Kind == yaml.SequenceNode {
		names = nil
		for _, item := range node.Content {
			names = append(names, scalar(item))
		}
	}
	var tags []string
	for _, name := range names {
		name = strings.TrimPrefix(name, "#")
		if name != "" && name != "-" {
			tags = append(tags, name)
		}
	}
	return tags
}

// inlineTags returns the #tags in a body, outside code.
func inlineTags(body string) []string {
	var tags []string
	fenced := false
	for line := range strings.Lines(body) {
		if textfile.IsFence(line) {
			fenced = !fenced
		}
		if fenced || !strings.Contains(line, "#") {
			continue
		}
		inCode := false
		for field := range strings.FieldsSeq(line) {
			if tag := leadingTag(field); tag != "" && !inCode {
				tags = append(tags, tag)
			}
			inCode = inCode != (strings.Count(field, "`")%2 == 1)
		}
	}
	return tags
}

func leadingTag(field string) string {
	tag, ok := strings.CutPrefix(field, "#")
	endsTag := func(r rune) bool { return r == '`' || (unicode.IsPunct(r) && !strings.ContainsRune("_-/", r)) }
	if end := strings.IndexFunc(tag, endsTag); end >= 0 {
		tag = tag[:end]
	}
	if !ok || strings.Trim(tag, "0123456789") == "" {
		return ""
	}
	return tag
}
