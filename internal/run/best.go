package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
)

// An entrant is a team's member that has left a change in its worktree.
type entrant struct {
	run   history.Run
	work  work
	lines int
}

func (e entrant) passed() bool { return e.run.Status == history.Done }

func (r *Runner) workOf(ctx context.Context, runID string) (work, error) {
	c, err := r.Changes.Get(ctx, runID)
	if err != nil {
		return work{}, err
	}
	store, err := r.Changes.Store(c, c.Parts[0])
	return work{c.Worktree.Path, store, c.Parts[0].Change}, err
}

// entrants leaves out a change that cannot be read, since that could not be landed either.
func (t team) entrants(ctx context.Context, runs []history.Run) []entrant {
	var entrants []entrant
	for _, run := range runs {
		if run.Worktree == nil || run.Worktree.Apply == "" {
			continue
		}
		e := entrant{run: run}
		var err error
		if e.work, err = t.workOf(ctx, run.ID); err == nil {
			e.lines, err = e.work.store.Lines(ctx, e.work.change)
		}
		if err == nil {
			entrants = append(entrants, e)
		}
	}
	return entrants
}

// smallest returns the id of the smallest change that passed, or "".
func smallest(entrants []entrant) string {
	passed := slices.DeleteFunc(slices.Clone(entrants), func(e entrant) bool { return !e.passed() })
	if len(passed) == 0 {
		return ""
	}
	return slices.MinFunc(passed, func(a, b entrant) int { return cmp.Compare(a.lines, b.lines) }).run.ID
}

// choicePrompt shows a synthesizer each change with its checks, and asks it to choose.
func choicePrompt(ctx context.Context, entrants []entrant) string {
	if len(entrants) == 0 {
		return ""
	}
	var prompt strings.Builder
	prompt.WriteString("\n\nThe agents made these changes, each in a worktree of its own:\n")
	for _, e := range entrants {
		share := agent.MaxPrompt / 8 / len(entrants)
		diff, err := e.work.diff(ctx, share)
		if err != nil {
			diff = "[the diff cannot be read]"
		}
		checks := ""
		if e.run.Verify != nil {
			checks = cut.Middle(render.Verification(*e.run.Verify), share) + "\n"
		}
		fmt.Fprintf(&prompt, "\n<change runId=%q agent=%q status=%q>\n%s%s</change>\n", e.run.ID, e.run.Agent, e.run.Status, checks, diff)
	}
	if smallest(entrants) != "" {
		prompt.WriteString("\nChoose the one to land among those whose status is done. End your answer with a line of \"best:\" and its runId.")
	}
	return prompt.String()
}

// chosen returns the last run that a synthesizer's answer names, if that passed. A line that starts with
// "best" counts above any other mention.
func chosen(answer string, entrants []entrant) string {
	named := answer
	for line := range strings.Lines(answer) {
		if strings.HasPrefix(strings.ToLower(strings.TrimLeft(line, " *#-`\"")), "best") {
			named = line
		}
	}
	choice, at := "", -1
	for _, e := range entrants {
		if i := strings.LastIndex(named, e.run.ID); i > at && e.passed() {
			choice, at = e.run.ID, i
		}
	}
	return choice
}
