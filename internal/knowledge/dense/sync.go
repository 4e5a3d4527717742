package dense

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// Batches start small and double only while they are quick, so that a slow embedder still
// finishes some within a short budget.
const (
	firstBatch   = 4
	largestBatch = 32
	quickBatch   = time.Second
)

// entry is an item on its way into the index.
type entry struct {
	Doc
	input, hash string
	vector      vector
}

func (x *Index) entry(doc Doc, text string) entry {
	input := x.embedder.document(text)
	return entry{Doc: doc, input: input, hash: digest(input)}
}

// Sync makes the index hold exactly docs, and drops the vectors of all other texts.
// It asks for the text of new and changed ones only, and
// keeps each batch as it is done. When ctx ends first, that is no error: it returns how many docs
// are still pending, and the next call goes on from there.
func (x *Index) Sync(ctx context.Context, docs []Doc, text func(ctx context.Context, id string) (string, error)) (pending int, err error) {
	if x.invalid != nil {
		return len(docs), x.invalid
	}
	pending, err = x.sync(ctx, docs, text)
	if ctx.Err() != nil && pending > 0 {
		return pending, nil
	}
	return pending, err
}

func (x *Index) sync(ctx context.Context, docs []Doc, text func(context.Context, string) (string, error)) (pending int, err error) {
	if _, err := x.cache.db.Open(ctx); err != nil {
		return len(docs), err
	}
	// Syncs take turns, so that two servers do not pay for the same embeddings.
	lock := flock.New(x.cache.db.Path() + ".sync")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return len(docs), err
	}
	defer func() { _ = lock.Unlock() }()

	todo, gone, err := x.compare(ctx, docs)
	if err != nil {
		return len(docs), err
	}
	if len(docs) > 0 && len(todo)+len(gone) == 0 {
		return 0, nil
	}
	if err := x.remove(ctx, gone); err != nil {
		return len(todo), err
	}
	for size := firstBatch; len(todo) > 0; {
		batch, began := todo[:min(size, len(todo))], time.Now()
		if err := x.add(ctx, batch, text); err != nil {
			return len(todo), err
		}
		todo = todo[len(batch):]
		if time.Since(began) < quickBatch {
			size = min(2*size, largestBatch)
		}
	}
	return 0, x.cache.prune(context.WithoutCancel(ctx))
}

// compare returns the docs that the index lacks or holds in another version, and the ids that it
// should no longer hold.
func (x *Index) compare(ctx context.Context, docs []Doc) (todo []Doc, gone []string, err error) {
	held, err := x.cache.docs(ctx)
	if err != nil {
		return nil, nil, err
	}
	if x.qdrant != nil {
		held, err = x.reconcile(ctx, held)
		if err != nil {
			return nil, nil, err
		}
	}
	for _, doc := range docs {
		if held[doc.ID] != doc {
			todo = append(todo, doc)
		}
		delete(held, doc.ID)
	}
	return todo, slices.Collect(maps.Keys(held)), nil
}

// reconcile starts afresh if Qdrant does not hold what the cache says that it does, as when
// either was cleared. Cached vectors are then uploaded again without being embedded again.
func (x *Index) reconcile(ctx context.Context, held map[string]Doc) (map[string]Doc, error) {
	count, err := x.qdrant.count(ctx)
	if err != nil || count == len(held) {
		return held, err
	}
	if count > 0 {
		if err := x.qdrant.clear(ctx); err != nil {
			return nil, err
		}
	}
	return nil, x.cache.remove(ctx, slices.Collect(maps.Keys(held)))
}

func (x *Index) remove(ctx context.Context, ids []string) error {
	if x.qdrant != nil {
		if err := x.qdrant.remove(ctx, ids); err != nil {
			return err
		}
	}
	return x.cache.remove(context.WithoutCancel(ctx), ids)
}

func (x *Index) add(ctx context.Context, docs []Doc, text func(context.Context, string) (string, error)) error {
	entries := make([]entry, len(docs))
	for i, doc := range docs {
		content, err := text(ctx, doc.ID)
		if err != nil {
			return err
		}
		entries[i] = x.entry(doc, content)
	}
	if err := x.fill(ctx, entries); err != nil {
		return err
	}
	// The batch is paid for, so it is kept even if the budget ends now. An upload cut short would
	// also leave Qdrant and the cache at odds, and the next sync would have to start afresh.
	keep, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if x.qdrant != nil {
		if err := x.qdrant.upsert(keep, entries); err != nil {
			return err
		}
	}
	return x.cache.place(keep, entries)
}

// fill gives each entry its vector, embedding in one request the texts that the cache lacks.
func (x *Index) fill(ctx context.Context, entries []entry) error {
	known := map[string]vector{}
	var hashes, inputs []string
	for _, e := range entries {
		if _, seen := known[e.hash]; seen {
			continue
		}
		cached, err := x.cache.vector(ctx, e.hash)
		if err != nil {
			return err
		}
		known[e.hash] = cached
		if cached == nil {
			hashes, inputs = append(hashes, e.hash), append(inputs, e.input)
		}
	}
	if len(inputs) > 0 {
		vectors, err := x.embedder.embed(ctx, inputs)
		if err != nil {
			return err
		}
		if err := x.cache.keep(context.WithoutCancel(ctx), hashes, vectors); err != nil {
			return err
		}
		for i, hash := range hashes {
			known[hash] = vectors[i]
		}
	}
	for i := range entries {
		entries[i].vector = known[entries[i].hash]
	}
	return nil
}
