//go:build real

package knowledge_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/graph"
)

const awkward = "it's \"二\" \\ <b>\r\n\ttabbed'; // 🎉"

func TestTaskmasterReadsWhatWeWrote(t *testing.T) {
	p := harness.New(t)
	p.Use("node", "task-master")
	p.Env["TASKMASTER_SKIP_AUTO_UPDATE"] = "1"
	p.WriteFile(".taskmaster/config.json", `{"global": {"anonymousTelemetry": false}}`)
	p.WriteFile(".taskmaster/tasks/tasks.json", `{"master": {"tasks": []}}`)
	p.Config(`{"knowledge": {"sources": [{"name": "tm", "type": "taskmaster", "path": "."}]}}`)
	p.Run("kb", "create", "First").OK(t)
	p.Run("kb", "create", "Second", "--content", awkward).OK(t)
	p.Run("kb", "update", "tm:master:2", "--status", "in-progress").OK(t)
	p.Exec("", "task-master", "set-status", "--id=1", "--status=done").OK(t)
	harness.Contains(t, p.Run("kb", "find", "first").OK(t).Stdout, "First (done)")
	p.Run("kb", "undo").OK(t)
	// What task-master rewrote of its own accord does not stand in the way of removing the task.
	p.Run("kb", "undo", "--dry-run").OK(t)
	p.Run("kb", "create", "Third").OK(t)

	type task struct{ Title, Details, Status string }
	var listed struct{ Tasks []task }
	out := p.Exec("", "task-master", "list", "--json").OK(t)
	// A notice about telemetry comes ahead of the JSON.
	out.Stdout = out.Stdout[max(strings.Index(out.Stdout, "{"), 0):]
	out.Decode(t, &listed)
	if want := []task{{"First", "", "done"}, {"Second", awkward, "pending"}, {"Third", "", "pending"}}; !slices.Equal(listed.Tasks, want) {
		t.Errorf("task-master lists %q, want %q", listed.Tasks, want)
	}
}

func TestBeadsReadsWhatWeWrote(t *testing.T) {
	p := harness.New(t)
	p.Use("bd")
	p.Exec("", "bd", "--no-daemon", "init", "--quiet", "--prefix", "t").OK(t)
	p.Config(`{"knowledge": {"sources": [{"name": "bd", "type": "beads", "path": "."}]}}`)
	type issue struct {
		Title, Description, Status string
		Labels                     []string
	}
	lists := func(want ...issue) {
		t.Helper()
		var got []issue
		p.Exec("", "bd", "--no-daemon", "list", "--json").OK(t).Decode(t, &got)
		if !slices.EqualFunc(got, want, func(a, b issue) bool {
			return a.Title == b.Title && a.Description == b.Description && a.Status == b.Status && slices.Equal(a.Labels, b.Labels)
		}) {
			t.Errorf("bd lists %q, want %q", got, want)
		}
	}
	made := run[knowledge.Written](t, p, "kb", "create", "First", "--content", awkward, "--tags", `a,b"c`)
	p.Run("kb", "update", made.ID, "--status", "done", "--tags", "a,d", "--append", "More.").OK(t)
	lists(issue{"First", awkward + "\nMore.", "closed", []string{"a", "d"}})
	p.Run("kb", "undo").OK(t)
	lists(issue{"First", awkward, "open", []string{"a", `b"c`}})
	p.Run("kb", "undo").OK(t)
	lists()
}

func TestUndoSparesWhatWasAddedThroughBD(t *testing.T) {
	p := harness.New(t)
	p.Use("bd")
	bd := func(args ...string) { p.Exec("", "bd", append([]string{"--no-daemon"}, args...)...).OK(t) }
	bd("init", "--quiet", "--prefix", "t")
	p.Config(`{"knowledge": {"sources": [{"name": "bd", "type": "beads", "path": "."}]}}`)
	s := p.Serve()
	for _, edit := range []string{"comments add ID mine", "update ID --priority 0", "update ID --external-ref gh-7"} {
		made := call[knowledge.Written](t, s, "create_task", harness.Args{"title": edit})
		bd(strings.Fields(strings.Replace(edit, "ID", strings.TrimPrefix(made.ID, "bd:"), 1))...)
		s.Call("undo_write", nil).Fails(t, "changed since")
		s.Call("get_task", harness.Args{"taskId": made.ID}).OK(t)
	}
}

const loadTwice = `
const {Database, Connection} = require(process.argv[1]);
const script = require("fs").readFileSync(0, "utf8");
(async () => {
	const connection = new Connection(new Database(":memory:", 64 << 20, true, false, 1 << 30));
	await connection.query(script);
	await connection.query(script);
	const result = await connection.query("MATCH (s:Entity)-[f:FACT]->(o:Entity) " +
		"RETURN s.name AS subject, o.name AS object, f.status AS status, f.validFrom AS validFrom ORDER BY validFrom");
	console.log(JSON.stringify(await result.getAll()));
})()`

func TestLadybugLoadsTheExportTwice(t *testing.T) {
	p := withVault(t)
	p.Use("node")
	first := run[graph.Fact](t, p, "kg", "propose", "billing", "is owned by", awkward, "--valid-at", "2020-01-01T02:00:00+02:00")
	p.Run("kg", "ratify", first.ID).OK(t)
	second := run[graph.Fact](t, p, "kg", "propose", "Billing", "is owned by", "growth", "--valid-at", "2021-01-01", "--supersedes", first.ID)
	p.Run("kg", "ratify", second.ID).OK(t)

	module := filepath.Join(harness.ToolsDir(t), "node_modules", "@ladybugdb", "core")
	type edge struct{ Subject, Object, Status, ValidFrom string }
	var edges []edge
	out := p.Exec(p.Run("kg", "export", "--cypher").OK(t).Stdout, "node", "-e", loadTwice, module).OK(t)
	want := []edge{{"billing", awkward, "superseded", "2020-01-01T00:00:00.000Z"}, {"billing", "growth", "ratified", "2021-01-01T00:00:00.000Z"}}
	if err := json.Unmarshal([]byte(out.Stdout), &edges); err != nil || !slices.Equal(edges, want) {
		t.Errorf("LadybugDB has %q, %v; want %q", edges, err, want)
	}
}
