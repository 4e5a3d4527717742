package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/run"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// askAgentsTool returns the tool that asks any agents by name.
func (s *Server) askAgentsTool(snapshot *registry.Snapshot) served {
	tool := &mcp.Tool{
		Name:        "ask_agents",
		Description: "Asks one or several agents the same prompt, in parallel. Reaches every agent that Help lists, even one whose tool you cannot see.",
		Annotations: annotateTeam(slices.DeleteFunc(slices.Clone(snapshot.Agents), func(a *registry.Agent) bool { return a.Tool != nil })),
	}
	properties := append([]property{
		required(listArg("agents", "Their names.")),
		required(stringArg("prompt", "The whole task.")),
		nameArg("synthesizer", "An agent that merges the answers and points out disagreement."),
	}, taskProperties(snapshot.Isolates())...)
	return served{tool, properties, func() { addTool(s.teamGate(), tool, properties, s.askAgents) }}
}

// annotateTeam marks a tool as read-only if every agent that it could reach is.
func annotateTeam(agents []*registry.Agent) *mcp.ToolAnnotations {
	writer := func(a *registry.Agent) bool {
		return a.AwaitsApproval() || (a.Available() && !annotate(a).ReadOnlyHint)
	}
	if slices.ContainsFunc(agents, writer) {
		return writes(true, true)
	}
	return readOnly(true)
}

type teamCall struct {
	run.Team
	Background bool `json:"background"`
}

func (s *Server) askAgents(ctx context.Context, req *mcp.CallToolRequest, in teamCall) (*mcp.CallToolResult, error) {
	for i, name := range in.Agents {
		in.Agents[i] = clip(name, maxName) // a wrong name fails alone, and is part of the result
	}
	return s.startTeam(ctx, req, in)
}

func (s *Server) startTeam(ctx context.Context, req *mcp.CallToolRequest, in teamCall) (*mcp.CallToolResult, error) {
	j, err := s.opts.Runs.AskTeam(ctx, in.Team)
	if err != nil {
		return nil, err
	}
	return s.deliver(ctx, req, j, in.Background)
}

// teamTool returns the tool of a team in the config.
func (s *Server) teamTool(snapshot *registry.Snapshot, t *registry.Team) served {
	description := fmt.Sprintf("Asks %s the same prompt, in parallel.", strings.Join(t.Agents, ", "))
	if t.Synthesizer != "" {
		description += fmt.Sprintf(" %s merges their answers.", t.Synthesizer)
	}
	tool := &mcp.Tool{Name: t.Name, Description: clip(strings.TrimSpace(t.Description+" "+description), maxDescription), Annotations: annotateTeam(t.Members)}
	properties := append([]property{required(stringArg("prompt", "The whole task."))}, taskProperties(snapshot.Isolates())...)
	members := gate{s, func(snapshot *registry.Snapshot, req *mcp.CallToolRequest) []trust.Item {
		if t := snapshot.Team(req.Params.Name); t != nil {
			return awaitingAgents(snapshot, append(slices.Clone(t.Agents), t.Synthesizer)...)
		}
		return nil
	}}
	return served{tool, properties, func() { addTool(members, tool, properties, s.askTeam) }}
}

func (s *Server) askTeam(ctx context.Context, req *mcp.CallToolRequest, in teamCall) (*mcp.CallToolResult, error) {
	t := s.opts.Registry.Snapshot().Team(req.Params.Name)
	if t == nil || t.Unavailable() != nil {
		return nil, errors.New("this team has just been changed or removed; Help lists the current ones")
	}
	in.Team = run.TeamOf(t, in.Task)
	return s.startTeam(ctx, req, in)
}
