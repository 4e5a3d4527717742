package run

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/session"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
)

func worktreesDir(stateDir string) string { return filepath.Join(stateDir, "worktrees") }

// SweepWorktrees removes the worktrees that killed servers left with no work in them.
func (r *Runner) SweepWorktrees(ctx context.Context) {
	worktree.Sweep(ctx, r.opts.Runner, worktreesDir(r.opts.StateDir), r.opts.Log)
}

// workspace moves a turn into its conversation's own worktree, and reports what it changed there.
type workspace struct {
	runner  *proc.Runner
	slots   slots
	timeout time.Duration
	log     *slog.Logger
	// path is where the worktree is made, and state is the conversation that keeps it.
	path  string
	state *session.State
	// hasShell reports that the agent can write outside its worktree too.
	hasShell bool
	next     agent.Asker
}

func (w workspace) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
	worktree.Sweep(ctx, w.runner, filepath.Dir(w.path), w.log)
	unlock, err := worktree.Lock(ctx, w.path)
	if err != nil {
		return agent.Result{}, cmp.Or(context.Cause(ctx), noWorktree(err))
	}
	defer unlock()
	var tree worktree.Tree
	err = w.slots.hold(ctx, w.timeout, emit, func(ctx context.Context) (err error) {
		tree, err = w.checkOut(ctx, req.Dir)
		return err
	})
	if err != nil {
		return agent.Result{}, noWorktree(err)
	}
	w.state.Worktree = &tree
	emit(agent.Step("working in the worktree %s", tree.Path))

	req.Dir, req.Env = tree.Dir, tree.Environ(req.Env)
	result, err := w.next.Ask(ctx, req, emit)

	changes, compareErr := tree.Finish(context.WithoutCancel(ctx), w.runner)
	if compareErr != nil {
		emit(agent.Note("its worktree %s was kept, but could not be compared: %v", tree.Path, compareErr))
	}
	result.Worktree = (*agent.Changes)(changes)
	wroteOutside := result.MayHaveWritten && w.hasShell
	result.MayHaveWritten = changes != nil || compareErr != nil || wroteOutside
	return result, err
}

func (w workspace) checkOut(ctx context.Context, dir string) (worktree.Tree, error) {
	if w.state.Worktree != nil {
		return w.state.Worktree.Ensure(ctx, w.runner)
	}
	return worktree.Create(ctx, w.runner, dir, w.path)
}

func noWorktree(err error) error { return fmt.Errorf("no worktree could be made for it: %w", err) }
