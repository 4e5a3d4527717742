package providers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// Plan is what to run.
type Plan struct {
	// Args follow those that Command returned.
	Args []string
	// Env holds the variables to set, and Unset those to remove.
	Env   map[string]string
	Unset []string
	Stdin string
	// Files maps paths below Host.Scratch to their content.
	Files map[string]string
	// Links maps paths beside those files to the folders that they lead to.
	Links map[string]string
	// ExitsUnflushed reports that the CLI may exit before a pipe has taken all of its output.
	ExitsUnflushed bool
	Fence          Fence
}

// draft is a plan in the making.
type draft struct {
	*Provider
	Plan
	turn   *Turn
	req    agent.Request
	host   Host
	rights agent.Rights
	// linked reports that the process is to be spoken to over a [Link].
	linked bool
	// values fills the profile's placeholders.
	values map[string]string
	// required flags win over the entry's own; preferred ones give way.
	required, preferred []option
	// dirs holds the folders that are opened to the agent beside its own.
	dirs []string
	// replacesPrompt reports that the persona takes the place of the CLI's system prompt.
	replacesPrompt bool
	// held records the rules that were taken from the CLI's own settings.
	held []heldRule
	// leavesFenceToCLI reports that the CLI's own sandbox is to hold the fence, since it cannot start in ours.
	leavesFenceToCLI bool
}

// maxInlinePersona leaves room for the other arguments in Windows' 32,767 characters.
const maxInlinePersona = 24_000

// Plan returns the process that carries out the turn and exits. If the turn's route needs a link,
// it returns the process to link to. The same turn and host always give the same plan.
func (t *Turn) Plan(host Host) (Plan, error) { return t.plan(host, t.Route().NeedsLink) }

// LinkPlan returns the process that serves turns like t over a [Link].
func (t *Turn) LinkPlan(host Host) (Plan, error) { return t.plan(host, true) }

func (t *Turn) plan(host Host, linked bool) (Plan, error) {
	d, err := t.draft(host, linked)
	if err != nil {
		return Plan{}, err
	}
	d.switchProjectOff()
	return d.Plan, checkArgs(d.Args, runtime.GOOS)
}

func (t *Turn) draft(host Host, linked bool) (*draft, error) {
	p := t.provider
	d := &draft{Provider: p, turn: t, req: t.req, host: host, linked: linked, rights: t.grant.Rights, dirs: slices.Clone(p.entry.ResourceDirs)}
	d.Plan = Plan{Env: map[string]string{}, Files: map[string]string{}, Unset: clientMarkers(), ExitsUnflushed: p.profile.ExitsUnflushed}
	if t.req.Dir != "" {
		d.Env["PWD"] = t.req.Dir // some CLIs believe it over their real folder
	}
	d.values = map[string]string{"model": t.model}
	if !p.profile.driver.pathPatterns {
		d.rights.Allow = slices.DeleteFunc(slices.Clone(d.rights.Allow), t.grant.onlyOpens)
	}
	d.planFence()
	if p.entry.ProviderType == config.ProviderAuto {
		return d, d.fromProfile()
	}
	return d, d.fromTemplate()
}

// profileFlags returns the flags that the profile passes for the turn, without the entry's own.
func (t *Turn) profileFlags() []string {
	bare := *t
	bare.grant.options = nil
	plan, _ := bare.Plan(Host{Redact: true}) // a turn that cannot be planned passes no flags
	var flags []string
	for _, o := range parseOptions(plan.Args) {
		if o.name() != "" {
			flags = append(flags, o.name())
		}
	}
	return unique(flags)
}

