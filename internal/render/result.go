// Package render turns runs into what callers receive: the JSON of a result, its pages and its text.
// The MCP server and the terminal commands share it. The JSON names here are public.
package render

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
)

// minShare is the least of a member's answer that a team's page shows.
const minShare = 40

// Result is one page of a run.
type Result struct {
	Status history.Status `json:"status"`
	// Answer is the part of the answer that was asked for, or the latest output.
	Answer    string `json:"answer"`
	Error     string `json:"error,omitempty"`
	RunID     string `json:"runId"`
	SessionID string `json:"sessionId,omitempty"`
	Agent     string `json:"agent"`
	// AnsweredBy names the fallback or synthesizer that gave the answer.
	AnsweredBy string              `json:"answeredBy,omitempty"`
	DurationMS int64               `json:"durationMs"`
	Usage      agent.Usage         `json:"usage,omitzero"`
	Denied     []agent.Denial      `json:"denied,omitempty"`
	ExitCode   *int                `json:"exitCode,omitempty"`
	Stderr     string              `json:"stderr,omitempty"`
	Changed    []string            `json:"changed,omitempty"`
	Worktree   *agent.Changes      `json:"worktree,omitempty"`
	Verify     *agent.Verification `json:"verify,omitempty"`
	// Data is the answer as JSON. It is whole or absent.
	Data json.RawMessage `json:"data,omitempty"`
	Best string          `json:"best,omitempty"`
	// Notes holds what else the caller should know, and a running agent's latest steps.
	Notes []string `json:"notes,omitempty"`
	// NextOffset is where the answer's next page starts, in bytes. It is zero on the last page.
	NextOffset int `json:"nextOffset,omitempty"`
	// Results holds the results of a team's members.
	Results []Result `json:"results,omitempty"`
	// Image is the output of a program that printed one.
	Image *Image `json:"-"`

	// offset is where Answer starts in the whole answer.
	offset int
}

func resultOf(run history.Run) Result {
	var data json.RawMessage
	if run.IsData && len(run.Text) == run.AnswerBytes && json.Valid([]byte(run.Text)) {
		data = json.RawMessage(run.Text)
	}
	return Result{
		Verify: run.Verify, Data: data, Best: run.Best,
		Status: run.Status, Answer: run.Text, Error: run.Error, RunID: run.ID, SessionID: run.Session, Agent: run.Agent,
		AnsweredBy: run.AnsweredBy, DurationMS: run.Duration.Milliseconds(), Usage: run.Usage, Denied: run.Denials,
		ExitCode: run.ExitCode, Stderr: run.Stderr, Changed: run.Changed, Worktree: run.Worktree, Notes: slices.Concat(run.Notes, run.Steps),
	}
}

const dataTooLong = "the data is too long for one reply; join the pages of the answer, which is that JSON"

// Page selects part of an answer, in bytes.
type Page struct{ Offset, Size int }

// PageOf returns a page of any of the project's runs as it stands now.
func PageOf(ctx context.Context, jobs *job.Queue, id string, page Page) (Result, error) {
	run, err := jobs.Get(ctx, id, page.Offset, page.Size+utf8.UTFMax)
	if err != nil {
		return Result{}, err
	}
	return paged(ctx, jobs, run, page)
}

// FirstPage returns the first page of a job as it stands now.
func FirstPage(ctx context.Context, jobs *job.Queue, j *job.Job, size int) (Result, error) {
	run, err := j.Get(0, size+utf8.UTFMax)
	if err != nil {
		return Result{}, err
	}
	return paged(ctx, jobs, run, Page{Size: size})
}

// paged cuts the run's text, which starts at page.Offset, to size. A team shares the first page
// between its own answer and its members'.
func paged(ctx context.Context, jobs *job.Queue, run history.Run, page Page) (Result, error) {
	if run.ImageType != "" {
		return withImage(ctx, jobs, run)
	}
	result := resultOf(run)
	result.offset = page.Offset
	if len(run.Members) > 0 && page.Offset == 0 {
		page.Size /= 2
		for _, id := range run.Members {
			member, err := PageOf(ctx, jobs, id, Page{Size: max(minShare, page.Size/len(run.Members))})
			if err != nil {
				member = Result{Status: history.Failed, RunID: id, Error: err.Error()}
			}
			result.Results = append(result.Results, member)
		}
	}
	if run.Status == history.Running {
		result.Answer = cut.Tail(run.Text, page.Size/8)
		return result, nil
	}
	if page.Offset > run.AnswerBytes {
		return Result{}, fmt.Errorf("offset %d is past the end of the answer, which has %d bytes", page.Offset, run.AnswerBytes)
	}
	result.Answer = cut.Head(run.Text, page.Size)
	if next := page.Offset + len(result.Answer); next < run.AnswerBytes {
		result.NextOffset = next
		if run.IsData && page.Offset == 0 {
			result.Notes = append(result.Notes, dataTooLong)
		}
	}
	return result, nil
}
