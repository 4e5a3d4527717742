package knowledge_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
)

func wantFile(t *testing.T, p *harness.Project, name, want string) {
	t.Helper()
	if got := p.ReadFile(name); got != want {
		t.Errorf("%s has %d bytes, want %d:\ngot  %.300q\nwant %.300q", name, len(got), len(want), got, want)
	}
}

func TestAPageIsNotWrittenBackAsTheWhole(t *testing.T) {
	for name, c := range map[string]struct {
		lines int
		line  string
	}{
		"many pages":      {4000, "Line %s of a long note.\n"},
		"just over one":   {1150, "Line %s of a long note.\n"},
		"identical lines": {4000, "The same line, again.%.0s\n"},
	} {
		t.Run(name, func(t *testing.T) {
			p := withVault(t)
			var note strings.Builder
			for i := range c.lines {
				fmt.Fprintf(&note, c.line, fmt.Sprint(i))
			}
			p.WriteFile("vault/long.md", note.String())
			s := p.Serve()
			var page knowledge.Task
			for offset, more := 0, true; more; {
				result := s.Call("get_task", harness.Args{"taskId": "notes:long", "offset": offset}).OK(t)
				result.Decode(t, &page)
				for _, hash := range []string{page.Hash, ""} {
					s.Call("update_task", harness.Args{"taskId": "notes:long", "content": "Edited.\n" + page.Content, "ifMatch": hash}).Fails(t, "pages")
				}
				offset, more = result.NextOffset, result.NextOffset > 0
			}
			s.Call("update_task", harness.Args{"taskId": "notes:long", "content": strings.ToUpper(page.Content), "ifMatch": page.Hash}).Fails(t, "pages")
			wantFile(t, p, "vault/long.md", note.String())

			whole := "Edited.\n" + note.String()[100:]
			s.Call("update_task", harness.Args{"taskId": "notes:long", "content": whole, "ifMatch": page.Hash}).OK(t)
			wantFile(t, p, "vault/long.md", whole)
			s.Call("update_task", harness.Args{"taskId": "notes:long", "content": "A fresh start."}).OK(t)
		})
	}
}

func TestAnAppendWaitsForAnEditorsSave(t *testing.T) {
	const saved = "One.\nTwo.\n"
	for name, written := range map[string]int{"emptied": 0, "half written": 5} {
		t.Run(name, func(t *testing.T) {
			if written > 0 && runtime.GOOS != "linux" {
				t.Skip("only Linux tells that a file is open for writing")
			}
			p := withVault(t)
			s := p.Serve()
			editor, err := os.Create(p.Path("vault/log.md"))
			if err != nil {
				t.Fatal(err)
			}
			_, _ = editor.WriteString(saved[:written])
			var saving sync.WaitGroup
			saving.Go(func() {
				time.Sleep(500 * time.Millisecond)
				_, _ = editor.WriteString(saved[written:])
				_ = editor.Close()
			})
			s.Call("update_task", harness.Args{"taskId": "notes:log", "append": "Three.\n"}).OK(t)
			saving.Wait()
			wantFile(t, p, "vault/log.md", saved+"Three.\n")
			s.Call("undo_write", nil).OK(t)
			wantFile(t, p, "vault/log.md", saved)
		})
	}
}

func TestServersWithTheirOwnStateLoseNoWrite(t *testing.T) {
	p := withVault(t)
	p.WriteFile("vault/log.md", "Log:\n")
	var servers []*harness.Server
	for n := range 3 {
		p.Env["XDG_STATE_HOME"] = filepath.Join(p.Home, fmt.Sprint("state", n))
		servers = append(servers, p.Serve())
	}
	const each = 40
	var writers sync.WaitGroup
	for n, s := range servers {
		writers.Go(func() {
			for i := range each {
				if r, err := s.Try(t.Context(), "update_task", harness.Args{"taskId": "notes:log", "append": fmt.Sprintf("entry %d %d\n", n, i)}); err != nil || r.IsError {
					t.Errorf("append: %v, %s", err, r.Text)
				}
			}
		})
	}
	writers.Wait()
	if got := strings.Count(p.ReadFile("vault/log.md"), "entry"); got != each*len(servers) {
		t.Errorf("the note has %d of %d lines", got, each*len(servers))
	}
}

func withTasks(t *testing.T, tasks string) *harness.Project {
	t.Helper()
	t.Parallel()
	p := harness.New(t)
	p.WriteFile("tasks.json", `{"master": {"tasks": [`+tasks+`]}}`)
	p.Config(`{"knowledge": {"sources": [{"name": "tm", "type": "taskmaster", "path": "."}]}}`)
	return p
}

