package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/run"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// wholeAnswer is a page size that no answer reaches.
const wholeAnswer = math.MaxInt32 / 2

type askCmd struct {
	Agent       string        `arg:"" help:"A persona's or a team's name, a CLI such as qwen, or several as A,B,C."`
	Prompt      []string      `arg:"" optional:"" sep:"none" help:"The task. Piped input is added after it. Put -- before one that starts with a dash."`
	Session     string        `placeholder:"ID" help:"Continue this conversation, or the latest."`
	Model       string        `placeholder:"NAME" help:"Model to use in place of the agent's."`
	File        []string      `type:"path" sep:"none" placeholder:"PATH" help:"Text file or image to attach; may be repeated."`
	Diff        string        `placeholder:"REV" help:"Attach a git diff: working, staged, a revision or a range."`
	Worktree    string        `placeholder:"RUN-ID" help:"Work in the files of this isolated run."`
	Schema      string        `placeholder:"FILE" help:"JSON Schema that the answer must meet: a file, or the JSON itself."`
	Synthesizer string        `placeholder:"AGENT" help:"Agent that merges the answers of several."`
	Timeout     time.Duration `placeholder:"DURATION" help:"Stop the whole call after this long, such as 10m."`
	Stdin       bool          `help:"Wait for piped input however long it takes to start."`
	DryRun      bool          `help:"Show what would be started, with secrets masked, and start nothing."`
	JSON        bool          `help:"Print JSON."`
}

func (c *askCmd) Validate() error {
	if c.Timeout < 0 {
		return errors.New("--timeout must be longer than zero")
	}
	return nil
}

func (c *askCmd) Run(ctx context.Context, app *app) error {
	agents := app.registry(nil)
	for _, problem := range agents.Snapshot().Problems {
		fmt.Fprintln(app.stderr, problem.Error())
	}
	if agents.Snapshot().Team(c.Agent) != nil || strings.Contains(c.Agent, ",") || c.Synthesizer != "" {
		return c.askTeam(ctx, app, agents)
	}
	agents, a, err := c.findAgent(ctx, app, agents)
	if err != nil {
		return err
	}
	a, err = app.approveAgent(ctx, agents, a)
	if err != nil {
		return err
	}
	task, err := c.task(ctx, app)
	if err != nil {
		return err
	}
	req := run.Request{Task: task, Model: c.Model, SessionID: c.Session}
	runs := app.runs(agents, app.knowledgeOf(agents), false)
	if c.DryRun {
		return c.dryRun(ctx, app, runs, a, req)
	}
	return c.wait(ctx, app, runs, func() (*job.Job, error) { return runs.Ask(ctx, a, req) })
}

// askTeam asks a team of the config, or the agents and CLIs that are listed.
func (c *askCmd) askTeam(ctx context.Context, app *app, agents *registry.Registry) error {
	if c.Model != "" || c.Session != "" || c.DryRun {
		return errors.New("--model, --session and --dry-run are for one agent, not a team")
	}
	team := run.Team{Agents: strings.FieldsFunc(c.Agent, func(r rune) bool { return r == ',' })}
	if defined := agents.Snapshot().Team(c.Agent); defined != nil {
		if err := defined.Unavailable(); err != nil {
			return fmt.Errorf("the team %s is not available: %w", defined.Name, err)
		}
		team = run.TeamOf(defined, run.Task{})
		team.Agents = slices.Clone(team.Agents)
	}
	team.Synthesizer = cmp.Or(c.Synthesizer, team.Synthesizer)

	names := []*string{&team.Synthesizer}
	for i := range team.Agents {
		names = append(names, &team.Agents[i])
	}
	var clis []string
	for _, name := range names {
		*name = strings.TrimSpace(*name)
		cli := strings.TrimPrefix(*name, "ask-")
		if _, err := agents.Snapshot().Find(*name); err != nil && slices.Contains(providers.Known(), cli) {
			clis, *name = append(clis, cli), "ask-"+cli
		}
	}
	if len(clis) > 0 {
		agents = app.registry(slices.Compact(slices.Sorted(slices.Values(clis))))
	}
	for _, name := range names {
		if a, err := agents.Snapshot().Find(*name); err == nil {
			if _, err := app.approveAgent(ctx, agents, a); err != nil {
				return err
			}
		}
	}
	var err error
	if team.Task, err = c.task(ctx, app); err != nil {
		return err
	}
	runs := app.runs(agents, app.knowledgeOf(agents), false)
	return c.wait(ctx, app, runs, func() (*job.Job, error) { return runs.AskTeam(ctx, team) })
}

