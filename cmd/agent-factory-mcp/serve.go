package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/mcpserver"
)

type serveCmd struct {
	CLIs      []string `arg:"" optional:"" name:"cli" sep:"none" help:"Programs to serve beside the project's agents. With none, no config and no agent files, the agent CLIs that are installed."`
	HTTP      string   `name:"http" placeholder:"ADDR" help:"Serve streamable HTTP at /mcp on this port, or HOST:PORT, in place of stdio. Clients send AGENT_FACTORY_TOKEN as a bearer token."`
	AllowHost []string `placeholder:"HOST" help:"Public name under which a proxy forwards to --http; may be repeated."`
}

func (c *serveCmd) Run(ctx context.Context, app *app) error {
	agents := app.registry(c.CLIs)
	agents.ProbeAll()
	kb := app.knowledgeOf(agents)
	runs := app.runs(agents, kb, true)
	server := mcpserver.New(mcpserver.Options{Version: buildVersion(), Registry: agents, Runs: runs, Knowledge: kb.current, Clients: app.clientOptions(), Log: slog.Default()})

	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { agents.Watch(ctx) })
	background.Go(func() { runs.TendWarm(ctx) })
	background.Go(func() { runs.SweepWorktrees(ctx) })

	if c.HTTP != "" {
		return c.serveHTTP(ctx, app, server)
	}
	if isTerminal(app.stdin) {
		slog.Info("waiting for an MCP client on stdin; Ctrl-C stops, and --help lists the other commands")
	}
	return server.ServeStdio(ctx, app.stdin, app.stdout)
}

// listen opens the port, or HOST:PORT, that a flag names. The default host is loopback.
func listen(ctx context.Context, flag, address string) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give a port, or HOST:PORT", flag, err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give a free port, or HOST:PORT", flag, err)
	}
	return listener, nil
}

func (c *serveCmd) serveHTTP(ctx context.Context, app *app, server *mcpserver.Server) error {
	listener, err := listen(ctx, "--http", c.HTTP)
	if err != nil {
		return err
	}
	token := strings.TrimSpace(app.token)
	if token == "" {
		token = rand.Text()
		fmt.Fprintf(app.stderr, "%s is not set, so this run's bearer token is %s\n", tokenVariable, token)
	}
	fmt.Fprintf(app.stderr, "Serving MCP at http://%s%s\n", listener.Addr(), mcpserver.HTTPPath)
	return server.ServeStreamable(ctx, listener, token, c.AllowHost)
}
