package proc

import (
	"fmt"
	"os"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
)

// identity names one process for good: a pid alone is reused.
type identity struct {
	pid   int
	start uint64 // in the system's own unit; later is larger
}

// entry is a row of the system's process table.
type entry struct {
	identity
	parent  int
	session int  // not on Windows
	exited  bool // but not yet waited for
}

func (id identity) String() string { return fmt.Sprintf("%d-%d", id.pid, id.start) }

func parseIdentity(s string) (id identity, ok bool) {
	_, err := fmt.Sscanf(s, "%d-%d", &id.pid, &id.start)
	return id, err == nil && id.pid > 0
}

func (id identity) alive() bool {
	e, ok := lookup(id.pid)
	return ok && e.identity == id && !e.exited
}

func identify(pid int) identity {
	e, _ := lookup(pid)
	return identity{pid: pid, start: e.start}
}

// Self returns an id of this process that no later process will share, nor one in another container.
func Self() string {
	id := identify(os.Getpid()).String()
	if namespace := pidNamespace(); namespace != "" {
		id += "-" + namespace
	}
	return id
}

// Alive reports whether the process whose Self was id may still run. One in another container
// counts as alive unless a folder that both have given to [Announce] shows that it has ended.
func Alive(id string) bool {
	parsed, ok := parseIdentity(id)
	if !ok {
		return false
	}
	parts := strings.Split(id, "-")
	if len(parts) > 2 && parts[2] != pidNamespace() {
		return !departed(id)
	}
	return parsed.alive()
}

// InheritedEnv looks a variable up in our environment, then in that of each
// ancestor in turn, since a program in between may have removed it.
func InheritedEnv(name string) (string, bool) {
	if value, ok := os.LookupEnv(name); ok {
		return value, true
	}
	child, _ := lookup(os.Getpid())
	for child.parent > 0 {
		parent, ok := lookup(child.parent)
		if !ok || parent.start > child.start || parent.pid == child.pid {
			break // the parent is gone, and its pid may be a stranger's
		}
		if value, ok := environ.Lookup(environOf(parent.pid), name); ok {
			return value, true
		}
		child = parent
	}
	return "", false
}
