package run

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/session"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
)

// workspace is where a turn works.
type workspace struct {
	dir string
	// environ, if set, fits the agent's environment to the folder.
	environ func(env []string) []string
}

func (s *Service) worktreesDir() string { return filepath.Join(s.opts.StateDir, "worktrees") }

// SweepWorktrees removes the worktrees that killed servers left with no work in them.
func (s *Service) SweepWorktrees(ctx context.Context) {
	worktree.Sweep(ctx, s.opts.Runner, s.worktreesDir(), s.opts.Log)
}

// isolated takes the turn in the conversation's own worktree, if the agent is to have one.
func (s *Service) isolated(ctx context.Context, job *Job, c call, conversation *session.Turn) (turn, error) {
	if !c.agent.Entry.Worktree {
		return s.prompt(ctx, job, c, conversation.State, workspace{dir: c.agent.Dir})
	}
	s.SweepWorktrees(ctx)
	path := filepath.Join(s.worktreesDir(), conversation.ID)
	unlock, err := worktree.Lock(ctx, path)
	if err != nil {
		return turn{}, fmt.Errorf("no worktree could be made for it: %w", err)
	}
	defer unlock()
	var tree worktree.Tree
	if conversation.Worktree != nil {
		tree, err = conversation.Worktree.Ensure(ctx, s.opts.Runner)
	} else {
		tree, err = worktree.Create(ctx, s.opts.Runner, c.agent.Dir, path)
	}
	if err != nil {
		return turn{}, fmt.Errorf("no worktree could be made for it: %w", err)
	}
	conversation.Worktree = &tree
	job.step("working in the worktree " + tree.Path)

	t, err := s.prompt(ctx, job, c, conversation.State, workspace{dir: tree.Dir, environ: tree.Environ})
	changes, finishErr := tree.Finish(context.WithoutCancel(ctx), s.opts.Runner)
	if finishErr != nil {
		job.note(fmt.Sprintf("its worktree %s was kept, but could not be compared: %v", tree.Path, finishErr))
	}
	t.report.Worktree, t.mayHaveWritten = changes, changes != nil || finishErr != nil || t.mayHaveWritten && c.agent.Access.Exceeds(config.Edit)
	return t, err
}
