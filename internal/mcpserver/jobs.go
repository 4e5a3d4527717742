package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
)

func (s *Server) addJobTools() {
	action := stringArg("action", "The default is wait with a runId, and list without. status does not wait.")
	action.Enum = []string{"wait", "status", "cancel", "list"}
	addTool(s.mcp, &mcp.Tool{
		Name:        "job",
		Description: "Waits for a run and returns its answer or its progress so far, reads further pages of a long answer, cancels a run, or lists recent runs.",
		Annotations: writes(false, false),
	}, []property{action, nameArg("runId", "From an earlier result."), intArg("offset", "The nextOffset of the previous page.", 0)}, s.job)
}

type jobCall struct {
	Action string `json:"action"`
	RunID  string `json:"runId"`
	Offset int    `json:"offset"`
}

// job never cancels a run because its own call was given up: the caller still has the id.
func (s *Server) job(ctx context.Context, req *mcp.CallToolRequest, in jobCall) (*mcp.CallToolResult, error) {
	id := strings.TrimSpace(in.RunID)
	if in.Action == "list" || (in.Action == "" && id == "") {
		return s.listJobs(ctx)
	}
	if id == "" {
		return nil, errors.New(`"runId" is missing; {"action": "list"} shows the recent runs`)
	}
	waiting, stop := context.WithTimeout(ctx, s.maxWait(req))
	defer stop()
	switch in.Action {
	case "status":
	case "cancel":
		if err := s.opts.Runs.Jobs.Cancel(waiting, id); err != nil {
			return nil, err
		}
	default:
		s.opts.Runs.Jobs.Follow(waiting, id, notifier(ctx, req))
	}
	result, err := render.PageOf(ctx, s.opts.Runs.Jobs, id, render.Page{Offset: in.Offset, Size: pageSize})
	if err != nil {
		return nil, err
	}
	return toolResult(result), nil
}

type jobSummary struct {
	RunID      string         `json:"runId"`
	Agent      string         `json:"agent"`
	Status     history.Status `json:"status"`
	DurationMS int64          `json:"durationMs"`
	Prompt     string         `json:"prompt"`
}

func (s *Server) listJobs(ctx context.Context) (*mcp.CallToolResult, error) {
	const finished, listed = 20, 100
	runs, err := s.opts.Runs.Jobs.Recent(ctx, finished)
	if err != nil {
		return nil, err
	}
	unlisted := max(0, len(runs)-listed)
	runs = runs[:len(runs)-unlisted]
	list := struct {
		Runs     []jobSummary `json:"runs"`
		Unlisted int          `json:"unlisted,omitempty"`
	}{make([]jobSummary, len(runs)), unlisted}
	lines := make([]string, len(runs))
	for i, r := range runs {
		prompt := clip(strings.Join(strings.Fields(r.Prompt), " "), 60)
		list.Runs[i] = jobSummary{r.ID, r.Agent, r.Status, r.Duration.Milliseconds(), prompt}
		lines[i] = fmt.Sprintf("%s %s %s %s: %s", r.ID, r.Agent, r.Status, render.Elapsed(r.Duration.Milliseconds()), prompt)
	}
	if unlisted > 0 {
		lines = append(lines, fmt.Sprintf("%d more are not listed.", unlisted))
	}
	return reply(cmp.Or(strings.Join(lines, "\n"), "This project has no runs yet."), list), nil
}
