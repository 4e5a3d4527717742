package mcpserver

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/clients"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/plain"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/run"
)

// pageSize leaves room within maxReply for what follows the answer.
const pageSize = 24_000

// callAgent handles the tool of any agent or ordinary program.
func (s *Server) callAgent(ctx context.Context, req *mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
	a, err := s.opts.Registry.Snapshot().Find(req.Params.Name)
	if err != nil || !a.Available() {
		return nil, errors.New("this agent has just been changed or removed; Help lists the current ones")
	}
	if a.Tool != nil {
		if err := a.CheckFolder(false); err != nil {
			return nil, err
		}
		var in struct {
			plain.Call
			Worktree   string `json:"worktree"`
			Background bool   `json:"background"`
		}
		in.Params = args.take(a.Tool.Takes)
		if err := args.decode(&in); err != nil {
			return nil, err
		}
		job, err := s.opts.Runs.Exec(ctx, a, in.Call, in.Worktree)
		if err != nil {
			return nil, err
		}
		return s.deliver(ctx, req, job, in.Background)
	}

	var in struct {
		run.Request
		Background bool `json:"background"`
	}
	in.Flags = args.take(func(name string) bool {
		return slices.ContainsFunc(a.Params, func(p cliargs.Param) bool { return p.Name == name })
	})
	if err := args.decode(&in); err != nil {
		return nil, err
	}
	job, err := s.opts.Runs.Ask(ctx, a, in.Request)
	if err != nil {
		return nil, err
	}
	return s.deliver(ctx, req, job, in.Background)
}

// take removes the arguments whose names are wanted, and returns them.
func (a arguments) take(wanted func(name string) bool) map[string]any {
	values := map[string]any{}
	for name, value := range a {
		if wanted(name) {
			values[name] = value
			delete(a, name)
		}
	}
	return values
}

// deliver answers the call that started j. A job whose caller gives up is cancelled, since no one
// has its id; one that outlasts the wait goes on, and the caller gets the id.
func (s *Server) deliver(ctx context.Context, req *mcp.CallToolRequest, j *job.Job, background bool) (*mcp.CallToolResult, error) {
	if !background {
		waiting, stop := context.WithTimeout(ctx, s.maxWait(req))
		defer stop()
		j.Follow(waiting, notifier(ctx, req))
	}
	if ctx.Err() != nil {
		j.Cancel()
	}
	result, err := render.FirstPage(context.WithoutCancel(ctx), s.opts.Runs.Jobs, j, pageSize)
	if err != nil {
		return nil, err
	}
	return toolResult(result), nil
}

// maxWait returns how long a call may wait before it turns into a job.
func (s *Server) maxWait(req *mcp.CallToolRequest) time.Duration {
	if wait := s.opts.Registry.Snapshot().Config.Limits.Wait; wait > 0 {
		return wait
	}
	name := ""
	if client := req.ClientInfo(); client != nil {
		name = client.Name
	}
	return clients.MaxWait(name, s.opts.Clients)
}

// notifier returns a function that sends a line of progress, if the caller asked for progress.
func notifier(ctx context.Context, req *mcp.CallToolRequest) func(message string) {
	token, sent := req.Params.GetProgressToken(), 0.0
	return func(message string) {
		if token != nil && ctx.Err() == nil {
			sent++
			// Progress is a courtesy: a client that has gone is noticed through ctx.
			_ = req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: sent, Message: message})
		}
	}
}
