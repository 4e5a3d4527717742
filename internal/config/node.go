package config

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strconv"

	"github.com/tailscale/hujson"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/jsonc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// node is a value and the line it was written on. JSON and front matter both become nodes, so
// one set of checks serves both.
type node struct {
	// key is the node's name in its object, or its index in its list.
	key  string
	line int
	kind kind
	// value is a scalar's nil, bool, string or json.Number.
	value    any
	children []*node
}

type kind int

const (
	scalar kind = iota
	object
	list
)

// parseJSON reads a JSON file's text, which must be an object. Its error is a Problem.
func parseJSON(path, text string) (*jsonc.Document, *node, error) {
	doc, err := jsonc.Parse(text)
	if err != nil {
		return nil, nil, fileProblem(path, err)
	}
	root := jsonNode(doc, doc.Root())
	if root.kind != object {
		return nil, nil, Problem{Position: Position{path, root.line}, Message: "the file must hold one object, in { }"}
	}
	return doc, root, nil
}

func fileProblem(path string, err error) Problem {
	if syntax, ok := errors.AsType[*jsonc.SyntaxError](err); ok {
		return Problem{Position: Position{path, syntax.Line}, Message: syntax.Message}
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return Problem{Position: Position{File: path}, Message: "cannot be read: " + err.Error()}
}

func jsonNode(doc *jsonc.Document, v *hujson.Value) *node {
	n := &node{line: doc.Line(v)}
	switch value := v.Value.(type) {
	case *hujson.Object:
		n.kind = object
		for i := range value.Members {
			member := &value.Members[i]
			child := jsonNode(doc, &member.Value)
			child.key, child.line = member.Name.Value.(hujson.Literal).String(), doc.Line(&member.Name)
			n.children = append(n.children, child)
		}
	case *hujson.Array:
		n.kind = list
		for i := range value.Elements {
			n.push(jsonNode(doc, &value.Elements[i]))
		}
	case hujson.Literal:
		switch value.Kind() {
		case '"':
			n.value = value.String()
		case 't', 'f':
			n.value = value.Bool()
		case '0':
			n.value = json.Number(value)
		}
	}
	return n
}

func (n *node) push(element *node) {
	element.key = strconv.Itoa(len(n.children))
	n.children = append(n.children, element)
}

// child returns the first member named key, in any letter case or style, or nil.
func (n *node) child(key string) *node {
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.key == key }); i >= 0 {
		return n.children[i]
	}
	key = suggest.Fold(key)
	if i := slices.IndexFunc(n.children, func(c *node) bool { return suggest.Fold(c.key) == key }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// lineOf returns the line of a member, or that of n when it has no such member.
func (n *node) lineOf(key string) int {
	if c := n.child(key); c != nil {
		return c.line
	}
	return n.line
}

// strings returns every string in n, at any depth.
func (n *node) strings() []string {
	if text, ok := n.value.(string); ok {
		return []string{text}
	}
	var all []string
	for _, c := range n.children {
		all = append(all, c.strings()...)
	}
	return all
}

// plain returns n as encoding/json would have decoded it.
func (n *node) plain() any {
	switch n.kind {
	case object:
		members := make(map[string]any, len(n.children))
		for _, c := range n.children {
			members[c.key] = c.plain()
		}
		return members
	case list:
		elements := make([]any, len(n.children))
		for i, c := range n.children {
			elements[i] = c.plain()
		}
		return elements
	default:
		return n.value
	}
}
