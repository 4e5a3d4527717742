package run

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/job"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/session"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

func TestMain(m *testing.M) {
	if !proc.ServeReaper() {
		m.Run()
	}
}

// fakeAsker gives the same result to every request, and keeps the requests.
type fakeAsker struct {
	result agent.Result
	err    error
	got    []agent.Request
}

func (f *fakeAsker) Ask(_ context.Context, req agent.Request, _ func(agent.Event)) (agent.Result, error) {
	f.got = append(f.got, req)
	return f.result, f.err
}

// ask returns an Asker's result, with the text of its events.
func ask(t *testing.T, a agent.Asker, req agent.Request) (result agent.Result, said string, err error) {
	result, err = a.Ask(t.Context(), req, func(e agent.Event) { said += e.Text + "\n" })
	return result, said, err
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func tokens(n int64) agent.Usage { return agent.Usage{InputTokens: n} }

func newState(t *testing.T) *store.DB {
	db := store.State(t.TempDir())
	t.Cleanup(func() { _ = db.Close() })
	return db
}

var rateLimit = &agent.Failure{Cause: agent.CauseRateLimit, Message: "slow down"}

func TestFallbackAsksTheNextAgentAndSumsTheUsage(t *testing.T) {
	first := &fakeAsker{result: agent.Result{Usage: tokens(3)}, err: rateLimit}
	second := &fakeAsker{result: agent.Result{Text: "Yes.", Usage: tokens(4)}}
	result, said, err := ask(t, fallback{{"first", first}, {"second", second}}, agent.Request{Prompt: "Hi", Model: "big", Reset: true})

	equal(t, "result", []any{result, err}, []any{agent.Result{Text: "Yes.", Usage: tokens(7), AnsweredBy: "second"}, nil})
	equal(t, "the first fails fast", first.got[0].FailFast, true)
	equal(t, "the second's request", second.got, []agent.Request{{Prompt: "Hi", Reset: true}})
	equal(t, "the reason is noted", strings.Contains(said, "slow down"), true)
}

func TestFallbackStopsWhereItIsUnsafeOrUseless(t *testing.T) {
	for name, c := range map[string]struct {
		first   fakeAsker
		session string
	}{
		"after a write":       {first: fakeAsker{result: agent.Result{MayHaveWritten: true}, err: rateLimit}},
		"after a crash":       {first: fakeAsker{err: &agent.Failure{Message: "crashed"}}},
		"after a cancel":      {first: fakeAsker{err: context.Canceled}},
		"within conversation": {first: fakeAsker{err: rateLimit}, session: "s"},
	} {
		second := &fakeAsker{}
		_, _, err := ask(t, fallback{{"first", &c.first}, {"second", second}}, agent.Request{Session: c.session})
		equal(t, name, []any{errors.Is(err, c.first.err), len(second.got)}, []any{true, 0})
	}
}

func TestTurnReplaysWithoutKeysUntilTheCLIResumes(t *testing.T) {
	cli := &fakeAsker{result: agent.Result{Text: "It is key-12345678."}}
	wrapper := turn{state: &session.State{}, resumes: true, secrets: secret.Values{"key-12345678"}, next: cli}
	file := agent.File{Name: "a.txt", Data: []byte("text")}
	_, _, _ = ask(t, wrapper, agent.Request{Prompt: "One", Files: []agent.File{file}})
	cli.result.Session = "native"
	_, _, _ = ask(t, wrapper, agent.Request{Prompt: "Two"})
	_, _, _ = ask(t, wrapper, agent.Request{Prompt: "Three"})

	equal(t, "the replay", cli.got[1].History, []agent.Exchange{{Prompt: "One", Answer: "It is ************.", Files: []agent.File{file}}})
	equal(t, "the resumed turn", cli.got[2], agent.Request{Prompt: "Three", Session: "native"})
	equal(t, "exchanges", wrapper.state.Exchanges, 3)
}

func TestConversationKeepsWhatIsWorthContinuing(t *testing.T) {
	for name, c := range map[string]struct {
		cli          fakeAsker
		kept, latest bool
	}{
		"an answer":      {fakeAsker{result: agent.Result{Text: "Yes."}}, true, true},
		"a timeout":      {fakeAsker{result: agent.Result{Session: "native"}, err: context.DeadlineExceeded}, true, false},
		"half an answer": {fakeAsker{result: agent.Result{Session: "native", Text: "Ye"}, err: &agent.Failure{}}, true, false},
		"a refusal":      {fakeAsker{result: agent.Result{Session: "native"}, err: rateLimit}, false, false},
	} {
		wrapper := conversation{sessions: session.New(newState(t), "/project"), next: func(held *session.Turn) agent.Asker {
			return turn{state: &held.State, next: &c.cli}
		}}
		result, announced, _ := ask(t, wrapper, agent.Request{})
		id := strings.TrimSpace(announced)
		c.cli.err = nil
		_, _, latestErr := ask(t, wrapper, agent.Request{Session: "latest"})
		_, _, byIDErr := ask(t, wrapper, agent.Request{Session: id})
		equal(t, name, []bool{result.Session == id, byIDErr == nil, latestErr == nil}, []bool{c.kept, c.kept, c.latest})
	}
}

func TestConversationTakesOneTurnAtATimeAndRollsOver(t *testing.T) {
	var inTurn sync.Map
	wrapper := conversation{sessions: session.New(newState(t), "/project"), selector: session.Selector{AutoResume: 3}, next: func(held *session.Turn) agent.Asker {
		return turn{state: &held.State, next: agent.AskerFunc(func(context.Context, agent.Request, func(agent.Event)) (agent.Result, error) {
			if _, busy := inTurn.LoadOrStore(held.ID, true); busy {
				t.Error("two turns at once")
			}
			time.Sleep(time.Millisecond)
			inTurn.Delete(held.ID)
			return agent.Result{}, nil
		})}
	}}
	ids := make([]string, 12)
	var callers sync.WaitGroup
	for i := range ids {
		callers.Go(func() {
			result, _, _ := ask(t, wrapper, agent.Request{})
			ids[i] = result.Session
		})
	}
	callers.Wait()
	slices.Sort(ids)
	equal(t, "conversations of three turns", len(slices.Compact(ids)), 4)
}

type fakeBriefer struct {
	text string
	err  error
}

func (b fakeBriefer) Brief(context.Context, string, config.Context) (string, []string, error) {
	return b.text, nil, b.err
}

func TestBriefingGoesAheadOfThePromptOrIsNoted(t *testing.T) {
	cli := &fakeAsker{}
	_, _, _ = ask(t, briefing{briefer: fakeBriefer{text: "Notes"}, next: cli}, agent.Request{Prompt: "Hi"})
	_, said, err := ask(t, briefing{briefer: fakeBriefer{err: errors.New("no index")}, next: cli}, agent.Request{Prompt: "Hi"})
	equal(t, "prompts", []string{cli.got[0].Prompt, cli.got[1].Prompt}, []string{"Notes\n\nHi", "Hi"})
	equal(t, "only a note", []any{err, strings.Contains(said, "no index")}, []any{nil, true})
}

func TestProcessStartsItsTimeoutOnceItHasASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hangs := agent.AskerFunc(func(ctx context.Context, _ agent.Request, _ func(agent.Event)) (agent.Result, error) {
			<-ctx.Done()
			return agent.Result{Text: "so far"}, errors.New("stopped")
		})
		wrapper := process{slots: make(slots, 1), timeout: time.Minute, next: hangs}
		start := time.Now()
		go func() { _, _, _ = ask(t, wrapper, agent.Request{}) }()
		synctest.Wait()
		result, said, err := ask(t, wrapper, agent.Request{})

		equal(t, "time and text", []any{time.Since(start), result.Text}, []any{2 * time.Minute, "so far"})
		equal(t, "what is said", strings.Contains(said, "waiting") && strings.Contains(err.Error(), "timed out after 1m"), true)
	})
}

