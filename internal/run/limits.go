package run

import "github.com/agent-factory-mcp/agent-factory-mcp/internal/config"

// limits returns the limits that are in force now. A reload or an approval may change them.
func (r *Runner) limits() config.Limits { return r.opts.Registry.Snapshot().Config.Limits }

// currentSlots returns the slots for a new call. After a change of the limit, earlier calls finish
// in the slots that they had.
func (r *Runner) currentSlots() slots {
	r.mu.Lock()
	defer r.mu.Unlock()
	if limit := r.limits().Concurrency; cap(r.slots) != limit {
		r.slots = make(slots, limit)
	}
	return r.slots
}

// idleLimit returns how many warm processes may be kept.
func (o Options) idleLimit(limits config.Limits) int {
	if !o.KeepWarm || o.Lineage.Depth > 0 {
		return 0
	}
	return limits.Warm
}
