package providers

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/acp"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
)

// Turn is one request to one provider. It is checked and has its rights resolved, and the plan,
// the choice of a process and the record of the output all read those.
type Turn struct {
	provider *Provider
	req      agent.Request
	grant    grant
	model    string
	// session is the CLI's own id of the conversation to continue.
	session string
	// earlier is what that conversation has used so far.
	earlier agent.Usage
	// omitted holds the profile's optional flags that the installed CLI does not know.
	omitted []string
	// raced is set on the second try of a turn whose CLI collided with another start of itself.
	raced bool
	// leftOff holds the project's files that the CLI runs without.
	leftOff Unapproved
	// secrets returns the secret files in the agent's folders. It looks once.
	secrets func() []string
}

// NewTurn checks req, so that none of a caller's values can be read as a flag.
func (p *Provider) NewTurn(req agent.Request) (*Turn, error) {
	t := &Turn{provider: p, req: req, grant: p.grant, model: cmp.Or(req.Model, p.model)}
	t.session, t.earlier = splitSession(req.Session)
	t.omitted = p.profile.optionalAmong(p.unknownFlags)
	if strings.HasPrefix(t.model, "-") || strings.ContainsFunc(t.model, unicode.IsControl) {
		return nil, fmt.Errorf("%q is not the name of a model", t.model)
	}
	if t.session != "" && p.Resumes() && !p.profile.isSession(t.session) {
		return nil, &agent.Failure{Cause: agent.CauseUnknownSession, Message: fmt.Sprintf("%q is not a conversation of %s; start a new one", t.session, p.name)}
	}
	// The entry's rights stand unless the caller set a flag, which may raise them as far as Access.
	var err error
	if p.entry.ProviderType == config.ProviderAuto && !reflect.DeepEqual(optionsOf(req.Flags), optionsOf(p.setting.Defaults)) {
		t.grant, err = p.resolve(req.Flags)
	}
	if err == nil && req.Within != nil {
		err = t.enter(*req.Within)
	}
	if err == nil && req.ReadOnly {
		err = t.narrow()
	}
	if err != nil {
		return nil, err
	}
	t.secrets = sync.OnceValue(func() []string { return t.secretFiles().Below(t.folders()...) })
	return t, t.checkProject()
}

// visits reports whether the turn runs in a worktree, and not in the entry's own folder.
func (t *Turn) visits() bool {
	return t.provider.setting.Dir != "" && t.req.Dir != t.provider.setting.Dir
}

// Request returns what the turn was made from.
func (t *Turn) Request() agent.Request { return t.req }

// Provider returns the provider that takes the turn.
func (t *Turn) Provider() *Provider { return t.provider }

// Template returns a turn that has t's settings and none of its content. A process that is
// started for it can serve later turns like t.
func (t *Turn) Template() *Turn {
	template := *t
	template.req.Prompt, template.req.Files, template.req.History, template.req.Session = "", nil, nil, ""
	template.session, template.earlier = "", agent.Usage{}
	return &template
}

// Resuming is like [Turn.Template], for a process that holds a conversation from its start.
func (t *Turn) Resuming(session string) *Turn {
	template := t.Template()
	template.req.Session = session
	template.session, template.earlier = splitSession(session)
	return template
}

// Route says which processes can carry out a turn.
type Route struct {
	// NeedsLink reports that the CLI's one-shot mode cannot, so that even a process of its own is
	// spoken to over a [Link].
	NeedsLink bool
	// KeepsWarm reports that the agent may keep a process for turns with these settings.
	KeepsWarm bool
	// TakesWarm reports that such a process would serve this very turn as well as a new one.
	TakesWarm bool
	// HoldsOne reports that such a process has one conversation at a time. It can go on with that or
	// start a new one, but can take up another only as it starts.
	HoldsOne bool
}

// Route returns the ways in which the turn can be carried out.
func (t *Turn) Route() Route {
	p, mode := t.provider, t.provider.profile.Warm
	if mode == nil {
		return Route{}
	}
	hasImages := len(t.images()) > 0
	imagesNeedLink := hasImages && p.profile.Images.By == imagesByLink && !p.container
	serversNeedLink := mode.CarriesMCP && len(p.entry.MCPServers) > 0
	route := Route{
		NeedsLink: p.entry.ProviderType == config.ProviderACP || imagesNeedLink || serversNeedLink,
		KeepsWarm: t.keepsWarm(),
		HoldsOne:  mode.Protocol == protocolStreamJSON,
	}
	switch {
	case route.NeedsLink:
		route.TakesWarm = true
	case hasImages, t.req.Metered && mode.UsageAtEnd:
	case mode.Protocol == protocolACP:
		route.TakesWarm = !acp.LooksLikeCommand(t.req.Prompt)
	default:
		route.TakesWarm = true
	}
	return route
}

func (t *Turn) keepsWarm() bool {
	p, mode := t.provider, t.provider.profile.Warm
	switch {
	case p.entry.Warm != nil && !*p.entry.Warm, p.container, p.entry.Worktree, t.visits():
		return false
	case t.switchesOff(func(off *offSwitch) bool { return off.OneShot }):
		return false
	case t.req.MaxUSD > 0 && p.profile.MaxUSD != nil, t.nativeSchema() != nil && mode.Protocol == protocolStreamJSON:
		return false // these are flags of the process
	case slices.ContainsFunc(mode.Ignores, func(name string) bool { return environ.Get(t.req.Env, name) != "" }):
		return false
	case len(p.entry.Hooks) > 0:
		return false // some would run while the process is readied, with no call made
	case mode.RetriesInSilence && len(p.entry.Fallback) > 0:
		return false // the fallback would wait for minutes
	case len(agent.Servers(t.grant.Allow)) > 0:
		return false // an MCP server would carry its state from one conversation to the next
	}
	return !slices.ContainsFunc(t.grant.options, func(o option) bool { return !p.profile.among(o.name(), mode.Tolerates) })
}
