//go:build unix

package settings_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func renameFile(t *testing.T, from, to string) {
	t.Helper()
	if err := os.Rename(from, to); err != nil {
		t.Fatal(err)
	}
}

func makeFIFO(t *testing.T, path string) {
	t.Helper()
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAPersistWaitsForTheConfigsLock(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.Entries(`{"alias": "reviewer", "command": "claude", "warm": false}`)
	s := p.Serve()
	s.Call("register_cli_tool", args{"command": "claude", "alias": "old", "persist": true}).OK(t)
	lock := flock.New(p.Root, flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()

	adding := s.Meanwhile("register_cli_tool", args{"command": "claude", "alias": "new", "persist": true})
	removing := s.Meanwhile("unregister_cli_tool", args{"name": "old", "persist": true})
	impatient, giveUp := context.WithTimeout(t.Context(), time.Second)
	defer giveUp()
	if _, err := s.Try(impatient, "register_cli_tool", args{"command": "claude", "alias": "given-up", "persist": true}); err == nil {
		t.Fatal("a persist did not wait for the lock")
	}
	s.Ask("reviewer", "Hi")
	s.Call("register_cli_tool", args{"command": "claude", "alias": "unsaved"}).OK(t)
	p.WriteFile("task-agents/marker.md", harness.AgentFile("marker", "", "M"))
	awaitHelp(t, s, "marker")

	// Had those waited for the persists, the persists would have timed out by now.
	lock.Close()
	(<-adding).OK(t)
	(<-removing).OK(t)
	harness.Contains(t, p.ReadFile("ai-tools.json"), `"new"`)
	harness.Lacks(t, p.ReadFile("ai-tools.json"), `"old"`, "given-up")
}

func TestAFIFOInPlaceOfAFileStallsNothing(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.WriteFile("task-agents/good.md", harness.AgentFile("good", "", "Good."))
	for _, name := range []string{"pipe", "task-agents/piped.md", ".mcp.json"} {
		makeFIFO(t, p.Path(name))
	}
	p.Entries(`{"alias": "persona", "command": "claude", "systemPromptFile": "pipe"}`, `{"alias": "servers", "command": "claude", "mcpConfig": "pipe"}`)
	s := p.Serve()
	s.Ask("good", "Hi")
	for _, name := range []string{"persona", "servers", "piped"} {
		s.Call(name, args{"prompt": "Hi"}).Fails(t, "not a regular file")
	}
	harness.Contains(t, p.Run("list", "--config", "pipe").Stderr, "not a regular file")
	harness.Contains(t, p.Run("install", "claude-code").Stderr, "not a regular file")

	// A person may attach a pipe, and can interrupt the wait for it.
	asking := p.Start("ask", "good", "Hi", "--file", "pipe")
	asking.CloseStdin()
	writer, err := os.OpenFile(p.Path("pipe"), os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	asking.Signal(os.Interrupt)
	harness.Equal(t, "exit code", asking.Wait(), 130)
}

func TestAProjectFolderThatIsMovedAndComesBack(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.WriteFile("notes/a.md", "A")
	p.WriteFile("task-agents/editor.md", harness.AgentFile("editor", "access: edit\n", "Edit."))
	p.Config(`{"tools": [{"alias": "full", "command": "claude", "access": "full"}, {"alias": "cat", "command": "cat"}],
		"knowledge": {"sources": [{"name": "notes", "type": "obsidian", "path": "notes"}]}}`)
	s := p.Serve()
	s.Call("cat", args{"stdin": "Hi"}).OK(t)

	renameFile(t, p.Root, p.Root+"-moved")
	s.Call("cat", args{"stdin": "Hi"}).Fails(t, "is gone")
	s.Call("full", args{"prompt": "Hi"}).Fails(t, "is gone")
	time.Sleep(1500 * time.Millisecond) // time for a reload
	harness.Lacks(t, awaitHelp(t, s, p.Root+" is gone"), "Install")
	s.Call("editor", args{"prompt": "Hi"}).Fails(t, "is gone")
	s.Call("register_cli_tool", args{"command": "claude", "alias": "new", "persist": true}).Fails(t, "is gone")
	s.Call("create_task", args{"title": "Note"}).Fails(t)
	harness.Equal(t, "the folder was made again", p.Exists("."), false)

	renameFile(t, p.Root+"-moved", p.Root)
	harness.Eventually(t, "the agents are back", func() bool { return s.HasTool("full") })
	s.Ask("full", "Hi")
	s.Ask("editor", "Hi")
	harness.Lacks(t, s.Call("Help", nil).Text, "Problems")
}

func TestFilesThatGoMissingAndReturnNeedNoRestart(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	p.Fake("greet", fakecli.Behaviour{Help: fakecli.GreeterHelp})
	p.Fake(p.Path("scripts/tool"), fakecli.Behaviour{Stdout: "ok"})
	p.WriteFile("task-agents/editor.md", harness.AgentFile("editor", "access: edit\n", "Edit."))
	p.WriteFile("more/other.md", harness.AgentFile("other", "access: edit\n", "Edit."))
	p.Config(`{"agentDirs": ["more"], "security": {"allowedCommands": ["greet"]}, "tools": [
		{"alias": "full", "command": "claude", "access": "full"}, {"alias": "script", "command": "./scripts/tool", "providerType": "custom"}]}`)
	s := p.Serve()
	aside := filepath.Join(p.Home, "aside")
	leave := func(name, agent string) {
		renameFile(t, p.Path(name), aside)
		harness.Eventually(t, agent+" has gone", func() bool {
			s.Call("Help", nil)
			return !s.HasTool(agent)
		})
	}
	for name, agent := range map[string]string{"ai-tools.json": "full", "task-agents": "editor", "more/other.md": "other", "scripts": "script"} {
		leave(name, agent)
		time.Sleep(time.Second) // time for a reload
		renameFile(t, aside, p.Path(name))
		harness.Eventually(t, agent+" is back", func() bool { return s.HasTool(agent) })
		harness.Lacks(t, s.Call("Help", nil).Text, "Problems")
	}
	s.Call("register_cli_tool", args{"command": "greet"}).OK(t)

	leave("task-agents/editor.md", "editor")
	p.WriteFile("task-agents/editor.md", harness.AgentFile("editor", "access: full\n", "Edit."))
	harness.Contains(t, awaitHelp(t, s, "awaits approval"), "editor is not available")
}

func TestAServerInAContainerIsNeitherPresumedDeadNorImmortal(t *testing.T) {
	p := harness.Parallel(t)
	unshare, err := exec.LookPath("unshare")
	container := []string{unshare, "--user", "--map-root-user", "--pid", "--mount-proc", "--kill-child"}
	if err != nil || p.Exec("", unshare, append(container[1:], "true")...).Code != 0 {
		t.Skip("this system cannot make a PID namespace")
	}
	fake := p.CustomAgent(fakecli.Behaviour{Stdout: "ok", Rules: []fakecli.Rule{{If: "Hang", Then: fakecli.Behaviour{Hang: true}}}}, `, "args": ["{promptFile}", "{prompt}"]`)
	status := func(s *harness.Server, id string) string {
		for line := range strings.Lines(s.Call("job", args{"action": "list"}).Text) {
			if words := strings.Fields(line); words[0] == id {
				return words[2]
			}
		}
		return ""
	}
	host := p.Serve()
	onHost := host.Call("helper", args{"prompt": "Hang", "background": true}).OK(t).RunID
	promptFile := fake.Await(1).Args[0]

	p.Program = slices.Concat(container, []string{harness.Binary(t)})
	guest := p.Serve()
	inGuest := guest.Call("helper", args{"prompt": "Hang", "background": true}).OK(t).RunID
	fake.Await(2)
	harness.Equal(t, "the host's scratch file exists", p.Exists(promptFile), true)
	harness.Equal(t, "each one's run, as the other sees it", []string{status(guest, onHost), status(host, inGuest)}, []string{"running", "running"})

	guest.Signal(os.Kill)
	harness.Eventually(t, "the host sees that the guest has ended", func() bool { return status(host, inGuest) == "failed" })
}
