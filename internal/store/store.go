// Package store opens the SQLite files: the versioned state store, which must outlive upgrades,
// and disposable caches. A file is opened on first use and may be shared between processes.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// lockWait is how long a file that another process has locked is waited for.
const lockWait = 30 * time.Second

// ErrDamaged is wrapped by the error for a file that SQLite cannot make sense of.
var ErrDamaged = errors.New("the file is damaged")

// DB is a SQLite file that is not touched until Open is called.
type DB struct {
	path    string
	prepare func(context.Context, *sql.DB) error
	pragmas []string

	// writing queues this process's writers, which SQLite would have poll for their turn.
	writing sync.Mutex

	// statements holds a *sql.Stmt for each query that a [Tx] has run.
	statements sync.Map

	mu     sync.Mutex
	db     *sql.DB
	closed bool
}

// Path returns the file's location.
func (d *DB) Path() string { return d.path }

// Exists reports whether the file has been created, so that a reader need not create it.
func (d *DB) Exists() bool {
	_, err := os.Stat(d.path)
	return err == nil
}

// Open returns the shared handle, creating and migrating the file if need be. Transactions
// begun on it take the write lock at once, unless they are marked read-only.
func (d *DB) Open(ctx context.Context) (*sql.DB, error) {
	// Callers that queue here behind a stuck lock all give up together.
	deadline := time.Now().Add(lockWait)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return nil, fmt.Errorf("%s is closed", d.path)
	}
	if d.db == nil {
		db, err := d.open(ctx, deadline)
		if err != nil {
			return nil, fmt.Errorf("open %s: %w", d.path, d.explain(err))
		}
		d.db = db
	}
	return d.db, nil
}

func (d *DB) open(ctx context.Context, deadline time.Time) (*sql.DB, error) {
	if err := os.MkdirAll(filepath.Dir(d.path), 0o700); err != nil {
		return nil, err
	}
	// SQLite does not wait for a busy file while it switches to WAL, so first opens take turns.
	lock := flock.New(d.path + ".lock")
	waiting, stop := context.WithDeadline(ctx, deadline)
	defer stop()
	if _, err := lock.TryLockContext(waiting, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("another process may be holding %s: %w", lock.Path(), err)
	}
	defer func() { _ = lock.Unlock() }()

	db, err := sql.Open("sqlite", d.dataSource())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(4)
	db.SetMaxIdleConns(4)
	if err := d.prepare(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// dataSource selects WAL with synchronous=NORMAL: a commit survives a killed process without
// waiting for the disk.
func (d *DB) dataSource() string {
	busyTimeout := fmt.Sprintf("busy_timeout(%d)", lockWait.Milliseconds())
	query := url.Values{
		"_pragma": append([]string{busyTimeout, "journal_mode(WAL)", "synchronous(NORMAL)", "foreign_keys(1)", "journal_size_limit(8388608)"}, d.pragmas...),
		"_txlock": {"immediate"},
	}
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(d.path), "/"), RawQuery: query.Encode()}
	return file.String()
}

// Each runs a query and calls scan for each of its rows, until scan fails.
func (d *DB) Each(ctx context.Context, query string, args []any, scan func(*sql.Rows) error) error {
	db, err := d.Open(ctx)
	if err != nil {
		return err
	}
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return d.explain(err)
	}
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	return d.explain(errors.Join(err, rows.Err(), rows.Close()))
}

// Transact runs fn in a write transaction, which commits unless fn fails.
func (d *DB) Transact(ctx context.Context, fn func(*Tx) error) error {
	db, err := d.Open(ctx)
	if err != nil {
		return err
	}
	tx := &Tx{db: d, unprepared: map[string]bool{}}
	// Preparing takes a connection, which must not be waited for while the write lock is held.
	defer tx.prepareNew(ctx, db)
	d.writing.Lock()
	defer d.writing.Unlock()
	return d.explain(transact(ctx, db, func(begun *sql.Tx) error {
		tx.Tx = begun
		return fn(tx)
	}))
}

// Check opens the file and reads all of it, to find damage that a query has not met yet.
func (d *DB) Check(ctx context.Context) error {
	return d.Each(ctx, "PRAGMA quick_check(1)", nil, func(rows *sql.Rows) error {
		var verdict string
		if err := rows.Scan(&verdict); err != nil || verdict == "ok" {
			return err
		}
		return d.damaged(verdict)
	})
}

// explain adds the remedy to an error that means that the file is damaged.
func (d *DB) explain(err error) error {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	const primaryCode = 0xff
	switch failure.Code() & primaryCode {
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return d.damaged(failure.Error())
	}
	return err
}

func (d *DB) damaged(detail string) error {
	return fmt.Errorf("%w (%s); to start afresh, stop the servers and move %s away, with its -wal and -shm files", ErrDamaged, detail, d.path)
}

func transact(ctx context.Context, db *sql.DB, fn func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Close closes the file if it was opened. The DB cannot be used afterwards.
func (d *DB) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed = true
	if d.db == nil {
		return nil
	}
	return d.db.Close()
}
