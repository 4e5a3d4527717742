package session

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// latestID stands for an agent's most recent conversation.
const latestID = "latest"

// firstTurn is the value of the column "current" while a conversation is at its first turn. It
// counts as current only for as long as its holder lives.
const firstTurn = 2

// Selector says which conversation a call belongs to.
type Selector struct {
	Agent string
	// ID is empty, "latest" or a conversation's id.
	ID string
	// Reset starts a new conversation, and stops the earlier ones from being picked as the latest.
	Reset bool
	// AutoResume is how many exchanges a call without an ID continues the latest conversation for.
	AutoResume int
	// Place identifies the CLI and folder. A conversation cannot move to others.
	Place string
	// Nested is set under another agent, whose own turn may be the one that waits for this call.
	// No conversation that is in use is then picked as the latest.
	Nested bool
	// Aside starts a conversation that is never picked as the latest.
	Aside bool
}

func (sel Selector) automatic() bool { return sel.ID == "" && sel.AutoResume > 0 }

func (sel Selector) wantsLatest() bool { return sel.ID == "" || strings.EqualFold(sel.ID, latestID) }

// usedUp reports whether a call must start a new conversation in place of the one it would continue.
func (sel Selector) usedUp(state State) bool {
	return sel.automatic() && state.Exchanges >= sel.AutoResume
}

var errCannotContinue = errors.New("omit sessionId to start a new conversation")

// choose returns the id of the conversation to continue. If there is to be a new one, it stores that
// under newID, so that the next caller finds it, and returns newID.
func (s *Store) choose(tx *store.Tx, sel Selector, newID string) (string, error) {
	if sel.Reset {
		if _, err := tx.Exec(`UPDATE conversations SET current = 0 WHERE project = ? AND agent = ? AND current`, s.project, sel.Agent); err != nil {
			return "", err
		}
	} else if sel.ID != "" || sel.automatic() {
		id, state, err := s.lookUp(tx, sel)
		startNew := sel.usedUp(state) || (sel.automatic() && errors.Is(err, errCannotContinue))
		if !startNew {
			return id, err
		}
	}
	current := firstTurn
	if sel.Aside {
		current = 0
	}
	state, _ := json.Marshal(State{Place: sel.Place}) // a string always encodes
	_, err := tx.Exec(`INSERT INTO conversations (id, project, agent, updated_at, current, holder, state) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		newID, s.project, sel.Agent, time.Now().UnixMilli(), current, s.self(), string(state))
	return newID, err
}

func (s *Store) lookUp(tx *store.Tx, sel Selector) (id string, state State, err error) {
	id = sel.ID
	if sel.wantsLatest() {
		if id, err = s.latest(tx, sel); err != nil {
			return "", State{}, err
		}
	}
	var owner string
	var encoded []byte
	err = tx.QueryRow(`SELECT agent, state FROM conversations WHERE project = ? AND id = ?`, s.project, id).Scan(&owner, &encoded)
	if err == nil {
		err = json.Unmarshal(encoded, &state)
	}
	switch {
	case errors.Is(err, sql.ErrNoRows):
		err = fmt.Errorf("unknown sessionId %q: this project has no such conversation (one is kept for 30 days, unless its first turn fails); %w", id, errCannotContinue)
	case err != nil:
	case owner != sel.Agent:
		err = fmt.Errorf("conversation %s belongs to %s, not %s; call %s with it, or %w", id, owner, sel.Agent, owner, errCannotContinue)
	case state.Place != sel.Place:
		err = fmt.Errorf("conversation %s was held with %s, but %s is now %s; %w", id, state.Place, sel.Agent, sel.Place, errCannotContinue)
	}
	return id, state, err
}

// latest returns the id of the agent's most recent conversation, even if that is at its first turn.
func (s *Store) latest(tx *store.Tx, sel Selector) (string, error) {
	rows, err := tx.Query(`SELECT id, current, holder FROM conversations WHERE project = ? AND agent = ? AND current
		ORDER BY updated_at DESC, rowid DESC`, s.project, sel.Agent)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	for rows.Next() {
		var id, holder string
		var current int
		if err := rows.Scan(&id, &current, &holder); err != nil {
			return "", err
		}
		inUse := holder != "" && proc.Alive(holder)
		abandoned := current == firstTurn && !inUse
		mayDeadlock := sel.Nested && inUse
		if !abandoned && !mayDeadlock {
			return id, nil
		}
	}
	return "", cmp.Or(rows.Err(), fmt.Errorf("%s has no conversation to continue in this project; %w", sel.Agent, errCannotContinue))
}
