package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// defaultExchanges is what resumeSession: true stands for.
const defaultExchanges = 5

// writtenEntry holds the keys of an entry that have one shape. The others are read from its node.
type writtenEntry struct {
	Alias            string       `json:"alias"`
	Description      string       `json:"description"`
	Enabled          bool         `json:"enabled"`
	SystemPrompt     string       `json:"systemPrompt"`
	SystemPromptFile string       `json:"systemPromptFile"`
	SystemPromptMode string       `json:"systemPromptMode"`
	ProviderType     string       `json:"providerType"`
	Profile          string       `json:"profile"`
	Args             []string     `json:"args"`
	Expose           []string     `json:"expose"`
	Subcommands      []string     `json:"subcommands"`
	Model            string       `json:"model"`
	Cwd              string       `json:"cwd"`
	Timeout          string       `json:"timeout"`
	Access           agent.Access `json:"access"`
	AllowedTools     []string     `json:"allowedTools"`
	DisallowedTools  []string     `json:"disallowedTools"`
	ResourceDirs     []string     `json:"resourceDirs"`
	Isolation        string       `json:"isolation"`
	Warm             *bool        `json:"warm"`
	Apply            bool         `json:"apply"`
	Budget           Budget       `json:"budget"`
}

// entry reads one entry. root is its working folder unless it sets cwd.
func (c *checker) entry(n *node, root string) Entry {
	w := writtenEntry{Enabled: true}
	c.decode(n, entrySchema(), "an entry", &w)
	e := Entry{
		Position:        c.at(n.line),
		Alias:           w.Alias,
		Description:     termtext.Clean(w.Description),
		Disabled:        !w.Enabled,
		SystemPrompt:    w.SystemPrompt,
		ReplacePrompt:   w.SystemPromptMode == "replace",
		Profile:         w.Profile,
		Expose:          w.Expose,
		Subcommands:     w.Subcommands,
		Model:           w.Model,
		Timeout:         c.duration(n, "timeout", w.Timeout),
		Access:          w.Access,
		AllowedTools:    w.AllowedTools,
		DisallowedTools: w.DisallowedTools,
		Worktree:        w.Isolation == "worktree",
		Warm:            w.Warm,
		Apply:           w.Apply,
		Budget:          w.Budget,
	}
	if w.ProviderType != "cli-auto" {
		e.ProviderType = ProviderType(w.ProviderType)
	}
	if len(w.Args) > 0 {
		e.Args = w.Args
	}
	c.checkPatterns(n.lineOf("allowedTools"), e.AllowedTools)
	c.checkPatterns(n.lineOf("disallowedTools"), e.DisallowedTools)
	expandWildcards(&e)
	c.readPaths(&e, n, w, root)
	for _, member := range n.children {
		if read := variantReader(member.key); read != nil {
			read(c, &e, member)
		}
	}
	if sandbox := n.child("sandbox"); sandbox != nil {
		c.readSandbox(&e, sandbox, cmp.Or(e.Cwd, root))
	}
	if servers := n.child("mcpConfig"); servers != nil {
		c.readMCPConfig(&e, servers, cmp.Or(e.Cwd, root))
	}
	if e.Alias == "" && len(e.Command) == 0 {
		e.Tool = fmt.Sprintf("entry-on-line-%d", e.Position.Line)
	}
	e.Problems = c.sorted()
	return e
}

// variantReader returns the reader of a key whose value has several shapes. A reader passes over
// a value of the wrong shape, which validation has reported.
func variantReader(key string) func(*checker, *Entry, *node) {
	switch key {
	case "command":
		return (*checker).readCommand
	case "defaultArgs":
		return (*checker).readDefaultArgs
	case "parameters":
		return (*checker).readParameters
	case "env":
		return (*checker).readEnv
	case "resumeSession":
		return (*checker).readResumeSession
	case "context":
		return (*checker).readContext
	case "verify":
		return (*checker).readVerify
	case "setup":
		return func(c *checker, e *Entry, n *node) { e.Setup = c.commands(n) }
	case "outputSchema":
		return (*checker).readOutputSchema
	case "fallback":
		return func(_ *checker, e *Entry, n *node) { e.Fallback = n.strings() }
	}
	return nil
}

// checkPatterns refuses what would not deny the tools that it seems to: the word "all", a pattern
// with no tool, and one left open, which takes in the tools after it.
func (c *checker) checkPatterns(line int, tools []string) {
	for _, tool := range tools {
		if slices.Contains([]string{"all", "alltools"}, suggest.Fold(tool)) {
			c.fail(line, `%q is not a tool; write "*" for every tool`, tool)
		}
		if strings.HasPrefix(tool, "(") || strings.Count(tool, "(") > strings.Count(tool, ")") {
			c.fail(line, "check the brackets of %.60q; a tool with a pattern is written as Bash(git log:*)", tool)
		}
	}
}

// expandWildcards reads * as every tool: allowed, it is no list and grants nothing; denied, it
// leaves no tool.
func expandWildcards(e *Entry) {
	if slices.Contains(e.AllowedTools, "*") {
		e.AllowedTools = nil
	}
	if slices.Contains(e.DisallowedTools, "*") {
		e.AllowedTools, e.DisallowedTools = []string{}, nil
	}
}

