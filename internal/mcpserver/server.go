// Package mcpserver offers the registry's agents as MCP tools, prompts and resources, beside the
// server's own tools, over stdio or streamable HTTP.
//
// A handler checks a call's arguments against the tool's schema, hands the work to package run or
// knowledge, and turns the outcome into a result. A call that fails is a result with isError, which
// the model can read, and never a protocol error. No other package imports the MCP SDK.
package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/clients"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/run"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

const instructions = `Hands work to other AI agents and to command-line programs. Each has a tool of its own.
- An agent sees only its prompt and its folder, so give it the whole task. Pass an answer's sessionId to continue that conversation.
- ask_agents asks several agents at once, and reaches any agent whose tool you cannot see.
- A result with status "running" or a nextOffset is not finished: pass its runId to job. Use background for long work.
- Help lists the agents and what is wrong with them. register_cli_tool adds one.`

const knowledgeInstructions = `
- find searches the team's notes and tasks, and kg_ask its ratified facts. Look there before you ask or write.`

// firstListWait is how long the first listing waits for help pages. Later ones are announced.
const firstListWait = 4500 * time.Millisecond

// Options wires a Server.
type Options struct {
	Version  string
	Registry *registry.Registry
	Runs     *run.Runner
	// Knowledge returns the project's knowledge layer as it is now, or nil if it has none.
	Knowledge func() *knowledge.Service
	// Clients says where the clients' settings are, which hold their timeouts.
	Clients clients.Options
	Log     *slog.Logger
}

// Server is one MCP server, which any number of clients may share.
type Server struct {
	opts Options
	mcp  *mcp.Server
	// listDeadline is fixed by the first listing.
	listDeadline func() time.Time
	approvals    approvals

	// synced is the snapshot that is being served. A request takes mu only if there is a newer one.
	synced  atomic.Pointer[registry.Snapshot]
	mu      sync.Mutex
	offered map[string]offer
	logged  map[string]bool
	// knowledge is the service behind knowledgeTools.
	knowledge      *knowledge.Service
	knowledgeTools []string

	// handlers holds the latest [mcp.ToolHandler] of each tool behind a [gate], by name.
	handlers sync.Map
}

// New returns a Server with the registry's current agents.
func New(opts Options) *Server {
	text := instructions
	if opts.Registry.Snapshot().Config.Knowledge != nil {
		text += knowledgeInstructions
	}
	s := &Server{opts: opts, approvals: newApprovals(), listDeadline: sync.OnceValue(func() time.Time { return time.Now().Add(firstListWait) })}
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: "agent-factory-mcp", Title: "Agent Factory", Version: opts.Version}, &mcp.ServerOptions{
		Instructions: text,
		// Several clients never ask for a second page.
		PageSize: 1 << 20,
		// Listings and resources describe one person's project, so no shared cache may keep them.
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
		Capabilities: &mcp.ServerCapabilities{
			Tools:     &mcp.ToolCapabilities{ListChanged: true},
			Prompts:   &mcp.PromptCapabilities{ListChanged: true},
			Resources: &mcp.ResourceCapabilities{ListChanged: true},
		},
	})
	s.addStatusTools()
	s.addRegistrationTools()
	s.addJobTools()
	s.sync()
	return s
}

// serve runs a transport, meanwhile announcing changes of the registry. Ending ctx also ends the
// calls in flight, which the SDK would wait for.
func (s *Server) serve(ctx context.Context, transport func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	var following sync.WaitGroup
	defer following.Wait()
	defer stop()
	following.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-s.sync().Stale():
			}
		}
	})
	s.mcp.AddReceivingMiddleware(s.guard(ctx), s.awaitHelp, s.fixedToolsFirst)
	if err := transport(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	return nil
}

// guard ties each request to the server's life, and keeps a panic from ending it.
func (s *Server) guard(life context.Context) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (result mcp.Result, err error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(life, cancel)()
			defer func() {
				if p := recover(); p != nil {
					s.opts.Log.Error("a request panicked", "method", method, "panic", p, "stack", string(debug.Stack()))
					result, err = nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: fmt.Sprintf("internal error: %v", p)}
				}
			}()
			result, err = next(ctx, method, req)
			return result, shortenError(err)
		}
	}
}

// shortenError cuts a protocol error, in which the SDK repeats a wrong name however long it is.
func shortenError(err error) error {
	if err == nil {
		return nil
	}
	short := &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: clip(err.Error(), maxName)}
	dataSize := 0
	if wire, ok := errors.AsType[*jsonrpc.Error](err); ok {
		short.Code, dataSize = wire.Code, len(wire.Data)
	}
	if len(err.Error()) <= maxName && dataSize <= maxName {
		return err
	}
	return short
}

// fixedToolsFirst lists the server's own tools ahead of the agents'. Some clients keep only the
// first tools of a long list, and ask_agents reaches the agents that they drop.
func (s *Server) fixedToolsFirst(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		list, ok := result.(*mcp.ListToolsResult)
		if !ok || err != nil {
			return result, err
		}
		snapshot := s.opts.Registry.Snapshot()
		var fixed, agents []*mcp.Tool
		for _, tool := range list.Tools {
			if snapshot.Has(tool.Name) {
				agents = append(agents, tool)
			} else {
				fixed = append(fixed, tool)
			}
		}
		list.Tools = slices.Concat(fixed, agents)
		return list, nil
	}
}

// awaitHelp holds a request back while help that would change its answer is being read.
func (s *Server) awaitHelp(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		s.opts.Registry.Recheck()
		switch req := req.(type) {
		case *mcp.ListToolsRequest, *mcp.ListPromptsRequest, *mcp.ListResourcesRequest:
			s.awaitProbes(ctx)
		case *mcp.CallToolRequest:
			if req.Params == nil {
				break
			}
			if err := s.awaitAgent(ctx, req.Params.Name, s.canAsk(req)); err != nil {
				return failure(err), nil
			}
		}
		s.sync()
		return next(ctx, method, req)
	}
}

// awaitAgent waits for the help of the agent with this tool name, if there is one, and says why it
// cannot be called. With willAsk, to await approval is no reason, since the tool's gate asks for it.
func (s *Server) awaitAgent(ctx context.Context, name string, willAsk bool) error {
	if !s.opts.Registry.Snapshot().Has(name) {
		return nil
	}
	a, err := s.opts.Registry.Await(ctx, name)
	if err != nil || a.Available() || (willAsk && a.AwaitsApproval()) {
		return err
	}
	return fmt.Errorf("%s is not available: %w", a.Name, a.Unavailable())
}

func (s *Server) awaitProbes(ctx context.Context) *registry.Snapshot {
	ctx, cancel := context.WithDeadline(ctx, s.listDeadline())
	defer cancel()
	return s.opts.Registry.Settled(ctx)
}
