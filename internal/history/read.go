package history

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// abandoned is the error of a run whose server is gone.
const abandoned = "the server that was running it ended before it finished; call the agent again"

const selectRuns = `SELECT id, owner, agent, status, duration_ms, input_tokens, output_tokens, cost_usd, answer_bytes, trimmed, details
	FROM runs WHERE project = ?1 `

// Get returns a run with up to limit bytes of its answer, from offset on. Of a run that is still
// going it returns the latest output and steps.
func (l *Log) Get(ctx context.Context, id string, offset, limit int) (Run, error) {
	run, err := l.get(ctx, id, offset, limit)
	if errors.Is(err, sql.ErrNoRows) {
		return Run{}, fmt.Errorf("this project has no run %q; list the runs to see their ids (they are kept for %d days)", id, maxDays)
	}
	if err != nil || run.Status != Running || limit == 0 {
		return run, err
	}
	events, err := l.Events(ctx, id, 0)
	run.Steps = LatestSteps(events)
	return run, err
}

func (l *Log) get(ctx context.Context, id string, offset, limit int) (Run, error) {
	if !l.db.Exists() {
		return Run{}, sql.ErrNoRows
	}
	db, err := l.db.Open(ctx)
	if err != nil {
		return Run{}, err
	}
	tx, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return Run{}, err
	}
	defer func() { _ = tx.Rollback() }()

	run, err := scanRun(tx.QueryRow(selectRuns+`AND id = ?2`, l.project, id).Scan)
	if err != nil {
		return Run{}, err
	}
	if run.Status == Running {
		offset = max(0, run.AnswerBytes-limit)
	}
	answer, err := readAnswer(tx, id, offset, offset+min(limit, run.AnswerBytes-offset))
	if err != nil {
		return Run{}, err
	}
	hidden := l.masked.get(id)
	hidden.restore(answer, offset)
	if hidden.details != nil {
		hidden.details.fill(&run)
	}
	run.Text = string(answer)
	return run, nil
}

func readAnswer(tx *sql.Tx, id string, from, to int) ([]byte, error) {
	answer := make([]byte, 0, max(0, to-from))
	for at := from; at < to; at = from + len(answer) {
		start := at - at%pieceSize
		var piece []byte
		err := tx.QueryRow(`SELECT text FROM run_answers WHERE run = (SELECT seq FROM runs WHERE id = ?) AND start = ?`, id, start).Scan(&piece)
		if err != nil {
			return nil, err
		}
		if at-start >= len(piece) {
			return nil, fmt.Errorf("the stored answer of run %s is incomplete", id)
		}
		answer = append(answer, piece[at-start:min(len(piece), to-start)]...)
	}
	return answer, nil
}

// scanRun reads a row of selectRuns. It reports a run as failed if the process that was running it is gone.
func scanRun(scan func(...any) error) (Run, error) {
	var run Run
	var owner string
	var milliseconds int64
	var trimmed bool
	var stored []byte
	err := scan(&run.ID, &owner, &run.Agent, &run.Status, &milliseconds,
		&run.Usage.InputTokens, &run.Usage.OutputTokens, &run.Usage.CostUSD, &run.AnswerBytes, &trimmed, &stored)
	if err != nil {
		return Run{}, err
	}
	var d details
	if err := json.Unmarshal(stored, &d); err != nil {
		return Run{}, fmt.Errorf("read the stored run %s: %w", run.ID, err)
	}
	d.fill(&run)
	run.Duration = time.Duration(milliseconds) * time.Millisecond
	if trimmed {
		run.Notes = append(run.Notes, fmt.Sprintf("all but the first %d KiB of the answer was deleted to make room in the history", pieceSize>>10))
	}
	switch {
	case run.Status != Running:
	case proc.Alive(owner):
		run.Duration = time.Since(run.Started)
	default:
		run.Status, run.Error = Failed, abandoned
	}
	return run, nil
}

// Filter selects runs. A field that is zero selects all.
type Filter struct {
	Agent   string
	Since   time.Time
	Status  Status
	Session string
	// Text is a part of the prompt, or a run's id.
	Text string
}