func (c *checker) readPaths(e *Entry, n *node, w writtenEntry, root string) {
	var err error
	if w.Cwd != "" {
		e.Cwd, err = resolveFolder(c.dir, w.Cwd)
		if err != nil {
			c.fail(n.lineOf("cwd"), "the working folder %q %v", w.Cwd, err)
		}
	}
	for _, written := range w.ResourceDirs {
		switch path, err := resolveFolder(cmp.Or(e.Cwd, root), written); {
		case err == nil:
			e.ResourceDirs = append(e.ResourceDirs, path)
		case errors.Is(err, errNotFolder) && secret.FilesOf(os.Environ(), nil).Has(path):
			e.ResourceFiles = append(e.ResourceFiles, path)
		default:
			c.warn(n.lineOf("resourceDirs"), "the resource folder %q %v, so the agent runs without it", written, err)
		}
	}
	if w.SystemPromptFile == "" {
		return
	}
	line := n.lineOf("systemPromptFile")
	if w.SystemPrompt != "" {
		c.fail(line, `there is both a system prompt and a "systemPromptFile"; keep one of the two`)
	}
	path, text, err := resolveFile(c.dir, w.SystemPromptFile)
	e.SystemPromptFile, e.SystemPrompt = path, strings.TrimSpace(textfile.UnixLines(text))
	if err != nil {
		c.fail(line, "the system prompt file %q %v", w.SystemPromptFile, err)
	} else if e.SystemPrompt == "" {
		c.warn(line, "the system prompt file %q is empty", w.SystemPromptFile)
	}
}

func (c *checker) readCommand(e *Entry, n *node) {
	words := n.strings()
	if len(words) == 0 || n.value == "" {
		return
	}
	if line, ok := n.value.(string); ok && !c.namesFile(line) {
		if strings.ContainsAny(line, `:\`) && strings.ContainsAny(line, "\t\n\r\b\f") {
			c.fail(n.line, "the command %q %v", line, errEscape)
		}
		var err error
		words, err = ParseCommand(line)
		if err != nil {
			c.fail(n.line, "%v", err)
			return
		}
	}
	e.Command = words
	if words[0] == "" {
		c.fail(n.line, "the command is empty")
	} else if strings.ContainsAny(words[0], `/\`) || strings.ContainsFunc(words[0], unicode.IsControl) {
		if path, err := resolve(c.dir, words[0]); err != nil {
			c.fail(n.line, "the command %q %v", words[0], err)
		} else {
			words[0] = path
		}
	}
}

// namesFile reports whether a whole command line is the path of one file, spaces and all.
func (c *checker) namesFile(line string) bool {
	if !strings.ContainsAny(line, `/\`) {
		return false
	}
	path, err := resolve(c.dir, line)
	if err != nil {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func (c *checker) readDefaultArgs(e *Entry, n *node) {
	for _, flag := range n.children {
		if suggest.Fold(flag.key) != "model" {
			if e.DefaultArgs == nil {
				e.DefaultArgs = make(map[string]any)
			}
			e.DefaultArgs[flag.key] = flag.plain()
			continue
		}
		model, ok := flag.value.(string)
		model = strings.TrimSpace(model)
		switch {
		case !ok:
			c.fail(flag.line, "the model must be text in quotes, not %s", flag.describe())
		case e.Model != "" && e.Model != model:
			c.fail(flag.line, `the model is %q here and %q under "model"; keep one of the two`, model, e.Model)
		default:
			e.Model = model
		}
	}
}

func (c *checker) readEnv(e *Entry, n *node) {
	if len(n.children) > 0 {
		e.Env = make(map[string]*string, len(n.children))
	}
	for _, variable := range n.children {
		if variable.key == "" || strings.ContainsAny(variable.key, "=\x00") {
			c.fail(variable.line, "%q cannot be the name of an environment variable", variable.key)
		}
		e.Env[variable.key] = nil
		if variable.value != nil {
			e.Env[variable.key] = new(fmt.Sprint(variable.value))
		}
	}
}

func (*checker) readResumeSession(e *Entry, n *node) {
	if n.value == true {
		e.ResumeSession = defaultExchanges
	} else {
		e.ResumeSession = n.count()
	}
}

func (*checker) readContext(e *Entry, n *node) {
	if n.value != true && n.kind != object {
		return
	}
	e.Context = &Context{}
	if project := n.child("project"); project != nil {
		e.Context.Project, _ = project.value.(string)
	}
	if limit := n.child("limit"); limit != nil {
		e.Context.Limit = limit.count()
	}
}

// readSandbox takes relative paths from the entry's folder, as those of resourceDirs are.
func (c *checker) readSandbox(e *Entry, n *node, dir string) {
	e.Sandbox = &Sandbox{Off: n.value == false}
	paths := func(list *node) (resolved []string) {
		for _, written := range list.strings() {
			if path, err := resolve(dir, strings.TrimSpace(written)); err != nil {
				c.fail(list.line, "the sandbox path %q %v", written, err)
			} else {
				resolved = append(resolved, path)
			}
		}
		return resolved
	}
	for _, member := range n.children {
		switch member.key {
		case "read":
			e.Sandbox.Read = paths(member)
		case "write":
			e.Sandbox.Write = paths(member)
		case "network":
			e.Sandbox.Offline = member.value == false
		}
	}
}

// count returns the whole number in n, or zero.
func (n *node) count() int {
	number, _ := strconv.ParseFloat(fmt.Sprint(n.value), 64)
	return int(number)
}
