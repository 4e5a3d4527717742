package httpapi

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const maxPages = 10_000

// A Journal keeps the replies of one pass over a source. When a pass that was cut short is run
// again, the requests that were answered are not sent, and so it goes on where it stopped.
type Journal interface {
	// Recall returns the reply that was kept for a request, or nil. It is current if it belongs to
	// this pass; an older one is used only if the service says that it still holds.
	Recall(ctx context.Context, request string) (reply *Reply, current bool, err error)
	Record(ctx context.Context, request string, reply *Reply) error
	// Turned is called for each page of a list after its first.
	Turned()
}

type (
	journalKey  struct{}
	progressKey struct{}
)

// WithJournal returns a context whose requests go through the journal. They must all be reads.
func WithJournal(ctx context.Context, journal Journal) context.Context {
	return context.WithValue(ctx, journalKey{}, journal)
}

// WithProgress returns a context whose requests call alive at each reply, and before each wait that
// we chose to make, with its length. Any other silence is the service's.
func WithProgress(ctx context.Context, alive func(wait time.Duration)) context.Context {
	return context.WithValue(ctx, progressKey{}, alive)
}

func progress(ctx context.Context, wait time.Duration) {
	if alive, ok := ctx.Value(progressKey{}).(func(time.Duration)); ok {
		alive(wait)
	}
}

// journaled answers a call from the journal if it can, and otherwise records the service's answer.
func (c *Client) journaled(ctx context.Context, journal Journal, call call) (*Reply, error) {
	request := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %s %s", call.method, call.url, call.body)))
	kept, current, err := journal.Recall(ctx, request)
	if err != nil || current {
		progress(ctx, 0)
		return kept, err
	}
	if kept != nil {
		call.etag = kept.ETag
	}
	reply, err := c.authorized(ctx, call)
	if err != nil {
		return nil, err
	}
	if reply.Status == http.StatusNotModified {
		reply = kept
	}
	return reply, journal.Record(context.WithoutCancel(ctx), request, reply)
}

// Each visits every element of a paged list. It calls fetch with the empty cursor, then with each
// cursor that it returns, until it returns none. A list that would never end is an error.
func Each[T any](ctx context.Context, c *Client, visit func(T) error, fetch func(cursor string) (page []T, next string, err error)) error {
	seen := map[string]bool{}
	for cursor := ""; len(seen) < maxPages; {
		page, next, err := fetch(cursor)
		if err != nil {
			return err
		}
		if page == nil {
			return c.Malformed("it holds no list")
		}
		for _, element := range page {
			if err := visit(element); err != nil {
				return err
			}
		}
		if next == "" {
			return nil
		}
		if seen[next] {
			return c.Malformed("its pages go round in a circle")
		}
		seen[next], cursor = true, next
		if journal, ok := ctx.Value(journalKey{}).(Journal); ok {
			journal.Turned()
		}
	}
	return fmt.Errorf("%s has more than %d pages to list; narrow what the source reads", c.service.Name, maxPages)
}

// nextLink returns the target of the rel="next" Link header, or "".
func nextLink(header http.Header) string {
	for link := range strings.SplitSeq(strings.Join(header.Values("Link"), ","), "<") {
		if target, parameters, _ := strings.Cut(link, ">"); strings.Contains(parameters, `rel="next"`) {
			return target
		}
	}
	return ""
}
