package registry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/plain"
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
	help := own.help
	if own.err != nil {
		if e.ProviderType != config.ProviderPlain && e.SystemPrompt == "" && sub == nil {
			a.fail(`%v; to serve it without help, set "providerType" to "plain" or "custom"`, own.err)
			return
		}
		a.warn(fmt.Sprintf("it has no typed flags: %v", own.err))
		help = &helpparse.Help{}
	}
	if inference, ok := providers.Infer(help, e.SystemPrompt != ""); ok && sub == nil && e.ProviderType != config.ProviderPlain {
		e.ProviderType, e.Args = config.ProviderCustom, slices.Concat(e.Args, inference.Args())
		b.bindProvider(a, e, help)
		return
	}
	b.bindTool(a, sub, help)
	about := cmp.Or(listedDescription(parent.help, sub), help.Description)
	if a.Description == "" || sub != nil {
		run := fmt.Sprintf("Runs `%s`.", strings.Join(append([]string{a.Command()}, sub...), " "))
		a.Description = strings.Join(strings.Fields(e.Description+" "+run+" "+about), " ")
	}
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
		a.Description = fmt.Sprintf("Gives a task to %s and returns its answer.", cmp.Or(e.Alias, a.Command()))
	}
}

func (b *builder) bindTool(a *Agent, sub []string, help *helpparse.Help) {
	e := a.Entry
	if keys := setKeys(map[string]bool{
		"allowedTools":    e.AllowedTools != nil,
		"disallowedTools": len(e.DisallowedTools) > 0, "isolation": e.Worktree, "hooks": slices.ContainsFunc(e.Hooks, config.Hook.Blocks),
		"verify": e.Verify != nil, "outputSchema": e.OutputSchema != nil,
	}); keys != "" {
		a.fail(`%s cannot be enforced on an ordinary program; remove it, and narrow the tool with "subcommands" and "expose"`, keys)
		return
	}
	rights, err := providers.ProgramRights(e, b.setting(a))
	if err != nil {
		a.fail("%v", err)
		return
	}
	a.Rights, a.Access = rights, rights.Reach
	if keys := setKeys(map[string]bool{
		"systemPrompt": e.SystemPrompt != "", "mcpConfig": e.MCPServers != nil,
		"resumeSession": e.ResumeSession > 0, "fallback": len(e.Fallback) > 0, "warm": e.Warm != nil, "context": e.Context != nil,
		"maxTurns": e.MaxTurns > 0, "effort": e.Effort != "", "hooks": len(e.Hooks) > 0,
	}); keys != "" {
		a.warn(keys + " has no effect on an ordinary program")
	}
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
