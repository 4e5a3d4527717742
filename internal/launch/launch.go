// Package launch carries out a turn as a process. It writes the plan's files, runs the CLI and cleans
// up after it.
//
// A cold turn has a process of its own. A [Pool] also keeps warm processes, which have started
// already and take many turns. Apart from its speed, a warm turn cannot be told from a cold one.
package launch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// Call is one turn of one agent.
type Call struct {
	Agent   string
	Program discover.Program
	Turn    *providers.Turn
	// Continues reports that a later turn is likely to follow.
	Continues bool
}

// Launcher starts agent processes. It is safe for concurrent use.
type Launcher struct {
	runner *proc.Runner
	// scratchRoot holds one private folder for each process that needs files.
	scratchRoot string
	swept       sync.Once
}

// New returns a Launcher that keeps its scratch files below stateDir.
func New(r *proc.Runner, stateDir string) *Launcher {
	return &Launcher{runner: r, scratchRoot: filepath.Join(stateDir, "scratch")}
}

// Cold carries out c in a process of its own, on the terms of [agent.Asker].
func (l *Launcher) Cold(ctx context.Context, c Call, emit func(agent.Event)) (agent.Result, error) {
	if c.Turn.Route().NeedsLink {
		return l.linkOnce(ctx, c, emit)
	}
	if c.Turn.Direct() {
		return c.Turn.Call(ctx, l.host(c), emit)
	}
	host := l.host(c)
	plan, err := c.Turn.Plan(host)
	if err != nil {
		return agent.Result{}, err
	}
	confined, err := l.prepare(c, host, plan)
	if err != nil {
		return agent.Result{}, err
	}
	defer confined.CleanUp()
	command := confined.Command
	host.Remedy = confined.Remedy

	turnCtx, stop := context.WithCancel(ctx)
	defer stop()
	recording := c.Turn.Record(host, emit, stop)
	command.Stdin = strings.NewReader(plan.Stdin)
	command.Stdout, command.Stderr = recording.Stdout(), recording.Stderr()
	command.ExitsUnflushed = plan.ExitsUnflushed
	started := time.Now()
	result, err := l.run(turnCtx, c, command, recording)

	if retry := recording.Retry(); retry != nil {
		c.Turn = retry
		return l.Cold(ctx, c, emit)
	}
	// Of a CLI without events, only the folder can tell whether a fallback may safely take over.
	if result.MayHaveWritten && agent.CauseOf(err) != agent.CauseOther && !recording.Structured {
		result.MayHaveWritten = changedSince(command.Dir, started, filepath.Dir(l.scratchRoot))
	}
	return result, err
}

func (l *Launcher) run(ctx context.Context, c Call, command proc.Command, recording *providers.Recording) (agent.Result, error) {
	code, err := l.runner.Run(ctx, command)
	switch {
	case err == nil:
		return recording.Result(&code)
	case ctx.Err() != nil || errors.Is(err, proc.ErrClosed):
		return recording.Result(nil)
	case errors.Is(err, proc.ErrFlood):
		result, _ := recording.Result(nil)
		return result, err
	}
	return agent.Result{}, notStarted(c, err)
}

func (l *Launcher) command(c Call, plan providers.Plan) proc.Command {
	req := c.Turn.Request()
	return proc.Command{
		Path: c.Program.Path,
		Args: slices.Concat(c.Program.Args, plan.Args),
		Dir:  req.Dir,
		Env:  c.Program.Environ(applyEnv(l.inherited(req.Env), plan)),
	}
}

func notStarted(c Call, err error) error {
	return &agent.Failure{Cause: agent.CauseUnreachable, Message: fmt.Sprintf("%s could not be started: %v", c.Turn.Provider().Name(), err)}
}
