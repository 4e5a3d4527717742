package index

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// abandonedAfter is how long the copy of a source outlives its place in the config.
const abandonedAfter = 24 * time.Hour

// Stamp tells whether the copy of an item is current.
type Stamp struct {
	Project string
	// Version is the source's, and Digest covers all that the index holds of the item.
	Version, Digest string
}

// Stamps returns the stamp of each of a source's items, by id.
func (x *Index) Stamps(ctx context.Context, src string) (map[string]Stamp, error) {
	stamps := map[string]Stamp{}
	err := x.db.Each(ctx, "SELECT id, project, version, digest FROM items WHERE source = ?", []any{src}, func(rows *sql.Rows) error {
		var id string
		var s Stamp
		err := rows.Scan(&id, &s.Project, &s.Version, &s.Digest)
		stamps[id] = s
		return err
	})
	return stamps, err
}

// Body returns the text under which an item is indexed.
func Body(item source.Item) string { return strings.TrimSpace(item.Content + "\n\n" + item.Extra) }

func digest(item source.Item) string {
	hash := sha256.New()
	for _, part := range append([]string{item.Project, item.ProjectName, item.Title, item.Content, item.Extra, item.URL, item.Status}, item.Tags...) {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Put stores items as they were at readAt or later. A copy that is known to be newer stays, so a
// slow listing cannot hide a write that overtook it.
func (x *Index) Put(ctx context.Context, src string, readAt time.Time, items ...source.Item) error {
	return x.db.Transact(ctx, func(tx *store.Tx) error {
		// A statement that fires a trigger makes FTS5 write its buffer out, so the texts go in
		// together, last.
		rows := make([]int64, len(items))
		put, err := tx.PrepareContext(ctx, `INSERT OR IGNORE INTO items
			(source, id, project, project_name, title, title_key, url, status, version, digest, read_at)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`)
		if err != nil {
			return err
		}
		defer put.Close()
		drop, err := tx.PrepareContext(ctx, dropItem)
		if err != nil {
			return err
		}
		defer drop.Close()
		for _, item := range items {
			if _, err := drop.ExecContext(ctx, src, item.ID, readAt.UnixNano()); err != nil {
				return err
			}
		}
		for i, item := range items {
			if item.Settled.After(readAt) {
				item.Version = ""
			}
			result, err := put.ExecContext(ctx, src, item.ID, item.Project, item.ProjectName, item.Title, titleKey(item.Title),
				item.URL, item.Status, item.Version, digest(item), readAt.UnixNano())
			if err != nil {
				return err
			}
			if added, _ := result.RowsAffected(); added > 0 {
				rows[i], _ = result.LastInsertId()
			}
		}
		return putTexts(ctx, tx, rows, items)
	})
}

func putTexts(ctx context.Context, tx *store.Tx, rows []int64, items []source.Item) error {
	put, err := tx.PrepareContext(ctx, "INSERT INTO texts (rowid, title, body, tags) VALUES (?, ?, ?, ?)")
	if err != nil {
		return err
	}
	defer put.Close()
	for i, item := range items {
		if rows[i] == 0 {
			continue
		}
		for _, alias := range item.Aliases {
			if _, err := tx.ExecContext(ctx, "INSERT OR IGNORE INTO aliases VALUES (?, ?)", rows[i], titleKey(alias)); err != nil {
				return err
			}
		}
		names := strings.Join(append([]string{item.Title}, item.Aliases...), "\n")
		_, err := put.ExecContext(ctx, rows[i], tokenizable(names), tokenizable(Body(item)), tokenizable(strings.Join(item.Tags, " ")))
		if err != nil {
			return err
		}
	}
	return nil
}

const dropItem = "DELETE FROM items WHERE source = ? AND id = ? AND read_at <= ?"

// Drop forgets items that were gone at the given time.
func (x *Index) Drop(ctx context.Context, src string, goneAt time.Time, ids ...string) error {
	return x.db.Transact(ctx, func(tx *store.Tx) error { return drop(ctx, tx, src, goneAt, ids) })
}

func drop(ctx context.Context, tx *store.Tx, src string, goneAt time.Time, ids []string) error {
	for _, id := range ids {
		if _, err := tx.ExecContext(ctx, dropItem, src, id, goneAt.UnixNano()); err != nil {
			return err
		}
	}
	return nil
}

// Sweep drops the copies of sources that are not among those given and that nobody has read for a
// day, whether or not they were ever listed in full.
func (x *Index) Sweep(ctx context.Context, keep []string) error {
	const kept = "SELECT value FROM json_each(?2)"
	return x.db.Transact(ctx, func(tx *store.Tx) error {
		for _, statement := range []string{
			"DELETE FROM listings WHERE at < ?1 AND source NOT IN (" + kept + ")",
			"DELETE FROM passes WHERE started < ?1 AND source NOT IN (" + kept + ")",
			"DELETE FROM replies WHERE pass < ?1 AND source NOT IN (" + kept + ")",
			"DELETE FROM items WHERE read_at < ?1 AND source IN (SELECT DISTINCT source FROM items EXCEPT SELECT source FROM listings EXCEPT " + kept + ")",
		} {
			if _, err := tx.ExecContext(ctx, statement, time.Now().Add(-abandonedAfter).UnixNano(), jsonList(keep)); err != nil {
				return err
			}
		}
		return nil
	})
}
