// Package graph keeps subject-predicate-object facts, with their provenance and the time for
// which they hold. Anyone may propose a fact, but it counts only once a person has ratified it.
package graph

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// Status is where a fact stands.
type Status string

// A fact starts Pending. Only a Ratified one can become Superseded or Retracted.
const (
	Pending    Status = "pending"
	Ratified   Status = "ratified"
	Rejected   Status = "rejected"
	Superseded Status = "superseded"
	Retracted  Status = "retracted"
)

// Fact is a statement. It holds from ValidFrom up to, but not at, ValidUntil.
type Fact struct {
	ID         string     `json:"id"`
	Subject    string     `json:"subject"`
	Predicate  string     `json:"predicate"`
	Object     string     `json:"object"`
	Status     Status     `json:"status"`
	ValidFrom  time.Time  `json:"validFrom,omitzero"`
	ValidUntil time.Time  `json:"validUntil,omitzero"`
	Supersedes string     `json:"supersedes,omitempty"`
	Provenance Provenance `json:"provenance"`
}

// Provenance says where a fact came from, who ratified or rejected it, and who ended it.
type Provenance struct {
	Source     string    `json:"source,omitempty"`
	ProposedBy string    `json:"proposedBy"`
	ProposedAt time.Time `json:"proposedAt"`
	DecidedBy  string    `json:"decidedBy,omitempty"`
	DecidedAt  time.Time `json:"decidedAt,omitzero"`
	EndedBy    string    `json:"endedBy,omitempty"`
	EndedAt    time.Time `json:"endedAt,omitzero"`
	Reason     string    `json:"reason,omitempty"`
}

// Statement returns the fact as one line.
func (f Fact) Statement() string {
	return words.OneLine(f.Subject + " " + f.Predicate + " " + f.Object)
}

func (f Fact) topic() string { return words.Fold(f.Subject) + "\n" + words.Fold(f.Predicate) }

func (f Fact) sameObject(other Fact) bool { return words.Fold(f.Object) == words.Fold(other.Object) }

// Graph is the facts of one project.
type Graph struct {
	db      *store.DB
	project string
}

// New returns a project's graph in the state store.
func New(state *store.DB, project string) *Graph { return &Graph{state, project} }

// ParseTime reads a date, as the start of that day in UTC, or an RFC 3339 time. It returns the
// zero time for "".
func ParseTime(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a date like 2026-03-01 or a time like 2026-03-01T09:00:00Z", text)
}

// column stores a time as Unix milliseconds, and the zero time as NULL.
func column(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMilli(), Valid: !t.IsZero()}
}

// instant scans what column stored.
type instant struct{ *time.Time }

func (i instant) Scan(value any) error {
	if millis, ok := value.(int64); ok {
		*i.Time = time.UnixMilli(millis).UTC()
	}
	return nil
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// read returns the facts that meet a condition, oldest first, without creating the store.
func (g *Graph) read(ctx context.Context, condition string, args ...any) ([]Fact, error) {
	if !g.db.Exists() {
		return []Fact{}, nil
	}
	db, err := g.db.Open(ctx)
	if err != nil {
		return nil, err
	}
	return g.query(ctx, db, condition, args...)
}

func (g *Graph) query(ctx context.Context, db querier, condition string, args ...any) ([]Fact, error) {
	rows, err := db.QueryContext(ctx, `SELECT id, subject, predicate, object, status, valid_from, valid_until, supersedes,
		source, proposed_by, proposed_at, decided_by, decided_at, ended_by, ended_at, reason
		FROM knowledge_facts WHERE project = ? AND (`+condition+`) ORDER BY seq`, append([]any{g.project}, args...)...)
	if err != nil {
		return nil, err
	}
	facts := []Fact{}
	for err == nil && rows.Next() {
		var f Fact
		p := &f.Provenance
		err = rows.Scan(&f.ID, &f.Subject, &f.Predicate, &f.Object, &f.Status, instant{&f.ValidFrom}, instant{&f.ValidUntil}, &f.Supersedes,
			&p.Source, &p.ProposedBy, instant{&p.ProposedAt}, &p.DecidedBy, instant{&p.DecidedAt}, &p.EndedBy, instant{&p.EndedAt}, &p.Reason)
		facts = append(facts, f)
	}
	return facts, errors.Join(err, rows.Err(), rows.Close())
}

// need returns a fact that must have the given status.
func (g *Graph) need(ctx context.Context, tx *store.Tx, id string, status Status) (Fact, error) {
	facts, err := g.query(ctx, tx, "id = ?", strings.TrimSpace(id))
	switch {
	case err != nil:
		return Fact{}, err
	case len(facts) == 0:
		return Fact{}, fmt.Errorf("there is no fact %q in this project", id)
	case facts[0].Status != status:
		return Fact{}, fmt.Errorf("fact %s is %s, not %s", id, facts[0].Status, status)
	}
	return facts[0], nil
}
