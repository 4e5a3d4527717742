package knowledge_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/graph"
)

func run[T any](t *testing.T, p *harness.Project, args ...string) (out T) {
	t.Helper()
	p.Run(append(args, "--json")...).OK(t).Decode(t, &out)
	return out
}

func TestKB(t *testing.T) {
	p := withVault(t)
	harness.Contains(t, p.Run("kb", "sources").OK(t).Stdout, "notes  obsidian  writable  4")
	harness.Contains(t, p.Run("kb", "find", "signing", "key", "--min-sources", "2", "--explain").OK(t).Stdout, "1. Rotate the signing key", "+ title #1")
	p.RunInput("zookeeper \x1b[2J\n", "kb", "create", "Plan: B", "--content", "-", "--tags", "a,b", "--due", "2030-01-02").OK(t)
	if got, want := p.ReadFile("vault/Plan B.md"), "---\ntitle: \"Plan: B\"\ndue: 2030-01-02\ntags: [a, b]\n---\nzookeeper \x1b[2J\n"; got != want {
		t.Errorf("created %q, want %q", got, want)
	}
	if shown := p.Run("kb", "get", "notes:Plan B").OK(t).Stdout; !strings.Contains(shown, "zookeeper") || strings.Contains(shown, "\x1b") {
		t.Errorf("kb get printed %q", shown)
	}
	p.Run("kb", "update", "notes:Plan B", "--tags=", "--due=", "--status", "done", "--content=").OK(t)
	if task := run[knowledge.Task](t, p, "kb", "get", "notes:Plan B"); len(task.Tags) > 0 || task.DueDate+task.Content != "" || task.Status != "done" {
		t.Errorf("after the update: %+v", task)
	}
	harness.Contains(t, p.Run("kb", "undo", "--dry-run").OK(t).Stdout, "Nothing was changed")
	harness.Contains(t, p.Run("kb", "log").OK(t).Stdout, "update  done   notes:Plan B")

	indexes, _ := filepath.Glob(filepath.Join(p.Cache, "*", "knowledge", "index-*.db"))
	otherFormat := indexes[0][:strings.LastIndex(indexes[0], "-")] + "-00000000.db"
	if err := os.WriteFile(otherFormat, []byte("zookeeper"), 0o600); err != nil {
		t.Fatal(err)
	}
	p.Run("kb", "clear", "--undo-log").OK(t)
	for _, dir := range []string{p.Cache, p.State} {
		err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("zookeep")) || bytes.Contains(data, []byte("pipelin")) {
				t.Errorf("%s still holds a note's text", path)
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestMissingVaultFailsFindAndDoctor(t *testing.T) {
	p := withVault(t)
	p.Config(`{"knowledge": {"sources": [{"name": "notes", "type": "obsidian", "path": "valut"}]}}`)
	for _, args := range [][]string{{"kb", "find", "key"}, {"doctor"}} {
		out := p.Run(args...)
		harness.Contains(t, out.Stdout+out.Stderr, "source notes", "valut does not exist")
		if out.Code == 0 {
			t.Errorf("%v succeeded", args)
		}
	}
}

func TestOnlyAPersonRatifies(t *testing.T) {
	p := withVault(t)
	cli := p.Fake("some-agent", fakecli.Behaviour{Stdout: "done"})
	p.Config(`{"knowledge": {"sources": [` + notesSource + `]}, "tools": [{"command": "some-agent", "providerType": "custom", "alias": "agent"}]}`)
	s := p.Serve()
	first := call[graph.Fact](t, s, "kg_propose", harness.Args{"subject": "billing", "predicate": "is owned by", "object": "payments", "validAt": "2020-01-01", "source": rollbackID})
	harness.Contains(t, s.Call("kg_ask", harness.Args{"query": "billing"}).OK(t).Text, "No ratified fact")

	s.Ask("agent", "hello")
	persons := p.Env
	p.Env = cli.Last().Env
	for _, verb := range []string{"ratify", "reject", "retract"} {
		harness.Contains(t, p.Run("kg", verb, first.ID).Stderr, "only a person may "+verb)
	}
	p.Env = persons

	harness.Contains(t, p.Run("kg", "pending").OK(t).Stdout, first.ID, "payments", "mcp:")
	p.Run("kg", "ratify", first.ID).OK(t)
	second := run[graph.Fact](t, p, "kg", "propose", "billing", "is owned by", "growth", "--supersedes", first.ID)
	p.Run("kg", "ratify", second.ID).OK(t)
	harness.Contains(t, s.Call("kg_ask", harness.Args{"query": "who owns billing"}).OK(t).Text, "growth")
	harness.Contains(t, s.Call("kg_ask", harness.Args{"query": "who owns billing", "asOf": "2021-01-01"}).OK(t).Text, "payments", rollbackID)
	p.Run("kg", "retract", second.ID, "--reason", "sold").OK(t)
	harness.Contains(t, p.Run("kg", "ask", "billing").OK(t).Stdout, "No facts")
	harness.Contains(t, p.Run("kg", "history", "billing").OK(t).Stdout, "superseded", "retracted")
	if export := run[graph.Export](t, p, "kg", "export"); len(export.Facts) != 2 || export.Facts[0].Provenance.Source != rollbackID {
		t.Errorf("exported %+v", export)
	}
}

func TestAKillDuringAWriteLosesNothing(t *testing.T) {
	p := withVault(t)
	original := strings.Repeat("An old line.\r\n", 30_000)
	for name, reached := range map[string]func(dir string) bool{
		"writing": func(dir string) bool {
			entries, _ := os.ReadDir(dir)
			return len(entries) > 1
		},
		"written": func(string) bool { return false },
	} {
		file := p.WriteFile("vault/"+name+"/big.md", original)
		writer := p.Start("kb", "update", "notes:"+name+"/big", "--append", "New.")
		for deadline := time.Now().Add(harness.Patience); time.Now().Before(deadline) && !reached(filepath.Dir(file)); time.Sleep(100 * time.Microsecond) {
			if info, err := os.Stat(file); err != nil || info.Size() != int64(len(original)) {
				break
			}
		}
		writer.Signal(os.Kill)
		writer.Wait()
		if got := p.ReadFile(file); got != original && got != original+"New." {
			t.Fatalf("killed when %s, the note has %d bytes", name, len(got))
		}
		p.Run("kb", "undo").OK(t)
		if p.ReadFile(file) != original {
			t.Errorf("killed when %s, undo did not restore the note", name)
		}
	}
}
