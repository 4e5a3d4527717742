// Package jsonc reads JSON with comments and trailing commas, and edits it so that every byte
// outside the edit stays as it was.
//
// It edits the text itself, because hujson's Patch indents nothing that it adds and deletes the
// comment above what it removes.
package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// Document is a parsed text. Its methods name a value by a path of keys and array indexes.
type Document struct {
	text     string
	root     hujson.Value
	newlines []int
}

// SyntaxError says why a text is not JSON.
type SyntaxError struct {
	Line    int
	Message string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Parse reads text. Its error is a *SyntaxError.
func Parse(text string) (*Document, error) {
	if err := checkDepth(text); err != nil {
		return nil, err
	}
	// The added line end closes a comment on an unfinished last line.
	data := []byte(text + "\n")
	root, err := hujson.Parse(data)
	if err != nil {
		return nil, explain(data, err)
	}
	d := &Document{text: text, root: root}
	for offset, b := range data {
		if b == '\n' {
			d.newlines = append(d.newlines, offset)
		}
	}
	return d, nil
}

// checkDepth refuses nesting that would overflow the parser's stack. Its limit is so far above any
// real file that brackets inside strings need not be told apart.
func checkDepth(text string) error {
	const maxDepth = 50_000
	depth := 0
	for offset, b := range []byte(text) {
		switch b {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(0, depth-1)
		}
		if depth > maxDepth {
			return &SyntaxError{strings.Count(text[:offset], "\n") + 1, fmt.Sprintf("brackets are nested more than %d deep; close them", maxDepth)}
		}
	}
	return nil
}

// String returns the text, with the edits made so far.
func (d *Document) String() string { return d.text }

// Root returns the top value. An edit makes it stale.
func (d *Document) Root() *hujson.Value { return &d.root }

// Line returns the number of the line where v starts.
func (d *Document) Line(v *hujson.Value) int {
	before, _ := slices.BinarySearch(d.newlines, v.StartOffset)
	return before + 1
}

// Get returns the value at path as standard JSON, or nil if there is none.
func (d *Document) Get(path ...string) []byte {
	v, rest := d.descend(path)
	if len(rest) > 0 {
		return nil
	}
	plain := v.Clone()
	plain.Minimize()
	return plain.Pack()
}

// explain turns the parser's complaint into the mistake that usually lies behind it.
func explain(data []byte, err error) *SyntaxError {
	var line, column int
	if _, scanErr := fmt.Sscanf(err.Error(), "hujson: line %d, column %d:", &line, &column); scanErr != nil {
		return &SyntaxError{Line: 1, Message: err.Error()}
	}
	text := bytes.SplitN(data, []byte("\n"), line+1)[line-1]
	rest := string(text[min(column-1, len(text)):])
	next, _ := utf8.DecodeRuneInString(rest)
	complaint := errors.Unwrap(err).Error()
	badString := next == '"' && strings.HasPrefix(complaint, "invalid literal")

	// The parser stops at a fence, or before it at a chat's own words. A fence after the first brace
	// may instead be part of a prompt that was pasted in with its line breaks.
	preamble, _, _ := strings.Cut(string(data), "{")
	fenced := textfile.IsFence(string(text)) || slices.ContainsFunc(strings.Split(preamble, "\n"), textfile.IsFence)

	var message string
	switch {
	case fenced:
		message = "the JSON is inside a code fence, as copied from a chat; remove the fence's lines and any text around them"
	case len(bytes.TrimSpace(data)) == 0:
		line, message = 1, "the file is empty; it needs at least {}"
	case bytes.IndexByte(data, 0) >= 0:
		message = "the file holds NUL bytes; save it as UTF-8"
	case strings.ContainsRune("“”„‘’'", next), badString && strings.ContainsAny(rest, "“”") && strings.Count(rest, `"`) == 1:
		message = `JSON needs straight double quotes ("), not curly or single ones`
	case strings.ContainsRune("\u00a0\u200b\u202f\u3000\ufeff", next):
		message = fmt.Sprintf("column %d holds an invisible character (%U); replace it with a plain space", column, next)
	case badString && strings.Contains(rest, `\`):
		message = `a backslash in a string must be doubled; write a Windows path as "C:\\dir" or "C:/dir"`
	case badString:
		message = `a string lacks its closing quote, or holds a line break or a tab (write those as \n and \t)`
	case errors.Is(err, io.ErrUnexpectedEOF):
		line = min(line, bytes.Count(bytes.TrimRight(data, " \t\r\n"), []byte("\n"))+1)
		message = "the file ends too early; a closing bracket or quote is missing"
	case next == '#':
		message = "a comment starts with //, not #"
	case strings.Contains(complaint, "expecting ','") && strings.ContainsRune(`"{[`, next):
		message = fmt.Sprintf("a comma is missing before column %d, or at the end of the line before", column)
	case strings.HasPrefix(complaint, "invalid literal"):
		message = complaint + "; keys and text go in double quotes, and true, false and null in lower case"
	default:
		message = fmt.Sprintf("not valid JSON at column %d: %s", column, complaint)
	}
	return &SyntaxError{Line: line, Message: message}
}
