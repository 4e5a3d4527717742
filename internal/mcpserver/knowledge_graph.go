package mcpserver

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/graph"
)

// addGraph offers no way to ratify a fact: that is for a person, at a terminal.
func (k knowledgeTools) addGraph(server toolSet) {
	addTool(server, &mcp.Tool{
		Name: "kg_propose", Title: "Propose a fact", Annotations: writes(false, false),
		Description: "Proposes a lasting fact, such as: billing-api | is owned by | payments team. It counts only once a person has ratified it.",
	}, []property{
		required(stringArg("subject", "")),
		required(stringArg("predicate", "")),
		required(stringArg("object", "")),
		stringArg("source", "The evidence: an item's id, a link or a file."),
		stringArg("validAt", "When it became true: YYYY-MM-DD or an RFC 3339 time."),
		stringArg("supersedes", "The id of the ratified fact that it replaces."),
	}, k.propose)
	addTool(server, &mcp.Tool{
		Name: "kg_ask", Title: "Ask for facts", Annotations: readOnly(false),
		Description: "Finds the ratified facts that share words with the query, with their provenance.",
	}, []property{
		required(stringArg("query", "")),
		stringArg("asOf", "Answer for this date or RFC 3339 time. Default: now."),
	}, k.askFacts)
}

type proposalInput struct {
	Subject    string `json:"subject"`
	Predicate  string `json:"predicate"`
	Object     string `json:"object"`
	Source     string `json:"source"`
	ValidAt    string `json:"validAt"`
	Supersedes string `json:"supersedes"`
}

func (k knowledgeTools) propose(ctx context.Context, req *mcp.CallToolRequest, in proposalInput) (*mcp.CallToolResult, error) {
	fact, err := k.kb.Graph().Propose(ctx, graph.Proposal{
		Subject: in.Subject, Predicate: in.Predicate, Object: in.Object, Source: in.Source, ValidAt: in.ValidAt, Supersedes: in.Supersedes, By: author(req),
	})
	text := fmt.Sprintf("%s is pending. It counts once a person runs: agent-factory-mcp kg ratify %[1]s", fact.ID)
	if fact.Status == graph.Ratified {
		text = fmt.Sprintf("That is already ratified, as %s.", fact.ID)
	}
	return reply(text, struct {
		ID     string       `json:"id"`
		Status graph.Status `json:"status"`
	}{fact.ID, fact.Status}), err
}

type factQueryInput struct {
	Query string `json:"query"`
	AsOf  string `json:"asOf"`
}

func (k knowledgeTools) askFacts(ctx context.Context, _ *mcp.CallToolRequest, in factQueryInput) (*mcp.CallToolResult, error) {
	facts, err := k.kb.Graph().Ask(ctx, in.Query, in.AsOf, graph.DefaultLimit)
	if err != nil {
		return nil, err
	}
	facts, warnings := keepFitting(facts, nil)
	var text strings.Builder
	if len(facts) == 0 {
		text.WriteString("No ratified fact matches.\n")
	}
	for _, f := range facts {
		fmt.Fprintf(&text, "%s: %s (from %s", f.ID, f.Statement(), f.ValidFrom.Format(time.DateOnly))
		if !f.ValidUntil.IsZero() {
			fmt.Fprintf(&text, " until %s", f.ValidUntil.Format(time.DateOnly))
		}
		if f.Provenance.Source != "" {
			fmt.Fprintf(&text, "; source: %s", f.Provenance.Source)
		}
		fmt.Fprintf(&text, "; ratified by %s)\n", f.Provenance.DecidedBy)
	}
	return reply(text.String()+warningText(warnings), struct {
		Facts    []graph.Fact `json:"facts"`
		Warnings []string     `json:"warnings,omitempty"`
	}{facts, warnings}), nil
}
