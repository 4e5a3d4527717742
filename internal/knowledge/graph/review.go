package graph

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

const maxPart = 1000

// Proposal is a fact that someone would like ratified.
type Proposal struct {
	Subject, Predicate, Object string
	Source                     string
	// ValidAt is when the fact began to hold; if empty, that is when it is ratified.
	ValidAt string
	// Supersedes is the id of the ratified fact that this one ends.
	Supersedes string
	By         string
}

// Propose queues a fact. If the same one is already pending or in force, it returns that instead.
func (g *Graph) Propose(ctx context.Context, p Proposal) (Fact, error) {
	fact, err := p.fact()
	if err != nil {
		return Fact{}, err
	}
	err = g.db.Transact(ctx, func(tx *store.Tx) error {
		peers, err := g.query(ctx, tx, "topic = ? AND status IN (?, ?)", fact.topic(), Pending, Ratified)
		if err != nil {
			return err
		}
		for _, peer := range peers {
			sameStart := fact.ValidFrom.IsZero() || fact.ValidFrom.Equal(peer.ValidFrom)
			if peer.sameObject(fact) && sameStart && (fact.Supersedes == "" || fact.Supersedes == peer.Supersedes) {
				fact = peer
				return nil
			}
		}
		if fact.Supersedes != "" {
			if _, err := g.need(ctx, tx, fact.Supersedes, Ratified); err != nil {
				return fmt.Errorf("supersedes: %w", err)
			}
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO knowledge_facts
			(id, project, subject, predicate, object, topic, status, supersedes, source, valid_from, proposed_by, proposed_at)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			fact.ID, g.project, fact.Subject, fact.Predicate, fact.Object, fact.topic(), fact.Status, fact.Supersedes,
			fact.Provenance.Source, column(fact.ValidFrom), p.By, column(fact.Provenance.ProposedAt))
		return err
	})
	return fact, err
}

func (p Proposal) fact() (Fact, error) {
	from, err := ParseTime(p.ValidAt)
	trim := strings.TrimSpace
	fact := Fact{
		ID: "f_" + strings.ToLower(rand.Text()[:10]), Subject: trim(p.Subject), Predicate: trim(p.Predicate), Object: trim(p.Object),
		Status: Pending, ValidFrom: from, Supersedes: trim(p.Supersedes),
		Provenance: Provenance{Source: trim(p.Source), ProposedBy: p.By, ProposedAt: now()},
	}
	return fact, cmp.Or(checkPart("subject", fact.Subject), checkPart("predicate", fact.Predicate), checkPart("object", fact.Object),
		checkPart("source", cmp.Or(fact.Provenance.Source, "none")), err)
}

// checkPart keeps out what could show the reviewer something other than what is stored.
func checkPart(name, text string) error {
	hides := func(r rune) bool {
		return (unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r)) || unicode.Is(unicode.Bidi_Control, r)
	}
	switch {
	case text == "":
		return fmt.Errorf("a fact needs its %s", name)
	case utf8.RuneCountInString(text) > maxPart:
		return fmt.Errorf("the %s is longer than %d characters; put long text in a note and cite that", name, maxPart)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, hides):
		return fmt.Errorf("the %s holds control characters; remove them", name)
	}
	return nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

// Review is a pending fact, with what its reviewer should know.
type Review struct {
	Fact
	Notes []string `json:"notes,omitempty"`
}

// Pending returns the facts that await a decision, oldest first.
func (g *Graph) Pending(ctx context.Context) ([]Review, error) {
	pending, err := g.read(ctx, "status = ?", Pending)
	if err != nil {
		return nil, err
	}
	reviews := make([]Review, len(pending))
	for i, fact := range pending {
		related, err := g.read(ctx, "seq IN (SELECT seq FROM knowledge_facts WHERE project = ? AND topic = ? AND status != ? OR id = ?)",
			g.project, fact.topic(), Pending, fact.Supersedes)
		if err != nil {
			return nil, err
		}
		reviews[i].Fact = fact
		for _, other := range related {
			switch {
			case other.ID == fact.Supersedes:
				reviews[i].Notes = append(reviews[i].Notes, fmt.Sprintf("would end %s (%s)", other.ID, other.Statement()))
			case other.Status == Ratified && !other.sameObject(fact):
				reviews[i].Notes = append(reviews[i].Notes, fmt.Sprintf("would hold beside %s (%s)", other.ID, other.Statement()))
			case other.sameObject(fact):
				reviews[i].Notes = append(reviews[i].Notes, fmt.Sprintf("was %s before, as %s", other.Status, other.ID))
			}
		}
	}
	return reviews, nil
}

// Ratify puts a pending fact in force, and ends the one that it supersedes where it begins.
func (g *Graph) Ratify(ctx context.Context, id, by string) (Fact, error) {
	return g.decide(ctx, id, Pending, func(tx *store.Tx, fact *Fact) error {
		fact.Status, fact.Provenance.DecidedBy, fact.Provenance.DecidedAt = Ratified, by, now()
		if fact.ValidFrom.IsZero() {
			fact.ValidFrom = fact.Provenance.DecidedAt
		}
		if fact.Supersedes == "" {
			return nil
		}
		old, err := g.need(ctx, tx, fact.Supersedes, Ratified)
		if err != nil {
			return fmt.Errorf("%s can supersede nothing, since %w; reject it and propose it afresh", fact.ID, err)
		}
		old.end(Superseded, by, fact.ValidFrom)
		return save(ctx, tx, old)
	})
}

// Reject turns a pending fact down.
func (g *Graph) Reject(ctx context.Context, id, by, reason string) (Fact, error) {
	return g.decide(ctx, id, Pending, func(_ *store.Tx, fact *Fact) error {
		fact.Status, fact.Provenance.DecidedBy, fact.Provenance.DecidedAt, fact.Provenance.Reason = Rejected, by, now(), reason
		return nil
	})
}

// Retract ends a ratified fact now. It still answers for the time before.
func (g *Graph) Retract(ctx context.Context, id, by, reason string) (Fact, error) {
	return g.decide(ctx, id, Ratified, func(_ *store.Tx, fact *Fact) error {
		fact.end(Retracted, by, now())
		fact.Provenance.Reason = reason
		return nil
	})
}

func (f *Fact) end(status Status, by string, until time.Time) {
	if until.Before(f.ValidFrom) {
		until = f.ValidFrom
	}
	f.Status, f.ValidUntil, f.Provenance.EndedBy, f.Provenance.EndedAt = status, until, by, now()
}

func (g *Graph) decide(ctx context.Context, id string, from Status, change func(*store.Tx, *Fact) error) (fact Fact, err error) {
	err = g.db.Transact(ctx, func(tx *store.Tx) error {
		fact, err = g.need(ctx, tx, id, from)
		if err != nil {
			return err
		}
		if err := change(tx, &fact); err != nil {
			return err
		}
		return save(ctx, tx, fact)
	})
	return fact, err
}

func save(ctx context.Context, tx *store.Tx, f Fact) error {
	p := f.Provenance
	_, err := tx.ExecContext(ctx, `UPDATE knowledge_facts SET status = ?, valid_from = ?, valid_until = ?,
		decided_by = ?, decided_at = ?, ended_by = ?, ended_at = ?, reason = ? WHERE id = ?`,
		f.Status, column(f.ValidFrom), column(f.ValidUntil), p.DecidedBy, column(p.DecidedAt), p.EndedBy, column(p.EndedAt), p.Reason, f.ID)
	return err
}
