package source

import (
	"context"
	"strings"
)

// Every writable source takes these two statuses beside its own, and maps them to its own.
const (
	StatusOpen = "open"
	StatusDone = "done"
)

// Snapshot is an item together with what it takes to put it back.
type Snapshot struct {
	Item Item
	// Image holds all that a Patch can change, in a form of the source's choosing. It is stored
	// as the before-image, so every later release must read it. Equal states have equal images,
	// which is how later edits are noticed: an image holds no time of modification or etag.
	Image []byte
	// Rest stands for whatever else people can add to the item, such as an assignee or comments.
	// Undoing a create deletes that too, so it is refused if Rest has changed.
	Rest string
	// Related is the state of other items that an Update changes with this one. It is stored beside
	// the before-image, but a change to it is no edit of the item.
	Related string
}

// Writer is a Source that can be written to. The layer above checks the hash, stores the
// before-image and lets one write through at a time. A write that names a field the source has
// no place for fails with ErrUnsupported and changes nothing.
//
// The current argument was read by Snapshot a moment ago. A source that can tell at little cost
// that it is out of date returns ErrConflict.
type Writer interface {
	// Snapshot reads an item ahead of a write. It fails rather than return a cut body.
	Snapshot(ctx context.Context, id string) (Snapshot, error)
	// Create adds an item and replaces none. It returns what Snapshot would.
	Create(ctx context.Context, draft Draft) (Snapshot, error)
	// Update applies the patch and leaves the rest alone. It returns what Snapshot would.
	Update(ctx context.Context, current Snapshot, patch Patch) (Snapshot, error)
	// Restore undoes an Update: afterwards the item's Image equals before's. Of before, only Image
	// and Related are set.
	Restore(ctx context.Context, current, before Snapshot) error
	// Remove undoes a Create. A source that cannot delete closes the item, and says so.
	Remove(ctx context.Context, current Snapshot) (Removal, error)
}

// Removal says what became of an item whose creation was undone.
type Removal string

// The kinds of Removal. An item moved to a bin counts as Deleted, and is ErrNotFound.
const (
	Deleted Removal = "deleted"
	Closed  Removal = "closed"
)

// Draft is an item to create. Title is one line and not blank, and DueDate is as in Item.
type Draft struct {
	// Project is a Project's ID. If it is empty the source uses its default or only project, or
	// fails, naming the choices.
	Project string
	Title   string
	Content string
	Tags    []string
	DueDate string
}

// Patch is a change to an item. A nil field is left alone, and an empty one is cleared.
type Patch struct {
	Title   *string
	Content *string
	// Append and Prepend add lines to the content, after any replacement by Content.
	Append  string
	Prepend string
	Tags    *[]string
	DueDate *string
	Status  *string
}

// ChangesContent reports whether the patch concerns the content.
func (p Patch) ChangesContent() bool { return p.Content != nil || p.Append != "" || p.Prepend != "" }

// NewContent returns what the patch makes of content.
func (p Patch) NewContent(content string) string {
	if p.Content != nil {
		content = *p.Content
	}
	return joinLines(joinLines(p.Prepend, content), p.Append)
}

func joinLines(first, second string) string {
	if first == "" || second == "" || strings.HasSuffix(first, "\n") {
		return first + second
	}
	return first + "\n" + second
}

// Local is a Writer whose items are on this machine's disk, where servers that share no state
// folder can still take turns.
type Local interface {
	// Folder returns the folder to lock while the item is read, changed and written.
	Folder(id string) string
}

// Predictor is a Writer that knows beforehand the image that an Update will leave. A write of
// its that was interrupted can still be told from a later edit, and so undone.
type Predictor interface {
	Predict(current Snapshot, patch Patch) ([]byte, error)
}
