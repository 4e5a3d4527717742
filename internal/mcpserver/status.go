package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

func (s *Server) addStatusTools() {
	type ping struct {
		Message string `json:"message"`
	}
	addTool(s.mcp, &mcp.Tool{Name: "Ping", Description: "Checks that the server answers.", Annotations: readOnly(false)},
		[]property{stringArg("message", "Text to echo.")},
		func(_ context.Context, _ *mcp.CallToolRequest, in ping) (*mcp.CallToolResult, error) {
			return reply(cmp.Or(in.Message, "pong"), nil), nil
		})
	addTool(s.mcp, &mcp.Tool{Name: "Help", Description: "Lists the agents, their state and every configuration problem.", Annotations: readOnly(false)},
		nil,
		func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, error) {
			s.opts.Registry.Refresh()
			return reply(helpText(s.awaitProbes(ctx)), nil), nil
		})
}

// helpText puts problems first, and says less of each agent the more there are.
func helpText(snapshot *registry.Snapshot) string {
	var problems, agents []string
	for _, p := range snapshot.Problems {
		problems = append(problems, "- "+p.Error())
	}
	summaries := snapshot.Summaries()
	length := min(200, maxReply/2/max(1, len(summaries))-40)
	for _, a := range summaries {
		state := " is not available"
		if a.Available {
			state = ""
			about := clip(strings.Join(strings.Fields(a.Description), " "), length)
			agents = append(agents, strings.TrimSpace(fmt.Sprintf("- %s (%s, %s) %s", a.Name, clip(a.Command, 40), a.Access, about)))
		}
		for _, problem := range a.Problems {
			problems = append(problems, fmt.Sprintf("- %s%s: %s", a.Name, state, problem))
		}
	}
	text := "No agent is available. Install an agent CLI, add one to ai-tools.json, or call register_cli_tool."
	if len(problems) > 0 {
		text = "No agent is available."
	}
	if len(agents) > 0 {
		text = "Agents (call one by its own tool, or through ask_agents):\n" + strings.Join(agents, "\n")
	}
	if len(problems) > 0 {
		text = "Problems:\n" + clip(strings.Join(problems, "\n"), max(maxReply/4, maxReply-len(text)-20)) + "\n\n" + text
	}
	return text
}