func newCall(t *testing.T, p *harness.Project, runner *proc.Runner) call {
	agents := registry.Open(registry.Options{Root: p.Root, Approvals: trust.NewStore(p.State, p.Root)})
	r := New(Options{Registry: agents, Runner: runner, State: newState(t), Root: p.Root, StateDir: p.State, Log: slog.Default()})
	t.Cleanup(agents.Close)
	t.Cleanup(r.Close)
	return call{Runner: r, called: &registry.Agent{}, job: &job.Job{ID: "run-1"}}
}

func TestWorkspaceMovesTheTurnAndReportsItsChanges(t *testing.T) {
	p := harness.New(t)
	p.WriteFile("a.txt", "one\n")
	p.Git("init")
	p.Git("add", ".")
	p.Git("commit", "-m", "Start")
	runner := proc.NewRunner()
	t.Cleanup(runner.Close)
	writes := agent.AskerFunc(func(_ context.Context, req agent.Request, _ func(agent.Event)) (agent.Result, error) {
		equal(t, "the environment redirects git", slices.Contains(req.Env, "GIT_DIR=elsewhere"), false)
		return agent.Result{}, errors.Join(os.WriteFile(filepath.Join(req.Dir, "b.txt"), nil, 0o600), rateLimit)
	})
	var tree *worktree.Tree
	wrapper := workspace{call: newCall(t, p, runner), agent: &registry.Agent{}, path: filepath.Join(worktree.Dir(p.State), "one"), tree: &tree, next: writes}
	result, _, err := ask(t, wrapper, agent.Request{Dir: p.Root, Env: []string{"GIT_DIR=elsewhere"}})
	if !errors.Is(err, rateLimit) || result.Worktree == nil {
		t.Fatalf("%+v, %v", result, err)
	}
	equal(t, "reported, kept, and not in the user's tree",
		[]bool{strings.Contains(result.Worktree.Summary, "b.txt"), result.MayHaveWritten, tree != nil, p.Exists("b.txt")},
		[]bool{true, true, true, false})
}

