package render

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
)

// Change is what one run, undo or apply changed in files.
type Change struct {
	RunID string        `json:"runId"`
	Kind  changes.Kind  `json:"kind"`
	State changes.State `json:"state"`
	Agent string        `json:"agent"`
	At    time.Time     `json:"at"`
	// Of is the runId that an undo or an apply acts on.
	Of string `json:"of,omitempty"`
	// Changed holds the first of the Files that were changed.
	Changed  []string `json:"changed"`
	Files    int      `json:"files"`
	Worktree string   `json:"worktree,omitempty"`
	Branch   string   `json:"branch,omitempty"`
}

// ChangesOf returns changes as they are listed.
func ChangesOf(all []changes.Change) []Change {
	const shownPaths = 5
	listed := make([]Change, len(all))
	for i, c := range all {
		listed[i] = Change{RunID: c.ID, Kind: c.Kind, State: c.State, Agent: c.Agent, At: c.At, Of: c.Of, Files: c.Count, Branch: c.Branch}
		listed[i].Changed = append([]string{}, c.Paths[:min(len(c.Paths), shownPaths)]...)
		if c.Worktree != nil {
			listed[i].Worktree = c.Worktree.Path
		}
	}
	return listed
}

// What returns the kind of the change, with the run that it acts on.
func (c Change) What() string { return strings.TrimSpace(string(c.Kind) + " " + c.Of) }

// Paths returns the changed files as one short line.
func (c Change) Paths() string {
	line := strings.Join(c.Changed, ", ")
	if more := c.Files - len(c.Changed); more > 0 {
		line += fmt.Sprintf(" and %d more", more)
	}
	return termtext.Visible(cut.Line(line, 300))
}

// Outcome is what an undo, an apply, a branch or a discard did.
type Outcome struct {
	Status history.Status `json:"status"`
	// RunID names the change. That of an undo or an apply can be undone in turn.
	RunID   string   `json:"runId"`
	Changed []string `json:"changed,omitempty"`
	Branch  string   `json:"branch,omitempty"`
	Commit  string   `json:"commit,omitempty"`
	Message string   `json:"message"`
}

// OutcomeOf words what an action did.
func OutcomeOf(action string, o changes.Outcome) Outcome {
	const shownPaths = 200
	var message string
	switch {
	case action == "discard":
		message = fmt.Sprintf("Deleted the worktree of %s.", o.ID)
	case action == "branch":
		message = fmt.Sprintf("Committed %s to the new branch %s.", checkpoint.List(o.Paths), o.Branch)
	case len(o.Paths) == 0:
		message = "No file needed changing."
	case action == "undo":
		message = fmt.Sprintf("Undid the changes to %s. To bring them back: changes undo %s", checkpoint.List(o.Paths), o.ID)
	default:
		message = fmt.Sprintf("Applied the changes to %s. To take them back: changes undo %s", checkpoint.List(o.Paths), o.ID)
	}
	for _, note := range o.Notes {
		message += "\nNote: " + note + "."
	}
	return Outcome{Status: history.Done, RunID: o.ID, Changed: o.Paths[:min(len(o.Paths), shownPaths)], Branch: o.Branch, Commit: o.Commit, Message: message}
}

// Diff is one page of a change's diff.
type Diff struct {
	RunID string `json:"runId"`
	Diff  string `json:"diff"`
	// NextOffset is where the next page starts, in bytes. It is zero on the last page.
	NextOffset int `json:"nextOffset,omitempty"`
}

// DiffOf returns a page of a change's diff.
func DiffOf(ctx context.Context, log *changes.Log, c changes.Change, page Page) (Diff, error) {
	w := &window{skip: page.Offset, room: page.Size + utf8.UTFMax}
	if err := log.Diff(ctx, c, w); err != nil {
		return Diff{}, err
	}
	if w.skip > 0 {
		return Diff{}, fmt.Errorf("offset %d is past the end of the diff, which has %d bytes", page.Offset, page.Offset-w.skip)
	}
	text := cut.Head(string(w.kept), page.Size)
	diff := Diff{RunID: c.ID, Diff: strings.ToValidUTF8(text, string(utf8.RuneError))}
	if len(text) < len(w.kept) {
		diff.NextOffset = page.Offset + len(text)
	}
	return diff, nil
}

// window keeps a part of what is written to it.
type window struct {
	skip, room int
	kept       []byte
}

func (w *window) Write(p []byte) (int, error) {
	skipped := min(w.skip, len(p))
	w.skip -= skipped
	rest := p[skipped:]
	w.kept = append(w.kept, rest[:min(len(rest), w.room-len(w.kept))]...)
	return len(p), nil
}
