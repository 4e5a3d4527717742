// Package source is the contract between the knowledge layer and a place where notes or tasks
// live. Every implementation passes the suite in package e2e/sources.
//
// Ids here are the source's own, and errors need not name the source: the layer above adds its
// name to both. Every method may be called concurrently.
package source

import (
	"context"
	"errors"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// MaxContent bounds the content of one item, in bytes.
const MaxContent = 4 << 20

// Errors that callers branch on. Sources wrap them, adding the particulars.
var (
	// ErrNotFound also covers an id that is malformed or lies outside what the source may read.
	ErrNotFound = errors.New("not found")
	// ErrExists reports that a create would have replaced something.
	ErrExists = errors.New("already exists")
	// ErrConflict reports that an item is no longer as the caller saw it.
	ErrConflict = textfile.ErrChanged
	// ErrUnsupported reports a field or an operation that the source has no place for.
	ErrUnsupported = errors.New("not supported")
)

// Item is one note or task.
type Item struct {
	// ID is enough to Get the item in a process that has listed nothing.
	ID string `json:"id"`
	// Project is the id of the folder, list, table or repository that holds the item, and
	// ProjectName what people call it, where that differs.
	Project     string `json:"project"`
	ProjectName string `json:"projectName,omitempty"`
	Title       string `json:"title"`
	// Aliases are other names, which a search treats as it does the title.
	Aliases []string `json:"aliases,omitempty"`
	// Content is the text that a Patch changes.
	Content string `json:"content"`
	// Extra is text that is searched and shown but never written, such as comments.
	Extra  string   `json:"extra,omitempty"`
	Tags   []string `json:"tags,omitempty"`
	Status string   `json:"status,omitempty"`
	// DueDate is YYYY-MM-DD or an RFC 3339 time.
	DueDate string `json:"dueDate,omitempty"`
	URL     string `json:"url"`
	// Version is any text that changes whenever the item does, or "" if the source has none.
	Version string `json:"-"`
	// Settled, if set, is the time until which the item can still change without its Version.
	Settled time.Time `json:"-"`
	// Partial marks Content as missing or cut. In a listing it asks the index to Get the item,
	// which it does only if Version is empty or differs from that of the last listing.
	Partial bool `json:"partial,omitempty"`
}

// Source reads items.
type Source interface {
	// List calls yield for every item, from one goroutine, and stops at yield's first error and
	// returns it. It returns nil only if the listing was complete, for what it leaves out is
	// dropped from the index.
	List(ctx context.Context, yield func(Item) error) error
	Get(ctx context.Context, id string) (Item, error)
	// Link returns the URL that opens the item: the same as its Item.URL.
	Link(ctx context.Context, id string) (string, error)
}

// ChangeLister is a Source that can leave out of a listing what has not changed. Such a listing
// does not show what was deleted.
type ChangeLister interface {
	// ListSince is List for the items that changed at or after since. The zero time means all.
	ListSince(ctx context.Context, since time.Time, yield func(Item) error) error
}

// Searcher is a Source that has a search of its own.
type Searcher interface {
	// Search returns at most limit items, best first; they may be Partial. The query is plain
	// text, and no character in it is an operator.
	Search(ctx context.Context, query string, limit int) ([]Item, error)
}

// Project is a group of items. Name is empty where the ID serves.
type Project struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
}

// ProjectLister is a Source that knows its projects, even the empty ones. The projects of any
// other source are read off its items.
type ProjectLister interface {
	Projects(ctx context.Context) ([]Project, error)
}
