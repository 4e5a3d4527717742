package providers

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
)

// maxInlineSchema keeps a schema from crowding a command line.
const maxInlineSchema = 6000

// nativeSchema returns the turn's schema if the CLI can hold the answer to it by itself, and else nil.
// The prompt asks for it in any case.
func (t *Turn) nativeSchema() json.RawMessage {
	p, schema := t.provider, t.req.Schema
	var top struct{ Type string }
	if p.profile.Schema == nil || p.container || len(schema) > maxInlineSchema || json.Unmarshal(schema, &top) != nil {
		return nil
	}
	// Each CLI makes it the schema of a tool or a response, and the model APIs take only objects there.
	if takes := p.profile.driver.takesSchema; top.Type != "object" || (takes != nil && !takes(schema)) {
		return nil
	}
	return schema
}

// passLimits adds the flags for the turn's schema and its cap on cost.
func (d *draft) passLimits() {
	if schema := d.turn.nativeSchema(); schema != nil {
		d.values["schema"] = string(schema)
		if slices.Contains(d.profile.Schema, "{schemaFile}") {
			d.values["schemaFile"] = d.file("schema.json", string(schema))
		}
		d.preferred = append(d.preferred, fillAll(d.values, d.profile.Schema)...)
	}
	if d.req.MaxUSD > 0 {
		d.values["usd"] = strconv.FormatFloat(d.req.MaxUSD, 'f', -1, 64)
		d.preferred = append(d.preferred, fillAll(d.values, d.profile.MaxUSD)...)
	}
}

// isStrict reports whether a schema keeps to what OpenAI's strict mode is sure to take: plain keywords,
// and objects that require all their properties and allow no others.
func isStrict(schema json.RawMessage) bool {
	var s struct {
		Type                 string
		Title, Description   string
		Enum                 []json.RawMessage
		Properties           map[string]json.RawMessage
		Required             []string
		AdditionalProperties *bool
		Items                json.RawMessage
		Dialect              string `json:"$schema"`
	}
	decoder := json.NewDecoder(bytes.NewReader(schema))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&s) != nil {
		return false
	}
	switch s.Type {
	case "array":
		return isStrict(s.Items)
	case "object":
		for name, property := range s.Properties {
			if !slices.Contains(s.Required, name) || !isStrict(property) {
				return false
			}
		}
		return s.AdditionalProperties != nil && !*s.AdditionalProperties
	}
	return s.Type != ""
}
