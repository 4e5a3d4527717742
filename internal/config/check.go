package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// checker collects the problems of one entry, or of one part of a file.
type checker struct {
	file string
	// dir is what the file's relative paths start from.
	dir string
	// strict makes an unknown key an error, where it might be a mistyped restriction.
	strict bool
	// local is nil unless there is a local file.
	local    *overrides
	problems []Problem
}

// at returns the place of a node's line.
func (c *checker) at(line int) Position {
	if line >= localLines {
		return Position{c.local.path, line - localLines}
	}
	return Position{c.file, line}
}

func (c *checker) fail(line int, format string, args ...any) {
	c.problems = append(c.problems, Problem{Position: c.at(line), Message: fmt.Sprintf(format, args...)})
}

func (c *checker) warn(line int, format string, args ...any) {
	c.fail(line, format, args...)
	c.problems[len(c.problems)-1].Warning = true
}

// sorted returns the problems in the order of their lines.
func (c *checker) sorted() []Problem {
	slices.SortStableFunc(c.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return c.problems
}

// decode checks n against s and fills into from the members that are valid.
func (c *checker) decode(n *node, s *jsonschema.Schema, name string, into any) {
	c.tidy(n, s, true)
	value := n.plain()
	if failure, ok := errors.AsType[*jsonschema.ValidationError](s.Validate(value)); ok {
		members, isObject := value.(map[string]any)
		for _, cause := range leaves(failure) {
			steps := strings.Split(cause.InstanceLocation, "/")[1:]
			c.explain(cause, n, s, name, steps)
			if len(steps) > 0 {
				delete(members, steps[0])
			}
		}
		if !isObject || !slices.Contains(s.Types, "object") {
			return
		}
	}
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		c.fail(n.lineOf(mistyped.Field), "%q cannot be the %s", mistyped.Field, mistyped.Value)
	} else if err != nil {
		c.fail(n.line, "%s: %v", name, err)
	}
}

func leaves(failure *jsonschema.ValidationError) []*jsonschema.ValidationError {
	if len(failure.Causes) == 0 {
		return []*jsonschema.ValidationError{failure}
	}
	var all []*jsonschema.ValidationError
	for _, cause := range failure.Causes {
		all = append(all, leaves(cause)...)
	}
	return all
}

// explain reports a validation failure, found at steps below n, as a plain sentence.
func (c *checker) explain(failure *jsonschema.ValidationError, n *node, s *jsonschema.Schema, name string, steps []string) {
	for _, step := range steps {
		child := n.child(step)
		if child == nil {
			c.fail(n.line, "%s: %s: %s", name, step, failure.Message)
			return
		}
		if n.kind == list {
			name = "each item of " + name
		} else {
			name = strconv.Quote(child.key)
		}
		n, s = child, childSchema(s, n, child.key)
	}
	switch path.Base(failure.KeywordLocation) {
	case "type":
		if slices.Contains([]string{"timeout", "wait", "cacheTtl"}, n.key) {
			c.fail(n.line, needsUnit, n.key, n.describe())
		} else {
			c.fail(n.line, "%s must be %s, not %s", name, describeTypes(s.Types), n.describe())
		}
	case "enum":
		c.fail(n.line, "%s must be one of %s, not %s%s", name, strings.Join(choices(s), ", "), n.describe(),
			suggest.DidYouMean(fmt.Sprint(n.value), choices(s)))
	case "required":
		c.fail(n.line, "%s needs %q", name, s.Required[0])
	case "minLength", "minItems":
		c.fail(n.line, "%s must not be empty", name)
	default:
		c.fail(n.line, "%s %s", name, failure.Message)
	}
}

func describeTypes(types []string) string {
	words := map[string]string{
		"string": "text in quotes", "boolean": "true or false", "integer": "a whole number", "number": "a number",
		"array": "a list in [ ]", "object": "an object in { }", "null": "null",
	}
	described := make([]string, len(types))
	for i, t := range types {
		described[i] = words[t]
	}
	return strings.Join(described, " or ")
}

func (n *node) describe() string {
	switch text, isText := n.value.(string); {
	case n.kind == object:
		return "an object"
	case n.kind == list:
		return "a list"
	case isText:
		return fmt.Sprintf("%.60q", text)
	case n.value == nil:
		return "null"
	default:
		return fmt.Sprint(n.value)
	}
}

const needsUnit = `%q must be a length of time with its unit, such as "90s", "5m" or "1h30m", not %s`

// duration reads the member key of n, already decoded as text. It is zero if absent or wrong.
func (c *checker) duration(n *node, key, text string) time.Duration {
	if text == "" {
		return 0
	}
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err != nil {
		c.fail(n.lineOf(key), needsUnit, key, strconv.Quote(text))
	} else if d <= 0 {
		c.fail(n.lineOf(key), "%q must be longer than zero; leave it out for the default", key)
	}
	return max(d, 0)
}
