package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/clients"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// Validate makes --dir absolute. Some clients pass their variable for it unexpanded, and are then
// in the project's folder.
func (g *globals) Validate() error {
	if g.Dir == "" || g.Dir == clients.WorkspaceFolder {
		g.Dir = ""
		return nil
	}
	g.Dir = kong.ExpandPath(g.Dir)
	info, err := os.Stat(g.Dir)
	if err == nil && !info.IsDir() {
		err = fmt.Errorf("%s is not a folder", g.Dir)
	}
	if err != nil {
		return fmt.Errorf("--dir: %w", err)
	}
	return nil
}

// findRoot sets the project's root. A folder that defines no agents is part of the project above it,
// unless the command has something of its own to work with there.
func (a *app) findRoot(ctx context.Context, command any) error {
	dir, err := filepath.Abs(cmp.Or(a.Dir, os.Getenv("CLAUDE_PROJECT_DIR"), "."))
	if err == nil {
		a.root, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return fmt.Errorf("project root: %w; name one with --dir", err)
	}
	if a.Dir != "" {
		return nil
	}
	a.noProject = filepath.Dir(a.root) == a.root || isHome(a.root)
	if a.Config != "" || len(a.Agents) > 0 {
		return nil
	}
	if above := registry.FindRoot(a.root); above != a.root && !isHome(above) && !a.worksHere(ctx, command) {
		a.root, a.noProject = above, false
	}
	return nil
}

// worksHere reports whether a command needs no project: it makes one, names its own programs, or
// reads runs that were made in this very folder.
func (a *app) worksHere(ctx context.Context, command any) bool {
	switch c := command.(type) {
	case *initCmd:
		return true
	case *serveCmd:
		return len(c.CLIs) > 0
	case *listCmd:
		return len(c.CLIs) > 0
	case *doctorCmd:
		return len(c.CLIs) > 0
	case *installCmd:
		return len(c.CLIs) > 0
	case *askCmd:
		return slices.Contains(providers.Known(), strings.TrimPrefix(c.Agent, "ask-"))
	case *runsCmd:
		return a.hasRun(ctx, c.ID)
	case *changesCmd:
		return a.hasRun(ctx, c.ID)
	}
	return false
}

// hasRun reports whether the root's history has this run or, for an empty id, any.
func (a *app) hasRun(ctx context.Context, id string) bool {
	log := history.New(a.state, a.root)
	if id != "" {
		_, err := log.Get(ctx, id, 0, 0)
		return err == nil
	}
	runs, _ := log.List(ctx, history.Filter{}, 0, 1) // the command will say why the store cannot be read
	if len(runs) > 0 {
		fmt.Fprintf(a.stderr, "This folder has runs of its own. For those of the project above, add --dir %s\n", shellWord(registry.FindRoot(a.root)))
	}
	return len(runs) > 0
}

func isHome(dir string) bool {
	home, err := os.UserHomeDir()
	if err == nil {
		home, err = filepath.EvalSymlinks(home)
	}
	return err == nil && home == dir
}
