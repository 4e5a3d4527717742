package config

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func persona(alias string) Entry { return Entry{Command: []string{"qwen"}, Alias: alias} }

func TestPersistKeepsEveryOtherByte(t *testing.T) {
	const before = "// é\n{\n\t\"x\": 1.0,\n\t\"Tools\": [\n\t\t{\"command\": \"qwen\", \"odd\": 1} // first\n\t]\n}\n"
	after := strings.Replace(before, "} // first", "}, // first\n\t\t{\n\t\t\t\"command\": \"qwen\",\n\t\t\t\"alias\": \"b\"\n\t\t}", 1)
	for _, saved := range []func(string) string{
		func(s string) string { return s },
		func(s string) string { return "\ufeff" + crlf(s) },
		func(s string) string { return utf16(t, s) },
	} {
		path := write(t, t.TempDir(), "ai-tools.json", saved(before))
		for range 2 {
			same(t, persistAt(path, persona("b"), []Entry{persona("unused")}), nil)
			same(t, read(t, path), saved(after))
		}
		mentions(t, persistAt(path, Entry{Command: []string{"other"}, Alias: "b"}, nil), "already has a different entry named b")
		same(t, removeAt(path, "b"), nil)
		same(t, read(t, path), saved(before))
	}
}

func TestPersistCreatesTheFile(t *testing.T) {
	root := t.TempDir()
	path := Candidates(root)[0]
	same(t, removeAt(path, "a"), nil)
	if _, err := os.Stat(path); err == nil {
		t.Error("Remove made a file")
	}
	add := Entry{Command: []string{"x", "a b"}, Alias: "A b", Description: "d", SystemPrompt: "<p>\n", Model: "m", Subcommands: []string{"s"}, Access: agent.Edit}
	same(t, persistAt(path, add, []Entry{persona(""), persona("a_b")}), nil)
	same(t, load(t, root, read(t, path)).Tools, []Entry{persona(""), add})
}

func TestReplaceKeepsWhatAPersonAdded(t *testing.T) {
	path := write(t, t.TempDir(), "ai-tools.json", `{"tools": [{"command": "x", "alias": "a", "Model": "m", /* mine */ "disallowedTools": ["Bash"]}]}`)
	same(t, replaceAt(path, Entry{Command: []string{"y"}, Alias: "a", Description: "d"}), nil)
	same(t, read(t, path), `{"tools": [{"command": "y", "alias": "a", /* mine */ "disallowedTools": ["Bash"], "description": "d"}]}`)
}

func TestPersistLeavesABrokenFile(t *testing.T) {
	for _, text := range []string{`{"tools": [`, `[]`, `{"tools": {}}`, `{"tools": [], "Tools": []}`, "{} // caf\xe9"} {
		path := write(t, t.TempDir(), "ai-tools.json", text)
		if persistAt(path, persona("a"), nil) == nil {
			t.Errorf("%q was accepted", text)
		}
		same(t, read(t, path), text)
	}
}

func TestTwoProcessesPersist(t *testing.T) {
	const each = 40
	if path := os.Getenv("PERSIST_TO"); path != "" {
		for i := range each {
			same(t, persistAt(path, persona(fmt.Sprintf("p%d-%d", os.Getpid(), i)), nil), nil)
		}
		return
	}
	root := t.TempDir()
	path, done := write(t, root, "ai-tools.json", "// mine\n{}"), make(chan error)
	for range 2 {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestTwoProcessesPersist$")
		child.Env, child.Stdout = append(os.Environ(), "PERSIST_TO="+path), t.Output()
		go func() { done <- child.Run() }()
	}
	same(t, errors.Join(<-done, <-done), nil)
	mentions(t, read(t, path), "// mine")
	same(t, len(load(t, root, read(t, path)).Tools), 2*each)
	files, _ := filepath.Glob(filepath.Join(root, "*"))
	same(t, files, []string{path})
}

func withEditor(path string, change func(*Editor) error) error {
	editor, err := OpenEditor(context.Background(), path)
	if err != nil {
		return err
	}
	defer editor.Close()
	return change(editor)
}

func persistAt(path string, add Entry, seed []Entry) error {
	return withEditor(path, func(ed *Editor) error { return ed.Persist(add, seed) })
}

func replaceAt(path string, add Entry) error {
	return withEditor(path, func(ed *Editor) error { return ed.Replace(add) })
}

func removeAt(path, name string) error {
	return withEditor(path, func(ed *Editor) error { return ed.Remove(name) })
}
