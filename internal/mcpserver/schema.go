package mcpserver

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
)

// property is one argument of a tool. Schemas are written by hand and kept flat, with one type for
// each property and no references, because clients refuse much of JSON Schema. The SDK's
// schema type takes some 25 times as long to encode, which every tool would pay at start-up.
type property struct {
	name     string
	required bool
	// mayStandAlone marks a flag whose value is optional, and alsoInFlags one that "flags" takes too.
	mayStandAlone, alsoInFlags bool
	// isName marks a name or an id, which results and errors repeat.
	isName bool
	// unlisted marks an argument that is taken, although the schema has no room for it.
	unlisted bool

	Type        string          `json:"type"`
	Description string          `json:"description,omitempty"`
	Enum        []string        `json:"enum,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`
	Items       *property       `json:"items,omitempty"`
	Minimum     *int            `json:"minimum,omitempty"`
}

func stringArg(name, description string) property {
	return property{name: name, Type: "string", Description: description}
}

func nameArg(name, description string) property {
	return property{name: name, Type: "string", Description: description, isName: true}
}

func boolArg(name, description string) property {
	return property{name: name, Type: "boolean", Description: description}
}

func intArg(name, description string, minimum int) property {
	return property{name: name, Type: "integer", Description: description, Minimum: &minimum}
}

func listArg(name, description string) property {
	return property{name: name, Type: "array", Description: description, Items: &property{Type: "string"}}
}

func required(p property) property {
	p.required = true
	return p
}

// inputSchema is the schema that clients are shown.
func inputSchema(properties []property) json.RawMessage {
	return objectSchema(slices.DeleteFunc(slices.Clone(properties), func(p property) bool { return p.unlisted }))
}

// objectSchema encodes an object with exactly these properties, in this order.
func objectSchema(properties []property) json.RawMessage {
	var schema bytes.Buffer
	var needed []string
	schema.WriteString(`{"type":"object","properties":{`)
	for i, p := range properties {
		if i > 0 {
			schema.WriteByte(',')
		}
		schema.Write(encode(p.name))
		schema.WriteByte(':')
		schema.Write(encode(p))
		if p.required {
			needed = append(needed, p.name)
		}
	}
	schema.WriteByte('}')
	if len(needed) > 0 {
		schema.WriteString(`,"required":`)
		schema.Write(encode(needed))
	}
	schema.WriteString(`,"additionalProperties":false}`)
	return schema.Bytes()
}

// encode is json.Marshal for this package's own types, which always encode.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

// clip shortens text to at most limit bytes, at a word's end where one is near.
func clip(text string, limit int) string {
	const ellipsis = "..."
	if len(text) <= limit {
		return text
	}
	if limit <= len(ellipsis) {
		return ""
	}
	end := len(cut.Head(text, limit-len(ellipsis)))
	if space := strings.LastIndexByte(text[:end], ' '); space > 0 && end-space < 20 {
		end = space
	}
	return text[:end] + ellipsis
}
