package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// lineageVariable tells a server that it runs under one of our agents: "DEPTH LIMIT ACCESS".
const lineageVariable = "AGENT_FACTORY_PARENT"

// Lineage is what a server inherits from the agent above it. It is zero for a server at the top.
type Lineage struct {
	// Depth is how many of our agents are above this process.
	Depth int
	// Access is the most that this server's agents may have.
	Access agent.Access
	limit  int
}

// InheritedLineage reads the mark of the nearest agent above this process, even if a CLI in
// between has stripped the environment. A mark that cannot be read allows nothing.
func InheritedLineage() Lineage {
	mark, ok := proc.InheritedEnv(lineageVariable)
	if !ok {
		return Lineage{}
	}
	var l Lineage
	if _, err := fmt.Sscan(mark, &l.Depth, &l.limit, &l.Access); err != nil {
		return Lineage{Depth: 1, limit: 1, Access: agent.ReadOnly}
	}
	return l
}

// effectiveLimit keeps a nested project's config from raising the limit of the one above it.
func (l Lineage) effectiveLimit(own int) int {
	if l.Depth == 0 {
		return own
	}
	return min(own, l.limit)
}

func (l Lineage) check(limit int) error {
	if limit = l.effectiveLimit(limit); l.Depth >= limit {
		return fmt.Errorf("refused: agents are already calling agents at depth %d, which is the limit (limits.depth); do the task yourself", limit)
	}
	return nil
}

// mark returns env with the lineage of an agent that has the given access.
func (l Lineage) mark(env []string, access agent.Access, limit int) []string {
	if access == agent.Unrestricted {
		access = agent.Full
	}
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool { return strings.HasPrefix(pair, lineageVariable+"=") })
	return append(env, fmt.Sprintf("%s=%d %d %s", lineageVariable, l.Depth+1, l.effectiveLimit(limit), access))
}
