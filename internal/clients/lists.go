package clients

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/jsonc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// A serverList is a setting that names the only servers to load or, with denies, those to leave out.
type serverList struct {
	file, key string
	denies    bool
}

func geminiLists(c client, m machine) (lists []serverList) {
	for _, file := range c.files(m) {
		lists = append(lists, serverList{file, "mcp.allowed", false}, serverList{file, "mcp.excluded", true})
	}
	return lists
}

func claudeLists(_ client, m machine) (lists []serverList) {
	for _, file := range []string{
		filepath.Join(m.Root, ".claude", "settings.json"), filepath.Join(m.Root, ".claude", "settings.local.json"),
		filepath.Join(m.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json"),
	} {
		lists = append(lists, serverList{file, "allowedMcpServers", false}, serverList{file, "deniedMcpServers", true}, serverList{file, "disabledMcpjsonServers", true})
	}
	return lists
}

// files returns the project's settings, if the client has any, and the user's.
func (c client) files(m machine) []string {
	if c.projectFile == "" {
		return []string{c.userFile(m)}
	}
	return slices.Compact([]string{filepath.Join(m.Root, c.projectFile), c.userFile(m)})
}

// obstacles names each setting that keeps the client from loading the server. Someone chose it, so
// it is left for them to change.
func (c client) obstacles(m machine) []string {
	var found []string
	if _, isTOML := c.format.(tomlFormat); isTOML {
		for _, file := range c.files(m) {
			text, _ := textfile.Read(file, maxSettingsSize)
			if ours, _ := readTOML(text); ours != nil && ours.Enabled != nil && !*ours.Enabled {
				found = append(found, fmt.Sprintf("%s will not load the server until you remove enabled = false from its entry in %s.", c.name, file))
			}
		}
	}
	if c.lists == nil {
		return found
	}
	for _, list := range c.lists(c, m) {
		switch items := list.items(); {
		case list.denies && slices.ContainsFunc(items, namesUs):
			found = append(found, fmt.Sprintf("%s will not load the server until you remove %s from %s in %s.", c.name, serverName, list.key, list.file))
		case !list.denies && len(items) > 0 && !slices.ContainsFunc(items, namesUs):
			found = append(found, fmt.Sprintf("%s will not load the server until you add %s to %s in %s.", c.name, serverName, list.key, list.file))
		}
	}
	return found
}

// items returns nothing for a file that cannot be read, which its client will complain of.
func (l serverList) items() []json.RawMessage {
	text, _ := textfile.Read(l.file, maxSettingsSize)
	doc, err := jsonc.Parse(text)
	if err != nil {
		return nil
	}
	return read[[]json.RawMessage](doc, strings.Split(l.key, ".")...)
}

// namesUs takes an item that is a name, a pattern, or an object with a serverName.
func namesUs(item json.RawMessage) bool {
	var named struct{ ServerName string }
	if json.Unmarshal(item, &named.ServerName) != nil {
		_ = json.Unmarshal(item, &named) // any other shape names no one
	}
	matches, _ := path.Match(strings.ToLower(strings.TrimSpace(named.ServerName)), serverName)
	return matches
}
