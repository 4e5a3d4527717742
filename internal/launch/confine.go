package launch

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// Confined is a command that is ready to start, in the sandbox or not.
type Confined struct {
	proc.Command
	// CleanUp is called once the command has ended.
	CleanUp func()
	// Remedy returns the key that would allow what the sandbox refused, by what was printed, or "".
	// It is nil outside the sandbox.
	Remedy func(output string) string

	// holds reports whether the sandbox is still as tight as when the command was made.
	holds func() bool
}

func unconfined(command proc.Command, cleanUp func()) Confined {
	return Confined{Command: command, CleanUp: cleanUp, holds: func() bool { return true }}
}

// Confine returns command inside a sandbox that holds rights in the folder dir. The error is
// [sandbox.ErrUnavailable] on a machine that has none.
func (l *Launcher) Confine(command proc.Command, rights agent.Rights, dir string) (Confined, error) {
	l.claimScratch(true)
	return l.confine(command, providers.Fence{Rights: rights}, dir, l.newScratch())
}

func (l *Launcher) confine(command proc.Command, fence providers.Fence, dir, scratch string) (Confined, error) {
	for _, folder := range fence.Makes {
		_ = os.MkdirAll(folder, 0o700) // the CLI will say so if it needs the folder
	}
	for path, text := range fence.Seeds {
		if file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err == nil {
			_, _ = file.WriteString(text) // an empty one serves too
			_ = file.Close()
		}
	}
	machine := sandbox.Local()
	policy := sandbox.PolicyOf(fence.Rights, sandbox.Place{Dir: dir, Env: command.Env, StateDir: filepath.Dir(l.scratchRoot)})
	policy.Nested, policy.ClosedLinks = fence.Nested, fence.ClosedLinks
	policy.Write = append(policy.Write, fence.Home.Writes()...)
	cleanUp, err := openHome(fence.Home, scratch)
	if err != nil {
		return Confined{}, err
	}
	c := Confined{
		CleanUp: cleanUp,
		Remedy:  func(output string) string { return policy.Remedy(output, command.Dir) },
		holds:   machine.Watch(reachable(policy, fence, dir), dir),
	}
	c.Command, err = machine.Confine(command, policy, scratch)
	if err != nil {
		c.CleanUp()
		return Confined{}, err
	}
	if name := fence.TempVariable; name != "" {
		c.Env = append(environ.Without(c.Env, name), name+"="+environ.Get(c.Env, "TMPDIR"))
	}
	return c, nil
}

// openHome makes the stand-in for a CLI's own folder. cleanUp closes it and removes the scratch folder.
func openHome(home sandbox.Home, scratch string) (cleanUp func(), err error) {
	closeHome, err := home.Open()
	if err != nil {
		sandbox.Remove(scratch)
		return nil, fmt.Errorf("cannot copy the CLI's own folder: %w", err)
	}
	return func() {
		closeHome()
		sandbox.Remove(scratch)
	}, nil
}

// reachable leaves out the hidden files that a CLI would not open anyway: without commands it reads
// only in its folders. Some of the others, such as a client's own login, are replaced all the time.
func reachable(policy sandbox.Policy, fence providers.Fence, dir string) sandbox.Policy {
	if fence.RunsCommands {
		return policy
	}
	folders := append([]string{dir}, fence.Folders...)
	policy.Hidden = slices.DeleteFunc(slices.Clone(policy.Hidden), func(path string) bool {
		return !slices.ContainsFunc(folders, func(folder string) bool { return paths.Within(folder, path) })
	})
	return policy
}

func (l *Launcher) newScratch() string {
	return filepath.Join(l.scratchRoot, owner()+"-"+rand.Text()[:10])
}

// prepare writes the plan's files and returns the command that carries it out.
func (l *Launcher) prepare(c Call, host providers.Host, plan providers.Plan) (Confined, error) {
	command := l.command(c, plan)
	if plan.Fence.Sandboxed {
		l.claimScratch(true)
	}
	cleanUp, err := l.writeFiles(host.Scratch, plan)
	switch {
	case err != nil:
		return Confined{}, err
	case plan.Fence.Sandboxed:
		return l.confine(command, plan.Fence, command.Dir, host.Scratch)
	case plan.Fence.Home.StandIn != "":
		cleanUp, err = openHome(plan.Fence.Home, host.Scratch)
	}
	return unconfined(command, cleanUp), err
}
