package run

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/plain"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/spool"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// Exec starts a job that runs an ordinary program, in the worktree of a run if worktreeOf names one.
// Like Ask, it starts nothing for a wrong call.
func (r *Runner) Exec(ctx context.Context, a *registry.Agent, c plain.Call, worktreeOf string) (*job.Job, error) {
	if len(c.Stdin) > agent.MaxPrompt {
		return nil, fmt.Errorf("stdin is larger than the limit of %d MiB; pass a file's name in args", agent.MaxPrompt>>20)
	}
	visiting, err := r.visit(ctx, worktreeOf)
	if err != nil {
		return nil, err
	}
	tool, dir, err := a.Tool.In(homeOf(a, visiting), c.Cwd)
	if err != nil {
		return nil, err
	}
	plan, err := tool.Plan(c, func(sub []string) (*helpparse.Help, error) {
		return r.opts.Registry.SubcommandHelp(ctx, a, sub)
	})
	if err != nil {
		return nil, err
	}
	env, err := r.environ(a)
	if err != nil {
		return nil, err
	}
	env = append(env, "PWD="+dir) // some programs believe it over their real folder
	command := proc.Command{Path: a.Program.Path, Args: slices.Concat(a.Program.Args, plan.Args), Dir: dir, Env: env}
	if visiting != nil {
		command.Env = visiting.Worktree.Environ(env, dir)
	}
	if c.Stdin != "" {
		command.Stdin = strings.NewReader(c.Stdin)
	}
	work := func(ctx context.Context, j *job.Job) (result agent.Result, err error) {
		if plan.Answer != "" {
			return agent.Result{Text: plan.Answer}, nil
		}
		j.Begin()
		if plan.Note != "" {
			j.Emit(agent.Note("%s", plan.Note))
		}
		result, err = r.runProgram(ctx, j, a, command, plan.Args, visiting)
		if err != nil || succeeded(result) {
			return result, err
		}
		if plan.Hint != "" {
			j.Emit(agent.Note("%s", plan.Hint))
		}
		return result, fmt.Errorf("exit code %d", *result.ExitCode)
	}
	return r.start(job.Spec{Agent: a.Name, Prompt: strings.Join(secret.MaskArgs(plan.Args), " "), Secrets: secret.FromEnv(env), Work: work})
}

// homeOf returns a program's folder, or its place in the worktree that the program visits.
func homeOf(a *registry.Agent, visiting *changes.Change) string {
	if visiting == nil {
		return a.Dir
	}
	return visiting.Worktree.DirFor(a.Dir)
}

// runProgram runs a program in a process slot, and records what it may change: in the worktree that
// it visits, or else in the project's files that args name.
func (r *Runner) runProgram(ctx context.Context, j *job.Job, a *registry.Agent, command proc.Command, args []string, visiting *changes.Change) (result agent.Result, err error) {
	run := func() {
		err = r.currentSlots().hold(ctx, timeoutOf(a), j.Emit, func(ctx context.Context) (err error) {
			execute := func() { result, err = r.executeProgram(ctx, a, homeOf(a, visiting), command, j.Emit) }
			if a.Access == agent.ReadOnly || visiting != nil {
				execute()
				return err
			}
			edits := r.Changes.WatchNamed(j.ID, a.Name, command.Dir, args)
			edits.Around(ctx, execute)
			result.Changed = report(ctx, edits, j.Emit)
			return err
		})
	}
	if a.Access == agent.ReadOnly || visiting == nil {
		run()
		return result, err
	}
	changed, worktreeErr := r.Changes.InWorktree(ctx, *visiting, j.ID, a.Name, run)
	if changed {
		j.Emit(agent.Note("it changed the worktree; this run's id stands for the whole change as it is now"))
	}
	return result, cmp.Or(err, worktreeErr)
}

