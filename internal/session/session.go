// Package session keeps conversations, so that any server process can continue one, a turn at a time.
// Package history prunes them, together with the runs.
package session

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// pollInterval paces the wait for a turn that another process is taking.
const pollInterval = 100 * time.Millisecond

// Store holds one project's conversations. It is safe for concurrent use, also across processes.
type Store struct {
	db      *store.DB
	project string
	self    func() string
	backlog *store.Backlog
	queues  queues
}

// New returns the conversations of the project at root. It does not touch the store.
func New(db *store.DB, root string) *Store {
	return &Store{db: db, project: root, self: sync.OnceValue(proc.Self), backlog: store.NewBacklog(db)}
}

// Begin waits until the selected conversation is free, and returns the caller's turn on it. It
// tells chosen the conversation's id before it waits. If that conversation turns out to be gone or
// used up, it chooses again.
func (s *Store) Begin(ctx context.Context, sel Selector, chosen func(id string)) (*Turn, error) {
	for {
		turn, id, err := s.beginNew(ctx, sel)
		if err != nil {
			return nil, err
		}
		chosen(id)
		if turn != nil {
			return turn, nil
		}
		turn, err = s.resume(ctx, sel, id)
		if turn != nil || err != nil {
			return turn, err
		}
	}
}

// beginNew returns the first turn of a new conversation, or else only the id of the one to continue.
func (s *Store) beginNew(ctx context.Context, sel Selector) (*Turn, string, error) {
	turn := &Turn{ID: store.NewID("session"), State: State{Place: sel.Place}, store: s, agent: sel.Agent}
	var err error
	if turn.leave, err = s.queues.join(ctx, turn.ID); err != nil {
		return nil, "", err
	}
	var id string
	err = s.db.Transact(ctx, func(tx *store.Tx) (err error) {
		id, err = s.choose(tx, sel, turn.ID)
		return err
	})
	// A call that continues nothing works without the store.
	needsStore := !sel.Reset && (sel.ID != "" || sel.automatic())
	isNew := err == nil && id == turn.ID
	if isNew || !needsStore {
		turn.stored = err == nil
		return turn, turn.ID, nil
	}
	turn.leave()
	return nil, id, err
}

// resume waits for a turn on a conversation. It returns no turn, and no error, if the conversation
// is gone or used up by then.
func (s *Store) resume(ctx context.Context, sel Selector, id string) (*Turn, error) {
	leave, err := s.queues.join(ctx, id)
	if err != nil {
		return nil, err
	}
	turn := &Turn{ID: id, store: s, agent: sel.Agent, continues: true, stored: true, leave: leave}
	for {
		var held bool
		err = s.backlog.Flush(ctx) // the end of the last turn may still be waiting to be written
		if err == nil {
			held, err = s.hold(ctx, sel, turn)
		}
		if held {
			return turn, nil
		}
		if err != nil {
			break
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
	leave()
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return nil, err
}

// hold marks the conversation as this process's, unless a living process has it, and reads its
// state as the last turn left it. Two turns at once would fork the conversation.
func (s *Store) hold(ctx context.Context, sel Selector, turn *Turn) (held bool, err error) {
	err = s.db.Transact(ctx, func(tx *store.Tx) error {
		var holder string
		var encoded []byte
		if err := tx.QueryRow(`SELECT holder, state FROM conversations WHERE id = ?`, turn.ID).Scan(&holder, &encoded); err != nil {
			return err
		}
		if holder != "" && holder != s.self() && proc.Alive(holder) {
			return nil
		}
		if err := json.Unmarshal(encoded, &turn.State); err != nil {
			return err
		}
		if sel.usedUp(turn.State) {
			return sql.ErrNoRows
		}
		held = true
		_, err := tx.Exec(`UPDATE conversations SET holder = ?, updated_at = ? WHERE id = ?`, s.self(), time.Now().UnixMilli(), turn.ID)
		return err
	})
	return held && err == nil, err
}

// Peek returns the state of the conversation that sel names, without taking a turn on it.
func (s *Store) Peek(ctx context.Context, sel Selector) (state State, err error) {
	err = s.db.Transact(ctx, func(tx *store.Tx) (err error) {
		_, state, err = s.lookUp(tx, sel)
		return err
	})
	return state, err
}

// Flush makes a last try at the turns whose end waits to be written.
func (s *Store) Flush(ctx context.Context) error { return s.backlog.Flush(ctx) }

// Clear forgets the project's conversations.
func (s *Store) Clear(ctx context.Context) error {
	return s.db.Transact(ctx, func(tx *store.Tx) error {
		_, err := tx.Exec(`DELETE FROM conversations WHERE project = ?`, s.project)
		return err
	})
}
