package knowledge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
)

func withFiles(t *testing.T, kind, path string, files map[string]string) *harness.Project {
	t.Parallel()
	p := harness.New(t)
	for name, content := range files {
		p.WriteFile(name, content)
	}
	p.Config(fmt.Sprintf(`{"knowledge": {"sources": [{"name": "s", "type": %q, "path": %q}]}}`, kind, path))
	return p
}

func wantFound(t *testing.T, p *harness.Project, args string, want ...string) {
	t.Helper()
	var got []string
	for _, hit := range run[knowledge.Result](t, p, strings.Fields("kb find -n 50 "+args)...).Hits {
		got = append(got, strings.TrimPrefix(hit.ID, "s:"))
	}
	if !slices.Equal(got, want) {
		t.Errorf("find %s gave %q, want %q", args, got, want)
	}
}

func TestTagsAndLinksAreObsidians(t *testing.T) {
	p := withFiles(t, "obsidian", "My vault/work", map[string]string{
		"My vault/.obsidian/app.json": "{}",
		"My vault/work/a.md": "---\ntags: [new]\ntag: old\n---\n````md\n```c\n#include <x>\n```\n````\n\n    #define X\n\n" +
			"> ```\n> #pragma\n> ```\n\n``a ` #code`` <i style=\"color: #fff\">x</i> \\#no a#b [l](#top) **#bold** #snake_case\n",
	})
	task := run[knowledge.Task](t, p, "kb", "get", "s:a")
	if want := []string{"new", "bold", "snake_case"}; !slices.Equal(task.Tags, want) || task.URL != "obsidian://open?vault=My%20vault&file=work%2Fa" {
		t.Errorf("the tags are %q and the link is %s", task.Tags, task.URL)
	}
	for _, args := range [][]string{{"update", "s:a", "--tags", "needs review"}, {"create", "b", "--tags", "2026"}} {
		harness.Contains(t, p.Run(append([]string{"kb"}, args...)...).Stderr, "is no tag in Obsidian")
	}
	p.Run("kb", "update", "s:a", "--tags", "area/y2026").OK(t)
	harness.Contains(t, p.ReadFile("My vault/work/a.md"), "tags: [area/y2026]\ntag: old\n")
}

func TestExcludedNotesAreLeftOut(t *testing.T) {
	files := map[string]string{
		"v/.obsidian/app.json":  `{"userIgnoreFilters": ["work/Private/", "/\\.draft\\.md$/"]}`,
		"v/work/.gitignore":     "\ufeff# mine\r\n/top.md \r\nbuild/\r\nlogs/**\r\n!logs/keep.md\r\n*.tmp.md\r\n",
		"v/work/sub/.gitignore": "!b.tmp.md\nc.md",
	}
	for name := range strings.FieldsSeq("private/a x.draft top sub/top sub/build/a logs/a logs/keep a.tmp sub/b.tmp sub/c c") {
		files["v/work/"+name+".md"] = "---\ntitle: Note\n---\nzeppelin"
	}
	p := withFiles(t, "obsidian", "v/work", files)
	wantFound(t, p, "zeppelin", "c", "logs/keep", "sub/b.tmp", "sub/top")
	p.WriteFile("v/work/.gitignore", "*\n!c.md")
	wantFound(t, p, "zeppelin", "c")
}

func TestAnAliasCountsAsATitle(t *testing.T) {
	p := withFiles(t, "obsidian", "v", map[string]string{
		"v/Kubernetes.md": "---\naliases: [K8s, the cluster]\n---\n" + strings.Repeat("It schedules containers. ", 50),
		"v/k8s outage.md": "k8s was down, and k8s came back.",
	})
	wantFound(t, p, "k8s", "Kubernetes", "k8s outage")
}

const board = `{"next": {"tasks": []}, "other": {"tasks": []}, "master": {"tasks": [
	{"id": 1, "title": "Ship", "status": "blocked", "tags": ["backend"], "subtasks": [
		{"id": 1, "title": "Build", "status": "done"}, {"id": 2, "title": "Test", "status": "pending"}]},
	{"id": 2, "title": "Test more", "status": "cancelled"}, {"id": 3, "title": "Tell", "status": "in-progress"}]}}`

func TestTaskmastersOwnRules(t *testing.T) {
	const file = ".taskmaster/tasks/tasks.json"
	p := withFiles(t, "taskmaster", ".", map[string]string{file: board, ".taskmaster/config.json": `{"global": {"defaultTag": "next"}}`})
	wantFound(t, p, "backend", "master:1")
	p.Run("kb", "update", "s:master:1.2", "--status", "done").OK(t)
	harness.Contains(t, p.ReadFile(file), `"Ship", "status": "done"`)
	p.Run("kb", "undo").OK(t)
	if got := p.ReadFile(file); got != board {
		t.Errorf("after the undo: %s", got)
	}
	harness.Contains(t, p.Run("kb", "create", "New").OK(t).Stdout, "s:next:1")
	p.Env["TASKMASTER_TAG"] = "other"
	harness.Contains(t, p.Run("kb", "create", "New").OK(t).Stdout, "s:other:1")
}

func TestFindByStatus(t *testing.T) {
	p := withFiles(t, "taskmaster", ".", map[string]string{"tasks.json": board})
	wantFound(t, p, "--status open", "master:1", "master:3", "master:1.2")
	wantFound(t, p, "--status done test", "master:2")
	wantFound(t, p, "--status In_Progress", "master:3")
	harness.Contains(t, p.Run("kb", "find", "--status", "blokced").OK(t).Stderr, "no item has the status", `"blocked"`)
	if r := call[knowledge.Result](t, p.Serve(), "find", harness.Args{"status": "open", "limit": 2}); len(r.Hits) != 2 || len(r.Warnings) != 1 {
		t.Errorf("found %+v, want two hits and word of more", r)
	}
}

func TestTheLogSaysWhoWrote(t *testing.T) {
	p := withVault(t)
	p.Run("kb", "create", "Mine").OK(t)
	p.Serve().Call("update_task", harness.Args{"taskId": "notes:Mine", "append": "Theirs."}).OK(t)
	log := run[[]struct{ By string }](t, p, "kb", "log")
	if !strings.HasPrefix(log[0].By, "mcp:") || !strings.HasPrefix(log[1].By, "user") {
		t.Errorf("the log has %+v", log)
	}
	harness.Contains(t, p.Run("kb", "log").OK(t).Stdout, log[0].By)
}

func TestABriefCoversTheRequestBesideALogAndIsNamed(t *testing.T) {
	p := withVault(t)
	var log string
	for i := range 70 {
		log += fmt.Sprint("trace", i, " ")
	}
	for i := range 6 {
		p.WriteFile(fmt.Sprintf("vault/log %d.md", i), log)
	}
	cli := p.Fake("some-agent", fakecli.Behaviour{Stdout: "done"})
	p.Config(`{"knowledge": {"sources": [` + notesSource + `]},
		"tools": [{"command": "some-agent", "providerType": "custom", "alias": "briefed", "context": true}]}`)
	s := p.Serve()
	const ask = "How do I roll back a release"
	for _, prompt := range []string{log + ask + "?", log + "\n" + ask + "?\n" + log, ask + ":\n" + log, log + "\n\n" + ask} {
		result := s.Ask("briefed", prompt)
		harness.Contains(t, cli.Last().Stdin, "["+rollbackID+"]", "[notes:log 0]")
		harness.Contains(t, strings.Join(result.Notes, "\n"), "Briefed from: ", rollbackID)
	}
}
