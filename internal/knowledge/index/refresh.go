package index

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// A batch bounds memory, the time that the write lock is held and the work that a kill loses.
const (
	batchItems = 1000
	batchBytes = 4 << 20
	batchAge   = 2 * time.Second
	readers    = 4
)

// Refresh describes one pass over a source.
type Refresh struct {
	Key    string
	Source source.Source
	// MaxFailures is how many items in a row may be unreadable before the source counts as down;
	// zero for any number.
	MaxFailures int
	// Tick is called for every item that has been dealt with, from several goroutines.
	Tick func()
}

// Refresh brings the copy of a source up to date, reading only the items that changed. What it
// has read is kept even if it fails, but nothing is dropped unless the listing was complete.
func (x *Index) Refresh(ctx context.Context, r Refresh) error {
	err := x.follow(ctx, r)
	return cmp.Or(err, x.merge(ctx))
}

func (x *Index) follow(ctx context.Context, r Refresh) error {
	started := time.Now()
	unseen, err := x.Stamps(ctx, r.Key)
	if err != nil {
		return err
	}
	p := &pass{Refresh: r, index: x, started: started, flushed: started}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	var reading time.Duration
	listed := 0
	listErr := r.Source.List(groupCtx, func(item source.Item) error {
		listed++
		known := unseen[item.ID]
		delete(unseen, item.ID)
		unchanged := item.Version != "" && item.Version == known.Version
		if !item.Partial {
			unchanged = digest(item) == known.Digest
		}
		if unchanged {
			r.Tick()
			return nil
		}
		queued := time.Now()
		group.Go(func() error { return p.read(groupCtx, item) })
		reading += time.Since(queued)
		return context.Cause(groupCtx)
	})
	cost := time.Since(started) - reading
	readErr := group.Wait()
	if err := cmp.Or(readErr, listErr, context.Cause(ctx)); err != nil {
		return errors.Join(err, p.flush(context.WithoutCancel(ctx)))
	}
	if err := p.flush(ctx); err != nil {
		return err
	}
	return x.db.Transact(ctx, func(tx *sql.Tx) error {
		if err := drop(ctx, tx, r.Key, started, slices.AppendSeq(p.gone, maps.Keys(unseen))); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "REPLACE INTO listings VALUES (?, ?, ?, ?, ?)", r.Key, started.UnixNano(), listed, int64(cost), p.skipped())
		return err
	})
}

// merge joins the segments that writes have left, some megabytes to a transaction. Done after a
// pass, that rewrites each new posting once. FTS5's own merging, as the batches arrive, rewrites
// it more often the larger the corpus is.
func (x *Index) merge(ctx context.Context) error {
	for more := true; more; {
		err := x.db.Transact(ctx, func(tx *sql.Tx) error {
			var before int64
			if err := tx.QueryRowContext(ctx, "SELECT total_changes()").Scan(&before); err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, "INSERT INTO texts (texts, rank) VALUES ('merge', 1000)"); err != nil {
				return err
			}
			// The command itself counts as one change.
			return tx.QueryRowContext(ctx, "SELECT total_changes() - ? > 1", before).Scan(&more)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

type pass struct {
	Refresh
	index   *Index
	started time.Time

	mu               sync.Mutex
	batch            []source.Item
	bytes            int
	flushed          time.Time
	gone             []string
	failures, inARow int
	firstFailure     error
}

func (p *pass) read(ctx context.Context, listed source.Item) error {
	defer p.Tick()
	item, err := listed, error(nil)
	if listed.Partial {
		item, err = p.Source.Get(ctx, listed.ID)
		// The listing's version is what the next listing will be compared with.
		item.Version = listed.Version
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case errors.Is(err, source.ErrNotFound):
		p.gone = append(p.gone, listed.ID)
		return nil
	case err != nil:
		p.failures, p.inARow = p.failures+1, p.inARow+1
		p.firstFailure = cmp.Or(p.firstFailure, fmt.Errorf("%s: %w", listed.ID, err))
		if p.inARow == p.MaxFailures {
			return err
		}
		return nil
	}
	p.inARow = 0
	p.batch, p.bytes = append(p.batch, item), p.bytes+len(item.Content)+len(item.Extra)
	if len(p.batch) < batchItems && p.bytes < batchBytes && time.Since(p.flushed) < batchAge {
		return nil
	}
	return p.flush(context.WithoutCancel(ctx))
}

func (p *pass) flush(ctx context.Context) error {
	if len(p.batch) == 0 {
		return nil
	}
	err := p.index.Put(ctx, p.Key, p.started, p.batch...)
	p.batch, p.bytes, p.flushed = nil, 0, time.Now()
	return err
}

func (p *pass) skipped() string {
	switch p.failures {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("could not read %v", p.firstFailure)
	}
	return fmt.Sprintf("could not read %d items, among them %v", p.failures, p.firstFailure)
}
