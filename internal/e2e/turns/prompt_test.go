package turns_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestPersonaAndPromptReachEveryKindOfCLI(t *testing.T) {
	p := harness.Parallel(t)
	const persona = "You review Go code, tersely."
	fakes := map[string]*harness.Fake{}
	var entries []string
	for _, cli := range []string{"claude", "gemini", "qwen", "codex", "aider"} {
		fakes[cli] = p.Fake(cli, fakecli.Behaviour{Stdout: "Looks fine."})
		entries = append(entries, `{"command": "`+cli+`", "warm": false, "systemPrompt": "`+persona+`"}`)
	}
	fakes["mine"] = p.Fake("mine", fakecli.Behaviour{Stdout: "Looks fine."})
	p.Entries(append(entries, `{"command": "mine", "providerType": "custom", "systemPrompt": "`+persona+`"}`)...)
	s := p.Serve()

	prompts := []string{
		"- buy milk", "--version", "Explain foo();\necho $HOME `id`\n@Override stays",
		"--version " + strings.Repeat("größer ", 300<<10/9),
	}
	for cli, fake := range fakes {
		for _, prompt := range prompts {
			harness.Equal(t, cli+"'s plain-text answer", s.Ask("ask-"+cli, prompt).Answer, "Looks fine.")
			call := fake.Last()
			if !call.Contains(persona) || !call.Contains(prompt) {
				t.Errorf("%s did not get the persona and the prompt %.40q: %.200q", cli, prompt, call.Args)
			}
			if slices.Contains(call.Args, prompt) {
				t.Errorf("%s got the prompt %.40q as an argument", cli, prompt)
			}
		}
	}
}

func TestAiderNeverTakesAPromptForACommand(t *testing.T) {
	p := harness.Parallel(t)
	aider := p.Fake("aider", fakecli.Behaviour{Stdout: "Done."})
	s := p.Serve("aider")
	for _, prompt := range []string{"!ls", "/run ls"} {
		s.Ask("ask-aider", prompt)
		call := aider.Last()
		message := call.Files[call.Flag("--message-file")]
		if !strings.Contains(message, prompt) || strings.ContainsAny(message[:1], "!/") {
			t.Errorf("aider's message for %q is %q", prompt, message)
		}
	}
}

func TestResultHoldsTheAnswerInBothForms(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("claude", fakecli.Streaming("Forty-two."))
	result := p.Serve("claude").Ask("ask-claude", "How many?")
	harness.Equal(t, "text", result.Text, "Forty-two.\n\n[runId: "+result.RunID+", sessionId: "+result.SessionID+"]")
	harness.Equal(t, "status and answer", []string{result.Status, result.Answer}, []string{"done", "Forty-two."})
	harness.Contains(t, string(result.Usage), `"inputTokens":20`, `"outputTokens":10`)
}

func TestFailuresAreErrorsWithTheirCause(t *testing.T) {
	for name, c := range map[string]struct {
		behaviour fakecli.Behaviour
		want      string
	}{
		"error event, exit 0": {fakecli.Behaviour{Stdout: `{"type":"result","subtype":"success","is_error":true,"result":"the moon is full"}` + "\n"}, "the moon is full"},
		"nothing, exit 0":     {fakecli.Behaviour{}, "ask-claude failed"},
		"complaint on stdout": {fakecli.Behaviour{Stdout: "disk is full", Exit: 1}, "disk is full"},
		"complaint on stderr": {fakecli.Behaviour{Stderr: "no such profile", Exit: 3}, "no such profile"},
	} {
		t.Run(name, func(t *testing.T) {
			p := harness.Parallel(t)
			p.Fake("claude", c.behaviour)
			result := p.Serve("claude").Call("ask-claude", args{"prompt": "Hi"}).Fails(t, c.want)
			harness.Equal(t, "status", result.Status, "failed")
		})
	}
}

