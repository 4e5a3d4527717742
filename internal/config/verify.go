package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// Verify says how an agent's work is checked.
type Verify struct {
	Run      [][]string    `json:"run,omitempty"`
	Retries  int           `json:"retries"`
	Timeout  time.Duration `json:"-"`
	Protect  []string      `json:"protect,omitempty"`
	Reviewer string        `json:"reviewer,omitempty"`
}

// DefaultCheckTimeout is how long a check or a set-up command may take, unless verify says otherwise.
const DefaultCheckTimeout = 10 * time.Minute

func (c *checker) readVerify(e *Entry, n *node) {
	v := &Verify{Retries: 1, Timeout: DefaultCheckTimeout}
	e.Verify = v
	if n.kind != object {
		v.Run = c.commands(n)
		return
	}
	for _, member := range n.children {
		text, _ := member.value.(string)
		switch member.key {
		case "run":
			v.Run = c.commands(member)
		case "retries":
			v.Retries = member.count()
		case "timeout":
			v.Timeout = cmp.Or(c.duration(n, "timeout", text), v.Timeout)
		case "protect":
			v.Protect = member.strings()
		case "reviewer":
			v.Reviewer = strings.TrimSpace(text)
		}
	}
	if len(v.Run)+len(v.Protect) == 0 && v.Reviewer == "" {
		c.fail(n.line, `"verify" checks nothing; give it "run", "protect" or a "reviewer"`)
	}
}

// commands reads one command, or a list of them. A relative path in one stays as it is, since the
// command runs in whichever folder the agent works in.
func (c *checker) commands(n *node) [][]string {
	written := n.children
	if n.kind == scalar {
		written = []*node{n}
	}
	var commands [][]string
	for _, command := range written {
		words := command.strings()
		if line, isLine := command.value.(string); isLine {
			var err error
			if words, err = splitCheck(line); err != nil {
				c.fail(command.line, "%v", err)
			}
		}
		if len(words) > 0 {
			commands = append(commands, words)
		}
	}
	return commands
}

// splitCheck refuses what only a shell would understand. Passed as arguments, it could make a check
// pass without running its second half.
func splitCheck(line string) ([]string, error) {
	unquoted := quotedText().ReplaceAllString(line, "")
	if strings.ContainsAny(unquoted, "&|;<>`\n") || strings.Contains(unquoted, "$(") {
		return nil, fmt.Errorf(`no shell reads the command %q; list each command by itself, or write ["sh", "-c", "..."]`, line)
	}
	return ParseCommand(line)
}

var quotedText = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'`) })

func (c *checker) readOutputSchema(e *Entry, n *node) {
	var err error
	if written, isPath := n.value.(string); isPath {
		if e.OutputSchemaFile, err = resolve(c.dir, written); err == nil {
			e.OutputSchema, err = ReadSchema(e.OutputSchemaFile)
		}
	} else if n.kind == object {
		e.OutputSchema, err = checkSchema(n)
	}
	if err != nil {
		c.fail(n.line, `"outputSchema": %v`, err)
	}
}

// ReadSchema reads and checks a file that holds a JSON Schema.
func ReadSchema(path string) (json.RawMessage, error) {
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, fileProblem(path, err)
	}
	_, top, err := parseJSON(path, text)
	if err != nil {
		return nil, err
	}
	return checkSchema(top)
}

func checkSchema(n *node) (json.RawMessage, error) {
	schema, err := json.Marshal(n.plain())
	if err == nil {
		_, err = CompileSchema(schema)
	}
	return schema, err
}

// CompileSchema compiles a JSON Schema that must stand alone: a reference to a file or a URL is an error.
func CompileSchema(schema json.RawMessage) (*jsonschema.Schema, error) {
	const name = "schema:output"
	compiler := jsonschema.NewCompiler()
	compiler.LoadURL = func(url string) (io.ReadCloser, error) {
		return nil, fmt.Errorf("it refers to %s; put that part under $defs", url)
	}
	if err := compiler.AddResource(name, bytes.NewReader(schema)); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(name)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return nil, fmt.Errorf("it is not a valid JSON Schema: %s", strings.Join(SchemaErrors(invalid), "; "))
	}
	return compiled, err
}

// SchemaErrors returns a line for each place at which a value fails its schema.
func SchemaErrors(invalid *jsonschema.ValidationError) []string {
	var lines []string
	for _, cause := range leaves(invalid) {
		lines = append(lines, cmp.Or(cause.InstanceLocation, "the top level")+": "+cause.Message)
	}
	return lines
}

// Script returns the file that a check runs, by its path or through an interpreter, or "". Its other
// arguments may name files that an agent is meant to change.
func Script(check []string) string {
	interpreters := []string{"sh", "bash", "zsh", "node", "python", "python3", "ruby", "perl", "pwsh"}
	switch {
	case slices.Contains(interpreters, filepath.Base(check[0])) && len(check) > 1 && !strings.HasPrefix(check[1], "-"):
		return check[1]
	case filepath.Base(check[0]) != check[0]:
		return check[0]
	}
	return ""
}
