package knowledge

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
)

const progressInterval = 500 * time.Millisecond

// A worker runs one piece of background work, a round at a time. Callers share a round, and it
// goes on when they stop waiting for it.
type worker struct {
	mu   sync.Mutex
	last *round
	// items counts what the running round has dealt with, and lastProgress is when it last got on.
	items, lastProgress atomic.Int64
}

// round is one run of a worker. Its results may be read once done is closed.
type round struct {
	worker *worker
	begun  atomic.Bool
	done   chan struct{}
	err    error
	ended  time.Time
}

func (c *worker) tick() {
	c.items.Add(1)
	c.alive(0)
}

// alive notes that the round is making progress, and will be waiting on purpose for a while.
func (c *worker) alive(wait time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastProgress.Store(max(c.lastProgress.Load(), time.Now().Add(wait).UnixNano()))
}

func (r *round) finished() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// failedWithin returns the worker's last round if that failed no longer ago than period.
func (c *worker) failedWithin(period time.Duration) *round {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.last; r != nil && r.finished() && r.err != nil && time.Since(r.ended) < period {
		return r
	}
	return nil
}

// start returns a round of the worker, joining the one under way. If fresh is set, it is a round
// that has yet to look at anything.
func (s *Service) start(c *worker, fresh bool, work func(context.Context) error) *round {
	c.mu.Lock()
	defer c.mu.Unlock()
	previous := c.last
	if previous != nil && !previous.finished() && (!fresh || !previous.begun.Load()) {
		return previous
	}
	if previous == nil || previous.finished() {
		c.lastProgress.Store(time.Now().UnixNano())
	}
	r := &round{worker: c, done: make(chan struct{})}
	err := s.spawn(func() {
		defer close(r.done)
		if previous != nil {
			<-previous.done
		}
		c.items.Store(0)
		c.lastProgress.Store(time.Now().UnixNano())
		r.begun.Store(true)
		r.err = work(httpapi.WithProgress(s.life, c.alive))
		r.ended = time.Now()
	})
	if err != nil {
		r.err = err
		close(r.done)
		return r
	}
	c.last = r
	return r
}

// spawn runs work in the background, unless the service is closed.
func (s *Service) spawn(work func()) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.life.Err(); err != nil {
		return err
	}
	s.workers.Go(work)
	return nil
}

// waitLimits says how long to wait for a round. Zero values mean for ever.
type waitLimits struct {
	until time.Time
	// stall is how long the round may go without progress.
	stall    time.Duration
	progress func(message string)
}

// await returns the round's error, or says why it stopped waiting. The activity names the work.
func (r *round) await(ctx context.Context, activity string, p waitLimits) error {
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-r.done:
			return r.err
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
		items := r.worker.items.Load()
		quiet := time.Since(time.Unix(0, r.worker.lastProgress.Load()))
		switch {
		case r.finished():
		case p.stall > 0 && quiet > p.stall:
			return fmt.Errorf("no answer for %s while %s (%d items so far); try again, or wait longer with fresh", quiet.Round(time.Second), activity, items)
		case !p.until.IsZero() && time.Now().After(p.until):
			return fmt.Errorf("still %s (%d items so far); try again shortly", activity, items)
		case p.progress != nil:
			p.progress(fmt.Sprintf("%s: %d items", activity, items))
		}
	}
}
