package ui

import (
	"net/http"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

type agentsData struct {
	Agents []agentCard
	// Problems holds what is wrong outside any one agent.
	Problems     []string
	TrustCommand string
	Pager        pager
}

type agentCard struct {
	registry.Summary
	IsTeam bool
	// Awaiting holds what it would run, until that is approved.
	Awaiting []trust.Item
	// Try is nil unless it takes a prompt now.
	Try *askForm
}

func (s *Site) agentsPage(r *http.Request) (page, error) {
	const agentsPerPage = 60
	s.opts.Registry.Recheck()
	snapshot := s.opts.Registry.Snapshot()
	d := agentsData{TrustCommand: s.opts.TrustCommand}
	for _, problem := range snapshot.Problems {
		d.Problems = append(d.Problems, problem.Error())
	}
	for i, summary := range snapshot.Summaries() {
		card := agentCard{Summary: summary, IsTeam: i >= len(snapshot.Agents)}
		if summary.Available && (card.IsTeam || snapshot.Agents[i].TakesPrompt()) {
			card.Try = &askForm{Agent: summary.Name}
		}
		if summary.AwaitsApproval {
			card.Awaiting = snapshot.Awaiting(snapshot.Agents[i])
		}
		d.Agents = append(d.Agents, card)
	}
	d.Agents, d.Pager = pageOf(r, d.Agents, agentsPerPage)
	return page{Template: "agents", Section: "agents", Title: "Agents", Data: d}, nil
}
