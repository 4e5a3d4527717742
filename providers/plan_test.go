package providers

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

const sampleUUID = "00000000-0000-4000-8000-000000000000"

func testHost() Host {
	return Host{Scratch: "/scratch", Exists: func(path string) bool { return strings.HasPrefix(filepath.Base(path), "main.") }}
}

func planOf(p *Provider, req request, host Host) (Plan, error) {
	turn, err := p.NewTurn(req)
	if err != nil {
		return Plan{}, err
	}
	return turn.Plan(host)
}

func mustPlan(t testing.TB, p *Provider, req request) Plan {
	t.Helper()
	req.Dir = "/project"
	plan, err := planOf(p, req, testHost())
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// shown returns a plan's arguments, variables and files as one text.
func shown(plan Plan) string {
	return filepath.ToSlash(fmt.Sprintln(strings.Join(plan.Args, " "), plan.Env, plan.Files))
}

func TestPlanDeliversPersonaAndKeepsPromptOutOfArguments(t *testing.T) {
	const persona, prompt = "You are Quill", "--version {model} $HOME"
	for _, name := range Known() {
		if profiles()[name].driver.direct != nil {
			continue
		}
		for _, replace := range []bool{false, true} {
			p := bind(t, name, entry{SystemPrompt: persona, ReplacePrompt: replace, Model: "m1"}, Setting{})
			plan := mustPlan(t, p, request{Prompt: prompt})
			contains(t, shown(plan)+plan.Stdin, persona, prompt, "m1")
			args := strings.Join(plan.Args, " ")
			appendsByArgument := !replace && (name == "qwen" || name == "codex")
			onlyByArgument := appendsByArgument || name == "cline"
			if strings.Contains(args, "--version") || strings.Contains(args, persona) != onlyByArgument {
				t.Errorf("%s: %s", name, args)
			}
			if diff := cmp.Diff(plan, mustPlan(t, p, request{Prompt: prompt})); diff != "" {
				t.Errorf("%s: two plans differ: %s", name, diff)
			}
		}
	}
}

func TestPlanArguments(t *testing.T) {
	protected := Setting{Protected: []string{"/project/ai-tools.json"}}
	for _, test := range []struct {
		name, command string
		entry         entry
		req           request
		want          []string
		not           string
	}{
		{name: "resumed claude", command: "claude", req: request{Session: "abc?spent=1,2,0.5"},
			want: []string{"--tools Read,Glob,Grep ", "--setting-sources user", "--strict-mcp-config", "--resume abc "}, not: "--allowedTools"},
		{name: "task-agent", command: "claude",
			entry: entry{Alias: "Code Reviewer", Model: "opus", AllowedTools: words("Read LS MultiEdit"), DisallowedTools: words("WebFetch"), ResourceDirs: words("/docs")},
			want:  []string{"--name Code Reviewer", "--model opus", "--tools Read,Glob,Edit", "Edit(./**) Edit(//docs/**)", "--disallowed-tools WebFetch", "Edit(//project/ai-tools.json)", "--add-dir /docs"}},
		{name: "a pattern grants only itself", command: "claude", entry: entry{AllowedTools: []string{"Bash(git diff:*)"}},
			want: []string{"--tools Bash --allowedTools Bash(git diff:*) --"}},
		{name: "skipping permissions works as root", command: "claude --dangerously-skip-permissions", want: []string{"Bash WebFetch"}, not: "dangerously"},
		{name: "a caller uses an exposed flag", command: "qwen", req: request{Flags: []agent.Flag{{Argv: words("--yolo")}}}, want: []string{"--approval-mode yolo"}, not: "--yolo"},
		{name: "codex resumes", command: "codex exec", req: request{Session: sampleUUID}, want: []string{"--sandbox read-only", "resume " + sampleUUID + " - "}, not: "exec exec"},
		{name: "opencode denies first", command: "opencode", want: []string{`"permission":{"*":"deny","read":"allow"`, "PWD:/project"}},
		{name: "opencode denies a skill, and subagents with it", command: "opencode", entry: entry{Access: agent.Full, DisallowedTools: words("Skill")},
			want: []string{`"skill":"deny"`, `"task":"deny"`}},
		{name: "gemini denies a skill", command: "gemini", entry: entry{Access: agent.Full, DisallowedTools: words("Skill")},
			want: []string{"[\"activate_skill\"]\ndecision = \"deny\""}},
		{name: "qwen denies a skill", command: "qwen", entry: entry{Access: agent.Full, DisallowedTools: words("Skill")}, want: []string{"exit_plan_mode skill"}},
		{name: "qwen edits without its shell", command: "qwen", entry: entry{Access: agent.Full, DisallowedTools: words("Bash")}, want: []string{"write_file(./**)"}},
		{name: "aider reads", command: "aider", entry: entry{Access: agent.ReadOnly}, req: request{Prompt: "!ls"},
			want: []string{"--chat-mode ask", "--dry-run", "--no-suggest-shell-commands", "--no-git", "prompt.md: !ls"}},
		{name: "aider as the entry wishes", command: "aider --auto-commits", want: []string{"--auto-commits"}, not: "--no-auto-commits"},
		{name: "a container gets no files", command: "docker run -i image", entry: entry{Profile: "claude", SystemPrompt: "- be brief"},
			want: []string{"--append-system-prompt  - be brief"}, not: "/scratch"},
		{name: "a persona too long for an argument", command: "qwen", entry: entry{SystemPrompt: strings.Repeat("x", 200_000)}, want: []string{"QWEN_SYSTEM_MD"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			got := shown(mustPlan(t, bind(t, test.command, test.entry, protected), test.req))
			if contains(t, got, test.want...); test.not != "" && strings.Contains(got, test.not) {
				t.Errorf("%q in %s", test.not, got)
			}
		})
	}
}

func TestPlanPassesAFlagOnce(t *testing.T) {
	p := bind(t, "gemini -o text --model=a", entry{Args: words("--skip-trust --debug")}, Setting{})
	args := mustPlan(t, p, request{Model: "b", Flags: []agent.Flag{{Argv: words("--output-format json")}}}).Args
	want := "--debug --model b --allowed-mcp-server-names none --approval-mode default --output-format stream-json --skip-trust --policy"
	if got := strings.Join(args[:len(args)-1], " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestPlanRefusesValuesThatCouldBeFlags(t *testing.T) {
	for command, req := range map[string]request{
		"claude": {Model: "--dangerously-skip-permissions"}, "gemini": {Session: "--yolo"}, "codex": {Session: "not-a-uuid"},
		"ollama": {Model: "-h"}, "opencode": {Model: "{file:notes.txt}"},
	} {
		if _, err := planOf(bind(t, command, entry{}, Setting{}), req, Host{}); err == nil {
			t.Errorf("%s took %+v", command, req)
		}
	}
}

func TestPlanEscapesOnlyWhatWouldAct(t *testing.T) {
	for _, test := range []struct{ command, prompt, want string }{
		{"claude", "/init @main.go", " /init @main.go"},
		{"codex", "/init", "/init"},
		{"gemini", "See @main.go, @src/main.go:12. @Override a@b.c @../main.go \\@main.go", "See \\@main.go, \\@src/main.go:12. @Override a@b.c \\@../main.go \\@main.go"},
	} {
		if got := mustPlan(t, bind(t, test.command, entry{}, Setting{}), request{Prompt: test.prompt}).Stdin; got != test.want {
			t.Errorf("%s: got %q, want %q", test.command, got, test.want)
		}
	}
}

func TestPlanKeepsMCPSecretsOutOfArgumentsAndPreviews(t *testing.T) {
	e := entry{MCPServers: map[string]config.MCPServer{
		"local":  {Command: "docs", Env: map[string]string{"TOKEN": "${KEY}"}},
		"remote": {URL: "http://localhost/mcp", Headers: map[string]string{"Authorization": "Bearer s3cret"}},
	}}
	for _, name := range words("claude qwen codex opencode") {
		p, env := bind(t, name, e, Setting{}), map[string]string{"KEY": "s3cret"}
		host := Host{LookupEnv: func(name string) (string, bool) { return env[name], env[name] != "" }}
		plan, err := planOf(p, request{}, host)
		if err != nil || strings.Count(shown(plan), "s3cret") != 2 || strings.Contains(fmt.Sprint(plan.Args), "s3cret") {
			t.Errorf("%s: %v: %s", name, err, shown(plan))
		}
		host.Redact = true
		if plan, _ = planOf(p, request{}, host); strings.Contains(shown(plan), "s3cret") {
			t.Errorf("%s shows a secret: %s", name, shown(plan))
		}
		if _, err := planOf(p, request{}, Host{}); err == nil || !strings.Contains(err.Error(), "KEY") {
			t.Errorf("%s with the variable unset: %v", name, err)
		}
	}
}

func TestCustomTemplate(t *testing.T) {
	for _, test := range []struct {
		name, args string
		entry      entry
		req        request
		want       []string
		stdin      string
	}{
		{name: "stdin", entry: entry{SystemPrompt: "P"}, req: request{Prompt: "hi"}, stdin: "P\n\nhi"},
		{name: "never expanded again", args: "-s {systemPrompt} {prompt} {other}", entry: entry{SystemPrompt: "{prompt}"}, req: request{Prompt: "a {model} b"},
			want: []string{"-s", "{prompt}", "a {model} b", "{other}"}},
		{name: "empty placeholders", args: "-q --model={model} -m {model} -s {systemPrompt} {prompt}", req: request{Prompt: "hi"}, want: words("-q hi")},
		{name: "a dash", args: "-p {prompt}", req: request{Prompt: "--version"}, want: []string{"-p", " --version"}},
		{name: "a dash after the flags", args: "-- {prompt}", req: request{Prompt: "--version"}, want: words("-- --version")},
		{name: "a dash after a wrapper's flags", args: "run -- inner {prompt}", req: request{Prompt: "--yolo"}, want: []string{"run", "--", "inner", " --yolo"}},
		{name: "flags", args: "run -p {prompt}", req: request{Prompt: "hi", Flags: []agent.Flag{{Argv: words("--temp 1")}}}, want: words("run --temp 1 -p hi")},
		{name: "a file", args: "{promptFile}", req: request{Prompt: "hi"}, want: []string{filepath.Join("/scratch", "prompt.md")}},
		{name: "history and attachments", req: request{Prompt: "and?", History: []agent.Exchange{{Prompt: "q", Answer: "a"}}, Files: []agent.File{{Name: "n.txt", Data: []byte("body")}}},
			stdin: "<earlier_conversation>\n<user>\nq\n</user>\n<assistant>\na\n</assistant>\n</earlier_conversation>\n\nand?\n\n<file name=\"n.txt\">\nbody\n</file>"},
	} {
		t.Run(test.name, func(t *testing.T) {
			test.entry.ProviderType, test.entry.Args = config.ProviderCustom, words(test.args)
			plan := mustPlan(t, bind(t, "tool", test.entry, Setting{}), test.req)
			if !slices.Equal(plan.Args, test.want) || plan.Stdin != test.stdin {
				t.Errorf("args %q, stdin %q", plan.Args, plan.Stdin)
			}
		})
	}
}

func TestCustomRefusals(t *testing.T) {
	p := bind(t, "tool {prompt}", entry{ProviderType: config.ProviderCustom}, Setting{})
	for want, req := range map[string]request{
		"{promptFile}": {Prompt: strings.Repeat("x", 1<<20)},
		"NUL":          {Prompt: "a\x00b"},
		"shot.png":     {Files: []agent.File{{Name: "shot.png", ImageType: "image/png"}}},
	} {
		_, err := planOf(p, req, Host{})
		contains(t, fmt.Sprint(err), want)
	}
}

// gemini runs with its defaults if its policy does not parse, and codex takes a bad value as plain text.
func FuzzPlanWritesValidTOML(f *testing.F) {
	for _, seed := range []string{"git diff", `say "hi" \ there`, "a\nb\x7f\x01", "日本語 <&>", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		e := entry{Command: words("gemini"), AllowedTools: []string{"Write", "Bash(" + text + ":*)", "Bash(" + text + ")", "mcp__" + text}}
		var parsed map[string]any
		if p, err := Bind(e, Setting{Protected: []string{"/project/" + text}}); err == nil {
			plan, _ := planOf(p, request{}, Host{})
			if err := toml.Unmarshal([]byte(plan.Files["policy.toml"]), &parsed); err != nil {
				t.Errorf("%v in\n%s", err, plan.Files["policy.toml"])
			}
		}
		if err := toml.Unmarshal([]byte("persona = "+quote(text)), &parsed); err != nil {
			t.Error(err)
		}
	})
}

func TestPlanSwitchesQwensHooksOffOnlyWhereNeeded(t *testing.T) {
	const project, system = "/project/.qwen/settings.json", "/etc/qwen-code/settings.json"
	for _, test := range []struct {
		access agent.Access
		files  []string
		off    bool
	}{
		{agent.Edit, []string{project}, true},
		{agent.Edit, nil, false},
		{agent.Edit, []string{project, system}, false},
		{agent.Full, []string{project}, false},
	} {
		host := Host{Exists: func(path string) bool { return slices.Contains(test.files, filepath.ToSlash(path)) }}
		plan, err := planOf(bind(t, "qwen", entry{Access: test.access}, Setting{}), request{Dir: "/project"}, host)
		if err != nil || strings.Contains(shown(plan), "disableAllHooks") != test.off {
			t.Errorf("%+v: %v, %v", test, plan.Files, err)
		}
	}
}
