package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// offerPersona adds the prompt that clients show as a slash command, and the resource that
// describes the agent.
func (s *Server) offerPersona(a *registry.Agent) {
	name, about := a.Name, clip(a.Description, 300)
	s.mcp.AddPrompt(&mcp.Prompt{
		Name: name, Title: a.Title, Description: about,
		Arguments: []*mcp.PromptArgument{{Name: "prompt", Description: "The task for the agent.", Required: true}},
	}, func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		task := req.Params.Arguments["prompt"]
		if strings.TrimSpace(task) == "" {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: `the argument "prompt" is missing; say what the agent should do`}
		}
		text := fmt.Sprintf("Give this task to the %s tool, with any context that it needs, and report its answer:\n\n%s", name, task)
		return &mcp.GetPromptResult{Description: about, Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}}}, nil
	})

	const mediaType = "application/json"
	uri := resourceURI(name)
	s.mcp.AddResource(&mcp.Resource{URI: uri, Name: name, Title: a.Title, Description: about, MIMEType: mediaType},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			current, err := s.opts.Registry.Snapshot().Find(name)
			if err != nil {
				return nil, mcp.ResourceNotFoundError(uri)
			}
			text, err := json.MarshalIndent(describe(current), "", "  ")
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: mediaType, Text: string(text)}}}, err
		})
}

func (s *Server) withdrawPersona(name string) {
	s.mcp.RemovePrompts(name)
	s.mcp.RemoveResources(resourceURI(name))
}

func resourceURI(name string) string { return "agent://" + name }

// description is an agent's resource. It names variables and MCP servers, never their settings.
type description struct {
	registry.Summary
	Model           string   `json:"model,omitempty"`
	Cwd             string   `json:"cwd"`
	SystemPrompt    string   `json:"systemPrompt,omitempty"`
	AllowedTools    []string `json:"allowedTools,omitzero"`
	DisallowedTools []string `json:"disallowedTools,omitempty"`
	ResourceDirs    []string `json:"resourceDirs,omitempty"`
	MCPServers      []string `json:"mcpServers,omitempty"`
	Env             []string `json:"env,omitempty"`
	ResumeSession   int      `json:"resumeSession,omitempty"`
	Fallback        []string `json:"fallback,omitempty"`
}

func describe(a *registry.Agent) description {
	e := a.Entry
	return description{
		Summary: a.Summary(), Model: e.Model, Cwd: a.Dir, SystemPrompt: e.SystemPrompt,
		AllowedTools: e.AllowedTools, DisallowedTools: e.DisallowedTools, ResourceDirs: e.ResourceDirs,
		MCPServers: slices.Sorted(maps.Keys(e.MCPServers)), Env: slices.Sorted(maps.Keys(e.Env)),
		ResumeSession: e.ResumeSession, Fallback: e.Fallback,
	}
}
