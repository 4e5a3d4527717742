package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// migrations/N holds the SQL that takes the state store from version N-1 to N. A released
// folder is never edited: a change of schema is a new folder.
//
//go:embed migrations
var migrations embed.FS

// State returns the state store in dir.
func State(dir string) *DB {
	// The store is mostly appended to, so a larger page cache would only grow with the history.
	pragmas := []string{"cache_size(-256)"}
	return &DB{path: filepath.Join(dir, "state.db"), pragmas: pragmas, prepare: func(ctx context.Context, db *sql.DB) error {
		proc.Announce(dir) // its rows name the processes that hold them
		return migrate(ctx, db, migrations)
	}}
}

// Cache returns a disposable database in dir with the given schema. The file's name includes a
// hash of the schema, so a changed schema starts afresh and two versions can run side by side.
func Cache(dir, name, schema string) *DB {
	sum := sha256.Sum256([]byte(schema))
	path := filepath.Join(dir, fmt.Sprintf("%s-%x.db", name, sum[:4]))
	return &DB{path: path, prepare: func(ctx context.Context, db *sql.DB) error {
		if have, err := version(ctx, db); err != nil || have > 0 {
			return err
		}
		return transact(ctx, db, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, schema+"\n;PRAGMA user_version = 1")
			return err
		})
	}}
}

func version(ctx context.Context, db *sql.DB) (n int, err error) {
	err = db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&n)
	return n, err
}

func migrate(ctx context.Context, db *sql.DB, steps fs.FS) error {
	folders, err := fs.ReadDir(steps, "migrations")
	if err != nil {
		return err
	}
	have, err := version(ctx, db)
	if err != nil {
		return err
	}
	if have > len(folders) {
		return fmt.Errorf("the store has format %d but this agent-factory-mcp reads up to %d; upgrade agent-factory-mcp", have, len(folders))
	}
	for next := have + 1; next <= len(folders); next++ {
		if err := transact(ctx, db, func(tx *sql.Tx) error { return apply(ctx, tx, steps, next) }); err != nil {
			return fmt.Errorf("migrate to format %d: %w", next, err)
		}
	}
	return nil
}

func apply(ctx context.Context, tx *sql.Tx, steps fs.FS, version int) error {
	files, err := fs.Glob(steps, fmt.Sprintf("migrations/%d/*.sql", version))
	if err != nil {
		return err
	}
	for _, file := range files {
		script, err := fs.ReadFile(steps, file)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, string(script)); err != nil {
			return err
		}
	}
	_, err = tx.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", version))
	return err
}
