package transcript

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"
)

// Parse fills event from JSON, and reports whether that was well formed. A field of an unexpected
// type is left empty, since the CLIs reuse names between kinds of event.
func Parse(data []byte, event any) bool {
	err := json.Unmarshal(data, event)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mismatch
}

// Message is text that a CLI gives in any of several shapes: a string, an object with a message or
// a text, or a list of those.
type Message string

// UnmarshalJSON reads any of the shapes, and takes anything else for no text.
func (m *Message) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		return json.Unmarshal(data, (*string)(m))
	case '{':
		var object struct {
			Message, Text string
			Content       struct{ Text string }
		}
		Parse(data, &object)
		*m = Message(cmp.Or(object.Message, object.Text, object.Content.Text))
	case '[':
		var items []json.RawMessage
		Parse(data, &items)
		var texts []string
		for _, item := range items {
			var text Message
			if item[0] != '[' && Parse(item, &text) && text != "" {
				texts = append(texts, string(text))
			}
		}
		*m = Message(strings.Join(texts, "\n"))
	}
	return nil
}
