package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	agentfactory "github.com/agent-factory-mcp/agent-factory-mcp"
)

func TestSchemaMatchesStructs(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	compiler.ExtractAnnotations = true
	if err := compiler.AddResource("schema.json", strings.NewReader(agentfactory.Schema())); err != nil {
		t.Fatal(err)
	}
	top := compiler.MustCompile("schema.json").Properties
	same(t, sortedKeys(top), []string{"$schema", "agentDirs", "knowledge", "limits", "prices", "security", "teams", "tools", "version"})
	entry, knowledge := itemSchema(top["tools"]), top["knowledge"]
	source := itemSchema(knowledge.Properties["sources"])
	readFromNodes := map[*jsonschema.Schema][]string{
		knowledge: {"sources"},
		entry:     append(slices.DeleteFunc(sortedKeys(entry.Properties), func(key string) bool { return variantReader(key) == nil }), "mcpConfig", "sandbox"),
	}
	for schema, value := range map[*jsonschema.Schema]any{
		entry: writtenEntry{}, entry.Properties["context"]: Context{}, top["security"]: writtenSecurity{}, top["limits"]: writtenLimits{},
		knowledge: writtenKnowledge{}, source: Source{}, source.Properties["fields"]: Fields{},
		knowledge.Properties["embeddings"]: Embeddings{}, knowledge.Properties["qdrant"]: Qdrant{},
	} {
		read := readFromNodes[schema]
		for field := range reflect.TypeOf(value).Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			read = append(read, key)
		}
		for key, property := range schema.Properties {
			if property.Description == "" {
				t.Errorf("%s has no description", property.Location)
			}
			if strings.HasSuffix(property.Description, "and ignored.") {
				read = append(read, key)
			}
		}
		slices.Sort(read)
		same(t, read, sortedKeys(schema.Properties))
	}
}

func TestExamples(t *testing.T) {
	cfg, err := Load(t.TempDir(), "../../ai-tools.json.example")
	same(t, err, nil)
	agents, problems := new(Config).LoadAgents("../../examples/agents", t.TempDir(), "claude")
	var names []string
	for _, e := range append(cfg.Tools, agents...) {
		names, problems = append(names, e.ToolName()), append(problems, e.Problems...)
	}
	same(t, append(problems, cfg.Problems...), nil)
	same(t, names, []string{"code-reviewer", "doc-writer", "implement", "devops_engineer", "local_summarizer", "code_reviewer"})
}

// In the manual, a jsonc block is a config and a markdown block with front matter is an agent.
func TestExamplesInDocs(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	readme, _ := filepath.Glob("../../README.md")
	fence, loaded := regexp.MustCompile("(?ms)^```(jsonc|markdown)\r?\n(.*?)^```"), 0
	for _, page := range append(pages, readme...) {
		text, err := os.ReadFile(page)
		same(t, err, nil)
		for _, block := range fence.FindAllStringSubmatch(string(text), -1) {
			var entries []Entry
			var problems []Problem
			if block[1] == "jsonc" {
				cfg := load(t, t.TempDir(), block[2])
				entries, problems = cfg.Tools, cfg.Problems
			} else if strings.HasPrefix(block[2], "---") {
				entries = []Entry{loadAgent(t, block[2])}
			}
			for _, e := range entries {
				problems = append(problems, e.Problems...)
				loaded++
			}
			for _, p := range problems {
				if !strings.Contains(p.Message, "does not exist") {
					t.Errorf("%s: %s, in\n%s", page, p.Message, block[2])
				}
			}
		}
	}
	if loaded == 0 {
		t.Error("the manual has no examples")
	}
}
