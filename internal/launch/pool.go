package launch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

const (
	idleLimit = 10 * time.Minute
	// maxTurns bounds a process's memory, which grows with each conversation.
	maxTurns = 100
	// maxBeginnings is how many conversations may begin in a row before a process stops holding on to
	// each for a later turn, and readies an empty one at once.
	maxBeginnings = 5
	// readyLimit is how long a process may take to get ready before calls stop waiting for it.
	readyLimit = 15 * time.Second
	// firstReadyLimit replaces it until one of the agent's processes has got ready. A program that
	// knows nothing of the warm mode just waits for its input to end, and would hold a call up.
	firstReadyLimit = 300 * time.Millisecond
)

// process is the part of a [linked] process that the pool uses.
type process interface {
	Prepare(context.Context) error
	Usable() bool
	IsCurrent() bool
	Turn(context.Context, *providers.Turn, func(agent.Event)) (agent.Result, processState, error)
	Stop()
}

// Pool carries out turns, and keeps at most one process for each agent. It is safe for concurrent use.
type Pool struct {
	cold     func(context.Context, Call, func(agent.Event)) (agent.Result, error)
	identity func(Call) (string, error)
	start    func(context.Context, Call) (process, error)
	// limit is how many idle processes are kept.
	limit atomic.Int64
	// work counts the goroutines that start, reset and stop processes.
	work sync.WaitGroup

	mu sync.Mutex
	// slots is ordered by last use, oldest first.
	slots []*slot
	// records is by agent.
	records map[string]*record
	closed  bool
}

// record is what the pool has learnt of an agent since it was last retired. Pool.mu guards it.
type record struct {
	// failed is the identity of the last process if that did not get ready, and unable that of two
	// in a row. One alone may only have lost a race with a cold turn to set up the CLI's state.
	failed, unable string
	// proven reports that a process did get ready.
	proven bool
	// beginnings counts the conversations in a row that have begun since one was continued.
	beginnings int
}

func (r *record) noteFailure(identity string) {
	if r.failed == identity {
		r.unable = identity
	}
	r.failed = identity
}

// NewPool returns a Pool that keeps at most limit idle processes.
func NewPool(l *Launcher, limit int) *Pool {
	start := func(ctx context.Context, c Call) (process, error) { return l.start(ctx, c) }
	p := &Pool{cold: l.Cold, identity: l.identity, start: start, records: map[string]*record{}}
	p.SetLimit(limit)
	return p
}

// SetLimit changes how many idle processes are kept from now on.
func (p *Pool) SetLimit(limit int) { p.limit.Store(int64(limit)) }

// Ask carries out c on the agent's warm process if there is one that suits it, and else on a process
// of its own. Afterwards it gets a process ready for the next call.
func (p *Pool) Ask(ctx context.Context, c Call, emit func(agent.Event)) (agent.Result, error) {
	route := c.Turn.Route()
	identity, ok := p.identify(c)
	if !ok {
		return p.cold(ctx, c, emit)
	}
	record := p.recordOf(c.Agent)
	c.Continues = c.Continues || c.Turn.Request().Session != ""
	hold := p.count(record, c) <= maxBeginnings && route.HoldsOne
	if route.NeedsLink {
		p.warm(c, identity, record, "") // a process of its own would be no quicker
	}
	result, err := p.warmTurn(ctx, c, identity, hold, emit)
	if errors.Is(err, providers.ErrNotSent) {
		result, err = p.cold(ctx, c, emit)
	}
	// A session id suggests that the program really speaks the profile's protocol.
	if err != nil || (result.Session == "" && !route.NeedsLink) {
		return result, err
	}
	held := ""
	if route.HoldsOne && c.Continues {
		held = result.Session
	}
	p.warm(c, identity, record, held)
	return result, nil
}

// count notes a call, and returns the record's beginnings.
func (p *Pool) count(r *record, c Call) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.beginnings++
	if c.Continues {
		r.beginnings = 0
	}
	return r.beginnings
}

// Prewarm starts a process for calls like c, and returns at once.
func (p *Pool) Prewarm(c Call) {
	if identity, ok := p.identify(c); ok {
		p.warm(c, identity, p.recordOf(c.Agent), "")
	}
}

// Retire ends an agent's process, as soon as any turn on it is over.
func (p *Pool) Retire(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.records, name)
	if s := p.find(name); s != nil {
		p.drop(s)
	}
}

// Close ends every idle process and waits for that. Later turns run cold.
func (p *Pool) Close() {
	p.mu.Lock()
	p.closed = true
	for _, s := range slices.Clone(p.slots) {
		p.drop(s)
	}
	p.mu.Unlock()
	p.work.Wait()
}

func (p *Pool) recordOf(name string) *record {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.records[name] == nil {
		p.records[name] = &record{}
	}
	return p.records[name]
}

// identify reports whether calls like c may use a warm process, and which.
func (p *Pool) identify(c Call) (string, bool) {
	if p.limit.Load() <= 0 || !c.Turn.Route().KeepsWarm {
		return "", false
	}
	identity, err := p.identity(c)
	return identity, err == nil // a cold turn reports the error
}

// warmTurn returns [providers.ErrNotSent] if no warm process took the turn. With hold, the process keeps
// the conversation afterwards.
func (p *Pool) warmTurn(ctx context.Context, c Call, identity string, hold bool, emit func(agent.Event)) (agent.Result, error) {
	s := p.claim(c.Agent, identity)
	if s == nil {
		return agent.Result{}, providers.ErrNotSent
	}
	route, session := c.Turn.Route(), c.Turn.Request().Session
	if !route.TakesWarm || (route.HoldsOne && session != "" && session != s.holds) {
		// Only once it is reset is the process sure to have saved the conversation that goes on elsewhere.
		if session != "" && s.turns > 0 && p.empty(ctx, s) {
			s.await(ctx)
		}
		p.release(s, false)
		return agent.Result{}, providers.ErrNotSent
	}
	if (session == "" && !p.empty(ctx, s)) || !s.await(ctx) {
		p.release(s, false)
		return agent.Result{}, providers.ErrNotSent
	}
	if s.process == nil || !s.process.Usable() || (s.holds != "" && !s.process.IsCurrent()) {
		p.discard(s)
		return agent.Result{}, providers.ErrNotSent
	}
	result, state, err := s.process.Turn(ctx, c.Turn, emit)
	s.turns++
	s.holds = ""
	if hold && err == nil {
		s.holds = result.Session
	}
	if state == reusable && s.turns < maxTurns {
		p.release(s, s.holds == "")
	} else {
		p.discard(s)
	}
	if state == endedUnused {
		return agent.Result{}, providers.ErrNotSent
	}
	return result, err
}

// empty starts to reset a claimed slot's process if that holds a conversation. It reports false if the
// process did not get ready for that in time.
func (p *Pool) empty(ctx context.Context, s *slot) bool {
	if s.holds == "" {
		return true
	}
	if !s.await(ctx) || s.process == nil {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reset(s)
	return true
}
