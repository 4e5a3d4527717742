package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
)

// check runs a check or a set-up command of the called entry in dir, and reports it as the tool name.
// A command that fails or times out is no error. One that cannot run is.
func (c call) check(ctx context.Context, name string, words []string, dir string, emit func(agent.Event)) (agent.Check, error) {
	check := agent.Check{Command: joinWords(words), ExitCode: -1}
	timeout := config.DefaultCheckTimeout
	if v := c.called.Entry.Verify; v != nil {
		timeout = v.Timeout
	}
	var output usefulOutput
	var timedOut bool
	err := c.currentSlots().hold(ctx, timeout, emit, func(checkCtx context.Context) error {
		command, cleanUp, err := c.checkCommand(words, dir)
		if err != nil {
			return err
		}
		defer cleanUp()
		emit(agent.Event{Kind: agent.KindTool, Tool: &agent.ToolCall{ID: name, Name: name, Detail: check.Command, Outcome: agent.ToolRunning}})
		lines := &termtext.Lines{Emit: output.add}
		command.Stdout, command.Stderr = lines, lines
		check.ExitCode, err = c.opts.Runner.Run(checkCtx, command)
		lines.Flush()
		timedOut = ctx.Err() == nil && checkCtx.Err() != nil && err != nil
		outcome := transcript.Outcome(check.ExitCode != 0)
		emit(agent.Event{Kind: agent.KindTool, Tool: &agent.ToolCall{ID: name, Name: name, Detail: check.Command, Outcome: outcome, Output: cut.Middle(output.String(), 2<<10)}})
		return err
	})
	check.Output = output.String()
	// These are the codes with which a shell says that it found no program, or could not start it.
	const cannotExecute, notFound = 126, 127
	switch {
	case timedOut:
		check.ExitCode = -1
		check.Output = strings.TrimSpace(fmt.Sprintf("%s\n[it was stopped after %s]", check.Output, timeout))
		return check, nil
	case err != nil:
		check.ExitCode = -1
		check.Output = cmp.Or(check.Output, err.Error())
	case check.ExitCode == cannotExecute || check.ExitCode == notFound:
		err = errors.New(cut.Line(cut.Tail(check.Output, 300), 300))
	}
	if err != nil {
		return check, fmt.Errorf("`%s` could not run: %w", check.Command, err)
	}
	return check, nil
}

// checkCommand returns a check as it is run: in the sandbox, since it runs code that the agent wrote,
// and with no model key.
func (c call) checkCommand(words []string, dir string) (_ proc.Command, cleanUp func(), err error) {
	env, err := c.environ(c.called)
	if err != nil {
		return proc.Command{}, nil, err
	}
	env = worktree.Environ(env, dir)
	program, err := discover.Find(words, dir, env)
	if err != nil {
		return proc.Command{}, nil, err
	}
	command, _, cleanUp, err := c.confined(c.called, dir, proc.Command{Path: program.Path, Args: program.Args, Dir: dir, Env: program.Environ(env)})
	return command, cleanUp, err
}

// joinWords writes a command as it would be typed.
func joinWords(words []string) string {
	written := slices.Clone(words)
	for i, word := range written {
		if word == "" || strings.ContainsAny(word, " \t\n\"'") {
			written[i] = strconv.Quote(word)
		}
	}
	return strings.Join(written, " ")
}

// setUp runs the called entry's set-up commands in a new worktree, and returns the tree to go on with.
func (c call) setUp(ctx context.Context, tree worktree.Tree, emit func(agent.Event)) (worktree.Tree, error) {
	for _, words := range c.called.Entry.Setup {
		emit(agent.Step("setting up the worktree"))
		check, err := c.check(ctx, "setup", words, tree.Dir, emit)
		if err == nil && check.ExitCode != 0 {
			err = fmt.Errorf("`%s` failed with exit code %d:\n%s", check.Command, check.ExitCode, check.Output)
		}
		if err != nil {
			return tree, errors.Join(cmp.Or(context.Cause(ctx), fmt.Errorf(`its "setup" did not finish: %w`, err)), tree.Remove())
		}
	}
	return tree.Accept(ctx, c.opts.Runner)
}

// usefulOutput keeps the start and the end of a check's output, and from between them the lines
// that speak of a failure, with a few that follow each.
type usefulOutput struct {
	head, failures strings.Builder
	// pending holds the latest lines, which are the end unless more follow.
	pending     []string
	pendingSize int
	// context counts the lines still to keep after a failure, and gap reports that a line was dropped.
	context int
	gap     bool
}

const (
	outputHead     = 1 << 10
	outputFailures = 4 << 10
	outputTail     = 3 << 10
)

var speaksOfFailure = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(fail(ed|ure)?|error|panic|expected|not ok)\b|assert|traceback|[✗✖●]|\.\w+:\d+`)
})

func (o *usefulOutput) add(lines string) {
	for line := range strings.Lines(termtext.AsMeant(lines)) {
		line = cut.Middle(line, outputHead)
		if o.head.Len() < outputHead {
			o.head.WriteString(line)
			continue
		}
		o.pending = append(o.pending, line)
		o.pendingSize += len(line)
		for o.pendingSize > outputTail {
			o.sift(o.pending[0])
			o.pendingSize -= len(o.pending[0])
			o.pending = o.pending[1:]
		}
	}
}

func (o *usefulOutput) sift(line string) {
	const linesAfter = 4
	hasRoom := o.failures.Len() < outputFailures
	if hasRoom && speaksOfFailure().MatchString(line) {
		o.context = 1 + linesAfter
	}
	if o.context == 0 || !hasRoom {
		o.gap = true
		return
	}
	o.context--
	o.failures.WriteString(o.gapMark() + line)
	o.gap = false
}

func (o *usefulOutput) gapMark() string {
	if o.gap {
		return cut.Gap[1:]
	}
	return ""
}

func (o *usefulOutput) String() string {
	return strings.TrimSpace(o.head.String() + o.failures.String() + o.gapMark() + strings.Join(o.pending, ""))
}
