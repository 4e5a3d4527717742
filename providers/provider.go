// Package providers knows how to drive each agent CLI: which arguments carry a persona, a prompt
// and a set of rights, and how to read what comes back. It starts no process and writes no file.
//
// The facts about a CLI are data, in profiles/NAME.json. What takes code is its driver, in NAME.go.
// The other files serve every CLI alike, and never test for one by name.
//
// [Bind] checks an entry against its profile, resolves its rights and returns a [Provider].
// [Provider.NewTurn] checks one request. [Turn.Plan] then says what to run, and [Turn.Record] turns
// the output into events and a result. A [Link] holds many turns with one process.
package providers

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// Setting is what the server adds to an entry.
type Setting struct {
	// DefaultAccess is for entries that set none, and MaxAccess caps all. Either may be empty.
	DefaultAccess, MaxAccess agent.Access
	// Protected holds absolute paths that an editing agent may not write, beside .git and the CLIs' settings.
	Protected []string
	// Defaults holds the rendered defaultArgs, and Exposed the Names of the flags that callers may set.
	Defaults, Exposed []agent.Flag
	// Root is the project's root, and Dir the entry's folder, both in the user's own tree.
	Root, Dir string
	// Unapproved looks at what the CLI would load for a turn in a folder. If it is nil, all is approved.
	Unapproved func(turnDir string) Unapproved
	// Help describes the installed CLI. It is nil if that is not known.
	Help *helpparse.Help
}

// Provider drives the CLI of one entry. It is immutable, and safe for concurrent use.
type Provider struct {
	name    string
	profile *profile
	entry   config.Entry
	setting Setting

	// args is the template of a custom or ACP entry. A profile's entry has options instead, and in
	// wrapped those that are part of a wrapper's command line.
	args             []string
	options, wrapped []option
	container        bool
	// launchedByWrapper reports that a program such as npx starts the CLI.
	launchedByWrapper bool

	model string
	// grant holds the entry's rights, and access the most that a caller's flags can make of them.
	grant    grant
	access   agent.Access
	warnings []string
	// protectedNames holds the names that the agent may not write, at any depth.
	protectedNames []string
	// unknownFlags holds the flags of the profile that the installed CLI's help does not list.
	unknownFlags []string
}

// Bind returns the provider of a profile, custom or ACP entry. An error makes the entry unavailable.
func Bind(e config.Entry, s Setting) (*Provider, error) {
	if len(e.Command) == 0 {
		return nil, errors.New("the entry has no command")
	}
	start, rest := splitCommand(e)
	p := &Provider{name: programName(start[0]), entry: e, setting: s, model: e.Model, args: slices.Concat(rest, e.Args)}
	p.protectedNames = protectedNames()
	var err error
	switch name := ProfileName(e); {
	case name != "":
		p.name, p.profile = name, profiles()[name]
		err = p.bindProfile(start)
	case e.ProviderType == config.ProviderCustom:
		err = p.bindCustom()
	case e.ProviderType == config.ProviderACP:
		err = p.bindACP()
	default:
		name = cmp.Or(e.Profile, p.name)
		err = fmt.Errorf("no built-in profile %q (there are %s)%s", name, strings.Join(Known(), ", "), suggest.DidYouMean(name, Known()))
	}
	if err == nil {
		err = p.checkHooks()
	}
	if err != nil {
		return nil, err
	}
	p.warnOfLimits()
	return p, nil
}

func (p *Provider) bindProfile(start []string) error {
	if p.profile.invalid != nil {
		return fmt.Errorf("the profile of %s is faulty: %w", p.name, p.profile.invalid)
	}
	if programName(start[0]) == "ssh" {
		return fmt.Errorf("ssh hands its arguments to a shell, so it cannot carry %s's permissions; use providerType \"custom\"", p.name)
	}
	p.container, p.launchedByWrapper = inContainer(start), len(start) > 1
	p.wrapped = wrappedOptions(start[1:], p.name)
	if len(start) > 1 && len(p.profile.Subcommand) > 0 && start[len(start)-1] == p.profile.Subcommand[0] {
		return fmt.Errorf("remove %q from the end of the command; the %s profile adds it", start[len(start)-1], p.name)
	}
	p.takeArgs()
	p.addLimits()
	if !p.profile.ModelAliases && isModelAlias(p.model) {
		if p.model != "inherit" {
			p.warn("model %q is one of Claude's, so %s uses its own default", p.model, p.name)
		}
		p.model = ""
	}
	if p.model == "inherit" {
		p.model = ""
	}
	if err := p.bindRights(); err != nil {
		return err
	}
	for _, f := range p.setting.Exposed {
		for _, name := range f.Names {
			if w := p.profile.wideningOf(option{name}); w.Effect != "" {
				reach := cmp.Or(w.Level, agent.Full)
				if err := p.permits(reach, "exposing "+name); err != nil {
					return err
				}
				p.access = agent.Higher(p.access, reach)
			}
		}
	}
	p.checkPersona()
	p.checkHelp()
	return nil
}

