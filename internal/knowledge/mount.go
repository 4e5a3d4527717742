package knowledge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/beads"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/hosted"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/taskmaster"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/vault"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

var errNoSources = errors.New("there are no knowledge sources; add one to knowledge.sources in the config, or run doctor to see what is wrong with it")

// mount is a configured source.
type mount struct {
	source.Source
	name, kind string
	// key stands for the settings, under which the index files the copy.
	key string
	// place stands for where the items live, whichever project or name they are reached by.
	place string
	// remote sources are reached over the network; plain files cost little to look over.
	remote, plainFiles bool
	readOnly           bool
	noWrites           string
	refresh            worker
	watch              watch
}

func newMount(c config.Source, o Options) *mount {
	m := &mount{name: c.Name, kind: c.Type, remote: hosted.Is(c.Type), noWrites: o.NoWrites}
	m.readOnly = m.remote
	if c.ReadOnly != nil {
		m.readOnly, c.ReadOnly = *c.ReadOnly, nil
	}
	settings, _ := json.Marshal(c)
	m.key, m.place = shortHash(string(settings)), shortHash(c.Type+c.Path+c.BaseURL)
	path := cmp.Or(c.Path, o.Root)
	switch c.Type {
	case "obsidian", "okf":
		m.Source, m.plainFiles = vault.Vault{Dir: path, OKF: c.Type == "okf", Protected: o.Protected, ProtectedNames: o.ProtectedNames}, true
	case "taskmaster":
		m.Source, m.plainFiles = taskmaster.Tasks{Path: path}, true
	case "beads":
		m.Source = beads.New(o.Runner, filepath.Clean(path), os.Environ())
	default:
		var err error
		m.Source, err = hosted.New(c, o.StateDir)
		if err != nil {
			m.Source = unusable{err}
		}
	}
	return m
}

// unusable is a source whose settings are wrong. It fails as a dead one does.
type unusable struct{ err error }

func (u unusable) List(context.Context, func(source.Item) error) error { return u.err }
func (u unusable) Get(context.Context, string) (source.Item, error)    { return source.Item{}, u.err }
func (u unusable) Link(context.Context, string) (string, error)        { return "", u.err }

// qualify turns one of the source's own ids into the one that callers see.
func (m *mount) qualify(id string) string { return m.name + ":" + id }

// wrapError adds the source's name to an error, if there is one.
func (m *mount) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("source %s: %w", m.name, err)
}

func (m *mount) writer() (source.Writer, error) {
	writer, ok := m.Source.(source.Writer)
	switch {
	case !ok:
		return nil, fmt.Errorf("source %s is read-only: %s cannot be written to", m.name, m.kind)
	case m.noWrites != "":
		return nil, fmt.Errorf("source %s is read-only, because %s", m.name, m.noWrites)
	case m.readOnly:
		return nil, fmt.Errorf(`source %s is read-only; to write to it, set "readOnly": false in its config`, m.name)
	}
	return writer, nil
}

func (m *mount) writable() bool {
	_, err := m.writer()
	return err == nil
}

func (s *Service) mountNamed(name string) (*mount, error) {
	var names []string
	for _, m := range s.mounts {
		names = append(names, m.name)
	}
	if len(names) == 0 {
		return nil, errNoSources
	}
	at := slices.Index(names, name)
	if at < 0 {
		at = slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) })
	}
	if at < 0 {
		return nil, fmt.Errorf("there is no source %q (sources: %s)%s", name, strings.Join(names, ", "), suggest.DidYouMean(name, names))
	}
	return s.mounts[at], nil
}

// locate splits "source:id".
func (s *Service) locate(taskID string) (*mount, string, error) {
	name, id, qualified := strings.Cut(taskID, ":")
	if !qualified {
		return nil, "", fmt.Errorf("%q is not an id; an id is source:item, as find gives it", taskID)
	}
	m, err := s.mountNamed(strings.TrimSpace(name))
	return m, id, err
}
