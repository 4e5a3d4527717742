package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// agent reads an agent file by restating it as an entry of the config. It reports false for a
// file that is not an agent.
func (c *checker) agent(text, defaultCommand string) (Entry, bool) {
	if strings.ContainsRune(text, 0) {
		c.fail(0, "the file holds NUL bytes; save it as UTF-8")
		return c.brokenAgent(defaultCommand), true
	}
	lines := strings.Split(text, "\n")
	start, end := textfile.FrontMatter(lines)
	if start < 0 {
		return Entry{}, false
	}
	front := lines[start+1:]
	if end >= 0 {
		front = lines[start+1 : end]
	}
	fields := c.fields(front, start+2)
	if !slices.ContainsFunc(fields, func(f *field) bool { return matters(f.key) }) {
		return Entry{}, false
	}
	if end < 0 {
		c.problems = nil
		c.fail(start+1, "the front matter that starts here is never closed; end it with a line of ---")
		return c.brokenAgent(defaultCommand), true
	}
	c.checkEncoding(text)

	n := &node{kind: object, line: start + 1}
	for _, f := range fields {
		c.addField(n, f)
	}
	taskAgentStyle := slices.ContainsFunc(fields, func(f *field) bool { return suggest.Fold(f.key) == "agentname" })
	if prompt := agentPrompt(lines[end+1:], taskAgentStyle); prompt != "" {
		n.children = append(n.children, &node{key: "systemPrompt", line: end + 2, value: prompt})
	}
	n.setDefault("alias", c.fileStem())
	n.setDefault("command", defaultCommand)
	if n.child("systemPrompt") != nil || n.child("systemPromptFile") != nil {
		n.setDefault("systemPromptMode", "replace")
	}
	if i := slices.IndexFunc(fields, asksReadOnly); i >= 0 {
		n.setDefault("access", string(agent.ReadOnly))
		if access, _ := n.child("access").value.(string); suggest.Fold(access) != suggest.Fold(string(agent.ReadOnly)) {
			c.fail(fields[i].line, `%q makes the agent read-only, and "access" says otherwise; keep one of the two`, fields[i].key)
		}
	}

	e := c.overridable(n, c.dir)
	if taskAgentStyle {
		e.Tool = ToolName(strings.ToLower(strings.ReplaceAll(e.Alias, "-", "_")))
	}
	if len(e.ResourceDirs) > 0 {
		e.SystemPrompt = strings.ReplaceAll(e.SystemPrompt, "[resource_dir]", strings.Join(e.ResourceDirs, ", "))
	}
	c.readSubagentKeys(&e, fields)
	e.Problems = c.sorted()
	return e, true
}

func (c *checker) fileStem() string {
	return strings.TrimSuffix(filepath.Base(c.file), filepath.Ext(c.file))
}

func (c *checker) brokenAgent(command string) Entry {
	return Entry{Position: Position{File: c.file}, Alias: c.fileStem(), Command: []string{command}, Problems: c.problems}
}

func (n *node) setDefault(key, value string) {
	if n.child(key) == nil {
		n.children = append(n.children, &node{key: key, line: n.line, value: value})
	}
}

// agentPrompt returns the body less its System-prompt: marker. In task-agent's format the marker
// may follow notes, which are not part of the prompt. There it must have its hyphen, or a persona
// that speaks of a "system prompt:" would lose its start.
func agentPrompt(body []string, notesFirst bool) string {
	first := true
	for i, line := range body {
		label, rest, ok := strings.Cut(line, ":")
		opensBody := first && suggest.Fold(label) == "systemprompt"
		followsNotes := notesFirst && strings.EqualFold(strings.TrimSpace(label), "system-prompt")
		if ok && (opensBody || followsNotes) {
			return strings.TrimSpace(rest + "\n" + strings.Join(body[i+1:], "\n"))
		}
		first = first && strings.TrimSpace(line) == ""
	}
	return strings.TrimSpace(strings.Join(body, "\n"))
}

// addField adds a field to n under its key in the config.
func (c *checker) addField(n *node, f *field) {
	key, known := entryKey(f.key)
	if !known {
		c.unknownField(f)
		return
	}
	var value *node
	switch key {
	case "alias", "description", "systemPrompt":
		checkSwallowed(f, c.warn)
		if text := f.text(); text != "" {
			value = &node{line: f.line, value: text}
		}
	case "allowedTools", "disallowedTools":
		value = c.toolList(f, key)
	case "resumeSession":
		if count, ok := strings.CutPrefix(strings.ToLower(unquote(withoutComment(f.value))), "true "); ok {
			f.value = count
		}
		fallthrough
	default:
		value = c.fieldValue(f, entrySchema().Properties[key])
	}
	if value == nil {
		return
	}
	value.key = key
	keep := c.adapt(value)
	if keep {
		n.children = append(n.children, value)
	}
}

func (c *checker) toolList(f *field, key string) *node {
	n := c.fieldValue(f, nil)
	switch {
	case n == nil && key == "allowedTools" && f.isEmpty():
		c.warn(f.line, "%q is empty, so the agent has no tools; remove the key for the default ones, or write []", f.key)
		return &node{line: f.line, kind: list}
	case n == nil || n.kind == object || slices.ContainsFunc(n.children, func(item *node) bool { return item.kind != scalar }):
		return n
	}
	// Joining first mends a pattern that YAML cut at its comma.
	text := strings.Join(n.strings(), ", ")
	if _, isBool := n.value.(bool); !isBool {
		n.setList(toolNames(unquote(text)))
	}
	return n
}

// toolNames splits a list of tools. A pattern stays with its tool even across a space, as in
// "Bash (git log:*)", where the name alone would grant a free shell.
func toolNames(text string) []string {
	var names []string
	for _, item := range splitList(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }) {
		if last := len(names) - 1; item[0] == '(' && last >= 0 && !strings.HasSuffix(names[last], ")") {
			names[last] += item
		} else {
			names = append(names, item)
		}
	}
	return names
}

// adapt restates the values that agent files write in their own way, and reports whether to keep n.
func (c *checker) adapt(n *node) bool {
	text, _ := n.value.(string)
	switch n.key {
	case "model":
		if strings.ContainsFunc(text, unicode.IsSpace) || strings.HasPrefix(text, "-") {
			c.warn(n.line, "%q is not a model id, so the CLI's default model is used", text)
			return false
		}
		return !strings.EqualFold(text, "inherit")
	case "systemPromptMode":
		if strings.EqualFold(text, "override") {
			n.value = "replace"
		}
	case "fallback":
		if text != "" {
			n.setList(splitList(text, isComma))
		}
	case "cwd", "resourceDirs":
		for _, path := range append([]*node{n}, n.children...) {
			if text, ok := path.value.(string); ok {
				path.value = os.Expand(text, func(name string) string { return "${" + name + "}" })
			}
		}
	}
	return true
}
