package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/plain"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// Origin says how an agent was defined.
type Origin string

const (
	fromConfig    Origin = "config"
	fromAgentFile Origin = "agent-file"
	fromArgument  Origin = "argument"
	fromDetection Origin = "detected"
	fromRuntime   Origin = "runtime"
)

// launched reports whether the launch command alone led to the definition.
func (o Origin) launched() bool { return o == fromArgument || o == fromDetection }

// Agent is one tool: a persona on an agent CLI, or an ordinary program. It is immutable.
type Agent struct {
	// Name is the tool's name, and Title the name as it was written.
	Name, Title string
	Description string
	Origin      Origin
	Entry       config.Entry
	Access      agent.Access
	Problems    []config.Problem
	// Rights is what it may do in full. Access sums that up.
	Rights agent.Rights

	// Dir is the folder that it works in.
	Dir     string
	Program discover.Program
	// Missing is why the program was not found. The agent is still served if it has a fallback.
	Missing error

	// Provider drives an agent CLI, and Tool an ordinary program. An available agent has one of them.
	Provider *providers.Provider
	Tool     *plain.Tool
	// Params holds the flags of an agent CLI that callers may set.
	Params []cliargs.Param
	// Fallbacks holds the agents that may answer in this one's place, in order.
	Fallbacks []*Agent
	// Reviewer is the agent that its verify names, or nil.
	Reviewer *Agent

	// noProject reports that Dir is the root or home folder only because the server was started there.
	noProject bool
	defaults  []cliargs.Setting
	// awaited holds unfinished probes that can change the agent's tool.
	awaited []*probe
	// enriching holds those that can only add to it. A call waits for them, and a list of tools does not.
	enriching []*probe
	// item is what the definition asks for, if it is the project's.
	item trust.Item
	// awaitsApproval reports that one of Problems is a lack of approval.
	awaitsApproval bool
}

// Available reports whether the agent can be called.
func (a *Agent) Available() bool { return a.Unavailable() == nil }

// Unavailable returns why the agent cannot be called, or nil if it can.
func (a *Agent) Unavailable() error {
	var reasons []string
	for _, p := range a.Problems {
		if !p.Warning {
			reasons = append(reasons, p.Error())
		}
	}
	switch {
	case a.Entry.Disabled:
		return errors.New(`it is switched off by "enabled": false`)
	case len(reasons) > 0:
		return errors.New(strings.Join(reasons, "; "))
	case a.Provider == nil && a.Tool == nil:
		return errors.New("its help is still being read")
	}
	return nil
}

// TakesPrompt reports whether the entry is an agent, as far as can be told without running its program.
func (a *Agent) TakesPrompt() bool { return isAgent(a.Entry) || a.Entry.SystemPrompt != "" }

// CheckFolder refuses a folder that is gone. In one that no one chose as the project, it refuses
// editing and attaching files.
func (a *Agent) CheckFolder(withFiles bool) error {
	const advice = "because the server was started in %s and not in a project; start it with --dir PROJECT"
	if err := checkExists(a.Dir); err != nil {
		return err
	}
	switch {
	case !a.noProject:
		return nil
	case a.Access == agent.Edit || a.Access == agent.Full:
		return fmt.Errorf("%s may edit files and is refused, "+advice, a.Name, a.Dir)
	case withFiles:
		return fmt.Errorf("files are refused, "+advice, a.Dir)
	}
	return nil
}

// checkExists says so if a folder that agents work in is gone.
func checkExists(dir string) error {
	if missing(dir) {
		return fmt.Errorf("the folder %s is gone; if it was moved or renamed, move it back, or start the server in its new place", dir)
	}
	return nil
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Command returns the agent's command line for display, without secrets.
func (a *Agent) Command() string { return strings.Join(secret.MaskArgs(a.Entry.Command), " ") }

// ChoosesModel reports whether a caller may pick the model.
func (a *Agent) ChoosesModel() bool {
	return a.Provider != nil && a.Provider.TakesModel() && (a.Entry.Model == "" || slices.ContainsFunc(a.Entry.Expose, isModelFlag))
}

// Flags returns the entry's defaultArgs, overridden by a caller's values for Params.
func (a *Agent) Flags(values map[string]any) ([]agent.Flag, error) {
	chosen, err := cliargs.Bind(a.Params, values)
	if err != nil {
		return nil, err
	}
	return providerFlags(cliargs.Override(a.defaults, chosen...)), nil
}

func providerFlags(settings []cliargs.Setting) []agent.Flag {
	flags := make([]agent.Flag, len(settings))
	for i, s := range settings {
		flags[i] = agent.Flag{Names: s.Flag.Names, Argv: s.Argv}
	}
	return flags
}

func isModelFlag(name string) bool { return strings.TrimLeft(strings.TrimSpace(name), "-") == "model" }

func (a *Agent) fail(format string, args ...any) {
	a.Problems = append(a.Problems, config.Problem{Position: a.Entry.Position, Message: fmt.Sprintf(format, args...)})
}

func (a *Agent) warn(messages ...string) {
	for _, message := range messages {
		a.Problems = append(a.Problems, config.Problem{Position: a.Entry.Position, Message: message, Warning: true})
	}
}

// Summary is an agent's state, as `list --json` prints it.
type Summary struct {
	Name        string       `json:"name"`
	Title       string       `json:"title"`
	Description string       `json:"description"`
	Command     string       `json:"command"`
	Access      agent.Access `json:"access"`
	Origin      Origin       `json:"origin"`
	// File is where it is defined, if in a file, and OverriddenBy the local file that sets some of its keys.
	File           string   `json:"file,omitempty"`
	OverriddenBy   string   `json:"overriddenBy,omitempty"`
	Available      bool     `json:"available"`
	AwaitsApproval bool     `json:"awaitsApproval,omitempty"`
	Problems       []string `json:"problems"`
	// Sandboxed reports that it always runs in the sandbox. NotHeld lists what of its access nothing holds on this machine.
	Sandboxed bool     `json:"sandboxed,omitempty"`
	NotHeld   []string `json:"notHeld,omitempty"`
}

// Summary returns the agent's state. An agent that is not available always has a problem to show.
func (a *Agent) Summary() Summary {
	s := Summary{
		Name: a.Name, Title: a.Title, Description: a.Description, Command: a.Command(), Access: a.Access, Origin: a.Origin,
		File: a.Entry.Position.File, OverriddenBy: a.Entry.OverriddenBy,
		Available: a.Available(), AwaitsApproval: a.AwaitsApproval(), Problems: []string{},
	}
	s.Sandboxed = s.Available && a.Rights.Sandboxed && sandbox.Available()
	if s.Available && a.Provider != nil {
		s.NotHeld = a.Provider.NotHeld()
	} else if s.Sandboxed {
		s.NotHeld = sandbox.Local().Gaps(a.Access != agent.ReadOnly)
	}
	for _, p := range a.Problems {
		s.Problems = append(s.Problems, p.Error())
	}
	if !s.Available && !slices.ContainsFunc(a.Problems, func(p config.Problem) bool { return !p.Warning }) {
		s.Problems = append(s.Problems, a.Unavailable().Error())
	}
	return s
}
