package jobs_test

import (
	"compress/gzip"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// testdata/format-1 holds a state store that the first release wrote for a project at this path,
// and what that release printed from it.
const fixtureProject = "/tmp/fixture/project"

// openFixture gives p the store, as if the release had just written it for p.
func openFixture(t *testing.T, p *harness.Project) {
	t.Helper()
	packed, err := os.Open("testdata/format-1/state.db.gz")
	if err != nil {
		t.Fatal(err)
	}
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		t.Fatal(err)
	}
	data, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	p.WriteFile(statePath(p), string(data))
	execute(t, p, `UPDATE runs SET project = ?1, started_at = ?3;
		UPDATE conversations SET project = ?1, state = replace(state, ?2, ?1), updated_at = ?3;
		UPDATE knowledge_writes SET project = ?1, at = ?3;
		UPDATE knowledge_facts SET project = ?1`, p.Root, fixtureProject, time.Now().UnixMilli())
}

func TestAStateFolderOfTheFirstReleaseOpensWhole(t *testing.T) {
	p := harness.Parallel(t)
	openFixture(t, p)
	fake, claude := p.Fake("fake", fakecli.Behaviour{Stdout: "Yes."}), p.Fake("claude", fakecli.Streaming("Yes."))
	p.Config(`{"tools": [{"alias": "helper", "command": "fake", "providerType": "custom"}, {"alias": "coder", "command": "claude", "warm": false}],
		"knowledge": {"sources": [{"name": "notes", "type": "obsidian", "path": "vault"}]}}`)
	p.WriteFile("vault/Plan.md", "First draft\nSecond draft")

	for file, command := range map[string][]string{"runs": {"runs", "--json"}, "totals": {"runs", "--totals", "--json"}, "facts": {"kg", "export"}} {
		printed, err := os.ReadFile("testdata/format-1/" + file + ".json")
		if err != nil {
			t.Fatal(err)
		}
		harness.Equal(t, file, p.Run(command...).OK(t).Stdout, string(printed))
	}

	s := p.Serve()
	long := wholeAnswer(t, s, s.Call("job", args{"runId": "run-rxnoexkprk"}))
	harness.Equal(t, "the lines of a long answer", strings.Count(long, "\n")+1, 48_000)
	harness.Equal(t, "a killed run's output", s.Call("job", args{"runId": "run-yx6nmspza7"}).Answer, "So far.\n")
	harness.Equal(t, "a team's members", len(s.Call("job", args{"runId": "run-ijvxgugzgh"}).Results), 2)

	s.Call("helper", args{"prompt": "Which fruit?", "sessionId": "session-zcvhg3btlr"}).OK(t)
	harness.Contains(t, fake.Last().Stdin, "Remember the apricot", "Noted.")
	s.Call("coder", args{"prompt": "More", "sessionId": "session-cnw6n2xh3y"}).OK(t)
	harness.Equal(t, "the CLI's own conversation", claude.Last().Flag("--resume"), "native-1")

	p.Run("kb", "undo", "w_4ehyiwi4bc").OK(t)
	harness.Equal(t, "the note", p.ReadFile("vault/Plan.md"), "First draft\n")
}

func TestRunsAndJobShowWhatAnAgentDidWhileItWorks(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.Fake("claude", fakecli.Behaviour{Hold: true, Stdout: claudeResult("Done."), Partial: `{"type":"assistant","message":{"content":[` +
		`{"type":"tool_use","id":"1","name":"Read","input":{"file_path":"a.txt"}},{"type":"tool_use","id":"2","name":"Bash","input":{"command":"make"}}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":"the text of a.txt"}]}}
`})
	p.Entries(`{"alias": "helper", "command": "claude", "access": "full", "warm": false}`)
	s := p.Serve()
	started := s.Call("helper", args{"prompt": "Hi", "background": true})
	for _, reader := range []*harness.Server{s, p.Serve()} {
		harness.Eventually(t, "status shows the steps", func() bool {
			status := reader.Call("job", args{"action": "status", "runId": started.RunID})
			return status.Status == "running" && strings.Contains(status.Text, "Read a.txt\nBash make")
		})
	}
	harness.Eventually(t, "runs shows the outcomes", func() bool { return strings.Contains(p.Run("runs", started.RunID).Stdout, "Read a.txt [ok]") })

	fake.Release()
	s.Finish(started).OK(t)
	harness.Contains(t, p.Run("runs", started.RunID).Stdout, "Read a.txt [ok]", "Bash make", "Done.")
	harness.Contains(t, p.Run("runs", started.RunID, "--json").Stdout, `"output": "the text of a.txt"`)
}
