package mcpserver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

const (
	// maxDescription keeps a tool's text below the 2 KB at which clients cut it.
	maxDescription = 1900
	// maxProgramTool bounds the whole definition of an ordinary program's tool.
	maxProgramTool     = 7900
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
		var extra []property
		// A program's own --worktree keeps its name.
		if isolates && !slices.ContainsFunc(a.Tool.Params, func(p cliargs.Param) bool { return p.Name == "worktree" }) {
			extra = []property{worktreeArg()}
		}
		return tool, append(programProperties(a, maxProgramTool-len(encode(tool))-len(inputSchema(extra))), extra...)
	}
	tool.Description += " " + accessSentence(a)
	return tool, personaProperties(a, isolates)
}

// awaitingProperties returns the arguments that can be known without reading the program's help.
func awaitingProperties(a *registry.Agent) []property {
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

func worktreeArg() property {
	return nameArg("worktree", "Work in the files of the isolated run with this runId.")
}

// taskProperties returns the arguments that agents and teams have beside the prompt.
func taskProperties(isolates bool) []property {
	properties := []property{
		listArg("files", "Text files or images to attach, as paths inside the agent's folders."),
		nameArg("diff", `Attach a git diff: "working", "staged", a revision or a range.`),
		boolArg("background", "Return a runId at once, for the job tool."),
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

// programProperties fits a program's flags into budget bytes: first by shortening what is said of
// them, then by leaving the last ones to be reached through "flags".
func programProperties(a *registry.Agent, budget int) []property {
	fixed := []property{listArg("args", positionalsText(a)), stringArg("stdin", "Text for standard input.")}
	further := `Further flags by name, such as {"name": "value", "switch": true}.`
	if subcommands := a.Tool.Help.Subcommands; len(subcommands) > 0 {
		names := make([]string, len(subcommands))
		for i, sub := range subcommands {
			names[i] = sub.Name
		}
		fixed = append(fixed, stringArg("subcommand", clip("Such as: "+strings.Join(names, ", "), 1200)))
		further = `The subcommand's flags by name, such as {"name": "value", "switch": true}; {"help": true} lists them.`
	}
	fixed = append(fixed, property{name: "flags", Type: "object", Description: further})
	budget -= len(`"inputSchema":`) + len(inputSchema(fixed))

	params := slices.Clone(a.Tool.Params)
	slices.SortStableFunc(params, func(x, y cliargs.Param) int { return flagRank(x) - flagRank(y) })
	var flags []property
	for _, length := range []int{maxFlagDescription, 100, 60, 30, 0} {
		flags = flags[:0]
		left := budget
		for _, param := range params {
			p := flagProperty(param, length)
			p.alsoInFlags = true
			left -= len(encode(p.name)) + len(encode(p)) + len(":,")
			if left < 0 {
				break
			}
			flags = append(flags, p)
		}
		if len(flags) == len(params) {
			break
		}
	}
	return append(fixed, flags...)
}

// flagRank puts first the flags that a tool can least do without.
func flagRank(p cliargs.Param) int {
	switch {
	case p.Flag.Required:
		return 0
	case p.Flag.Deprecated:
		return 2
	}
	return 1
}

func positionalsText(a *registry.Agent) string {
	var names []string
	for _, p := range a.Tool.Help.Positionals {
		name := p.Name
		if p.Repeatable {
			name += "..."
		}
		if !p.Required {
			name = "[" + name + "]"
		}
		names = append(names, name)
	}
	if len(names) == 0 {
		return "Positional arguments, never flags."
	}
	return clip("Positional arguments, never flags: "+strings.Join(names, " "), 300)
}

func flagProperty(param cliargs.Param, length int) property {
	flag := param.Flag
	p := property{Type: string(param.Type()), mayStandAlone: param.MayStandAlone()}
	if len(flag.Choices) <= maxChoices && !param.MayStandAlone() {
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
	if param.MayStandAlone() {
		p.Description = strings.TrimSpace(p.Description + " (empty for no value)")
	}
	return p
}
