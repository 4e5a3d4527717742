package ui

import (
	"errors"
	"net/http"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/graph"
)

type factsData struct {
	Pending []graph.Review
	Pager   pager
}

func (s *Site) facts() (*graph.Graph, error) {
	if err := s.opts.Registry.Snapshot().KnowledgeError(); err != nil {
		return nil, err
	}
	if facts := s.opts.Facts(); facts != nil {
		return facts, nil
	}
	return nil, notFound{errors.New(`this project has no facts; add "knowledge" to its ai-tools.json`)}
}

func (s *Site) factsPage(r *http.Request) (page, error) {
	const factsPerPage = 50
	facts, err := s.facts()
	if err != nil {
		return page{}, err
	}
	pending, err := facts.Pending(r.Context())
	var d factsData
	d.Pending, d.Pager = pageOf(r, pending, factsPerPage)
	return page{Template: "facts", Section: "facts", Title: "Facts", Data: d}, err
}

func (s *Site) decideFact(r *http.Request) (page, error) {
	facts, err := s.facts()
	if err != nil {
		return page{}, err
	}
	var fact graph.Fact
	switch r.PathValue("decision") {
	case "ratify":
		fact, err = facts.Ratify(r.Context(), r.PathValue("id"), s.opts.Person)
	case "reject":
		fact, err = facts.Reject(r.Context(), r.PathValue("id"), s.opts.Person, r.PostFormValue("reason"))
	default:
		return noSuchPage(r)
	}
	if err != nil {
		return refused(s.factsPage, r, err)
	}
	return page{next: "/facts", Notice: sentence(string(fact.Status)) + ": " + fact.Statement()}, nil
}
