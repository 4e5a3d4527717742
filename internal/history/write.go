package history

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

const (
	maxPrompt = 16 << 10
	// pieceSize is how much of an answer one row holds.
	pieceSize = 256 << 10
	// maxDeferredAnswer is how much of its answer a run keeps while it waits to be written.
	maxDeferredAnswer = 64 << 10
)

// Log is one project's runs. It is safe for concurrent use, also across processes.
type Log struct {
	db      *store.DB
	project string
	self    func() string
	backlog *store.Backlog
	masked  maskedRuns

	// unpruned counts bytes since the last prune. Only write transactions, which take turns, use it.
	unpruned int
}

// New returns the log of the project at root. It does not touch the store.
func New(db *store.DB, root string) *Log {
	return &Log{db: db, project: root, self: sync.OnceValue(proc.Self), backlog: store.NewBacklog(db), unpruned: pruneEvery}
}

// Save records run in place of any earlier version of it. run.Result must hold the whole answer.
func (l *Log) Save(ctx context.Context, run Run, events EventChanges, secrets secret.Values) error {
	return l.db.Transact(ctx, func(tx *store.Tx) error { return l.save(tx, run, events, secrets) })
}

// SaveLater is for a finished run that [Log.Save] could not write. It keeps trying to record how
// the run ended, with the start of its answer.
func (l *Log) SaveLater(run Run, events EventChanges, secrets secret.Values) {
	run.Prompt = strings.Clone(cut.Head(run.Prompt, 2*maxPrompt))
	if run.Size() > maxDeferredAnswer {
		run.Text = secrets.MaskExcerpt(strings.Clone(cut.Head(run.Text, maxDeferredAnswer)))
		run.More = nil
		run.Notes = append(slices.Clip(run.Notes), "only the start of the answer could be recorded")
	}
	l.backlog.Add(func(tx *store.Tx) error { return l.save(tx, run, events, secrets) })
}

// Flush makes a last try at the runs that wait to be written.
func (l *Log) Flush(ctx context.Context) error { return l.backlog.Flush(ctx) }

func (l *Log) save(tx *store.Tx, run Run, events EventChanges, secrets secret.Values) error {
	if len(run.Prompt) > maxPrompt {
		run.Prompt = secrets.MaskExcerpt(cut.Head(run.Prompt, maxPrompt)) + " [cut]"
	}
	if run.Status == Running {
		run.Text = secrets.MaskExcerpt(run.Text) // the agent may be halfway through a key
	}
	hidden := masked{id: run.ID}
	plain := detailsOf(run)
	stored, changed := plain.encode(secrets)
	if changed {
		plain.Prompt = strings.Clone(plain.Prompt)
		hidden.details = &plain
	}
	size := len(stored) + run.Size() + events.Bytes

	own := run.Usage.Minus(run.ChildUsage)

	var seq int64
	err := tx.QueryRow(`INSERT INTO runs
		(id, project, started_at, owner, agent, status, duration_ms, input_tokens, output_tokens, cost_usd, answer_bytes, bytes, details,
			session, spender, own_tokens, own_usd)
		VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)
		ON CONFLICT (id) DO UPDATE SET
		(status, duration_ms, input_tokens, output_tokens, cost_usd, answer_bytes, bytes, details, session, spender, own_tokens, own_usd) =
			(?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17)
		RETURNING seq`,
		run.ID, l.project, run.Started.UnixMilli(), l.self(), run.Agent, run.Status, run.Duration.Milliseconds(),
		run.Usage.InputTokens, run.Usage.OutputTokens, run.Usage.CostUSD, run.Size(), size, stored,
		run.Session, cmp.Or(run.AnsweredBy, run.Agent), own.Tokens(), own.CostUSD).Scan(&seq)
	if err != nil {
		return err
	}
	if err := saveAnswer(tx, seq, run.Result, secrets, &hidden); err != nil {
		return err
	}
	if err := saveEvents(tx, seq, events, secrets); err != nil {
		return err
	}
	if run.Status == Running {
		return nil
	}
	l.masked.put(hidden)
	l.unpruned += size
	if l.unpruned < pruneEvery {
		return nil
	}
	l.unpruned = 0
	return prune(tx, l.project, seq, defaultBounds())
}

// encode returns d as JSON without secrets, and reports whether it held any.
func (d details) encode(secrets secret.Values) (stored string, changed bool) {
	plain, _ := json.Marshal(d) // strings, numbers and a current time always encode
	if len(secrets) == 0 {
		return string(plain), false
	}
	d.Error = secrets.MaskExcerpt(d.Error)
	d.Stderr = secrets.MaskExcerpt(d.Stderr)
	if d.Verify != nil {
		d.Verify = new(*d.Verify)
		d.Verify.Checks = slices.Clone(d.Verify.Checks)
		for i, check := range d.Verify.Checks {
			d.Verify.Checks[i].Output = secrets.MaskExcerpt(check.Output)
		}
	}
	d.Denials = slices.Clone(d.Denials)
	for i, denial := range d.Denials {
		d.Denials[i].Detail = secrets.MaskExcerpt(denial.Detail)
	}
	encoded, _ := json.Marshal(d)
	stored = secrets.MaskJSON(encoded)
	return stored, stored != string(plain)
}

// saveAnswer stores an answer in pieces, with its secrets masked. A shorter answer leaves stale
// pieces behind, but reads stop at its length.
func saveAnswer(tx *store.Tx, run int64, answer agent.Result, secrets secret.Values, hidden *masked) error {
	// Each piece is read with enough of the next to hold a secret that lies across the two.
	var piece []byte
	for start := 0; start < answer.Size(); start += pieceSize {
		unread, err := answer.Part(start+len(piece), pieceSize+secrets.Longest()-len(piece))
		if err != nil {
			return err
		}
		piece = append(piece, unread...)
		secrets.MaskInPlace(piece, func(offset int, value string) { hidden.add(start+offset, value) })
		end := min(pieceSize, len(piece))
		if _, err := tx.Exec(`INSERT OR REPLACE INTO run_answers VALUES (?, ?, ?)`, run, start, piece[:end]); err != nil {
			return err
		}
		piece = piece[:copy(piece, piece[end:])]
	}
	return nil
}

// AskToCancel marks a run for the process that owns it to cancel.
func (l *Log) AskToCancel(ctx context.Context, id string) error {
	return l.exec(ctx, `UPDATE runs SET cancel_asked = 1 WHERE project = ? AND id = ?`, l.project, id)
}

// Clear deletes the project's runs, and overwrites the space that they took up.
func (l *Log) Clear(ctx context.Context) error {
	if err := l.exec(ctx, `DELETE FROM runs WHERE project = ?`, l.project); err != nil {
		return err
	}
	db, err := l.db.Open(ctx)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`)
	return err
}

func (l *Log) exec(ctx context.Context, query string, args ...any) error {
	return l.db.Transact(ctx, func(tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, query, args...)
		return err
	})
}