// takeArgs reads the entry's own arguments, less the subcommand and the model, which the plan supplies.
func (p *Provider) takeArgs() {
	args := p.args
	if sub := p.profile.Subcommand; len(sub) > 0 && len(args) > 0 && args[0] == sub[0] {
		args = args[1:]
	}
	if p.profile.ModelFirst && len(args) > 0 && !isFlag(args[0]) {
		p.model, args = cmp.Or(p.model, args[0]), args[1:]
	}
	for _, o := range parseOptions(args) {
		if p.profile.Model != nil && p.profile.among(o.name(), p.profile.Model[:1]) && len(o.values()) == 1 {
			p.model = cmp.Or(p.model, o.values()[0])
			continue
		}
		p.options = append(p.options, o)
	}
}

func (p *Provider) bindRights() error {
	g, err := p.resolve(p.setting.Defaults)
	if err != nil {
		return err
	}
	restricted := !g.Open || len(g.Deny) > 0
	needsFiles := len(p.entry.MCPServers) > 0 || (restricted && p.profile.driver.restrictsByFile)
	if p.container && needsFiles {
		return fmt.Errorf("%s takes these settings from files and variables, which do not reach into a container; "+
			`set "access": "full" with no tool lists and no mcpConfig, and let the container confine it`, p.name)
	}
	p.grant, p.access = g, g.Reach
	p.warnings = append(p.warnings, g.warnings...)
	return nil
}

// checkPersona warns of what the CLI will replace in the persona.
func (p *Provider) checkPersona() {
	if p.profile.Persona.Expands == "" || !strings.Contains(p.entry.SystemPrompt, "${") {
		return
	}
	if found := regexp.MustCompile(p.profile.Persona.Expands).FindAllString(p.entry.SystemPrompt, -1); found != nil {
		p.warn("%s replaces %s in a persona with text of its own; to keep it as text, put a space after the $", p.name, strings.Join(unique(found), ", "))
	}
}

// checkHelp finds the flags of the profile that the installed CLI's help does not list.
func (p *Provider) checkHelp() {
	help := p.setting.Help
	if help == nil || len(help.Flags) == 0 {
		return
	}
	sample := Turn{provider: p, req: agent.Request{Prompt: "-"}, grant: p.grant, model: "model", session: "session"}
	var required []string
	for _, name := range sample.profileFlags() {
		listed := slices.ContainsFunc(help.Flags, func(f helpparse.Flag) bool { return p.profile.among(name, f.Names) })
		if listed || slices.Contains(p.profile.Unlisted, name) {
			continue
		}
		p.unknownFlags = append(p.unknownFlags, name)
		if !slices.Contains(p.profile.Optional, name) {
			required = append(required, name)
		}
	}
	if len(required) > 0 {
		p.warn("the installed %s does not list %s, which its profile uses; if calls fail, update it and agent-factory-mcp", p.name, strings.Join(required, ", "))
	}
}

func isModelAlias(model string) bool {
	return slices.Contains([]string{"opus", "sonnet", "haiku", "inherit"}, strings.ToLower(model))
}

func (p *Provider) warn(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

// Name returns the name of the profile, or else of the program.
func (p *Provider) Name() string { return p.name }

// InstallHint says how to install the CLI, if that is known.
func (p *Provider) InstallHint() string { return p.profile.Install }

// Access returns the most that the agent can do, whatever flags a caller sets.
func (p *Provider) Access() agent.Access { return p.access }

// Rights returns what the agent may do when a caller sets no flag.
func (p *Provider) Rights() agent.Rights { return p.grant.Rights }

// Warnings returns what was left out of the entry, and why.
func (p *Provider) Warnings() []string { return p.warnings }

// Resumes reports whether the CLI is known to continue a conversation by itself. A later turn needs
// Request.History whenever the last Outcome had no Session.
func (p *Provider) Resumes() bool { return p.profile.Resume != nil }

// Reports says whether the CLI reports the tokens that a turn uses, and their cost.
func (p *Provider) Reports() (tokens, cost bool) {
	return p.profile.Reports != "", p.profile.Reports == "cost"
}

// Model returns the entry's model, or "" if the CLI chooses.
func (p *Provider) Model() string { return p.model }

// TakesModel reports whether a Request may choose the model.
func (p *Provider) TakesModel() bool {
	return p.profile.Model != nil || p.profile.ModelFirst || p.uses("{model}")
}
