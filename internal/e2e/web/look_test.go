//go:build real

package web_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

var screenshots = flag.String("screenshots", "", "a folder in which to save a picture of each view")

// newBusyProject returns a project with something in every view, and the addresses of those views.
func newBusyProject(t *testing.T) (*harness.Project, map[string]string) {
	p := newProject(t, `{"limits": {"daily": {"usd": 12}}, "knowledge": {"sources": [{"name": "notes", "type": "obsidian", "path": "."}]},
		"prices": {"mock": {"input": 3, "output": 15}}, "teams": [{"alias": "best-of-two", "agents": ["implement", "implement"], "description": "Tries a change twice."}],
		"tools": [{"alias": "review", "command": "claude", "description": "Reviews a change for bugs."}, {"alias": "git-log", "command": "git log", "access": "read-only"},
		{"alias": "implement", "command": "claude", "access": "full", "isolation": "worktree", "description": "Makes a checked and reviewed change.",
		 "verify": {"run": ["grep -q Jitter retry.go"], "reviewer": "review"}}]}`)
	mock := mockmodel.Start(t)
	p.Real(mock)
	p.WriteFile("retry.go", "package retry\n\nimport \"time\"\n\n// Delay returns the wait before an attempt.\nfunc Delay(attempt int) time.Duration {\n\treturn time.Second << attempt\n}\n")
	mock.Respond(func(r mockmodel.Request, reply *mockmodel.Reply) {
		steps := []string{"cat retry.go", `sed -i 's/return time.Second << attempt/return min(time.Second<<attempt, time.Minute)/' retry.go`}
		if strings.Contains(r.Prompt, "failed with exit code") {
			steps = []string{`sed -i 's/return min(\(.*\))/return Jitter(min(\1))/' retry.go`, `printf 'package retry\n\nfunc Jitter(d time.Duration) time.Duration {\n\treturn d/2 + rand.N(d/2)\n}\n' > jitter.go`}
		}
		reply.Text = "`Delay` now has **jitter** and a ceiling:\n\n- each wait is between half and all of the old one\n- no wait is longer than a minute"
		if strings.Contains(r.Prompt, "<diff>") {
			reply.Text = "It is sound."
			if len(r.ToolResults) == 0 {
				reply.Call = mockmodel.NewToolCall("StructuredOutput", harness.Args{"verdict": "approve", "findings": []string{}})
			}
		} else if len(r.ToolResults) < len(steps) {
			reply.Call = mockmodel.NewToolCall("Bash", harness.Args{"command": steps[len(r.ToolResults)]})
		}
	})

	db := store.State(p.State)
	defer db.Close()
	for i := range 84 {
		run := history.Run{ID: store.NewID("run"), Agent: []string{"implement", "review", "docs"}[i%3], Prompt: "An earlier task", Status: history.Done}
		run.Started, run.Duration = time.Now().AddDate(0, 0, i/3-28), time.Duration(20+i)*time.Second
		run.Usage = agent.Usage{InputTokens: 90_000, OutputTokens: 4000, CostUSD: float64(1+i*i%17) / float64(3+4*(i%3))}
		if err := history.New(db, p.Root).Save(t.Context(), run, history.EventChanges{}, nil); err != nil {
			t.Fatal(err)
		}
	}
	server := p.Serve()
	team := server.Finish(server.Call("best-of-two", harness.Args{"prompt": "Add jitter to the retry delay, and cap it at a minute."})).OK(t)
	p.Run("kg", "propose", "the retry delay", "is capped at", "one minute", "--source", "retry.go").OK(t)
	return p, map[string]string{
		"runs": "/", "run": "/runs/" + team.Best, "team": "/runs/" + team.RunID, "candidates": "/runs/" + team.RunID + "/candidates",
		"changes": "/changes", "change": "/changes/" + team.Best, "discard": "/changes/" + team.Best + "/discard",
		"spending": "/spending", "agents": "/agents", "facts": "/facts", "error": "/nowhere",
	}
}

func TestEveryViewFitsBothWidthsAndThemes(t *testing.T) {
	p, views := newBusyProject(t)
	s := openSite(t, p)
	s.visit("/spending")
	s.await("daily cap, $12.00", "of $12.00")
	s.is(`new Set([...document.querySelectorAll("rect")].map(bar => bar.getAttribute("x"))).size`, "29")
	s.click("Tokens")
	s.await("94.0k")
	s.visit(views["run"])
	s.await("cat retry.go", "retrying", "Review by review", "Its parts")

	backgrounds := map[string]bool{}
	for _, theme := range []string{"light", "dark"} {
		s.devTools("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": theme}}}, nil)
		backgrounds[s.value(`getComputedStyle(document.body).backgroundColor`)] = true
		for _, width := range []int{1200, 375} {
			s.devTools("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 860, "deviceScaleFactor": 1, "mobile": false}, nil)
			for name, path := range views {
				s.visit(path)
				if needed, _ := strconv.Atoi(s.value(`document.documentElement.scrollWidth`)); needed > width || needed == 0 {
					t.Errorf("%s takes %d pixels of %d", name, needed, width)
				}
				s.is(`document.querySelectorAll(":is(input:not([type=hidden]), select, textarea):not([aria-label])").length`, "0")
				s.saveScreenshot(fmt.Sprintf("%s-%s-%d.png", name, theme, width))
			}
		}
	}
	if len(backgrounds) != 2 {
		t.Errorf("the backgrounds are %v", backgrounds)
	}
}

func (b *browser) saveScreenshot(name string) {
	if *screenshots == "" {
		return
	}
	var picture struct{ Data []byte }
	b.devTools("Page.captureScreenshot", object{}, &picture)
	if err := os.WriteFile(filepath.Join(*screenshots, name), picture.Data, 0o644); err != nil {
		b.t.Fatal(err)
	}
}
