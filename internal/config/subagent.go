package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// ignoredSubagentKeys says, by folded key, what stands in for a key that changes how a subagent
// behaves in Claude Code or another CLI, and that has no effect here.
var ignoredSubagentKeys = map[string]string{
	"memory":        `to let the agent remember, use "resume-session" or "context"`,
	"background":    `a caller chooses that with the "background" argument`,
	"initialprompt": "put its text in the persona",
	"omitclaudemd":  "the CLI reads its instruction files as usual",
	"temperature":   `if the CLI has a flag for it, set that in "defaultArgs"`,
	"steps":         `write "maxTurns"`,
	"maxsteps":      `write "maxTurns"`,
	"timeoutmins":   `write "timeout", such as 10m`,
}

// isSubagentKey reports whether readSubagentKeys deals with a key, by reading it or by a warning.
func isSubagentKey(key string) bool {
	return isReadSubagentKey(key) || ignoredSubagentKeys[suggest.Fold(key)] != ""
}

func isReadSubagentKey(key string) bool {
	return slices.Contains([]string{"maxturns", "effort", "skills", "hooks"}, suggest.Fold(key))
}

// readSubagentKeys reads the keys of Claude Code's subagents that an entry of the config lacks.
func (c *checker) readSubagentKeys(e *Entry, fields []*field) {
	for _, f := range fields {
		value := strings.ToLower(unquote(withoutComment(f.value)))
		switch key := suggest.Fold(f.key); key {
		case "maxturns":
			turns, err := strconv.Atoi(value)
			if value != "" && (err != nil || turns < 1) {
				c.fail(f.line, "%q must be a whole number, 1 or more", f.key)
			}
			e.MaxTurns = max(turns, 0)
		case "effort":
			if strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) }) {
				c.warn(f.line, "%q is ignored; write a level such as low, medium or high", f.key)
			} else if value != "inherit" {
				e.Effort = value
			}
		case "skills":
			c.preloadSkills(e, f)
		case "hooks":
			e.Hooks = append(e.Hooks, c.hooks(f)...)
		case "permissionmode":
			if !asksReadOnly(f) && !slices.Contains([]string{"", "default", "dontask"}, value) && e.Access == "" && e.AllowedTools == nil {
				c.warn(f.line, `%q grants nothing; give the agent its rights with "access" or "tools"`, f.key)
			}
		default:
			if advice := ignoredSubagentKeys[key]; advice != "" && value != "false" {
				c.warn(f.line, "%q is ignored; %s", f.key, advice)
			}
		}
	}
}

// preloadSkills adds the text of each skill to the persona, as Claude Code does for a subagent.
func (c *checker) preloadSkills(e *Entry, f *field) {
	n, ok := f.yaml()
	if !ok || n.kind == object {
		c.warn(f.line, "%q is ignored; write it as a list of names", f.key)
		return
	}
	for _, name := range splitList(strings.Join(n.strings(), ","), isComma) {
		path, text, err := c.readSkill(name)
		if err != nil {
			c.warn(f.line, "%q: %.60q is left out: %v", f.key, name, err)
			continue
		}
		skill := fmt.Sprintf("# Skill: %s\n\nIts files are in %s.\n\n%s", name, filepath.Dir(path), text)
		e.SystemPrompt = strings.TrimSpace(e.SystemPrompt + "\n\n" + skill)
	}
}

// readSkill returns the file and the instructions of one of the project's skills, or else the user's.
func (c *checker) readSkill(name string) (path, text string, err error) {
	file := filepath.Join(".claude", "skills", name, "SKILL.md")
	if !filepath.IsLocal(name) {
		return "", "", errors.New("it is not the name of a skill")
	}
	path = filepath.Join(c.dir, file)
	if !paths.Within(paths.Resolve(c.dir), paths.Resolve(path)) {
		return "", "", fmt.Errorf("%s leads out of the project; copy it in, or to the same folder in your home", path)
	}
	text, err = textfile.Read(path, maxFileSize)
	if home, _ := os.UserHomeDir(); errors.Is(err, fs.ErrNotExist) && home != "" {
		path = filepath.Join(home, file)
		text, err = textfile.Read(path, maxFileSize)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", "", fmt.Errorf("there is no %s in the project or in your home folder", file)
	}
	lines := strings.Split(textfile.UnixLines(text), "\n")
	_, end := textfile.FrontMatter(lines)
	return path, strings.TrimSpace(strings.Join(lines[max(end, -1)+1:], "\n")), err
}