// filterRuns leaves out the status, which for a run that is stored as running depends on its process.
const filterRuns = `AND (?2 = '' OR agent = ?2 COLLATE NOCASE) AND started_at >= ?3 AND (?4 = '' OR session = ?4)
	AND (?5 = '' OR id = ?5 OR details ->> '$.prompt' LIKE ?6 ESCAPE '\') `

func (f Filter) values() []any {
	literal := strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(f.Text)
	return []any{f.Agent, f.Since.UnixMilli(), f.Session, f.Text, "%" + literal + "%"}
}

// List returns up to limit runs without their answers, newest first, from the offset'th on. A negative
// limit means all.
func (l *Log) List(ctx context.Context, f Filter, offset, limit int) ([]Run, error) {
	if limit == 0 {
		return nil, nil
	}
	var runs []Run
	condition, values := filterRuns, f.values()
	if f.Status != "" {
		condition, values = `AND status IN (?7, 'running') `+condition, append(values, f.Status)
	}
	err := l.each(ctx, condition, func(run Run) bool {
		switch {
		case f.Status != "" && run.Status != f.Status:
		case offset > 0:
			offset--
		default:
			runs = append(runs, run)
		}
		return len(runs) != limit
	}, values...)
	return runs, err
}

// Recent returns the runs that are still going, however old, and then the latest finished ones.
func (l *Log) Recent(ctx context.Context, finished int) ([]Run, error) {
	runs, err := l.List(ctx, Filter{Status: Running}, 0, -1)
	if err != nil {
		return nil, err
	}
	latest, err := l.List(ctx, Filter{}, 0, len(runs)+finished)
	latest = slices.DeleteFunc(latest, func(run Run) bool {
		return slices.ContainsFunc(runs, func(going Run) bool { return going.ID == run.ID })
	})
	return append(runs, latest[:min(finished, len(latest))]...), err
}

// Agents returns the names of the agents that have runs, sorted.
func (l *Log) Agents(ctx context.Context) ([]string, error) {
	if !l.db.Exists() {
		return nil, nil
	}
	var names []string
	err := l.db.Each(ctx, `SELECT DISTINCT agent FROM runs WHERE project = ? ORDER BY agent`, []any{l.project}, func(rows *sql.Rows) error {
		names = append(names, "")
		return rows.Scan(&names[len(names)-1])
	})
	return names, err
}

// Totals sums the runs by the agent that answered. It leaves out teams, whose members are counted.
func (l *Log) Totals(ctx context.Context, f Filter) ([]Total, error) {
	byAgent := map[string]Total{}
	err := l.each(ctx, filterRuns, func(run Run) bool {
		if len(run.Members) > 0 {
			return true
		}
		name := cmp.Or(run.AnsweredBy, run.Agent)
		total := byAgent[name]
		total.Agent = name
		total.Runs++
		if run.Status == Failed {
			total.Failed++
		}
		total.Duration += run.Duration
		total.Usage = total.Usage.Plus(run.Usage.Minus(run.ChildUsage))
		byAgent[name] = total
		return true
	}, f.values()...)
	return slices.SortedFunc(maps.Values(byAgent), func(a, b Total) int { return cmp.Compare(a.Agent, b.Agent) }), err
}

var errEnough = errors.New("enough")

// each visits the runs that meet an SQL condition, newest first, until visit returns false.
func (l *Log) each(ctx context.Context, condition string, visit func(Run) bool, values ...any) error {
	if !l.db.Exists() {
		return nil
	}
	err := l.db.Each(ctx, selectRuns+condition+` ORDER BY seq DESC`, append([]any{l.project}, values...), func(rows *sql.Rows) error {
		run, err := scanRun(rows.Scan)
		if err == nil && !visit(run) {
			return errEnough
		}
		return err
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// CancelAsked reports whether another process has asked for the run to be cancelled.
func (l *Log) CancelAsked(ctx context.Context, id string) bool {
	db, err := l.db.Open(ctx)
	asked := false
	return err == nil && db.QueryRowContext(ctx, `SELECT cancel_asked FROM runs WHERE id = ?`, id).Scan(&asked) == nil && asked
}
