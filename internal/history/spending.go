package history

import (
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

// Spend adds to what the project has spent today, over all its servers, and returns the sum. That
// counts all tokens as input. The day's first count starts from the runs that have finished by then,
// since a cap may have been set only now.
func (l *Log) Spend(ctx context.Context, used agent.Usage) (today agent.Usage, err error) {
	now := time.Now()
	day := now.Format(time.DateOnly)
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	err = l.db.Transact(ctx, func(tx *store.Tx) error {
		const add = `UPDATE spending SET tokens = tokens + ?, usd = usd + ? WHERE project = ? AND day = ? RETURNING tokens, usd`
		err := tx.QueryRow(add, used.Tokens(), used.CostUSD, l.project, day).Scan(&today.InputTokens, &today.CostUSD)
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		const start = `INSERT INTO spending SELECT ?1, ?2, total(own_tokens) + ?3, total(own_usd) + ?4 FROM runs
			WHERE project = ?1 AND started_at >= ?5 AND status != 'running' RETURNING tokens, usd`
		return tx.QueryRow(start, l.project, day, used.Tokens(), used.CostUSD, midnight.UnixMilli()).Scan(&today.InputTokens, &today.CostUSD)
	})
	return today, err
}

// Spent is what one agent spent on one local day.
type Spent struct {
	// Day is YYYY-MM-DD.
	Day, Agent string
	Runs       int
	Tokens     int64
	USD        float64
}

// SpentSince returns the spending of the runs in the history, in no order.
func (l *Log) SpentSince(ctx context.Context, since time.Time) ([]Spent, error) {
	if !l.db.Exists() {
		return nil, nil
	}
	// Every time zone's day starts on a quarter of an hour.
	const query = `SELECT min(started_at), spender, count(*), sum(own_tokens), sum(own_usd) FROM runs
		WHERE project = ? AND started_at >= ? AND (own_tokens > 0 OR own_usd > 0) GROUP BY started_at / 900000, spender`
	sums := map[[2]string]Spent{}
	err := l.db.Each(ctx, query, []any{l.project, since.UnixMilli()}, func(rows *sql.Rows) error {
		var s Spent
		var at int64
		err := rows.Scan(&at, &s.Agent, &s.Runs, &s.Tokens, &s.USD)
		s.Day = time.UnixMilli(at).Format(time.DateOnly)
		key := [2]string{s.Day, s.Agent}
		sum := sums[key]
		sums[key] = Spent{s.Day, s.Agent, s.Runs + sum.Runs, s.Tokens + sum.Tokens, s.USD + sum.USD}
		return err
	})
	return slices.Collect(maps.Values(sums)), err
}

// CountedToday returns what [Log.Spend] has counted today, which outlasts the history.
func (l *Log) CountedToday(ctx context.Context) (today Spent, err error) {
	today.Day = time.Now().Format(time.DateOnly)
	if !l.db.Exists() {
		return today, nil
	}
	err = l.db.Each(ctx, `SELECT tokens, usd FROM spending WHERE project = ? AND day = ?`, []any{l.project, today.Day}, func(rows *sql.Rows) error {
		return rows.Scan(&today.Tokens, &today.USD)
	})
	return today, err
}
