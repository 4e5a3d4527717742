package hosted

import (
	"context"
	"sync"
	"time"
)

const memoLife = 5 * time.Minute

// memo remembers a source's layout, such as its tables, between one listing and the next.
type memo[T any] struct {
	Load func(context.Context) (T, error)

	mu     sync.Mutex
	value  T
	loaded time.Time
}

// Get returns the remembered value, or loads it if there is no recent one.
func (m *memo[T]) Get(ctx context.Context) (T, error) {
	m.mu.Lock()
	value, loaded := m.value, m.loaded
	m.mu.Unlock()
	if time.Since(loaded) < memoLife {
		return value, nil
	}
	return m.Reload(ctx)
}

// Reload loads the value and remembers it.
func (m *memo[T]) Reload(ctx context.Context) (T, error) {
	value, err := m.Load(ctx)
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.value, m.loaded = value, time.Now()
	}
	return value, err
}
