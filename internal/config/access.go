package config

import "github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"

// Access is [agent.Access].
type Access = agent.Access

// The access levels.
const (
	ReadOnly     = agent.ReadOnly
	Edit         = agent.Edit
	Full         = agent.Full
	Unrestricted = agent.Unrestricted
)
