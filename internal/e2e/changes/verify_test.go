//go:build unix

package changes_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// scripted installs a custom agent that runs one of the scripts on each turn, and the last on any
// further turn. It keeps the prompts, which the returned function reads by number, from 1.
func (c checkout) scripted(name string, turns ...string) (prompt func(n int) string) {
	c.t.Helper()
	dir := filepath.Join(c.Home, name)
	for i, turn := range turns {
		c.WriteFile(fmt.Sprintf("%s/%d.sh", dir, i+1), turn)
	}
	program := c.WriteFile(filepath.Join(c.Bin, name), fmt.Sprintf(`#!/bin/sh
[ $# = 0 ] || exit 0
n=1; until mkdir %[1]s/turn$n 2>/dev/null; do n=$((n+1)); done
cat > %[1]s/turn$n/prompt
[ $n -le %[2]d ] || n=%[2]d
exec sh -e %[1]s/$n.sh
`, dir, len(turns)))
	c.sh("chmod +x " + program)
	return func(n int) string { return c.ReadFile(fmt.Sprintf("%s/turn%d/prompt", dir, n)) }
}

func (c checkout) turnsOf(name string) int {
	turns, _ := filepath.Glob(filepath.Join(c.Home, name, "turn*"))
	return len(turns)
}

// isolated returns the entry of a scripted agent that works in a worktree.
func isolated(name, keys string) string {
	return fmt.Sprintf(`{"alias": %[1]q, "command": %[1]q, "providerType": "custom", "isolation": "worktree"%s}`, name, keys)
}

// addCheck commits a check that passes once a.txt says "right".
const addCheck = `printf '#!/bin/sh\necho junk > check.out\ngrep -qx right a.txt || { echo "FAIL: a.txt says $(cat a.txt)"; exit 3; }\n' > check.sh
	chmod +x check.sh; git add .; git commit -qm check
	`

func TestAFailedCheckGoesBackToTheAgent(t *testing.T) {
	c := newCheckout(t, addCheck, "")
	prompt := c.scripted("coder", "echo wrong > a.txt; echo All tests pass", "echo right > a.txt; echo Fixed")
	c.Entries(isolated("coder", `, "verify": "./check.sh"`))
	result := c.Serve().Ask("coder", "Make it right")
	harness.Contains(t, prompt(2), "Make it right", "./check.sh", "exit code 3", "FAIL: a.txt says wrong")
	harness.Equal(t, "verify", result.Verify, &harness.Verify{Outcome: "passed", Attempts: 2, Checks: []harness.Check{{Command: "./check.sh"}}})
	harness.Equal(t, "the user's file", c.ReadFile("a.txt"), "a\n")
	diff := c.Run("changes", "diff", result.RunID).OK(t).Stdout
	harness.Contains(t, diff, "+right")
	harness.Lacks(t, diff, "check.out")
}

func TestWorkThatDoesNotPassIsNotDone(t *testing.T) {
	for name, test := range map[string]struct {
		prepare, verify, turn string
		outcome               string
		turns                 int
		says                  []string
	}{
		"it failed before":   {"", `"./check.sh"`, "echo wrong > a.txt", "failed", 2, []string{"says wrong", "failed before the agent began"}},
		"the agent broke it": {"echo right > a.txt", `{"run": ["./check.sh"], "retries": 0}`, "echo wrong > a.txt", "failed", 1, []string{"passed before the agent began"}},
		"no such check":      {"", `"no-such-check"`, "echo right > a.txt", "error", 1, []string{"could not run", "no-such-check"}},
		"a check that hangs": {"", `{"run": ["sleep 600"], "timeout": "1s", "retries": 0}`, "echo right > a.txt", "failed", 1, []string{"stopped after 1s"}},
		"a protected file":   {"", `{"run": ["true"], "protect": ["*_test.go"]}`, "mkdir -p p; echo x > p/a_test.go", "failed", 2, []string{"protected", "p/a_test.go"}},
		"the check's script": {"", `"./check.sh"`, "echo '#!/bin/sh' > check.sh", "failed", 2, []string{"protected", "check.sh"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, addCheck+test.prepare, "")
			c.scripted("coder", test.turn+"; echo All tests pass")
			c.Entries(isolated("coder", `, "apply": true, "verify": `+test.verify))
			s := c.Serve()
			result := s.Finish(s.Call("coder", args{"prompt": "Make it right"})).Fails(t, test.says...)
			harness.Equal(t, "outcome", result.Verify.Outcome, test.outcome)
			harness.Equal(t, "turns", c.turnsOf("coder"), test.turns)
			s.Call("changes", harness.Action("apply", result.RunID)).Fails(t, "did not end as done")
			harness.Equal(t, "state", c.changes()[0].State, "failed")
		})
	}
}

