package render

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
)

// maxListed bounds the denials and team members that Remarks spells out.
const maxListed = 12

// Remarks returns what a reader must know beside the answer, one item for each line or block.
func (r Result) Remarks() []string {
	var lines []string
	if r.AnsweredBy != "" && len(r.Results) == 0 {
		lines = append(lines, fmt.Sprintf("Answered by %s in place of %s.", r.AnsweredBy, r.Agent))
	}
	lines = append(lines, r.Notes...)
	for _, d := range r.Denied[:min(len(r.Denied), maxListed)] {
		lines = append(lines, fmt.Sprintf("Denied: %s (to allow it: %s)", strings.TrimSpace(d.Tool+" "+d.Detail), d.Allow))
	}
	if r.Verify != nil {
		lines = append(lines, Verification(*r.Verify))
	}
	if r.Best != "" {
		lines = append(lines, "The change to land is that of "+r.Best+".")
	}
	if len(r.Changed) > 0 {
		lines = append(lines, fmt.Sprintf("Changed: %s. To take that back: changes undo %s", checkpoint.List(r.Changed), r.RunID))
	}
	if w := r.Worktree; w != nil {
		lines = append(lines, fmt.Sprintf("Its changes are in the worktree %s:\n%s", w.Path, w.Summary))
		if w.Apply != "" {
			lines = append(lines, "To apply them: "+w.Apply)
		}
		lines = append(lines, "To discard them: "+w.Discard)
	}
	for _, member := range r.Results[:min(len(r.Results), maxListed)] {
		lines = append(lines, member.summary())
		for _, remark := range member.Remarks() {
			lines = append(lines, "  "+strings.ReplaceAll(remark, "\n", "\n  "))
		}
	}
	return lines
}

// Verification words how an agent's work fared. Only a check that did not pass shows its output.
func Verification(v agent.Verification) string {
	lines := []string{fmt.Sprintf("Verification: %s, at attempt %d.", v.Outcome, v.Attempts)}
	for _, check := range v.Checks {
		if check.ExitCode == 0 {
			lines = append(lines, "Passed: "+check.Command)
			continue
		}
		before := Before(check)
		if before != "" {
			before = " (" + before + ")"
		}
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("Did not pass: %s%s\n%s", check.Command, before, check.Output)))
	}
	if review := v.Review; review != nil {
		lines = append(lines, fmt.Sprintf("Review by %s: %s [runId: %s]", review.Agent, cmp.Or(review.Verdict, "no verdict"), review.RunID))
		for _, finding := range review.Findings {
			lines = append(lines, "- "+finding)
		}
	}
	return strings.Join(lines, "\n")
}

// Before says how a check that failed fares without the agent's change, or returns "" if that is not known.
func Before(check agent.Check) string {
	switch {
	case check.FailedBefore == nil:
		return ""
	case *check.FailedBefore:
		return "it already failed before the agent began"
	}
	return "it passed before the agent began"
}

// MergedAnswers returns the answers that a team's synthesizer was given, or "" if it had none.
func (r Result) MergedAnswers() string {
	if r.AnsweredBy == "" || len(r.Results) == 0 {
		return ""
	}
	parts := []string{fmt.Sprintf("%s merged these answers:", r.AnsweredBy)}
	for _, member := range r.Results {
		parts = append(parts, section(member, member.NextOffset > 0))
	}
	return strings.Join(parts, "\n\n")
}

// Sections joins the answers of a team's members, under their names, within about limit bytes.
func Sections(runs []history.Run, limit int) string {
	parts := make([]string, len(runs))
	for i, run := range runs {
		run.Text = cut.Head(run.Text, limit/len(runs))
		parts[i] = section(resultOf(run), len(run.Text) < run.AnswerBytes)
	}
	return strings.Join(parts, "\n\n")
}

// section puts a team member's answer, or its failure, under its name.
func section(r Result, isCut bool) string {
	text := r.Answer
	if isCut {
		text += "\n[cut; " + r.RunID + " has the rest]"
	}
	if r.Status != history.Done {
		text = strings.TrimSpace(fmt.Sprintf("[%s] %s\n%s", r.Status, r.Error, text))
	}
	return "## " + r.Agent + "\n\n" + text
}

// Cause returns the sentence that says why the run gave no whole answer, or "".
func (r Result) Cause() string {
	switch r.Status {
	case history.Failed:
		return fmt.Sprintf("%s failed: %s", cmp.Or(r.AnsweredBy, r.Agent), r.Error)
	case history.Cancelled:
		return r.Agent + " was cancelled."
	}
	return ""
}

// UnsaidStderr returns the program's stderr, unless the error already quotes it.
func (r Result) UnsaidStderr() string {
	if text := strings.TrimSpace(r.Stderr); !strings.Contains(r.Error, text) {
		return text
	}
	return ""
}

// IDs returns the short line that names the run and its conversation.
func (r Result) IDs() string {
	ids := "runId: " + r.RunID
	if r.SessionID != "" {
		ids += ", sessionId: " + r.SessionID
	}
	if r.ExitCode != nil && *r.ExitCode != 0 {
		ids += fmt.Sprintf(", exitCode: %d", *r.ExitCode)
	}
	return "[" + ids + "]"
}

func (r Result) summary() string {
	line := fmt.Sprintf("%s: %s, %s", r.Agent, r.Status, Elapsed(r.DurationMS))
	if u := r.Usage; u.InputTokens+u.OutputTokens > 0 {
		line += fmt.Sprintf(", %d tokens in, %d out", u.InputTokens, u.OutputTokens)
	}
	return line + " " + r.IDs()
}

// Elapsed formats a run's duration.
func Elapsed(ms int64) string {
	d := time.Duration(ms) * time.Millisecond
	if d >= time.Second {
		d = d.Round(100 * time.Millisecond)
	}
	return d.String()
}
