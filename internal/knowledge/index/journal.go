package index

import (
	"context"
	"database/sql"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/httpapi"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// journal is the [httpapi.Journal] of one pass over a hosted source. It outlives the process.
type journal struct {
	index  *Index
	source string
	// started is when the pass first began, which no reply of it is older than.
	started time.Time
	resumed bool
	turns   atomic.Int64
}

// openJournal joins the source's unfinished pass, or begins one.
func (x *Index) openJournal(ctx context.Context, source string) (*journal, error) {
	now := time.Now().UnixNano()
	var started int64
	err := x.db.Transact(ctx, func(tx *store.Tx) error {
		const join = "INSERT INTO passes VALUES (?, ?) ON CONFLICT DO UPDATE SET started = started RETURNING started"
		return tx.QueryRowContext(ctx, join, source, now).Scan(&started)
	})
	return &journal{index: x, source: source, started: time.Unix(0, started), resumed: started != now}, err
}

func (j *journal) Recall(ctx context.Context, request string) (reply *httpapi.Reply, current bool, err error) {
	const query = "SELECT pass = ?, etag, next, body FROM replies WHERE source = ? AND request = ?"
	err = j.index.db.Each(ctx, query, []any{j.started.UnixNano(), j.source, request}, func(rows *sql.Rows) error {
		reply = &httpapi.Reply{Status: http.StatusOK}
		return rows.Scan(&current, &reply.ETag, &reply.Next, &reply.Body)
	})
	return reply, current, err
}

func (j *journal) Record(ctx context.Context, request string, reply *httpapi.Reply) error {
	return j.index.db.Transact(ctx, func(tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, "REPLACE INTO replies VALUES (?, ?, ?, ?, ?, ?)", j.source, request, j.started.UnixNano(), reply.ETag, reply.Next, reply.Body)
		return err
	})
}

func (j *journal) Turned() { j.turns.Add(1) }

// close ends the pass. Of its replies, it keeps those that the next pass can have confirmed.
func (j *journal) close(ctx context.Context) error {
	return j.index.db.Transact(ctx, func(tx *store.Tx) error {
		_, passErr := tx.ExecContext(ctx, "DELETE FROM passes WHERE source = ? AND started = ?", j.source, j.started.UnixNano())
		_, err := tx.ExecContext(ctx, "DELETE FROM replies WHERE source = ?1 AND (pass < ?2 OR (pass = ?2 AND etag = ''))", j.source, j.started.UnixNano())
		return errors.Join(passErr, err)
	})
}
