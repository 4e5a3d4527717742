package e2e_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestHelpSnapshot(t *testing.T) {
	p := harness.Parallel(t)
	var pages strings.Builder
	var walk func(command ...string)
	walk = func(command ...string) {
		page := p.Run(append(command, "--help")...).OK(t).Stdout
		if len(command) > 0 {
			// The global flags are the same on every page.
			before, rest, _ := strings.Cut(page, "Flags:\n")
			_, after, _ := strings.Cut(rest, "Print the version.\n")
			page = before + after
		}
		pages.WriteString(page + "\n")
		_, listing, _ := strings.Cut(page, "Commands:\n")
		for line := range strings.Lines(listing) {
			if words := strings.Fields(line); len(words) > len(command) && strings.HasPrefix(line, "  ") && line[2] != ' ' {
				walk(words[: len(command)+1 : len(command)+1]...)
			}
		}
	}
	walk()
	golden(t, "help.txt", pages.String())
}

func TestExitCodes(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Stderr: "out of ink", Exit: 7, Rules: []fakecli.Rule{{If: "Hang", Then: fakecli.Behaviour{Hang: true}}}}, "")
	harness.Contains(t, p.Run("--version").OK(t).Stdout, "agent-factory-mcp ")
	for _, c := range []struct {
		line string
		code int
		want string
	}{
		{"--no-such-flag", 2, "--help"}, {"list --access everything", 2, "read-only"}, {"list --dir absent", 2, "absent"},
		{"ask helper Hi", 1, "out of ink"}, {"ask hepler Hi", 1, `did you mean "helper"`}, {"ask helper", 1, "empty"},
		{"inspect absent", 1, "absent"}, {"runs run-unknown", 1, "no run"}, {"--http nowhere", 1, "HOST:PORT"},
	} {
		out := p.Run(strings.Fields(c.line)...)
		harness.Equal(t, c.line, out.Code, c.code)
		harness.Contains(t, out.Stderr, c.want)
	}

	asking := p.Start("ask", "helper", "Hang")
	asking.CloseStdin()
	call := fake.Await(2)
	asking.Signal(os.Interrupt)
	harness.Equal(t, "exit code on Ctrl-C", asking.Wait(), 130)
	harness.Equal(t, "the CLI runs", harness.Alive(call.PID), false)
}

func TestAsk(t *testing.T) {
	p := harness.Parallel(t)
	qwen := p.Fake("qwen", fakecli.Streaming("Fine."))
	p.WriteFile("notes.txt", "attached text")
	p.Config(`{}`)
	out := p.RunInput("the diff", "ask", "qwen", "Review", "this", "--model", "big", "--file", "notes.txt").OK(t)
	harness.Equal(t, "stdout", out.Stdout, "Fine.\n")
	harness.Contains(t, out.Stderr, "sessionId")
	harness.Contains(t, qwen.Last().Stdin, "Review this\n\nthe diff", "attached text")
	harness.Equal(t, "model", qwen.Last().Contains("big"), true)

	var result struct{ Status, Answer string }
	p.RunInput("Piped", "ask", "qwen", "--json", "--session", "latest").OK(t).Decode(t, &result)
	harness.Equal(t, "result", result.Status+" "+result.Answer, "done Fine.")
	harness.Equal(t, "warm starts", len(qwen.Log(fakecli.Warm)), 0)
}

func TestDryRunShowsThePlanWithoutSecrets(t *testing.T) {
	p := harness.Parallel(t)
	qwen := p.Fake("qwen", fakecli.Streaming("ok"))
	p.Env["FROM_SHELL"] = "shell-value-1"
	p.Entries(`{"alias": "helper", "command": "qwen", "systemPrompt": "Be brief.", "env": {"A": "${FROM_SHELL}", "B": "written-value-2"},
		"defaultArgs": {"openai-api-key": "flag-value-3"}, "mcpConfig": {"db": {"command": "db", "env": {"DSN": "server\"value-4"}}}}`)
	for _, format := range []string{"--json=false", "--json"} {
		out := p.Run("ask", "helper", "--dry-run", format, "--", "--version").OK(t).Stdout
		harness.Contains(t, out, qwen.Path, "Be brief.", "--version", "--openai-api-key", "***")
		harness.Lacks(t, out, "value-1", "value-2", "value-3", "value-4")
	}
	harness.Equal(t, "runs", len(qwen.Calls()), 0)
}

