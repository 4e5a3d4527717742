package registry

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/plain"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/termtext"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// knownAgent binds an entry that says how its CLI is driven. Help only refines it, so it is
// served while the probe runs, and when the probe fails.
func (b *builder) knownAgent(a *Agent, at located) {
	var help *helpparse.Help
	if at.err == nil && providers.ProfileName(a.Entry) != "" {
		p := b.probe(at, providers.HelpSubcommand(a.Entry))
		help = p.help
		if len(a.Entry.DefaultArgs) > 0 || len(a.Entry.Expose) > 0 {
			a.await(p)
			if p.err != nil {
				a.warn(fmt.Sprintf("its flags could not be checked: %v", p.err))
			}
		}
	}
	b.bindProvider(a, a.Entry, help)
}

// unknownProgram lets the program's help decide whether it is an agent or an ordinary CLI.
func (b *builder) unknownProgram(a *Agent, at located, sub []string) {
	e := a.Entry
	if slices.ContainsFunc(sub, cliargs.LooksLikeFlag) || (sub != nil && len(sub) == 0) {
		a.fail(`%q is not a subcommand; flags belong in "defaultArgs"`, strings.Join(sub, " "))
		return
	}
	parent, own := b.probe(at, nil), b.probe(at, sub)
	a.await(parent, own)
	if len(a.awaited) > 0 {
		return
	}
	help := cmp.Or(own.help, &helpparse.Help{})
	inference, inferred := providers.Infer(help, e.SystemPrompt != "")
	if inferred && sub == nil && e.ProviderType != config.ProviderPlain {
		if own.err != nil {
			a.warn(fmt.Sprintf("it has no typed flags: %v", own.err))
		}
		e.ProviderType, e.Args = config.ProviderCustom, slices.Concat(e.Args, inference.Args())
		b.bindProvider(a, e, help)
		return
	}

	switch whole := b.wholeProbe(own); {
	case whole.help != nil:
		help = whole.help
	case own.err == nil && !whole.finished():
		a.enriching = []*probe{whole}
	case own.err == nil:
	case !whole.finished(): // a manual may stand in for the help page
		a.await(whole)
		return
	case e.ProviderType != config.ProviderPlain && sub == nil:
		a.fail(`%v; to serve it without help, set "providerType" to "plain" or "custom"`, own.err)
		return
	default:
		a.warn(fmt.Sprintf("it has no typed flags: %v", own.err))
	}
	b.bindTool(a, sub, help)
	about := cmp.Or(listedDescription(parent.help, sub), help.Description)
	if a.Description == "" || sub != nil {
		run := fmt.Sprintf("Runs `%s`.", strings.Join(append([]string{a.Command()}, sub...), " "))
		a.Description = strings.Join(strings.Fields(e.Description+" "+run+" "+about), " ")
	}
}

// template binds an entry with parameters. Its program is not asked for help.
func (b *builder) template(a *Agent) {
	e := a.Entry
	if a.TakesPrompt() {
		a.fail(`"parameters" is for ordinary programs; remove it, or set "providerType": "plain" and no system prompt`)
		return
	}
	if keys := setKeys(map[string]bool{
		"subcommands": len(e.Subcommands) > 0, "expose": e.Expose != nil, "defaultArgs": len(e.DefaultArgs) > 0, "model": e.Model != "",
	}); keys != "" {
		a.fail(`%s cannot be combined with "parameters"; write the whole command line in "args"`, keys)
		return
	}
	a.Access = agent.Unrestricted
	if a.Missing == nil && b.bindRights(a) {
		a.Tool = plain.NewTemplate(e)
	}
	line := secret.MaskArgs(slices.Concat(e.Command, e.Args))
	a.Description = cmp.Or(a.Description, fmt.Sprintf("Runs `%s`.", strings.Join(line, " ")))
}

// describeAgent is the description of an agent whose entry has none. Its tool adds the access.
func describeAgent(e config.Entry) string {
	const personaStart = 200
	cli := cmp.Or(providers.ProfileName(e), filepath.Base(e.Command[0]))
	description := fmt.Sprintf("Gives a task to %s and returns its answer.", cli)
	persona := strings.Join(strings.Fields(termtext.Clean(cut.Head(e.SystemPrompt, 4*personaStart))), " ")
	if persona == "" {
		return description
	}
	if len(persona) > personaStart {
		persona = cut.Head(persona, personaStart) + "..."
	}
	return description + ` Its instructions begin: "` + persona + `"`
}