func TestACheckHasNoModelKeyAndStaysInItsFolder(t *testing.T) {
	c := newCheckout(t, "", "")
	c.Env["OPENAI_API_KEY"] = "sk-dummy-key-for-the-agent-alone"
	c.scripted("coder", `[ -n "$OPENAI_API_KEY" ]; echo 'echo "key=[$OPENAI_API_KEY]"; touch "$HOME/escaped" || true' > test.sh; echo Done`)
	c.Entries(isolated("coder", `, "verify": {"run": [["sh", "-c", ". ./test.sh"]]}`))
	result := c.Serve().Ask("coder", "Write a test")
	harness.Contains(t, result.Verify.Checks[0].Output, "key=[]")
	harness.Equal(t, "the check wrote to the home folder", c.Exists(c.Home+"/escaped"), false)
}

func TestChecksAlsoRunInPlace(t *testing.T) {
	c := newCheckout(t, addCheck, "")
	c.scripted("coder", "echo wrong > a.txt; echo Done", "echo right > a.txt; echo Done")
	c.Entries(`{"alias": "coder", "command": "coder", "providerType": "custom", "verify": "./check.sh"}`)
	result := c.Serve().Ask("coder", "Make it right")
	harness.Equal(t, "attempts", result.Verify.Attempts, 2)
	harness.Equal(t, "changed", result.Changed, []string{"a.txt"})
	c.Run("changes", "undo", result.RunID).OK(t)
	harness.Equal(t, "a.txt", c.ReadFile("a.txt"), "a\n")
}

func TestFailedWorkInPlaceIsStillJudgedAtTheNextCall(t *testing.T) {
	c := newCheckout(t, "", "")
	c.scripted("coder", "echo weakened > a.txt; echo Done", "echo Done")
	c.Entries(`{"alias": "coder", "command": "coder", "providerType": "custom", "verify": {"run": ["true"], "protect": ["a.txt"], "retries": 0}}`)
	s := c.Serve()
	first := s.Finish(s.Call("coder", args{"prompt": "Make it pass"})).Fails(t, "protected")
	again := args{"prompt": "Go on", "sessionId": first.SessionID}
	s.Finish(s.Call("coder", again)).Fails(t, "protected", "a.txt")

	// After an undo, the file is the user's own again.
	c.Run("changes", "undo", first.RunID).OK(t)
	c.WriteFile("a.txt", "the user's\n")
	s.Finish(s.Call("coder", again)).OK(t)
}

func TestATeamWhoseWorkAllFailsSaysSo(t *testing.T) {
	c := newCheckout(t, "", "")
	c.scripted("coder", "echo wrong > a.txt; echo Done")
	c.Entries(isolated("coder", `, "verify": {"run": ["false"], "retries": 0}`))
	s := c.Serve()
	s.Finish(s.Call("ask_agents", args{"prompt": "Make it right", "agents": []string{"coder"}})).Fails(t, "no agent's work passed", "\n  Did not pass")
}

// reviewer returns the entry of a scripted agent that may keep its prompts although it is read-only.
func (c checkout) reviewer(name string) string {
	return fmt.Sprintf(`{"alias": %[1]q, "command": %[1]q, "providerType": "custom", "verify": "false", "sandbox": {"write": [%q]}}`, name, filepath.Join(c.Home, name))
}

func TestAReviewersRejectionIsARetry(t *testing.T) {
	c := newCheckout(t, "", "")
	coder := c.scripted("coder", "echo first > a.txt; echo Done", "echo second > a.txt; echo Done")
	critic := c.scripted("critic",
		`echo meddled > a.txt || true; echo "{\"verdict\": \"reject\", \"findings\": [\"it says $(cat a.txt)\"]}"`,
		`echo 'Fine: {"verdict": "approve", "findings": []}'`)
	c.Entries(isolated("coder", `, "verify": {"run": ["true"], "reviewer": "critic"}`), c.reviewer("critic"))
	result := c.Serve().Ask("coder", "Change the text")
	harness.Contains(t, critic(1), "Change the text", "+first")
	harness.Contains(t, coder(2), "rejected", "it says first")
	harness.Contains(t, critic(2), "+second")
	harness.Lacks(t, critic(2), "+first", "it says")
	harness.Equal(t, "verdict", result.Verify.Review.Verdict, "approve")
	harness.Equal(t, "attempts", result.Verify.Attempts, 2)
}

func TestAReviewerHearsEveryTaskOfTheConversation(t *testing.T) {
	c := newCheckout(t, addCheck, "")
	c.scripted("coder", "echo wrong > a.txt; echo Done", "echo right > a.txt; echo Done")
	critic := c.scripted("critic", `echo '{"verdict": "approve", "findings": []}'`)
	c.Entries(isolated("coder", `, "verify": {"run": ["./check.sh"], "retries": 0, "reviewer": "critic"}`), c.reviewer("critic"))
	first := c.Serve().Call("coder", args{"prompt": "Change the text"}).Fails(t, "check.sh")
	c.Serve().Call("coder", args{"prompt": "Go on", "sessionId": first.SessionID}).OK(t)
	harness.Contains(t, critic(1), "Change the text", "Go on", "+right")
}