func TestRunsShowsThisProjectsHistory(t *testing.T) {
	p := harness.Parallel(t)
	const key = "sk-0123456789"
	p.Fake("claude", fakecli.Streaming("The key is "+key))
	p.Fake("fake", fakecli.Behaviour{Stderr: "bad key " + key, Exit: 1})
	p.Entries(`{"alias": "good", "command": "claude", "env": {"API_KEY": "`+key+`"}}`,
		`{"alias": "bad", "command": "fake", "providerType": "custom", "env": {"API_KEY": "`+key+`"}}`)
	harness.Contains(t, p.Run("runs").OK(t).Stdout, "No runs")
	s := p.Serve()
	id := s.Ask("good", "First question").RunID
	s.Call("ask_agents", args{"agents": []string{"good", "bad"}, "prompt": "Second question"}).OK(t)
	s.Stop()

	harness.Contains(t, p.Run("runs").OK(t).Stdout, id, "done", "failed", "20 in, 10 out", "First question")
	harness.Contains(t, p.Run("runs", id).OK(t).Stdout, "First question", "The key is ***")
	var totals []struct {
		Agent        string
		Runs, Failed int
		Usage        struct{ InputTokens int }
	}
	p.Run("runs", "--totals", "--json").OK(t).Decode(t, &totals)
	harness.Equal(t, "totals", string(harness.JSON(t, totals)),
		`[{"Agent":"bad","Runs":1,"Failed":1,"Usage":{"InputTokens":0}},{"Agent":"good","Runs":2,"Failed":0,"Usage":{"InputTokens":40}}]`)
	harness.Contains(t, p.Run("runs", "--totals").OK(t).Stdout, "40 in, 20 out")
	harness.Lacks(t, p.ReadFile(filepath.Join(p.State, "state.db")), key)

	p.WriteFile("other/x", "")
	harness.Equal(t, "another project's runs", p.Run("runs", "--json", "--dir", "other").OK(t).Stdout, "[]\n")
	p.Run("runs", "--clear").OK(t)
	harness.Lacks(t, p.ReadFile(filepath.Join(p.State, "state.db")), "First question")
}

func TestInspect(t *testing.T) {
	p := harness.Parallel(t)
	var page struct {
		Description string
		Flags       []json.RawMessage
		Subcommands []struct{ Name, Description string }
	}
	p.RunInput(fakecli.ShipHelp, "inspect", "anything", "--stdin", "--json").OK(t).Decode(t, &page)
	harness.Equal(t, "page", []any{page.Description, len(page.Flags), page.Subcommands[0].Name}, []any{"Ships files.", 8, "quote"})
	harness.Contains(t, string(page.Flags[1]), `"names"`, `"takesValue": true`, `"air"`, `"default"`, `"repeatable"`)
	harness.Contains(t, p.Run("inspect", "git", "commit").OK(t).Stdout, "-m, --message", "ordinary program")
	harness.Contains(t, p.RunInput(strings.Repeat("x", 1<<20+1), "inspect", "big", "--stdin").Stderr, "big", "1 MiB")
}

func TestInitWithNoCLIInstalled(t *testing.T) {
	p := harness.Parallel(t)
	said := p.Run("init").OK(t).Stdout
	harness.Contains(t, said, "Found no agent CLI")
	harness.Lacks(t, said, "ask implement")
	harness.Contains(t, p.ReadFile("task-agents/reviewer.md"), "command: claude")
}

