package clients

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

// tomlFormat is codex's settings file. It is edited as text, which keeps its comments, and the
// result is parsed to make sure that the edit did what was meant.
type tomlFormat struct{}

const tomlHeader = "[mcp_servers." + serverName + "]"

type tomlServer struct {
	Command string   `toml:"command"`
	Args    []string `toml:"args"`
	URL     string   `toml:"url"`
	Timeout any      `toml:"tool_timeout_sec"`
	Enabled *bool    `toml:"enabled"`
}

// readTOML returns our entry, or nil if text has none.
func readTOML(text string) (*tomlServer, error) {
	var file struct {
		Servers struct {
			Ours *tomlServer `toml:"agent-factory"`
		} `toml:"mcp_servers"`
	}
	err := toml.Unmarshal([]byte(text), &file)
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return file.Servers.Ours, err
}

func (tomlFormat) entries(text string) map[string]entry {
	var file struct {
		Servers map[string]tomlServer `toml:"mcp_servers"`
	}
	_ = toml.Unmarshal([]byte(text), &file) // merge reports what is wrong with the file
	entries := map[string]entry{}
	for name, server := range file.Servers {
		seconds, _ := strconv.ParseFloat(fmt.Sprint(server.Timeout), 64) // it may be missing
		entries[name] = entry{server.Command, server.Args, time.Duration(seconds) * time.Second}
	}
	return entries
}

func (tomlFormat) merge(text string, e entry) (string, error) {
	old, err := readTOML(text)
	if err != nil {
		return "", err
	}
	if old == nil {
		old = &tomlServer{}
	}
	if old.URL != "" {
		return "", errRemote
	}
	t := openTable(text)
	// Keys are added at the top of the table, so the last comes out first.
	if old.Timeout == nil {
		t.set("tool_timeout_sec", fmt.Sprint(toolTimeout.Seconds()))
	}
	if !slices.Equal(old.Args, e.args) {
		t.set("args", "["+quoteTOML(e.args...)+"]")
	}
	if old.Command != e.command {
		t.set("command", quoteTOML(e.command))
	}
	if !t.changed {
		return text, nil
	}
	merged := strings.Join(t.lines, "")
	if got, err := readTOML(merged); err != nil || got == nil || got.Command != e.command || !slices.Equal(got.Args, e.args) {
		return "", errors.New("its servers are not written as tables such as " + tomlHeader)
	}
	return merged, nil
}

// quoteTOML lists basic strings, whose escapes are JSON's.
func quoteTOML(values ...string) string {
	quoted := make([]string, len(values))
	for i, value := range values {
		quoted[i] = string(hujson.String(value))
	}
	return strings.Join(quoted, ", ")
}

// table is a file's lines, each with its line end, and the place of our table in them.
type table struct {
	lines   []string
	lineEnd string
	header  int
	changed bool
}

// openTable finds our table in text, adding it at the end if it is not there.
func openTable(text string) *table {
	t := &table{lineEnd: "\n"}
	if strings.Contains(text, "\r\n") {
		t.lineEnd = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += t.lineEnd
	}
	t.lines = slices.Collect(strings.Lines(text))
	header := regexp.MustCompile(`^\s*\[\s*["']?mcp_servers["']?\s*\.\s*["']?` + serverName + `["']?\s*\]`)
	t.header = slices.IndexFunc(t.lines, header.MatchString)
	if t.header < 0 {
		if len(t.lines) > 0 && strings.TrimSpace(t.lines[len(t.lines)-1]) != "" {
			t.lines = append(t.lines, t.lineEnd)
		}
		t.header, t.lines = len(t.lines), append(t.lines, tomlHeader+t.lineEnd)
	}
	return t
}

// set replaces a key's value, or adds the key. A comment after the value stays.
func (t *table) set(key, value string) {
	t.changed = true
	for start := t.header + 1; start < len(t.lines) && !strings.HasPrefix(strings.TrimSpace(t.lines[start]), "["); {
		end, pair := t.pairAt(start)
		if _, found := pair[key]; found {
			name, _, _ := strings.Cut(t.lines[start], "=")
			t.lines = slices.Replace(t.lines, start, end, name+"= "+value+t.comment(start, end)+t.lineEnd)
			return
		}
		start = end
	}
	t.lines = slices.Insert(t.lines, t.header+1, key+" = "+value+t.lineEnd)
}

// pairAt reads the fewest lines from start that parse: one pair, a comment or a blank line.
func (t *table) pairAt(start int) (end int, pair map[string]any) {
	for end = start + 1; end <= len(t.lines); end++ {
		if toml.Unmarshal([]byte(strings.Join(t.lines[start:end], "")), &pair) == nil {
			return end, pair
		}
	}
	return len(t.lines), nil
}

// comment returns the comment that ends a pair's lines: from the first # that it can do without.
func (t *table) comment(start, end int) string {
	text := strings.TrimRight(strings.Join(t.lines[start:end], ""), "\r\n")
	for i := strings.LastIndexByte(text, '\n') + 1; i < len(text); i++ {
		var pair map[string]any
		if text[i] == '#' && toml.Unmarshal([]byte(text[:i]), &pair) == nil {
			return " " + text[i:]
		}
	}
	return ""
}