func (d *draft) fromProfile() error {
	d.values["name"] = cmp.Or(d.entry.Alias, d.name)
	d.values["scratch"] = d.workFolder()
	d.values["session"] = d.turn.session
	maps.Copy(d.Env, d.profile.Env)
	if d.req.FailFast {
		maps.Copy(d.Env, d.profile.RetryNoticeEnv)
	}
	if defaults := d.profile.Defaults; defaults != nil && !d.container {
		if _, set := d.host.lookupEnv(defaults.Env); !set {
			d.Env[defaults.Env] = d.file("defaults.json", string(defaults.Content))
		}
	}
	ahead := d.routePersona()

	subcommand, flags, preferred := d.profile.Subcommand, d.profile.Flags, slices.Concat(d.profile.Preferred, [][]string{d.profile.Model})
	var last []option
	if d.linked {
		d.values["port"] = strconv.Itoa(d.host.Port)
		subcommand, flags = d.profile.Warm.Subcommand, d.profile.Warm.Flags
		if d.profile.Warm.ModelInConfig {
			preferred = nil
		}
		if d.turn.Route().HoldsOne {
			last = fillAll(d.values, d.profile.Resume)
		}
	} else {
		d.passLimits()
		images, err := d.routePrompt(ahead)
		if err != nil {
			return err
		}
		last = slices.Concat(fillAll(d.values, d.profile.Resume), images, fillAll(d.values, d.profile.Last))
	}
	if restrict := d.profile.driver.restrict; restrict != nil {
		if err := restrict(d); err != nil {
			return err
		}
	}
	if d.profile.DirFlag != "" {
		for _, dir := range d.dirs {
			d.require(d.profile.DirFlag, dir)
		}
	}
	omitted := func(o option) bool { return slices.Contains(d.turn.omitted, o.name()) }
	required := slices.DeleteFunc(append(fillAll(d.values, flags...), d.required...), omitted)
	wished := slices.DeleteFunc(append(fillAll(d.values, preferred...), d.preferred...), omitted)
	merged := d.profile.merge(d.turn.grant.options, d.wrapped, required, wished)
	d.Args = slices.Concat(subcommand, merged, slices.Concat(last...))
	return nil
}

// routePersona sends the persona to the system role, by file where the CLI allows. It returns the
// persona instead if that has to go ahead of the prompt.
func (d *draft) routePersona() (ahead string) {
	persona := d.entry.SystemPrompt
	if persona == "" {
		return ""
	}
	routes := d.profile.Persona
	if d.container {
		routes.Append, routes.Replace = nil, nil
	}
	if len(persona) > maxInlinePersona {
		routes.AppendInline, routes.ReplaceInline = nil, nil
	}
	appending, replacing := cmp.Or(routes.Append, routes.AppendInline), cmp.Or(routes.Replace, routes.ReplaceInline)
	route := cmp.Or(appending, replacing)
	if d.entry.ReplacePrompt {
		route = cmp.Or(replacing, appending)
	}
	if route == nil {
		return persona
	}
	d.replacesPrompt = route == replacing
	if route == routes.Append || route == routes.Replace {
		path := d.file("persona.md", persona)
		d.values["personaFile"], d.values["quotedPersonaFile"] = path, quote(path)
	} else {
		d.values["persona"], d.values["quotedPersona"] = persona, quote(persona)
	}
	if route.Env != "" {
		d.Env[route.Env] = d.values["personaFile"]
	}
	d.required = append(d.required, fillAll(d.values, route.Flag)...)
	return ""
}

// file adds a scratch file and returns its path.
func (d *draft) file(name, content string) string {
	path := filepath.Join(d.host.Scratch, name)
	d.Files[path] = content
	return path
}

func (d *draft) require(words ...string) { d.required = append(d.required, words) }
func (d *draft) prefer(words ...string)  { d.preferred = append(d.preferred, words) }

// encode returns v as one line of JSON. It is only given values that can be encoded.
func encode(v any) string {
	var b strings.Builder
	enc := json.NewEncoder(&b)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(v)
	return strings.TrimSuffix(b.String(), "\n")
}

// quote returns a string literal that is valid in both JSON and TOML.
func quote(s string) string { return strings.ReplaceAll(encode(s), "\x7f", `\u007f`) }

// checkArgs refuses what the system could not pass to a program.
func checkArgs(args []string, goos string) error {
	each, all := 128<<10-1, 1<<20
	switch goos {
	case "darwin":
		each, all = 900<<10, 900<<10
	case "windows":
		each, all = 32_000, 32_000
	}
	const advice = "send the prompt on stdin (leave {prompt} out of args) or use {promptFile}"
	total := 0
	for _, arg := range args {
		if strings.Contains(arg, "\x00") {
			return fmt.Errorf("an argument cannot hold a NUL character; %s", advice)
		}
		total += len(arg) + 1
		if len(arg) > each || total > all {
			return fmt.Errorf("an argument of %d bytes is too long for this system's command line; shorten it, or %s", len(arg), advice)
		}
	}
	return nil
}

// natives returns the CLI's own names for a tool. One that we do not know is passed as written.
func (d *draft) natives(tool string) []string {
	if slices.Contains(agent.Tools(), tool) {
		return d.profile.Tools[tool]
	}
	return []string{tool}
}

func unique(names []string) []string {
	var kept []string
	for _, name := range names {
		if !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}
