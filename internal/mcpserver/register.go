package mcpserver

import (
	"context"
	"fmt"
	"strings"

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
	subject := string(encode(in))
	said, err := s.answerIn(req, subject)
	if err != nil {
		return nil, fmt.Errorf("%q was not registered: %w", in.Command, err)
	}
	question, err := s.opts.Registry.Question(in)
	switch {
	case err != nil:
		return nil, err
	case said == unasked && question.Text != "" && s.canAsk(req):
		return s.ask(subject, question.Text), nil
	case said == declined && question.Refusal != nil:
		return nil, fmt.Errorf("the user did not allow %q, so it was not registered", in.Command)
	}
	in.Approved = said == accepted
	agents, err := s.opts.Registry.Register(ctx, in)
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
	switch {
	case in.Persist && question.Text != "" && !in.Approved:
		lines = append(lines, `It is saved in the config file as read-only; a person can raise its "access" there.`)
	case in.Persist:
		lines = append(lines, "It is saved in the config file.")
	}
	if agents[0].Provider != nil {
		lines = append(lines, "If you cannot see its tool, call it through ask_agents.")
	}
	result.Message = strings.Join(lines, "\n")
	return reply(result.Message, result), nil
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
