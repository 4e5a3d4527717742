package providers

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

type (
	entry   = config.Entry
	request = agent.Request
)

func turnOf(t testing.TB, p *Provider, req request) *Turn {
	t.Helper()
	turn, err := p.NewTurn(req)
	if err != nil {
		t.Fatal(err)
	}
	return turn
}

func words(line string) []string { return strings.Fields(line) }

func bind(t testing.TB, command string, e entry, s Setting) *Provider {
	t.Helper()
	e.Command = words(command)
	p, err := Bind(e, s)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func contains(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("missing %q in:\n%.3000s", phrase, text)
		}
	}
}

func TestAccess(t *testing.T) {
	exposed := func(name string) Setting { return Setting{Exposed: []agent.Flag{{Names: []string{name}}}} }
	for _, test := range []struct {
		name, command string
		entry         entry
		setting       Setting
		want          agent.Access
		warning       string
	}{
		{name: "default", command: "claude", want: agent.ReadOnly},
		{name: "the profile's default", command: "aider", want: agent.Edit},
		{name: "the server's default", command: "aider", setting: Setting{DefaultAccess: agent.ReadOnly}, want: agent.ReadOnly},
		{name: "explicit", command: "qwen", entry: entry{Access: agent.Edit}, setting: Setting{DefaultAccess: agent.Full}, want: agent.Edit},
		{name: "a list grants", command: "claude", entry: entry{AllowedTools: words("Read multiedit")}, want: agent.Edit},
		{name: "a list beats the default", command: "codex", entry: entry{AllowedTools: words("Read Grep Glob")}, setting: Setting{DefaultAccess: agent.Full}, want: agent.ReadOnly},
		{name: "a pattern", command: "gemini", entry: entry{AllowedTools: []string{"Bash(git diff:*)"}}, want: agent.Full},
		{name: "the shell's companions", command: "claude", entry: entry{AllowedTools: words("BashOutput KillBash Task")}, want: agent.ReadOnly},
		{name: "a list within access", command: "claude", entry: entry{Access: agent.ReadOnly, AllowedTools: words("Read Bash")}, want: agent.ReadOnly, warning: "Bash is left out"},
		{name: "a list less what is denied", command: "claude", entry: entry{AllowedTools: words("Read Bash"), DisallowedTools: words("Bash")}, want: agent.ReadOnly},
		{name: "an unknown tool", command: "claude", entry: entry{AllowedTools: words("Read Wrte")}, want: agent.ReadOnly, warning: `did you mean "Write"`},
		{name: "a tool that only the CLI knows", command: "claude", entry: entry{DisallowedTools: words("CronCreate")}, want: agent.ReadOnly, warning: "CronCreate"},
		{name: "capped", command: "claude", entry: entry{Access: agent.Full}, setting: Setting{MaxAccess: agent.Edit}, want: agent.Edit, warning: "lowered from full to edit"},
		{name: "no tools to use", command: "ollama", entry: entry{Access: agent.Full}, want: agent.ReadOnly},
		{name: "a flag in the command", command: "gemini --yolo", want: agent.Full},
		{name: "a flag in a cluster", command: "qwen -dy", want: agent.Full},
		{name: "a flag in camel case", command: "qwen --approvalMode=auto-edit", want: agent.Edit},
		{name: "a flag switched off", command: "gemini --yolo=false", want: agent.ReadOnly},
		{name: "a flag in args", command: "codex", entry: entry{Args: []string{"-c", `sandbox_mode="danger-full-access"`}}, want: agent.Full},
		{name: "a flag in defaultArgs", command: "claude", setting: Setting{Defaults: []agent.Flag{{Argv: words("--permission-mode acceptEdits")}}}, want: agent.Edit},
		{name: "a flag that names tools", command: "claude --allowedTools Read,Write", want: agent.Edit},
		{name: "an exposed flag", command: "codex", setting: exposed("--sandbox"), want: agent.Full},
		{name: "exposed settings", command: "claude", setting: exposed("--settings"), want: agent.Full},
		{name: "a wrapper's own flag", command: "npx -y @google/gemini-cli", entry: entry{Profile: "gemini"}, want: agent.ReadOnly},
		{name: "a wrapped flag", command: "npx -y @google/gemini-cli -y", entry: entry{Profile: "gemini"}, want: agent.Full},
		{name: "a model of another CLI", command: "qwen", entry: entry{Model: "opus"}, want: agent.ReadOnly, warning: `"opus"`},
		{name: "custom", command: "tool", entry: entry{ProviderType: config.ProviderCustom}, setting: Setting{DefaultAccess: agent.ReadOnly}, want: agent.Unrestricted},
		{name: "acp", command: "tool", entry: entry{ProviderType: config.ProviderACP}, want: agent.ReadOnly},
	} {
		t.Run(test.name, func(t *testing.T) {
			p := bind(t, test.command, test.entry, test.setting)
			if p.Access() != test.want {
				t.Errorf("access = %s, want %s", p.Access(), test.want)
			}
			warnings := strings.Join(p.Warnings(), "\n")
			if contains(t, warnings, test.warning); test.warning == "" && warnings != "" {
				t.Errorf("warnings: %s", warnings)
			}
		})
	}
}

