package run

import (
	"context"
	"reflect"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// TendWarm starts the agents that ask to be warm from launch, and closes the idle processes of
// agents that change or go, until ctx ends.
func (r *Runner) TendWarm(ctx context.Context) {
	known := map[string]*registry.Agent{}
	for {
		snapshot := r.opts.Registry.Settled(ctx)
		if ctx.Err() != nil {
			return
		}
		r.pool.SetLimit(r.opts.idleLimit(snapshot.Config.Limits))
		current := map[string]*registry.Agent{}
		for _, a := range snapshot.Available() {
			current[a.Name] = a
		}
		for name, old := range known {
			if a, ok := current[name]; !ok || !sameEntry(old, a) {
				r.pool.Retire(name)
				delete(known, name)
			}
		}
		for _, a := range snapshot.Available() {
			if known[a.Name] == nil {
				r.prewarm(a)
			}
		}
		known = current
		select {
		case <-ctx.Done():
			return
		case <-snapshot.Stale():
		}
	}
}

func sameEntry(a, b *registry.Agent) bool {
	moved := a.Entry
	moved.Position, moved.Problems = b.Entry.Position, b.Entry.Problems
	return reflect.DeepEqual(moved, b.Entry)
}

func (r *Runner) prewarm(a *registry.Agent) {
	wanted := a.Entry.Warm != nil && *a.Entry.Warm
	if !wanted || a.Provider == nil {
		return
	}
	req, err := r.complete(a, agent.Request{FailFast: len(a.Fallbacks) > 0})
	if err != nil {
		return // a call reports it
	}
	if call, err := launchCall(a, req); err == nil {
		r.pool.Prewarm(call)
	}
}
