package config

import (
	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// Budget caps spending. A field that is zero caps nothing.
type Budget struct {
	USD    float64 `json:"usd,omitempty"`
	Tokens int64   `json:"tokens,omitempty"`
}

// Price is what a model costs, in US dollars per million tokens.
type Price struct {
	Input  float64 `json:"input"`
	Output float64 `json:"output"`
}

// Team is a group of agents that is served as one tool.
type Team struct {
	Position Position  `json:"-"`
	Problems []Problem `json:"-"`

	Alias       string   `json:"alias"`
	Description string   `json:"description"`
	Agents      []string `json:"agents"`
	Synthesizer string   `json:"synthesizer"`
	Budget      Budget   `json:"budget"`
}

func (c *checker) teams(n *node) []Team {
	if n.kind != list {
		c.fail(n.line, `"teams" must be a list in [ ], not %s`, n.describe())
		return nil
	}
	teams := make([]Team, len(n.children))
	for i, element := range n.children {
		own := checker{file: c.file, dir: c.dir, strict: true, local: c.local}
		own.decode(element, section("teams").Items.(*jsonschema.Schema), "a team", &teams[i])
		teams[i].Position, teams[i].Problems = c.at(element.line), own.sorted()
	}
	return teams
}

// checkDaily returns a problem that stops every entry if the file means to set a daily cap, and a
// slip would leave all or part of it out.
func (c *checker) checkDaily(top *node, read Budget) *Problem {
	for _, n := range top.children {
		if _, isLimits := suggest.Closest(n.key, []string{"limits"}); !isLimits {
			continue
		}
		for _, member := range n.children {
			if _, isDaily := suggest.Closest(member.key, []string{"daily"}); !isDaily {
				continue
			}
			caps := 0
			for _, set := range []bool{read.USD > 0, read.Tokens > 0} {
				if set {
					caps++
				}
			}
			if caps == 0 || caps != len(member.children) {
				return &Problem{Position: c.at(member.line), Message: `"limits.daily" has a mistake, so no entry is served until it is fixed`}
			}
		}
	}
	return nil
}
