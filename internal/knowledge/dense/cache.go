package dense

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

const schema = `
CREATE TABLE vectors (
	model  TEXT NOT NULL,
	hash   TEXT NOT NULL,
	vector BLOB NOT NULL,
	PRIMARY KEY (model, hash)
);
CREATE TABLE docs (
	placement TEXT NOT NULL,
	id        TEXT NOT NULL,
	project   TEXT NOT NULL,
	version   TEXT NOT NULL,
	hash      TEXT NOT NULL,
	PRIMARY KEY (placement, id)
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
	return c.db.Transact(ctx, func(tx *sql.Tx) error {
		for i := range n {
			if _, err := tx.ExecContext(ctx, statement, args(i)...); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c cache) docs(ctx context.Context) (map[string]Doc, error) {
	docs := map[string]Doc{}
	return docs, c.db.Each(ctx, `SELECT id, project, version FROM docs WHERE placement = ?`, []any{c.placement}, func(rows *sql.Rows) error {
		var doc Doc
		err := rows.Scan(&doc.ID, &doc.Project, &doc.Version)
		docs[doc.ID] = doc
		return err
	})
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
	return c.write(ctx, `INSERT OR REPLACE INTO docs VALUES (?, ?, ?, ?, ?)`, len(entries), func(i int) []any {
		e := entries[i]
		return []any{c.placement, e.ID, e.Project, e.Version, e.hash}
	})
}

func (c cache) remove(ctx context.Context, ids []string) error {
	return c.write(ctx, `DELETE FROM docs WHERE placement = ? AND id = ?`, len(ids), func(i int) []any {
		return []any{c.placement, ids[i]}
	})
}

// prune forgets other placements, and the vectors of texts that no doc has any more.
func (c cache) prune(ctx context.Context) error {
	return c.db.Transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM docs WHERE placement != ?`, c.placement); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM vectors WHERE hash NOT IN (SELECT hash FROM docs)`)
		return err
	})
}

// nearest is an exact search: it reads each vector once and keeps only the best hits.
func (c cache) nearest(ctx context.Context, to vector, projects []string, limit int) ([]Hit, error) {
	const query = `SELECT id, project, vector FROM docs CROSS JOIN vectors ON vectors.model = ? AND vectors.hash = docs.hash
		WHERE placement = ?`
	var best []Hit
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
		hit := Hit{ID: id, Score: to.dot(blob)}
		rank, _ := slices.BinarySearchFunc(best, hit, func(a, b Hit) int {
			return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.ID, b.ID))
		})
		best = slices.Insert(best, rank, hit)
		best = best[:min(len(best), limit)]
		return nil
	})
	if err != nil {
		return nil, err
	}
	return best, nil
}
