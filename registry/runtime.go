package registry

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// Request is what a calling model asks register_cli_tool to add.
type Request struct {
	Command      string   `json:"command"`
	Alias        string   `json:"alias"`
	Description  string   `json:"description"`
	SystemPrompt string   `json:"systemPrompt"`
	Model        string   `json:"model"`
	Subcommands  []string `json:"subcommands"`
	Persist      bool     `json:"persist"`
	// Approved reports that a person has said yes to the request's [Question].
	Approved bool `json:"-"`
}

// registration is an entry that was added at runtime.
type registration struct {
	entry config.Entry
	// onDisk is the version that was written to the config, if persisted is set.
	onDisk    config.Entry
	persisted bool
	// withdrawn keeps a persisted entry out of this server after it was unregistered.
	withdrawn bool
}

func (g registration) is(name string) bool { return strings.EqualFold(g.entry.ToolName(), name) }

func (g registration) defines(name string) bool {
	if g.is(name) {
		return true
	}
	return len(g.entry.Subcommands) > 0 &&
		slices.ContainsFunc(define(fromRuntime, g.entry), func(d definition) bool { return nameKey(d.name) == nameKey(name) })
}

// withRuntime puts the runtime registrations among the definitions from files. A persisted one
// stands for its copy in the config, so that it can still be unregistered.
func (r *Registry) withRuntime(definitions []definition) []definition {
	all := slices.Clone(definitions)
	for _, g := range r.runtime {
		if g.persisted {
			all = slices.DeleteFunc(all, func(d definition) bool { return d.origin == fromConfig && g.defines(d.name) })
		}
		if !g.withdrawn {
			all = append(all, define(fromRuntime, g.entry)...)
		}
	}
	return all
}

// Register adds the tools that req asks for, in place of any that an earlier call added under the
// same name. Nothing changes unless all of them can be served.
func (r *Registry) Register(ctx context.Context, req Request) ([]*Agent, error) {
	entry, question, err := r.admit(req)
	if err != nil {
		return nil, err
	}
	approved := req.Approved && r.MayApprove()
	if question.Refusal != nil && !approved {
		return nil, question.Refusal
	}
	definitions := define(fromRuntime, entry)
	var trial *Snapshot
	r.waitFor(ctx, func(*Snapshot) (probes []*probe) {
		r.mu.Lock()
		defer r.mu.Unlock()
		trial = newBuilder(r, r.sources).snapshot(definitions)
		for _, a := range trial.Agents {
			probes = append(probes, a.awaited...)
		}
		return probes
	})
	for _, a := range trial.Agents {
		if err := a.Unavailable(); err != nil {
			return nil, fmt.Errorf("%s was not registered: %w", a.Name, err)
		}
	}
	var editor *config.Editor
	if req.Persist {
		editor, err = r.openEditor(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s was not registered: %w", entry.ToolName(), err)
		}
		defer editor.Close()
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.checkNames(entry); err != nil {
		return nil, err
	}
	g := registration{entry: entry, onDisk: entry, persisted: req.Persist}
	previous := r.registered(entry.ToolName())
	inFile := previous >= 0 && r.runtime[previous].persisted
	if req.Persist {
		if entry.Access.Exceeds(agent.ReadOnly) && !approved {
			g.onDisk.Access = agent.ReadOnly
		}
		g.onDisk, err = r.persist(editor, g.onDisk, inFile)
		if err != nil {
			return nil, fmt.Errorf("%s was not registered: %w", entry.ToolName(), err)
		}
	}
	if inFile && !req.Persist {
		g.onDisk, g.persisted = r.runtime[previous].onDisk, true
	}
	if previous >= 0 {
		r.runtime = slices.Delete(r.runtime, previous, previous+1)
	}
	r.runtime = append(r.runtime, g)
	s := r.publish()
	agents := make([]*Agent, len(definitions))
	for i, d := range definitions {
		agents[i] = s.byName[nameKey(d.name)]
	}
	return agents, nil
}

func (r *Registry) checkNames(entry config.Entry) error {
	replaced := r.registered(entry.ToolName())
	for _, d := range define(fromRuntime, entry) {
		if isFixedName(d.name, true) {
			return fmt.Errorf("%q is the name of one of the server's own tools; choose another alias", d.name)
		}
		holder, taken := r.Snapshot().byName[nameKey(d.name)]
		if taken && (holder.Origin != fromRuntime || r.registered(d.name) != replaced) {
			return fmt.Errorf("the name %q is taken by %s; choose another alias", d.name, holder.whereDefined())
		}
	}
	return nil
}

func (r *Registry) registered(name string) int {
	return slices.IndexFunc(r.runtime, func(g registration) bool { return g.defines(name) })
}

// Unregister removes the registration that defines the named tool, and with persist its copy in
// the config file. It returns the names of the tools that went with it.
func (r *Registry) Unregister(ctx context.Context, name string, persist bool) ([]string, error) {
	var editor *config.Editor
	if persist {
		var err error
		editor, err = r.openEditor(ctx)
		if err != nil {
			return nil, err
		}
		defer editor.Close()
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	a, err := r.Snapshot().Find(name)
	if err == nil && a.Origin != fromRuntime {
		return nil, fmt.Errorf("%s comes from %s, and only what was registered at runtime can be unregistered; a person can remove it there",
			a.Name, a.whereDefined())
	}
	if err == nil {
		name = a.Name
	}
	i := r.registered(name)
	if i < 0 {
		return nil, err
	}
	g := r.runtime[i]
	if persist && g.persisted {
		if err := editor.Remove(g.entry.ToolName()); err != nil {
			return nil, err
		}
		r.sources.definitions = slices.DeleteFunc(slices.Clone(r.sources.definitions), func(d definition) bool {
			return d.origin == fromConfig && g.defines(d.name)
		})
	}
	if g.persisted && !persist {
		r.runtime[i].withdrawn = true
	} else {
		r.runtime = slices.Delete(r.runtime, i, i+1)
	}
	r.publish()
	var names []string
	for _, d := range define(fromRuntime, g.entry) {
		names = append(names, d.name)
	}
	return names, nil
}
