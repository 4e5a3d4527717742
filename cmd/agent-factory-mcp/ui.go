package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/pkg/browser"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/graph"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/ui"
)

type uiCmd struct {
	Listen string `default:"127.0.0.1:0" placeholder:"ADDR" help:"A port, or a loopback HOST:PORT (default: a free port)."`
	NoOpen bool   `help:"Only print the address, and open no browser."`
}

func (c *uiCmd) Run(ctx context.Context, app *app) error {
	if err := needPerson(app, "serve the web page"); err != nil {
		return err
	}
	listener, err := listen(ctx, "--listen", c.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	agents := app.registry(nil)
	kb := app.knowledgeOf(agents)
	facts := func() *graph.Graph {
		if service := kb.current(); service != nil {
			return service.Graph()
		}
		return nil
	}
	site, err := ui.New(listener, ui.Options{
		Root: app.root, Registry: agents, Runs: app.runs(agents, kb, false), Facts: facts, Person: actor(app), TrustCommand: app.trustCommand(),
	})
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	agents.ProbeAll()

	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { agents.Watch(ctx) })

	fmt.Fprintln(app.stdout, site.URL())
	fmt.Fprintln(app.stderr, "Anyone on this machine with that address can start agents. Ctrl-C stops the page, and the runs that it started.")
	if !c.NoOpen && isTerminal(app.stdout) {
		// The opener may run for as long as the browser does. If it fails, the address is on the screen.
		go func() { _ = browser.OpenURL(site.OneTimeURL()) }()
	}
	return site.Serve(ctx)
}
