//go:build !linux

package sandbox

import (
	"runtime"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// Local returns what this machine offers.
func Local() Machine { return Machine{Seatbelt: runtime.GOOS == "darwin" && exists(sandboxExec)} }

// Available reports whether this machine has a sandbox.
func Available() bool { return Local().Holds() }

// AllowsOthers reports whether a sandbox that a command starts itself can work here, if only outside ours.
func (Machine) AllowsOthers() bool { return true }

func (Machine) wrap(command proc.Command, p Policy, _, temp string) (proc.Command, error) {
	command.Args = slices.Concat(seatbeltProfile(p, temp), []string{command.Path}, command.Args)
	command.Path = sandboxExec
	return command, nil
}
