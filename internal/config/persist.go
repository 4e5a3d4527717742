package config

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/jsonc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

const newConfig = "{\n  \"version\": \"1.0\",\n  \"tools\": []\n}\n"

// Editor changes one config file, and keeps other servers from doing so until it is closed.
type Editor struct {
	path string
	file *textfile.Locked
}

// OpenEditor waits for its turn to change the config at path, which need not exist.
func OpenEditor(ctx context.Context, path string) (*Editor, error) {
	path = absolute(path)
	file, err := textfile.Lock(ctx, path)
	if err != nil {
		return nil, err
	}
	return &Editor{path, file}, nil
}

// Close lets other servers change the file.
func (ed *Editor) Close() { ed.file.Unlock() }

// Persist adds an entry, unless it is there already. If that creates the file, the entries of seed
// are written ahead of it.
func (ed *Editor) Persist(add Entry, seed []Entry) error {
	return ed.edit(func(f *configFile) error {
		if n, existing := f.find(add.ToolName()); n != nil {
			if !reflect.DeepEqual(save(existing), save(add)) {
				return fmt.Errorf("%s: the config already has a different entry named %s; choose another alias", existing.Position, add.ToolName())
			}
			return nil
		}
		for _, e := range seed {
			if f.created && e.ToolName() != add.ToolName() {
				if err := f.doc.Append(save(e), f.tools.key); err != nil {
					return err
				}
			}
		}
		return f.doc.Append(save(add), f.tools.key)
	})
}

// Replace is Persist for an entry that may be there in another form. It changes only the keys
// that Persist writes, so what a person added to the entry stays.
func (ed *Editor) Replace(add Entry) error {
	return ed.edit(func(f *configFile) error {
		n, existing := f.find(add.ToolName())
		if n == nil {
			return f.doc.Append(save(add), f.tools.key)
		}
		old := reflect.ValueOf(save(existing))
		for field, value := range reflect.ValueOf(save(add)).Fields() {
			if reflect.DeepEqual(value.Interface(), old.FieldByIndex(field.Index).Interface()) {
				continue
			}
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if written := n.child(key); written != nil {
				key = written.key
			}
			var err error
			if value.IsZero() {
				err = f.doc.Delete(f.tools.key, n.key, key)
			} else {
				err = f.doc.Set(value.Interface(), f.tools.key, n.key, key)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Remove deletes the entry of that tool name, if the config has one.
func (ed *Editor) Remove(toolName string) error {
	return ed.edit(func(f *configFile) error {
		if n, _ := f.find(toolName); n != nil {
			return f.doc.Delete(f.tools.key, n.key)
		}
		return nil
	})
}

// AsSaved returns e as it is read back once it has been saved.
func (ed *Editor) AsSaved(e Entry) Entry {
	data, _ := json.Marshal(save(e)) // it holds only text
	_, n, err := parseJSON(ed.path, string(data))
	if err != nil {
		return e
	}
	dir := filepath.Dir(ed.path)
	c := checker{file: ed.path, dir: dir}
	return c.entry(n, dir)
}

// savedEntry is the part of an entry that can be written.
type savedEntry struct {
	// Command is a string, or a []string where a string would not be read back the same.
	Command      any          `json:"command"`
	Alias        string       `json:"alias,omitempty"`
	Description  string       `json:"description,omitempty"`
	SystemPrompt string       `json:"systemPrompt,omitempty"`
	Model        string       `json:"model,omitempty"`
	Subcommands  []string     `json:"subcommands,omitempty"`
	Access       agent.Access `json:"access,omitempty"`
}

func save(e Entry) savedEntry {
	saved := savedEntry{
		Command:      e.Command,
		Alias:        strings.TrimSpace(e.Alias),
		Description:  strings.TrimSpace(e.Description),
		SystemPrompt: e.SystemPrompt,
		Model:        strings.TrimSpace(e.Model),
	}
	line := strings.Join(e.Command, " ")
	if words, err := ParseCommand(line); err == nil && slices.Equal(words, e.Command) {
		saved.Command = line
	}
	if len(e.Subcommands) > 0 {
		saved.Subcommands = e.Subcommands
	}
	if e.Access != agent.Unrestricted {
		saved.Access = e.Access
	}
	return saved
}

// configFile is a config that is being edited. Its nodes keep their keys as written.
type configFile struct {
	path    string
	doc     *jsonc.Document
	tools   *node
	created bool
}

func (ed *Editor) edit(change func(*configFile) error) error {
	return ed.file.Edit(maxFileSize, 0o644, func(original string) (string, error) {
		f := configFile{path: ed.path, created: strings.TrimSpace(original) == ""}
		text := original
		if f.created {
			text = newConfig
		}
		if err := f.parse(text); err != nil {
			return "", fmt.Errorf("the config was left as it is; fix it first: %w", err)
		}
		if err := change(&f); err != nil || f.doc.String() == text {
			return original, err
		}
		return f.doc.String(), nil
	})
}

func (f *configFile) parse(text string) error {
	doc, top, err := parseJSON(f.path, text)
	if err != nil {
		return err
	}
	f.doc = doc
	for _, n := range top.children {
		if _, ok := spelling(n.key, []string{"tools"}); !ok {
			continue
		}
		if f.tools != nil || n.kind != list {
			return Problem{Position: Position{f.path, n.line}, Message: `"tools" must be set once, to a list in [ ]`}
		}
		f.tools = n
	}
	if f.tools == nil {
		f.tools = &node{key: "tools"}
	}
	return nil
}

// find returns the entry of that tool name, as written and as read, or a nil node.
func (f *configFile) find(toolName string) (*node, Entry) {
	dir := filepath.Dir(f.path)
	for _, n := range f.tools.children {
		c := checker{file: f.path, dir: dir}
		if e := c.entry(n.clone(), dir); e.ToolName() == toolName {
			return n, e
		}
	}
	return nil, Entry{}
}

func (n *node) clone() *node {
	copied := *n
	copied.children = make([]*node, len(n.children))
	for i, c := range n.children {
		copied.children[i] = c.clone()
	}
	return &copied
}
