package vault

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// The properties that have a meaning here, under the names that new ones are given.
const (
	keyTitle   = "title"
	keyTags    = "tags"
	keyStatus  = "status"
	keyDue     = "due"
	keyType    = "type"
	keyAliases = "aliases"
	// Obsidian once read these two. They count only in a note that lacks the plural.
	keyTag   = "tag"
	keyAlias = "alias"
)

// parsedNote is what a markdown file says, with LF for every line end.
type parsedNote struct {
	Title, Status, Due, Type string
	// Tags are those of the front matter; see inlineTags for the rest.
	Tags    []string
	Aliases []string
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
	values := map[string]*yaml.Node{}
	var other strings.Builder
	for _, p := range properties(doc.front) {
		lines := doc.front[p.start:p.end]
		if !slices.Contains([]string{keyTitle, keyTags, keyTag, keyStatus, keyDue}, p.key) {
			other.WriteString(strings.Join(lines, ""))
		}
		if whole == nil {
			values[p.key] = valueOf(lines)
		}
	}
	for pair := range slices.Chunk(whole, 2) {
		values[canonical(pair[0].Value)] = pair[1]
	}
	note.Title, note.Status = scalar(values[keyTitle]), scalar(values[keyStatus])
	note.Due, note.Type = scalar(values[keyDue]), scalar(values[keyType])
	note.Tags = tagList(cmp.Or(values[keyTags], values[keyTag]))
	note.Aliases = list(cmp.Or(values[keyAliases], values[keyAlias]), ",[]")
	note.Other = strings.TrimSpace(other.String())
	return note
}

func canonical(key string) string {
	key = suggest.Fold(key)
	if key == "duedate" {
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
	case node == nil:
		return ""
	case node.Alias != nil:
		return words.OneLine(node.Alias.Value)
	case node.Kind == yaml.SequenceNode && len(node.Content) == 1:
		return scalar(node.Content[0])
	case node.Tag == "!!null":
		return ""
	}
	return words.OneLine(node.Value)
}

// list reads a sequence, or a text whose items lie between separators.
func list(node *yaml.Node, separators string) []string {
	if node == nil {
		return nil
	}
	node = cmp.Or(node.Alias, node)
	if node.Kind != yaml.SequenceNode {
		return strings.FieldsFunc(scalar(node), func(r rune) bool { return strings.ContainsRune(separators, r) })
	}
	var items []string
	for _, item := range node.Content {
		items = append(items, scalar(item))
	}
	return items
}

func tagList(node *yaml.Node) []string {
	var tags []string
	for _, name := range list(node, ", []") {
		name = strings.TrimPrefix(name, "#")
		if name != "" && name != "-" {
			tags = append(tags, name)
		}
	}
	return tags
}
