package clients

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/jsonc"
)

// jsonFormat is a settings file in JSON, comments allowed.
type jsonFormat struct {
	// table is the key of the object that holds the servers.
	table string
	// defaults are added to the entry where the user has not set them.
	defaults []setting
}

type setting struct {
	key   string
	value any
}

func (f jsonFormat) merge(text string, e entry) (string, error) {
	if strings.TrimSpace(text) == "" {
		text = "{}\n"
	}
	doc, err := jsonc.Parse(text)
	if err != nil {
		return "", err
	}
	if doc.Get(f.table, serverName, "url") != nil || doc.Get(f.table, serverName, "httpUrl") != nil {
		return "", errRemote
	}
	var changes []setting
	if read[string](doc, f.table, serverName, "command") != e.command {
		changes = append(changes, setting{"command", e.command})
	}
	if !slices.Equal(read[[]string](doc, f.table, serverName, "args"), e.args) {
		changes = append(changes, setting{"args", e.args})
	}
	for _, s := range f.defaults {
		if doc.Get(f.table, serverName, s.key) == nil {
			changes = append(changes, s)
		}
	}
	for _, s := range changes {
		if err := doc.Set(s.value, f.table, serverName, s.key); err != nil {
			return "", err
		}
	}
	return doc.String(), nil
}

var errRemote = errors.New("its " + serverName + " entry has a URL, and install writes only a command")

func (f jsonFormat) entries(text string) map[string]entry {
	doc, err := jsonc.Parse(text)
	if err != nil {
		return nil
	}
	entries := map[string]entry{}
	for name := range read[map[string]json.RawMessage](doc, f.table) {
		entries[name] = entry{
			command: read[string](doc, f.table, name, "command"), args: read[[]string](doc, f.table, name, "args"),
			timeout: time.Duration(read[float64](doc, f.table, name, "timeout")) * time.Millisecond,
		}
	}
	return entries
}

// read returns the value at path, or zero if it is absent or of another type.
func read[T any](doc *jsonc.Document, path ...string) T {
	var value, zero T
	if json.Unmarshal(doc.Get(path...), &value) != nil {
		return zero
	}
	return value
}
