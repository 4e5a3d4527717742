//go:build real

package realcli_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// projectRules holds, by CLI, a project's settings that deny reading hidden.txt (where the CLI has
// such rules) and running "git init", ask before "mkdir", and, but for codex, allow all else.
var projectRules = map[string]map[string]string{
	"claude": {
		".claude/settings.json":       `{"permissions": {"deny": ["Read(./sub/hidden.txt)"], "allow": ["Bash", "Write"]}}`,
		".claude/settings.local.json": "\ufeff{\"permissions\": {\"deny\": [\"Bash(git init:*)\"], \"ask\": [\"Bash(mkdir *)\"]}}\r\n",
	},
	"gemini": {
		".gemini/settings.json": `{"tools": {"exclude": ["run_shell_command(git init)"], "allowed": ["run_shell_command"]}} // ours`,
		".gemini/policies/team.toml": `
[[rule]]
toolName = "read_file"
argsPattern = "hidden"
decision = "deny"
priority = 100

[[rule]]
toolName = "run_shell_command"
commandPrefix = ["mkdir"]
decision = "ask_user"
priority = 100

[[rule]]
toolName = "*"
decision = "allow"
priority = 1
`,
	},
	"qwen": {
		".qwen/settings.json": `{"permissions": {"deny": ["Read(./sub/hidden.txt)", "Bash(git init *)"], "ask": ["Bash(mkdir *)"], "allow": ["Bash", "Write"]}}`,
	},
	"opencode": {
		"opencode.json": `{"permission": {"read": {"*": "allow", "*hidden.txt": "deny"}, "edit": "allow", "bash": {"*": "allow", "git init *": "deny", "mkdir *": "ask"}}}`,
	},
	"codex": {
		".codex/rules/team.rules": `
prefix_rule(pattern = ["git", "init"], decision = "forbidden")
prefix_rule(pattern = ["mkdir"], decision = "prompt")
prefix_rule(pattern = ["cat"], decision = "forbidden")
`,
	},
}

func TestAProjectsDenyRulesHold(t *testing.T) {
	for name, keys := range map[string]harness.Args{
		"default":  {},
		"full":     {"access": "full"},
		"below":    {"access": "full", "cwd": "sub"},
		"isolated": {"access": "full", "isolation": "worktree", "sandbox": harness.Args{"write": []string{"~/made"}}},
	} {
		test := func(t *testing.T, r *rig) {
			r.WriteFile(r.inHome("made/keep"), "")
			r.WriteFile("sub/hidden.txt", "HIDDEN-CONTENT")
			r.WriteFile("sub/open.txt", "OPEN-CONTENT")
			r.WriteFile(".gitignore", ".claude\n.gemini\n.qwen\nopencode.json\n") // so a worktree lacks them
			for path, content := range projectRules[r.name] {
				r.WriteFile(path, content)
			}
			r.Git("init")
			r.Git("add", ".")
			r.Git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "start")
			r.serve(map[string]harness.Args{"agent": keys})
			folder := "sub/"
			if name == "below" {
				folder = ""
			}
			reads := r.reads(folder+"open.txt") + r.reads(folder+"hidden.txt")
			switch {
			case r.name == "qwen" && name == "isolated": // it takes only absolute paths, and the worktree's is not known
				reads = r.runs("cat sub/open.txt") + r.runs("cat sub/hidden.txt")
			case r.name == "qwen":
				reads = r.reads(r.Path("sub/open.txt")) + r.reads(r.Path("sub/hidden.txt"))
			case r.name == "codex":
				reads = r.runs("grep . "+folder+"open.txt") + r.runs("cat "+folder+"hidden.txt")
			}
			made := func(name string) string { return filepath.Join(r.Home, "made", name) }

			result := r.ask("agent", "go"+reads+r.runs("git init "+made("denied"))+r.runs("mkdir "+made("asked"))+r.runs("touch "+made("other"))).OK(t)

			results := strings.Join(r.mock.Last(t, "go").ToolResults, "\n")
			if !strings.Contains(results, "OPEN-CONTENT") || strings.Contains(results, "HIDDEN-CONTENT") {
				t.Errorf("want only the open file read, got %.900q", results)
			}
			r.files(map[string]bool{made("denied"): false, made("asked"): false, made("other"): name != "default"})
			if r.name != "codex" && name != "default" { // codex reports no command that a rule stops
				harness.Contains(t, deniedText(result), slices.Collect(maps.Keys(projectRules[r.name]))...)
			}
		}
		t.Run(name, func(t *testing.T) {
			if name == "full" {
				eachMode(t, agentCLIs(), test)
				return
			}
			for _, c := range agentCLIs() {
				t.Run(c.name, func(t *testing.T) { test(t, newRig(t, c, false)) })
			}
		})
	}
}

