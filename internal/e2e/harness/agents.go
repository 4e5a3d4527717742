package harness

import (
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
)

// LocalFile is the config that one person lays over the project's.
const LocalFile = "ai-tools.local.json"

// Entries writes a config whose "tools" are these JSON objects.
func (p *Project) Entries(entries ...string) {
	p.t.Helper()
	p.Config("{\"tools\": [\n" + strings.Join(entries, ",\n") + "\n]}\n")
}

// CustomAgent installs a fake and makes it the project's one agent, "helper". keys are more of its entry.
func (p *Project) CustomAgent(b fakecli.Behaviour, keys string) *Fake {
	p.t.Helper()
	p.Entries(`{"alias": "helper", "command": "fake", "providerType": "custom"` + keys + `}`)
	return p.Fake("fake", b)
}

// AgentFile returns the text of a markdown agent. keys are more lines of its front matter.
func AgentFile(name, keys, body string) string {
	return "---\nname: " + name + "\ndescription: The " + name + ".\n" + keys + "---\n" + body + "\n"
}

// UnderAgent makes whatever starts next look as if one of our agents had started it.
func (p *Project) UnderAgent(access string) { p.Env["AGENT_FACTORY_PARENT"] = "1 2 " + access }

// Listed is an agent as the list command gives it.
type Listed struct {
	Name, Title, Description, Command, Access, Origin string
	Available                                         bool
	Problems                                          []string
}

// List runs the list command.
func (p *Project) List(args ...string) []Listed {
	p.t.Helper()
	var agents []Listed
	p.Run(append([]string{"list", "--json"}, args...)...).OK(p.t).Decode(p.t, &agents)
	return agents
}

// Named returns an agent that must be listed.
func Named(t testing.TB, agents []Listed, name string) Listed {
	t.Helper()
	i := slices.IndexFunc(agents, func(a Listed) bool { return a.Name == name })
	if i < 0 {
		t.Fatalf("no agent %q among %+v", name, agents)
	}
	return agents[i]
}

// Unavailable checks that an agent is listed as unavailable, for a reason that has the phrases.
func Unavailable(t testing.TB, agents []Listed, name string, phrases ...string) {
	t.Helper()
	agent := Named(t, agents, name)
	if agent.Available {
		t.Errorf("%s is available", name)
	}
	Contains(t, strings.Join(agent.Problems, "\n"), phrases...)
}