func TestTeamMergesWhatItsMembersAnswer(t *testing.T) {
	memberOf := func(name string, a agent.Asker) member {
		return func(prompt string) job.Spec {
			req := agent.Request{Prompt: prompt}
			return job.Spec{Agent: name, Work: func(ctx context.Context, j *job.Job) (agent.Result, error) { return a.Ask(ctx, req, j.Emit) }}
		}
	}
	judge := &fakeAsker{result: agent.Result{Text: "Merged.", Usage: tokens(4)}}
	wrapper := team{synthesizer: memberOf("judge", judge), members: []member{
		memberOf("good", &fakeAsker{result: agent.Result{Text: "Yes.", Usage: tokens(1)}}),
		memberOf("bad", &fakeAsker{result: agent.Result{Usage: tokens(2)}, err: rateLimit}),
	}}
	jobs := job.NewQueue(history.New(newState(t), "/project"), 1, slog.Default())
	defer jobs.Close()
	j, err := jobs.Start(job.Spec{Work: func(ctx context.Context, j *job.Job) (agent.Result, error) {
		wrapper.job = j
		return wrapper.Ask(ctx, agent.Request{Prompt: "Hi"}, j.Emit)
	}})
	if err != nil {
		t.Fatal(err)
	}
	run := j.Wait()
	equal(t, "the run", []any{run.Result, len(run.Members)}, []any{agent.Result{Text: "Merged.", Usage: tokens(7), AnsweredBy: "judge"}, 2})
	harness.Contains(t, judge.got[0].Prompt, "## good\n\nYes.", "## bad\n\n[failed] slow down")
}