func TestGarbledOutputIsClean(t *testing.T) {
	p := harness.Parallel(t)
	p.CustomAgent(fakecli.Behaviour{Writes: [][]byte{[]byte("\x1b[32m10%\r\x1b[Kcaf\xc3"), []byte("\xa9\x1b[0m\n")}}, "")
	harness.Equal(t, "answer", p.Serve().Ask("helper", "Hi").Answer, "café")
}

func TestWrongArgumentsAreRefusedBeforeAnyProcess(t *testing.T) {
	p := harness.Parallel(t)
	fake := p.CustomAgent(fakecli.Behaviour{Echo: true}, "")
	s := p.Serve()
	s.Call("helper", args{"promt": "Hi"}).Fails(t, `unknown argument "promt"`, `did you mean "prompt"`)
	s.Call("helper", args{}).Fails(t, "prompt")
	s.Call("helper", args{"prompt": " \n"}).Fails(t, "empty")
	s.Call("helper", args{"prompt": "Hi", "background": "soon"}).Fails(t, `"background"`)
	s.Call("helper", args{"prompt": strings.Repeat("x", 4<<20+1)}).Fails(t, "4 MiB")
	harness.Equal(t, "runs", len(fake.Calls()), 0)
	harness.Equal(t, "answer with null for unused arguments", s.Call("helper", args{"prompt": "Hi", "sessionId": nil}).OK(t).Answer, "Hi")
}

func TestDefaultArgsAndExposedFlags(t *testing.T) {
	p := harness.Parallel(t)
	b := fakecli.Streaming("ok")
	b.Help = fakecli.ClaudeHelp
	claude := p.Fake("claude", b)
	p.Entries(
		`{"alias": "tuned", "command": "claude", "warm": false, "model": "small", "expose": ["effort"],
		  "defaultArgs": {"verbose": true, "output-format": "stream-json", "effort": "low", "maxTurns": 1000000}}`,
		`{"alias": "open", "command": "claude", "warm": false, "model": "small", "expose": ["model"]}`,
		`{"alias": "typo", "command": "claude", "defaultArgs": {"efort": "low", "effort": "extreme"}}`)
	s := p.Serve()

	effort := s.Properties("tuned")["effort"]
	harness.Equal(t, "choices", effort.Enum, []string{"low", "high"})
	harness.Contains(t, effort.Description, "Effort level")
	s.Call("tuned", args{"prompt": "Hi", "effort": "high"}).OK(t)
	call := claude.Last()
	harness.Equal(t, "values", []string{call.Flag("--effort"), call.Flag("--max-turns"), call.Flag("--model")}, []string{"high", "1000000", "small"})
	for _, flag := range []string{"--verbose", "--output-format", "--effort"} {
		harness.Equal(t, "copies of "+flag, strings.Count(strings.Join(call.Args, " "), flag), 1)
	}
	s.Call("tuned", args{"prompt": "Hi", "effort": "max"}).Fails(t, "effort", "low")
	s.Call("tuned", args{"prompt": "Hi", "model": "large"}).Fails(t, `unknown argument "model"`)
	s.Call("tuned", args{"prompt": "Hi", "permission-mode": "bypassPermissions"}).Fails(t, "unknown argument")

	s.Call("open", args{"prompt": "Hi", "model": "large"}).OK(t)
	harness.Equal(t, "chosen model", claude.Last().Flag("--model"), "large")
	s.Call("open", args{"prompt": "Hi", "model": "--dangerously-skip-permissions"})
	if slices.Contains(claude.Last().Args, "--dangerously-skip-permissions") {
		t.Error("a model's name became a flag")
	}
	harness.Contains(t, s.Call("Help", nil).Text, `--efort`, `did you mean "--effort"`, `"extreme"`, "does not list")
}

