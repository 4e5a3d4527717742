// Package history keeps the record of a project's runs, with their events, in the state store.
//
// Keys are masked before anything is stored. The process that saved a run remembers what it
// masked, so its callers read the answer as it was written. Any other reader sees asterisks.
package history

import (
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
)

// Status is where a run stands.
type Status string

// The statuses of a run.
const (
	Running   Status = "running"
	Done      Status = "done"
	Failed    Status = "failed"
	Cancelled Status = "cancelled"
)

// Run is the record of one call.
type Run struct {
	ID, Agent, Prompt string
	Status            Status
	Error             string
	Started           time.Time
	Duration          time.Duration
	// Members holds the ids of a team's runs.
	Members []string
	// Children holds the ids of all the runs that were part of this one, and Parent that of the run
	// that this one was part of. ChildUsage is their share of Usage.
	Children   []string
	Parent     string
	ChildUsage agent.Usage
	// Notes holds what else the caller should know.
	Notes []string

	// Result is what came of the call, or has so far. When a run is read, Text is the part of the
	// answer that was asked for, and AnswerBytes is the length of the whole.
	agent.Result
	AnswerBytes int
	// IsData reports that the whole answer is JSON that met a schema.
	IsData bool
	// Steps holds the latest things that a running agent has done, a line each.
	Steps []string
}

// Total sums the runs of one agent.
type Total struct {
	Agent        string
	Runs, Failed int
	Duration     time.Duration
	Usage        agent.Usage
}

// details is the stored form of what has no column of its own.
type details struct {
	Prompt string `json:"prompt"`
	// Started is more exact than its column, and has the time zone.
	Started    time.Time           `json:"started"`
	Error      string              `json:"error,omitempty"`
	Members    []string            `json:"members,omitempty"`
	Notes      []string            `json:"notes,omitempty"`
	Session    string              `json:"sessionId,omitempty"`
	AnsweredBy string              `json:"answeredBy,omitempty"`
	Denials    []agent.Denial      `json:"denied,omitempty"`
	ExitCode   *int                `json:"exitCode,omitempty"`
	Stderr     string              `json:"stderr,omitempty"`
	Changed    []string            `json:"changed,omitempty"`
	Worktree   *agent.Changes      `json:"worktree,omitempty"`
	Verify     *agent.Verification `json:"verify,omitempty"`
	Best       string              `json:"best,omitempty"`
	Children   []string            `json:"children,omitempty"`
	Parent     string              `json:"parent,omitempty"`
	ChildUsage agent.Usage         `json:"childUsage,omitzero"`
	Estimated  bool                `json:"costEstimated,omitempty"`
	// IsData reports that the answer is the JSON that met a schema.
	IsData    bool   `json:"isData,omitempty"`
	ImageType string `json:"imageType,omitempty"`
}

func detailsOf(r Run) details {
	return details{
		Prompt: r.Prompt, Started: r.Started, Error: r.Error, Members: r.Members, Notes: r.Notes, Session: r.Session,
		AnsweredBy: r.AnsweredBy, Denials: r.Denials, ExitCode: r.ExitCode, Stderr: r.Stderr, Changed: r.Changed, Worktree: r.Worktree,
		Verify: r.Verify, Best: r.Best, Children: r.Children, Parent: r.Parent, ChildUsage: r.ChildUsage, Estimated: r.Usage.Estimated, IsData: r.IsData,
		ImageType: r.ImageType,
	}
}

func (d details) fill(r *Run) {
	r.Prompt, r.Started, r.Error, r.Members, r.Notes = d.Prompt, d.Started, d.Error, d.Members, d.Notes
	r.Session, r.AnsweredBy, r.Denials = d.Session, d.AnsweredBy, d.Denials
	r.ExitCode, r.Stderr, r.Changed, r.Worktree = d.ExitCode, d.Stderr, d.Changed, d.Worktree
	r.Verify, r.Best, r.IsData, r.ImageType = d.Verify, d.Best, d.IsData, d.ImageType
	r.Children, r.Parent, r.ChildUsage, r.Usage.Estimated = d.Children, d.Parent, d.ChildUsage, d.Estimated
}