func TestUndoSparesATaskThatAPersonAddedTo(t *testing.T) {
	p := withTasks(t, "")
	s := p.Serve()
	s.Call("create_task", harness.Args{"title": "Ship"}).OK(t)
	created := p.ReadFile("tasks.json")
	add := func(member string) {
		p.WriteFile("tasks.json", strings.Replace(created, `"title"`, member+`, "title"`, 1))
	}
	for _, member := range []string{`"assignee": "ops"`, `"metadata": {"ticket": 7}`, `"complexity": 0`} {
		add(member)
		s.Call("undo_write", harness.Args{"dryRun": true}).Fails(t, "changed since")
		s.Call("undo_write", nil).Fails(t, "changed since")
		harness.Contains(t, p.ReadFile("tasks.json"), member)
	}
	add(`"updatedAt": "2030-01-01T00:00:00Z", "tags": [ ]`)
	s.Call("undo_write", nil).OK(t)
}

func TestTasksThatShareAnIDAreFoundButNotWritten(t *testing.T) {
	p := withTasks(t, `{"id": 4, "title": "Parent", "subtasks": [{"id": 2, "title": "Parse yaks"}, {"id": "2", "title": "Shave yaks"}]}`)
	s, before := p.Serve(), p.ReadFile("tasks.json")
	var titles []string
	for _, hit := range call[knowledge.Result](t, s, "find", harness.Args{"query": "yaks"}).Hits {
		titles = append(titles, call[knowledge.Task](t, s, "get_task", harness.Args{"taskId": hit.ID}).Title)
		s.Call("update_task", harness.Args{"taskId": hit.ID, "status": "done"}).Fails(t, "ambiguous", "tasks.json")
	}
	slices.Sort(titles)
	if want := []string{"Parse yaks", "Shave yaks"}; !slices.Equal(titles, want) {
		t.Errorf("found %q, want %q", titles, want)
	}
	wantFile(t, p, "tasks.json", before)
}

func TestUndoSparesABeadWhoseCommentsAreOnlyCounted(t *testing.T) {
	t.Parallel()
	p := harness.New(t)
	p.Config(`{"knowledge": {"sources": [{"name": "bd", "type": "beads", "path": "."}]}}`)
	bead := func(more string) string { return `[{"id": "t-1", "title": "Ship", "status": "open", ` + more + `}]` }
	bd := p.Fake("bd", fakecli.Behaviour{Stdout: bead(`"comment_count": 0`)})
	s := p.Serve()
	s.Call("create_task", harness.Args{"title": "Ship"}).OK(t)

	bd.Set(fakecli.Behaviour{Stdout: bead(`"comment_count": 1`), Rules: []fakecli.Rule{
		{If: "--include-comments", Then: fakecli.Behaviour{Stdout: bead(`"comment_count": 1, "comments": [{"text": "Wait for Monday."}]`)}},
	}})
	harness.Contains(t, s.Call("get_task", harness.Args{"taskId": "bd:t-1"}).OK(t).Text, "Wait for Monday.")
	s.Call("undo_write", nil).Fails(t, "changed since")

	bd.Set(fakecli.Behaviour{Stdout: bead(`"dependent_count": 2`), Rules: []fakecli.Rule{
		{If: "--include-comments", Then: fakecli.Behaviour{Stderr: "Error: unknown flag: --include-comments", Exit: 1}},
	}})
	harness.Contains(t, s.Call("get_task", harness.Args{"taskId": "bd:t-1"}).OK(t).Text, "Needed by: (2 not listed)")
	s.Call("undo_write", nil).Fails(t, "changed since")
	if slices.ContainsFunc(bd.Calls(), func(c fakecli.Call) bool { return c.Args[0] == "delete" }) {
		t.Error("bd was told to delete the issue")
	}
}

func TestANoteHasOneBlockOfFrontMatter(t *testing.T) {
	p := withVault(t)
	s := p.Serve()
	const content = "---\ntags: [a]\ndue: 2030-01-02\n---\nText\n"
	s.Call("create_task", harness.Args{"title": "New", "content": content, "tags": []string{"b"}}).OK(t)
	wantFile(t, p, "vault/New.md", "---\ntags: [a, b]\ndue: 2030-01-02\n---\nText\n")

	p.WriteFile("vault/old.md", "---\nowner: ops\ntags: [z]\n---\nOld\n")
	s.Call("update_task", harness.Args{"taskId": "notes:old", "content": content}).OK(t)
	wantFile(t, p, "vault/old.md", "---\nowner: ops\ntags: [a]\ndue: 2030-01-02\n---\nText\n")

	p.WriteFile("vault/json.md", "---\n{\n  \"title\": \"Plan\",\n  \"owner\": \"ops\"\n}\n---\nText\n")
	if task := call[knowledge.Task](t, s, "get_task", harness.Args{"taskId": "notes:json"}); task.Title != "Plan" || task.Content != "Text\n" {
		t.Errorf("read %+v", task)
	}
	s.Call("update_task", harness.Args{"taskId": "notes:json", "status": "done"}).OK(t)
	wantFile(t, p, "vault/json.md", "---\ntitle: \"Plan\"\nowner: \"ops\"\nstatus: done\n---\nText\n")
	harness.Contains(t, s.Call("update_task", harness.Args{"taskId": "notes:json", "status": "done"}).OK(t).Text, "nothing changed")
}
