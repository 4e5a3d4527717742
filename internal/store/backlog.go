package store

import (
	"context"
	"sync"
	"time"
)

const (
	retryInterval = time.Second
	maxBacklog    = 256
)

// Backlog holds writes that failed and must not be lost, such as the one that ends a run. It tries
// them again, in order, until they succeed or the database is closed.
type Backlog struct {
	db *DB

	mu      sync.Mutex
	pending []func(*Tx) error
	retry   *time.Timer
}

// NewBacklog returns an empty backlog of writes to db.
func NewBacklog(db *DB) *Backlog { return &Backlog{db: db} }

// Add keeps a write for later. The oldest of too many is dropped.
func (b *Backlog) Add(write func(*Tx) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.pending = append(b.pending[max(0, len(b.pending)+1-maxBacklog):], write)
	b.schedule()
}

// Flush tries the pending writes now, and returns the error of the first one that fails again.
func (b *Backlog) Flush(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for len(b.pending) > 0 {
		if err := b.db.Transact(ctx, b.pending[0]); err != nil {
			b.schedule()
			return err
		}
		b.pending = b.pending[1:]
	}
	return nil
}

func (b *Backlog) schedule() {
	if b.retry != nil {
		b.retry.Stop()
	}
	if !b.db.isClosed() {
		b.retry = time.AfterFunc(retryInterval, func() { _ = b.Flush(context.Background()) })
	}
}

func (d *DB) isClosed() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.closed
}
