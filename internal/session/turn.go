package session

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// Turn is the right to continue one conversation. It must be ended with Keep or Drop.
type Turn struct {
	ID string
	State

	store *Store
	agent string
	// continues reports that the conversation had turns before this one.
	continues bool
	// stored reports that the conversation has a row, which names this process as its holder.
	stored bool
	// leave lets this process's next caller have its turn.
	leave func()
}

// Continues reports whether the conversation had turns before this one.
func (t *Turn) Continues() bool { return t.continues }

// Keep stores the conversation's state and ends the turn. Unless it is current, the conversation
// can be continued only by its id.
func (t *Turn) Keep(ctx context.Context, current bool) error {
	state, err := json.Marshal(t.State)
	if err != nil {
		return errors.Join(err, t.Drop(ctx))
	}
	return t.end(ctx, `INSERT OR REPLACE INTO conversations (id, project, agent, updated_at, current, state) VALUES (?, ?, ?, ?, ?, ?)`,
		t.ID, t.store.project, t.agent, time.Now().UnixMilli(), current, string(state))
}

// Drop ends the turn and leaves the conversation as it was. A new one is forgotten.
func (t *Turn) Drop(ctx context.Context) error {
	switch {
	case t.continues:
		return t.end(ctx, `UPDATE conversations SET holder = '' WHERE id = ?`, t.ID)
	case t.stored:
		return t.end(ctx, `DELETE FROM conversations WHERE id = ?`, t.ID)
	}
	t.leave()
	return nil
}

// end makes the write that frees the conversation. Other servers wait for that write, so one that
// fails is tried again later.
func (t *Turn) end(ctx context.Context, query string, args ...any) error {
	defer t.leave()
	write := func(tx *store.Tx) error {
		_, err := tx.Exec(query, args...)
		return err
	}
	err := t.store.db.Transact(ctx, write)
	if err != nil && t.stored {
		t.store.backlog.Add(write)
	}
	return err
}
