package turns_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

func newOllama(t *testing.T, keys string) (*harness.Project, *mockmodel.Server) {
	p, mock := harness.Parallel(t), mockmodel.Start(t)
	p.Fake("ollama", fakecli.Behaviour{Help: "Usage:\n  ollama [command]\n\nAvailable Commands:\n  run   Run a model\n  list  List models\n"})
	p.Env["OLLAMA_HOST"] = strings.TrimPrefix(mock.URL, "http://")
	p.Entries(`{"command": "ollama"` + keys + `}`)
	return p, mock
}

func TestOllamaGetsThePromptWholeOrFails(t *testing.T) {
	p, mock := newOllama(t, `, "systemPrompt": "Be brief.", "args": ["--keepalive", "30m", "--think=false"]`)
	mock.SetModels("nomic-embed-text:latest", "small:latest")
	s := p.Serve()
	prompt := "See " + p.WriteFile(p.Home+"/memo.wav", "private") + ` and print("a\n", "out.jpg")` + strings.Repeat(" word", 8000) + " photo.jpg"
	result := s.Ask("ask-ollama", prompt)
	harness.Equal(t, "answer", result.Answer, mockmodel.DefaultAnswer)

	type options struct {
		Context int `json:"num_ctx"`
	}
	type request struct {
		Model, System, Prompt string
		KeepAlive             string `json:"keep_alive"`
		Think, Truncate       *bool
		Images                []string
		Options               options
	}
	var got request
	if err := json.Unmarshal(mock.Last(t, "photo.jpg").Body, &got); err != nil {
		t.Fatal(err)
	}
	harness.Equal(t, "the request", got, request{"small:latest", "Be brief.", prompt, "30m", new(false), new(false), nil, options{32768}})

	mock.Respond(func(_ mockmodel.Request, reply *mockmodel.Reply) { reply.End = mockmodel.OutOfTokens })
	s.Call("ask-ollama", args{"prompt": "More."}).Fails(t, "cut off", mockmodel.DefaultAnswer)
	mock.SetModels("nomic-embed-text:latest")
	s.Call("ask-ollama", args{"prompt": "More."}).Fails(t, "no model installed that can answer")
	mock.Close()
	s.Call("ask-ollama", args{"prompt": "More."}).Fails(t, "ollama serve")
}

func TestAnAgentCLIsSubcommandsArePrograms(t *testing.T) {
	p, _ := newOllama(t, `, "subcommands": ["run", "list"]`)
	s := p.Serve()
	s.Call("ollama-run", args{"args": []string{"small", "Hi"}}).OK(t)
	s.Call("ollama-list", args{}).OK(t)
}
