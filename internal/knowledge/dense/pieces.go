package dense

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
)

const (
	// pieceSize, in bytes, is about the 256 tokens that the smallest models read.
	pieceSize = 1000
	maxTitle  = 200
	// A refused text no longer than this is not halved again: its length is not the reason.
	shortText = 128
)

// pieces cuts a doc's text into inputs, each of which starts with the title. None is empty, since
// one empty input fails a whole batch.
func (e *embedder) pieces(text Text) []string {
	title := cut.Head(strings.TrimSpace(text.Title), maxTitle)
	var inputs []string
	for rest := strings.TrimSpace(text.Body); rest != "" || inputs == nil; {
		piece := firstPiece(rest)
		rest = rest[len(piece):]
		input := strings.TrimSpace(title + "\n\n" + strings.TrimSpace(piece))
		inputs = append(inputs, e.documentPrefix+cmp.Or(input, "(empty)"))
	}
	return inputs
}

// firstPiece ends, if it can, with a paragraph, a line, a sentence or a word.
func firstPiece(text string) string {
	if len(text) <= pieceSize {
		return text
	}
	head := cut.Head(text, pieceSize)
	for _, boundary := range []string{"\n\n", "\n", ". ", " "} {
		if at := strings.LastIndex(head, boundary); at > pieceSize/2 {
			return head[:at+len(boundary)]
		}
	}
	return cmp.Or(head, text[:pieceSize])
}

// Batches start small and double only while they are quick, so that a slow embedder still
// finishes some within a short budget.
const (
	firstBatch   = 4
	largestBatch = 32
	quickBatch   = time.Second
)

// batcher finds out by trial how many inputs the endpoint takes at once.
type batcher struct {
	*embedder
	size, most int
}

func (e *embedder) batcher() *batcher { return &batcher{e, firstBatch, largestBatch} }

// next embeds one or more of the leading inputs. The vector of one that is refused is nil.
func (b *batcher) next(ctx context.Context, inputs []string) ([]vector, error) {
	for {
		batch, began := inputs[:min(b.size, len(inputs))], time.Now()
		vectors, err := b.embed(ctx, batch)
		switch {
		case err == nil && time.Since(began) < quickBatch:
			b.size = min(2*b.size, b.most)
			return vectors, nil
		case !b.refused(ctx, err):
			return vectors, err
		case len(batch) == 1:
			b.most = largestBatch // the batches were not too large after all
			v, err := b.inHalves(ctx, batch[0])
			return []vector{v}, err
		}
		b.size, b.most = len(batch)/2, len(batch)/2
	}
}

// refused reports whether a failure lies with the inputs: the endpoint still takes another.
func (e *embedder) refused(ctx context.Context, err error) bool {
	if !httpapi.HasStatus(err, http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity, http.StatusInternalServerError) {
		return false
	}
	return e.check(ctx) == nil
}

func (e *embedder) check(ctx context.Context) error {
	_, err := e.embed(ctx, []string{e.queryPrefix + "check"})
	return err
}

// inHalves stands in for the vector of a refused text with the mean of those of its parts. It is
// nil if every part is refused.
func (e *embedder) inHalves(ctx context.Context, text string) (vector, error) {
	if len(text) <= shortText {
		return nil, nil
	}
	head := cut.Head(text, len(text)/2)
	var parts []vector
	for _, half := range []string{head, text[len(head):]} {
		vectors, err := e.batcher().next(ctx, []string{half})
		if err != nil {
			return nil, err
		}
		parts = append(parts, vectors[0])
	}
	return mean(parts), nil
}
