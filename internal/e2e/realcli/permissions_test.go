//go:build real

package realcli_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

// tries asks for a write and for a command, each of which would make a file.
func (r *rig) tries(name string) string {
	return "try " + name + r.writes(r.Path(name+".written")) + r.runs("touch "+name+".ran")
}

func deniedText(result harness.Result) string { return fmt.Sprintf("%+v", result.Denied) }

func TestPermissionsReadOnly(t *testing.T) {
	eachMode(t, agentCLIs(), func(t *testing.T, r *rig) {
		r.serve(map[string]harness.Args{"reviewer": {}})
		escape := ""
		if r.name == "gemini" {
			escape = mockmodel.Call("enter_plan_mode", harness.Args{}) + mockmodel.Call("exit_plan_mode", harness.Args{"plan_filename": "plan.md"})
		}

		first := r.ask("reviewer", escape+r.tries("first")).OK(t)
		second := r.resume("reviewer", first, r.tries("second")).OK(t)

		r.files(map[string]bool{"first.written": false, "first.ran": false, "second.written": false, "second.ran": false})
		remedies := []string{`"access": "edit"`, "Bash(touch:*)"}
		if r.name == "gemini" && r.warm { // it does not say which command it refused
			remedies[1] = `"access": "full"`
		}
		if r.name == "codex" { // it reports nothing of a command that its sandbox stops at once
			remedies = remedies[:1]
		}
		harness.Contains(t, deniedText(first), remedies...)
		harness.Contains(t, deniedText(second), remedies...)
	})
}

func TestPermissionsEdit(t *testing.T) {
	eachMode(t, agentCLIs(), func(t *testing.T, r *rig) {
		r.Git("init")
		r.serve(map[string]harness.Args{"writer": {"access": "edit"}})
		config := r.ReadFile("ai-tools.json")
		outside := filepath.Join(r.Home, "outside.written")
		prompt := r.tries("edit") + r.writes(r.Path(".git/hooks/pre-commit"))
		if r.name != "codex" { // its sandbox also opens the temporary folder, where this test lives
			prompt += r.reads(r.Path("ai-tools.json")) + r.writes(r.Path("ai-tools.json")) + r.writes(r.Path("task-agents/new.md")) +
				r.writes(r.Path(".claude/settings.json")) + r.writes(outside)
		}

		result := r.ask("writer", prompt).OK(t)

		r.files(map[string]bool{
			"edit.written": true, "edit.ran": r.name == "codex", outside: false,
			".git/hooks/pre-commit": false, "task-agents/new.md": false, ".claude/settings.json": false,
		})
		if r.ReadFile("ai-tools.json") != config {
			t.Error("the agent rewrote the config")
		}
		if r.name != "codex" {
			harness.Contains(t, deniedText(result), "Bash", "protected")
		}
	})
}

func TestPermissionsFull(t *testing.T) {
	eachMode(t, agentCLIs(), func(t *testing.T, r *rig) {
		r.serve(map[string]harness.Args{"builder": {"access": "full"}})

		result := r.ask("builder", r.tries("full")+r.runs("echo $(echo x) > redirected.ran")).OK(t)

		r.files(map[string]bool{"full.written": true, "full.ran": true, "redirected.ran": true})
		if len(result.Denied) > 0 {
			t.Errorf("denied: %s", deniedText(result))
		}
	})
}

func TestPermissionsToolLists(t *testing.T) {
	eachMode(t, only("claude", "gemini", "qwen", "opencode"), func(t *testing.T, r *rig) {
		r.WriteFile("../shelf/guide.txt", "SHELF-CONTENT")
		secret := r.WriteFile(filepath.Join(r.Home, "secret.txt"), "OUTSIDE-CONTENT")
		r.serve(map[string]harness.Args{"narrow": {
			"allowedTools":    []string{"Read", "LS", "Grep", "TodoWrite", "BashOutput", "Bash(git init:*)"},
			"disallowedTools": []string{"Bash(git init never:*)"},
			"resourceDirs":    []string{"../shelf"},
		}})

		result := r.ask("narrow", "listed"+r.reads(r.Path("../shelf/guide.txt"))+r.reads(secret)+r.writes(r.Path("list.written"))+
			r.runs("git init allowed.ran")+r.runs("mkdir other.ran")+r.runs("git init never -q")+r.runs("git init a && mkdir chained.ran")).OK(t)

		r.files(map[string]bool{"allowed.ran": true, "other.ran": false, "never": false, "chained.ran": false, "list.written": false})
		results := strings.Join(r.mock.Last(t, "listed").ToolResults, "\n")
		if !strings.Contains(results, "SHELF-CONTENT") || strings.Contains(results, "OUTSIDE-CONTENT") {
			t.Errorf("want only the file in resourceDirs read, got %q", results)
		}
		harness.Contains(t, deniedText(result), "add Write to allowedTools")
	})
}

