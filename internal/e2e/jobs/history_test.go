package jobs_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func statePath(p *harness.Project) string { return filepath.Join(p.State, "state.db") }

// execute runs SQL on the state store.
func execute(t *testing.T, p *harness.Project, statements string, values ...any) {
	t.Helper()
	db, err := sql.Open("sqlite", statePath(p)+"?_pragma=busy_timeout(10000)")
	if err == nil {
		defer db.Close()
		_, err = db.Exec(statements, values...)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// failWrites makes a kind of write to the state store fail, as on a full disk, until free is called.
func failWrites(t *testing.T, p *harness.Project, write string) (free func()) {
	t.Helper()
	execute(t, p, `CREATE TRIGGER disk_full BEFORE `+write+` BEGIN SELECT RAISE(ABORT, 'the disk is full'); END`)
	return func() { execute(t, p, `DROP TRIGGER disk_full`) }
}

func TestARunWhoseEndCannotBeWrittenGetsItsRealStatus(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Hold: true, Stdout: "Finished."}, "")
	s := p.Serve()
	started := s.Call("helper", args{"prompt": "Hi", "background": true})
	free := failWrites(t, p, "UPDATE ON runs")
	fake.Release()
	harness.Contains(t, s.Finish(started).Text, "Finished.", "not recorded")
	harness.Contains(t, s.Call("job", args{"action": "list"}).Text, "helper done")

	free()
	harness.Eventually(t, "the history has the answer", func() bool {
		shown := p.Run("runs", started.RunID).Stdout
		return strings.HasPrefix(shown, "done") && strings.Contains(shown, "Finished.")
	})
}

func TestAConversationIsFreedOnceTheDiskIs(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Stdout: "Noted.", Rules: []fakecli.Rule{
		{If: "third", Then: fakecli.Behaviour{Stdout: "At last."}}, {If: "second", Then: fakecli.Behaviour{Hold: true, Stdout: "Noted again."}},
	}}, "")
	s := p.Serve()
	id := s.Ask("helper", "first").SessionID
	second := s.Call("helper", args{"prompt": "second", "sessionId": id, "background": true})
	fake.Await(2)
	free := failWrites(t, p, "INSERT ON conversations")
	fake.Release()
	harness.Contains(t, s.Finish(second).Text, "the disk is full")

	free()
	harness.Equal(t, "the other server's turn", p.Serve().Call("helper", args{"prompt": "third", "sessionId": id}).Answer, "At last.")
	harness.Contains(t, fake.Last().Stdin, "Noted again.")
}

func TestOneProjectsBulkCostsAnotherNothing(t *testing.T) {
	a, b := harness.Parallel(t), harness.New(t)
	b.Env["XDG_STATE_HOME"] = a.Env["XDG_STATE_HOME"]
	held := a.CustomAgent(fakecli.Behaviour{Stdout: "Kept.", Rules: []fakecli.Rule{{If: "slow", Then: fakecli.Behaviour{Hold: true, Stdout: "Late."}}}}, "")
	serverA := a.Serve()
	finished := serverA.Ask("helper", "quick")
	running := serverA.Call("helper", args{"prompt": "slow", "background": true})

	b.CustomAgent(fakecli.Behaviour{Flood: 30 << 20}, "")
	serverB := b.Serve()
	var bulky []harness.Result
	for range 9 {
		bulky = append(bulky, serverB.Finish(serverB.Call("helper", args{"prompt": "Hi"})))
	}

	harness.Contains(t, a.Run("runs", finished.RunID).OK(t).Stdout, "Kept.")
	harness.Contains(t, a.Run("runs", running.RunID).OK(t).Stdout, "running")
	harness.Contains(t, serverB.Call("job", args{"runId": bulky[0].RunID}).OK(t).Text, "deleted to make room")
	serverB.Call("job", args{"runId": bulky[8].RunID, "offset": 29 << 20}).OK(t)
	held.Release()
}

func TestLatestIsTheConversationThatIsStillAtItsFirstTurn(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Stdout: "Noted.", Rules: []fakecli.Rule{{If: "newer", Then: fakecli.Behaviour{Hold: true, Stdout: "Noted."}}}}, "")
	s := p.Serve()
	older := s.Ask("helper", "older")
	newer := s.Call("helper", args{"prompt": "newer", "background": true})
	if newer.SessionID == "" || newer.SessionID == older.SessionID {
		t.Fatalf("the running result has the sessionId %q", newer.SessionID)
	}
	other := p.Serve()
	next := other.Call("helper", args{"prompt": "next", "sessionId": "latest", "background": true})
	harness.Equal(t, "the conversation", next.SessionID, newer.SessionID)
	fake.Release()
	other.Finish(next).OK(t)
	harness.Contains(t, fake.Last().Stdin, "newer", "next")
	harness.Lacks(t, fake.Last().Stdin, "older")
}

func TestAResetReachesTheFallback(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Behaviour{Stdout: rateLimited, Exit: 1})
	p.Fake("qwen", fakecli.Streaming("From qwen."))
	p.Config(`{"limits": {"warm": 0}, "tools": [
		{"alias": "first", "command": "claude", "fallback": "second"}, {"alias": "second", "command": "qwen", "resumeSession": true}]}`)
	s := p.Serve()
	old := s.Ask("first", "Hi").SessionID
	harness.Equal(t, "without a reset", s.Ask("first", "More").SessionID, old)
	harness.Equal(t, "the old conversation goes on", s.Call("first", args{"prompt": "Anew", "session_reset": true}).OK(t).SessionID == old, false)
}

func TestAttachedFilesAreReplayed(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Stdout: "Noted."}, "")
	notes := strings.Repeat("a line of notes\n", 10_000) + "the last of the notes"
	p.WriteFile("notes.txt", notes)
	p.WriteFile("huge.txt", strings.Repeat("x", 4<<20-1000))
	s := p.Serve()
	id := s.Call("helper", args{"prompt": "Read this", "files": []string{"notes.txt"}}).OK(t).SessionID
	s.Call("helper", args{"prompt": "And this", "sessionId": id, "files": []string{"huge.txt"}}).OK(t)
	harness.Equal(t, "the file is replayed whole", strings.Contains(fake.Last().Stdin, notes), true)
	harness.Contains(t, s.Call("helper", args{"prompt": "And now?", "sessionId": id}).OK(t).Text, "no room to replay the earlier files notes.txt")
}
