package taskmaster

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// The file is edited as a syntax tree, which keeps its layout, key order and unknown keys.

// member returns the value under key, or nil if v is not an object that has one.
func member(v *hujson.Value, key string) *hujson.Value {
	if object, at := position(v, key); at >= 0 {
		return &object.Members[at].Value
	}
	return nil
}

func position(v *hujson.Value, key string) (*hujson.Object, int) {
	object, ok := v.Value.(*hujson.Object)
	if !ok {
		return nil, -1
	}
	// Of two members with one key, JavaScript reads the last.
	for at, m := range slices.Backward(object.Members) {
		if text(&m.Name) == key {
			return object, at
		}
	}
	return object, -1
}

// list returns the array under key, or nil.
func list(v *hujson.Value, key string) *hujson.Array {
	if found := member(v, key); found != nil {
		array, _ := found.Value.(*hujson.Array)
		return array
	}
	return nil
}

func elements(v *hujson.Value, key string) []hujson.Value {
	if array := list(v, key); array != nil {
		return array.Elements
	}
	return nil
}

// texts returns the strings and numbers in the array under key.
func texts(v *hujson.Value, key string) []string {
	var all []string
	for _, element := range elements(v, key) {
		if s := text(&element); s != "" {
			all = append(all, s)
		}
	}
	return all
}

// raw returns a value as it is written, or "" for nil.
func raw(v *hujson.Value) string {
	if v == nil {
		return ""
	}
	return hujson.Value{Value: v.Value}.String()
}

// text returns a string or a number as text: Taskmaster writes ids both ways.
func text(v *hujson.Value) string {
	if v == nil {
		return ""
	}
	if literal, ok := v.Value.(hujson.Literal); ok && literal.Kind() != 'n' {
		return literal.String()
	}
	return ""
}

// setRaw gives an object's key a value that is already JSON, or removes the key if that is empty.
func setRaw(v *hujson.Value, key, value string) {
	object, at := position(v, key)
	switch {
	case at >= 0 && value == "":
		object.Members = slices.Delete(object.Members, at, at+1)
	case at >= 0:
		object.Members[at].Value.Value = hujson.Literal(value)
	case value != "":
		last := object.Members[len(object.Members)-1]
		object.Members = append(object.Members, hujson.ObjectMember{
			Name:  hujson.Value{BeforeExtra: last.Name.BeforeExtra, Value: hujson.String(key)},
			Value: hujson.Value{BeforeExtra: last.Value.BeforeExtra, Value: hujson.Literal(value)},
		})
	}
}

// encode writes v as JavaScript would, with every line after the first starting with margin.
func encode(v any, margin, eol string) (string, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, "  ")
	err := encoder.Encode(v)
	return strings.ReplaceAll(strings.TrimSpace(out.String()), "\n", eol), err
}
