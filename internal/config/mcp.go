package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// readMCPConfig reads the servers that n holds or names. cwd is the entry's working folder.
func (c *checker) readMCPConfig(e *Entry, n *node, cwd string) {
	written, isPath := n.value.(string)
	if !isPath || written == "" {
		e.MCPServers = c.mcpServers(n)
		return
	}
	path, text, err := resolveFile(cwd, written)
	e.MCPConfig = path
	if err != nil {
		c.fail(n.line, "the MCP config %q %v", written, err)
		return
	}
	_, root, err := parseJSON(path, text)
	if problem, ok := errors.AsType[Problem](err); ok {
		c.problems = append(c.problems, problem)
		return
	}
	file := checker{file: path}
	file.tidy(root, nil, false)
	e.MCPServers = file.mcpServers(root)
	c.problems = append(c.problems, file.problems...)
}

func (c *checker) mcpServers(n *node) map[string]MCPServer {
	if inner := n.child("mcpServers"); inner != nil && inner.child("command") == nil && inner.child("url") == nil {
		if inner.kind != object {
			c.fail(inner.line, "%q must be an object in { }, not %s", inner.key, inner.describe())
			return nil
		}
		n = inner
	}
	servers := make(map[string]MCPServer, len(n.children))
	for _, member := range n.children {
		if member.key != "$schema" && !member.isSetTo("disabled", true) && !member.isSetTo("enabled", false) {
			servers[member.key] = c.mcpServer(member)
		}
	}
	return servers
}

// isSetTo reports whether n has a member that spells this truth value.
func (n *node) isSetTo(key string, want bool) bool {
	member := n.child(key)
	if member == nil {
		return false
	}
	truth, ok := parseBool(fmt.Sprint(member.value))
	return ok && truth == want
}

// filtersTools reports whether a member of a server is some client's way to withhold its tools.
func filtersTools(member *node) bool {
	switch suggest.Fold(member.key) {
	case "tools", "includetools", "enabledtools", "allowedtools":
		return !slices.Contains(member.strings(), "*")
	case "excludetools", "disabledtools", "disallowedtools":
		return len(member.strings()) > 0
	}
	return false
}

func (c *checker) mcpServer(n *node) MCPServer {
	var server MCPServer
	if n.kind != object {
		c.fail(n.line, `the MCP server %q must be an object with a "command" or a "url"`, n.key)
		return server
	}
	// Files shared with MCP clients hold their keys too. Only a tool filter matters: to ignore it
	// would widen the agent.
	for _, member := range n.children {
		if filtersTools(member) {
			c.fail(member.line, `%q is not supported; list the agent's tools under "allowedTools" or "disallowedTools"`, member.key)
		}
	}
	for _, key := range []string{"args", "env", "headers"} {
		if values := n.child(key); values != nil {
			for _, v := range values.children {
				if v.value != nil {
					v.value = fmt.Sprint(v.value)
				}
			}
		}
	}
	data, err := json.Marshal(n.plain())
	if err == nil {
		err = json.Unmarshal(data, &server)
	}
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		c.fail(n.lineOf(mistyped.Field), "the MCP server %q cannot have a JSON %s as its %q", n.key, mistyped.Value, mistyped.Field)
	} else if server.Command == "" && server.URL == "" {
		c.fail(n.line, `the MCP server %q needs a "command" or a "url"`, n.key)
	}
	return server
}
