package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// A gate serves tools whose calls may need approval first. It asks where the client can. Elsewhere
// it passes the call on, and the tool fails with the command that a person can run.
type gate struct {
	server *Server
	// awaiting returns what stands in the way of a call.
	awaiting func(*registry.Snapshot, *mcp.CallToolRequest) []trust.Item
}

// AddTool implements [toolSet].
func (g gate) AddTool(tool *mcp.Tool, handler mcp.ToolHandler) {
	s := g.server
	s.handlers.Store(tool.Name, handler)
	s.mcp.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if !s.canAsk(req) {
			return handler(ctx, req)
		}
		items := g.awaiting(s.opts.Registry.Snapshot(), req)
		if len(items) == 0 {
			return handler(ctx, req)
		}
		if result := s.approve(req, items); result != nil {
			return result, nil
		}
		// Approval may have given the tool other arguments, and with them another handler.
		if err := s.awaitAgent(ctx, tool.Name, false); err != nil {
			return failure(err), nil
		}
		s.sync()
		current, _ := s.handlers.Load(tool.Name)
		return current.(mcp.ToolHandler)(ctx, req)
	})
}

// approve records the person's yes to the items and returns nil, or returns what to reply instead.
func (s *Server) approve(req *mcp.CallToolRequest, items []trust.Item) *mcp.CallToolResult {
	subject := trust.Digest(items)
	said, err := s.answerIn(req, subject)
	switch {
	case err != nil:
		return failure(err)
	case said == declined:
		return failure(errors.New("the user did not approve it, so nothing was run"))
	case said == unasked:
		shown := make([]string, len(items))
		for i, it := range items {
			shown[i] = it.String()
		}
		return s.ask(subject, fmt.Sprintf("This project's files ask for the following, which would run with your rights.\n\n%s\n\n"+
			"Approve it for this project, also in later sessions?", strings.Join(shown, "\n\n")))
	}
	if err := s.opts.Registry.Approve(items...); err != nil {
		return failure(err)
	}
	return nil
}

// agentGate is for the tool of one agent.
func (s *Server) agentGate() gate {
	return gate{s, func(snapshot *registry.Snapshot, req *mcp.CallToolRequest) []trust.Item {
		return awaitingAgents(snapshot, req.Params.Name)
	}}
}

// teamGate is for a tool that names its agents in its arguments.
func (s *Server) teamGate() gate {
	return gate{s, func(snapshot *registry.Snapshot, req *mcp.CallToolRequest) []trust.Item {
		var in struct {
			Agents      []string
			Synthesizer string
		}
		_ = json.Unmarshal(req.Params.Arguments, &in) // the tool itself reports wrong arguments
		return awaitingAgents(snapshot, append(in.Agents, in.Synthesizer)...)
	}}
}

func awaitingAgents(snapshot *registry.Snapshot, names ...string) []trust.Item {
	var items []trust.Item
	for _, name := range names {
		if a, err := snapshot.Find(clip(name, maxName)); err == nil {
			items = append(items, snapshot.Awaiting(a)...)
		}
	}
	return trust.Distinct(items)
}

// knowledgeGate serves the knowledge tools, and notes their names so that they can be withdrawn.
type knowledgeGate struct{ server *Server }

// AddTool implements [toolSet].
func (g knowledgeGate) AddTool(tool *mcp.Tool, handler mcp.ToolHandler) {
	s := g.server
	s.knowledgeTools = append(s.knowledgeTools, tool.Name)
	awaiting := func(snapshot *registry.Snapshot, _ *mcp.CallToolRequest) []trust.Item {
		return snapshot.AwaitingKnowledge()
	}
	gate{s, awaiting}.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if err := s.opts.Registry.Snapshot().KnowledgeError(); err != nil {
			return failure(err), nil
		}
		return handler(ctx, req)
	})
}
