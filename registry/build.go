package registry

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// builder makes one snapshot. It looks for each program once, however many personas share it.
type builder struct {
	registry  *Registry
	opts      Options
	sources   sources
	approvals trust.Approvals
	// config holds the settings in force, sections what the file asks for, and problems what of that is held back.
	config   *config.Config
	sections []trust.Item
	problems []config.Problem

	protected []string
	found     map[string]located
	probes    map[*probe]bool
	// unapproved holds the project's files that are not approved, by CLI and folder.
	unapproved map[[2]string][]providers.ProjectFile
}

// located is the outcome of looking for a program.
type located struct {
	program     discover.Program
	fingerprint string
	env         []string
	err         error
}

func newBuilder(r *Registry, s sources) *builder {
	b := &builder{
		registry: r, opts: r.opts, sources: s, approvals: s.approvals.With(r.atLaunch...),
		found: map[string]located{}, probes: map[*probe]bool{}, unapproved: map[[2]string][]providers.ProjectFile{},
	}
	b.holdSections()
	return b
}

func (b *builder) snapshot(definitions []definition) *Snapshot {
	b.protected = slices.Concat(b.sources.protected(b.opts), b.namedFiles(definitions))
	s := &Snapshot{
		Config: b.config, Problems: slices.Concat(b.sources.problems, b.problems),
		files: b.registry.files, workFolders: b.sources.workFolders(b.opts.Root),
		sections: b.sections, approvals: b.approvals, approvalsStamp: b.sources.approvalsStamp, howToApprove: b.howToApprove(),
		byName: make(map[string]*Agent, len(definitions)), protected: b.protected, stale: make(chan struct{}),
	}
	for _, d := range definitions {
		winner, taken := s.byName[nameKey(d.name)]
		if taken && d.origin.launched() && slices.Equal(winner.Entry.Command, d.entry.Command) {
			continue // the config describes the CLI that the launch command names
		}
		a := b.agent(d)
		switch {
		case d.origin == fromDetection && a.Missing != nil:
			continue
		case isFixedName(d.name, s.Config.Knowledge != nil):
			a.fail("%q is the name of one of the server's own tools; choose another", d.name)
		case taken:
			a.fail("the name %q is taken by %s; rename one of them", d.name, winner.whereDefined())
		default:
			s.byName[nameKey(d.name)] = a
		}
		s.Agents = append(s.Agents, a)
	}
	checkCaps(s)
	linkReviewers(s)
	linkFallbacks(s)
	linkTeams(s)
	if err := checkExists(b.opts.Root); err != nil {
		// Whatever else seems wrong may only follow from this.
		s.Problems = []config.Problem{{Message: err.Error()}}
		for _, a := range s.Agents {
			a.Problems, a.awaitsApproval = s.Problems, false
		}
	}
	for p := range b.probes {
		if !p.finished() {
			s.unprobed = append(s.unprobed, p)
		} else if p.err != nil {
			s.unread = append(s.unread, p)
		}
	}
	s.unprobed = firstPagesFirst(s.unprobed)
	return s
}

func (a *Agent) whereDefined() string {
	switch {
	case a.Entry.Position.File != "":
		return a.Entry.Position.String()
	case a.Origin == fromRuntime:
		return "a tool registered at runtime"
	}
	return "the launch command's " + a.Command()
}

// agent builds the tool of one definition. What is wrong with it goes into its Problems.
func (b *builder) agent(d definition) *Agent {
	e := d.entry
	a := &Agent{
		Name: d.name, Title: cmp.Or(e.Alias, d.name), Description: e.Description, Origin: d.origin,
		Entry: e, Access: e.Access, Problems: slices.Concat(e.Problems, d.notices), Dir: cmp.Or(e.Cwd, b.opts.Root),
	}
	a.noProject = b.opts.NoProject && a.Dir == b.opts.Root
	if d.sub != nil {
		a.Title = d.name
	}
	if !d.runnable() || !b.review(a, d) {
		return a
	}
	env, err := e.Environ(b.opts.Env)
	if err != nil {
		a.fail("%v", err)
		return a
	}
	at := b.locate(e, a.Dir, env)
	a.Program, a.Missing = at.program, d.relativizeAdvice(at.err)

	switch {
	case e.Parameters != nil:
		b.template(a)
	case isAgent(e) && d.sub != nil:
		a.fail(`"subcommands" is for ordinary programs; remove it, or set "providerType": "plain"`)
	case isAgent(e):
		b.knownAgent(a, at)
		b.reviewProject(a, env)
	default:
		a.Access = agent.Unrestricted
		if at.err == nil {
			b.unknownProgram(a, at, d.sub)
		}
	}
	if err := a.CheckFolder(false); err != nil {
		a.warn(err.Error())
	}
	if e.Context != nil && b.config.Knowledge == nil {
		a.warn(`"context" has no effect until the config has "knowledge"`)
	}
	return a
}

// isAgent reports whether an entry says how its program takes a prompt.
func isAgent(e config.Entry) bool {
	return providers.ProfileName(e) != "" || e.ProviderType == config.ProviderCustom || e.ProviderType == config.ProviderACP
}

// relativizeAdvice gives the path that an error advises as the definition's file would write it, so that the
// file still works on other machines.
func (d definition) relativizeAdvice(err error) error {
	local, ok := errors.AsType[*discover.LocalError](err)
	if !ok || d.base == "" {
		return err
	}
	path, relErr := filepath.Rel(d.base, local.Path)
	if relErr != nil {
		return err
	}
	if filepath.IsLocal(path) {
		path = "./" + path
	}
	return &discover.LocalError{Name: local.Name, Path: filepath.ToSlash(path)}
}

func (b *builder) locate(e config.Entry, dir string, env []string) located {
	command := providers.Command(e, b.opts.getenv)
	key := strings.Join(append(slices.Clip(command), dir), "\x00")
	shared := len(e.Env) == 0
	if at, ok := b.found[key]; ok && shared {
		return at
	}
	at := located{env: probeEnviron(e, env, b.config)}
	at.program, at.err = discover.Find(command, dir, env)
	if at.err == nil {
		at.fingerprint = at.program.Fingerprint()
	}
	if shared {
		b.found[key] = at
	}
	return at
}
