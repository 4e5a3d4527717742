package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/clients"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
)

type installCmd struct {
	Client string   `arg:"" help:"One of ${clients}."`
	CLIs   []string `arg:"" optional:"" name:"cli" sep:"none" help:"Programs to serve beside the project's agents."`
	User   bool     `help:"Write the user's config in place of the project's."`
	Print  bool     `help:"Show the entry, and change nothing."`
}

func (c *installCmd) Run(app *app) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	change, err := clients.Plan(c.Client, clients.Options{
		Root: app.root, Home: home, Executable: executable, CLIs: append(app.serverFlags(), c.CLIs...), User: c.User, Getenv: os.Getenv,
	})
	if err != nil {
		return err
	}
	switch {
	case app.noProject && change.NamesRoot:
		return fmt.Errorf("%s is not a project, and the entry would make it one; run install in a project's folder, or name one with --dir", app.root)
	case c.Print:
		fmt.Fprintf(app.stderr, "For %s:\n", change.Path)
		fmt.Fprintln(app.stdout, strings.TrimSpace(change.Snippet))
		return nil
	case change.Unchanged:
		fmt.Fprintf(app.stdout, "%s already has the server; nothing changed.\n", change.Path)
	default:
		if err := change.Apply(); err != nil {
			return err
		}
		fmt.Fprintf(app.stdout, "Added agent-factory to %s.\n", change.Path)
	}
	for _, note := range change.Notes {
		fmt.Fprintln(app.stdout, note)
	}
	return app.approveProject(func(trust.Item) bool { return true })
}

// serverFlags returns the flags of this command that the installed server should be started with.
func (g globals) serverFlags() []string {
	var flags []string
	if g.Config != "" {
		flags = append(flags, "--config", g.Config)
	}
	for _, dir := range g.Agents {
		flags = append(flags, "--agents", dir)
	}
	if g.Access != nil {
		flags = append(flags, "--access", *g.Access)
	}
	for _, command := range g.AllowRegister {
		flags = append(flags, "--allow-register", command)
	}
	return flags
}