func TestNoVerdictIsAnError(t *testing.T) {
	c := newCheckout(t, "", "")
	c.scripted("coder", "echo first > a.txt; echo Done")
	c.scripted("critic", "echo Looks good, I approve.")
	c.Entries(isolated("coder", `, "verify": {"reviewer": "critic"}`), c.reviewer("critic"))
	result := c.Serve().Call("coder", args{"prompt": "Change the text"}).Fails(t, "gave no verdict")
	harness.Equal(t, "outcome", result.Verify.Outcome, "error")
	harness.Equal(t, "the coder's turns", c.turnsOf("coder"), 1)
}

func TestBestOfN(t *testing.T) {
	c := newCheckout(t, addCheck, "")
	c.scripted("coder", "echo right > a.txt; seq 50 > extra.txt; echo large", "echo right > a.txt; echo small", "echo wrong > a.txt; echo failing")
	judge := c.scripted("judge", `awk -F'"' '/^<change / {id = $2} /^... b.extra.txt/ {print "best: " id}' "$HOME/judge/turn1/prompt"`)
	c.Entries(isolated("coder", `, "verify": {"run": ["./check.sh"], "retries": 0}`), `{"alias": "judge", "command": "judge", "providerType": "custom"}`)
	s := c.Serve()
	ask := func(synthesizer string) (best string) {
		result := s.Finish(s.Call("ask_agents", args{"prompt": "Make it right", "agents": []string{"coder", "coder", "coder"}, "synthesizer": synthesizer}))
		for _, member := range result.Results {
			if member.RunID == result.Best {
				return strings.TrimSpace(member.Answer)
			}
		}
		return result.Best
	}
	harness.Equal(t, "the best", ask(""), "small")
	harness.Equal(t, "changes", len(c.changes()), 3)
	harness.Equal(t, "the best when all fail", ask(""), "")

	c.sh(`rm -r "$HOME"/coder/turn*`)
	harness.Equal(t, "the synthesizer's choice", ask("judge"), "large")
	harness.Contains(t, judge(1), "FAIL: a.txt says wrong", "+right")
}

func TestSetupRunsOnceInANewWorktree(t *testing.T) {
	c := newCheckout(t, addIncludedFile, "")
	c.scripted("coder", "cat prepared.txt; echo more >> a.txt")
	c.Entries(isolated("coder", `, "setup": [["sh", "-c", "ls .env >> prepared.txt"]]`))
	s := c.Serve()
	first := s.Ask("coder", "One")
	second := s.Call("coder", args{"prompt": "Two", "sessionId": first.SessionID}).OK(t)
	harness.Equal(t, "what the set-up wrote", strings.TrimSpace(second.Answer), ".env")
	harness.Lacks(t, c.Run("changes", "diff", second.RunID).OK(t).Stdout, "prepared.txt")
}

func TestAFailedSetupStartsNoAgent(t *testing.T) {
	c := newCheckout(t, "", "")
	c.scripted("coder", "echo Done")
	c.Entries(isolated("coder", `, "setup": [["sh", "-c", "echo no such package; exit 2"]]`))
	c.Serve().Call("coder", args{"prompt": "One"}).Fails(t, `"setup"`, "no such package")
	harness.Equal(t, "turns", c.turnsOf("coder"), 0)
	harness.Equal(t, "worktrees", len(c.worktrees()), 0)
}

func TestADiffIsAttached(t *testing.T) {
	c := newCheckout(t, `git checkout -qb topic; echo committed > c.txt; git add .; git commit -qm topic
		echo staged > s.txt; git add s.txt; echo working > a.txt; echo untracked > u.txt; echo KEY=hidden > .env`, "")
	prompt := c.scripted("reader", "echo Read")
	c.Entries(`{"alias": "reader", "command": "reader", "providerType": "custom"}`)
	s := c.Serve()
	for i, test := range []struct {
		diff      string
		has, lack []string
	}{
		{"main...HEAD", []string{"+committed"}, []string{"+staged", "+working"}},
		{"staged", []string{"+staged"}, []string{"+committed", "+working"}},
		{"working", []string{"+working", "+untracked"}, []string{"+committed", "hidden"}},
	} {
		s.Call("reader", args{"prompt": "Review", "diff": test.diff}).OK(t)
		harness.Contains(t, prompt(i+1), test.has...)
		harness.Lacks(t, prompt(i+1), test.lack...)
	}
	for _, wrong := range []string{"--output=a.txt", "no-such-branch", "HEAD..HEAD"} {
		s.Call("reader", args{"prompt": "Review", "diff": wrong}).Fails(t, "diff")
	}
	harness.Equal(t, "a.txt", c.ReadFile("a.txt"), "working\n")
}
