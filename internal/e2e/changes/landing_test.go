//go:build unix

package changes_test

import (
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestApplyMergesAndCanBeUndone(t *testing.T) {
	c := newCheckout(t, "seq 1 20 > long.txt; git add .; git commit -qm long; echo staged > s.txt; git add s.txt", `, "apply": true, "verify": "true"`)
	s := c.Serve()
	result := s.Ask("helper", "{ echo first; seq 2 20; } > long.txt; echo new > new.txt; rm a.txt")
	c.sh("{ seq 1 2; echo nearby; seq 4 20; } > long.txt")
	before, index := c.files(), c.sh("cksum .git/index")

	applied := s.Call("changes", harness.Action("apply", result.RunID)).OK(t)
	harness.Contains(t, applied.Text, "has moved since the checks ran")
	harness.Equal(t, "long.txt", c.sh("head -4 long.txt"), "first\n2\nnearby\n4")
	harness.Equal(t, "the files", c.sh("ls *.txt"), "long.txt\nnew.txt\ns.txt")
	harness.Equal(t, "the index", c.sh("cksum .git/index"), index)

	s.Call("changes", harness.Action("undo", result.RunID)).OK(t)
	harness.Equal(t, "the files after the undo", c.files(), before)
}

func TestAConflictAppliesNothing(t *testing.T) {
	c := newCheckout(t, "", `, "apply": true`)
	s := c.Serve()
	result := s.Ask("helper", "echo agent > a.txt; echo new > new.txt")
	c.sh("echo mine > a.txt")
	before := c.everything()
	s.Call("changes", harness.Action("apply", result.RunID)).Fails(t, "nothing was changed", `"a.txt"`)
	harness.Equal(t, "the project", c.everything(), before)
}

func TestACallerNeedsLeaveToApply(t *testing.T) {
	c := newCheckout(t, "", "")
	result := c.Serve().Ask("helper", "echo agent > a.txt")
	c.Serve().Call("changes", harness.Action("apply", result.RunID)).Fails(t, `"apply": true`, "changes apply "+result.RunID)
	answering := func(action string) *harness.Server {
		return c.ServeWith(harness.Options{Elicit: func(question *mcp.ElicitParams) *mcp.ElicitResult {
			harness.Contains(t, question.Message, "a.txt")
			return &mcp.ElicitResult{Action: action}
		}})
	}
	answering("decline").Call("changes", harness.Action("apply", result.RunID)).Fails(t, "did not allow")
	harness.Equal(t, "a.txt", c.ReadFile("a.txt"), "a\n")
	harness.Lacks(t, answering("accept").Call("changes", harness.Action("apply", result.RunID)).OK(t).Text, "has moved")
	harness.Equal(t, "a.txt", c.ReadFile("a.txt"), "agent\n")
}

func TestOnlyAPersonAppliesAChangeToSettings(t *testing.T) {
	c := newCheckout(t, "", `, "apply": true`)
	s := c.Serve()
	var result harness.Result
	for _, file := range []string{"ai-tools.json", "ai-tools.local.json", "task-agents/new.md", ".claude/settings.json", ".mcp.json"} {
		result = s.Ask("helper", `mkdir -p task-agents .claude; echo '{}' > `+file)
		s.Call("changes", harness.Action("apply", result.RunID)).Fails(t, file, "a caller cannot apply it")
	}
	c.Run("changes", "apply", result.RunID).OK(t)
	harness.Equal(t, ".mcp.json", c.ReadFile(".mcp.json"), "{}\n")
}

func TestABranchHoldsOnlyTheAgentsWork(t *testing.T) {
	c := newCheckout(t, "echo uncommitted > mine.txt", "")
	s := c.Serve()
	result := s.Ask("helper", "echo agent > a.txt")
	c.sh("echo later > later.txt; git add later.txt; git commit -qm later")
	status := c.sh("git status --short --branch")

	s.Call("changes", args{"action": "branch", "runId": result.RunID, "branch": "topic"}).OK(t)
	harness.Equal(t, "the branch's own files", c.sh("git diff --name-only HEAD topic"), "a.txt")
	harness.Equal(t, "its parent", c.sh("git rev-parse topic^"), c.sh("git rev-parse HEAD"))
	harness.Equal(t, "status", c.sh("git status --short --branch"), status)
	c.sh("git fsck --strict")
	for _, name := range []string{"topic", "main", "--force", "two words"} {
		s.Call("changes", args{"action": "branch", "runId": result.RunID, "branch": name}).Fails(t, name)
	}
}

func TestAWorktreeIsFoundUntilItIsDiscarded(t *testing.T) {
	c := newCheckout(t, "", "")
	result := c.Serve().Ask("helper", "echo agent > a.txt")
	path := changesOf(t, result).Path
	c.Run("runs", "--clear").OK(t)
	harness.Equal(t, "changes", c.changes(), []listedChange{{result.RunID, "worktree", "waiting", path}})
	harness.Contains(t, c.Run("doctor").Stdout, result.RunID)

	c.Run("changes", "discard", result.RunID).OK(t)
	harness.Equal(t, "changes", c.changes(), []listedChange{})
	harness.Equal(t, "the worktree exists", c.Exists(path), false)
}

func TestOthersEnterARunsWorktree(t *testing.T) {
	c := newCheckout(t, "", "")
	c.Entries(`{"alias": "helper", "command": "agent", "providerType": "custom", "isolation": "worktree", "verify": "true", "apply": true}`,
		`{"alias": "reader", "command": "agent", "providerType": "custom", "access": "read-only"}`,
		`{"alias": "show", "command": "cat", "access": "read-only"}`, `{"alias": "touch", "command": "touch"}`)
	s := c.Serve()
	id := s.Ask("helper", "echo agent > a.txt").RunID
	read := s.Call("reader", args{"prompt": "echo meddled > a.txt || true; cat a.txt", "worktree": id}).OK(t)
	harness.Contains(t, read.Answer, "agent")
	harness.Equal(t, "what a program sees", strings.TrimSpace(s.Call("show", args{"args": []string{"a.txt"}, "worktree": id}).OK(t).Answer), "agent")
	s.Call("reader", args{"prompt": "true", "worktree": "run-unknown"}).Fails(t, "worktree", "run-unknown")

	// What was not checked does not land under the name of the run that was.
	touched := s.Call("touch", args{"args": []string{"later.txt"}, "worktree": id}).OK(t)
	harness.Contains(t, s.Call("changes", harness.Action("apply", id)).OK(t).Text, "worktree has changed since")
	harness.Equal(t, "later.txt exists", c.Exists("later.txt"), false)
	c.Run("changes", "apply", touched.RunID).OK(t)
	harness.Equal(t, "later.txt exists", c.Exists("later.txt"), true)
}

func TestAVisitorCannotMakeALaterFailurePass(t *testing.T) {
	for name, call := range map[string]args{"visitor": {"prompt": "true"}, "touch": {"args": []string{"later.txt"}}} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, "", "")
			c.scripted("coder", "echo right > a.txt; echo Done", "echo wrong > a.txt; echo Done")
			c.scripted("visitor", "echo Seen")
			c.Entries(isolated("coder", `, "verify": {"run": ["grep -q right a.txt"], "retries": 0}`),
				isolated("visitor", `, "apply": true`), `{"alias": "touch", "command": "touch"}`)
			s := c.Serve()
			passed := s.Ask("coder", "Make it right")
			s.Finish(s.Call("coder", args{"prompt": "Go on", "sessionId": passed.SessionID})).Fails(t, "failed")
			call["worktree"] = passed.RunID
			visit := s.Finish(s.Call(name, call)).OK(t)
			s.Call("changes", harness.Action("apply", visit.RunID)).Fails(t, "did not end as done")
		})
	}
}
