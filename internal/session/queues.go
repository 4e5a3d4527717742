package session

import (
	"context"
	"sync"
)

// queues gives this process's callers of one key their turns in order of arrival.
type queues struct {
	mu    sync.Mutex
	byKey map[string]*queue
}

type queue struct {
	turn    chan struct{}
	members int
}

// join blocks until it is the caller's turn, and returns the function that ends it.
func (qs *queues) join(ctx context.Context, key string) (leave func(), err error) {
	qs.mu.Lock()
	q := qs.byKey[key]
	if q == nil {
		if qs.byKey == nil {
			qs.byKey = map[string]*queue{}
		}
		q = &queue{turn: make(chan struct{}, 1)}
		qs.byKey[key] = q
	}
	q.members++
	qs.mu.Unlock()

	forget := func() {
		qs.mu.Lock()
		defer qs.mu.Unlock()
		q.members--
		if q.members == 0 {
			delete(qs.byKey, key)
		}
	}
	select {
	case q.turn <- struct{}{}:
		return func() { <-q.turn; forget() }, nil
	case <-ctx.Done():
		forget()
		return nil, context.Cause(ctx)
	}
}
