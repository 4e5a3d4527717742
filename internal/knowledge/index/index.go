// Package index keeps a disposable full-text copy of the sources' items in SQLite.
//
// A source is known here by a key that stands for its settings, so that servers with different
// settings can share the file.
package index

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// Times are Unix nanoseconds. A row of texts shares its rowid with a row of items. FTS5 buffers a
// whole batch, and leaves the merging of its segments to merge.
const schema = `
CREATE TABLE listings (
    source  TEXT PRIMARY KEY,
    at      INTEGER NOT NULL,
    items   INTEGER NOT NULL,
    cost    INTEGER NOT NULL,
    skipped TEXT NOT NULL,
    full_at INTEGER NOT NULL,
    since   INTEGER NOT NULL
);
CREATE TABLE passes (source TEXT PRIMARY KEY, started INTEGER NOT NULL);
CREATE TABLE replies (
    source  TEXT NOT NULL,
    request TEXT NOT NULL,
    pass    INTEGER NOT NULL,
    etag    TEXT NOT NULL,
    next    TEXT NOT NULL,
    body    BLOB,
    PRIMARY KEY (source, request)
);
CREATE TABLE items (
    row          INTEGER PRIMARY KEY,
    source       TEXT NOT NULL,
    id           TEXT NOT NULL,
    project      TEXT NOT NULL,
    project_name TEXT NOT NULL,
    title        TEXT NOT NULL,
    title_key    INTEGER NOT NULL,
    url          TEXT NOT NULL,
    status       TEXT NOT NULL,
    version      TEXT NOT NULL,
    digest       TEXT NOT NULL,
    read_at      INTEGER NOT NULL,
    UNIQUE (source, id)
);
CREATE TABLE aliases (row INTEGER NOT NULL REFERENCES items ON DELETE CASCADE, key INTEGER NOT NULL, PRIMARY KEY (row, key));
CREATE INDEX aliases_by_key ON aliases (key);
CREATE INDEX items_by_title ON items (title_key);
CREATE INDEX items_by_project ON items (source, project, project_name);
CREATE VIRTUAL TABLE texts USING fts5(title, body, tags, tokenize = 'porter unicode61 remove_diacritics 2');
INSERT INTO texts (texts, rank) VALUES ('hashsize', 4194304), ('automerge', 0), ('crisismerge', 1000);
CREATE TRIGGER drop_text AFTER DELETE ON items BEGIN DELETE FROM texts WHERE rowid = old.row; END`

// Index is the copy for one project.
type Index struct{ db *store.DB }

// New returns the index of that name in dir, without touching the disk.
func New(dir, name string) *Index { return &Index{store.Cache(dir, name, schema)} }

// Path returns the file's location.
func (x *Index) Path() string { return x.db.Path() }

// Close closes the file.
func (x *Index) Close() error { return x.db.Close() }

// Listing describes a source's last complete listing. It is zero if there has been none.
type Listing struct {
	At    time.Time
	Items int
	// Cost is how long it took to list the items, without reading or indexing them.
	Cost time.Duration
	// Skipped says which items could not be read, if any.
	Skipped string
	// fullAt is when the last listing of every item ended. since is the time from which a listing of
	// changes would start, or zero if the next listing must be full. Both are Unix nanoseconds.
	fullAt, since int64
}

// Listing returns a source's last complete listing.
func (x *Index) Listing(ctx context.Context, source string) (Listing, error) {
	var l Listing
	err := x.db.Each(ctx, "SELECT at, items, cost, skipped, full_at, since FROM listings WHERE source = ?", []any{source}, func(rows *sql.Rows) error {
		var at int64
		err := rows.Scan(&at, &l.Items, &l.Cost, &l.Skipped, &l.fullAt, &l.since)
		l.At = time.Unix(0, at)
		return err
	})
	return l, err
}

// Project is a project and the number of its items.
type Project struct {
	ID, Name string
	Items    int
}

// Projects returns the projects that a source's items are in.
func (x *Index) Projects(ctx context.Context, source string) ([]Project, error) {
	const query = "SELECT project, max(project_name), count(*) FROM items WHERE source = ? GROUP BY project"
	var projects []Project
	err := x.db.Each(ctx, query, []any{source}, func(rows *sql.Rows) error {
		var p Project
		err := rows.Scan(&p.ID, &p.Name, &p.Items)
		projects = append(projects, p)
		return err
	})
	return projects, err
}

// Clear empties the index and leaves none of its text in the file.
func (x *Index) Clear(ctx context.Context) error {
	db, err := x.db.Open(ctx)
	if err != nil {
		return err
	}
	err = x.db.Transact(ctx, func(tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM listings; DELETE FROM passes; DELETE FROM replies; DELETE FROM items; INSERT INTO texts (texts) VALUES ('rebuild')")
		return err
	})
	if err == nil {
		_, err = db.ExecContext(ctx, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
	}
	return err
}

// titleKey is the same for titles that differ only in case and spacing. It is a hash because an
// index of whole titles is large enough to slow every commit.
func titleKey(title string) int64 {
	sum := sha256.Sum256([]byte(words.Fold(title)))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

// gap separates tokens for SQLite, and is taken out again when text is read back.
const gap = "\u200b"

// tokenizable makes each character of an unspaced script a token of its own, so that a word in
// one can be found as a phrase.
func tokenizable(text string) string {
	text = words.Normal(text)
	if !strings.ContainsFunc(text, words.Unspaced) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if words.Unspaced(r) {
			out.WriteString(gap + string(r) + gap)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
