//go:build bench && linux

package bench_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// measurePages times each view with 20,000 runs, an answer of 30 MiB and a diff of 5,000 files.
func measurePages(t *testing.T, r *report) {
	p := newProject(t)
	db := store.State(p.State)
	defer db.Close()
	log := history.New(db, p.Root)
	for i := range 19_997 {
		run := history.Run{ID: store.NewID("run"), Agent: fmt.Sprint("agent", i%9), Prompt: strings.Repeat("A task. ", 120), Status: history.Done}
		run.Started = time.Now().Add(time.Duration(i-20_000) * 2 * time.Minute)
		run.Result = agent.Result{Text: "An answer.", Session: store.NewID("session"), Usage: agent.Usage{InputTokens: 1000, CostUSD: 0.01}}
		if err := log.Save(t.Context(), run, history.EventChanges{}, nil); err != nil {
			t.Fatal(err)
		}
	}
	files := map[string]string{}
	for i := range 5000 {
		files[fmt.Sprintf("pkg%d/file%d.go", i%50, i)] = strings.Repeat(fmt.Sprintf("// Line of file %d.\n", i), 100)
	}
	p.Fake("fake", fakecli.Behaviour{Flood: 30 << 20, Files: files, Unrecorded: true})
	p.Config(`{"tools": [{"alias": "big", "command": "fake", "providerType": "custom", "isolation": "worktree"}]}`)
	p.Git("init")
	s := p.Serve()
	id := s.Finish(s.Call("big", harness.Args{"prompt": "Go."})).OK(t).RunID

	entrance := strings.TrimSpace(p.Start("ui", "--no-open").ReadLine())
	address, token, _ := strings.Cut(entrance, "/?")
	jar, _ := cookiejar.New(nil)
	client := http.Client{Jar: jar}
	var slowest float64
	var slowestPath string
	for _, path := range []string{
		"/?" + token, "/?q=absent", "/?status=failed", "/?agent=agent3&offset=2000", "/runs/" + id, "/runs/" + id + "?offset=30000000",
		"/changes", "/changes/" + id, "/changes/" + id + "?offset=4950", "/spending", "/agents",
	} {
		var times samples
		for range 7 {
			times.time(func() {
				response, err := client.Get(address + path)
				if err != nil || response.StatusCode != http.StatusOK {
					t.Fatalf("%s: %v, %v", path, response, err)
				}
				defer response.Body.Close()
				_, _ = io.Copy(io.Discard, response.Body)
			})
		}
		t.Logf("%s: %.0f ms", path, times.median())
		if times.median() > slowest {
			slowest, slowestPath = times.median(), path
		}
	}
	r.note("Slowest web page, with 20,000 runs, a 30 MiB answer and a 5,000-file diff", "%.0f ms (`%s`)", slowest, slowestPath)
}
