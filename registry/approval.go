package registry

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// Approval is one thing that the project asks for, and whether a person has agreed to it.
type Approval struct {
	// Item says what would run. Its String method is the text to show.
	Item     trust.Item
	Approved bool
}

// Approvals says which of the items are approved, and leaves out those that need no approval.
func (s *Snapshot) Approvals(items []trust.Item) []Approval {
	var all []Approval
	for _, it := range items {
		if approved := s.approvals.Cover(it); it.Asks() || !approved {
			all = append(all, Approval{s.approvals.ShowRemovals(it), approved})
		}
	}
	return all
}

// Items returns all that the project's files ask for, to be shown and given to [Registry.Approve].
// It starts no process.
func (s *Snapshot) Items() []trust.Item {
	items := slices.Clone(s.sections)
	for _, a := range s.Agents {
		if a.item.Asks() && s.byName[nameKey(a.Name)] == a {
			items = append(items, a.item)
		}
	}
	return append(items, s.files.items(s.workFolders)...)
}

// Awaiting returns what a person must approve before the agent can run. It is empty if nothing
// stands in its way, or if approval would not make it available.
func (s *Snapshot) Awaiting(a *Agent) []trust.Item {
	if !a.Available() && !a.AwaitsApproval() {
		return nil
	}
	var items []trust.Item
	if !s.approvals.Cover(a.item) {
		items = append(items, s.approvals.ShowRemovals(a.item))
	}
	cli := providers.ProfileName(a.Entry)
	if cli == "" || a.Missing != nil {
		return items
	}
	files := unapproved(s.files.deep(a.Dir).Files(cli, a.Dir), s.approvals)
	if a.Provider != nil {
		env, _ := a.Entry.Environ(s.files.opts.Env) // an entry whose env fails is not bound
		return append(items, a.Provider.Awaiting(files, env)...)
	}
	// The person is asked about the entry anyway, so one question covers all that it would load.
	for _, f := range files {
		items = append(items, f.Item)
	}
	return items
}

// AwaitingKnowledge returns the config's "knowledge" if it awaits approval. Until then the knowledge
// in [Snapshot.Config] has no sources.
func (s *Snapshot) AwaitingKnowledge() []trust.Item {
	return slices.DeleteFunc(slices.Clone(s.sections), func(it trust.Item) bool { return it.Subject != knowledgeKey || s.approvals.Cover(it) })
}

// KnowledgeError says how to approve the config's "knowledge", or is nil if it awaits no approval.
func (s *Snapshot) KnowledgeError() error {
	if len(s.AwaitingKnowledge()) == 0 {
		return nil
	}
	return fmt.Errorf("the project's %q awaits approval, so nothing is read or sent; %s", knowledgeKey, s.howToApprove)
}

// AwaitsApproval reports whether approval is all that keeps the agent from being available.
func (a *Agent) AwaitsApproval() bool {
	failures := slices.DeleteFunc(slices.Clone(a.Problems), func(p config.Problem) bool { return p.Warning })
	return a.awaitsApproval && len(failures) == 1
}

// errUnderAgent refuses an approval that no person has given.
var errUnderAgent = errors.New("only a person may approve, and this is running under an agent")

// MayApprove reports whether a yes from this process's client or terminal is a person's.
func (r *Registry) MayApprove() bool { return !r.opts.UnderAgent }

// Approve records that a person has agreed to the items, and serves what they allow. Other
// processes follow at their next request.
func (r *Registry) Approve(items ...trust.Item) error {
	if !r.MayApprove() {
		return errUnderAgent
	}
	if err := r.opts.Approvals.Approve(items...); err != nil {
		return fmt.Errorf("the approval could not be recorded: %w", err)
	}
	r.Recheck()
	return nil
}

// Recheck reloads at once if an approval has been given or revoked, without waiting for [Registry.Watch].
func (r *Registry) Recheck() {
	if r.Snapshot().approvalsStamp != stampOf(r.opts.Approvals.Files()) {
		r.reload(r.stamp())
	}
}

// approvedAtLaunch returns the items that the launch command approves for this process alone, as
// they are now: all of them under Options.Trust, and otherwise those of the files that it names.
func (r *Registry) approvedAtLaunch() []trust.Item {
	b := newBuilder(r, r.sources)
	var items []trust.Item
	for _, it := range b.sections {
		// Limits alone need no approval. They count as approved, so that they cannot be dropped unasked.
		onlyLimits := !it.Asks() && len(it.Terms) > 0
		if r.opts.Trust || r.opts.namesSettings(r.sources.config) || onlyLimits {
			items = append(items, it)
		}
	}
	for _, d := range r.sources.definitions {
		if d.runnable() && (r.opts.Trust || d.named) {
			items = append(items, b.itemOf(d))
		}
	}
	if r.opts.Trust {
		items = append(items, r.files.items(r.sources.workFolders(r.opts.Root))...)
	}
	return items
}

// namesSettings reports whether all the settings come from a file that the launch command names. The
// local file is never named.
func (o Options) namesSettings(cfg *config.Config) bool {
	return o.ConfigPath != "" && !cfg.HasLocalSettings
}

// isPersons reports whether a file that the launch command names stays the person's own word when
// it changes. One inside the project does not, since agents can write there.
func (o Options) isPersons(namedFile string) bool {
	return namedFile != "" && !leadsInto(o.Root, namedFile)
}

// holdSections sets the config that is in force: the one that was written, less what awaits approval.
func (b *builder) holdSections() {
	written := b.sources.config
	b.config = new(*written)
	if b.opts.namesSettings(written) && b.opts.isPersons(b.opts.ConfigPath) {
		return
	}
	for _, s := range sections {
		it := s.item(b.opts.Root, written)
		b.sections = append(b.sections, it)
		if missing := b.approvals.Missing(it); len(missing) > 0 {
			s.hold(b.config, missing)
			message := fmt.Sprintf("%q awaits approval of %s; %s", s.key, keysOf(missing), b.howToApprove())
			b.problems = append(b.problems, warning(it.Source, message))
		}
	}
}

// review states what a definition asks for, and reports whether it may run.
func (b *builder) review(a *Agent, d definition) bool {
	fromFile := d.origin == fromConfig || d.origin == fromAgentFile
	if !fromFile || (d.named && b.opts.isPersons(d.entry.Position.File)) {
		return true
	}
	a.item = b.itemOf(d)
	missing := b.approvals.Missing(a.item)
	if len(missing) == 0 {
		return true
	}
	a.awaitsApproval = true
	a.fail("it awaits approval of %s; %s", keysOf(missing), b.howToApprove())
	return false
}

func (b *builder) howToApprove() string {
	return fmt.Sprintf("a person can review and approve it by running `%s` in a terminal", cmp.Or(b.opts.TrustCommand, "agent-factory-mcp trust"))
}
