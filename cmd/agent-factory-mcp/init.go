package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	agentfactory "github.com/agent-factory-mcp/agent-factory-mcp"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

type initCmd struct{}

// schemaFile sits beside the config, so that editors complete it without a network.
const schemaFile = "ai-tools.schema.json"

const starterAgent = `---
name: reviewer
description: Reviews code for bugs and unclear design. Say which files or which change to look at.
command: %s
access: read-only
prompt-type: append
---
You are a careful code reviewer. Read the code before you judge it. Report bugs first, then
risks, then matters of taste, each with its file and line and a concrete fix.
`

func (initCmd) Run(app *app) error {
	if app.noProject {
		return fmt.Errorf("%s is not a project; run init in a project's folder, or name one with --dir", app.root)
	}
	var installed []string
	for _, name := range providers.Known() {
		if _, err := discover.Find(providers.Command(config.Entry{Command: []string{name}}, os.Getenv), app.root, app.env); err == nil {
			installed = append(installed, name)
		}
	}
	if len(installed) == 0 {
		fmt.Fprintf(app.stdout, "Found no agent CLI. Install one of: %s.\n", strings.Join(providers.Known(), ", "))
	} else {
		fmt.Fprintf(app.stdout, "Found %s.\n", strings.Join(installed, ", "))
	}

	cli := providers.Preferred(installed)
	if err := app.create(filepath.Join(app.root, "task-agents", "reviewer.md"), fmt.Appendf(nil, starterAgent, cli)); err != nil {
		return err
	}
	if err := writeStarterConfig(app, installed); err != nil {
		return err
	}
	if err := ignoreLocalFile(app); err != nil {
		return err
	}
	fmt.Fprintln(app.stdout, "\nNext:")
	fmt.Fprintln(app.stdout, `  agent-factory-mcp ask reviewer "Review README.md"   try an agent`)
	if slices.ContainsFunc(installed, providers.CanEdit) {
		fmt.Fprintln(app.stdout, `  agent-factory-mcp ask implement "Fix the bug in X"  get a checked and reviewed change`)
	}
	fmt.Fprintln(app.stdout, `  agent-factory-mcp install CLIENT                    add the server to an MCP client`)
	return nil
}

func writeStarterConfig(app *app, installed []string) error {
	candidates := config.Candidates(app.root)
	if app.Config != "" {
		candidates = []string{app.Config}
	}
	for _, path := range candidates {
		if _, err := os.Lstat(path); err == nil {
			app.sayKept(path)
			return nil
		}
	}
	starter := struct {
		Schema string         `json:"$schema"`
		Tools  []starterEntry `json:"tools"`
	}{"./" + schemaFile, starterEntries(app.root, installed)}
	data, err := json.MarshalIndent(starter, "", "  ")
	if err != nil {
		return err
	}
	if err := app.create(candidates[0], append(data, '\n')); err != nil {
		return err
	}
	if err := app.create(filepath.Join(filepath.Dir(candidates[0]), schemaFile), []byte(agentfactory.Schema())); err != nil {
		return err
	}
	return app.approveProject(func(it trust.Item) bool { return strings.HasPrefix(it.Source, candidates[0]+":") })
}

// ignoreLocalFile keeps one person's overrides out of the repository.
func ignoreLocalFile(app *app) error {
	const maxSize = 16 << 20
	path := filepath.Join(app.root, ".gitignore")
	return textfile.Edit(path, maxSize, 0o644, func(text string) (string, error) {
		for line := range strings.Lines(text) {
			if strings.TrimLeft(strings.TrimSpace(line), "/") == config.LocalFile {
				return text, nil
			}
		}
		lineEnd := "\n"
		if strings.Contains(text, "\r\n") {
			lineEnd = "\r\n"
		}
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += lineEnd
		}
		fmt.Fprintf(app.stdout, "Added %s, which is for your own overrides, to %s.\n", config.LocalFile, path)
		return text + config.LocalFile + lineEnd, nil
	})
}

// create writes a file unless it exists, and says which it did.
func (a *app) create(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		a.sayKept(path)
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	err = errors.Join(err, file.Close())
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	fmt.Fprintln(a.stdout, "Wrote", path)
	return nil
}

func (a *app) sayKept(path string) { fmt.Fprintf(a.stdout, "Kept %s, which already exists.\n", path) }
