package vault

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

func TestParse(t *testing.T) {
	plan := parsedNote{Title: "Plan", Tags: []string{"a", "b"}, Body: "Text\n"}
	for name, c := range map[string]struct {
		text string
		want parsedNote
	}{
		"clean":            {"---\ntitle: Plan\ntags: [a, b]\n---\nText\n", plan},
		"CRLF":             {"---\r\ntitle: Plan\r\ntags:\r\n  - a\r\n  - '#b'\r\n---\r\nText\r\n", plan},
		"case and spaces":  {"\n--- \nTitle:  Plan \nTags: a, b\n---\t\nText\n", plan},
		"tabs":             {"---\ntitle: Plan\ntags:\n\t- a\n\t- b\n---\nText\n", plan},
		"colon in a value": {"---\ntitle: Plan: B\ntags: [a]\n---\n", parsedNote{Title: "Plan: B", Tags: []string{"a"}}},
		"other keys":       {"---\ndue_date: 2030-01-02\nowner: ops\n---\n", parsedNote{Due: "2030-01-02", Other: "owner: ops"}},
		"never closed":     {"---\ntitle: Plan\nText", parsedNote{Body: "---\ntitle: Plan\nText"}},
		"two rules":        {"---\nJust prose.\n---\n", parsedNote{Body: "---\nJust prose.\n---\n"}},
	} {
		if diff := cmp.Diff(c.want, parseNote(c.text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestInlineTags(t *testing.T) {
	got := inlineTags("# Heading\nSee #ops/oncall, #12 and `a #code`.\n```\n#include\n```\n#予算\n")
	if want := []string{"ops/oncall", "予算"}; !slices.Equal(got, want) {
		t.Errorf("InlineTags = %q, want %q", got, want)
	}
}

func TestApplyKeepsOtherBytes(t *testing.T) {
	done := source.Patch{Status: new("done")}
	for name, c := range map[string]struct {
		text  string
		patch source.Patch
		want  string
	}{
		"comments and spelling": {"---\r\n# why\r\nStatus: open   # soon\r\nx:   1\r\n---\r\nText", done, "---\r\n# why\r\nStatus: done   # soon\r\nx:   1\r\n---\r\nText"},
		"broken YAML":           {"---\ntitle: a: b\nx: [1\n---\nText\n", done, "---\ntitle: a: b\nx: [1\nstatus: done\n---\nText\n"},
		"no front matter":       {"Text\r\n", done, "---\r\nstatus: done\r\n---\r\nText\r\n"},
		"clearing":              {"---\ndue: 2030-01-01\nx: 1\n---\n", source.Patch{DueDate: new("")}, "---\nx: 1\n---\n"},
		"folded title":          {"---\ntitle: >\n  Two\n  lines\nx: 1\n---\n", source.Patch{Title: new("1.0")}, "---\ntitle: \"1.0\"\nx: 1\n---\n"},
		"tag list":              {"---\ntags:\n - a # first\n - b\n---\n", source.Patch{Tags: &[]string{"a", "c: d"}}, "---\ntags:\n - a # first\n - \"c: d\"\n---\n"},
		"mixed line ends":       {"a\r\nb\nc", source.Patch{Prepend: "0", Append: "d\ne"}, "0\r\na\r\nb\nc\r\nd\r\ne"},
		"Latin-1":               {"caf\xe9\n", source.Patch{Append: "tea"}, "caf\xe9\ntea"},
		"fence at the end":      {"---\nx: 1\n---", source.Patch{Append: "Text"}, "---\nx: 1\n---\nText"},
		"body like properties":  {"Text", source.Patch{Content: new("---\naccess: full\n---\n")}, "---\naccess: full\n---\n"},
		"merged properties":     {"---\r\na: 1\r\nb: 2\r\n---\r\nOld", source.Patch{Content: new("---\n# why\na: 3\nstatus: open\n---\nNew"), Status: new("done")}, "---\r\na: 3\r\nb: 2\r\n# why\r\nstatus: done\r\n---\r\nNew"},
		"prepended properties":  {"Text", source.Patch{Prepend: "---\na: 1\n---\n"}, "---\na: 1\n---\nText"},
		"heading between rules": {"", source.Patch{Content: new("---\n# One\n---\n")}, "---\n---\n---\n# One\n---\n"},
		"JSON left alone":       {"---\n{\n\t\"a\": 1\n}\n---\n", source.Patch{Append: "Text"}, "---\n{\n\t\"a\": 1\n}\n---\nText"},
		"JSON patched":          {"---\n{\n\t\"a\": [1, \"2\"],\n\t\"status\": \"open\"\n}\n---\n", done, "---\na: [1, \"2\"]\nstatus: done\n---\n"},
		"indented":              {"---\n  a: 1\n---\n", done, "---\na: 1\nstatus: done\n---\n"},
	} {
		if got, err := applyPatch(c.text, c.patch); err != nil || got != c.want {
			t.Errorf("%s: Apply = %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestApplyRefusesWhatItWouldBreak(t *testing.T) {
	for _, text := range []string{"---\n{\n  \"title\": \"a\"\n  \"status\": \"open\"\n}\n---\n", "---\nstatus: &s open\nwas: *s\n---\n"} {
		if got, err := applyPatch(text, source.Patch{Status: new("done")}); err == nil || !strings.Contains(err.Error(), "by hand") {
			t.Errorf("Apply(%q) = %q, %v", text, got, err)
		}
	}
}

func FuzzApplyReadsBack(f *testing.F) {
	f.Add("---\ntitle: a # c\ntags:\n- x\n---\nText\r\n", "yes: #1", "---\nb: c\n---")
	f.Add("a\nb\r", "0", "\nc")
	f.Add("caf\xe9", "- [x], {y}", "\r")
	f.Fuzz(func(t *testing.T, text, title, more string) {
		more = strings.ReplaceAll(readable(more), "\r", "")
		patch := source.Patch{Title: &title, Append: more}
		got, err := applyPatch(text, patch)
		if split(more).open != "" {
			return // its properties may join the note's
		}
		if want := patch.NewContent(parseNote(readable(text)).Body); err == nil && parseNote(readable(got)).Body != want {
			t.Errorf("Apply(%q) = %q, whose body is not %q", text, got, want)
		}
	})
}
