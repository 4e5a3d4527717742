package main

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// knowledgeLayer keeps a knowledge service in step with the config that is in force.
type knowledgeLayer struct {
	app    *app
	agents *registry.Registry

	mu sync.Mutex
	// service was made from config. Both are nil while the project has no knowledge.
	config  *config.Knowledge
	service *knowledge.Service
}

func (a *app) knowledgeOf(agents *registry.Registry) *knowledgeLayer {
	layer := &knowledgeLayer{app: a, agents: agents}
	a.closers = append(a.closers, func() {
		layer.mu.Lock()
		defer layer.mu.Unlock()
		layer.closeService()
	})
	return layer
}

// current returns the service, or nil if the project has no knowledge. A change to the config
// closes the one before, so that what is no longer approved stops at once.
func (l *knowledgeLayer) current() *knowledge.Service {
	l.mu.Lock()
	defer l.mu.Unlock()
	wanted := l.agents.Snapshot().Config.Knowledge
	if reflect.DeepEqual(wanted, l.config) {
		return l.service
	}
	l.closeService()
	l.config, l.service = wanted, nil
	if wanted != nil {
		l.service = l.open(*wanted)
	}
	return l.service
}

func (l *knowledgeLayer) closeService() {
	if l.service != nil {
		_ = l.service.Close() // it only closes a cache
	}
}

func (l *knowledgeLayer) open(c config.Knowledge) *knowledge.Service {
	a := l.app
	noWrites := ""
	switch {
	case a.lineage.Access == agent.ReadOnly:
		noWrites = `this server runs under a read-only agent; a person can set "access": "edit" on that agent`
	case a.noProject && a.Config == "":
		noWrites = fmt.Sprintf("the server was started in %s and not in a project; start it with --dir PROJECT", a.root)
	}
	return knowledge.New(knowledge.Options{
		Config: c, Root: a.root, StateDir: a.stateDir, CacheDir: store.CacheDir(), State: a.state, Runner: a.runner,
		Protected: func() []string { return l.agents.Snapshot().Protected() }, ProtectedNames: providers.InstructionFiles(), NoWrites: noWrites,
	})
}

// Brief implements [run.Briefer].
func (l *knowledgeLayer) Brief(ctx context.Context, prompt string, c config.Context) (text string, notes []string, err error) {
	if err := l.agents.Snapshot().KnowledgeError(); err != nil {
		return "", nil, err
	}
	if kb := l.current(); kb != nil {
		return kb.Brief(ctx, prompt, c)
	}
	return "", nil, nil
}

// knowledge returns the knowledge layer for a command that cannot do without it.
func (a *app) knowledge() (*knowledge.Service, error) {
	agents, err := a.approvedKnowledge()
	if err != nil {
		return nil, err
	}
	if kb := a.knowledgeOf(agents).current(); kb != nil {
		return kb, nil
	}
	return nil, errors.New(`this project has no knowledge layer; add "knowledge": {"sources": [{"name": "notes", "type": "obsidian", "path": "notes"}]} to its ai-tools.json`)
}

// approvedKnowledge reads the project, and fails if its knowledge awaits an approval that is not given now.
func (a *app) approvedKnowledge() (*registry.Registry, error) {
	agents := a.registry(nil)
	if err := a.offerApproval(agents, agents.Snapshot().AwaitingKnowledge()); err != nil {
		return nil, err
	}
	if err := agents.Snapshot().KnowledgeError(); err != nil {
		return nil, err
	}
	for _, problem := range agents.Snapshot().Problems {
		fmt.Fprintln(a.stderr, problem.Error())
	}
	return agents, nil
}
