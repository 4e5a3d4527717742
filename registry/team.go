package registry

import (
	"fmt"
	"slices"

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
			t.Problems = append(slices.Clip(t.Problems), config.Problem{Position: t.Position, Message: fmt.Sprintf(format, args...)})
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
		for _, p := range t.Problems {
			p.Message = fmt.Sprintf("team %s: %s", t.Name, p.Message)
			s.Problems = append(slices.Clip(s.Problems), p)
		}
		s.Teams = append(s.Teams, t)
	}
}
