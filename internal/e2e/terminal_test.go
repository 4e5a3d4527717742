package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestAskWaitsForASlowPipe(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Stdout: "ok"}, "")
	p.Exec("", "sh", "-c", `(sleep 5; echo FAIL) | "$0" ask helper explain`, harness.Binary(t)).OK(t)
	harness.Equal(t, "prompt", strings.TrimSpace(fake.Last().Stdin), "explain\n\nFAIL")
}

func TestAMistypedCommandIsNotServed(t *testing.T) {
	p := harness.Parallel(t)
	for line, meant := range map[string]string{
		"lsit": "list", "lsit --json": "list", "--dir . doctr": "doctor", "isntall cursor": "install", "aks helper Hi": "ask", "LIST": "list", "help": "--help",
	} {
		out := p.Run(strings.Fields(line)...)
		harness.Equal(t, line, out.Code, 2)
		harness.Contains(t, out.Stderr, fmt.Sprintf("did you mean %q", meant))
	}
	p.Fake("lisst", fakecli.Behaviour{Help: fakecli.GreeterHelp})
	for _, line := range []string{"aider", "rg", "docker", "serve lsit", "lisst"} {
		words := strings.Fields(line)
		harness.Contains(t, p.Serve(words...).Call("Help", nil).Text, "ask-"+words[len(words)-1])
	}
}

func TestEveryFailureUnderJSONIsJSON(t *testing.T) {
	p := harness.Parallel(t)
	p.CustomAgent(fakecli.Behaviour{Stderr: "out of ink", Exit: 7}, "")
	for _, c := range []struct {
		line string
		code int
		want string
	}{
		{"ask nobody hi", 1, "nobody"}, {"ask helper", 1, "empty"}, {"ask helper hi", 1, "out of ink"},
		{"ask helper hi --file absent", 1, "absent"}, {"ask helper hi --dry-run --model big", 1, "model"},
		{"ask helper hi --no-such-flag", 2, "--no-such-flag"}, {"ask helper hi --dir absent", 2, "absent"},
		{"runs run-unknown", 1, "no run"}, {"inspect absent", 1, "absent"}, {"kb find x", 1, "knowledge"},
	} {
		out := p.Run(strings.Fields(c.line + " --json")...)
		var result struct{ Status, Error string }
		out.Decode(t, &result)
		harness.Equal(t, c.line, []any{out.Code, result.Status}, []any{c.code, "failed"})
		harness.Contains(t, result.Error, c.want)
	}
}

func TestOnlyAPersonMayAttachAFileFromAnywhere(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Stdout: "ok"}, "")
	p.WriteFile("../pr.diff", "the diff")
	p.Run("ask", "helper", "Hi", "--file", "../pr.diff").OK(t)
	harness.Contains(t, fake.Last().Stdin, "the diff")
	p.Serve().Call("helper", args{"prompt": "Hi", "files": []string{"../pr.diff"}}).Fails(t, "agent's folders")

	p.Env["CLAUDE_PROJECT_DIR"] = p.Home // which is no project
	p.Run("ask", "helper", "Hi", "--file", "../pr.diff", "--config", "ai-tools.json").OK(t)
	delete(p.Env, "CLAUDE_PROJECT_DIR")

	p.Approve()
	p.UnderAgent("full")
	harness.Contains(t, p.Run("ask", "helper", "Hi", "--file", "../pr.diff").Stderr, "agent's folders")
	harness.Equal(t, "runs", len(fake.Calls()), 2)
}

func TestARefusedKnowledgeWriteNamesItsRealCause(t *testing.T) {
	p := harness.Parallel(t)
	p.WriteFile("notes/a.md", "A")
	const config = `{"knowledge": {"sources": [{"name": "notes", "type": "obsidian", "path": "notes"}]}}`
	p.Config(config)
	p.WriteFile(filepath.Join(p.Home, "ai-tools.json"), config)
	p.WriteFile(filepath.Join(p.Home, "notes/a.md"), "A")

	p.Env["CLAUDE_PROJECT_DIR"] = p.Home
	harness.Lacks(t, p.Serve().Call("create_task", args{"title": "New"}).Fails(t, "--dir").Text, "readOnly")
	delete(p.Env, "CLAUDE_PROJECT_DIR")

	p.Approve()
	p.UnderAgent("read-only")
	s := p.Serve()
	harness.Lacks(t, s.Call("create_task", args{"title": "New"}).Fails(t, `"access": "edit"`).Text, "readOnly")
	s.Call("update_task", args{"taskId": "notes:a.md", "append": "B"}).Fails(t, `"access": "edit"`)
}

