package providers

import (
	"fmt"
	"maps"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// namedServer is one server of an entry's mcpConfig.
type namedServer struct {
	name string
	config.MCPServer
}

// mcpServers returns the entry's MCP servers by name, with ${VAR} expanded as claude would.
func (p *Provider) mcpServers(host Host) ([]namedServer, error) {
	var servers []namedServer
	for _, name := range slices.Sorted(maps.Keys(p.entry.MCPServers)) {
		var failed error
		expand := func(value string) string {
			if host.Redact {
				return value
			}
			expanded, err := config.Expand(value, host.lookupEnv)
			if err != nil {
				failed = fmt.Errorf("mcpConfig: server %q: %w", name, err)
			}
			return expanded
		}
		secrets := func(values map[string]string) map[string]string {
			values = maps.Clone(values)
			for key, value := range values {
				values[key] = expand(value)
				if host.Redact {
					values[key] = "***"
				}
			}
			return values
		}
		s := p.entry.MCPServers[name]
		s.Command, s.URL, s.Env, s.Headers = expand(s.Command), expand(s.URL), secrets(s.Env), secrets(s.Headers)
		s.Args = append([]string{}, s.Args...)
		for i, arg := range s.Args {
			s.Args[i] = expand(arg)
		}
		if s.URL != "" && s.Type != "sse" {
			s.Type = "http"
		}
		if failed != nil {
			return nil, failed
		}
		servers = append(servers, namedServer{name, s})
	}
	return servers, nil
}

// mcpFile is the form of an MCP config that claude and qwen read.
type mcpFile[Server any] struct {
	Servers map[string]Server `json:"mcpServers"`
}

// allowOnlyNamedServers keeps gemini and qwen from starting MCP servers that the entry does not name.
func (d *draft) allowOnlyNamedServers() {
	names := agent.Servers(d.rights.Allow)
	if len(names) == 0 {
		names = []string{"none"}
	}
	d.prefer(append([]string{"--allowed-mcp-server-names"}, names...)...)
}
