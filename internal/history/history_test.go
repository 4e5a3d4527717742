package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
)

func newLog(t *testing.T) *Log {
	t.Helper()
	db := store.State(t.TempDir())
	t.Cleanup(func() { _ = db.Close() })
	return New(db, "/project")
}

func save(t *testing.T, log *Log, id, answer string, started time.Time) {
	t.Helper()
	if err := log.Save(t.Context(), Run{ID: id, Status: Done, Result: agent.Result{Text: answer}, Started: started}, EventChanges{}, nil); err != nil {
		t.Fatal(err)
	}
}

func TestAnAnswerIsReadAcrossItsPieces(t *testing.T) {
	log := newLog(t)
	answer := strings.Repeat("0123456789", pieceSize/4)
	save(t, log, "long", answer, time.Now())
	for _, offset := range []int{0, pieceSize - 7, pieceSize, len(answer) - 3, len(answer), len(answer) + 1} {
		run, err := log.Get(t.Context(), "long", offset, 20)
		if want := answer[min(offset, len(answer)):min(offset+20, len(answer))]; err != nil || run.Text != want {
			t.Errorf("at %d: %q, %v; want %q", offset, run.Text, err, want)
		}
	}
	save(t, log, "long", "short", time.Now())
	if run, err := log.Get(t.Context(), "long", 0, len(answer)); err != nil || run.Text != "short" {
		t.Errorf("after a shorter answer: %.20q, %v", run.Text, err)
	}
}

func TestPruneKeepsTheNewestWithinEachBound(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		oldest      time.Time
		runs, bytes int
		want        string
	}{
		"nothing": {now.Add(-time.Hour), 5, 1 << 20, "43210"},
		"age":     {now.Add(-90 * time.Second), 5, 1 << 20, "43"},
		"count":   {now.Add(-time.Hour), 3, 1 << 20, "432"},
		"size":    {now.Add(-time.Hour), 5, 15_000, "4"},
	} {
		log := newLog(t)
		for i := range 5 {
			save(t, log, fmt.Sprint(i), strings.Repeat("x", 10_000), now.Add(time.Duration(i-4)*time.Minute))
		}
		var pieces int
		err := log.db.Transact(t.Context(), func(tx *store.Tx) error {
			if err := prune(tx, log.project, 0, bounds{c.oldest, c.runs, c.bytes}); err != nil {
				return err
			}
			return tx.QueryRow(`SELECT count(*) FROM run_answers`).Scan(&pieces)
		})
		if err != nil {
			t.Fatal(err)
		}
		runs, err := log.List(t.Context(), Filter{}, 0, -1)
		got := ""
		for _, run := range runs {
			got += run.ID
		}
		if err != nil || got != c.want || pieces != len(c.want) {
			t.Errorf("%s: kept %q with %d answers, %v; want %q", name, got, pieces, err, c.want)
		}
	}
}

func TestOldRunsGoWhenAServerFirstWrites(t *testing.T) {
	log := newLog(t)
	save(t, log, "new", "", time.Now())
	save(t, log, "old", "", time.Now().AddDate(0, 0, -maxDays-1))
	save(t, New(log.db, "/other"), "next", "", time.Now())
	if runs, err := log.List(t.Context(), Filter{}, 0, -1); err != nil || len(runs) != 1 || runs[0].ID != "new" {
		t.Errorf("kept %+v, %v", runs, err)
	}
}

func TestRecentHoldsARunningJobHoweverOld(t *testing.T) {
	log := newLog(t)
	if err := log.Save(t.Context(), Run{ID: "old", Status: Running, Started: time.Now().Add(-time.Minute)}, EventChanges{}, nil); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"a", "b", "c"} {
		save(t, log, id, "", time.Now())
	}
	runs, err := log.Recent(t.Context(), 2)
	if err != nil || len(runs) != 3 || runs[0].ID != "old" || runs[0].Duration < time.Minute || runs[1].ID != "c" {
		t.Errorf("%+v, %v", runs, err)
	}
}

func TestAKeyAcrossTwoPiecesIsMaskedAndRestored(t *testing.T) {
	const key = "sk-0123456789abcdef"
	log := newLog(t)
	run := Run{ID: "run", Status: Done, Error: "bad " + key, Started: time.Now()}
	run.Text = strings.Repeat("x", pieceSize-5) + key + "y"
	if err := log.Save(t.Context(), run, EventChanges{}, secret.Values{key}); err != nil {
		t.Fatal(err)
	}
	for reader, want := range map[*Log]string{log: key[2:] + "y bad " + key, New(log.db, log.project): strings.Repeat("*", len(key)-2) + "y bad ***"} {
		got, err := reader.Get(t.Context(), "run", pieceSize-3, 100)
		if err != nil || !strings.HasPrefix(got.Text+" "+got.Error, want) {
			t.Errorf("got %q and %q, %v; want %q", got.Text, got.Error, err, want)
		}
	}
}

func TestConversationsCountTowardsTheCapAndRunningJobsStay(t *testing.T) {
	log := newLog(t)
	now := time.Now()
	if err := log.Save(t.Context(), Run{ID: "going", Status: Running, Started: now.Add(-time.Hour)}, EventChanges{}, nil); err != nil {
		t.Fatal(err)
	}
	save(t, log, "old", "", now.Add(-time.Hour))
	save(t, New(log.db, "/other"), "other", "", now.Add(-time.Hour))
	var left string
	err := log.db.Transact(t.Context(), func(tx *store.Tx) error {
		for i, id := range []string{"older", "newer"} {
			_, err := tx.Exec(`INSERT INTO conversations VALUES (?, ?, 'a', ?, 1, '', ?)`, id, log.project, now.UnixMilli()+int64(i), strings.Repeat("x", 6000))
			if err != nil {
				return err
			}
		}
		if err := prune(tx, log.project, 0, bounds{runs: 100, bytes: 10_000}); err != nil {
			return err
		}
		return tx.QueryRow(`SELECT group_concat(id, ' ' ORDER BY id) FROM (SELECT id FROM runs UNION SELECT id FROM conversations)`).Scan(&left)
	})
	if err != nil || left != "going newer other" {
		t.Errorf("left: %s, %v", left, err)
	}
}
