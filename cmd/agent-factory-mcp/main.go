// Command agent-factory-mcp is an MCP server that turns command-line programs, above all AI agent
// CLIs, into MCP tools.
//
// Each subcommand is a struct that kong fills from the arguments, with a Run method. Run asks [app]
// for the services that it needs, which are closed when it returns. Only main exits, and while MCP
// is served on stdio nothing else may write to stdout.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/clients"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// version is set when a release is built.
var version string

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// errReported ends a command that has already said what went wrong.
var errReported = errors.New("reported")

const description = `Turns command-line programs, above all AI agent CLIs, into MCP tools.

Examples:

	agent-factory-mcp                       serve this project's agents on stdio
	agent-factory-mcp qwen gemini aider     serve these CLIs too
	agent-factory-mcp init                  write a starter ai-tools.json and agent file
	agent-factory-mcp install claude-code   add the server to a client
	git diff | agent-factory-mcp ask reviewer "Review this change"

Exit codes: 0 success, 1 failure, 2 wrong usage, 130 interrupted.`

// globals are the flags of every command.
type globals struct {
	Dir           string           `help:"Project root (default: CLAUDE_PROJECT_DIR, else the working directory, or the project above it)." placeholder:"DIR"`
	Config        string           `help:"Config file (default: ai-tools.json in the project root)." type:"path" placeholder:"FILE"`
	Agents        []string         `help:"Folder of markdown agent files; may be repeated." type:"path" sep:"none" placeholder:"DIR"`
	Access        *string          `help:"Access of agents that set none: read-only, edit or full." enum:"read-only,edit,full" placeholder:"LEVEL"`
	AllowRegister []string         `help:"Command that register_cli_tool may add, or '*' for any; may be repeated." placeholder:"CMD"`
	Trust         bool             `help:"Approve the project's files as they are now, for this process alone; for CI. AGENT_FACTORY_TRUST=1 does the same."`
	LogLevel      string           `help:"Least level that is logged to stderr: debug, info, warn or error." enum:"debug,info,warn,error" default:"info" placeholder:"LEVEL"`
	Version       kong.VersionFlag `help:"Print the version."`
}

// serving is all that a client's launch needs parsed. Describing the other commands to kong would
// take a sixth of the time to the first reply.
type serving struct {
	globals

	Serve serveCmd `cmd:"" default:"withargs" help:"Serve MCP on stdio or HTTP (the default)."`
}

type commands struct {
	serving

	List    listCmd    `cmd:"" help:"Show the agents and their problems."`
	Ask     askCmd     `cmd:"" help:"Call one agent from the terminal."`
	Inspect inspectCmd `cmd:"" help:"Show what is read from a program's help."`
	Doctor  doctorCmd  `cmd:"" help:"Check the CLIs, the config, the clients' entries and the state store."`
	Init    initCmd    `cmd:"" help:"Write a starter ai-tools.json and agent file."`
	Install installCmd `cmd:"" help:"Add this server to an MCP client."`
	Approve trustCmd   `cmd:"" name:"trust" help:"Show what the project's files would run, and approve it."`
	Runs    runsCmd    `cmd:"" help:"Show this project's history of runs."`
	Changes changesCmd `cmd:"" help:"List, read, undo or land what agents changed."`
	UI      uiCmd      `cmd:"" name:"ui" help:"Serve a web page of runs, changes, spending and agents."`
	KB      kbCmd      `cmd:"" name:"kb" help:"Search and update the team's notes and tasks."`
	KG      kgCmd      `cmd:"" name:"kg" help:"Ask, ratify and export the team's facts."`
}

func main() {
	if !proc.ServeReaper() {
		tuneGC()
		go providers.Known() // decodes the profiles on another core, while the arguments are parsed
		os.Exit(execute(os.Args[1:]))
	}
}

func execute(args []string) int {
	var cli commands
	var grammar any = &cli
	if onlyServes(args) {
		grammar = &cli.serving
	}
	parser := kong.Must(grammar, kong.Name("agent-factory-mcp"), kong.Description(description),
		kong.WithHyphenPrefixedParameters(true), kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Vars{"version": "agent-factory-mcp " + buildVersion(), "clients": strings.Join(clients.Names(), ", ")})
	command, err := parser.Parse(args)
	if typo := checkCommandWord(args, cli.Serve.CLIs); typo != nil {
		err = typo
	}
	if err != nil {
		reportFailure(args, history.Failed, err)
		fmt.Fprintln(os.Stderr, "Run agent-factory-mcp --help for usage.")
		return exitUsage
	}

	// Handling SIGPIPE turns a client that has gone into a write error, and so into a clean shutdown.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	app, err := newApp(cli.globals)
	if err == nil {
		command.BindTo(ctx, (*context.Context)(nil))
		err = app.findRoot(ctx, command.Selected().Target.Addr().Interface())
		if err == nil {
			err = command.Run(app)
		}
		app.close()
	}
	switch {
	case err == nil:
		return 0
	case ctx.Err() == nil:
		reportFailure(args, history.Failed, err)
		return exitFailure
	case !errors.Is(err, errReported):
		reportFailure(args, history.Cancelled, errors.New("interrupted"))
	}
	return exitInterrupted
}

// reportFailure says why a command failed, unless it has done so itself. Under --json it also says
// so on stdout, where a script expects JSON whatever happens.
func reportFailure(args []string, status history.Status, err error) {
	if errors.Is(err, errReported) {
		return
	}
	fmt.Fprintf(os.Stderr, "agent-factory-mcp: %v\n", err)
	if wantsJSON(args) {
		_ = writeJSON(os.Stdout, struct { // the exit code tells of the failure in any case
			Status history.Status `json:"status"`
			Error  string         `json:"error"`
		}{status, err.Error()})
	}
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0-dev"
}
