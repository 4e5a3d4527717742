package config

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"go.yaml.in/yaml/v3"
)

// fieldValue reads a field as the type that s gives it. It returns nil for an empty field, and
// for one that it reported.
func (c *checker) fieldValue(f *field, s *jsonschema.Schema) *node {
	n, ok := f.yaml()
	if !ok {
		n = &node{line: f.line, value: withoutComment(f.value)}
		stray := slices.IndexFunc(f.more, func(line string) bool { return withoutComment(line) != "" })
		if stray >= 0 || strings.HasPrefix(f.value, "{") {
			c.fail(f.line+stray+1, "the value of %q is not valid YAML; check its indentation, quotes and brackets", f.key)
			return nil
		}
		if strings.HasPrefix(f.value, "[") {
			n.value = strings.Trim(withoutComment(f.value), "[]")
		}
	}
	if n.kind == scalar && n.value == nil {
		return nil
	}
	coerce(n, s)
	return n
}

// text reads a field that holds prose, where a colon, a quote or a # is just a character.
func (f *field) text() string {
	single := !slices.ContainsFunc(f.more, func(line string) bool { return withoutComment(line) != "" })
	if f.value == "" || strings.IndexByte(`"'|>`, f.value[0]) >= 0 {
		if n, ok := f.yaml(); ok && n.kind == scalar {
			text, _ := n.value.(string)
			return strings.TrimSpace(text)
		}
	}
	if single {
		text, _, _ := strings.Cut(f.value, " # ")
		return unquote(strings.TrimSpace(text))
	}
	var lines []string
	if !slices.Contains([]string{"|", "|-", ">", ">-"}, f.value) {
		lines = append(lines, f.value)
	}
	for _, line := range f.more {
		if !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return unquote(strings.TrimSpace(strings.Join(lines, "\n")))
}

func (f *field) yaml() (*node, bool) {
	text := strings.Repeat(" ", f.indent) + "key: " + f.value + "\n" + strings.Join(f.more, "\n") + "\n"
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil || len(doc.Content[0].Content) != 2 {
		return nil, false
	}
	n := yamlNode(doc.Content[0].Content[1], f.line-1)
	n.line = f.line
	return n, true
}

// yamlNode keeps every scalar as text, so that "model: 4.10" loses nothing. Aliases read as null.
func yamlNode(y *yaml.Node, linesBefore int) *node {
	n := &node{line: linesBefore + y.Line}
	switch y.Kind {
	case yaml.MappingNode:
		n.kind = object
		for pair := range slices.Chunk(y.Content, 2) {
			child := yamlNode(pair[1], linesBefore)
			child.key, child.line = pair[0].Value, linesBefore+pair[0].Line
			n.children = append(n.children, child)
		}
	case yaml.SequenceNode:
		n.kind = list
		for _, element := range y.Content {
			n.push(yamlNode(element, linesBefore))
		}
	case yaml.ScalarNode:
		if y.Tag != "!!null" {
			n.value = y.Value
		}
		if !strings.HasPrefix(y.Tag, "!!") { // such as !Bash, which its author meant as text
			n.value = strings.TrimSpace(y.Tag + " " + y.Value)
		}
		if b, err := strconv.ParseBool(y.Value); err == nil && y.Tag == "!!bool" {
			n.value = b
		}
	default:
	}
	return n
}

// coerce gives text the type that the schema asks for, where it can be read as one.
func coerce(n *node, s *jsonschema.Schema) {
	if s == nil {
		return
	}
	for _, child := range n.children {
		key, ok := spelling(child.key, sortedKeys(s.Properties))
		if !ok {
			key = child.key
		}
		coerce(child, childSchema(s, n, key))
	}
	text, ok := n.value.(string)
	if !ok {
		return
	}
	text = unquote(text)
	takes := func(jsonType string) bool { return slices.Contains(s.Types, jsonType) }
	truth, isBool := parseBool(text)
	number, err := strconv.Atoi(text)
	switch {
	case takes("string") || len(s.Types) == 0:
		n.value = text
	case takes("boolean") && isBool:
		n.value = truth
	case takes("integer") && err == nil:
		n.value = json.Number(strconv.Itoa(number))
	case takes("array"):
		n.setList(splitList(text, isComma))
	}
}

func parseBool(text string) (value, ok bool) {
	i := slices.Index([]string{"true", "yes", "on", "false", "no", "off"}, strings.ToLower(text))
	return i < 3, i >= 0
}

func (n *node) setList(items []string) {
	n.kind, n.value, n.children = list, nil, nil
	for _, item := range items {
		n.push(&node{line: n.line, value: item})
	}
}

// splitList returns the items of text, none of them empty. A separator within brackets is part of
// its item, as in Bash(git diff:*, git log:*).
func splitList(text string, separator func(rune) bool) []string {
	var items []string
	add := func(item string) {
		item = unquote(strings.TrimSpace(item))
		if item != "" {
			items = append(items, item)
		}
	}
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth = max(depth-1, 0)
		case depth == 0 && separator(r):
			add(text[start:i])
			start = i + len(string(r))
		}
	}
	add(text[start:])
	return items
}

func isComma(r rune) bool { return r == ',' }

// unquote drops the quotes that YAML did not: curly ones, and those of a value it refused.
func unquote(text string) string {
	for _, pair := range [][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}, {"‘", "’"}} {
		if inner, ok := strings.CutPrefix(text, pair[0]); ok {
			inner, ok = strings.CutSuffix(inner, pair[1])
			if ok && !strings.Contains(inner, pair[1]) {
				return inner
			}
		}
	}
	return text
}

func withoutComment(line string) string {
	text, _, _ := strings.Cut(" "+line, " #")
	return strings.TrimSpace(text)
}
