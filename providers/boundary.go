package providers

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
)

// ProgramRights returns the rights of an entry that has no tools to restrict: a custom agent or an
// ordinary program. Only the sandbox can hold them, and without it their reach is unrestricted.
func ProgramRights(e config.Entry, s Setting) (agent.Rights, error) {
	r := agent.Rights{Level: cmp.Or(e.Access, agent.Full), Reach: agent.Unrestricted, RunsCommands: true}
	restricted := r.Level != agent.Full
	if restricted && e.Sandbox != nil && e.Sandbox.Off {
		return r, fmt.Errorf(`only the sandbox can hold access %q for this program; remove "access" or "sandbox": false`, e.Access)
	}
	addBoundary(&r, e, s, restricted || (e.Worktree && e.Access != ""))
	if (restricted || asksForSandbox(e)) && !sandbox.Available() {
		return r, fmt.Errorf(`its "access" or "sandbox" cannot be enforced: %w; remove the key`, sandbox.ErrUnavailable)
	}
	if r.Sandboxed && sandbox.Available() {
		r.Reach = r.Level
	}
	if s.MaxAccess != "" && r.Reach.Exceeds(s.MaxAccess) {
		return r, fmt.Errorf(`it is %s, and agents here are limited to %s; set its "access"`, r.Reach, s.MaxAccess)
	}
	return r, nil
}

func asksForSandbox(e config.Entry) bool { return e.Sandbox != nil && !e.Sandbox.Off }

// addBoundary adds to r the paths that it opens and closes, and whether the sandbox is to hold them.
func addBoundary(r *agent.Rights, e config.Entry, s Setting, byDefault bool) {
	r.Root, r.Folders = s.Root, e.ResourceDirs
	r.Protected, r.ProtectedNames = s.Protected, protectedNames()
	r.Sandboxed, r.Opened = byDefault, slices.Clone(e.ResourceFiles)
	if key := e.Sandbox; key != nil {
		r.Sandboxed = !key.Off
		r.Read, r.Write, r.Offline = key.Read, key.Write, key.Offline
	}
	for _, rule := range r.Allow {
		if rule.Tool == "Read" && rule.Pattern != "" {
			r.Opened = append(r.Opened, namedFiles(rule.Pattern, s.Dir)...)
		}
	}
}

// namedFiles returns the paths that a rule such as Read(./.env) names. A wildcard that would take in
// any name, as in Read(**) or Read(src/*), names none.
func namedFiles(pattern, dir string) []string {
	path := filepath.Join(dir, pattern)
	if rest, inHome := strings.CutPrefix(pattern, "~/"); inHome {
		home, _ := os.UserHomeDir() // without one the path matches nothing
		path = filepath.Join(home, rest)
	} else if strings.HasPrefix(pattern, "//") {
		path = filepath.Clean(pattern[1:])
	}
	for strings.Trim(filepath.Base(path), "*") == "" {
		path = filepath.Dir(path)
	}
	if !strings.Contains(pattern, "*") {
		return []string{path}
	}
	matches, _ := filepath.Glob(path) // a malformed pattern names nothing
	return matches
}

// bound completes the grant of an entry that has a profile, or speaks ACP.
func (p *Provider) bound(g *grant) error {
	if asksForSandbox(p.entry) && p.container {
		return errors.New(`the sandbox does not reach into a container; remove "sandbox", and let the container confine it`)
	}
	if asksForSandbox(p.entry) && !sandbox.Available() {
		return fmt.Errorf(`"sandbox" cannot be enforced: %w; remove the key`, sandbox.ErrUnavailable)
	}
	unheld := p.profile.Unheld != "" && !p.profile.OnlySecrets && g.Reach != agent.Full
	addBoundary(&g.Rights, p.entry, p.setting, p.knowsState() && (unheld || p.entry.Worktree))
	g.RunsCommands = g.Grants("Bash") || p.profile.Sandboxes || p.launchedByWrapper || len(agent.Servers(g.Allow)) > 0
	return nil
}

// knowsState reports whether we know what the CLI must write, so that the sandbox can be on unasked.
func (p *Provider) knowsState() bool {
	return p.entry.ProviderType == config.ProviderAuto && !p.container
}

// enter puts the turn in the sandbox of the agent that it stands in for. The paths that its own entry
// opens stay open, since its CLI may need them.
func (t *Turn) enter(other agent.Rights) error {
	p, g := t.provider, &t.grant
	if p.container {
		return fmt.Errorf("%s runs in a container, which the called agent's sandbox does not reach; choose another fallback", p.name)
	}
	g.Sandboxed, g.Offline = true, g.Offline || other.Offline
	g.Read, g.Write = slices.Concat(g.Read, other.Read), slices.Concat(g.Write, other.Write)
	return nil
}

// AskedForSandbox reports whether the entry runs in the sandbox by its own word, and not by default.
func (p *Provider) AskedForSandbox() bool {
	return p.grant.Sandboxed && (p.entry.Sandbox != nil || p.entry.ProviderType == config.ProviderCustom)
}

// narrow lowers the turn's rights to reading.
func (t *Turn) narrow() error {
	p, g := t.provider, &t.grant
	if g.Reach == agent.ReadOnly {
		return nil
	}
	off := p.entry.Sandbox != nil && p.entry.Sandbox.Off
	if p.entry.ProviderType == config.ProviderCustom && (off || !sandbox.Available()) {
		return fmt.Errorf("%s cannot run read-only without the sandbox; choose a read-only agent", p.name)
	}
	widens := func(o option) bool {
		return p.profile.wideningOf(o).Effect == escapes || p.profile.wideningOf(o).levelFor(o) != ""
	}
	if slices.ContainsFunc(p.wrapped, widens) {
		return fmt.Errorf(`%s cannot run read-only with the flags in its command; move them to "args"`, p.name)
	}
	g.options = slices.DeleteFunc(slices.Clone(g.options), widens)

	kept := slices.DeleteFunc(slices.Clone(g.Allow), func(rule agent.Rule) bool {
		unnamed := !g.Listed && slices.Contains(agent.Tools(), rule.Tool) && !agent.ReadsFiles(rule.Tool)
		return unnamed || agent.LevelOf(rule.Tool) != agent.ReadOnly
	})
	if g.Grants("Bash") && !g.Grants("Read") && !g.Denies("Read") {
		kept = append(kept, agent.Rule{Tool: "Read"}) // it read through its shell
	}
	g.Allow, g.Open, g.Level, g.Reach = kept, false, agent.ReadOnly, agent.ReadOnly
	g.Write = slices.DeleteFunc(slices.Clone(g.Write), func(path string) bool { return paths.Within(g.Root, path) })
	g.Sandboxed = g.Sandboxed || (!off && (p.knowsState() || p.entry.ProviderType == config.ProviderCustom))
	if p.container && p.profile.driver.restrictsByFile {
		return fmt.Errorf("%s cannot run read-only in a container; choose another agent", p.name)
	}
	return nil
}
