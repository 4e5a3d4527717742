//go:build unix

package proc

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
)

// markerVariable lists the markers of the runs that a process is part of,
// outermost first.
const markerVariable = "AGENT_FACTORY_RUNS"

// claim decides which processes belong to a run, or to all runs of a Runner.
// A marker is 16 hex digits: 8 for the Runner, then 8 for the run.
type claim struct {
	marker string // whole, or the Runner's part
	since  uint64 // no member started before this

	mu sync.Mutex
	// roots holds the programs that we started, each a session leader. One is
	// dropped at the first listing after its exit, before its pid can be reused.
	roots map[identity]bool
	// known holds the members seen so far, whose link to the tree may since
	// have been cut by a parent's exit.
	known map[identity]bool
}

// marks reports whether the process itself bears the marker.
func (c *claim) marks(pid int) bool {
	matches := func(marker string) bool { return strings.HasPrefix(marker, c.marker) }
	if slices.ContainsFunc(stampsOf(pid), matches) {
		return true
	}
	markers, _ := environ.Lookup(environOf(pid), markerVariable)
	return slices.ContainsFunc(strings.Fields(markers), matches)
}

// among returns the live members in table: the roots, the known and the marked,
// with their descendants and the sessions that they lead, or a root led.
func (c *claim) among(table []entry) []entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	leaders := map[int]bool{}
	for id := range c.roots {
		leaders[id.pid] = true
	}
	followers := map[int][]entry{}
	for _, e := range table {
		if !c.roots[e.identity] {
			delete(leaders, e.pid) // reused
		}
		followers[e.parent] = append(followers[e.parent], e)
		followers[e.session] = append(followers[e.session], e)
	}

	var members []entry
	seen := map[identity]bool{}
	var add func(entry)
	add = func(e entry) {
		if seen[e.identity] {
			return
		}
		seen[e.identity] = true
		if !e.exited {
			members = append(members, e)
		}
		for _, follower := range followers[e.pid] {
			add(follower)
		}
	}
	for _, e := range table {
		if e.start >= c.since && !seen[e.identity] && (c.roots[e.identity] || c.known[e.identity] || leaders[e.session] || c.marks(e.pid)) {
			add(e)
		}
	}
	c.known = seen
	maps.DeleteFunc(c.roots, func(id identity, _ bool) bool { return !seen[id] })
	return members
}

// scan finds the members in the whole process table. A process that forks and
// exits can slip through one reading, so an empty result is read again.
func (c *claim) scan(spared func(entry) bool) []entry {
	read := func() []entry { return c.among(slices.DeleteFunc(processTable(), spared)) }
	if members := read(); len(members) > 0 {
		return members
	}
	return read()
}
