package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// LocalFile lies beside the config, and holds one person's overrides of it.
const LocalFile = "ai-tools.local.json"

// localLines is added to the line numbers of the local file, so that a node which is merged into
// another file's tree still says where it was written. No file has that many lines.
const localLines = 1 << 28

// overrides is the local file.
type overrides struct {
	path string
	// entries holds its entries, and used those that have overridden another.
	entries []*node
	used    map[*node]bool
	// broken is why the file cannot be read. It might restrict any entry, so it stops them all.
	broken *Problem
}

// LocalPath returns where the overrides of the config at path, or else in root, would be. It is empty
// for a config that is named at launch and is not an ai-tools.json.
func LocalPath(root, path string) string {
	switch {
	case path == "":
		return filepath.Join(absolute(root), LocalFile)
	case filepath.Base(path) == sharedFile:
		return filepath.Join(filepath.Dir(absolute(path)), LocalFile)
	}
	return ""
}

// readLocal merges the settings of the local file at path into top, and keeps its entries for later.
func (c *checker) readLocal(cfg *Config, top *node, path string) error {
	text, err := textfile.Read(path, maxFileSize)
	if path == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	cfg.LocalPath, cfg.local = path, &overrides{path: path, used: map[*node]bool{}}
	c.local = cfg.local
	var local *node
	if err != nil {
		err = fileProblem(path, err)
	} else {
		_, local, err = parseJSON(path, text)
	}
	if err == nil {
		cfg.Security.DangerousFlags = append(cfg.Security.DangerousFlags, dangerousFlags(local)...)
		err = checkLocal(path, local)
	}
	if problem, isBroken := errors.AsType[Problem](err); isBroken {
		c.local.broken = &problem
		return err
	}

	local.shiftLines(localLines)
	for _, n := range local.children {
		switch suggest.Fold(n.key) {
		case "tools":
			c.local.entries = append(c.local.entries, n.children...)
		case "schema", "$schema", "version":
		default:
			cfg.HasLocalSettings = true
			mergeSetting(top, n)
		}
	}
	return nil
}

// checkLocal refuses a file whose restrictions would be dropped: its entries cannot be read, or a
// section is misspelt.
func checkLocal(path string, local *node) error {
	if tools := local.child("tools"); tools != nil && tools.kind != list {
		return Problem{Position: Position{path, tools.line}, Message: fmt.Sprintf(toolsNotAList, tools.describe())}
	}
	known := sortedKeys(sections())
	for _, n := range local.children {
		if _, isKnown := spelling(n.key, known); isKnown || suggest.Fold(n.key) == "schema" {
			continue
		}
		if hint := keyHint(n.key, known); hint != "" {
			return Problem{Position: Position{path, n.line}, Message: fmt.Sprintf("unknown key %q%s", n.key, hint)}
		}
	}
	return nil
}

// mergeSetting puts a local setting over the shared one: key by key for an object, and by alias for teams.
func mergeSetting(top, local *node) {
	shared := top.child(local.key)
	switch {
	case shared != nil && shared.kind == object && local.kind == object:
		shared.overrideWith(local)
	case shared != nil && shared.kind == list && local.kind == list && suggest.Fold(local.key) == "teams":
		for _, team := range local.children {
			i := slices.IndexFunc(shared.children, func(other *node) bool { return sameName(other.text("alias"), team.text("alias")) })
			if i < 0 {
				shared.push(team)
			} else {
				shared.children[i].overrideWith(team)
			}
		}
	default:
		top.overrideWith(&node{children: []*node{local}})
	}
}

// overrideWith replaces n's members with other's. A null takes a member away.
func (n *node) overrideWith(other *node) {
	n.children = slices.DeleteFunc(n.children, func(member *node) bool { return other.child(member.key) != nil })
	for _, member := range other.children {
		isNull := member.kind == scalar && member.value == nil
		if !isNull {
			n.children = append(n.children, member.clone())
		}
	}
}

// overridable reads an entry, with the keys that the local file gives for its alias in place of its own.
func (c *checker) overridable(n *node, root string) Entry {
	if c.local == nil {
		return c.entry(n, root)
	}
	if c.local.broken != nil {
		c.problems = append(c.problems, *c.local.broken)
	}
	shared := (&checker{file: c.file, dir: c.dir}).entry(n.clone(), root)
	overridden := false
	for _, local := range c.local.entries {
		name := Entry{Alias: local.text("alias"), Command: strings.Fields(local.text("command"))}.ToolName()
		if n.kind != object || !sameName(name, shared.ToolName()) {
			continue
		}
		c.local.used[local], overridden = true, true
		own := local.clone()
		if shared.Alias != "" { // the tool keeps its name, however the alias is spelled here
			own.children = slices.DeleteFunc(own.children, func(member *node) bool { return member == own.child("alias") })
		}
		if own.child("systemPrompt") != nil || own.child("systemPromptFile") != nil {
			n.overrideWith(&node{children: []*node{{key: "systemPrompt"}, {key: "systemPromptFile"}}})
		}
		n.overrideWith(own)
	}
	e := c.entry(n, root)
	if overridden {
		e.OverriddenBy = c.local.path
	}
	return e
}

func sameName(a, b string) bool { return suggest.Fold(ToolName(a)) == suggest.Fold(ToolName(b)) }

// LocalTools returns the local file's entries that override nothing. It is for after [Config.LoadAgents].
func (cfg *Config) LocalTools(root string, others []string) []Entry {
	if cfg.local == nil {
		return nil
	}
	var entries []Entry
	for _, n := range cfg.local.entries {
		if cfg.local.used[n] {
			continue
		}
		c := checker{file: cfg.LocalPath, dir: filepath.Dir(cfg.LocalPath), strict: true, local: cfg.local}
		e := c.entry(n.clone(), absolute(root))
		if n.child("command") == nil && e.Alias != "" {
			message := fmt.Sprintf(`there is no %q to override, and a new entry needs "command"%s`, e.Alias, suggest.DidYouMean(e.Alias, others))
			e.Problems = []Problem{{Position: e.Position, Message: message}}
		}
		entries = append(entries, e)
	}
	return entries
}

func (n *node) shiftLines(by int) {
	n.line += by
	for _, child := range n.children {
		child.shiftLines(by)
	}
}

// text returns the strings of a member on one line, or "".
func (n *node) text(key string) string {
	if member := n.child(key); member != nil {
		return strings.TrimSpace(strings.Join(member.strings(), " "))
	}
	return ""
}
