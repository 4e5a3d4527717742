package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// verified checks an agent's work, has it reviewed, and sends a failure back to the same conversation.
// It returns no error only if the last attempt passed.
type verified struct {
	settings config.Verify
	site     site
	// run runs one check in a folder. Its error says why the check could not run.
	run func(ctx context.Context, name string, command []string, dir string, emit func(agent.Event)) (agent.Check, error)
	// review is nil if there is no reviewer. It returns what the review spent too.
	review func(ctx context.Context, task agent.Request, diff string) (agent.Review, agent.Usage, error)
	// addTask is set with review. It returns a prompt after those of the conversation's earlier turns,
	// since the change may be the work of several.
	addTask func(prompt string) string
	next    agent.Asker
}

func (v verified) Ask(ctx context.Context, task agent.Request, emit func(agent.Event)) (agent.Result, error) {
	var result agent.Result
	req := task
	if v.review != nil {
		task.Prompt = v.addTask(task.Prompt)
	}
	for attempt := 1; ; attempt++ {
		last := result.Verify
		turn, err := v.next.Ask(ctx, req, emit)
		result = following(result, turn)
		// The work so far must not be handed to a fallback as if there were none.
		result.MayHaveWritten = result.MayHaveWritten || attempt > 1
		if err != nil {
			result.Verify = last
			return result, err
		}

		result.Verify = &agent.Verification{Outcome: agent.Unchecked, Attempts: attempt, Checks: []agent.Check{}}
		complaint, err := v.judge(ctx, task, &result, emit)
		if err != nil {
			// The cause is dropped, since no other agent could do better.
			return result, cmp.Or(context.Cause(ctx), fmt.Errorf("its work could not be verified: %s", err.Error()))
		}
		if complaint == "" {
			result.Verify.Outcome = agent.Passed
			return result, nil
		}
		result.Verify.Outcome = agent.Failed
		if attempt > v.settings.Retries {
			return result, v.giveUp(ctx, task.Dir, result.Verify, emit)
		}
		emit(agent.Step("retrying: attempt %d of %d", attempt+1, v.settings.Retries+1))
		req.Prompt, req.Files = complaint, nil
	}
}

// judge fills in result.Verify. It returns what to tell the agent, or "" if its work has passed.
func (v verified) judge(ctx context.Context, task agent.Request, result *agent.Result, emit func(agent.Event)) (complaint string, err error) {
	report := result.Verify
	touched, err := v.touchedProtected(ctx, task.Dir)
	if err != nil {
		return "", err
	}
	if len(touched) > 0 {
		output := "these files are protected, and were changed: " + checkpoint.List(touched)
		report.Checks = append(report.Checks, agent.Check{Command: protectCheck, ExitCode: 1, Output: output})
		return "Your change is not accepted: " + output + ". Put them back as they were, and do the task without changing them.", nil
	}

	if len(v.settings.Run) > 0 {
		siteErr := v.site.try(ctx, func() { complaint, err = v.runChecks(ctx, task.Dir, report, emit) })
		if err = cmp.Or(err, siteErr); complaint != "" || err != nil {
			return complaint, err
		}
	}
	if v.review == nil {
		return "", nil
	}

	emit(agent.Step("review by %s", v.settings.Reviewer))
	diff, err := v.diff(ctx)
	if err != nil {
		return "", err
	}
	review, used, err := v.review(ctx, task, diff)
	report.Review, result.Usage = &review, result.Usage.Plus(used)
	if err != nil || review.Verdict == approve {
		return "", err
	}
	return "A reviewer has rejected your change. Deal with these findings:\n- " + strings.Join(review.Findings, "\n- "), nil
}

// runChecks stops at the first check that fails.
func (v verified) runChecks(ctx context.Context, dir string, report *agent.Verification, emit func(agent.Event)) (complaint string, err error) {
	for _, command := range v.settings.Run {
		check, err := v.run(ctx, "check", command, dir, emit)
		report.Checks = append(report.Checks, check)
		if err != nil {
			return "", err
		}
		if check.ExitCode != 0 {
			const format = "The check `%s` failed with exit code %d. Fix the cause, and do not weaken the check. Its output:\n\n%s"
			return fmt.Sprintf(format, check.Command, check.ExitCode, check.Output), nil
		}
	}
	return "", nil
}

// protectCheck stands for the command of the check that no protected file was changed.
const protectCheck = "protect"

// touchedProtected returns the changed files that the agent had to leave alone: those that match a
// pattern, and the checks' own scripts.
func (v verified) touchedProtected(ctx context.Context, dir string) ([]string, error) {
	var scripts []string
	for _, command := range v.settings.Run {
		if script := config.Script(command); script != "" {
			scripts = append(scripts, path.Clean(filepath.ToSlash(script)))
		}
	}
	if len(v.settings.Protect)+len(scripts) == 0 {
		return nil, nil
	}
	work, err := v.site.work(ctx)
	if err != nil {
		return nil, err
	}
	names, err := work.store.Names(ctx, work.change)
	if err != nil {
		return nil, err
	}
	// Patterns start at the agent's folder, as the checks do.
	below, _ := filepath.Rel(work.root, dir)
	for i, name := range names {
		names[i] = strings.TrimPrefix(name, filepath.ToSlash(below)+"/")
	}
	matched, err := work.store.Matching(ctx, v.settings.Protect, names)
	return slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(scripts, name) && !slices.Contains(matched, name) }), err
}

func (v verified) diff(ctx context.Context) (string, error) {
	work, err := v.site.work(ctx)
	if err != nil {
		return "", err
	}
	return work.diff(ctx, agent.MaxPrompt/2)
}

// giveUp returns the error of work that has failed its last attempt, and finds out whether a failing
// check would fail without that work too.
func (v verified) giveUp(ctx context.Context, dir string, report *agent.Verification, emit func(agent.Event)) error {
	if report.Review != nil {
		return fmt.Errorf("the reviewer %s rejected its change; read the findings, and continue the conversation to deal with them", report.Review.Agent)
	}
	check := &report.Checks[len(report.Checks)-1]
	if check.Command == protectCheck {
		return errors.New(check.Output)
	}
	emit(agent.Step("checking whether that failed before the agent began"))
	before, err := v.checkBefore(ctx, v.settings.Run[len(report.Checks)-1], dir, *check)
	if err != nil {
		emit(agent.Note("whether the check failed before the agent began is not known: %v", err))
	} else {
		check.FailedBefore = new(before.ExitCode != 0)
	}
	return cmp.Or(context.Cause(ctx), fmt.Errorf("the check `%s` failed; read its output, and continue the conversation to fix it", check.Command))
}

// checkBefore runs a check in a copy of the folder that is without the agent's change.
func (v verified) checkBefore(ctx context.Context, command []string, dir string, now agent.Check) (agent.Check, error) {
	work, err := v.site.work(ctx)
	if err != nil || work.change.From == work.change.To {
		return now, err
	}
	root, err := os.MkdirTemp("", "agent-factory-before-")
	if err != nil {
		return now, err
	}
	defer os.RemoveAll(root)
	if err := copyFolder(ctx, work.root, root); err != nil {
		return now, err
	}
	if err := work.store.Restore(ctx, work.change.Reversed(), root); err != nil {
		return now, err
	}
	below, _ := filepath.Rel(work.root, dir)
	return v.run(ctx, "check", command, filepath.Join(root, below), func(agent.Event) {})
}
