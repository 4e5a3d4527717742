package mcpserver

import (
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

const (
	// maxDescription keeps a tool's text below the 2 KB at which clients cut it.
	maxDescription     = 1900
	maxFlagDescription = 160
	maxChoices         = 40
)

// define returns an agent's tool, without its schema, and the properties of that schema.
// isolates says whether any agent has a worktree to work in.
func define(a *registry.Agent, isolates bool) (*mcp.Tool, []property) {
	tool := &mcp.Tool{Name: a.Name, Description: clip(a.Description, maxDescription), Annotations: annotate(a)}
	if a.Title != a.Name {
		tool.Title = a.Title
	}
	if a.AwaitsApproval() {
		tool.Description = clip("Awaits the user's approval, which a call asks for. "+a.Description, maxDescription)
		tool.Annotations = writes(true, true)
		return tool, awaitingProperties(a)
	}
	if a.Tool != nil {
		return tool, programProperties(a, isolates, maxProgramTool-len(encode(tool)))
	}
	tool.Description += " " + accessSentence(a)
	return tool, personaProperties(a, isolates)
}

// awaitingProperties returns the arguments that can be known without reading the program's help.
func awaitingProperties(a *registry.Agent) []property {
	if a.Entry.Parameters != nil {
		return parameterProperties(a.Entry.Parameters)
	}
	if a.TakesPrompt() {
		return personaProperties(a, true)
	}
	return []property{listArg("args", "Positional arguments, never flags.")}
}

func annotate(a *registry.Agent) *mcp.ToolAnnotations {
	// An MCP server of the agent's own can do anything, whatever the agent's access.
	ownServers := len(a.Entry.MCPServers) > 0
	runsCommands := a.Entry.Verify != nil || len(a.Entry.Setup) > 0
	if a.Access == agent.ReadOnly && !ownServers && !runsCommands {
		return readOnly(true)
	}
	contained := a.Access == agent.Edit && a.Entry.Worktree && !ownServers && len(a.Entry.ResourceDirs) == 0
	return writes(!contained, true)
}

func accessSentence(a *registry.Agent) string {
	sentence := map[agent.Access]string{
		agent.ReadOnly: "Read-only", agent.Edit: "Can edit files", agent.Full: "Can edit files and run commands",
		agent.Unrestricted: "Unrestricted",
	}[a.Access]
	if a.Entry.Worktree {
		sentence += ", in a git worktree of its own"
	}
	if a.Entry.Verify != nil {
		sentence += "; its work is checked before it counts as done"
	}
	return "(" + sentence + ".)"
}

func backgroundArg() property {
	return boolArg("background", "Return a runId at once, for the job tool.")
}

func worktreeArg() property {
	return nameArg("worktree", "Work in the files of the isolated run with this runId.")
}

// taskProperties returns the arguments that agents and teams have beside the prompt.
func taskProperties(isolates bool) []property {
	properties := []property{
		listArg("files", "Text files or images to attach, as paths inside the agent's folders."),
		nameArg("diff", `Attach a git diff: "working", "staged", a revision or a range.`),
		backgroundArg(),
	}
	if isolates {
		properties = append(properties, worktreeArg())
	}
	return properties
}

func personaProperties(a *registry.Agent, isolates bool) []property {
	properties := []property{required(stringArg("prompt", "The whole task; the agent does not see this conversation."))}
	if a.ChoosesModel() {
		properties = append(properties, nameArg("model", "Model to use in place of the default."))
	}
	properties = append(properties,
		nameArg("sessionId", `Continue this earlier conversation, or "latest".`),
		boolArg("session_reset", "Start a new conversation."),
	)
	properties = append(properties, taskProperties(isolates)...)
	for _, param := range a.Params {
		properties = append(properties, flagProperty(param, maxFlagDescription))
	}
	return properties
}

func flagProperty(param cliargs.Param, length int) property {
	flag := param.Flag
	p := property{Type: string(param.Type()), mayStandAlone: param.MayStandAlone()}
	// A manual often shows the parts of a value as if they were its choices.
	if len(flag.Choices) <= maxChoices && !param.MayStandAlone() && flag.Source == "" {
		p.Enum = flag.Choices
	}
	if param.IsList() {
		p = property{Type: "array", Items: new(p)}
	}
	p.name, p.Description = param.Name, clip(flag.Description, length)
	if length == 0 {
		return p
	}
	if strings.TrimLeft(flag.Spelling(), "-") != param.Name || !flag.Listed {
		p.Description = strings.TrimSpace(fmt.Sprintf("Sets %s. %s", flag.Spelling(), p.Description))
	}
	if param.MayStandAlone() && !flag.Guessed {
		p.Description = strings.TrimSpace(p.Description + " (empty for no value)")
	}
	return p
}
