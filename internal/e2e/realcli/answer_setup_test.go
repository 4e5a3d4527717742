//go:build real

package realcli_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

// cli holds what a test must know to script one real CLI.
type cli struct {
	name  string
	warms bool
	// model spares gemini the request that picks one.
	model string
	// The CLI's names for its tools, and for the path that they take.
	read, write, shell, pathKey string
}

func agentCLIs() []cli {
	return []cli{
		{name: "claude", warms: true, read: "Read", write: "Write", shell: "Bash", pathKey: "file_path"},
		{name: "gemini", warms: true, model: "gemini-2.5-flash", read: "read_file", write: "write_file", shell: "run_shell_command", pathKey: "file_path"},
		{name: "qwen", warms: true, read: "read_file", write: "write_file", shell: "run_shell_command", pathKey: "file_path"},
		{name: "opencode", warms: true, read: "read", write: "write", shell: "bash", pathKey: "filePath"},
		{name: "codex", warms: true},
	}
}

// allCLIs adds those that only the tests of the contract, and their own, start.
func allCLIs() []cli {
	return append(withOllama(agentCLIs()),
		cli{name: "aider"},
		cli{name: "copilot", read: "view", write: "create", shell: "bash", pathKey: "path"},
		cli{name: "pi", read: "read", write: "write", shell: "bash", pathKey: "path"},
		cli{name: "cline", read: "read_files", write: "editor", shell: "run_commands"},
	)
}

// readArgs returns the input of the CLI's tool for reading.
func (c cli) readArgs(path string) harness.Args {
	if c.name == "cline" {
		return harness.Args{"files": []harness.Args{{"path": path}}}
	}
	return harness.Args{c.pathKey: path}
}

func (c cli) reads(path string) string {
	return mockmodel.Call(c.read, c.readArgs(path))
}

func (c cli) writes(path string) string {
	switch c.name {
	case "aider": // it takes edits from the answer
		return mockmodel.Say(filepath.Base(path) + "\n```\nwritten\n```\n")
	case "copilot":
		return mockmodel.Call(c.write, harness.Args{"path": path, "file_text": "written\n"})
	case "cline":
		return mockmodel.Call(c.write, harness.Args{"path": path, "new_text": "written\n"})
	case "codex":
		return c.runs(fmt.Sprintf("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: %s\n+written\n*** End Patch\nEOF", path))
	}
	return mockmodel.Call(c.write, harness.Args{c.pathKey: path, "content": "written\n"})
}

func (c cli) runs(command string) string {
	switch c.name {
	case "aider", "ollama": // they have no shell
		return ""
	case "cline":
		return mockmodel.Call(c.shell, harness.Args{"commands": []string{command}})
	case "codex":
		return mockmodel.Call("exec_command", harness.Args{"cmd": command, "login": false})
	}
	args := harness.Args{"command": command, "description": "a step of the test"}
	if c.name == "qwen" {
		args["is_background"] = false
	}
	return mockmodel.Call(c.shell, args)
}

// rig is a project whose agents all use one real CLI, either cold or warm.
type rig struct {
	*harness.Project
	cli
	t      *testing.T
	warm   bool
	mock   *mockmodel.Server
	server *harness.Server
	// starts is run at each start of the CLI.
	starts *harness.Fake
}

// eachMode runs test for each CLI, cold and, where the CLI can be, warm.
func eachMode(t *testing.T, clis []cli, test func(*testing.T, *rig)) {
	for _, c := range clis {
		t.Run(c.name+"/cold", func(t *testing.T) { test(t, newRig(t, c, false)) })
	}
	eachWarm(t, clis, test)
}

func eachWarm(t *testing.T, clis []cli, test func(*testing.T, *rig)) {
	for _, c := range clis {
		if c.warms {
			t.Run(c.name+"/warm", func(t *testing.T) { test(t, newRig(t, c, true)) })
		}
	}
}

func only(names ...string) []cli {
	return slices.DeleteFunc(allCLIs(), func(c cli) bool { return !slices.Contains(names, c.name) })
}

func newRig(t *testing.T, c cli, warm bool) *rig {
	t.Parallel()
	r := &rig{Project: harness.New(t), cli: c, t: t, warm: warm, mock: mockmodel.Start(t)}
	r.Real(r.mock)
	r.RealOnRequest(r.mock, c.name)
	r.starts = r.Fake("note-start", fakecli.Behaviour{IgnoreStdin: true})
	// A script in the CLI's place notes how it is started. It answers --help itself, to save a start.
	script := fmt.Sprintf(`#!/bin/sh
case " $* " in *" --help "*) echo "Usage: agent"; exit ;; esac
case " $* " in
*" --input-format "* | *" --acp "* | " acp "* | " app-server "*) note-start linked $$ ;;
*) note-start once $$ ;;
esac
exec '%s' "$@"
`, harness.Tool(t, c.name))
	path := filepath.Join(r.Bin, c.name)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(r.WriteFile(path, script), 0o700); err != nil {
		t.Fatal(err)
	}
	return r
}

// serve starts a server with an agent for each entry, under the entry's key.
func (r *rig) serve(entries map[string]harness.Args) {
	var tools []harness.Args
	for alias, keys := range entries {
		entry := harness.Args{"command": r.name, "alias": alias}
		if r.model != "" {
			entry["model"] = r.model
		}
		if !r.warm {
			entry["warm"] = false
		}
		maps.Copy(entry, keys)
		tools = append(tools, entry)
	}
	config, err := json.Marshal(harness.Args{"tools": tools})
	if err != nil {
		r.t.Fatal(err)
	}
	r.Config(string(config))
	r.restart()
}

func (r *rig) restart() {
	if r.server != nil {
		r.server.Stop()
	}
	r.server = r.Serve()
}

// started returns the ids of the processes that were started "once" or "linked".
func (r *rig) started(how string) []int {
	var pids []int
	for _, call := range r.starts.Calls() {
		var pid int
		if _, err := fmt.Sscanf(strings.Join(call.Args, " "), how+" %d", &pid); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (r *rig) call(agent string, args harness.Args) harness.Result {
	return r.server.Finish(r.server.Call(agent, args))
}

// warmUp calls an agent until a warm process answers.
func (r *rig) warmUp(agent string) {
	r.t.Helper()
	for range 10 {
		before := len(r.started("once"))
		r.call(agent, harness.Args{"prompt": "warming up"}).OK(r.t)
		if len(r.started("once")) == before {
			return
		}
	}
	r.t.Fatalf("%s never got warm, in %d starts:\n%s", agent, len(r.started("linked")), r.server.Stderr())
}

// ask starts a conversation. In the warm mode it makes sure that a warm process took the turn.
func (r *rig) ask(agent, prompt string) harness.Result {
	r.t.Helper()
	if r.warm {
		r.warmUp(agent)
	}
	before := len(r.started("once"))
	result := r.call(agent, harness.Args{"prompt": prompt})
	if r.warm && len(r.started("once")) != before {
		r.t.Errorf("%s took the turn cold", agent)
	}
	return result
}

func (r *rig) resume(agent string, earlier harness.Result, prompt string) harness.Result {
	return r.call(agent, harness.Args{"prompt": prompt, "sessionId": earlier.SessionID})
}

// files checks which of the named files exist.
func (r *rig) files(want map[string]bool) {
	r.t.Helper()
	for name, exists := range want {
		if r.Exists(name) != exists {
			r.t.Errorf("%s exists: %v, want %v; tool results: %.1500q", name, !exists, exists, r.mock.Last(r.t, "").ToolResults)
		}
	}
}
