package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

const sharedFile = "ai-tools.json"

// Candidates returns the files that may hold the config of the project at root. The first that
// exists is used.
func Candidates(root string) []string {
	root = absolute(root)
	return []string{
		filepath.Join(root, sharedFile),
		filepath.Join(root, ".qwencoderc.json"),
		filepath.Join(root, "qwencode.config.json"),
	}
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// Load reads the config at path or, if path is empty, the one in root, with the local file over it. The
// Config is usable even with an error, which is a Problem and means that a file as a whole could not be read.
func Load(root, path string) (*Config, error) {
	cfg := &Config{Limits: DefaultLimits()}
	local := LocalPath(root, path)
	if path == "" {
		path = Find(root)
	}
	c, top := checker{dir: absolute(root)}, &node{kind: object}
	if path != "" {
		cfg.Path = absolute(path)
		text, err := textfile.Read(cfg.Path, maxFileSize)
		if err != nil {
			return cfg, fileProblem(cfg.Path, err)
		}
		if _, top, err = parseJSON(cfg.Path, text); err != nil {
			return cfg, err
		}
		c.file, c.dir = cfg.Path, filepath.Dir(cfg.Path)
		c.checkEncoding(text)
	}
	cfg.Security.DangerousFlags = dangerousFlags(top)
	err := c.readLocal(cfg, top, local)
	c.readConfig(cfg, top, absolute(root))
	cfg.Problems = c.sorted()
	return cfg, err
}

// Find returns the config of the project at root, or "" if it has none.
func Find(root string) string {
	for _, candidate := range Candidates(root) {
		if _, err := os.Lstat(candidate); err == nil {
			return candidate
		}
	}
	return ""
}

func (c *checker) readConfig(cfg *Config, top *node, root string) {
	tidyKeys(c, top, sections())
	var blocker *Problem
	for _, n := range top.children {
		switch n.key {
		case "tools":
			cfg.Tools = c.entries(n, root)
		case "teams":
			cfg.Teams = c.teams(n)
		case "prices":
			c.decode(n, section("prices"), `"prices"`, &cfg.Prices)
		case "agentDirs":
			cfg.AgentDirs = c.agentDirs(n)
		case "security":
			blocker = c.readSecurity(&cfg.Security, n)
		case "limits":
			c.readLimits(&cfg.Limits, n)
		case "knowledge":
			cfg.Knowledge = c.knowledge(n)
		case "version":
			if major, _, _ := strings.Cut(fmt.Sprint(n.value), "."); strings.TrimSpace(major) != "1" {
				c.warn(n.line, `this release knows version "1.0" of the format, not %s`, n.describe())
			}
		}
	}
	if mistake := c.checkDaily(top, cfg.Limits.Daily); mistake != nil {
		cfg.Limits.Daily = Budget{Tokens: 1} // this also stops the agents that come from elsewhere
		blocker = mistake
	}
	if blocker != nil {
		for i := range cfg.Tools {
			cfg.Tools[i].Problems = append(cfg.Tools[i].Problems, *blocker)
		}
	}
}

const toolsNotAList = `"tools" must be a list in [ ], not %s`

func (c *checker) entries(n *node, root string) []Entry {
	if n.kind != list {
		c.fail(n.line, toolsNotAList, n.describe())
		return nil
	}
	entries := make([]Entry, len(n.children))
	for i, element := range n.children {
		own := checker{file: c.file, dir: c.dir, strict: true, local: c.local}
		entries[i] = own.overridable(element, root)
	}
	return entries
}

func (c *checker) agentDirs(n *node) []string {
	var written, dirs []string
	c.decode(n, section("agentDirs"), `"agentDirs"`, &written)
	for i, name := range written {
		// LoadAgents reports a folder that is missing.
		if dir, err := resolve(c.dir, name); err != nil {
			c.fail(n.children[i].line, "the agent folder %q %v", name, err)
		} else {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// dangerousFlags gathers the flags that the file means to forbid, even under a key that is
// mistyped or repeated, or in a value of the wrong shape: a slip must never permit one.
func dangerousFlags(top *node) []string {
	var flags []string
	for _, n := range top.children {
		switch meant, _ := suggest.Closest(n.key, []string{"security", "dangerousFlags"}); {
		case meant == "security" || top.kind == list:
			flags = append(flags, dangerousFlags(n)...)
		case meant == "dangerousFlags":
			flags = append(flags, strings.FieldsFunc(strings.Join(n.strings(), ","), func(r rune) bool {
				return r == ',' || unicode.IsSpace(r)
			})...)
		}
	}
	return flags
}

type writtenSecurity struct {
	AllowedCommands []string `json:"allowedCommands"`
	DangerousFlags  []string `json:"dangerousFlags"`
}

// readSecurity fails closed. After any mistake no further command is allowed, and if the mistake
// hides what was to be forbidden, it returns a problem that stops every entry.
func (c *checker) readSecurity(security *Security, n *node) *Problem {
	var w writtenSecurity
	before := len(c.problems)
	c.decode(n, section("security"), `"security"`, &w)
	if !anyError(c.problems[before:]) {
		security.AllowedCommands = w.AllowedCommands
		return nil
	}
	if n.kind == object && (n.child("dangerousFlags") == nil || w.DangerousFlags != nil) {
		return nil
	}
	return &Problem{
		Position: c.at(n.lineOf("dangerousFlags")),
		Message:  `"security" has a mistake, so no entry is served until it is fixed`,
	}
}

type writtenLimits struct {
	Concurrency int    `json:"concurrency"`
	Wait        string `json:"wait"`
	Warm        int    `json:"warm"`
	Depth       int    `json:"depth"`
	Daily       Budget `json:"daily"`
}

func (c *checker) readLimits(limits *Limits, n *node) {
	w := writtenLimits{Concurrency: limits.Concurrency, Warm: limits.Warm, Depth: limits.Depth}
	c.decode(n, section("limits"), `"limits"`, &w)
	*limits = Limits{Concurrency: w.Concurrency, Wait: c.duration(n, "wait", w.Wait), Warm: w.Warm, Depth: w.Depth, Daily: w.Daily}
}
