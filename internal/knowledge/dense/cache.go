package dense

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// A doc has a row for each of its pieces. mark tells this cache's points in Qdrant from all others.
const schema = `
CREATE TABLE identity AS SELECT lower(hex(randomblob(8))) AS mark;
CREATE TABLE vectors (
	model  TEXT NOT NULL,
	hash   TEXT NOT NULL,
	vector BLOB NOT NULL,
	PRIMARY KEY (model, hash)
);
CREATE TABLE docs (
	placement TEXT NOT NULL,
	id        TEXT NOT NULL,
	piece     INTEGER NOT NULL,
	project   TEXT NOT NULL,
	version   TEXT NOT NULL,
	hash      TEXT NOT NULL,
	PRIMARY KEY (placement, id, piece)
) WITHOUT ROWID`

// cache keeps vectors, and a record of which docs have been placed where they are searched.
type cache struct {
	db    *store.DB
	model string
	// placement stands for the model together with the Qdrant collection, if there is one.
	placement string
}

// write runs the statement n times in one transaction.
func (c cache) write(ctx context.Context, statement string, n int, args func(i int) []any) error {
	return c.db.Transact(ctx, func(tx *store.Tx) error {
		for i := range n {
			if _, err := tx.ExecContext(ctx, statement, args(i)...); err != nil {
				return err
			}
		}
		return nil
	})
}

// placed is a doc that the index holds, and in how many pieces.
type placed struct {
	Doc
	pieces int
}

func (c cache) docs(ctx context.Context) (map[string]placed, error) {
	const query = `SELECT id, project, version, count(*) FROM docs WHERE placement = ? GROUP BY id`
	docs := map[string]placed{}
	return docs, c.db.Each(ctx, query, []any{c.placement}, func(rows *sql.Rows) error {
		var doc placed
		err := rows.Scan(&doc.ID, &doc.Project, &doc.Version, &doc.pieces)
		docs[doc.ID] = doc
		return err
	})
}

func (c cache) mark(ctx context.Context) (mark string, err error) {
	err = c.db.Each(ctx, `SELECT mark FROM identity`, nil, func(rows *sql.Rows) error { return rows.Scan(&mark) })
	return mark, err
}

// vector returns nil for a text that has not been embedded with this model.
func (c cache) vector(ctx context.Context, hash string) (vector, error) {
	var found vector
	err := c.db.Each(ctx, `SELECT vector FROM vectors WHERE model = ? AND hash = ?`, []any{c.model, hash}, func(rows *sql.Rows) error {
		var blob sql.RawBytes
		err := rows.Scan(&blob)
		found = decode(blob)
		return err
	})
	return found, err
}

func (c cache) keep(ctx context.Context, hashes []string, vectors []vector) error {
	return c.write(ctx, `INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)`, len(hashes), func(i int) []any {
		return []any{c.model, hashes[i], vectors[i].encode()}
	})
}

func (c cache) place(ctx context.Context, entries []entry) error {
	return c.write(ctx, `INSERT INTO docs VALUES (?, ?, ?, ?, ?, ?)`, len(entries), func(i int) []any {
		e := entries[i]
		return []any{c.placement, e.ID, e.piece, e.Project, e.Version, e.hash}
	})
}

func (c cache) remove(ctx context.Context, docs []placed) error {
	return c.write(ctx, `DELETE FROM docs WHERE placement = ? AND id = ?`, len(docs), func(i int) []any {
		return []any{c.placement, docs[i].ID}
	})
}

// prune forgets other placements, and the vectors of texts that no doc has any more.
func (c cache) prune(ctx context.Context) error {
	return c.db.Transact(ctx, func(tx *store.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM docs WHERE placement != ?`, c.placement); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM vectors WHERE hash NOT IN (SELECT hash FROM docs)`)
		return err
	})
}

// score compares a vector with that of every piece.
func (c cache) score(ctx context.Context, to vector, projects []string) ([]Hit, error) {
	const query = `SELECT id, project, vector FROM docs CROSS JOIN vectors ON vectors.model = ? AND vectors.hash = docs.hash
		WHERE placement = ?`
	var hits []Hit
	err := c.db.Each(ctx, query, []any{c.model, c.placement}, func(rows *sql.Rows) error {
		var id, project string
		var blob sql.RawBytes
		if err := rows.Scan(&id, &project, &blob); err != nil {
			return err
		}
		if projects != nil && !slices.Contains(projects, project) {
			return nil
		}
		if len(blob) != floatSize*len(to) {
			return fmt.Errorf("model %s now gives %d dimensions but gave %d before; delete %s to embed everything again",
				c.model, len(to), len(blob)/floatSize, c.db.Path())
		}
		hits = append(hits, Hit{ID: id, Score: to.dot(blob)})
		return nil
	})
	return hits, err
}
