package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// SweepWorktrees removes the worktrees that killed servers left with no work in them.
func (r *Runner) SweepWorktrees(ctx context.Context) {
	worktree.Sweep(ctx, r.opts.Runner, worktree.Dir(r.opts.StateDir), r.opts.Log)
}

// visitor moves a call into a worktree that exists.
type visitor struct {
	tree worktree.Tree
	next agent.Asker
}

func (v visitor) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
	req.Dir = v.tree.DirFor(req.Dir)
	req.Env = v.tree.Environ(req.Env, req.Dir)
	return v.next.Ask(ctx, req, emit)
}

// visit returns the change of the isolated run that a caller's worktree argument names, or nil if it is empty.
func (r *Runner) visit(ctx context.Context, id string) (*changes.Change, error) {
	id = strings.TrimSpace(id)
	if id == "" {
		return nil, nil
	}
	c, err := r.Changes.Get(ctx, id)
	if err == nil && c.Worktree == nil {
		err = fmt.Errorf("%s has no worktree; its changes are in the project's own files", id)
	}
	if err != nil {
		return nil, fmt.Errorf("worktree: %w", err)
	}
	return &c, nil
}

// workspace moves a call into a worktree, one writer at a time, and records and reports what it changed there.
type workspace struct {
	call
	agent *registry.Agent
	// path is where the worktree is. tree holds it, and is nil until it has been made.
	path string
	tree **worktree.Tree
	next agent.Asker
}

func (w workspace) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
	w.SweepWorktrees(ctx)
	unlock, err := worktree.Lock(ctx, w.path)
	if err != nil {
		return agent.Result{}, cmp.Or(context.Cause(ctx), noWorktree(err))
	}
	defer unlock()
	var tree worktree.Tree
	err = w.currentSlots().hold(ctx, timeoutOf(w.agent), emit, func(ctx context.Context) (err error) {
		tree, err = w.checkOut(ctx, req.Dir)
		return err
	})
	if err != nil {
		return agent.Result{}, noWorktree(err)
	}
	if tree.IsNew && len(w.called.Entry.Setup) > 0 {
		if tree, err = w.setUp(ctx, tree, emit); err != nil {
			return agent.Result{}, err
		}
	}
	*w.tree = &tree
	emit(agent.Step("working in the worktree %s", tree.Path))

	title := cut.Line(w.secrets(w.agent).Mask(strings.SplitN(strings.TrimSpace(req.Prompt), "\n", 2)[0]), 70)
	change := changes.Change{ID: w.job.ID, Kind: changes.Isolated, Agent: w.agent.Name, At: time.Now(), Title: title, Worktree: &tree}
	_ = w.Changes.BeginWorktree(ctx, change) // a worktree without a record is found later
	result, err := visitor{tree, w.next}.Ask(ctx, req, emit)

	// Without checks of its own, a run cannot make another's failed work pass.
	change.Checked = result.Verify != nil
	change.Passed = err == nil && (change.Checked || w.visiting == nil || w.Changes.LastPassed(context.WithoutCancel(ctx), tree.Path))
	work, compareErr := w.Changes.FinishWorktree(context.WithoutCancel(ctx), change)
	if compareErr != nil {
		emit(agent.Note("its worktree %s was kept, but could not be compared or recorded: %v", tree.Path, compareErr))
	}
	result.Worktree = w.describe(tree, work)
	wroteOutside := result.MayHaveWritten && w.agent.Access.Exceeds(agent.Edit)
	result.MayHaveWritten = work != nil || compareErr != nil || wroteOutside
	return result, err
}

func (w workspace) checkOut(ctx context.Context, dir string) (tree worktree.Tree, err error) {
	if w.visiting != nil && (*w.tree).Missing() {
		return tree, errors.New("it has been discarded")
	}
	_ = w.Changes.Recover(ctx) // the store has said why it cannot be read when the run is recorded
	if *w.tree != nil {
		tree, err = (*w.tree).Ensure(ctx, w.opts.Runner)
	} else {
		tree, err = worktree.Create(ctx, w.opts.Runner, dir, w.path)
	}
	if err == nil && tree.IsNew && *w.tree != nil {
		err = w.Changes.ForgetWorktree(ctx, tree.Path)
	}
	return tree, err
}

func noWorktree(err error) error { return fmt.Errorf("no worktree could be made for it: %w", err) }

func (w workspace) describe(tree worktree.Tree, work *worktree.Work) *agent.Changes {
	if work == nil {
		return nil
	}
	described := &agent.Changes{Path: tree.Path, Summary: work.Summary, Discard: w.changesCommand("discard")}
	if len(work.Names) > 0 {
		described.Apply = w.changesCommand("apply")
	}
	return described
}

// changesCommand returns a command line that acts on the run's change from any folder. It is for a
// POSIX shell, or on Windows for PowerShell.
func (w workspace) changesCommand(action string) string {
	program, _ := os.Executable()
	quote, call := strings.NewReplacer("'", `'\''`), ""
	if runtime.GOOS == "windows" {
		// PowerShell takes typographic single quotes for the plain one.
		quote, call = strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛"), "& "
	}
	return fmt.Sprintf("%s'%s' changes %s %s --dir '%s'", call, quote.Replace(program), action, w.job.ID, quote.Replace(w.opts.Root))
}
