package history

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
)

// Spend adds to what the project has spent today, over all its servers, and returns the sum. That
// counts all tokens as input. The day's first count starts from the runs that have finished by then,
// since a cap may have been set only now.
func (l *Log) Spend(ctx context.Context, used agent.Usage) (today agent.Usage, err error) {
	now := time.Now()
	day := now.Format(time.DateOnly)
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	err = l.db.Transact(ctx, func(tx *sql.Tx) error {
		const add = `UPDATE spending SET tokens = tokens + ?, usd = usd + ? WHERE project = ? AND day = ? RETURNING tokens, usd`
		err := tx.QueryRow(add, used.Tokens(), used.CostUSD, l.project, day).Scan(&today.InputTokens, &today.CostUSD)
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		const start = `INSERT INTO spending SELECT ?1, ?2, total(input_tokens + output_tokens) + ?3, total(cost_usd) + ?4 FROM runs
			WHERE project = ?1 AND started_at >= ?5 AND status != 'running' AND details ->> '$.parent' IS NULL RETURNING tokens, usd`
		return tx.QueryRow(start, l.project, day, used.Tokens(), used.CostUSD, midnight.UnixMilli()).Scan(&today.InputTokens, &today.CostUSD)
	})
	return today, err
}
