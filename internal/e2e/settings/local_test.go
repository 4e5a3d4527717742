package settings_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

func TestALocalFileOverridesByAlias(t *testing.T) {
	p := harness.Parallel(t)
	p.Distrust()
	qwen := p.Fake("qwen", fakecli.Streaming("From qwen."))
	p.Entries(`{"alias": "Code Review", "command": "codex", "model": "big", "systemPrompt": "You review."}`)
	p.WriteFile("task-agents/docs.md", "---\nname: docs\ncommand: gemini\n---\nYou document.\n")
	s := p.Serve()
	p.WriteFile(harness.LocalFile, "\ufeff// mine\r\n"+`{"Tools": [{"alias": " code review", "Command": "qwen", "model": null}, {"alias": "docs", "command": "qwen"},
		{"alias": "own", "command": "qwen"}, {"alias": "dosc", "model": "small"},]}`)
	harness.Eventually(t, "the local file is loaded", func() bool { return s.HasTool("own") })

	s.Ask("code_review", "Hi")
	harness.Equal(t, "the shared persona arrives", qwen.Last().Contains("You review."), true)
	harness.Equal(t, "model", qwen.Last().Flag("--model"), "")
	s.Ask("docs", "Hi")
	harness.Equal(t, "the agent file's persona arrives", qwen.Last().Contains("You document."), true)
	harness.Unavailable(t, p.List(), "dosc", harness.LocalFile+":3", `did you mean "docs"`)
	harness.Contains(t, p.Run("list").Stdout, "ai-tools.json + "+harness.LocalFile, "docs.md + "+harness.LocalFile)

	p.WriteFile(harness.LocalFile, "{\"tools\": [\n"+`{"alias": "docs", "command": "qwen", "acess": "read-only"}]}`)
	harness.Unavailable(t, p.List(), "docs", harness.LocalFile+":2", `"acess"`)
	p.WriteFile(harness.LocalFile, `{"tools": [`)
	harness.Unavailable(t, p.List(), "docs", harness.LocalFile)
}

func TestALocalFileNeedsApproval(t *testing.T) {
	p := harness.Parallel(t)
	p.Distrust()
	p.Fake("qwen", fakecli.Streaming("Hello."))
	tool := p.Fake("tool", fakecli.Behaviour{Help: "Usage: tool [options]\n\n  --all  Everything\n"})
	p.Config(`{"limits": {"daily": {"tokens": 1}}, "tools": [{"alias": "review", "command": "qwen"}]}`)
	p.Approve()
	p.WriteFile(harness.LocalFile, `{"limits": {"concurrency": 99, "daily": null}, "tools": [{"alias": "review", "command": "tool"}, {"alias": "other", "command": "tool"}]}`)
	for _, flags := range [][]string{nil, {"--config", "ai-tools.json"}} {
		agents := p.List(flags...)
		harness.Unavailable(t, agents, "review", "awaits approval")
		harness.Unavailable(t, agents, "other", "awaits approval")
		harness.Contains(t, p.Run(append([]string{"list"}, flags...)...).Stderr, `"limits" awaits approval`, `"daily"`)
	}
	harness.Equal(t, "starts of the program", len(tool.Log(fakecli.Probe, fakecli.Run)), 0)
	harness.Contains(t, p.Run("trust", "--yes").OK(t).Stdout, harness.LocalFile)
	harness.Equal(t, "it is available", harness.Named(t, p.List(), "review").Available, true)
}

func TestLocalToolsThatAreNoListStopEveryEntry(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("helper", fakecli.Behaviour{Stdout: "Yes."})
	p.Entries(`{"alias": "entry", "command": "helper", "providerType": "custom"}`)
	p.WriteFile("task-agents/filed.md", "---\ncommand: helper\nproviderType: custom\n---\nBe brief.\n")
	p.WriteFile(harness.LocalFile, `{"tools": {"alias": "filed", "enabled": false}}`)
	for _, name := range []string{"filed", "entry"} {
		harness.Contains(t, p.Run("ask", "--trust", name, "Hi").Stderr, name+" is not available", "must be a list")
	}
}

