package config

import (
	"encoding/json"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
)

// Entry is one persona or wrapped program, whichever way it was defined. Paths are absolute.
//
// A new field needs a rule in registry/terms.go, which says whether it needs approval.
type Entry struct {
	// Position is where the entry starts; it is zero for one that came from no file.
	Position Position
	// OverriddenBy is the local file, if that sets some of its keys.
	OverriddenBy string
	// Problems holds what is wrong with the entry. Any that is not a warning makes it unavailable.
	Problems []Problem

	// Command is the program and its leading arguments.
	Command []string
	// Alias is the name as written; ToolName derives the tool's name from it.
	Alias string
	// Tool is the tool's name where the file format has its own rule for deriving it.
	Tool        string
	Description string
	Disabled    bool

	// SystemPrompt is the persona, with systemPromptFile already read into it.
	SystemPrompt     string
	SystemPromptFile string
	ReplacePrompt    bool

	ProviderType ProviderType
	Profile      string
	Args         []string
	// DefaultArgs maps a flag's name to a bool, a string, a json.Number or a []any of those.
	// It never holds "model", which is moved to Model.
	DefaultArgs map[string]any
	// Expose is nil when the entry has no such list.
	Expose      []string
	Subcommands []string
	// Parameters is nil unless Args is a template, and empty for a fixed command.
	Parameters []Parameter

	Model string
	// Cwd is empty when the entry runs in the project root.
	Cwd string
	// Env holds values as written, ${VAR} unexpanded; nil unsets the variable.
	Env map[string]*string
	// Timeout is zero when the entry sets none.
	Timeout time.Duration

	// Access is empty when the entry sets none.
	Access agent.Access
	// AllowedTools is nil when there is no list, and empty when no tool is allowed.
	AllowedTools    []string
	DisallowedTools []string
	ResourceDirs    []string
	// ResourceFiles holds the secret files that resourceDirs names, and so opens.
	ResourceFiles []string
	// MCPConfig is the file that MCPServers was read from, if any. MCPServers is nil without mcpConfig.
	MCPConfig  string
	MCPServers map[string]MCPServer

	// MaxTurns, Effort and Hooks are keys of Claude Code's, which only an agent file has.
	MaxTurns int
	Effort   string
	Hooks    []Hook

	// ResumeSession is how many exchanges one conversation lasts by default; zero means one.
	ResumeSession int
	Fallback      []string
	Worktree      bool
	// Sandbox is nil when the entry leaves that to the default.
	Sandbox *Sandbox
	// Verify is nil unless the agent's work is checked. Setup holds the commands for a new worktree.
	Verify *Verify
	Setup  [][]string
	// Apply lets a caller apply the agent's changes.
	Apply bool
	// OutputSchema is nil unless the answer must be JSON. OutputSchemaFile is where it was read from, if anywhere.
	OutputSchema     json.RawMessage
	OutputSchemaFile string
	Budget           Budget
	// Warm is nil when the agent warms after its first call.
	Warm *bool
	// Context is nil unless knowledge is added to the prompt.
	Context *Context
}

// ProviderType says how an entry's program is driven.
type ProviderType string

// The values of providerType. The zero value is "cli-auto".
const (
	ProviderAuto   ProviderType = ""
	ProviderCustom ProviderType = "custom"
	ProviderPlain  ProviderType = "plain"
	ProviderACP    ProviderType = "acp"
)

// MCPServer is one server of an entry's mcpConfig.
type MCPServer struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// Sandbox is an entry's own word on the sandbox.
type Sandbox struct {
	Off bool
	// Read and Write hold the further paths that it opens, and Offline closes its network.
	Read, Write []string
	Offline     bool
}

// Context selects the knowledge that briefs a persona. Zero values mean the defaults.
type Context struct {
	Project string `json:"project,omitempty"`
	Limit   int    `json:"limit,omitempty"`
}
