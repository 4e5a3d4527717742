package knowledge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/index"
)

const (
	// budget is how long a search waits for what it can do without.
	budget = 3 * time.Second
	// longestWait keeps a call within what MCP clients allow.
	longestWait = 30 * time.Second
	// A service or a program that has been silent for this long is not waited for. A caller who
	// asks for fresh results waits longer.
	remoteStall   = 5 * time.Second
	programStall  = 10 * time.Second
	embedderStall = 30 * time.Second
	freshStall    = 2 * time.Minute
	// retryAfter spares a service that has just failed, and the searches that would wait for it.
	retryAfter = 30 * time.Second
)

// Wait says how a call waits for the index.
type Wait struct {
	// Fresh refreshes every source first, however new its copy.
	Fresh bool
	// UntilDone waits for as long as indexing makes progress. It suits a command, whose background
	// work ends with it.
	UntilDone bool
	// Progress, if set, hears of indexing twice a second, on the calling goroutine.
	Progress func(message string)
}

// limits returns how long a call waits for a round. stall is zero for work that cannot hang, and
// optional is set if the call has an older copy to use in its place.
func (w Wait) limits(began time.Time, stall time.Duration, optional bool) waitLimits {
	p := waitLimits{stall: stall, progress: w.Progress}
	switch {
	case w.UntilDone:
	case stall > 0 && optional && !w.Fresh:
		p.until = began.Add(budget)
	default:
		p.until = began.Add(longestWait)
	}
	if stall > 0 && w.Fresh {
		p.stall = freshStall
	}
	return p
}

// Health says whether an answer may be incomplete, and why.
type Health struct {
	Degraded bool     `json:"degraded"`
	Warnings []string `json:"warnings"`
}

func healthy() Health { return Health{Warnings: []string{}} }

func (h *Health) degrade(err error) {
	if err != nil {
		h.Degraded, h.Warnings = true, append(h.Warnings, err.Error())
	}
}

// condition is the state of a source's copy after an attempt to bring it up to date.
type condition struct {
	listing index.Listing
	err     error
}

// update refreshes, side by side, the copies that are due.
func (s *Service) update(ctx context.Context, mounts []*mount, w Wait) ([]condition, error) {
	began := time.Now()
	conditions, rounds := make([]condition, len(mounts)), make([]*round, len(mounts))
	for i, m := range mounts {
		listing, err := s.index.Listing(ctx, m.key)
		if err != nil {
			return nil, s.indexError(ctx, err)
		}
		conditions[i].listing, rounds[i] = listing, s.refreshIfDue(m, listing, w.Fresh)
	}
	for i, m := range mounts {
		c := &conditions[i]
		if rounds[i] != nil {
			c.err = rounds[i].await(ctx, "indexing "+m.name, w.limits(began, m.stall(), !c.listing.At.IsZero()))
			var err error
			c.listing, err = s.index.Listing(ctx, m.key)
			if err != nil {
				return nil, s.indexError(ctx, err)
			}
		}
		if m.plainFiles && c.err == nil && large(c.listing) {
			s.startWatch(m, c.listing)
		}
	}
	return conditions, nil
}

func (m *mount) stall() time.Duration {
	switch {
	case m.plainFiles:
		return 0
	case m.remote:
		return remoteStall
	}
	return programStall
}

func (s *Service) indexError(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("search index: %w; it is only a copy, so %s can be deleted", err, s.index.Path())
}

// refreshIfDue returns the round that a call should wait for, or nil if the copy will do.
func (s *Service) refreshIfDue(m *mount, last index.Listing, fresh bool) *round {
	failed := s.justFailed(m)
	switch age := time.Since(last.At); {
	case fresh:
	case failed != nil && m.remote:
		return failed
	case m.plainFiles && !m.watch.running.Load():
	case failed == nil && age >= 0 && age < s.ttl:
		return nil
	}
	listedBefore := !last.At.IsZero()
	return s.refresh(m, fresh || (m.plainFiles && listedBefore))
}

// justFailed returns the source's last refresh if that failed too lately to be worth another try.
func (s *Service) justFailed(m *mount) *round { return m.refresh.failedWithin(min(retryAfter, s.ttl)) }

func (s *Service) refresh(m *mount, fresh bool) *round {
	return s.start(&m.refresh, fresh, func(ctx context.Context) error {
		s.sweep.Do(func() {
			// What cannot be swept now is swept by the next process.
			_ = s.index.Sweep(ctx, s.keys())
			s.removeOtherFormats(24 * time.Hour)
		})
		return s.index.Refresh(ctx, index.Refresh{Key: m.key, Source: m.Source, Hosted: m.remote, Tick: m.refresh.tick})
	})
}

func (s *Service) keys() []string {
	keys := make([]string, len(s.mounts))
	for i, m := range s.mounts {
		keys[i] = m.key
	}
	return keys
}

// problem words what is wrong with the copy, or is nil.
func (c condition) problem() error {
	switch {
	case c.err != nil && !c.listing.At.IsZero():
		return fmt.Errorf("%w (using its copy from %s ago)", c.err, time.Since(c.listing.At).Round(time.Second))
	case c.err != nil:
		return c.err
	case c.listing.Skipped != "":
		return errors.New(c.listing.Skipped)
	}
	return nil
}

// prepare is update for a call that reads the index. unlisted is set if no source has ever been
// listed in full; a call that then finds nothing should return it as its error.
func (s *Service) prepare(ctx context.Context, mounts []*mount, w Wait) (health Health, unlisted, err error) {
	if len(mounts) == 0 {
		return Health{}, nil, errNoSources
	}
	conditions, err := s.update(ctx, mounts, w)
	health, listed := healthy(), false
	for i, c := range conditions {
		health.degrade(mounts[i].wrapError(c.problem()))
		listed = listed || !c.listing.At.IsZero()
	}
	if !listed {
		unlisted = errors.New("no source could be read: " + strings.Join(health.Warnings, "; "))
	}
	return health, unlisted, err
}
