package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
)

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, root, text string) *Config {
	t.Helper()
	cfg, err := Load(root, write(t, root, "ai-tools.json", text))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func utf16(t *testing.T, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(Config{}), cmpopts.IgnoreTypes(Position{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func mentions(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v\nwant it to hold %q", got, want)
	}
}

func TestEveryKey(t *testing.T) {
	root := t.TempDir()
	write(t, root, "conf/persona.txt", "Be kind.\r\n")
	write(t, root, "app/mcp.json", `{"mcpServers": {"db": {"command": "db", "env": {"PORT": 1}}, "off": {"disabled": true}}}`)
	write(t, root, "app/docs/x", "")
	cfg, err := Load(root, write(t, root, "conf/my.json", `{
		"agentDirs": ["agents"], "security": {"allowedCommands": ["git"], "dangerousFlags": ["--force"]},
		"limits": {"concurrency": 2, "wait": "10s", "warm": 0},
		"knowledge": {"cacheTtl": "1m", "embeddings": {"model": "m"}, "sources": [{"name": "n", "type": "obsidian", "path": "vault"}]},
		"tools": [{"command": "./bin/x -y 'a b'", "alias": "X", "description": "d", "enabled": false,
			"systemPromptFile": "persona.txt", "systemPromptMode": "replace", "providerType": "acp", "profile": "p",
			"args": [" a"], "defaultArgs": {"model": "m", "n": 1.50, "v": [true]}, "expose": [], "subcommands": ["s"],
			"cwd": "..\\app", "env": {"A": "${B}", "C": null, "D": 1}, "timeout": "90s", "access": "edit",
			"allowedTools": [], "disallowedTools": ["Bash"], "resourceDirs": ["docs"], "mcpConfig": "mcp.json",
			"resumeSession": true, "fallback": "y", "isolation": "worktree", "warm": false, "context": {"limit": 3}},
			{"command": ["a b"], "mcpConfig": {"web": {"url": "http://localhost", "tools": ["*"], "disabledTools": []}}, "resumeSession": 9, "context": true}]}`))
	if err != nil {
		t.Fatal(err)
	}
	at := func(path string) string { return filepath.Join(root, path) }
	same(t, cfg, &Config{
		Path: at("conf/my.json"), AgentDirs: []string{at("conf/agents")},
		Security: Security{AllowedCommands: []string{"git"}, DangerousFlags: []string{"--force"}},
		Limits:   Limits{Concurrency: 2, Wait: 10 * time.Second, Depth: 2},
		Knowledge: &Knowledge{
			CacheTTL: time.Minute, Embeddings: &Embeddings{Provider: "ollama", Model: "m"},
			Sources: []Source{{Name: "n", Type: "obsidian", Path: at("conf/vault")}},
		},
		Tools: []Entry{{
			Command: []string{at("conf/bin/x"), "-y", "a b"}, Alias: "X", Description: "d", Disabled: true,
			SystemPrompt: "Be kind.", SystemPromptFile: at("conf/persona.txt"), ReplacePrompt: true, ProviderType: ProviderACP,
			Profile: "p", Args: []string{" a"}, DefaultArgs: map[string]any{"n": json.Number("1.50"), "v": []any{true}},
			Expose: []string{}, Subcommands: []string{"s"}, Model: "m", Cwd: at("app"),
			Env: map[string]*string{"A": new("${B}"), "C": nil, "D": new("1")}, Timeout: 90 * time.Second, Access: agent.Edit,
			AllowedTools: []string{}, DisallowedTools: []string{"Bash"}, ResourceDirs: []string{at("app/docs")},
			MCPConfig: at("app/mcp.json"), MCPServers: map[string]MCPServer{"db": {Command: "db", Env: map[string]string{"PORT": "1"}}},
			ResumeSession: 5, Fallback: []string{"y"}, Worktree: true, Warm: new(false), Context: &Context{Limit: 3},
		}, {
			Command: []string{"a b"}, MCPServers: map[string]MCPServer{"web": {URL: "http://localhost"}}, ResumeSession: 9, Context: &Context{},
		}},
	})
}

func TestEveryKnowledgeKey(t *testing.T) {
	cfg := load(t, t.TempDir(), `{"knowledge": {
		"embeddings": {"provider": "openai", "model": "m", "baseUrl": "u", "token": "t"},
		"qdrant": {"url": "u", "collection": "c", "token": "t"},
		"sources": [{"type": "github", "readOnly": false, "token": "${T}", "baseUrl": "u", "repos": ["acme/api"]},
			{"type": "notion", "databases": ["d"], "fields": {"title": "T", "content": "C", "status": "S", "dueDate": "D", "tags": "G"}},
			{"type": "ticktick", "projects": ["p"], "clientId": "i", "clientSecret": "s"},
			{"type": "airtable", "bases": ["b"]}, {"type": "google", "folders": ["f"]}]}}`)
	same(t, cfg.Problems, nil)
	same(t, cfg.Knowledge, &Knowledge{
		Embeddings: &Embeddings{Provider: "openai", Model: "m", BaseURL: "u", Token: "t"},
		Qdrant:     &Qdrant{URL: "u", Collection: "c", Token: "t"},
		Sources: []Source{
			{Name: "github", Type: "github", ReadOnly: new(false), Token: "${T}", BaseURL: "u", Repos: []string{"acme/api"}},
			{Name: "notion", Type: "notion", Databases: []string{"d"}, Fields: Fields{Title: "T", Content: "C", Status: "S", DueDate: "D", Tags: "G"}},
			{Name: "ticktick", Type: "ticktick", Projects: []string{"p"}, ClientID: "i", ClientSecret: "s"},
			{Name: "airtable", Type: "airtable", Bases: []string{"b"}},
			{Name: "google", Type: "google", Folders: []string{"f"}},
		},
	})
}

func TestSearch(t *testing.T) {
	root := t.TempDir()
	cfg, err := Load(root, "")
	same(t, err, nil)
	same(t, cfg, &Config{Limits: DefaultLimits()})
	for _, path := range slices.Backward(Candidates(root)) {
		write(t, "", path, "{}")
		cfg, _ = Load(root, "")
		same(t, cfg.Path, path)
	}
	_, err = Load(root, filepath.Join(root, "absent.json"))
	mentions(t, err, "absent.json: cannot be read")
}

func TestAsPeopleSaveIt(t *testing.T) {
	const clean = "{\n\"tools\": [{\"command\": \"x\", \"systemPrompt\": \"é\", \"access\": \"read-only\"}]\n}"
	root := t.TempDir()
	want := load(t, root, clean)
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "UTF-16": utf16(t, crlf(clean)), "last-line comment": clean + " // end",
		"commas and comments":          strings.Replace(clean, "}]", ", /* c */},],", 1),
		"colours of a saved help page": strings.Replace(clean, `"command"`, `"description": "\u001b[0m", "command"`, 1),
		"case and spaces":              `{"Tools ": [{" COMMAND": " x ", "system_prompt": "é", "Access": "ReadOnly "}]}`,
		"TypeScript": `{"$schema": "./schema.json", "version": "1.0", 
			"tools": [{"command": "x", "systemPrompt": "é", "access": "read-only", "enabled": true, "providerType": "cli-auto", "parserStrategy": "gnu", "version": "0.25.2"}]}`,
	} {
		t.Run(name, func(t *testing.T) { same(t, load(t, root, text), want) })
	}
}

func TestUnreadableFile(t *testing.T) {
	root := t.TempDir()
	for text, want := range map[string]string{
		" \n":                              ":1: the file is empty",
		"[]":                               ":1: the file must hold one object",
		"{\n“tools”: []}":                  ":2: JSON needs straight double quotes",
		"{\n\"a\": \"C:\\Users\"}":         ":2: a backslash in a string must be doubled",
		"{\"a\": 1\n\"b\": 2}":             ":2: a comma is missing",
		"{\"a\": [\n1\n":                   ":2: the file ends too early",
		"{\"a\": \"x\ny\"}":                ":1: a string lacks its closing quote",
		"{\n\u00a0\"a\": 1}":               ":2: column 1 holds an invisible character",
		"{a: 1}":                           "keys and text go in double quotes",
		"# note\n{}":                       "a comment starts with //",
		"{\x00}\x00":                       "save it as UTF-8",
		strings.Repeat(" ", maxFileSize+1): "larger than the limit of 4 MiB",
	} {
		cfg, err := Load(root, write(t, root, "ai-tools.json", text))
		mentions(t, err, want)
		same(t, cfg.Limits, DefaultLimits())
	}
}

func TestBadEntrySparesTheOthers(t *testing.T) {
	root := t.TempDir()
	for keys, want := range map[string]string{
		`"mdoel": "m"`:                       `unknown key "mdoel"; did you mean "model"?`,
		`"tools": []`:                        `unknown key "tools"; did you mean "allowedTools"?`,
		`"access": "edti"`:                   `"access" must be one of read-only, edit, full, not "edti"; did you mean "edit"?`,
		`"access": "edit", "Access": "full"`: `"access" is already set on line 3`,
		`"allowedTools": "Read"`:             `"allowedTools" must be a list in [ ], not "Read"`,
		`"args": ["a", 1]`:                   `each item of "args" must be text in quotes, not 1`,
		`"timeout": 30000`:                   `"timeout" must be a length of time with its unit`,
		`"timeout": "30"`:                    `"timeout" must be a length of time with its unit`,
		`"resumeSession": -1`:                `"resumeSession" must be >= 0`,
		`"cwd": "absent"`:                    `the working folder "absent" does not exist`,
		`"cwd": "C:\temp"`:                   `the working folder "C:\temp" holds a control character`,
		`"systemPromptFile": "absent"`:       `the system prompt file "absent" does not exist`,
		`"mcpConfig": {"a": {}}`:             `the MCP server "a" needs a "command" or a "url"`,
		`"mcpConfig": {"servers": {"a": {"command": "a"}}}`: `the MCP server "servers" needs a "command" or a "url"`,
		`"env": {"A=B": "c"}`:                               `"A=B" cannot be the name`,
		`"env": {"a/b": []}`:                                `"env": a~1b: expected string`,

		`"mcpConfig": {"a": {"command": "a", "disabled_tools": ["x"]}}`: `"disabled_tools" is not supported`,
		`"mcpConfig": {"a": {"command": "a", "includeTools": []}}`:      `"includeTools" is not supported`,
		`"model": "a", "defaultArgs": {"model": "b"}`:                   `the model is "b" here`,
	} {
		cfg := load(t, root, "{\"tools\": [{\"command\": \"a\"},\n{\"command\": \"b\",\n"+keys+"}, {\"command\": \"c\"}]}")
		mentions(t, cfg.Tools[1].Problems, "ai-tools.json:3: "+want)
		same(t, []bool{cfg.Tools[0].Broken(), cfg.Tools[1].Broken(), cfg.Tools[2].Broken()}, []bool{false, true, false})
		same(t, cfg.Tools[1].ToolName(), "ask-b")
	}
	for _, entry := range []string{`"qwen"`, `["a"]`, `null`, `{}`, `{"command": " "}`, `{"command": [""]}`, `{"command": "a 'b"}`, `{"command": 1}`} {
		if e := load(t, root, `{"tools": [`+entry+`]}`).Tools[0]; !e.Broken() {
			t.Errorf("%s was accepted", entry)
		}
	}
}

func TestMistakesOutsideEntries(t *testing.T) {
	cfg := load(t, t.TempDir(), `{"limts": {}, "limits": {"concurrency": 0, "depth": 3}}`)
	mentions(t, cfg.Problems[0], `did you mean "limits"?`)
	same(t, []bool{cfg.Problems[0].Warning, cfg.Problems[1].Warning}, []bool{true, false})
	same(t, cfg.Limits, Limits{Concurrency: 8, Warm: 3, Depth: 3})
}

func TestUnknownSecurityKeyLeavesTheOthersInForce(t *testing.T) {
	cfg := load(t, t.TempDir(), `{"tools": [{"command": "a"}],
		"security": {"enableAuditLog": true, "shellSpecialChars": [";"], "allowedCommands": ["git"], "dangerousFlags": ["--force"]}}`)
	same(t, cfg.Security, Security{AllowedCommands: []string{"git"}, DangerousFlags: []string{"--force"}})
	mentions(t, cfg.Problems, `unknown key "enableAuditLog" is ignored`)
	same(t, anyError(cfg.Problems) || cfg.Tools[0].Broken(), false)
}

func TestSecurityFailsClosed(t *testing.T) {
	forbidden := Security{DangerousFlags: []string{"--force"}}
	for text, stopsEntries := range map[string]bool{
		`"security": {"allowedCommands": "*", "dangerousFlags": ["--force"]}`: false,
		`"security": {"allowedCommands": ["*"], "dangerousFlags": "--force"}`: true,
		`"security": [{"dangerousFlags": ["--force"]}]`:                       true,
		`"security": {"dangerousFlag": ["--force"]}`:                          false,
		`"securty": {"dangerousFlags": ["--force"]}`:                          false,
	} {
		cfg := load(t, t.TempDir(), `{"tools": [{"command": "a"}], `+text+`}`)
		same(t, cfg.Security, forbidden)
		same(t, cfg.Tools[0].Broken(), stopsEntries)
		same(t, len(cfg.Problems), 1)
	}
}

func TestBadSourceSparesTheOthers(t *testing.T) {
	for source, want := range map[string]string{
		`{"type": "github"}`:                             `needs "repos"`,
		`{"type": "github", "repos": ["api"]}`:           `"owner/name"`,
		`{"type": "obsdian", "path": "v"}`:               `did you mean "obsidian"?`,
		`{"type": "notion", "databses": ["a"]}`:          "may be meant to limit what it reads",
		`{"type": "notion", "projects": ["a"]}`:          "may be meant to limit what it reads",
		`{"type": "notion", "databases": []}`:            `"databases" must not be empty`,
		`{"type": "okf"}`:                                `needs "path"`,
		`{"type": "notion", "name": "a:b"}`:              "must not hold a colon",
		`{"type": "notion", "name": "Beads"}`:            "already named",
		`{"type": "okf", "path": "v", "readOnly": "no"}`: "must be true or false",
	} {
		root := t.TempDir()
		cfg := load(t, root, `{"knowledge": {"sources": [{"type": "beads", "readOnyl": true}, `+source+`]}}`)
		mentions(t, cfg.Problems, want)
		same(t, cfg.Knowledge.Sources, []Source{{Name: "beads", Type: "beads", Path: root, ReadOnly: new(true)}})
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, personas := range []int{5, 500, 5000} {
		b.Run(fmt.Sprint(personas), func(b *testing.B) {
			entry := `{"command": "qwen", "alias": "a", "description": "Reviews code.", "systemPrompt": "You review code.", "access": "edit"},` + "\n"
			path := write(b, b.TempDir(), "ai-tools.json", `{"tools": [`+strings.Repeat(entry, personas)+`]}`)
			for b.Loop() {
				if cfg, err := Load("", path); err != nil || len(cfg.Tools) != personas {
					b.Fatal(err)
				}
			}
		})
	}
}
