package knowledge

import (
	"sync/atomic"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/index"
)

const (
	// Files are looked over before every call while they are this few, and this quick to list.
	fewItems   = 500
	quickCheck = 500 * time.Millisecond
	// Others are looked over in the background, for a fiftieth of the time at most.
	restFactor   = 50
	shortestRest = time.Second
)

// watch keeps the copy of many files current between calls, so that none has to wait for that. It
// polls, as a notification costs a descriptor for every file on some systems and never comes from
// a network share.
type watch struct {
	running atomic.Bool
	// wanted is when a call last used the copy, in Unix nanoseconds.
	wanted atomic.Int64
}

func large(l index.Listing) bool { return l.Items > fewItems || l.Cost > quickCheck }

// startWatch keeps a watch running until the copy has gone unused for its lifetime, or has been
// cleared. A failure ends it too, so that the next call looks for itself and reports what it meets.
func (s *Service) startWatch(m *mount, last index.Listing) {
	m.watch.wanted.Store(time.Now().UnixNano())
	if m.watch.running.Swap(true) {
		return
	}
	// A closed service needs no watch.
	_ = s.spawn(func() {
		defer m.watch.running.Store(false)
		for time.Since(time.Unix(0, m.watch.wanted.Load())) < s.ttl {
			select {
			case <-s.life.Done():
				return
			case <-time.After(max(restFactor*last.Cost, shortestRest)):
			}
			var err error
			last, err = s.index.Listing(s.life, m.key)
			if err != nil || !large(last) {
				return
			}
			round := s.refresh(m, false)
			<-round.done
			if round.err != nil {
				return
			}
		}
	})
}
