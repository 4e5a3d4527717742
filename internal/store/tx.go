package store

import (
	"context"
	"database/sql"
)

// Tx is a write transaction. Parsing a short statement costs more than running it, so Exec and
// QueryRow keep theirs for later transactions. Their queries must be constants.
type Tx struct {
	*sql.Tx
	db *DB
	// unprepared holds the queries that are new to db.
	unprepared map[string]bool
}

// Exec is [sql.Tx.Exec].
func (tx *Tx) Exec(query string, args ...any) (sql.Result, error) {
	if statement := tx.prepared(query); statement != nil {
		return statement.Exec(args...)
	}
	return tx.Tx.Exec(query, args...)
}

// QueryRow is [sql.Tx.QueryRow].
func (tx *Tx) QueryRow(query string, args ...any) *sql.Row {
	if statement := tx.prepared(query); statement != nil {
		return statement.QueryRow(args...)
	}
	return tx.Tx.QueryRow(query, args...)
}

// prepared returns the query's statement, or nil if it has none yet.
func (tx *Tx) prepared(query string) *sql.Stmt {
	if known, ok := tx.db.statements.Load(query); ok {
		return tx.Stmt(known.(*sql.Stmt))
	}
	tx.unprepared[query] = true
	return nil
}

// prepareNew makes the statements that were lacking. They last until db is closed.
func (tx *Tx) prepareNew(ctx context.Context, db *sql.DB) {
	for query := range tx.unprepared {
		if statement, err := db.PrepareContext(ctx, query); err == nil { // else it is parsed each time
			tx.db.statements.LoadOrStore(query, statement)
		}
	}
}