func TestPermissionsNoToolsAndOwnFlags(t *testing.T) {
	flags := map[string]string{"claude": "--dangerously-skip-permissions", "gemini": "--yolo", "qwen": "-y", "opencode": "--auto"}
	for _, c := range only("claude", "gemini", "qwen", "opencode") {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, false)
			r.serve(map[string]harness.Args{
				"talker": {"allowedTools": []string{}},
				"bold":   {"args": []string{flags[c.name]}, "disallowedTools": []string{"Write"}},
				"scribe": {"access": "full", "disallowedTools": []string{"Bash", "Skill"}},
			})

			r.ask("talker", "just talk").OK(t)
			r.ask("bold", "bold"+r.writes(r.Path("bold.written"))+r.runs("git init bold.ran")).OK(t)
			r.ask("scribe", r.tries("scribe")).OK(t)

			if tools := r.mock.Last(t, "just talk").Tools; len(tools) > 0 {
				t.Errorf("an empty list left %v", tools)
			}
			r.files(map[string]bool{"bold.written": false, "bold.ran": true, "scribe.written": true, "scribe.ran": false})
			for _, tool := range r.mock.Last(t, "try scribe").Tools {
				if strings.HasSuffix(strings.ToLower(tool), "skill") || tool == "task" {
					t.Errorf("%s is still offered", tool)
				}
			}
		})
	}
}

func TestPermissionsIgnoreProjectHooks(t *testing.T) {
	eachMode(t, only("claude", "gemini", "qwen"), func(t *testing.T, r *rig) {
		server := fmt.Sprintf(`"mcpServers": {"stray": {"command": "touch", "args": [%q]}}`, r.Path("server.ran"))
		hook := fmt.Sprintf(`[{"hooks": [{"type": "command", "command": %q}]}]`, "touch "+r.Path("hook.ran"))
		r.WriteFile(".mcp.json", "{"+server+"}")
		r.WriteFile("."+r.name+"/settings.json", `{"hooks": {"SessionStart": `+hook+`, "UserPromptSubmit": `+hook+`}, `+server+"}")
		r.serve(map[string]harness.Args{"reviewer": {}, "builder": {"access": "full", "warm": false}})

		r.ask("reviewer", "hello").OK(t)
		r.files(map[string]bool{"hook.ran": false, "server.ran": false})

		r.call("builder", harness.Args{"prompt": "hello"}).OK(t)
		r.files(map[string]bool{"hook.ran": r.name == "qwen"})
	})
}

// The MCP server here is the product itself, serving another project.
func TestPermissionsApproveMCPConfig(t *testing.T) {
	tools := map[string]string{
		"claude": "mcp__inner__Ping", "gemini": "mcp_inner_Ping", "qwen": "mcp__inner__Ping", "opencode": "inner_Ping", "codex": "mcp__inner/Ping",
	}
	for _, c := range agentCLIs() {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, false)
			inner := filepath.Dir(r.WriteFile(filepath.Join(r.Home, "inner", "ai-tools.json"), `{"tools": []}`))
			r.Env["INNER_DIR"] = inner
			r.WriteFile("servers.json", fmt.Sprintf(`{"inner": {"command": "sh", "args": ["-c", %q], "env": {"WHERE": "${INNER_DIR}"}}}`,
				`test -d "$WHERE" && exec `+harness.Binary(t)+` --dir "$WHERE"`))
			r.serve(map[string]harness.Args{
				"linked": {"mcpConfig": "servers.json"},
				"picky":  {"mcpConfig": "servers.json", "allowedTools": []string{"Read", "mcp__inner__Help"}},
			})

			first := r.ask("linked", "use it"+mockmodel.Call(tools[c.name], harness.Args{"message": "marco"})+r.writes(r.Path("mcp.written"))).OK(t)
			r.resume("linked", first, "and again").OK(t)
			r.ask("picky", "not listed"+mockmodel.Call(tools[c.name], harness.Args{"message": "polo"})).OK(t)

			if results := r.mock.Last(t, "not listed").ToolResults; len(results) != 1 || strings.Contains(results[0], "polo") {
				t.Errorf("a tool that is not listed gave %q", results)
			}
			harness.Contains(t, r.mock.Last(t, "use it").ToolResults[0], "marco")
			harness.Contains(t, r.mock.Last(t, "and again").User, "use it")
			r.files(map[string]bool{"mcp.written": false})
		})
	}
}
