//go:build unix

package changes_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// newEditor returns a checkout whose agent works in the user's own files.
func newEditor(t *testing.T, script string) checkout {
	t.Helper()
	c := newCheckout(t, script, "")
	c.Entries(`{"alias": "helper", "command": "agent", "providerType": "custom"}`)
	return c
}

// files lists the project's own files, with the mode and checksum of each.
func (c checkout) files() string {
	c.t.Helper()
	return c.sh(`find . -name .git -prune -o ! -type d -print | sort | while read -r f; do
		ls -ld "$f" | cut -c1-10; if [ -L "$f" ]; then echo "$f -> $(readlink "$f")"; else cksum "$f"; fi; done`)
}

func (c checkout) awaitFile(path string) {
	c.t.Helper()
	harness.Eventually(c.t, path+" is written", func() bool { return c.Exists(path) })
}

type listedChange struct{ RunID, Kind, State, Worktree string }

func (c checkout) changes() (listed []listedChange) {
	c.t.Helper()
	c.Run("changes", "--json").OK(c.t).Decode(c.t, &listed)
	return listed
}

func TestAnEditIsNamedAndCanBeUndone(t *testing.T) {
	for name, prepare := range map[string]string{"in a repository": "", "without one": "rm -rf .git"} {
		t.Run(name, func(t *testing.T) {
			c := newEditor(t, "echo uncommitted >> a.txt; echo draft > untracked.txt; chmod 600 untracked.txt\n"+prepare)
			before, everything := c.files(), c.everything()
			s := c.Serve()
			result := s.Ask("helper", "echo ruined > a.txt; rm untracked.txt; mkdir sub; echo new > sub/new.txt")
			harness.Equal(t, "changed", result.Changed, []string{"a.txt", "sub/new.txt", "untracked.txt"})
			harness.Contains(t, result.Text, "untracked.txt", "undo")
			harness.Contains(t, s.Call("changes", harness.Action("diff", result.RunID)).OK(t).Text, "-uncommitted", "+ruined", "-draft")
			after := c.files()

			undone := s.Call("changes", harness.Action("undo", result.RunID)).OK(t)
			harness.Equal(t, "the files", c.files(), before)
			harness.Equal(t, "the project, with its git folder", c.everything(), everything)
			s.Call("changes", harness.Action("undo", result.RunID)).Fails(t, "undone already", undone.RunID)

			c.Run("changes", "undo", undone.RunID).OK(t)
			harness.Equal(t, "the files once the undo is undone", c.files(), after)
		})
	}
}

func TestUndoKeepsLaterEditsOrChangesNothing(t *testing.T) {
	c := newEditor(t, "seq 1 20 > long.txt")
	result := c.Serve().Ask("helper", "{ echo first; seq 2 20; } > long.txt; echo agent > a.txt")
	c.sh("echo mine >> long.txt; echo mine > a.txt")
	before := c.files()
	refused := c.Run("changes", "undo", result.RunID)
	harness.Equal(t, "exit code", refused.Code, 1)
	harness.Contains(t, refused.Stderr, "nothing was changed", `"a.txt"`)
	harness.Equal(t, "the files", c.files(), before)

	c.sh("echo agent > a.txt")
	c.Run("changes", "undo", result.RunID).OK(t)
	harness.Equal(t, "long.txt", c.ReadFile("long.txt"), c.sh("seq 1 20")+"\nmine\n")
	harness.Equal(t, "a.txt", c.ReadFile("a.txt"), "a\n")
}

func TestAnInterruptedEditCanBeUndone(t *testing.T) {
	for _, ending := range []string{"cancel", "timeout", "crash"} {
		t.Run(ending, func(t *testing.T) {
			c := newEditor(t, "echo uncommitted >> a.txt")
			if ending == "timeout" {
				c.Entries(`{"alias": "helper", "command": "agent", "providerType": "custom", "timeout": "10s"}`)
			}
			before := c.files()
			s := c.Serve()
			started := s.Call("helper", args{"prompt": `rm a.txt; touch "$HOME/done"; sleep 600`, "background": true}).OK(t)
			c.awaitFile(c.Home + "/done")
			switch ending {
			case "cancel":
				s.Call("job", args{"action": "cancel", "runId": started.RunID})
				harness.Equal(t, "changed", s.Finish(started).Changed, []string{"a.txt"})
			case "timeout":
				harness.Equal(t, "changed", s.Finish(started).Fails(t, "timed out").Changed, []string{"a.txt"})
			case "crash":
				s.Signal(syscall.SIGKILL)
				s.Wait()
			}
			c.Run("changes", "undo", started.RunID).OK(t)
			harness.Equal(t, "the files", c.files(), before)
		})
	}
}

func TestOverlappingEditsSaySo(t *testing.T) {
	c := newEditor(t, "")
	s := c.Serve()
	first := s.Call("helper", args{"prompt": `echo 1 > one.txt; until [ -e "$HOME/go" ]; do sleep 0.05; done`, "background": true}).OK(t)
	c.awaitFile("one.txt")
	second := c.Serve().Ask("helper", "echo 2 > two.txt")
	c.WriteFile(c.Home+"/go", "")
	harness.Contains(t, strings.Join(second.Notes, "\n"), "overlapped", first.RunID)
	harness.Contains(t, strings.Join(s.Finish(first).Notes, "\n"), "overlapped", second.RunID)
	harness.Lacks(t, s.Ask("helper", "echo 3 > three.txt").Text, "overlapped")
}

func TestAFileTooLargeToKeepIsNamed(t *testing.T) {
	c := newEditor(t, "")
	if err := os.Truncate(c.WriteFile("huge.bin", ""), 1<<30); err != nil {
		t.Fatal(err)
	}
	result := c.Serve().Ask("helper", "rm huge.bin a.txt")
	harness.Contains(t, result.Text, `cannot bring back "huge.bin"`, "MiB")
	harness.Contains(t, c.Run("changes", "undo", result.RunID).OK(t).Stdout, `"huge.bin" could not be brought back`)
	harness.Equal(t, "a.txt", c.ReadFile("a.txt"), "a\n")
	harness.Equal(t, "huge.bin exists", c.Exists("huge.bin"), false)
}

func TestAProgramsWriteCanBeUndone(t *testing.T) {
	c := newEditor(t, "echo uncommitted >> a.txt")
	c.Entries(`{"alias": "git-log", "command": "git log"}`)
	s := c.Serve()
	result := s.Call("git-log", args{"flags": args{"output": "a.txt"}}).OK(t)
	harness.Equal(t, "changed", result.Changed, []string{"a.txt"})
	s.Call("changes", harness.Action("undo", result.RunID)).OK(t)
	harness.Equal(t, "a.txt", c.ReadFile("a.txt"), "a\nuncommitted\n")
}

func TestChangesIsOfferedOnlyIfSomethingMayWrite(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("Hello."))
	s := p.Serve("claude")
	s.Ask("ask-claude", "hi")
	harness.Equal(t, "changes is offered", s.HasTool("changes"), false)
	harness.Equal(t, "there are checkpoints", p.Exists(p.State+"/checkpoints"), false)
}