func TestInitGuessesTheCheck(t *testing.T) {
	for want, files := range map[string]map[string]string{
		`"go test ./..."`: {"go.mod": "module example.com/m\n"},
		`"pnpm test"`:     {"package.json": "\ufeff{\r\n\"scripts\": {\"test\" : \"eslint .\"}}", "pnpm-lock.yaml": ""},
		`"make test"`:     {"package.json": `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`, "Makefile": "all:\ntest: all\n"},
		`"retries": 2`:    {},
	} {
		t.Run(want, func(t *testing.T) {
			p := harness.Parallel(t)
			p.Distrust()
			p.Fake("claude", fakecli.Streaming("Hello."))
			for name, content := range files {
				p.WriteFile(name, content)
			}
			p.Run("init").OK(t)
			harness.Contains(t, p.ReadFile("ai-tools.json"), want, `"reviewer": "reviewer"`)
			harness.Equal(t, "the problems of implement", harness.Named(t, p.List(), "implement").Problems, []string{})
		})
	}
}

func TestInitWritesAWorkingProjectAndNeverOverwrites(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("aider", fakecli.Behaviour{})
	qwen := p.Fake("qwen", fakecli.Streaming("Looks fine."))
	p.Run("init").OK(t)
	var config struct {
		Schema string `json:"$schema"`
	}
	if err := json.Unmarshal([]byte(p.ReadFile("ai-tools.json")), &config); err != nil {
		t.Fatal(err)
	}
	harness.Contains(t, p.ReadFile(config.Schema), `"systemPrompt"`)
	harness.Equal(t, "agents", len(p.List()), 4)
	p.Run("ask", "reviewer", "Hi").OK(t)
	harness.Equal(t, "the starter persona arrives", qwen.Last().Contains("code reviewer"), true)

	p.Config(`{}`)
	p.WriteFile("task-agents/reviewer.md", "mine")
	harness.Contains(t, p.Run("init").OK(t).Stdout, "Kept")
	harness.Equal(t, "files", []string{p.ReadFile("ai-tools.json"), p.ReadFile("task-agents/reviewer.md")}, []string{"{}", "mine"})
}

func TestInstallWritesAnEntryThatStartsTheServer(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("qwen", fakecli.Streaming("ok"))
	harness.Contains(t, p.Run("install", "cursor", "--print").OK(t).Stdout, "agent-factory")
	harness.Equal(t, "--print wrote", p.Exists(".cursor"), false)
	p.Run("install", "cursor", "qwen", "--user", "--access", "edit").OK(t)
	harness.Contains(t, p.Run("install", "cursor", "qwen", "--user", "--access", "edit").OK(t).Stdout, "nothing changed")
	harness.Contains(t, p.Run("install", "curser").Stderr, "cursor")

	var config struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	if err := json.Unmarshal([]byte(p.ReadFile(filepath.Join(p.Home, ".cursor", "mcp.json"))), &config); err != nil {
		t.Fatal(err)
	}
	entry := config.MCPServers["agent-factory"]
	for i, arg := range entry.Args {
		entry.Args[i] = strings.ReplaceAll(arg, "${workspaceFolder}", p.Root)
	}
	p.Program = []string{entry.Command}
	harness.Contains(t, p.Serve(entry.Args...).Tool("ask-qwen").Description, "Can edit files")
}

func TestDoctor(t *testing.T) {
	p := harness.Parallel(t)
	b := fakecli.Streaming("ok")
	b.Version, b.Help = "9.8.7", fakecli.ClaudeHelp
	claude := p.Fake("claude", b)
	p.Fake("qwen", fakecli.Behaviour{Stderr: "401 invalid API key", Exit: 1})
	p.Entries(`{"command": "claude"}`, `{"command": "qwen", "fallback": "ask-claude"}`)
	report := p.Run("doctor").OK(t).Stdout
	harness.Contains(t, report, claude.Path, "9.8.7", "does not list", "state.db", "Nothing is broken")
	harness.Lacks(t, report, "\x1b[")
	harness.Equal(t, "runs without --live", len(claude.Calls()), 0)

	live := p.Run("doctor", "--live")
	harness.Contains(t, live.Stdout, "ask-claude: answered", "FAIL  ask-qwen failed")
	missing := p.Run("doctor", "gemini")
	harness.Contains(t, missing.Stdout, "FAIL  ask-gemini", "npm")
	harness.Equal(t, "exit codes", []int{live.Code, missing.Code}, []int{1, 1})
}
