package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/run"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// wholeAnswer is a page size that no answer reaches.
const wholeAnswer = math.MaxInt32 / 2

type askCmd struct {
	Agent   string   `arg:"" help:"A persona's name, or a CLI such as qwen."`
	Prompt  []string `arg:"" optional:"" sep:"none" help:"The task. Piped input is added after it. Put -- before one that starts with a dash."`
	Session string   `placeholder:"ID" help:"Continue this conversation, or the latest."`
	Model   string   `placeholder:"NAME" help:"Model to use in place of the agent's."`
	File    []string `type:"path" sep:"none" placeholder:"PATH" help:"Text file or image to attach; may be repeated."`
	Stdin   bool     `help:"Wait for piped input however long it takes to start."`
	DryRun  bool     `help:"Show what would be started, with secrets masked, and start nothing."`
	JSON    bool     `help:"Print JSON."`
}

func (c *askCmd) Run(ctx context.Context, app *app) error {
	agents, a, err := c.findAgent(ctx, app)
	if err != nil {
		return err
	}
	a, err = app.approveAgent(ctx, agents, a)
	if err != nil {
		return err
	}
	prompt, err := c.readPrompt(ctx, app)
	if err != nil {
		return err
	}
	req := run.Request{Prompt: prompt, Model: c.Model, SessionID: c.Session, Files: c.File, AnyFile: !app.underAgent()}
	runs := app.runs(agents, app.knowledgeOf(agents), false)
	if c.DryRun {
		return c.dryRun(ctx, app, runs, a, req)
	}

	app.showStatus("asking " + a.Name)
	result, err := askAndWait(ctx, runs, a, req, app.showStatus)
	app.showStatus("")
	if err != nil {
		return err
	}
	if c.JSON {
		err = app.printJSON(result)
	} else {
		app.printResult(result)
	}
	if err == nil && result.Status != history.Done {
		return errReported
	}
	return err
}

// findAgent prefers the project's agents, and otherwise takes the name for a CLI.
func (c *askCmd) findAgent(ctx context.Context, app *app) (*registry.Registry, *registry.Agent, error) {
	agents := app.registry(nil)
	for _, problem := range agents.Snapshot().Problems {
		fmt.Fprintln(app.stderr, problem.Error())
	}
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

func askAndWait(ctx context.Context, runs *run.Runner, a *registry.Agent, req run.Request, progress func(string)) (render.Result, error) {
	// An attached file may be a pipe that nothing writes to.
	j, err := interruptible(ctx, func() (*job.Job, error) { return runs.Ask(a, req) })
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
