package history

import (
	"database/sql"
	"errors"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

const (
	maxDays = 30
	// pruneEvery is how many bytes may be written between two checks of the bounds.
	pruneEvery = 1 << 20
)

// bounds limits what the store holds.
type bounds struct {
	oldest time.Time
	// runs bounds each project. bytes bounds each project, and all of them together as far as
	// cutting long answers can.
	runs, bytes int
}

func defaultBounds() bounds {
	return bounds{oldest: time.Now().AddDate(0, 0, -maxDays), runs: 20_000, bytes: 256 << 20}
}

// prune brings the store within the bounds after project has saved the run with the given seq.
// It never touches that run, a running one or a conversation in use. Of another project it deletes
// only what has expired.
func prune(tx *store.Tx, project string, saved int64, b bounds) error {
	if err := failAbandoned(tx); err != nil {
		return err
	}
	_, err := tx.Exec(`DELETE FROM runs WHERE started_at < ?1 AND status != 'running' AND seq != ?2;
		DELETE FROM conversations WHERE updated_at < ?1`, b.oldest.UnixMilli(), saved)
	if err != nil {
		return err
	}
	if err := trimAnswers(tx, saved, b.bytes); err != nil {
		return err
	}
	return deleteOldest(tx, project, saved, b)
}

// failAbandoned ends the runs whose server is gone, so that they can be pruned.
func failAbandoned(tx *store.Tx) error {
	for owner := ""; ; {
		err := tx.QueryRow(`SELECT owner FROM runs WHERE status = 'running' AND owner > ? ORDER BY owner LIMIT 1`, owner).Scan(&owner)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err == nil && !proc.Alive(owner) {
			_, err = tx.Exec(`UPDATE runs SET status = 'failed', details = json_set(details, '$.error', ?)
				WHERE status = 'running' AND owner = ? AND json_valid(details)`, abandoned, owner)
		}
		if err != nil {
			return err
		}
	}
}

// trimAnswers cuts long answers down to their first piece until the store fits, oldest first in the
// project that takes up the most.
func trimAnswers(tx *store.Tx, saved int64, limit int) error {
	for {
		var seq int64
		err := tx.QueryRow(`WITH used AS (
				SELECT project, sum(bytes) AS bytes FROM (
					SELECT project, bytes FROM runs UNION ALL SELECT project, octet_length(state) FROM conversations
				) GROUP BY project)
			SELECT seq FROM runs JOIN used USING (project)
			WHERE (SELECT sum(bytes) FROM used) > ? AND answer_bytes > ? AND seq != ?
			ORDER BY used.bytes DESC, seq LIMIT 1`, limit, pieceSize, saved).Scan(&seq)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err == nil {
			_, err = tx.Exec(`DELETE FROM run_answers WHERE run = ?1 AND start > 0;
				UPDATE runs SET bytes = bytes - answer_bytes + ?2, answer_bytes = ?2, trimmed = 1 WHERE seq = ?1`, seq, pieceSize)
		}
		if err != nil {
			return err
		}
	}
}

// deleteOldest deletes a project's oldest runs and conversations until the rest fit.
func deleteOldest(tx *store.Tx, project string, saved int64, b bounds) error {
	var at, seq int64
	err := tx.QueryRow(`SELECT at, seq FROM (
			SELECT at, seq, sum(seq > 0) OVER newer AS runs, sum(bytes) OVER newer AS bytes FROM (
				SELECT started_at AS at, seq, bytes FROM runs WHERE project = ?1
				UNION ALL SELECT updated_at, 0, octet_length(state) FROM conversations WHERE project = ?1
			) WINDOW newer AS (ORDER BY at DESC, seq DESC)
		) WHERE runs > ?2 OR bytes > ?3 ORDER BY at DESC, seq DESC LIMIT 1`, project, b.runs, b.bytes).Scan(&at, &seq)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = tx.Exec(`DELETE FROM runs WHERE project = ?1 AND (started_at, seq) <= (?2, ?3) AND status != 'running' AND seq != ?4;
		DELETE FROM conversations WHERE project = ?1 AND updated_at <= ?2 AND holder = ''`, project, at, seq, saved)
	return err
}
