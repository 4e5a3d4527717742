package e2e_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

var update = flag.Bool("update", false, "rewrite the snapshots in testdata")

type args = harness.Args

// newProject returns an empty project for a test that runs beside the others.
func newProject(t *testing.T) *harness.Project {
	t.Helper()
	t.Parallel()
	return harness.New(t)
}

// tools writes a config with the given entries.
func tools(p *harness.Project, entries ...string) {
	p.Config("{\"tools\": [\n" + strings.Join(entries, ",\n") + "\n]}\n")
}

// customAgent installs a fake and makes it the project's one agent, "helper". keys are more of its entry.
func customAgent(p *harness.Project, b fakecli.Behaviour, keys string) *harness.Fake {
	tools(p, `{"alias": "helper", "command": "fake", "providerType": "custom"`+keys+`}`)
	return p.Fake("fake", b)
}

// streaming returns a claude or qwen that answers with text.
func streaming(text string) fakecli.Behaviour {
	return fakecli.Behaviour{StreamJSON: true, Stdout: text}
}

type listed struct {
	Name, Title, Description, Command, Access, Origin string
	Available                                         bool
	Problems                                          []string
}

func list(t *testing.T, p *harness.Project, arguments ...string) []listed {
	t.Helper()
	var agents []listed
	p.Run(append([]string{"list", "--json"}, arguments...)...).OK(t).Decode(t, &agents)
	return agents
}

func named(t *testing.T, agents []listed, name string) listed {
	t.Helper()
	i := slices.IndexFunc(agents, func(a listed) bool { return a.Name == name })
	if i < 0 {
		t.Fatalf("no agent %q among %+v", name, agents)
	}
	return agents[i]
}

// unavailable checks that an agent is listed as unavailable, for a reason that has the phrases.
func unavailable(t *testing.T, agents []listed, name string, phrases ...string) {
	t.Helper()
	agent := named(t, agents, name)
	if agent.Available {
		t.Errorf("%s is available", name)
	}
	harness.Contains(t, strings.Join(agent.Problems, "\n"), phrases...)
}

type schemaProperty struct {
	Type, Description string
	Enum              []string
	Items             *schemaProperty
}

func properties(t *testing.T, c *harness.Client, tool string) map[string]schemaProperty {
	t.Helper()
	var schema struct{ Properties map[string]schemaProperty }
	if err := json.Unmarshal(toJSON(t, c.Tool(tool).InputSchema), &schema); err != nil {
		t.Fatal(err)
	}
	return schema.Properties
}

func toJSON(t *testing.T, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func lacks(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			t.Errorf("%q is in:\n%.2000s", phrase, text)
		}
	}
}

func act(action, id string) args { return args{"action": action, "runId": id} }

func hasTool(c *harness.Client, name string) bool { return slices.Contains(c.ToolNames(), name) }

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; write it with -update", err)
	}
	equal(t, name+" is public API; if the change is meant, run with -update", got, string(want))
}
