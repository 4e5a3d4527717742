package hosted

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

// snapshotOf images the item's fields, and on a second line a digest of the rest of what people
// can put in it. Undoing a create deletes the rest too, so a change there must count as an edit.
func snapshotOf(item source.Item, rest string) (source.Snapshot, error) {
	snapshot, err := source.FieldSnapshot(item)
	if err != nil {
		return source.Snapshot{}, err
	}
	snapshot.Image = fmt.Appendf(snapshot.Image, "\n%x", sha256.Sum256([]byte(rest)))
	return snapshot, nil
}

// restore takes an item back to an image from Snapshot, by an update of the fields that differ.
func restore(ctx context.Context, writer source.Writer, current source.Snapshot, image []byte) error {
	fields, _, _ := bytes.Cut(image, []byte("\n"))
	patch, err := source.FieldPatch(current.Item, fields)
	if err != nil || patch == (source.Patch{}) {
		return err
	}
	_, err = writer.Update(ctx, current, patch)
	return err
}
