package launch

import (
	"crypto/rand"
	"path/filepath"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// Confine returns command inside a sandbox that holds rights in the folder dir. The caller calls
// cleanUp once the command has ended. The error is [sandbox.ErrUnavailable] on a machine that has none.
func (l *Launcher) Confine(command proc.Command, rights agent.Rights, dir string) (_ proc.Command, cleanUp func(), err error) {
	scratch := l.newScratch()
	l.claimScratch(true)
	confined, err := sandbox.Local().Confine(command, sandbox.PolicyOf(rights, l.place(dir, command.Env)), scratch)
	if err != nil {
		sandbox.Remove(scratch)
		return command, func() {}, err
	}
	return confined, func() { sandbox.Remove(scratch) }, nil
}

func (l *Launcher) newScratch() string {
	return filepath.Join(l.scratchRoot, owner()+"-"+rand.Text()[:10])
}

func (l *Launcher) place(dir string, env []string) sandbox.Place {
	return sandbox.Place{Dir: dir, Env: env, StateDir: filepath.Dir(l.scratchRoot)}
}

// prepare writes the plan's files and returns the command that carries it out, in the sandbox if the
// plan has one. The caller calls cleanUp once the command has ended.
func (l *Launcher) prepare(c Call, host providers.Host, plan providers.Plan) (_ proc.Command, cleanUp func(), err error) {
	command := l.command(c, plan)
	cleanUp, err = l.writeFiles(host.Scratch, plan.Files)
	if err != nil || !plan.Fence.Sandboxed || !sandbox.Available() {
		return command, cleanUp, err
	}
	cleanUp = func() { sandbox.Remove(host.Scratch) }
	command, err = sandbox.Local().Confine(command, sandbox.PolicyOf(plan.Fence, l.place(command.Dir, command.Env)), host.Scratch)
	if err != nil {
		cleanUp()
	}
	return command, cleanUp, err
}
