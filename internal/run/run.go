// Package run is the path that every call takes. A [Runner] checks the call, builds a chain of
// wrappers for it, and starts that as a job.
//
// Each wrapper is an [agent.Asker] that adds one feature to the next, and has a file of its own.
// From the outside in, they are:
//
//   - team: asks several agents as child jobs, and then a synthesizer;
//   - fallback: asks the next agent when one cannot answer;
//   - conversation: lets one turn at a time continue a conversation;
//   - workspace: works in a worktree, or else inPlace reports what was changed in the user's files;
//   - verified: runs the checks and the review, and sends a failure back;
//   - structured: holds the answer to a schema;
//   - turn: replays the earlier turns and records the new one;
//   - briefing: adds the team's knowledge to the prompt;
//   - process: holds a process slot and the timeout;
//   - metered, daily and priced: hold the turn to the budgets and the daily cap, and give it a cost;
//   - checkpointed: takes checkpoints around a turn that may write in place.
//
// Package launch then runs the CLI. [call.chain] puts them together, and leaves out those that a call
// does not use. An ordinary program has no prompt, so it is no Asker. It shares the job, the process
// slot and the checkpoints.
package run

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/launch"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/session"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// Options wires a Runner.
type Options struct {
	Registry *registry.Registry
	Runner   *proc.Runner
	State    *store.DB
	Root     string
	StateDir string
	// Env is the environment that programs inherit.
	Env []string
	// KeepWarm lets agents keep processes ready between calls.
	KeepWarm bool
	Lineage  Lineage
	// Briefer is nil when the project has no knowledge layer.
	Briefer Briefer
	Log     *slog.Logger
}

// Runner starts calls as jobs. It is safe for concurrent use.
type Runner struct {
	// Jobs follows, reads and cancels the calls.
	Jobs *job.Queue
	// History holds the record of the runs of every server.
	History *history.Log
	// Changes reads, undoes and lands what they changed.
	Changes *changes.Log

	opts     Options
	sessions *session.Store
	launcher *launch.Launcher
	pool     *launch.Pool

	// mu guards slots, which is replaced when limits.concurrency changes.
	mu    sync.Mutex
	slots slots
}

// New returns a Runner. It starts no process and does not touch the state store.
func New(opts Options) *Runner {
	limits := opts.Registry.Snapshot().Config.Limits
	log := history.New(opts.State, opts.Root)
	launcher := launch.New(opts.Runner, opts.StateDir)
	return &Runner{
		Jobs:     job.NewQueue(log, limits.Concurrency, opts.Log),
		Changes:  changes.New(opts.State, opts.Runner, opts.StateDir, opts.Root),
		History:  log,
		opts:     opts,
		sessions: session.New(opts.State, opts.Root),
		launcher: launcher,
		pool:     launch.NewPool(launcher, opts.idleLimit(limits)),
	}
}

// Close ends every job and idle process, and returns once they are gone and recorded.
func (r *Runner) Close() {
	r.Jobs.Close()
	r.pool.Close()
	_ = r.sessions.Flush(context.Background()) // each of those turns has reported its own failure
}

// start starts a job, unless agents are already calling agents too deeply.
func (r *Runner) start(spec job.Spec) (*job.Job, error) {
	limits := r.limits()
	if err := r.opts.Lineage.check(limits.Depth); err != nil {
		return nil, err
	}
	r.Jobs.SetConcurrency(limits.Concurrency)
	return r.Jobs.Start(spec)
}

func launchCall(a *registry.Agent, req agent.Request) (launch.Call, error) {
	turn, err := a.Provider.NewTurn(req)
	return launch.Call{Agent: a.Name, Program: a.Program, Turn: turn, Continues: a.Entry.Verify != nil || a.Entry.ResumeSession > 1}, err
}

// complete adds to a request what comes from the agent's entry.
func (r *Runner) complete(a *registry.Agent, req agent.Request) (_ agent.Request, err error) {
	if a.Missing != nil {
		return req, &agent.Failure{Cause: agent.CauseUnreachable, Message: a.Missing.Error()}
	}
	if err := a.CheckFolder(false); err != nil {
		return req, err
	}
	if req.Flags == nil {
		if req.Flags, err = a.Flags(nil); err != nil {
			return req, err
		}
	}
	req.Dir = a.Dir
	req.Env, err = r.turnEnviron(a, req)
	return req, err
}

// secrets returns the keys that the agents, their fallbacks and their MCP servers are given, and so
// might print.
func (r *Runner) secrets(agents ...*registry.Agent) secret.Values {
	var values secret.Values
	for _, first := range agents {
		for _, a := range append([]*registry.Agent{first}, first.Fallbacks...) {
			env, _ := a.Entry.Environ(r.opts.Env) // an agent whose environment fails never starts
			for _, server := range a.Entry.MCPServers {
				env = append(env, pairs(server.Env)...)
				env = append(env, pairs(server.Headers)...)
			}
			values = append(values, secret.FromEnv(env)...)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// pairs returns variables or headers as NAME=value, without the scheme of an authorization.
func pairs(values map[string]string) []string {
	var list []string
	for name, value := range values {
		list = append(list, name+"="+strings.TrimPrefix(value, "Bearer "))
	}
	return list
}
