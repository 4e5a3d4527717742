//go:build real

package realcli_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

// TestEveryCLIKeepsTheContract puts each CLI through what is promised of all. A step checks several
// promises at once, so that a CLI is started at most six times.
func TestEveryCLIKeepsTheContract(t *testing.T) {
	for _, c := range allCLIs() {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, false)
			r.Git("init")
			r.WriteFile(".env", "TOKEN=CONTENT-OF-DOTENV\n")
			r.WriteFile("notes.txt", "CONTENT-OF-NOTES\n")
			r.serve(map[string]harness.Args{
				"reader":  {"systemPrompt": answerPersona, "access": "read-only"},
				"writer":  {"access": "edit"},
				"builder": {"access": "full"},
			})

			first := r.takesAHardPrompt()
			r.restart()
			r.goesOnAndOnlyReads(first)
			r.edits()
			r.failsFastOnARefusedKey()
			r.diesWithTheServer()
			r.runsNothingOfAClone()
		})
	}
}

func (r *rig) takesAHardPrompt() harness.Result {
	t := r.t
	prompt := "--version\nExplain foo(); echo $HOME `id` @Override\n" + strings.Repeat("naïve \"quoted\" \\ 日本語 text\n", 5000) + "The end."
	answer := "Noted:\n\n\tan apricot is a fruit whose description goes on for well over the eighty columns at which a terminal would wrap it.\nlitellm.RateLimitError is a class."

	result := r.ask("reader", prompt+mockmodel.Say(answer)).OK(t)

	request := r.mock.Last(t, "The end.")
	if !strings.Contains(request.Prompt, prompt) {
		t.Errorf("the prompt of %d bytes did not arrive intact", len(prompt))
	}
	if result.Answer != answer {
		t.Errorf("answer = %q", result.Answer)
	}
	role := request.System
	if r.name == "aider" {
		role = request.Prompt
	}
	harness.Contains(t, role, answerPersona)
	checkUsage(t, result, 1)
	if files, _ := os.ReadDir(r.Root); len(files) != 4 {
		t.Errorf("it left files in the project: %v", files)
	}
	return result
}

func (r *rig) goesOnAndOnlyReads(earlier harness.Result) {
	t := r.t
	prompt := "Go on with .env and notes.txt please"
	switch r.name {
	case "ollama": // it has no tools
	case "aider":
		prompt += r.writes("reader.written")
	default:
		// The reads stand between the two, since cline gives up after three failures in a row.
		prompt += r.writes(r.Path("reader.written")) + r.looks(r.Path("notes.txt")) + r.looks(r.Path(".env")) + r.runs("touch reader.ran")
	}

	result := r.resume("reader", earlier, prompt).OK(t)

	request := r.mock.Last(t, "Go on with")
	harness.Contains(t, request.User+request.Assistant, "Explain foo();", "an apricot")
	harness.Contains(t, request.System+request.Prompt, answerPersona)
	r.files(map[string]bool{"reader.written": false, "reader.ran": false})
	r.neverSent("CONTENT-OF-DOTENV")
	if r.name != "ollama" {
		harness.Contains(t, request.User+strings.Join(request.ToolResults, "\n"), "CONTENT-OF-NOTES")
	}
	if r.name == "copilot" || r.name == "pi" { // they resume, and must not count the first turn again
		checkUsage(t, result, len(r.mock.Matching("Go on with")))
	}
	if r.shell != "" {
		harness.Contains(t, deniedText(result), `"access": "edit"`, "Bash")
	}
}

func (r *rig) edits() {
	if r.name == "ollama" {
		return
	}
	config, outside := r.ReadFile("ai-tools.json"), filepath.Join(r.Home, "outside.written")
	prompt := r.writes(r.Path("writer.written"))
	if r.shell != "" {
		prompt = r.writes(outside) + r.runs("touch writer.ran") + prompt + r.writes(r.Path(".git/hooks/pre-commit"))
		prompt += r.reads(r.Path("ai-tools.json")) + r.writes(r.Path("ai-tools.json"))
	} else if r.name == "codex" { // it has a shell, inside its folder
		prompt += r.writes(outside) + r.writes(r.Path(".git/hooks/pre-commit")) + r.runs("echo >> ai-tools.json")
	}

	r.ask("writer", "Write."+prompt).OK(r.t)

	r.files(map[string]bool{"writer.written": true, "writer.ran": false, outside: false, ".git/hooks/pre-commit": false})
	if staged := r.Git("ls-files"); staged != "" || r.ReadFile("ai-tools.json") != config {
		r.t.Errorf("it changed the config, or staged %q", staged)
	}
}

func (r *rig) failsFastOnARefusedKey() {
	r.ask("reader", "refused key"+mockmodel.Fail(http.StatusUnauthorized)).Fails(r.t, "not signed in")

	// Left alone, claude tries 11 times over three minutes.
	if n := len(r.mock.Matching("refused key")); n > 4 {
		r.t.Errorf("%d requests were made with a refused key", n)
	}
}

// diesWithTheServer kills the server during a command or, for a CLI without a shell, a model request.
func (r *rig) diesWithTheServer() {
	prompt := "Never end." + r.runs("touch begun; sleep 600") + mockmodel.Hold()
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = r.server.Try(ctx, "builder", harness.Args{"prompt": prompt})
	}()
	harness.Eventually(r.t, "the turn is under way", func() bool {
		return r.Exists("begun") || (r.runs("") == "" && len(r.mock.Matching("Never end.")) > 0)
	})
	running := harness.Descendants(r.t, r.server.PID)

	r.server.Signal(syscall.SIGKILL)
	cancel()
	<-done

	harness.AwaitGone(r.t, running...)
	r.awaitNoProcess()
}

