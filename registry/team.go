package registry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// Team is a group of agents that is served as one tool. It is immutable.
type Team struct {
	config.Team
	// Name is the tool's name.
	Name string
	// Members holds the agents, and the synthesizer if there is one.
	Members []*Agent
}

// Unavailable returns why the team cannot be called, or nil if it can.
func (t *Team) Unavailable() error {
	for _, p := range t.Problems {
		if !p.Warning {
			return p
		}
	}
	return nil
}

// Summary describes the team as an agent is described. Its access is the highest of its members'.
func (t *Team) Summary() Summary {
	s := Summary{Name: t.Name, Title: t.Alias, Description: t.Description, Command: "team of " + strings.Join(t.Agents, ", "), Problems: []string{}}
	s.Access, s.Origin, s.Available = agent.ReadOnly, fromConfig, t.Unavailable() == nil
	s.File = t.Position.File
	for _, a := range t.Members {
		if a.Access.Exceeds(s.Access) {
			s.Access = a.Access
		}
	}
	for _, p := range t.Problems {
		s.Problems = append(s.Problems, p.Error())
	}
	return s
}

// Summaries describes the agents, and then the teams.
func (s *Snapshot) Summaries() []Summary {
	summaries := make([]Summary, 0, len(s.Agents)+len(s.Teams))
	for _, a := range s.Agents {
		summaries = append(summaries, a.Summary())
	}
	for _, t := range s.Teams {
		summaries = append(summaries, t.Summary())
	}
	return summaries
}

// Team returns the team with the given name, or nil.
func (s *Snapshot) Team(name string) *Team {
	i := slices.IndexFunc(s.Teams, func(t *Team) bool { return nameKey(t.Name) == nameKey(config.ToolName(name)) })
	if i < 0 {
		return nil
	}
	return s.Teams[i]
}

// linkTeams finds the members of the config's teams. One that is unavailable fails alone, in a call.
func linkTeams(s *Snapshot) {
	for _, written := range s.Config.Teams {
		t := &Team{Team: written, Name: config.ToolName(written.Alias)}
		fail := func(format string, args ...any) {
			problem := config.Problem{Position: t.Position, Message: fmt.Sprintf(format, args...)}
			if !slices.Contains(t.Problems, problem) { // a member may be listed several times
				t.Problems = append(slices.Clip(t.Problems), problem)
			}
		}
		if s.Has(t.Name) || s.Team(t.Name) != nil || isFixedName(t.Name, s.Config.Knowledge != nil) {
			fail("another tool is named %s; give the team another alias", t.Name)
		}
		for _, name := range append(slices.Clone(t.Agents), t.Synthesizer) {
			if name == "" {
				continue
			}
			a, err := s.Find(name)
			if err == nil {
				err = a.CheckMeasurable(t.Budget, s.Config.Prices, "")
				t.Members = append(t.Members, a)
			}
			if err != nil {
				fail("%v", err)
			}
		}
		s.Teams = append(s.Teams, t)
	}
}