func TestInitIgnoresTheLocalFileOnce(t *testing.T) {
	p := harness.Parallel(t)
	p.WriteFile(".gitignore", "build\r\ndist")
	p.Run("init").OK(t)
	p.Run("init").OK(t)
	harness.Equal(t, ".gitignore", p.ReadFile(".gitignore"), "build\r\ndist\r\n"+harness.LocalFile+"\r\n")
}

func TestCommandsFindTheProjectAbove(t *testing.T) {
	p := harness.Parallel(t)
	qwen := p.Fake("qwen", fakecli.Streaming("Hello."))
	p.Entries(`{"alias": "review", "command": "qwen"}`)
	root := p.Root
	p.WriteFile("src/deep/a.txt", "attached text")
	p.WriteFile("vendor/other/.git/HEAD", "")
	p.Root = p.Path("src/deep")
	harness.Equal(t, "outside a repository, the project is found", strings.Contains(p.Run("list").Stdout, "review"), false)

	p.WriteFile(root+"/.git/HEAD", "")
	p.Run("ask", "review", "--file", "a.txt", "First").OK(t)
	harness.Equal(t, "folder", qwen.Last().Dir, root)
	harness.Equal(t, "the file arrives", qwen.Last().Contains("attached text"), true)
	harness.Contains(t, p.Run("runs").OK(t).Stdout, "First")
	harness.Equal(t, "the server has its agents", p.Serve().HasTool("review"), true)

	p.Run("ask", "qwen", "Second").OK(t)
	harness.Equal(t, "the folder of a CLI that is named", qwen.Last().Dir, p.Root)
	harness.Contains(t, p.Run("runs").OK(t).Stdout, "Second")
	harness.Lacks(t, p.Run("list", "--dir", ".").Stdout, "review")
	p.Root = root + "/vendor/other"
	harness.Lacks(t, p.Run("list").Stdout, "review")
}

func TestAPortableEntryHasNoPath(t *testing.T) {
	p := harness.Parallel(t)
	for client, file := range map[string]string{
		"claude-code": ".mcp.json", "gemini": ".gemini/settings.json", "qwen": ".qwen/settings.json", "codex": ".codex/config.toml",
		"vscode": ".vscode/mcp.json", "cursor": ".cursor/mcp.json",
	} {
		p.Run("install", client).OK(t)
		harness.Contains(t, p.Run("install", client, "--portable").OK(t).Stdout, "from PATH")
		want := `["serve"]`
		if client == "vscode" || client == "cursor" {
			want = `["serve","--dir","${workspaceFolder}"]`
		}
		written := strings.Join(strings.Fields(p.ReadFile(file)), "")
		harness.Contains(t, written, `"agent-factory-mcp"`, want)
		harness.Lacks(t, written, "/")
	}
	harness.Contains(t, p.Run("install", "qwen", "--portable", "--print", "--agents", "team").OK(t).Stdout, `"./team"`)
	harness.Contains(t, p.Run("install", "qwen", "--portable", "--agents", p.Home).Stderr, "outside the project")
	harness.Contains(t, p.Run("install", "claude-desktop", "--portable").Stderr, "a project's settings")

	p.CustomAgent(fakecli.Behaviour{}, "")
	harness.Equal(t, "with the variable unexpanded, the project is served", p.Serve("--dir", "${workspaceFolder}").HasTool("helper"), true)
}

