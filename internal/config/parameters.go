package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Parameter is one argument of a tool whose command line is a template.
type Parameter struct {
	Name string `json:"name"`
	// Type is string, integer, number or boolean.
	Type        string `json:"type"`
	Description string `json:"-"`
	// Default is nil if a caller must give the value. Like Enum, it holds the text for the command line.
	Default *string  `json:"default,omitempty"`
	Enum    []string `json:"enum,omitempty"`
}

// Placeholder returns what stands for the parameter in args.
func (p Parameter) Placeholder() string { return "{" + p.Name + "}" }

// Text returns a JSON value as it goes on the command line, or says why the parameter cannot have it.
func (p Parameter) Text(value any) (string, error) {
	text := fmt.Sprint(value)
	var ok bool
	switch p.Type {
	case "string":
		ok = !strings.ContainsRune(text, 0)
	case "boolean":
		ok = text == "true" || text == "false"
	default:
		text, ok = numberText(text, p.Type == "integer")
	}
	if !ok {
		return "", fmt.Errorf("%.60q is not a valid %s", fmt.Sprint(value), p.Type)
	}
	if len(p.Enum) > 0 && !slices.Contains(p.Enum, text) {
		return "", fmt.Errorf("%.60q is not one of %s", text, strings.Join(p.Enum, ", "))
	}
	return text, nil
}

// numberText checks a number, and writes a whole one such as 5.0 in digits alone.
func numberText(text string, whole bool) (string, bool) {
	const maxBits = 128
	number, _, err := big.ParseFloat(text, 10, maxBits, big.ToZero)
	if err != nil || !json.Valid([]byte(text)) {
		return "", false
	}
	if !whole {
		return text, true
	}
	if !number.IsInt() || number.MantExp(nil) > maxBits {
		return "", false
	}
	return number.Text('f', 0), true
}

var parameterName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_][\w-]{0,63}$`) })

// readParameters needs e.Args to have been read.
func (c *checker) readParameters(e *Entry, n *node) {
	e.Parameters = []Parameter{}
	for _, member := range n.children {
		p := c.parameter(member)
		switch {
		case !parameterName().MatchString(p.Name):
			c.fail(member.line, "%.70q cannot name a parameter; use up to 64 letters, digits, _ and -", p.Name)
		case !slices.ContainsFunc(e.Args, func(arg string) bool { return strings.Contains(arg, p.Placeholder()) }):
			c.fail(member.line, `the parameter %q is not used; write %s in "args", or remove it`, p.Name, p.Placeholder())
		case p.Type == "string" && len(p.Enum) == 0 && slices.ContainsFunc(e.Args, p.namesFlagIn):
			c.fail(member.line, `the parameter %q would let a caller choose a flag; give it an "enum", or write it as --flag=%s`, p.Name, p.Placeholder())
		}
		e.Parameters = append(e.Parameters, p)
	}
}

// namesFlagIn reports whether the parameter's place in arg is within the name of a flag.
func (p Parameter) namesFlagIn(arg string) bool {
	before, _, found := strings.Cut(arg, p.Placeholder())
	inLongName := strings.HasPrefix(before, "--") && !strings.ContainsAny(before, "=:")
	return found && (before == "-" || inLongName)
}

func (c *checker) parameter(n *node) Parameter {
	text := func(key string) string {
		if child := n.child(key); child != nil {
			value, _ := child.value.(string)
			return value
		}
		return ""
	}
	p := Parameter{Name: n.key, Type: cmp.Or(text("type"), "string"), Description: text("description")}
	read := func(value *node) string {
		text, err := p.Text(value.value)
		if err != nil {
			c.fail(value.line, "the parameter %q: %v", p.Name, err)
		}
		return text
	}
	if enum := n.child("enum"); enum != nil {
		var choices []string
		for _, item := range enum.children {
			choices = append(choices, read(item))
		}
		p.Enum = choices
	}
	if value := n.child("default"); value != nil {
		p.Default = new(read(value))
	}
	return p
}