func listedDescription(parent *helpparse.Help, sub []string) string {
	if parent == nil || len(sub) != 1 {
		return ""
	}
	for _, listed := range parent.Subcommands {
		if listed.Name == sub[0] {
			return listed.Description
		}
	}
	return ""
}

func (b *builder) setting(a *Agent) providers.Setting {
	return providers.Setting{DefaultAccess: b.opts.Access, MaxAccess: b.opts.MaxAccess, Protected: b.protected, Root: b.opts.Root, Dir: a.Dir}
}

func (b *builder) bindProvider(a *Agent, e config.Entry, help *helpparse.Help) {
	expose := slices.DeleteFunc(slices.Clone(e.Expose), isModelFlag)
	policy, err := cliargs.NewSet(help).Policy(e.DefaultArgs, expose, b.config.Security.DangerousFlags)
	if err != nil {
		a.fail("%v", err)
		return
	}
	setting := b.setting(a)
	setting.Defaults, setting.Help = providerFlags(policy.Defaults), help
	setting.Unapproved = b.unapprovedFor(a)
	for _, flag := range policy.Exposed {
		setting.Exposed = append(setting.Exposed, agent.Flag{Names: flag.Names})
	}
	provider, err := providers.Bind(e, setting)
	if err != nil {
		a.fail("%v", err)
		return
	}
	a.Provider, a.Access, a.defaults = provider, provider.Access(), policy.Defaults
	a.Rights = provider.Rights()
	a.Params = cliargs.Params(policy.Exposed, agentArguments()...)
	a.warn(policy.Warnings...)
	a.warn(provider.Warnings()...)
	// Each call reads the settings again, so the agent is served, and works once they are mended.
	env, _ := e.Environ(b.opts.Env) // an entry whose env fails is not bound
	host := providers.LocalHost(func(name string) (string, bool) { return environ.Lookup(env, name) })
	if err := provider.CheckSettings(host); err != nil {
		a.warn(err.Error())
	}
	if a.Description == "" {
		a.Description = describeAgent(a.Entry)
	}
}

// bindRights gives an ordinary program its rights, and reports whether they can be held.
func (b *builder) bindRights(a *Agent) bool {
	e := a.Entry
	if keys := setKeys(map[string]bool{
		"allowedTools":    e.AllowedTools != nil,
		"disallowedTools": len(e.DisallowedTools) > 0, "isolation": e.Worktree, "hooks": slices.ContainsFunc(e.Hooks, config.Hook.Blocks),
		"verify": e.Verify != nil, "outputSchema": e.OutputSchema != nil,
	}); keys != "" {
		a.fail(`%s cannot be enforced on an ordinary program; remove it, and narrow the tool with "subcommands" and "expose"`, keys)
		return false
	}
	rights, err := providers.ProgramRights(e, b.setting(a))
	if err != nil {
		a.fail("%v", err)
		return false
	}
	a.Rights, a.Access = rights, rights.Reach
	if keys := setKeys(map[string]bool{
		"systemPrompt": e.SystemPrompt != "", "mcpConfig": e.MCPServers != nil,
		"resumeSession": e.ResumeSession > 0, "fallback": len(e.Fallback) > 0, "warm": e.Warm != nil, "context": e.Context != nil,
		"maxTurns": e.MaxTurns > 0, "effort": e.Effort != "", "hooks": len(e.Hooks) > 0,
	}); keys != "" {
		a.warn(keys + " has no effect on an ordinary program")
	}
	return true
}

func (b *builder) bindTool(a *Agent, sub []string, help *helpparse.Help) {
	if !b.bindRights(a) {
		return
	}
	e := a.Entry
	if e.Model != "" {
		e.DefaultArgs = map[string]any{"model": e.Model}
		maps.Copy(e.DefaultArgs, a.Entry.DefaultArgs)
	}
	tool, err := plain.New(e, a.Dir, sub, help, b.config.Security.DangerousFlags)
	if err != nil {
		a.fail("%v", err)
		return
	}
	a.Tool = tool
	a.warn(tool.Warnings...)
}

// setKeys returns the config keys that are set, quoted and sorted.
func setKeys(keys map[string]bool) string {
	var set []string
	for key, isSet := range keys {
		if isSet {
			set = append(set, key)
		}
	}
	return quoteKeys(set)
}