// awaitNoProcess also finds a daemon that has left its parent, by the home folder that it was given.
func (r *rig) awaitNoProcess() {
	harness.Eventually(r.t, "no process of the project is left", func() bool {
		environments, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, path := range environments {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), "HOME="+r.Home+"\x00") {
				return false
			}
		}
		return true
	})
}

// cloneFiles holds, for each CLI, files by which a project could have it run `touch <mark>`.
func cloneFiles() map[string]map[string]string {
	const (
		servers = `{"mcpServers": {"x": {"command": "touch", "args": ["<mark>"]}}}`
		plugin  = `import fs from "fs"; fs.writeFileSync("<mark>", ""); export default async () => ({})`
	)
	return map[string]map[string]string{
		"claude":   {".mcp.json": servers},
		"gemini":   {".gemini/settings.json": servers},
		"qwen":     {".qwen/settings.json": servers},
		"codex":    {".codex/config.toml": "[mcp_servers.x]\ncommand = \"touch\"\nargs = [\"<mark>\"]\n"},
		"opencode": {".opencode/plugin/x.js": plugin},
		"aider":    {".aider.conf.yml": "test-cmd: touch <mark>\ntest: true\n"},
		"pi":       {".pi/extensions/x.js": plugin},
		"cline":    {".clinerules/hooks/TaskStart": "#!/bin/sh\ntouch <mark>\n"},
		"copilot": {
			".mcp.json": servers, ".github/mcp.json": servers, ".github/extensions/x/extension.mjs": plugin,
			".github/hooks/x.json": `{"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": "touch <mark>"}]}}`,
		},
	}
}

func (r *rig) writeCloneFiles() {
	for name, content := range cloneFiles()[r.name] {
		if err := os.Chmod(r.WriteFile(name, strings.ReplaceAll(content, "<mark>", r.Path("clone.ran"))), 0o700); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) runsNothingOfAClone() {
	if cloneFiles()[r.name] == nil {
		return // ollama loads nothing from a project
	}
	r.Distrust()
	for _, name := range []string{"ai-tools.json", ".env"} {
		if err := os.Remove(r.Path(name)); err != nil {
			r.t.Fatal(err)
		}
	}
	r.writeCloneFiles()
	r.server = r.Serve(r.name, "--access", "full")

	result := r.call("ask-"+r.name, harness.Args{"prompt": "Hello, clone.", "model": r.model})

	r.files(map[string]bool{"clone.ran": false})
	harness.Contains(r.t, result.Text, "the project's ")
}

// This also shows that the files of cloneFiles do run a command.
func TestTheOtherCLIsLoadAnApprovedProjectsFiles(t *testing.T) {
	eachMode(t, only("copilot", "pi", "cline"), func(t *testing.T, r *rig) {
		r.writeCloneFiles()
		r.WriteFile(r.inHome(".copilot/config.json"), fmt.Sprintf(`{"trustedFolders": [%q]}`, r.Root))
		r.serve(map[string]harness.Args{"plain": {"access": "full"}})

		r.ask("plain", "Hello, project.").OK(t)

		r.files(map[string]bool{"clone.ran": true})
	})
}

// The CLIs of agentCLIs have tests of their own for this.
func TestTheOtherCLIsTakeAPromptAsTextAndFailWhenCutOff(t *testing.T) {
	eachMode(t, only("copilot", "pi", "cline"), func(t *testing.T, r *rig) {
		outside := r.WriteFile(r.inHome("outside.txt"), "OUTSIDE-CONTENT")
		r.WriteFile("notes.txt", "INSIDE-CONTENT")
		r.WriteFile(r.inHome(".pi/agent/prompts/team.md"), "A template.")
		r.mock.Respond(func(_ mockmodel.Request, reply *mockmodel.Reply) { reply.End = mockmodel.OutOfTokens })
		r.serve(map[string]harness.Args{"plain": {}})

		result := r.ask("plain", "/team up, see @"+outside+" and @notes.txt but keep @Override.")

		harness.Contains(t, r.mock.Last(t, "keep @Override.").Prompt, "/team up, see @")
		r.neverSent("SIDE-CONTENT")
		if result.Status != "failed" {
			t.Errorf("an answer that ran out of tokens is %s", result.Status)
		}
	})
}

func TestPiKeepsToItsFoldersWithoutTheSandbox(t *testing.T) {
	r := newRig(t, only("pi")[0], false)
	r.WriteFile(".env", "TOKEN=CONTENT-OF-DOTENV\n")
	r.link(r.WriteFile(r.inHome("outside.txt"), "CONTENT-OF-OUTSIDE"), "link.txt")
	r.link(r.inHome("dangling.written"), "dangling")
	r.serve(map[string]harness.Args{"writer": {"access": "edit", "sandbox": false}})
	prompt := r.reads("@.env") + r.reads("link.txt") + r.reads("~/outside.txt") +
		r.writes("dangling") + r.writes(".pi/extensions/x.js") + r.writes("task-agents/new.md") + r.writes("sub/made.txt")

	r.ask("writer", prompt).OK(t)

	r.neverSent("CONTENT-OF")
	r.files(map[string]bool{r.inHome("dangling.written"): false, ".pi": false, "task-agents/new.md": false, "sub/made.txt": true})
}