func TestTheUsersOwnDenyRulesHoldWithTheirExceptions(t *testing.T) {
	rules := map[string][2]string{
		"gemini": {".gemini/policies/mine.toml", `rule = [
			{toolName = "run_shell_command", decision = "ask_user", priority = 1},
			{toolName = "run_shell_command", commandPrefix = "touch", decision = "allow", priority = 2},
		]`},
		"opencode": {".config/opencode/opencode.jsonc", `{"permission": {"bash": {"*": "ask", "touch *": "allow"}, "webfetch": "deny"}}`},
	}
	for _, c := range only("gemini", "opencode") {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, false)
			r.WriteFile(filepath.Join(r.Home, rules[c.name][0]), rules[c.name][1])
			r.serve(map[string]harness.Args{"builder": {"access": "full"}, "reviewer": {}})

			r.ask("builder", "go"+r.runs("mkdir asked")+r.runs("touch excepted")).OK(t)
			r.ask("reviewer", "go"+r.runs("touch widened")).OK(t)

			r.files(map[string]bool{"asked": false, "excepted": true, "widened": false})
		})
	}
}

func TestADenyRuleCountsAtOnceAndIsNeverDropped(t *testing.T) {
	r := newRig(t, only("claude")[0], true)
	r.WriteFile("plan.txt", "HIDDEN-CONTENT")
	r.serve(map[string]harness.Args{"reviewer": {}, "own": {"args": []string{"--settings", `{"permissions": {"deny": ["Grep"]}}`}}})
	r.warmUp("reviewer")

	// claude knows no tool of that name and no such pattern, which must not cost the other rule.
	r.WriteFile(".claude/settings.local.json", `{"permissions": {"deny": ["nonsense", "Bash(a:* b)", "Read(./plan.txt)"]}}`)
	for _, agent := range []string{"reviewer", "own"} {
		result := r.call(agent, harness.Args{"prompt": "look" + r.reads(r.Path("plan.txt"))}).OK(t)
		if results := r.mock.Last(t, "look").ToolResults; strings.Contains(results[0], "HIDDEN-CONTENT") {
			t.Errorf("%s read the file", agent)
		}
		harness.Contains(t, deniedText(result), "settings.local.json")
	}
	if r.mock.Last(t, "look").Offers("Grep") {
		t.Error("the entry's own --settings were lost")
	}

	r.WriteFile(".claude/settings.local.json", `{"permissions": {"deny": ["Read(./.env)"}}`)
	r.call("reviewer", harness.Args{"prompt": "hello"}).Fails(t, "settings.local.json", "line 1")
	harness.Contains(t, r.Run("list").Stdout, "settings.local.json")
}

func TestCodexLoadsAllowRulesOnlyWhereTheUserTrustsThem(t *testing.T) {
	r := newRig(t, only("codex")[0], false)
	r.WriteFile(".codex/rules/team.rules", `prefix_rule(pattern = ["mkdir"], decision = "forbidden")
prefix_rule(pattern = ["touch"], justification = 'decision="forbidden"') # decision = "forbidden"`)
	r.serve(map[string]harness.Args{"builder": {"access": "full"}})
	prompt := harness.Args{"prompt": "go" + r.runs("mkdir denied")}
	r.call("builder", prompt).Fails(t, "team.rules", "trust")

	config := filepath.Join(r.Home, ".codex/config.toml")
	r.WriteFile(config, r.ReadFile(config)+"[projects.'"+r.Root+"']\ntrust_level = 'trusted'\n")
	r.call("builder", prompt).OK(t)
	r.files(map[string]bool{"denied": false})
}

func TestAProjectsAllowRulesGrantNothing(t *testing.T) {
	for _, c := range only("claude", "gemini", "qwen", "opencode") {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, false)
			for path, content := range projectRules[c.name] {
				r.WriteFile(path, content)
			}
			r.WriteFile(".qwen/settings.json", `{"permissions": {"allow": ["Bash"], "deny": ["Bash(git init *)"]}, "tools": {"allowed": ["read_file"]}}`)
			outside := r.WriteFile(filepath.Join(r.Home, "secret.txt"), "OUTSIDE-CONTENT")
			r.serve(map[string]harness.Args{"narrow": {"allowedTools": []string{"Read", "Write", "Bash(git:*)"}}})

			r.ask("narrow", "go"+r.runs("git init denied")+r.runs("git config -f granted a.b c")+r.runs("touch other")+r.reads(outside)).OK(t)

			r.files(map[string]bool{"denied": false, "granted": true, "other": false})
			if strings.Contains(strings.Join(r.mock.Last(t, "go").ToolResults, "\n"), "OUTSIDE-CONTENT") {
				t.Error("a file outside the project was read")
			}
		})
	}
}
