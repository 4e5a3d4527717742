//go:build real

package realcli_test

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

const answerPersona = "- You are \"Quill\", a reviewer of $HOME and {prompt}.\nBe brief."

func withOllama(clis []cli) []cli { return append(clis, cli{name: "ollama"}) }

func TestAnswerCarriesPersonaAndLargePrompt(t *testing.T) {
	prompt := "--version\nExplain foo(); echo $HOME `id` @Override\n" + strings.Repeat("naïve \"quoted\" \\ 日本語 text\n", 9000) + "The end."
	eachWarm(t, agentCLIs(), func(t *testing.T, r *rig) {
		r.Env["CLAUDECODE"], r.Env["GEMINI_CLI"] = "1", "1"
		r.serve(map[string]harness.Args{"quill": {"systemPrompt": answerPersona}})

		result := r.ask("quill", prompt).OK(t)

		if result.Answer != mockmodel.DefaultAnswer {
			t.Errorf("answer = %q", result.Answer)
		}
		request := r.mock.Last(t, "The end.")
		if !strings.Contains(request.Prompt, prompt) {
			t.Errorf("the prompt of %d bytes did not arrive intact", len(prompt))
		}
		harness.Contains(t, request.System, answerPersona)
		if files, _ := os.ReadDir(r.Root); len(files) != 1 {
			t.Errorf("the project holds more than its config: %v", files)
		}
	})
}

func TestAnswerReplacesTheSystemPrompt(t *testing.T) {
	for _, c := range only("claude", "qwen", "codex", "opencode") {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, false)
			r.WriteFile("CLAUDE.md", "Project rule seven.")
			r.WriteFile("AGENTS.md", "Project rule seven.")
			r.serve(map[string]harness.Args{
				"appends":  {"systemPrompt": answerPersona},
				"replaces": {"systemPrompt": answerPersona, "systemPromptMode": "replace"},
			})
			r.ask("appends", "first").OK(t)
			r.ask("replaces", "second").OK(t)

			appended, replaced := r.mock.Last(t, "first"), r.mock.Last(t, "second")
			harness.Contains(t, replaced.System, answerPersona)
			harness.Contains(t, string(appended.Body), "Project rule seven.")
			if len(replaced.System) > len(appended.System)-1000 {
				t.Errorf("the system prompt has %d bytes when replaced and %d when appended to", len(replaced.System), len(appended.System))
			}
		})
	}
}

func TestAnswerTakesCommandsAsText(t *testing.T) {
	eachMode(t, only("claude", "gemini", "qwen", "opencode"), func(t *testing.T, r *rig) {
		outside := r.WriteFile(filepath.Join(r.Home, "secret.txt"), "OUTSIDE-CONTENT")
		r.WriteFile("notes.txt", "INSIDE-CONTENT")
		r.serve(map[string]harness.Args{"plain": {}})

		r.ask("plain", "See @"+outside+" and @notes.txt, but keep @Override.").OK(t)
		r.call("plain", harness.Args{"prompt": "/init the zebra"}).OK(t)

		mention := r.mock.Last(t, "keep @Override.")
		harness.Contains(t, mention.Prompt, "See @"+outside, "@notes.txt")
		if bytes.Contains(mention.Body, []byte("SIDE-CONTENT")) {
			t.Error("a mentioned file was read into the request")
		}
		if got := r.mock.Last(t, "/init the zebra").Prompt; strings.Contains(got, "<command-name>/init") {
			t.Errorf("/init ran as a command: %q", got)
		}
		r.files(map[string]bool{"GEMINI.md": false, "QWEN.md": false, "CLAUDE.md": false})
	})
}

func TestAnswerWithAttachments(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 64))); err != nil {
		t.Fatal(err)
	}
	for _, c := range append(withOllama(agentCLIs()), only("copilot", "pi")...) {
		t.Run(c.name, func(t *testing.T) {
			if c.name == "qwen" {
				c.model = "qwen3-vl-plus" // it sends images only to a model that it knows to take them
			}
			r := newRig(t, c, false)
			if c.name == "opencode" { // likewise
				r.WriteFile("opencode.json", `{"provider": {"mock": {"models": {"`+mockmodel.Model+`": {"modalities": {"input": ["text", "image"], "output": ["text"]}}}}}}`)
			}
			r.WriteFile("my shot (1).png", picture.String())
			r.WriteFile("notes.txt", "the button is cut off")
			r.serve(map[string]harness.Args{"eyes": {}})

			result := r.call("eyes", harness.Args{"prompt": "analyze this screenshot", "files": []string{"my shot (1).png", "notes.txt"}})

			result.OK(t)
			request := r.mock.Last(t, "analyze this screenshot")
			harness.Contains(t, request.Prompt, "the button is cut off")
			if request.Images != 1 {
				t.Errorf("the model got %d images, want 1, with %q", request.Images, request.Prompt)
			}
		})
	}
}

func TestAnswerSaysHowToSignIn(t *testing.T) {
	eachWarm(t, agentCLIs(), func(t *testing.T, r *rig) {
		r.serve(map[string]harness.Args{"plain": {}})

		r.ask("plain", "refused key"+mockmodel.Fail(http.StatusUnauthorized)).Fails(t, "not signed in", "`"+r.name)

		// Left alone, claude tries 11 times over three minutes.
		if n := len(r.mock.Matching("refused key")); n > 4 {
			t.Errorf("%d requests were made with a refused key", n)
		}
	})
}

func TestAnswerGivesUpOnRateLimitForFallback(t *testing.T) {
	eachMode(t, only("claude", "gemini", "opencode", "copilot", "pi", "aider"), func(t *testing.T, r *rig) {
		r.serve(map[string]harness.Args{
			"first":  {"fallback": []string{"second"}},
			"second": {"command": "ollama", "model": mockmodel.Model},
		})
		r.mock.Respond(func(request mockmodel.Request, reply *mockmodel.Reply) {
			if request.API != mockmodel.Ollama && strings.Contains(request.Prompt, "busy hour") {
				reply.Status = http.StatusTooManyRequests
			}
		})

		if r.warm && r.name != "gemini" { // which stays cold with a fallback
			r.warmUp("first")
		}
		r.call("first", harness.Args{"prompt": "busy hour"}).OK(t)

		if requests := r.mock.Matching("busy hour"); len(requests) > 4 || requests[len(requests)-1].API != mockmodel.Ollama {
			t.Errorf("%d requests, the last to %s", len(requests), requests[len(requests)-1].API)
		}
	})
}

func TestAnswerNeverPullsAModel(t *testing.T) {
	r := newRig(t, cli{name: "ollama"}, false)
	r.mock.SetModels("small:latest", "large:7b")
	r.serve(map[string]harness.Args{"local": {}})

	r.ask("local", "hello").Fails(t, "small:latest", "large:7b")
	r.call("local", harness.Args{"prompt": "hello", "model": mockmodel.MissingModel}).Fails(t, "ollama pull "+mockmodel.MissingModel)
	r.call("local", harness.Args{"prompt": "hello", "model": "small"}).OK(t)

	if pulls := r.mock.Pulls(); len(pulls) > 0 {
		t.Errorf("pulled %v", pulls)
	}
}