func TestDoctorChecksTheClientsEntries(t *testing.T) {
	p := harness.Parallel(t)
	p.Run("install", "cursor").OK(t)
	p.Run("install", "cursor", "--user").OK(t)
	harness.Contains(t, p.Run("doctor").OK(t).Stdout, p.Path(".cursor/mcp.json"))

	gone := filepath.ToSlash(p.Path("gone/agent-factory-mcp"))
	p.WriteFile(".mcp.json", `{"mcpServers": {"agent-factory": {"command": "`+gone+`"}, "unrelated": {"command": "/no/such/server"}}}`)
	p.WriteFile(filepath.Join(p.Home, ".codex/config.toml"), "[mcp_servers.agents]\ncommand = \""+gone+"\"\n")
	p.WriteFile(".vscode/mcp.json", `{"servers": {"agent-factory": {"command": "sh", "args": ["serve", "--dir", "`+gone+`"]}}}`)
	out := p.Run("doctor")
	harness.Equal(t, "exit code", out.Code, 1)
	harness.Contains(t, out.Stdout, "FAIL  claude-code", gone, "`agent-factory-mcp install claude-code`", "FAIL  codex", "FAIL  vscode", "Problems to fix: 3.")
}

func TestADamagedStateStoreIsNamedWithItsFix(t *testing.T) {
	p := harness.Parallel(t)
	p.CustomAgent(fakecli.Behaviour{Flood: 200_000}, "")
	p.Run("ask", "helper", "Hi").OK(t)
	path := filepath.Join(p.State, "state.db")
	for _, size := range []int64{100_000, 5000, 50} {
		if err := os.Truncate(path, size); err != nil {
			t.Fatal(err)
		}
		out := p.Run("doctor")
		harness.Equal(t, "exit code", out.Code, 1)
		harness.Contains(t, out.Stdout, "damaged", "move "+path+" away")
		harness.Contains(t, p.Run("runs").Stderr, "move "+path+" away")
	}
}

func TestACodeFenceIsNamed(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("ok"))
	agent := harness.AgentFile("reviewer", "", "Review.")
	p.WriteFile("task-agents/plain.md", "```markdown\n"+agent+"\n```\n")
	p.WriteFile("task-agents/windows.md", "\ufeff\r\n~~~~\r\n"+strings.ReplaceAll(agent, "\n", "\r\n")+"\r\n~~~~\r\n")
	p.WriteFile("task-agents/chatty.md", "Here is your agent:\n\n```md\n"+agent+"\n```\nEnjoy!\n")
	p.WriteFile("task-agents/README.md", "Write one like this:\n```\n"+agent+"\n```\n")
	p.WriteFile("task-agents/snippet.md", "```sh\nls\n```\n")
	agents := p.List()
	harness.Equal(t, "agents", len(agents), 2)
	harness.Unavailable(t, agents, "plain", "plain.md:1", "code fence")
	harness.Unavailable(t, agents, "windows", "windows.md:2", "code fence")
	report := p.Run("doctor").Stdout
	harness.Contains(t, report, "chatty.md:3")
	harness.Lacks(t, report, "README", "snippet")

	for _, config := range []string{"```json\n{}\n```\n", "Sure:\n\n```\n{}\n```", "{}\n```"} {
		p.Config(config)
		harness.Contains(t, p.Run("doctor").Stdout, "the JSON is inside a code fence")
	}
	p.Config("{\"tools\": [{\"systemPrompt\": \"Answer so:\n```\nok\n```\"}]}")
	harness.Contains(t, p.Run("doctor").Stdout, "holds a line break")
}

func TestAProgramInsideTheProjectIsNamedByItsPath(t *testing.T) {
	p := harness.Parallel(t)
	pytest := p.Fake(p.Path(".venv/bin/pytest"), fakecli.Behaviour{Help: fakecli.GreeterHelp})
	p.Fake(p.Path("node_modules/.bin/prettier"), fakecli.Behaviour{Help: fakecli.GreeterHelp})
	p.Fake(p.Path("node_modules/.bin/gemini"), fakecli.Behaviour{})
	p.WriteFile("web/index.js", "")
	p.Entries(`{"command": "pytest"}`, `{"command": "prettier", "cwd": "web"}`, `{"command": "gemini"}`)
	agents := p.List()
	harness.Unavailable(t, agents, "ask-pytest", `"./.venv/bin/pytest"`)
	harness.Unavailable(t, agents, "ask-prettier", `"./node_modules/.bin/prettier"`)
	harness.Unavailable(t, agents, "ask-gemini", `"./node_modules/.bin/gemini"`)
	harness.Lacks(t, string(harness.JSON(t, agents)), "install")
	harness.Equal(t, "probes of what the project supplies", len(pytest.Log(fakecli.Probe)), 0)

	p.Entries(`{"command": "./.venv/bin/pytest"}`, `{"command": "./node_modules/.bin/prettier", "cwd": "web"}`)
	for _, agent := range p.List() {
		harness.Equal(t, agent.Name+" is available as advised", agent.Available, true)
	}
}
