//go:build real

package realcli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

func TestOneACPEntryDrivesCopilotAndCline(t *testing.T) {
	for _, c := range only("copilot", "cline") {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, true)
			// Over ACP, cline takes a service other than its own only from these.
			r.Env["CLINE_API_KEY"], r.Env["CLINE_PROVIDER"] = "dummy", "openai-compatible"
			r.serve(map[string]harness.Args{
				"helper": {"providerType": "acp", "args": []string{"--acp"}, "access": "edit", "systemPrompt": answerPersona},
			})

			writes := r.writes
			if c.name == "cline" { // there it picks an OpenAI model, which it gives this tool
				writes = func(path string) string {
					return mockmodel.Call("apply_patch", harness.Args{"input": "*** Begin Patch\n*** Add File: " + path + "\n+written\n*** End Patch"})
				}
			}
			prompt := "try helper" + writes(r.Path("task-agents/new.md")) + writes(r.Path("helper.written")) + r.runs("touch helper.ran")

			first := r.call("helper", harness.Args{"prompt": prompt}).OK(t)
			r.restart()
			r.resume("helper", first, "and then").OK(t)
			r.server.Stop()

			r.files(map[string]bool{"helper.written": true, "helper.ran": false, "task-agents/new.md": false})
			harness.Contains(t, deniedText(first), `"access": "full"`)
			harness.Contains(t, r.mock.Last(t, "and then").User, answerPersona, "try helper")
			r.awaitNoProcess()
		})
	}
}

// TestInferenceUnderAnotherName gives the results that docs/providers.md reports.
func TestInferenceUnderAnotherName(t *testing.T) {
	if os.Getenv("AGENT_FACTORY_TEST_INFERENCE") == "" {
		t.Skip("set AGENT_FACTORY_TEST_INFERENCE=1 to start every CLI for its help and for a turn")
	}
	answers := map[string]bool{"claude": true, "qwen": true, "copilot": true, "pi": true, "cline": true, "aider": true}
	for _, c := range allCLIs() {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, false)
			r.Git("init")
			if err := os.Symlink(harness.Tool(t, c.name), filepath.Join(r.Bin, "stranger")); err != nil {
				t.Fatal(err)
			}
			r.serve(map[string]harness.Args{"quill": {"command": "stranger", "systemPrompt": "You are Quill.", "timeout": "60s"}})

			result, err := r.server.Try(t.Context(), "quill", harness.Args{"prompt": "Who are you?"})
			if err == nil {
				result = r.server.Finish(result)
			}

			asked := r.mock.Matching("Who are you?")
			answered := result.Status == "done" && strings.Contains(result.Answer, mockmodel.DefaultAnswer)
			answered = answered && len(asked) > 0 && strings.Contains(string(asked[len(asked)-1].Body), "You are Quill.")
			t.Logf("%v: %.300q", err, result.Text)
			if answered != answers[c.name] {
				t.Errorf("it answers in its persona: %v", answered)
			}
		})
	}
}
