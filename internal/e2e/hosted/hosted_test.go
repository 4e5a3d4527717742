package hosted

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/sources"
)

const vault = `{"name": "notes", "type": "obsidian", "path": "vault"}`

type found struct {
	Tasks []struct {
		ID, Title, URL string
		Sources        []string
	}
	Degraded bool
	Warnings []string
}

func (f found) ids() []string {
	var ids []string
	for _, task := range f.Tasks {
		ids = append(ids, task.ID)
	}
	return ids
}

func (f found) warnings() string { return strings.Join(f.Warnings, "\n") }

func search(t *testing.T, s *harness.Server, tool string, args harness.Args) (f found) {
	t.Helper()
	s.Call(tool, args).OK(t).Decode(t, &f)
	return f
}

// wantNoSecret checks the texts, and every file below the folders.
func wantNoSecret(t *testing.T, texts []string, folders ...string) {
	t.Helper()
	for _, folder := range folders {
		err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				texts = append(texts, path+": "+string(sources.Must(os.ReadFile(path))))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, text := range texts {
		if strings.Contains(text, "s3cret") {
			t.Errorf("a secret shows in %.300q", text)
		}
	}
}

func TestFindFusesAVaultAndGitHubAndNamesADeadSource(t *testing.T) {
	gh := sources.NewGitHub(t,
		sources.Seed{Title: "Typo in the footer"}, sources.Seed{Title: "Slow dashboard"},
		sources.Seed{Title: "Database failover hangs", Content: "The replica is never promoted."})
	gh.Add(&sources.Issue{Repo: sources.Repo, Title: "Outage review", Comments: []string{"It was the database failover again."}})
	dead := sources.NewNotion(t)
	dead.Intercept(func(sources.Request) (sources.Response, bool) {
		return sources.Response{Status: 503, Header: map[string][]string{"Retry-After": {"3600"}}}, true
	})
	p := harness.New(t)
	p.Env["GITHUB_TOKEN"] = sources.Token
	p.WriteFile("vault/Failover runbook.md", "Promote the database replica.")
	p.Config(fmt.Sprintf(`{"knowledge": {"sources": [%s,
		{"name": "gh", "type": "github", "repos": ["acme/api"], "baseUrl": %q, "token": "${GITHUB_TOKEN}"},
		{"name": "wiki", "type": "notion", "baseUrl": %q, "token": "${GITHUB_TOKEN}"}]}}`, vault, gh.URL, dead.Source.BaseURL))

	s := p.Serve("--log-level", "debug")
	var f found
	// On a busy machine GitHub's own search can miss its budget, which is reported too.
	harness.Eventually(t, "only the dead source is reported", func() bool {
		f = search(t, s, "find", harness.Args{"query": "database failover", "fresh": true})
		return !strings.Contains(f.warnings(), "source gh")
	})
	if want := []string{"gh:acme/api#3", "notes:Failover runbook", "gh:acme/api#4"}; !slices.Equal(f.ids(), want) || !f.Degraded {
		t.Fatalf("found %+v, want %q and degraded", f, want)
	}
	if top := f.Tasks[0]; top.URL != "https://github.com/acme/api/issues/3" || len(top.Sources) != 3 || !slices.Equal(f.Tasks[2].Sources, []string{"native"}) {
		t.Errorf("hits = %+v, want the first from three branches and the last from GitHub's search of comments", f.Tasks)
	}
	harness.Contains(t, f.warnings(), "source wiki", "503")

	s.Call("update_task", harness.Args{"taskId": "gh:acme/api#3", "append": "Fixed."}).Fails(t, "read-only")
	s.Call("get_task", harness.Args{"taskId": "gh:acme/payroll#1"}).Fails(t, "not found")
	if sent := slices.Concat(gh.Requests("PATCH"), gh.Requests("GET /repos/acme/payroll")); len(sent) > 0 {
		t.Errorf("GitHub got %s", sent[0].URL)
	}
	s.Stop()
	wantNoSecret(t, []string{s.Stderr(), f.warnings()}, p.Home)
}

func TestHostedWritesAndTheirUndo(t *testing.T) {
	gh := sources.NewGitHub(t, sources.Seed{Title: "Flaky deploy", Content: "Fails on Fridays.\r\n"})
	issue := gh.Issues[0]
	p := harness.New(t)
	p.Config(fmt.Sprintf(`{"knowledge": {"sources": [
		{"name": "gh", "type": "github", "repos": ["acme/api"], "baseUrl": %q, "token": %q, "readOnly": false}]}}`, gh.URL, sources.Token))
	s := p.Serve()
	wantIssue := func(want string) {
		t.Helper()
		gh.Do(func() {
			if got := fmt.Sprintf("%s %q %v", issue.State, issue.Body, issue.Labels); got != want {
				t.Errorf("the issue is %s, want %s", got, want)
			}
		})
	}

	var task struct{ Hash string }
	s.Call("get_task", harness.Args{"taskId": "gh:acme/api#1"}).OK(t).Decode(t, &task)
	update := harness.Args{"taskId": "gh:acme/api#1", "append": "A zeppelin did it.", "status": "done", "tags": []string{"ci"}, "ifMatch": task.Hash}
	s.Call("update_task", update).OK(t)
	wantIssue(`closed "Fails on Fridays.\r\nA zeppelin did it." [ci]`)
	s.Call("update_task", update).Fails(t, "ifMatch")
	if f := search(t, s, "find", harness.Args{"query": "zeppelin"}); !slices.Equal(f.ids(), []string{"gh:acme/api#1"}) {
		t.Errorf("found %+v", f)
	}

	gh.Do(func() { issue.Title = "Renamed by a person" })
	s.Call("undo_write", harness.Args{}).Fails(t, "has changed since")
	gh.Do(func() { issue.Title = "Flaky deploy" })
	p.Run("kb", "undo").OK(t)
	wantIssue(`open "Fails on Fridays.\r\n" []`)

	s.Call("create_task", harness.Args{"title": "Opened by mistake"}).OK(t)
	harness.Contains(t, s.Call("undo_write", harness.Args{}).OK(t).Text, "losed")
	gh.Do(func() { issue = gh.Issues[1] })
	wantIssue(`closed "" []`)

	gh.Intercept(func(r sources.Request) (sources.Response, bool) {
		return sources.Response{Status: 502}, r.Method == "POST"
	})
	s.Call("create_task", harness.Args{"title": "Lost reply"}).Fails(t, "source gh", "502", "may or may not")
	if posts := gh.Requests("POST"); len(posts) != 2 {
		t.Errorf("two creates made %d requests", len(posts))
	}
}

func TestAClosedIssuesReasonIsNotClaimedToChange(t *testing.T) {
	gh := sources.NewGitHub(t)
	gh.Add(&sources.Issue{Repo: sources.Repo, Title: "Old", State: "closed", StateReason: "completed"})
	p := harness.New(t)
	p.Config(fmt.Sprintf(`{"knowledge": {"sources": [
		{"name": "gh", "type": "github", "repos": ["acme/api"], "baseUrl": %q, "token": %q, "readOnly": false}]}}`, gh.URL, sources.Token))
	s := p.Serve()
	set := func(status string) harness.Result {
		return s.Call("update_task", harness.Args{"taskId": "gh:acme/api#1", "status": status})
	}
	set("not_planned").Fails(t, "set its status to open")
	if sent := gh.Requests("PATCH"); len(sent) > 0 {
		t.Errorf("GitHub got %s", sent[0].URL)
	}
	set("open").OK(t)
	harness.Contains(t, string(set("not_planned").OK(t).Structured), `"status":"not_planned"`)
	set("done").Fails(t, "set its status to open")
}

func TestUndoSparesATickTickTaskThatGainedAReminder(t *testing.T) {
	tick := sources.NewTickTick(t)
	p := harness.New(t)
	p.Config(fmt.Sprintf(`{"knowledge": {"sources": [
		{"name": "tt", "type": "ticktick", "baseUrl": %q, "token": %q, "readOnly": false}]}}`, tick.Source.BaseURL, sources.Token))
	s := p.Serve()
	s.Call("create_task", harness.Args{"title": "Call back"}).OK(t)
	tick.Do(func() { tick.Tasks[0].Reminders = []string{"TRIGGER:PT0S"} })
	s.Call("undo_write", nil).Fails(t, "changed since")
	tick.Do(func() { tick.Tasks[0].Reminders = nil })
	s.Call("undo_write", nil).OK(t)
}

func TestDenseRetrievalAndItsFailure(t *testing.T) {
	for _, down := range []string{"the embedder", "Qdrant"} {
		t.Run(down, func(t *testing.T) {
			embedder, qdrant := sources.NewEmbedder(t), sources.NewQdrant(t)
			failing, store := embedder.Server, ""
			if down == "Qdrant" {
				failing, store = qdrant.Server, fmt.Sprintf(`, "qdrant": {"url": %q, "token": %q}`, qdrant.URL, sources.Token)
			}
			p := harness.New(t)
			p.WriteFile("vault/Budget.md", "Agreed in March.")
			p.WriteFile("vault/Invoices.md", "Send them on Fridays.")
			p.WriteFile("vault/Passwords.md", "Use a manager.")
			p.Config(fmt.Sprintf(`{"knowledge": {"sources": [%s], "embeddings": {"model": "topics", "baseUrl": %q}%s}}`, vault, embedder.URL, store))

			s := p.Serve()
			healthy := func(tool string, args harness.Args) (f found) {
				harness.Eventually(t, "the dense branch answers in time", func() bool {
					f = search(t, s, tool, args)
					return !f.Degraded
				})
				return f
			}
			if f := healthy("similar", harness.Args{"taskId": "notes:Budget", "limit": 1}); !slices.Equal(f.ids(), []string{"notes:Invoices"}) {
				t.Errorf("similar gave %+v", f)
			}
			f := healthy("find", harness.Args{"query": "credential", "limit": 1, "project": "notes"})
			if !slices.Equal(f.ids(), []string{"notes:Passwords"}) || !slices.Equal(f.Tasks[0].Sources, []string{"dense"}) {
				t.Errorf("a query that shares no word gave %+v", f)
			}

			embedder.TakeInputs()
			p.Run("kb", "find", "money").OK(t)
			if inputs := embedder.TakeInputs(); slices.ContainsFunc(inputs, func(text string) bool { return text != "money" }) {
				t.Errorf("another process embedded %q", inputs)
			}

			failing.Close()
			f = search(t, s, "find", harness.Args{"query": "manager", "fresh": true})
			if !slices.Equal(f.ids(), []string{"notes:Passwords"}) || !f.Degraded {
				t.Errorf("with %s down, find gave %+v", down, f)
			}
			harness.Contains(t, f.warnings(), "dense search", down)
		})
	}
}

func TestCacheTTLSaysHowLongAListingLasts(t *testing.T) {
	for ttl, listings := range map[string]int{"1h": 1, "1ms": 2} {
		gh := sources.NewGitHub(t, sources.Seed{Title: "Slow dashboard"})
		p := harness.New(t)
		p.Env["GITHUB_TOKEN"] = sources.Token
		p.Config(fmt.Sprintf(`{"knowledge": {"cacheTtl": %q, "sources": [
			{"name": "gh", "type": "github", "repos": ["acme/api"], "baseUrl": %q, "token": "${GITHUB_TOKEN}"}]}}`, ttl, gh.URL))
		for range 2 {
			harness.Contains(t, p.Run("kb", "find", "dashboard").OK(t).Stdout, "gh:acme/api#1")
		}
		if got := len(gh.Requests("GET /repos/")); got != listings {
			t.Errorf("with a cacheTtl of %s, two searches made %d listings, want %d", ttl, got, listings)
		}
	}
}