func (c *askCmd) task(ctx context.Context, app *app) (task run.Task, err error) {
	task = run.Task{Files: c.File, Diff: c.Diff, Worktree: c.Worktree, Timeout: c.Timeout, AnyFile: !app.underAgent()}
	if strings.HasPrefix(strings.TrimSpace(c.Schema), "{") {
		task.Schema = json.RawMessage(c.Schema)
		_, err = config.CompileSchema(task.Schema)
	} else if c.Schema != "" {
		task.Schema, err = config.ReadSchema(c.Schema)
	}
	if err != nil {
		return task, fmt.Errorf("--schema: %w", err)
	}
	task.Prompt, err = c.readPrompt(ctx, app)
	return task, err
}

func (c *askCmd) wait(ctx context.Context, app *app, runs *run.Runner, start func() (*job.Job, error)) error {
	app.showStatus("asking " + c.Agent)
	result, err := startAndWait(ctx, runs, start, app.showStatus)
	app.showStatus("")
	if err != nil {
		return err
	}
	return app.finishWith(result, c.JSON)
}

// finishWith prints a result, and returns an error unless it is done.
func (a *app) finishWith(result render.Result, asJSON bool) (err error) {
	if asJSON {
		err = a.printJSON(result)
	} else {
		a.printResult(result)
	}
	if err == nil && result.Status != history.Done {
		return errReported
	}
	return err
}

// findAgent prefers the project's agents, and otherwise takes the name for a CLI.
func (c *askCmd) findAgent(ctx context.Context, app *app, agents *registry.Registry) (*registry.Registry, *registry.Agent, error) {
	a, unknown := agents.Await(ctx, c.Agent)
	if unknown == nil {
		return agents, a, nil
	}
	agents = app.registry([]string{strings.TrimPrefix(c.Agent, "ask-")})
	name, ok := agents.Snapshot().Launched()
	if !ok {
		return nil, nil, unknown
	}
	a, err := agents.Await(ctx, name)
	if err == nil && a.Missing != nil {
		err = fmt.Errorf("%w\n%w", unknown, a.Missing)
	}
	return agents, a, err
}

// readPrompt joins the prompt's words and piped input.
func (c *askCmd) readPrompt(ctx context.Context, app *app) (string, error) {
	prompt := strings.Join(c.Prompt, " ")
	if isTerminal(app.stdin) {
		if prompt == "" {
			return "", errors.New("give a prompt as an argument, or pipe one in")
		}
		return prompt, nil
	}
	input := bufio.NewReader(app.stdin)
	if prompt != "" && !c.Stdin {
		if err := awaitInput(ctx, input, app.stderr); err != nil {
			return "", err
		}
	}
	data, err := readInput(ctx, input, agent.MaxPrompt)
	if err != nil {
		return "", err
	}
	if len(data) > agent.MaxPrompt {
		return "", fmt.Errorf("the piped input is larger than the limit of %d MiB; name the file in the prompt for the agent to read", agent.MaxPrompt>>20)
	}
	piped, err := textfile.Decode(data)
	if prompt != "" && piped != "" {
		prompt += "\n\n"
	}
	return prompt + piped, err
}

func startAndWait(ctx context.Context, runs *run.Runner, start func() (*job.Job, error), progress func(string)) (render.Result, error) {
	// An attached file may be a pipe that nothing writes to.
	j, err := interruptible(ctx, start)
	if err != nil {
		return render.Result{}, err
	}
	j.Follow(ctx, progress)
	j.Cancel()
	return render.FirstPage(context.WithoutCancel(ctx), runs.Jobs, j, wholeAnswer)
}

// printResult keeps stdout for the answer alone, so that it can be piped.
func (a *app) printResult(result render.Result) {
	if result.Answer != "" {
		fmt.Fprintln(a.stdout, forReader(a.stdout, strings.TrimSuffix(result.Answer, "\n")))
	}
	lines := append([]string{result.Cause(), result.UnsaidStderr()}, result.Remarks()...)
	for _, line := range append(lines, result.IDs()) {
		if line != "" {
			fmt.Fprintln(a.stderr, forReader(a.stderr, line))
		}
	}
}
