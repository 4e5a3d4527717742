package knowledge

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// keptWrites is how many of a project's writes can be undone.
const keptWrites = 1000

// WriteKind is what a write did.
type WriteKind string

// The kinds of write.
const (
	kindCreate WriteKind = "create"
	kindUpdate WriteKind = "update"
)

// WriteState is how far a write has come.
type WriteState string

// A write that stays pending was interrupted, and may or may not have landed.
const (
	statePending WriteState = "pending"
	stateDone    WriteState = "done"
	stateUndone  WriteState = "undone"
)

// Action is one write.
type Action struct {
	ID     string     `json:"actionId"`
	At     time.Time  `json:"at"`
	Kind   WriteKind  `json:"kind"`
	State  WriteState `json:"state"`
	TaskID string     `json:"taskId"`
	Title  string     `json:"title"`
	// By is who wrote. It is empty for a write of the first release.
	By string `json:"by,omitempty"`
	// After is the digest of the image that the write left, or "" if that is not known.
	After string `json:"-"`
}

// imageDigest returns the short form of an image.
func imageDigest(image []byte) string {
	sum := sha256.Sum256(image)
	return hex.EncodeToString(sum[:])
}

// UndoLog records one project's writes, and their before-images, in the state store.
type UndoLog struct {
	db      *store.DB
	project string
}

// Add records an action under a new id, which it returns.
func (l *UndoLog) Add(ctx context.Context, a Action, before source.Snapshot) (string, error) {
	id := "w_" + strings.ToLower(rand.Text()[:10])
	return id, l.db.Transact(ctx, func(tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO knowledge_writes (id, project, at, kind, state, item, title, author, before_image, related, after_digest)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, id, l.project, time.Now().UnixMilli(), a.Kind, a.State, a.TaskID, a.Title, a.By, before.Image, before.Related, a.After)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `DELETE FROM knowledge_writes WHERE project = ?1
			AND seq <= (SELECT seq FROM knowledge_writes WHERE project = ?1 ORDER BY seq DESC LIMIT 1 OFFSET ?2)`, l.project, keptWrites)
		return err
	})
}

// Finish records the image that a pending write left.
func (l *UndoLog) Finish(ctx context.Context, id string, after []byte) error {
	return l.exec(ctx, "UPDATE knowledge_writes SET state = ?, after_digest = ? WHERE id = ?", stateDone, imageDigest(after), id)
}

// Discard forgets a pending write that changed nothing.
func (l *UndoLog) Discard(ctx context.Context, id string) error {
	return l.exec(ctx, "DELETE FROM knowledge_writes WHERE id = ?", id)
}

// MarkUndone records that a write has been reverted.
func (l *UndoLog) MarkUndone(ctx context.Context, id string) error {
	return l.exec(ctx, "UPDATE knowledge_writes SET state = ? WHERE id = ?", stateUndone, id)
}

// Clear forgets every write, and leaves no before-image of this project in the file.
func (l *UndoLog) Clear(ctx context.Context) error {
	if err := l.exec(ctx, "DELETE FROM knowledge_writes WHERE project = ?", l.project); err != nil {
		return err
	}
	return l.exec(ctx, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
}

// exec outlives a cancelled call, since what it records has already happened.
func (l *UndoLog) exec(ctx context.Context, query string, args ...any) error {
	ctx = context.WithoutCancel(ctx)
	db, err := l.db.Open(ctx)
	if err == nil {
		_, err = db.ExecContext(ctx, query, args...)
	}
	return err
}

// Before returns an action's before-image.
func (l *UndoLog) Before(ctx context.Context, id string) (before source.Snapshot, err error) {
	db, err := l.db.Open(ctx)
	if err == nil {
		err = db.QueryRowContext(ctx, "SELECT before_image, related FROM knowledge_writes WHERE id = ?", id).Scan(&before.Image, &before.Related)
	}
	return before, err
}

// Actions returns the writes, newest first.
func (l *UndoLog) Actions(ctx context.Context) ([]Action, error) {
	actions := []Action{}
	if !l.db.Exists() {
		return actions, nil
	}
	const query = "SELECT id, at, kind, state, item, title, author, after_digest FROM knowledge_writes WHERE project = ? ORDER BY seq DESC"
	err := l.db.Each(ctx, query, []any{l.project}, func(rows *sql.Rows) error {
		var a Action
		var at int64
		err := rows.Scan(&a.ID, &at, &a.Kind, &a.State, &a.TaskID, &a.Title, &a.By, &a.After)
		a.At = time.UnixMilli(at).UTC()
		actions = append(actions, a)
		return err
	})
	return actions, err
}
