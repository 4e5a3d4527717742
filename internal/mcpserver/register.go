package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

func (s *Server) addRegistrationTools() {
	addTool(s.mcp, &mcp.Tool{
		Name:        "register_cli_tool",
		Description: "Adds a tool: a persona on an installed agent CLI, or another program if a person has allowed it.",
		Annotations: writes(false, false),
	}, []property{
		required(nameArg("command", "The program's name.")),
		nameArg("alias", "The tool's name; the default is ask-{command}."),
		stringArg("description", "What the tool is for."),
		stringArg("systemPrompt", "The persona."),
		nameArg("model", "The model that it always uses."),
		listArg("subcommands", "For an ordinary program: subcommands that each become a tool."),
		boolArg("persist", "Also save it in ai-tools.json."),
	}, s.register)

	addTool(s.mcp, &mcp.Tool{
		Name:        "unregister_cli_tool",
		Description: "Removes a tool that register_cli_tool added.",
		Annotations: writes(true, false),
	}, []property{required(nameArg("name", "The tool's name.")), boolArg("persist", "Also remove it from ai-tools.json.")}, s.unregister)
}

// registrationResult is the structured part of both tools' results.
type registrationResult struct {
	Tools   []string `json:"tools"`
	Message string   `json:"message"`
}

func (s *Server) register(ctx context.Context, req *mcp.CallToolRequest, in registry.Request) (*mcp.CallToolResult, error) {
	const key = "approval"
	answer, answered := req.Params.InputResponses[key].(*mcp.ElicitResult)
	if answered || req.Params.RequestState != "" {
		if err := s.approvals.verify(req.Params.RequestState, in, time.Now()); err != nil {
			return nil, fmt.Errorf("%q was not registered: %w", in.Command, err)
		}
	}
	if answered && canElicit(req) {
		if answer.Action != "accept" {
			return nil, fmt.Errorf("the user did not allow %q, so it was not registered", in.Command)
		}
		in.Approved = true
	}
	agents, err := s.opts.Registry.Register(ctx, in)
	if errors.Is(err, registry.ErrNeedsApproval) && canElicit(req) && !answered {
		ask := &mcp.ElicitParams{Mode: "form", Message: approvalQuestion(in), RequestedSchema: confirmationSchema{Type: "object"}}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{key: ask}, RequestState: s.approvals.issue(in, time.Now())}, nil
	}
	if err != nil {
		return nil, err
	}
	s.sync()

	var result registrationResult
	var lines []string
	for _, a := range agents {
		result.Tools = append(result.Tools, a.Name)
		lines = append(lines, fmt.Sprintf("Registered %s (%s).", a.Name, a.Access))
		lines = append(lines, a.Summary().Problems...)
	}
	if in.Persist {
		lines = append(lines, "It is saved in the config file.")
	}
	if agents[0].Provider != nil {
		lines = append(lines, "If you cannot see its tool, call it through ask_agents.")
	}
	result.Message = strings.Join(lines, "\n")
	return reply(result.Message, result), nil
}

// confirmationSchema is a form with no fields, which clients show as accept or decline.
type confirmationSchema struct {
	Type       string   `json:"type"`
	Properties struct{} `json:"properties"`
}

func canElicit(req *mcp.CallToolRequest) bool {
	client := req.ClientCapabilities()
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

func approvalQuestion(in registry.Request) string {
	question := fmt.Sprintf("Allow the model to run %q as a tool?", in.Command)
	if len(in.Subcommands) > 0 {
		question = fmt.Sprintf("Allow the model to run %q with the subcommands %q as tools?", in.Command, in.Subcommands)
	}
	question += " It will be able to do all that the program can do"
	if in.Persist {
		return question + ", also in later sessions."
	}
	return question + ", until the server stops."
}

type unregisterCall struct {
	Name    string `json:"name"`
	Persist bool   `json:"persist"`
}

func (s *Server) unregister(ctx context.Context, _ *mcp.CallToolRequest, in unregisterCall) (*mcp.CallToolResult, error) {
	names, err := s.opts.Registry.Unregister(ctx, in.Name, in.Persist)
	if err != nil {
		return nil, err
	}
	s.sync()
	message := "Unregistered " + strings.Join(names, ", ") + "."
	return reply(message, registrationResult{names, message}), nil
}