func TestInstallNamesWhatKeepsAClientFromLoadingIt(t *testing.T) {
	for says, test := range map[string]struct{ client, file, content string }{
		"add agent-factory to mcp.allowed":       {"gemini", "~/.gemini/settings.json", `{"mcp": {"allowed": ["other"]}}`},
		"remove agent-factory from mcp.excluded": {"qwen", ".qwen/settings.json", `{"mcp": {"excluded": ["agent-*"]}}`},
		"add agent-factory to allowedMcpServers": {"claude-code", "~/.claude/settings.json", `{"allowedMcpServers": [{"serverName": "other"}]}`},
		"from disabledMcpjsonServers":            {"claude-code", ".claude/settings.local.json", `{"disabledMcpjsonServers": ["agent-factory"]}`},
		"remove enabled = false":                 {"codex", ".codex/config.toml", "[mcp_servers.agent-factory]\nenabled = false\n"},
	} {
		t.Run(says, func(t *testing.T) {
			p := harness.Parallel(t)
			harness.Lacks(t, p.Run("install", test.client).OK(t).Stdout, "will not load")
			p.WriteFile(strings.Replace(test.file, "~", p.Home, 1), test.content)
			harness.Contains(t, p.Run("install", test.client).OK(t).Stdout, says)
			harness.Contains(t, p.Run("doctor").Stdout, says)
		})
	}
}

func TestTheWaitFollowsTheClientsTimeout(t *testing.T) {
	p := harness.Parallel(t)
	p.CustomAgent(fakecli.Behaviour{Hang: true}, "")
	harness.Contains(t, p.Run("install", "codex").OK(t).Stdout, "default_tools_approval_mode")
	p.WriteFile(".codex/config.toml", strings.Replace(p.ReadFile(".codex/config.toml"), "1860", "1", 1))
	result := p.ServeWith(harness.Options{Name: "codex-mcp-client"}).Call("helper", args{"prompt": "Hi"})
	waited, err := time.ParseDuration(regexp.MustCompile(`Still running after ([\w.]*s)|$`).FindStringSubmatch(result.Text)[1])
	if err != nil || waited > 40*time.Second { // the default is 50 seconds
		t.Errorf("it did not follow a timeout of one second: %s", result.Text)
	}
}

func TestAProxysHostCanBeAllowed(t *testing.T) {
	p := harness.Parallel(t)
	p.Env["AGENT_FACTORY_TOKEN"] = "secret"
	server := p.Start("--http", "0", "--allow-host", "mcp.example.com")
	var address string
	harness.Eventually(t, "it listens", func() bool {
		_, address, _ = strings.Cut(server.Stderr(), "Serving MCP at ")
		return strings.Contains(address, "\n")
	})
	for host, refused := range map[string]bool{"MCP.example.com:443": false, "other.example.com": true} {
		request, _ := http.NewRequest(http.MethodPost, strings.Fields(address)[0], nil)
		request.Host = host
		response, err := harness.Bearer("secret").RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		harness.Equal(t, host+" is refused", response.StatusCode == http.StatusForbidden, refused)
	}
}

func TestAMisspeltLocalSectionStopsEveryEntry(t *testing.T) {
	p := harness.Parallel(t)
	helper := p.Fake("helper", fakecli.Behaviour{Stdout: "Yes."})
	p.Entries(`{"alias": "entry", "command": "helper", "providerType": "custom"}`)
	p.WriteFile("task-agents/filed.md", "---\ncommand: helper\nproviderType: custom\n---\nBe brief.\n")
	for key, meant := range map[string]string{"tool": "tools", "agents": "tools", "Limit": "limits", "securty": "security"} {
		p.WriteFile(harness.LocalFile, `{"`+key+`": [{"alias": "filed", "enabled": false}]}`)
		for _, name := range []string{"filed", "entry"} {
			harness.Contains(t, p.Run("ask", "--trust", name, "Hi").Stderr, name+" is not available", harness.LocalFile+":1", `did you mean "`+meant+`"`)
		}
	}
	harness.Equal(t, "runs", len(helper.Calls()), 0)
	p.WriteFile(harness.LocalFile, `{"comment": "mine", "schema": "x", "Agent_Dirs": []}`)
	p.Run("ask", "--trust", "entry", "Hi").OK(t)
}
