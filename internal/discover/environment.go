package discover

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
)

// environment is a program's variables, read by the rules of one system.
// Windows is a field rather than a build tag so that its rules are tested everywhere.
type environment struct {
	vars    []string
	windows bool
}

func (e environment) get(name string) string {
	value, _ := environ.Rules{IgnoreCase: e.windows}.Lookup(e.vars, name)
	return value
}

func (e environment) without(names ...string) environment {
	e.vars = environ.Rules{IgnoreCase: e.windows}.Without(e.vars, names...)
	return e
}

// withList sets name to a list of folders, each once.
func (e environment) withList(name string, dirs []string) environment {
	var unique []string
	for _, dir := range dirs {
		if dir != "" && !slices.Contains(unique, dir) {
			unique = append(unique, dir)
		}
	}
	e = e.without(name)
	e.vars = append(e.vars, name+"="+strings.Join(unique, string(filepath.ListSeparator)))
	return e
}

// path returns the folders of PATH, or where there is none, those that the
// system would search.
func (e environment) path() []string {
	if list := e.get("PATH"); list != "" || e.windows {
		return filepath.SplitList(list)
	}
	return []string{"/usr/bin", "/bin"}
}

func (e environment) home() string {
	if e.windows {
		return e.get("USERPROFILE")
	}
	return e.get("HOME")
}
