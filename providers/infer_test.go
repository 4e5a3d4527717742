package providers_test

import (
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

func TestInferTellsAgentsFromOrdinaryPrograms(t *testing.T) {
	const ordinary = "ordinary"
	for page, want := range map[string]string{
		"Usage: x [options] [prompt]\n\nOptions:\n  -p, --print  Answer and exit":                                  "--print {prompt}",
		"Usage: x [options]\n\nOptions:\n  --prompt <text>  What to do\n  --allow-all  Run non-interactively":      "--prompt {prompt}",
		"Usage: x [options]\n\nOptions:\n  --message <text>  What to do\n  --model=<name>  Which model":            "--model={model} --message {prompt}",
		"Usage: x [prompt]\n\nArguments:\n  prompt  What to do; read from stdin if omitted":                        "",
		"Usage: x <prompt>\n\nArguments:\n  prompt  What to do, or - for standard input":                           "-",
		"Usage: x <prompt>\n\nArguments:\n  prompt  What to do with the text on stdin":                             "{prompt}",
		"Usage: x [prompt]\n\nArguments:\n  prompt  What to do. It does not read stdin":                            "{prompt}",
		"Answers a prompt, which may also be piped in.\n\nUsage: x [prompt]":                                       "",
		"Usage: x [options]\n\nOptions:\n  --prompt <text>  What to do ('-' reads stdin)":                          "--prompt -",
		"Usage: x [options] [prompt]\n\nOptions:\n  --stdin  Read the prompt from stdin":                           "--stdin",
		"Usage: x [options] [prompt]\n\nOptions:\n  --key <file>  Its key, or - for stdin":                         "{prompt}",
		"Usage: x [options]\n\nOptions:\n  -m, --message <text>  Commit message":                                   ordinary,
		"Usage: x [options]\n\nOptions:\n  -p, --prompt=TEXT  Use this password prompt\n  --prompt-once  Ask once": ordinary,
	} {
		got := ordinary
		if inference, ok := providers.Infer(new(helpparse.Parse(page)), false); ok {
			got = strings.Join(inference.Args(), " ")
		}
		if got != want {
			t.Errorf("%s\ngot %q, want %q", page, got, want)
		}
	}
}
