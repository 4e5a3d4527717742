package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// A batch bounds memory, the time that the write lock is held and the work that a kill loses.
const (
	batchItems = 1000
	batchBytes = 4 << 20
	batchAge   = 2 * time.Second
	readers    = 4
)

const (
	// A hosted source is down after this many items in a row that could not be read.
	maxFailures = 5
	// A source whose listing turned more pages than this is then asked only for changes. Those do
	// not show deletions, so it is listed in full again after fullEvery.
	fewPages  = 2
	fullEvery = 6 * time.Hour
	// overlap allows for clocks that differ, and for services that give times to the minute.
	overlap = 3 * time.Minute
)

// Refresh describes one pass over a source.
type Refresh struct {
	Key    string
	Source source.Source
	// Hosted is set for a source that is read through package httpapi.
	Hosted bool
	// Tick is called for every item that has been dealt with, from several goroutines.
	Tick func()
}

// Refresh brings the copy of a source up to date, reading only the items that changed. What it
// has read is kept even if it fails, but nothing is dropped unless the listing was complete.
func (x *Index) Refresh(ctx context.Context, r Refresh) error {
	if !r.Hosted {
		return cmp.Or(x.follow(ctx, r, &journal{started: time.Now()}), x.merge(ctx))
	}
	return cmp.Or(x.resume(ctx, r), x.merge(ctx))
}

// resume runs a pass that the next one continues if a quota or the end of the process cuts it short.
func (x *Index) resume(ctx context.Context, r Refresh) error {
	j, err := x.openJournal(ctx, r.Key)
	if err != nil {
		return err
	}
	err = x.follow(httpapi.WithJournal(ctx, j), r, j)
	if httpapi.IsThrottle(err) || ctx.Err() != nil {
		return err
	}
	if closeErr := j.close(ctx); closeErr != nil || err == nil || !j.resumed {
		return cmp.Or(err, closeErr)
	}
	// The cursor at which it stopped may have expired since, so it starts over.
	return x.resume(ctx, r)
}

func (x *Index) follow(ctx context.Context, r Refresh, j *journal) error {
	last, err := x.Listing(ctx, r.Key)
	if err != nil {
		return err
	}
	p := &pass{Refresh: r, index: x, started: j.started, flushed: time.Now()}
	p.unseen, err = x.Stamps(ctx, r.Key)
	if err != nil {
		return err
	}
	list := r.Source.List
	changes, incremental := r.Source.(source.ChangeLister)
	incremental = incremental && last.since != 0 && j.started.Sub(time.Unix(0, last.fullAt)) < fullEvery
	if incremental {
		list = func(ctx context.Context, yield func(source.Item) error) error {
			return changes.ListSince(ctx, time.Unix(0, last.since), yield)
		}
	}
	if err := errors.Join(p.run(ctx, list), p.flush(context.WithoutCancel(ctx))); err != nil {
		return err
	}
	fullAt, since := last.fullAt, j.started.Add(-overlap).Truncate(time.Second).UnixNano()
	if !incremental {
		fullAt, p.gone = time.Now().UnixNano(), slices.AppendSeq(p.gone, maps.Keys(p.unseen))
	}
	switch {
	case incremental && (p.listed == 0 || p.failures > 0):
		// The same request can be answered by its ETag, and lists again what could not be read.
		since = last.since
	case !incremental && (j.turns.Load() <= fewPages || p.failures > 0):
		since = 0
	}
	return x.db.Transact(ctx, func(tx *store.Tx) error {
		if err := drop(ctx, tx, r.Key, j.started, p.gone); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, "REPLACE INTO listings VALUES (?, ?, ?, ?, ?, ?, ?)",
			r.Key, j.started.UnixNano(), p.listed, int64(p.cost), p.skipped(), fullAt, since)
		return err
	})
}

// merge joins the segments that writes have left, some megabytes to a transaction. Done after a
// pass, that rewrites each new posting once. FTS5's own merging, as the batches arrive, rewrites
// it more often the larger the corpus is.
func (x *Index) merge(ctx context.Context) error {
	for more := true; more; {
		err := x.db.Transact(ctx, func(tx *store.Tx) error {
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
	// unseen holds the copies that the listing has not named yet.
	unseen map[string]Stamp
	listed int
	cost   time.Duration

	mu               sync.Mutex
	batch            []source.Item
	bytes            int
	flushed          time.Time
	gone             []string
	failures, inARow int
	firstFailure     error
}

// run lists the items, and reads those that changed. A failure lets the reads under way finish, as
// their requests have been counted against the quota.
func (p *pass) run(ctx context.Context, list func(context.Context, func(source.Item) error) error) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(readers)
	began := time.Now()
	listErr := list(ctx, func(item source.Item) error {
		p.listed++
		known := p.unseen[item.ID]
		delete(p.unseen, item.ID)
		unchanged := item.Version != "" && item.Version == known.Version
		if !item.Partial {
			unchanged = digest(item) == known.Digest
		}
		if unchanged {
			p.Tick()
			return nil
		}
		queued := time.Now()
		group.Go(func() error { return p.read(ctx, item) })
		p.cost -= time.Since(queued)
		return context.Cause(failed)
	})
	p.cost += time.Since(began)
	return cmp.Or(group.Wait(), listErr, context.Cause(ctx))
}

func (p *pass) read(ctx context.Context, listed source.Item) error {
	defer p.Tick()
	item, err := listed, error(nil)
	if listed.Partial {
		item, err = p.Source.Get(ctx, listed.ID)
		// The listing's version is what the next listing will be compared with.
		item.Version, item.Settled = listed.Version, listed.Settled
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case errors.Is(err, source.ErrNotFound):
		p.gone = append(p.gone, listed.ID)
		return nil
	case httpapi.IsThrottle(err):
		return err
	case err != nil:
		p.failures, p.inARow = p.failures+1, p.inARow+1
		p.firstFailure = cmp.Or(p.firstFailure, fmt.Errorf("%s: %w", listed.ID, err))
		if p.Hosted && p.inARow == maxFailures {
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
