package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

func (s *Server) changesTool() served {
	tool := &mcp.Tool{
		Name:        "changes",
		Description: "Lists or shows what runs changed in files, and undoes that. Applies, branches or discards the worktree of an isolated run.",
		Annotations: writes(true, false),
	}
	action := stringArg("action", "The default is diff with a runId, and list without.")
	action.Enum = []string{"list", "diff", "undo", "apply", "branch", "discard"}
	properties := []property{
		action, nameArg("runId", "From an earlier result."), nameArg("branch", "The name of the new branch."),
		intArg("offset", "The nextOffset of the diff's previous page.", 0),
	}
	return served{tool, properties, func() { addTool(s.mcp, tool, properties, s.changes) }}
}

type changesCall struct {
	Action string `json:"action"`
	RunID  string `json:"runId"`
	Branch string `json:"branch"`
	Offset int    `json:"offset"`
}

func (s *Server) changes(ctx context.Context, req *mcp.CallToolRequest, in changesCall) (*mcp.CallToolResult, error) {
	in.RunID = strings.TrimSpace(in.RunID)
	switch {
	case in.Action == "list" || (in.Action == "" && in.RunID == ""):
		return s.listChanges(ctx)
	case in.RunID == "":
		return nil, errors.New(`"runId" is missing; {"action": "list"} shows the changes`)
	case in.Action == "diff" || in.Action == "":
		return s.showDiff(ctx, in)
	case !s.opts.Registry.MayApprove():
		return nil, fmt.Errorf("an agent may not %s a change; leave that to its caller", in.Action)
	}

	var question *mcp.CallToolResult
	outcome, err := s.opts.Runs.Changes.Act(ctx, in.Action, in.RunID, strings.TrimSpace(in.Branch), func(l changes.Landing) (err error) {
		question, err = s.mayApply(req, l)
		return err
	})
	if question != nil {
		return question, nil
	}
	if err != nil {
		return nil, err
	}
	done := render.OutcomeOf(in.Action, outcome)
	return reply(done.Message, done), nil
}

// mayApply returns nil if a caller may apply a change. Beside an error, it may return the question to
// put to the person first.
func (s *Server) mayApply(req *mcp.CallToolRequest, l changes.Landing) (*mcp.CallToolResult, error) {
	c, snapshot := l.Change, s.opts.Registry.Snapshot()
	byHand := fmt.Sprintf("a person can read it and run `agent-factory-mcp changes apply %s`", c.ID)
	if !c.Passed {
		return nil, fmt.Errorf("%s did not end as done, so a caller cannot apply it; continue its conversation until it does, or %s", c.ID, byHand)
	}
	protected := snapshot.Protected()
	for _, file := range l.Files {
		if providers.Protects(protected, file) {
			return nil, fmt.Errorf("%s changes %s, which says what agents run, so a caller cannot apply it; %s", c.ID, file, byHand)
		}
	}
	if a, err := snapshot.Find(c.Agent); err == nil && a.Available() && a.Entry.Apply {
		return nil, nil
	}

	subject := fmt.Sprintf("apply %s %v", c.ID, c.Parts[0].Change)
	said, err := s.answerIn(req, subject)
	needsYes := fmt.Errorf(`applying needs the user's yes, or "apply": true on %s; %s`, c.Agent, byHand)
	switch {
	case err != nil || said == accepted:
		return nil, err
	case said == declined:
		return nil, errors.New("the user did not allow it, so nothing was changed")
	case s.canAsk(req):
		return s.ask(subject, fmt.Sprintf("Apply the change that %s made in %s to your files? It touches %s, and can be undone.", c.Agent, c.ID, checkpoint.List(c.Paths))), needsYes
	}
	return nil, needsYes
}

func (s *Server) listChanges(ctx context.Context) (*mcp.CallToolResult, error) {
	const maxListed = 40
	all, err := s.opts.Runs.Changes.List(ctx, maxListed+1)
	if err != nil {
		return nil, err
	}
	// A worktree that waits is listed however old it is.
	shown := 0
	listed := slices.DeleteFunc(render.ChangesOf(all), func(c render.Change) bool {
		shown++
		return shown > maxListed && c.Worktree == ""
	})
	var lines []string
	for _, c := range listed {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s (%s, %s): %s %s", c.RunID, c.Agent, c.What(), c.State, c.Paths(), c.Worktree)))
	}
	if len(listed) < len(all) {
		lines = append(lines, "Older ones are not listed.")
	}
	return reply(cmp.Or(strings.Join(lines, "\n"), "No run has changed files in this project."), struct {
		Changes []render.Change `json:"changes"`
	}{listed}), nil
}

func (s *Server) showDiff(ctx context.Context, in changesCall) (*mcp.CallToolResult, error) {
	log := s.opts.Runs.Changes
	c, err := log.Get(ctx, in.RunID)
	if err != nil {
		return nil, err
	}
	// JSON can make a text several times as long.
	var diff render.Diff
	for size := pageSize; size == pageSize || len(encode(diff)) > maxReply; size /= 2 {
		if diff, err = render.DiffOf(ctx, log, c, render.Page{Offset: in.Offset, Size: size}); err != nil {
			return nil, err
		}
	}
	text := cmp.Or(diff.Diff, "No content changed.")
	if diff.NextOffset > 0 {
		text += fmt.Sprintf("\n\nThe diff goes on. For more call changes with {\"action\": \"diff\", \"runId\": %q, \"offset\": %d}.", c.ID, diff.NextOffset)
	}
	return reply(text, diff), nil
}
