package dense

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// ErrRefused reports docs of which the embedder took no part. The others can be searched.
var ErrRefused = errors.New("the embedder refused")

// entry is a piece of a doc on its way into the index.
type entry struct {
	Doc
	piece       int
	input, hash string
	vector      vector
}

func (x *Index) entries(doc Doc, text Text) []entry {
	var entries []entry
	for _, input := range x.embedder.pieces(text) {
		entries = append(entries, entry{Doc: doc, input: input, hash: digest(input)})
	}
	return entries
}

// Sync makes the index hold exactly docs, and drops the vectors of all other texts. It reads only
// new and changed docs, and keeps each batch as it is done, so the next call goes on from a failure.
func (x *Index) Sync(ctx context.Context, docs []Doc, read func(ctx context.Context, id string) (Text, error)) error {
	if x.invalid != nil {
		return x.invalid
	}
	mark, err := x.cache.mark(ctx)
	if err != nil {
		return err
	}
	// Syncs take turns, so that two servers do not pay for the same embeddings.
	lock := flock.New(x.cache.db.Path() + ".sync")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()

	s := &syncer{Index: x, mark: mark, batcher: x.embedder.batcher()}
	if err := s.run(ctx, docs, read); err != nil {
		return err
	}
	if refused := slices.DeleteFunc(slices.Clone(docs), func(doc Doc) bool { return !x.wasRefused(doc) }); len(refused) > 0 {
		return fmt.Errorf("%w %s (%d items in all); only their words can find them", ErrRefused, refused[0].ID, len(refused))
	}
	return nil
}

func (x *Index) wasRefused(doc Doc) bool {
	_, refused := x.refused.Load(doc)
	return refused
}

// syncer is the state of one Sync.
type syncer struct {
	*Index
	mark    string
	batcher *batcher
}

func (s *syncer) run(ctx context.Context, docs []Doc, read func(context.Context, string) (Text, error)) error {
	outdated, err := s.held(ctx)
	if err != nil {
		return err
	}
	var todo []Doc
	for _, doc := range docs {
		if outdated[doc.ID].Doc == doc {
			delete(outdated, doc.ID)
		} else if !s.wasRefused(doc) {
			todo = append(todo, doc)
		}
	}
	if len(docs) > 0 && len(todo)+len(outdated) == 0 {
		return nil
	}
	if err := s.remove(ctx, slices.Collect(maps.Values(outdated))); err != nil {
		return err
	}
	var batch []entry
	for i, doc := range todo {
		text, err := read(ctx, doc.ID)
		if err != nil {
			return err
		}
		batch = append(batch, s.entries(doc, text)...)
		if len(batch) < s.batcher.size && i < len(todo)-1 {
			continue
		}
		if err := s.add(ctx, batch); err != nil {
			return err
		}
		batch = nil
	}
	return s.cache.prune(context.WithoutCancel(ctx))
}

// held returns the docs that the index holds. It starts afresh if Qdrant does not hold what the
// cache says that it does. Cached vectors are then uploaded again without being embedded again.
func (s *syncer) held(ctx context.Context) (map[string]placed, error) {
	held, err := s.cache.docs(ctx)
	if err != nil || s.qdrant == nil {
		return held, err
	}
	pieces := 0
	for _, doc := range held {
		pieces += doc.pieces
	}
	count, exact, err := s.qdrant.count(ctx, s.mark)
	if err != nil || count == pieces || (!exact && count > 0) {
		return held, err
	}
	if count > 0 {
		if err := s.qdrant.clear(ctx, s.mark); err != nil {
			return nil, err
		}
	}
	return nil, s.cache.remove(ctx, slices.Collect(maps.Values(held)))
}

func (s *syncer) remove(ctx context.Context, docs []placed) error {
	if s.qdrant != nil {
		if err := s.qdrant.remove(ctx, s.mark, docs); err != nil {
			return err
		}
	}
	return s.cache.remove(context.WithoutCancel(ctx), docs)
}

// add embeds and places all the pieces of some docs.
func (s *syncer) add(ctx context.Context, batch []entry) error {
	if err := s.fill(ctx, s.batcher, batch); err != nil {
		return err
	}
	var entries []entry
	pieces := map[string]int{}
	for _, e := range batch {
		if e.vector != nil {
			e.piece = pieces[e.ID]
			pieces[e.ID]++
			entries = append(entries, e)
		}
	}
	for _, e := range batch {
		if pieces[e.ID] == 0 {
			s.refused.Store(e.Doc, true)
		}
	}
	// An upload cut short would leave Qdrant and the cache at odds, and the next sync would start afresh.
	keep, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second+time.Duration(len(entries))*10*time.Millisecond)
	defer cancel()
	if s.qdrant != nil {
		for some := range slices.Chunk(entries, 2*largestBatch) {
			if err := s.qdrant.upsert(keep, s.mark, some); err != nil {
				return err
			}
		}
	}
	return s.cache.place(keep, entries)
}

// fill gives each entry its vector, or nil if it is refused. It embeds the texts that the cache lacks.
func (x *Index) fill(ctx context.Context, b *batcher, entries []entry) error {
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
	for len(inputs) > 0 {
		vectors, err := b.next(ctx, inputs)
		if err == nil && vectors[0] != nil {
			err = x.cache.keep(context.WithoutCancel(ctx), hashes[:len(vectors)], vectors)
		}
		if err != nil {
			return err
		}
		for i, v := range vectors {
			known[hashes[i]] = v
		}
		hashes, inputs = hashes[len(vectors):], inputs[len(vectors):]
	}
	for i := range entries {
		entries[i].vector = known[entries[i].hash]
	}
	return nil
}
