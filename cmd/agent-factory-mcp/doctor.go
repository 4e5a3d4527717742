package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/clients"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/run"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

type doctorCmd struct {
	CLIs []string `arg:"" optional:"" name:"cli" sep:"none" help:"Programs to check beside the project's agents."`
	Live bool     `help:"Make one tiny real call to each agent, to prove that it is signed in. This spends a few tokens."`
}

// grade is how a check came out.
type grade int

const (
	healthy grade = iota
	doubtful
	broken
)

// finding is one line of the report. Its text says what to do, unless all is well.
type finding struct {
	grade grade
	text  string
}

func gradeOf(p config.Problem) grade {
	if p.Warning {
		return doubtful
	}
	return broken
}

func (c *doctorCmd) Run(ctx context.Context, app *app) error {
	agents := app.registry(c.CLIs)
	snapshot := agents.Probed(ctx)
	kb := app.knowledgeOf(agents).current()

	failures := app.report("Project", checkProject(app, snapshot))
	failures += app.report("Programs", checkPrograms(ctx, app, snapshot))
	failures += app.report("Agents", checkAgents(snapshot))
	failures += app.report("Sandbox", checkSandbox(snapshot.Summaries()))
	failures += app.report("Clients", checkClients(app))
	failures += app.report("State", checkState(ctx, app))
	failures += app.report("Worktrees", checkWorktrees(ctx, app))
	if kb != nil && snapshot.KnowledgeError() == nil {
		var findings []finding
		for _, f := range kb.Check(ctx) {
			line := finding{healthy, f.Subject + ": " + f.Detail}
			if f.Fix != "" {
				line = finding{doubtful, line.text + "; " + f.Fix}
			}
			if f.Broken {
				line.grade = broken
			}
			findings = append(findings, line)
		}
		failures += app.report("Knowledge", findings)
	}
	if c.Live {
		failures += app.report("Live calls", checkLive(ctx, app.runs(agents, nil, false), snapshot))
	}
	if failures > 0 {
		fmt.Fprintf(app.stdout, "Problems to fix: %d.\n", failures)
		return errReported
	}
	fmt.Fprintln(app.stdout, "Nothing is broken.")
	return ctx.Err()
}

// report prints a section and returns how many of its findings are broken.
func (a *app) report(title string, findings []finding) (failures int) {
	if len(findings) == 0 {
		return 0
	}
	labels := [...]string{healthy: paint(a.stdout, green, "ok  "), doubtful: paint(a.stdout, yellow, "warn"), broken: paint(a.stdout, red, "FAIL")}
	fmt.Fprintln(a.stdout, title)
	for _, f := range findings {
		fmt.Fprintf(a.stdout, "  %s  %s\n", labels[f.grade], strings.ReplaceAll(f.text, "\n", "\n        "))
		if f.grade == broken {
			failures++
		}
	}
	fmt.Fprintln(a.stdout)
	return failures
}

func checkProject(app *app, snapshot *registry.Snapshot) []finding {
	findings := []finding{{healthy, "root: " + app.root}}
	if app.noProject {
		findings[0] = finding{doubtful, fmt.Sprintf("root: %s is not a project, so editing, files and persist are refused; pass --dir PROJECT", app.root)}
	}
	if len(snapshot.Problems) == 0 {
		findings = append(findings, finding{healthy, "config: " + cmp.Or(snapshot.Config.Path, "none; `agent-factory-mcp init` writes one")})
	}
	for _, p := range snapshot.Problems {
		findings = append(findings, finding{gradeOf(p), p.Error()})
	}
	return findings
}

// checkWorktrees lists each worktree once, with its newest run.
func checkWorktrees(ctx context.Context, app *app) []finding {
	all, _ := app.changes().List(ctx, 0) // checkState has said why the store cannot be read
	var findings []finding
	seen := map[string]bool{}
	for _, c := range render.ChangesOf(all) {
		if c.Worktree != "" && !seen[c.Worktree] {
			seen[c.Worktree] = true
			text := fmt.Sprintf("%s: %s of %s, %s; `agent-factory-mcp changes discard %[2]s` deletes it", c.Worktree, c.RunID, c.Agent, c.State)
			findings = append(findings, finding{healthy, text})
		}
	}
	return findings
}

