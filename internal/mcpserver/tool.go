package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

const (
	// maxName bounds a name or an id in a request, and shownName how much of a wrong one is repeated.
	maxName   = 1024
	shownName = 100
)

// handler answers a call whose arguments have been checked. An error becomes an isError result.
type handler[In any] func(ctx context.Context, req *mcp.CallToolRequest, in In) (*mcp.CallToolResult, error)

// arguments are a call's checked arguments. Numbers are json.Number, so that they reach a CLI as typed.
type arguments map[string]any

// toolSet is where tools are served: the SDK's server, or a [gate] in front of it.
type toolSet interface {
	AddTool(*mcp.Tool, mcp.ToolHandler)
}

// addTool serves tool with the given properties, which are decoded into an In for handle.
func addTool[In any](server toolSet, tool *mcp.Tool, properties []property, handle handler[In]) {
	addRawTool(server, tool, properties, func(ctx context.Context, req *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
		var in In
		if err := args.decode(&in); err != nil {
			return nil, err
		}
		return handle(ctx, req, in)
	})
}

func addRawTool(server toolSet, tool *mcp.Tool, properties []property, handle handler[arguments]) {
	if tool.InputSchema == nil {
		tool.InputSchema = inputSchema(properties)
	}
	compiled := sync.OnceValues(func() (*jsonschema.Schema, error) {
		return jsonschema.CompileString("tool:input", string(objectSchema(properties)))
	})
	server.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		validator, err := compiled()
		if err != nil {
			return nil, err
		}
		args, err := checkArguments(req.Params.Arguments, properties, validator)
		if err != nil {
			return failure(err), nil
		}
		result, err := handle(ctx, req, args)
		if err != nil {
			return failure(err), nil
		}
		return result, nil
	})
}

func checkArguments(raw json.RawMessage, properties []property, validator *jsonschema.Schema) (arguments, error) {
	args := arguments{}
	if len(raw) > 0 && string(raw) != "null" {
		if err := decodeNumbers(raw, &args); err != nil {
			return nil, errors.New("the arguments must be a JSON object")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		i := slices.IndexFunc(properties, func(p property) bool { return p.name == name })
		switch {
		case i < 0:
			return nil, unknownArgument(name, properties)
		case args[name] == nil:
			delete(args, name) // some models send null for every argument that they do not use
		default:
			value, err := properties[i].read(args[name])
			if err != nil {
				return nil, fmt.Errorf("argument %q: %w", name, err)
			}
			args[name] = value
		}
	}
	var invalid *jsonschema.ValidationError
	if err := validator.Validate(map[string]any(args)); !errors.As(err, &invalid) {
		return args, err
	}
	for len(invalid.Causes) > 0 {
		invalid = invalid.Causes[0]
	}
	name := strings.TrimPrefix(invalid.InstanceLocation, "/")
	if name == "" {
		return nil, fmt.Errorf("arguments: %s; add them and call again", invalid.Message)
	}
	advice := "correct it and call again"
	if slices.ContainsFunc(properties, func(p property) bool { return p.name == name && p.alsoInFlags }) {
		advice = `correct it, or move it into "flags", which takes any value, and a list to repeat a flag`
	}
	return nil, fmt.Errorf("argument %q: %s; %s", name, invalid.Message, advice)
}

// read returns what a caller meant by an argument's value, for the schema to check. Some clients
// send a list or an object as the text of its JSON.
func (p property) read(value any) (any, error) {
	text, isText := value.(string)
	if !isText {
		return p.loosen(value), nil
	}
	if p.isName && len(text) > maxName {
		return nil, fmt.Errorf("%q is longer than the limit of %d bytes", clip(text, shownName), maxName)
	}
	opener := map[string]string{"array": "[", "object": "{"}[p.Type]
	rest, opens := strings.CutPrefix(strings.TrimSpace(text), opener)
	if opener == "" || !opens {
		return p.loosen(value), nil
	}
	if json.Valid([]byte(text)) {
		var decoded any
		err := decodeNumbers([]byte(text), &decoded)
		return p.loosen(decoded), err
	}
	if strings.IndexAny(strings.TrimSpace(rest), `"'`) == 0 {
		return nil, fmt.Errorf("%q is text that starts like JSON but is not; send a JSON %s, not text", clip(text, shownName), p.Type)
	}
	return p.loosen(value), nil // such as the pattern [a-z]
}

// loosen accepts what can mean only one thing: a number for text, one item for a list, and true for
// a flag without its value.
func (p property) loosen(value any) any {
	if value == true && p.mayStandAlone {
		return ""
	}
	if number, ok := value.(json.Number); ok && p.Type == "string" {
		return number.String()
	}
	if p.Items == nil {
		return value
	}
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	for i, item := range list {
		list[i] = p.Items.loosen(item)
	}
	return list
}

func unknownArgument(name string, properties []property) error {
	names := make([]string, len(properties))
	for i, p := range properties {
		names[i] = p.name
	}
	hint := ""
	if len(name) > 1 { // one letter is close to every other, and means another flag
		hint = suggest.DidYouMean(name, names)
	}
	if slices.Contains(names, "flags") {
		hint += ` (a flag that has no argument of its own goes in "flags")`
	}
	return fmt.Errorf("unknown argument %q%s\nThis tool takes: %s", clip(name, shownName), hint, clip(strings.Join(names, ", "), 1000))
}

func (a arguments) decode(into any) error { return decodeNumbers(encode(a), into) }

func decodeNumbers(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// maxReply bounds the text of one result; clients cut or file away longer ones.
const maxReply = 30_000

// reply returns a result with text, and with structured if that is not nil.
func reply(text string, structured any) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: clip(text, maxReply)}}, StructuredContent: structured}
}

// failure returns the result of a call that was refused before it had a run.
func failure(err error) *mcp.CallToolResult {
	result := reply(err.Error(), nil)
	result.IsError = true
	return result
}

// readOnly annotates a tool that changes nothing.
func readOnly(openWorld bool) *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{ReadOnlyHint: true, DestructiveHint: new(false), OpenWorldHint: &openWorld}
}

// writes annotates a tool that changes something, and with destructive may overwrite or remove it.
func writes(destructive, openWorld bool) *mcp.ToolAnnotations {
	return &mcp.ToolAnnotations{DestructiveHint: &destructive, OpenWorldHint: &openWorld}
}