func TestBindRefusesWhatCannotBeEnforced(t *testing.T) {
	servers := map[string]config.MCPServer{"docs": {Command: "docs"}}
	for _, test := range []struct {
		command string
		entry   entry
		setting Setting
		want    string
	}{
		{command: "gemini --yolo", entry: entry{Access: agent.Edit}, want: `--yolo can give full access, but access is "edit"`},
		{command: "gemini --yolo", setting: Setting{MaxAccess: agent.ReadOnly}, want: "limited to read-only"},
		{command: "qwen", entry: entry{Access: agent.ReadOnly}, setting: Setting{Exposed: []agent.Flag{{Names: words("-y --yolo")}}}, want: "exposing -y"},
		{command: "opencode --agent build", entry: entry{Access: agent.ReadOnly}, want: "--agent"},
		{command: "aider --no-dry-run", entry: entry{Access: agent.ReadOnly}, want: "--no-dry-run"},
		{command: "gemini", entry: entry{AllowedTools: words("Edit(docs/**)")}, want: "gemini cannot enforce Edit(docs/**)"},
		{command: "codex", entry: entry{AllowedTools: []string{"Read", "Bash(git diff:*)"}}, want: "no patterns"},
		{command: "codex", entry: entry{AllowedTools: []string{}}, want: "without Read"},
		{command: "codex", entry: entry{DisallowedTools: words("Bash")}, want: "disallowedTools Bash"},
		{command: "aider", entry: entry{DisallowedTools: words("Write")}, want: "disallowedTools Write"},
		{command: "claude", entry: entry{DisallowedTools: words("Wirte")}, want: `did you mean "Write"`},
		{command: "ollama", entry: entry{MCPServers: servers}, want: "mcpConfig"},
		{command: "docker run -i image", entry: entry{Profile: "gemini"}, want: "container"},
		{command: "ssh host claude", entry: entry{Profile: "claude"}, want: "shell"},
		{command: "wrapper", entry: entry{Profile: "gemni"}, want: `did you mean "gemini"`},
		{command: "tool", entry: entry{ProviderType: config.ProviderCustom, Access: agent.ReadOnly, Sandbox: &config.Sandbox{Off: true}}, want: `only the sandbox can hold`},
		{command: "tool", entry: entry{ProviderType: config.ProviderCustom, AllowedTools: []string{}}, want: "allowedTools"},
		{command: "tool", entry: entry{ProviderType: config.ProviderCustom}, setting: Setting{MaxAccess: agent.Edit}, want: "limited to edit"},
		{command: "tool", entry: entry{ProviderType: config.ProviderACP, DisallowedTools: words("Bash")}, want: "no tool list"},
	} {
		t.Run(test.want, func(t *testing.T) {
			test.entry.Command = words(test.command)
			_, err := Bind(test.entry, test.setting)
			if err == nil {
				t.Fatal("no error")
			}
			contains(t, err.Error(), test.want)
		})
	}
}

