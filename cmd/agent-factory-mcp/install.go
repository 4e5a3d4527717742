package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/clients"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
)

type installCmd struct {
	Client   string   `arg:"" help:"One of ${clients}."`
	CLIs     []string `arg:"" optional:"" name:"cli" sep:"none" help:"Programs to serve beside the project's agents."`
	User     bool     `help:"Write the user's config in place of the project's."`
	Portable bool     `help:"Write an entry with no path of this machine in it, for a team to commit."`
	Print    bool     `help:"Show the entry, and change nothing."`
}

func (c *installCmd) Run(app *app) error {
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	opts := app.clientOptions()
	if opts.Home == "" {
		return errors.New("the home folder is not known; set HOME")
	}
	opts.Executable, opts.CLIs, opts.User, opts.Portable = executable, append(app.serverFlags(), c.CLIs...), c.User, c.Portable
	change, err := clients.Plan(c.Client, opts)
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
	if _, err := discover.Find([]string{clients.Program}, app.root, app.env); c.Portable && err != nil {
		fmt.Fprintf(app.stdout, "The entry runs %s from PATH, where it is not yet; everyone who uses the entry needs it there.\n", clients.Program)
	}
	return app.approveProject(func(trust.Item) bool { return true })
}

// clientOptions says where the clients' settings are.
func (a *app) clientOptions() clients.Options {
	home, _ := os.UserHomeDir() // without one, only a project's settings are found
	return clients.Options{Root: a.root, Home: home, Getenv: os.Getenv}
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