// checkPrograms asks each agent CLI for its version. Other programs are only located, since there
// is no telling what they would make of the question.
func checkPrograms(ctx context.Context, app *app, snapshot *registry.Snapshot) []finding {
	var users []*registry.Agent
	seen := map[string]bool{}
	for _, a := range snapshot.Agents {
		if a.Program.Path != "" && !seen[a.Command()] {
			seen[a.Command()] = true
			users = append(users, a)
		}
	}
	return checkEach(users, func(a *registry.Agent) finding {
		located := a.Command() + ": " + a.Program.Path
		if a.Provider == nil || a.Access == agent.Unrestricted {
			return finding{healthy, located}
		}
		env, _ := a.Entry.Environ(app.env) // it was checked when the program was located
		version, err := app.prober.Version(ctx, a.Program, env)
		if err != nil {
			return finding{doubtful, fmt.Sprintf("%s: %v; try running it yourself", located, err)}
		}
		return finding{healthy, fmt.Sprintf("%s (%s)", located, shorten(version, 60))}
	})
}

func checkAgents(snapshot *registry.Snapshot) []finding {
	var findings []finding
	for _, a := range snapshot.Agents {
		switch {
		case a.Entry.Disabled:
			findings = append(findings, finding{healthy, a.Name + ": switched off"})
			continue
		case a.Available():
			findings = append(findings, finding{healthy, fmt.Sprintf("%s: %s, %s", a.Name, a.Command(), a.Access)})
		}
		for _, p := range a.Problems {
			findings = append(findings, finding{gradeOf(p), a.Name + ": " + p.Error()})
		}
	}
	for _, t := range snapshot.Teams {
		for _, p := range t.Problems {
			findings = append(findings, finding{gradeOf(p), t.Name + ": " + p.Error()})
		}
	}
	// The server's own tools count towards a client's limit too.
	const fewestToolsAllowed, ownTools = 40, 6
	switch count := len(snapshot.Available()); {
	case len(snapshot.Agents) == 0:
		findings = append(findings, finding{doubtful, "there is no agent; install an agent CLI, then run `agent-factory-mcp init`"})
	case count+ownTools > fewestToolsAllowed:
		findings = append(findings, finding{doubtful, fmt.Sprintf(
			"%d agents are more tools than some clients show (their limits run from 40 to 128); ask_agents still reaches them all, or switch some off", count)})
	}
	return findings
}

func checkState(ctx context.Context, app *app) []finding {
	err := app.state.Check(ctx)
	switch {
	case errors.Is(err, store.ErrDamaged):
		return []finding{{broken, err.Error()}}
	case err != nil:
		return []finding{{broken, fmt.Sprintf("%v; or set XDG_STATE_HOME to another folder", err)}}
	}
	return []finding{{healthy, app.state.Path()}}
}

// checkClients looks at whether the entries that clients have for this server can start it.
func checkClients(app *app) []finding {
	var findings []finding
	for _, entry := range clients.Installed(app.clientOptions()) {
		for _, obstacle := range entry.Obstacles {
			findings = append(findings, finding{doubtful, obstacle})
		}
		subject := entry.Client + ": " + entry.Path
		if err := entry.Check(app.root, app.env); err != nil {
			findings = append(findings, finding{broken, fmt.Sprintf("%s: %v", subject, err)})
		} else {
			findings = append(findings, finding{healthy, subject})
		}
	}
	return findings
}

func checkLive(ctx context.Context, runs *run.Runner, snapshot *registry.Snapshot) []finding {
	const limit = 2 * time.Minute
	var agents []*registry.Agent
	for _, a := range snapshot.Available() {
		if a.Provider != nil {
			// A fallback would hide the failure, and a test call has no place in a real conversation.
			alone := *a
			alone.Fallbacks, alone.Entry.Timeout = nil, limit
			agents = append(agents, &alone)
		}
	}
	return checkEach(agents, func(a *registry.Agent) finding {
		req := run.Request{Task: run.Task{Prompt: "This is a connection test. Use no tools, and reply with the one word: ok"}, Aside: true}
		result, err := startAndWait(ctx, runs, func() (*job.Job, error) { return runs.Ask(ctx, a, req) }, func(string) {})
		switch {
		case err != nil:
			return finding{broken, a.Name + ": " + err.Error()}
		case result.Status != history.Done:
			return finding{broken, result.Cause()}
		}
		return finding{healthy, fmt.Sprintf("%s: answered in %s", a.Name, render.Elapsed(result.DurationMS))}
	})
}

// checkEach checks a few agents at a time, and keeps their order.
func checkEach(agents []*registry.Agent, check func(*registry.Agent) finding) []finding {
	findings := make([]finding, len(agents))
	slots := make(chan struct{}, 4)
	var checking sync.WaitGroup
	for i, a := range agents {
		slots <- struct{}{}
		checking.Go(func() {
			findings[i] = check(a)
			<-slots
		})
	}
	checking.Wait()
	return findings
}
