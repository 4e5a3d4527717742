package launch

import (
	"context"
	"slices"
	"time"
)

// slot is the place of one agent's process.
type slot struct {
	agent, identity string
	record          *record
	// ctx bounds the work that is done on the process between turns.
	ctx    context.Context
	cancel context.CancelFunc

	// ready closes when that work is done. process is nil after it if the work failed.
	ready   chan struct{}
	due     time.Time
	process process
	turns   int
	// holds is the session of the conversation that the process can go on with, or empty.
	holds string

	// busy reports that a call has claimed the slot, and with it the fields above.
	busy bool
	idle *time.Timer
}

// await reports whether the process got ready in time.
func (s *slot) await(ctx context.Context) bool {
	select {
	case <-s.ready:
	case <-ctx.Done():
	case <-time.After(time.Until(s.due)):
	}
	select {
	case <-s.ready:
		return ctx.Err() == nil
	default:
		return false
	}
}

// warm starts a process for the agent, unless it has one or has been retired since r was its record.
// With a session, it wants a process that holds that conversation, in place of any idle one.
func (p *Pool) warm(c Call, identity string, r *record, session string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.records[c.Agent] != r || r.unable == identity {
		return
	}
	if s := p.current(c.Agent, identity); s != nil {
		if session == "" || s.busy || s.holds == session {
			return
		}
		p.drop(s)
	}
	c.Turn = c.Turn.Resuming(session)
	s := &slot{agent: c.Agent, identity: identity, record: r, holds: session}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	p.slots = append(p.slots, s)
	p.getReady(s, func() (err error) {
		s.process, err = p.start(s.ctx, c)
		return err
	})
	if !r.proven && !c.Turn.Route().NeedsLink {
		s.due = time.Now().Add(firstReadyLimit)
	}
	p.rest(s)
}

// claim takes the agent's slot for one call, or returns nil if there is none to be had.
func (p *Pool) claim(name, identity string) *slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.current(name, identity)
	if s == nil || s.busy {
		return nil
	}
	s.busy = true
	s.idle.Stop()
	return s
}

// release hands a claimed slot back. With reset, its process readies an empty conversation in the background.
func (p *Pool) release(s *slot, reset bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.busy = false
	if !slices.Contains(p.slots, s) {
		p.end(s)
		return
	}
	if reset {
		p.reset(s)
	}
	p.remove(s)
	p.slots = append(p.slots, s)
	p.rest(s)
}

// discard hands a claimed slot back for good.
func (p *Pool) discard(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.busy = false
	p.drop(s)
}

// The methods below are called with p.mu held.

func (p *Pool) find(name string) *slot {
	if i := slices.IndexFunc(p.slots, func(s *slot) bool { return s.agent == name }); i >= 0 {
		return p.slots[i]
	}
	return nil
}

// current returns the agent's slot if it has this identity, and retires one that has another.
func (p *Pool) current(name, identity string) *slot {
	s := p.find(name)
	if s != nil && s.identity != identity {
		p.drop(s)
		return nil
	}
	return s
}

func (p *Pool) reset(s *slot) {
	s.holds = ""
	p.getReady(s, func() error { return s.process.Prepare(s.ctx) })
}

// getReady runs a step in the background. A process whose step fails has stopped itself.
func (p *Pool) getReady(s *slot, step func() error) {
	ready, first := make(chan struct{}), s.turns == 0 && s.holds == ""
	s.ready, s.due = ready, time.Now().Add(readyLimit)
	p.work.Go(func() {
		defer close(ready)
		err := step()
		p.mu.Lock()
		defer p.mu.Unlock()
		if err == nil {
			s.record.proven, s.record.failed = true, ""
			return
		}
		s.process = nil
		if first && s.ctx.Err() == nil {
			s.record.noteFailure(s.identity)
		}
		p.drop(s)
	})
}

// rest starts a slot's idle time, and closes the oldest idle processes beyond the limit.
func (p *Pool) rest(s *slot) {
	var timer *time.Timer
	timer = time.AfterFunc(idleLimit, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if s.idle == timer && !s.busy {
			p.drop(s)
		}
	})
	s.idle = timer
	idle := slices.DeleteFunc(slices.Clone(p.slots), func(s *slot) bool { return s.busy })
	for _, oldest := range idle[:max(0, len(idle)-int(p.limit.Load()))] {
		p.drop(oldest)
	}
}

func (p *Pool) remove(s *slot) {
	p.slots = slices.DeleteFunc(p.slots, func(other *slot) bool { return other == s })
}

// drop takes a slot out of the pool. A busy one is ended when it is handed back.
func (p *Pool) drop(s *slot) {
	p.remove(s)
	if !s.busy {
		p.end(s)
	}
}

func (p *Pool) end(s *slot) {
	if s.ctx.Err() != nil {
		return
	}
	s.idle.Stop()
	s.cancel()
	ready := s.ready
	p.work.Go(func() {
		<-ready
		if s.process != nil {
			s.process.Stop()
		}
	})
}
