package main

import (
	"errors"
	"io"
	"log"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/run"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// tokenVariable holds the bearer token of the HTTP transport. Agents never inherit it.
const tokenVariable = "AGENT_FACTORY_TOKEN"

// trustVariable stands for --trust. Agents never inherit it.
const trustVariable = "AGENT_FACTORY_TRUST"

// app wires the packages together for one command, and closes what that command opened.
type app struct {
	globals
	stdin          *os.File
	stdout, stderr io.Writer

	root string
	// noProject reports that root is the root or home folder, and that no one asked for that.
	noProject bool
	token     string
	env       []string
	lineage   run.Lineage
	stateDir  string
	state     *store.DB
	runner    *proc.Runner
	prober    *discover.Prober
	closers   []func()
}

func newApp(g globals) (*app, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(g.LogLevel)); err != nil {
		return nil, err
	}
	slog.SetLogLoggerLevel(level)
	log.SetFlags(0)
	log.SetPrefix("agent-factory-mcp: ")

	a := &app{globals: g, stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, token: os.Getenv(tokenVariable), lineage: run.InheritedLineage()}
	trusts, _ := strconv.ParseBool(strings.TrimSpace(os.Getenv(trustVariable))) // anything else approves nothing
	a.Trust = a.Trust || trusts
	if err := errors.Join(os.Unsetenv(tokenVariable), os.Unsetenv(trustVariable)); err != nil {
		return nil, err
	}
	if err := discover.RestoreLogin(); err != nil {
		return nil, err
	}
	a.env = os.Environ()

	var err error
	a.stateDir, err = store.StateDir()
	if err != nil {
		return nil, err
	}
	a.state, a.runner = store.State(a.stateDir), proc.NewRunner()
	a.prober = discover.NewProber(a.runner, store.CacheDir())
	a.closers = []func(){func() { _ = a.state.Close() }, a.runner.Close}
	return a, nil
}

func (a *app) close() {
	for _, closer := range slices.Backward(a.closers) {
		closer()
	}
}

// underAgent reports whether one of our agents started this process.
func (a *app) underAgent() bool { return a.lineage.Depth > 0 }

// registry reads the project's agents, together with the CLIs named on the command line.
func (a *app) registry(clis []string) *registry.Registry { return a.open(a.registryOptions(clis)) }

func (a *app) registryOptions(clis []string) registry.Options {
	opts := registry.Options{
		Root: a.root, NoProject: a.noProject, ConfigPath: a.Config, AgentDirs: a.Agents, CLIs: clis,
		MaxAccess: a.lineage.Access, AllowRegister: a.AllowRegister, Env: a.env, Prober: a.prober,
		Approvals: trust.NewStore(a.stateDir, a.root), Trust: a.Trust, TrustCommand: a.trustCommand(), UnderAgent: a.underAgent(),
	}
	if a.Access != nil {
		opts.Access = agent.Access(*a.Access)
	}
	return opts
}

func (a *app) open(opts registry.Options) *registry.Registry {
	agents := registry.Open(opts)
	a.closers = append(a.closers, agents.Close)
	return agents
}

// runs returns the service that calls agents. kb may be nil.
func (a *app) runs(agents *registry.Registry, kb *knowledgeLayer, keepWarm bool) *run.Runner {
	opts := run.Options{
		Registry: agents, Runner: a.runner, State: a.state, Root: a.root, StateDir: a.stateDir, Env: a.env,
		KeepWarm: keepWarm, Lineage: a.lineage, Log: slog.Default(),
	}
	if kb != nil {
		opts.Briefer = kb
	}
	service := run.New(opts)
	a.closers = append(a.closers, service.Close)
	return service
}