func TestCommand(t *testing.T) {
	getenv := func(name string) string { return map[string]string{"CLAUDE_EXECUTABLE_PATH": "/opt/cc"}[name] }
	for _, test := range []struct {
		entry         entry
		profile, want string
	}{
		{entry{Command: words("claude --bare")}, "claude", "/opt/cc"},
		{entry{Command: words("/bin/claude")}, "claude", "/bin/claude"},
		{entry{Command: words(`C:\npm\Qwen.CMD`)}, "qwen", `C:\npm\Qwen.CMD`},
		{entry{Command: words("npx -y pkg"), Profile: "codex"}, "codex", "npx -y pkg"},
		{entry{Command: words("claude -p {prompt}"), ProviderType: config.ProviderCustom}, "", "claude"},
		{entry{Command: words("git log")}, "", "git log"},
	} {
		if name, got := ProfileName(test.entry), Command(test.entry, getenv); name != test.profile || !slices.Equal(got, words(test.want)) {
			t.Errorf("%v: profile %q and command %q", test.entry.Command, name, got)
		}
	}
}

func TestDrift(t *testing.T) {
	help := &helpparse.Help{}
	for _, name := range words("-o -m -r --approval-mode --allowed-mcp-server-names") {
		help.Flags = append(help.Flags, helpparse.Flag{Names: []string{name}})
	}
	p := bind(t, "gemini --own-flag", entry{}, Setting{Help: help})
	contains(t, strings.Join(p.Warnings(), "\n"), "does not list --policy, which")
	if args := mustPlan(t, p, request{}).Args; slices.Contains(args, "--skip-trust") || !slices.Contains(args, "--policy") {
		t.Errorf("only the optional flag may be left out: %q", args)
	}
}

func TestAProfileWithAnUnknownValueIsRefused(t *testing.T) {
	for _, name := range Known() {
		if err := profiles()[name].invalid; err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for want, text := range map[string]string{
		`driver is ""`:       `{}`,
		`driver is "cluade"`: `{"driver": "cluade"}`,
		`"rights"`:           `{"driver": "claude", "rights": "claude"}`,
		"defaultAccess":      `{"driver": "claude", "defaultAccess": "readonly"}`,
		"widening.effect":    `{"driver": "claude", "widening": [{"flags": ["-y"], "effect": "escape"}]}`,
		"widening.level":     `{"driver": "claude", "widening": [{"flags": ["-y"], "effect": "level"}]}`,
		"widening.values":    `{"driver": "claude", "widening": [{"flags": ["-m"], "effect": "level", "values": {"yolo": "all"}}]}`,
		"tools":              `{"driver": "claude", "tools": {"Shell": ["sh"]}}`,
		"warm.protocol":      `{"driver": "claude", "warm": {}}`,
	} {
		p := &Provider{name: "acme", profile: parseProfile([]byte(text))}
		contains(t, fmt.Sprint(p.bindProfile(words("acme"))), "is faulty", want)
	}
}

func TestWhatStaysWarm(t *testing.T) {
	off := false
	for _, test := range []struct {
		command string
		entry   entry
		want    bool
	}{
		{"claude", entry{}, true},
		{"claude --effort high --dangerously-skip-permissions", entry{}, true},
		{"claude --max-budget-usd 1", entry{}, false},
		{"claude", entry{Warm: &off}, false},
		{"gemini", entry{Worktree: true}, false},
		{"qwen", entry{MCPServers: map[string]config.MCPServer{"docs": {}}}, false},
		{"gemini", entry{Fallback: words("other")}, false},
		{"codex", entry{}, true},
		{"codex --add-dir /tmp", entry{}, false},
	} {
		if got := turnOf(t, bind(t, test.command, test.entry, Setting{}), request{}).Route().KeepsWarm; got != test.want {
			t.Errorf("%s %+v: %v", test.command, test.entry, got)
		}
	}
}
