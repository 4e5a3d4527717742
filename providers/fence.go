package providers

import (
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
)

// Fence is what the sandbox is to hold of a plan. Its Sandboxed is false for a plan that runs without.
type Fence struct {
	// Rights holds the agent's, and the paths that the CLI needs for itself.
	agent.Rights
	// Makes holds the folders to make first, since the CLI could not.
	Makes []string
	// Seeds maps the files to make first, if they are missing and their folder is not, to their text.
	Seeds map[string]string
	// Home is opened outside the sandbox too.
	Home sandbox.Home
	// Nested and ClosedLinks are those of [sandbox.Policy].
	Nested      bool
	ClosedLinks []string
	// TempVariable is a further variable that must name the temporary folder.
	TempVariable string
	// Secrets makes plans differ, and so replaces a warm process, when a secret file appears.
	Secrets []string
}

// folders returns the folders that the agent works in.
func (t *Turn) folders() []string { return append([]string{t.req.Dir}, t.grant.Folders...) }

// wantsSandbox reports whether the turn is to run in the sandbox, if the machine has one.
func (d *draft) wantsSandbox() bool {
	switch {
	case d.rights.Sandboxed:
		return true
	case d.entry.Sandbox != nil || !d.knowsState():
		return false
	}
	return d.turn.visits() || (d.profile.OnlySecrets && d.rights.Reach != agent.Full && len(d.closedFiles()) > 0)
}

// planFence decides whether the turn runs in the sandbox, and opens what the CLI needs there.
func (d *draft) planFence() {
	if d.host.Sandbox == nil || !d.wantsSandbox() || !d.host.Sandbox().Holds() {
		return
	}
	machine := d.host.Sandbox()
	// A CLI's own sandbox also keeps its commands from the network and from its login, so it stays on.
	ownSandbox := d.profile.Sandboxes && d.rights.Level != agent.Full && machine.AllowsOthers()
	if ownSandbox && !machine.Namespaces {
		d.leavesFenceToCLI = true
		return
	}
	f := &d.Fence
	f.Rights, f.Nested, f.Secrets = d.rights, ownSandbox, d.turn.secrets()
	f.Sandboxed = true
	f.Read, f.Write, f.Protected = slices.Clone(f.Read), slices.Clone(f.Write), slices.Clone(f.Protected)
	if d.entry.ProviderType == config.ProviderCustom {
		return
	}
	f.Offline = false // a model needs the network
	if d.turn.grant.flagReach.Exceeds(agent.ReadOnly) && !d.req.ReadOnly {
		f.Level = agent.Full // a flag such as aider's --auto-commits has git write
	}
	for _, o := range d.turn.grant.options {
		if d.profile.among(o.name(), []string{"--add-dir", d.profile.DirFlag}) {
			for _, dir := range o.values() {
				f.Folders = append(slices.Clip(f.Folders), d.turn.absolute(dir))
			}
		}
	}
	d.openState(machine)
	d.openClouds()
	d.passDotenv()
}

// NotHeld returns what of the agent's access neither its CLI nor the machine's sandbox holds.
func (p *Provider) NotHeld() []string {
	g := p.grant
	var needs []string
	if p.profile.Unheld != "" && g.Reach != agent.Full {
		needs = append(needs, p.profile.Unheld)
	}
	if p.entry.Worktree && g.Reach.Exceeds(agent.Edit) {
		needs = append(needs, "writes outside its worktree")
	}
	onDemand := len(needs) > 0 && p.profile.OnlySecrets && p.entry.Sandbox == nil && p.knowsState()
	if (!g.Sandboxed && !onDemand) || !sandbox.Available() {
		return needs
	}
	machine := sandbox.Local()
	gaps := machine.Gaps(g.Level != agent.ReadOnly)
	if p.profile.Sandboxes && g.Level != agent.Full && !machine.AllowsOthers() {
		gaps = append(gaps, "its commands' use of the network")
	}
	return gaps
}
