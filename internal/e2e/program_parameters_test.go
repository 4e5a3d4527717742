package e2e_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestParametersFillATemplate(t *testing.T) {
	p := harness.Parallel(t)
	check := p.Fake("check", fakecli.Behaviour{Stdout: "ok"})
	p.Entries(`{"alias": "fixed", "command": "check", "args": ["all", "{print}"], "parameters": {}}`,
		`{"alias": "test", "command": "check", "args": ["-run", "{name}", "-n{count}", "--tag={tag}", "{mode}", "-I{dir}"], "parameters": {
			"name": {"description": "Which test"}, "count": {"type": "integer", "default": 1}, "tag": {"default": " "},
			"mode": {"enum": ["-short", "-race"], "default": "-short"}, "dir": {"default": "."}}}`)
	s := p.Serve()
	harness.Equal(t, "arguments", slices.Sorted(maps.Keys(s.Properties("test"))), []string{"count", "dir", "mode", "name", "tag"})
	harness.Contains(t, string(harness.JSON(t, s.Tool("test"))), `"required":["name"]`, "check -run {name}", "Which test")

	s.Call("test", args{"name": "a b; {count} $(x)"}).OK(t)
	harness.Equal(t, "defaults", check.Last().Args, []string{"-run", "a b; {count} $(x)", "-n1", "--tag= ", "-short", "-I."})
	s.Call("test", args{"name": "", "count": json.Number("2.0"), "tag": "--x", "mode": "-race"}).OK(t)
	harness.Equal(t, "values", check.Last().Args, []string{"-run", "", "-n2", "--tag=--x", "-race", "-I."})
	s.Call("fixed", args{}).OK(t)
	harness.Equal(t, "a fixed command", check.Last().Args, []string{"all", "{print}"})

	for phrase, call := range map[string]args{
		"name":             {},
		"taken for a flag": {"name": "-exec=x"},
		"integer":          {"name": "a", "count": "1; x"},
		"-race":            {"name": "a", "mode": "-exec"},
		"empty":            {"name": "a", "dir": ""},
		"valid string":     {"name": "a\x00"},
		`"args"`:           {"name": "a", "args": []string{"b"}},
		`"flags"`:          {"name": "a", "flags": args{"v": true}},
		`"cwd"`:            {"name": "a", "cwd": "."},
	} {
		s.Call("test", call).Fails(t, phrase)
	}
	harness.Equal(t, "runs and probes", []int{len(check.Calls()), len(check.Log(fakecli.Probe))}, []int{3, 0})
}

func TestWrongParametersMakeTheToolUnavailable(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("check", fakecli.Behaviour{})
	p.Entries(
		`{"alias": "unused", "command": "check", "args": ["{other}"], "parameters": {"name": {}}}`,
		`{"alias": "flag", "command": "check", "args": ["--{name}"], "parameters": {"name": {}}}`,
		`{"alias": "mistyped", "command": "check", "args": ["{n}"], "parameters": {"n": {"type": "integer", "default": "many"}}}`,
		`{"alias": "outside", "command": "check", "args": ["{n}"], "parameters": {"n": {"enum": ["a"], "default": "b"}}}`,
		`{"alias": "exposed", "command": "check", "expose": ["v"], "parameters": {}}`,
		`{"alias": "agent", "command": "check", "providerType": "custom", "parameters": {}}`)
	agents := p.List()
	for name, phrase := range map[string]string{
		"unused": "not used", "flag": "choose a flag", "mistyped": "valid integer", "outside": "not one of", "exposed": "expose", "agent": "ordinary programs",
	} {
		harness.Unavailable(t, agents, name, phrase)
	}
}