// succeeded allows for programs such as grep and diff, which answer with their exit code and
// complain only on stderr.
func succeeded(result agent.Result) bool {
	const firstSignalCode = 128
	code := *result.ExitCode
	answered := result.Stderr == "" && code > 0 && code < firstSignalCode
	return code == 0 || answered
}

// execute runs a program and gathers its output. An exit code is no error.
func execute(ctx context.Context, runner *proc.Runner, command proc.Command, emit func(agent.Event)) (agent.Result, error) {
	var stdout, stderr output
	live := termtext.NewStream(func(text string) { emit(agent.Event{Kind: agent.KindText, Text: text}) })
	image := &imageCatcher{text: io.MultiWriter(stdout.writer(), live)}
	command.Stdout = image
	command.Stderr = stderr.writer()
	code, err := runner.Run(ctx, command)
	image.decide()
	stdout.lines.Flush()
	stderr.lines.Flush()

	var result agent.Result
	if err == nil {
		result.ExitCode = &code
	}
	if stdout.escaped || stderr.escaped {
		emit(agent.Note("%s", `bytes that are not UTF-8 are shown as \xNN`))
	}
	if image.addTo(&result, emit) {
		result.Stderr = stderr.ends()
		return result, err
	}
	result.Stderr = placeStderr(&stdout, &stderr, emit)
	result.Text, result.More = stdout.Text()
	if stdout.Truncated() {
		emit(agent.Note(spool.CutNote, float64(stdout.Len())/(1<<20)))
	}
	return result, err
}

// output keeps what a program prints, without its colours.
type output struct {
	spool.Buffer
	lines termtext.Lines
	// end is the last of it, even past the buffer's limit.
	end string
	// escaped reports that some of it was not UTF-8.
	escaped bool
}

func (o *output) writer() io.Writer {
	o.lines.Emit = func(lines string) {
		o.escaped = o.escaped || !utf8.ValidString(lines)
		// Most readers would run the items of a NUL-separated list together.
		text := termtext.AsWritten(strings.ReplaceAll(termtext.Escaped(lines), "\x00", "\n"))
		o.Add(text)
		o.end = cut.Tail(o.end+cut.Tail(text, stderrEnd), stderrEnd)
	}
	return &o.lines
}

const (
	// stderrEnd is how much of each end of a long stderr a result shows apart from the answer. A
	// compiler's first complaint is at the start, and a traceback's cause at the end.
	stderrEnd = 2 << 10
	// maxUnpaged is the most JSON that stdout and stderr may take up together to share one page.
	maxUnpaged = 24_000
)

// placeStderr returns the text for a result's stderr. If that is not all of it, the whole is added
// to stdout, so that it is paged and stored like any answer.
func placeStderr(stdout, stderr *output, emit func(agent.Event)) string {
	start, rest := stderr.Text()
	if len(start) <= 2*stderrEnd || shareAPage(stdout, stderr) {
		return strings.TrimSpace(start)
	}
	emit(agent.Note("stderr is too long to show apart; all of it follows the line [stderr] in the answer"))
	stdout.Add("\n[stderr]\n")
	stdout.Add(start)
	if rest != nil {
		lines := termtext.Lines{Emit: stdout.Add}
		_, _ = io.Copy(&lines, rest) // a file that was just written can be read
		lines.Flush()
	}
	return stderr.ends()
}

// ends returns the output, or of a long one its start and its end.
func (o *output) ends() string {
	start, _ := o.Text()
	if len(start) <= 2*stderrEnd {
		return strings.TrimSpace(start)
	}
	return strings.TrimSpace(cut.Head(start, stderrEnd) + cut.Gap + o.end)
}

func shareAPage(stdout, stderr *output) bool {
	if stdout.Len()+stderr.Len() > maxUnpaged {
		return false
	}
	out, _ := stdout.Text()
	errors, _ := stderr.Text()
	encoded, _ := json.Marshal(out + errors) // a string always encodes
	return len(encoded) <= maxUnpaged
}
