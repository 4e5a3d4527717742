package run

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
)

// structured holds an answer to the request's schema. An answer that fails it gets one turn to repair that.
type structured struct{ next agent.Asker }

func (s structured) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
	schema, err := config.CompileSchema(req.Schema)
	if err != nil {
		return agent.Result{}, fmt.Errorf("the schema: %w", err)
	}
	req.Prompt += "\n\nGive your final answer as one JSON value, with nothing around it, that meets this JSON Schema:\n" + string(req.Schema)
	result, err := s.next.Ask(ctx, req, emit)
	if err != nil {
		return result, err
	}
	problems := takeData(&result, schema)
	if problems == "" {
		return result, nil
	}

	emit(agent.Step("the answer does not meet its schema, so it is sent back"))
	req.Files = nil
	req.Prompt = "Your answer does not meet the JSON Schema:\n" + problems + "\n\nAnswer again with the corrected JSON alone. The schema is:\n" + string(req.Schema)
	repaired, err := s.next.Ask(ctx, req, emit)
	result = following(result, repaired)
	if err != nil {
		return result, err
	}
	if problems = takeData(&result, schema); problems != "" {
		return result, fmt.Errorf("its answer does not meet the schema, even after a repair:\n%s", problems)
	}
	return result, nil
}

// following returns the result of a call's later turn, with what the earlier ones add to it.
func following(earlier, later agent.Result) agent.Result {
	if later.Text == "" {
		later.Text, later.More = earlier.Text, earlier.More
	}
	later.Usage = later.Usage.Plus(earlier.Usage)
	later.MayHaveWritten = later.MayHaveWritten || earlier.MayHaveWritten
	for _, denial := range earlier.Denials {
		if !slices.Contains(later.Denials, denial) {
			later.Denials = append(later.Denials, denial)
		}
	}
	return later
}

// takeData makes the JSON in a result's answer its Data and its whole Text, or returns why it cannot.
func takeData(result *agent.Result, schema *jsonschema.Schema) (problems string) {
	const maxProblems = 4 << 10
	text := cmp.Or(string(result.Data), result.Text)
	result.Data = nil
	if result.More != nil {
		return "it is too long"
	}
	data, err := findJSON(text)
	if err != nil {
		return "it is not JSON: " + err.Error()
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err = decoder.Decode(&value); err == nil {
		err = schema.Validate(value)
	}
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return cut.Marked(strings.Join(config.SchemaErrors(invalid), "\n"), maxProblems)
	} else if err != nil {
		return err.Error()
	}
	result.Data, result.Text = data, string(data)
	return ""
}

// findJSON returns an answer that is JSON or, failing that, the last JSON value in it that starts a
// line or follows a colon. Models add a sentence or a code fence even when told not to.
func findJSON(text string) (json.RawMessage, error) {
	var found json.RawMessage
	wholeErr := json.Unmarshal([]byte(text), &found)
	if wholeErr == nil {
		return found, nil
	}
	for rest := text; ; {
		at := valueStart().FindStringIndex(rest)
		if at == nil {
			break
		}
		rest = rest[at[1]-1:]
		decoder := json.NewDecoder(strings.NewReader(rest))
		var value json.RawMessage
		err := decoder.Decode(&value)
		// The parts of a value that is broken are no answer, so it ends the search.
		if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
			isProse := broken.Offset <= 2
			if !isProse {
				return nil, err
			}
			rest = rest[1:]
			continue
		} else if err != nil {
			return nil, err
		}
		found, rest = value, rest[decoder.InputOffset():]
	}
	if found == nil {
		return nil, wholeErr
	}
	return found, nil
}

var valueStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)(?:^|:)[ \t]*[{\[]`) })