func TestEnvironmentAndFolder(t *testing.T) {
	p := harness.Parallel(t)
	claude := p.Fake("claude", fakecli.Streaming("ok"))
	p.Env["ANTHROPIC_API_KEY"], p.Env["TEAM"], p.Env["CLAUDECODE"], p.Env["AGENT_FACTORY_TOKEN"] = "sk-personal", "blue", "1", "for-http"
	p.WriteFile("service/main.go", "")
	p.Entries(`{"command": "claude", "cwd": "service", "env": {"ANTHROPIC_API_KEY": null, "GROUP": "team-${TEAM}"}}`)
	p.Serve().Ask("ask-claude", "Hi")

	call := claude.Last()
	harness.Equal(t, "folder", call.Dir, p.Path("service"))
	harness.Equal(t, "GROUP", call.Env["GROUP"], "team-blue")
	for _, name := range []string{"ANTHROPIC_API_KEY", "CLAUDECODE", "AGENT_FACTORY_TOKEN"} {
		if value, ok := call.Env[name]; ok {
			t.Errorf("the CLI inherited %s=%s", name, value)
		}
	}
}

func TestFilesComeOnlyFromTheAgentsFolders(t *testing.T) {
	p := harness.Parallel(t)
	outside := p.WriteFile(filepath.Join(p.Home, "private.txt"), "private")
	p.WriteFile("app/notes.txt", "\ufeffinside the project")
	p.WriteFile("docs/guide.txt", "in a resource folder")
	p.WriteFile("app/shot.png", "\x89PNG\r\n\x1a\n\x00\x00")
	p.WriteFile("app/blob.bin", "\x00\x01\x02")
	p.WriteFile("app/big.txt", strings.Repeat("x", 4<<20))
	if err := os.Symlink(outside, p.Path("app/link.txt")); err != nil {
		t.Fatal(err)
	}
	claude, plain := p.Fake("claude", fakecli.Streaming("ok")), p.Fake("fake", fakecli.Behaviour{Stdout: "ok"})
	p.Entries(`{"command": "claude", "warm": false, "cwd": "app", "resourceDirs": ["../docs"]}`, `{"command": "fake", "providerType": "custom"}`)
	s := p.Serve()

	s.Call("ask-claude", args{"prompt": "Read", "files": []string{"notes.txt", "../docs/guide.txt"}}).OK(t)
	harness.Contains(t, claude.Last().Stdin, "inside the project", "in a resource folder")
	for name, want := range map[string]string{
		outside: "resourceDirs", "link.txt": "resourceDirs", "../ai-tools.json": "resourceDirs", "gone.txt": "no such file",
		".": "not a regular file", "blob.bin": "neither text", "big.txt": "4 MiB",
	} {
		s.Call("ask-claude", args{"prompt": "Read", "files": []string{name}}).Fails(t, name, want)
	}
	harness.Equal(t, "claude's runs", len(claude.Calls()), 1)
	s.Call("ask-fake", args{"prompt": "Look", "files": []string{"app/shot.png"}}).Fails(t, "shot.png")
	harness.Equal(t, "runs of a CLI that takes no images", len(plain.Calls()), 0)
}

func TestAccidentalRootRefusesEditingFilesAndPersist(t *testing.T) {
	p := harness.Parallel(t)
	p.Env["HOME"] = p.Root
	p.Fake("claude", fakecli.Streaming("ok"))
	p.WriteFile("notes.txt", "notes")
	p.Entries(`{"alias": "reader", "command": "claude"}`, `{"alias": "editor", "command": "claude", "access": "edit"}`)

	s := p.Serve()
	s.Ask("reader", "Hi")
	s.Call("editor", args{"prompt": "Hi"}).Fails(t, "--dir")
	s.Call("reader", args{"prompt": "Hi", "files": []string{"notes.txt"}}).Fails(t, "--dir")
	s.Call("register_cli_tool", args{"command": "claude", "persist": true}).Fails(t, "--dir")
	for _, client := range []string{"claude-desktop", "cursor"} {
		refused := p.Run("install", client)
		harness.Equal(t, "exit code of install "+client, refused.Code, 1)
		harness.Contains(t, refused.Stderr, "--dir")
	}
	p.Run("install", "cursor", "--user").OK(t)

	p.Serve("--dir", p.Root).Call("editor", args{"prompt": "Hi", "files": []string{"notes.txt"}}).OK(t)
}
