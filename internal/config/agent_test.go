package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

func loadAgent(t *testing.T, text string) Entry {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, "a.md", text)
	entries, problems := new(Config).LoadAgents(dir, dir, "claude")
	if len(entries) != 1 || len(problems) > 0 {
		t.Fatalf("got %v and %v from\n%s", entries, problems, text)
	}
	return entries[0]
}

func TestSampleAgents(t *testing.T) {
	base := t.TempDir()
	pantry, menus := filepath.Dir(write(t, base, "pantry/x", "")), filepath.Dir(write(t, base, "menus/x", ""))
	got, problems := new(Config).LoadAgents("testdata/agents", base, "claude")
	same(t, problems, nil)
	want := []Entry{{
		Alias: "Recipe Scaler", Tool: "recipe_scaler", Description: "Scales a recipe up or down", AllowedTools: []string{"Read", "Grep"},
		Model: "haiku", Cwd: base, ResumeSession: 7, ResourceDirs: []string{pantry, menus}, DisallowedTools: []string{"Bash", "WebFetch"},
		SystemPrompt: "Multiply every quantity by the factor given.",
	}, {
		Alias: "tide-reader", Description: "Reads tide tables. Good for: 'high water', 'slack tide'.", AllowedTools: []string{"Read"},
		SystemPrompt: "Give times in the harbour's own zone.",
	}, {
		Alias: "seed-sorter", Description: `Sorts seed packets. Samples:\n\n<example>\nuser: "Where does packet #4 go?"\n</example>`,
		SystemPrompt: "Sort by sowing month.",
	}, {
		Alias: "knot-picker", AllowedTools: []string{"Read", "Glob"}, Model: "sonnet", SystemPrompt: "Name one knot and say why.",
		Description: "Picks a knot for a job.\n\n<example>\nContext: A boat at a jetty\nuser: \"Which knot holds here?\"\nassistant: \"A cleat hitch.\"\n</example>",
	}, {
		Alias: "train-spotter", Model: "opus", SystemPrompt: "Say how sure you are.",
		Description: "Names a locomotive from a sighting.\n\n<example>\nuser: green, six wheels\nmodel: probably a tank engine\n</example>",
	}, {
		Alias: "rhyme-finder-2.1", Description: "Finds rhymes: try \"moon\".\nOne per line.\\nNo slang.",
		AllowedTools: []string{"Read", "mcp__words__lookup"}, SystemPrompt: "Offer five rhymes at most.",
	}, {
		Alias: "riddle-maker", Description: "Makes up a riddle about any object.", AllowedTools: []string{},
		SystemPrompt: "Keep the answer to yourself until asked.",
	}, {
		Alias: "shed-tidier", Description: "Tidies whatever it is shown.", SystemPrompt: "Put like with like.",
	}, {
		Alias: "tea-timer", Description: "Says how long to steep a tea.",
		SystemPrompt: "Answer in minutes.\n\n---\n\nMention the water temperature too.",
	}, {
		Alias: "Jam & Pickle Q/A (Autumn)", Description: "Answers preserving questions — crème de cassis included.",
		AllowedTools: []string{"pantry/search", "openJar"}, SystemPrompt: "Always mention sterilising the jars.",
		Problems: []Problem{{Message: `"Claude Sonnet 4.5 (preview)" is not a model id, so the CLI's default model is used`, Warning: true}},
	}, {
		Alias: "allotment-planning-and-crop-rotation-four-year-bed-layout-assistant", AllowedTools: []string{"Read", "Write"},
		Description:  "Plans vegetable beds.\nNote: beans follow cabbages.",
		SystemPrompt: "Start each plan with a header like this:\n\n---\nname: north-bed\n---",
		Hooks:        []Hook{{Event: "PreToolUse", Matcher: "Write", Handlers: []HookHandler{{Type: "command", Command: "echo planning"}}}},
	}}
	for i := range want {
		want[i].Command, want[i].ReplacePrompt = []string{"claude"}, true
	}
	same(t, got, want)
	same(t, got[5].ToolName(), "rhyme-finder-2_1")
	same(t, got[9].ToolName(), "jam_pickle_q_a_autumn")
	same(t, len(got[10].ToolName()), shortToolName)
}

func TestAgentAsPeopleTypeIt(t *testing.T) {
	const clean = "---\nname: a\ndescription: Ça va\ntools: Read, Bash(git diff:*, x)\nresume-session: 3\n---\nBody\n"
	want := loadAgent(t, clean)
	same(t, want.AllowedTools, []string{"Read", "Bash(git diff:*, x)"})
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "UTF-16": utf16(t, crlf(clean)), "blank first line": "\n" + clean,
		"trailing spaces": strings.ReplaceAll(clean, "\n", " \n"),
		"stray indent":    strings.Replace(clean, "tools:", " tools :", 1),
		"no space":        strings.Replace(clean, "tools: ", "tools:", 1),
		"key styles":      strings.NewReplacer("tools", "Allowed_Tools", "resume-session", "resumeSession", "name", "NAME").Replace(clean),
		"spaced pattern":  strings.Replace(clean, "Bash(", "Bash (", 1),
		"curly quotes":    strings.NewReplacer("Ça va", "“Ça va”", "Read", "“Read”").Replace(clean),
		"flow list":       strings.NewReplacer("Read", "[Read", "x)", "x)]").Replace(clean),
		"block list":      strings.NewReplacer(" Read,", "\n- Read\n-").Replace(clean),
		"tabs":            strings.Replace(clean, "resume", "optional:\n\tresume", 1),
		"comments":        strings.NewReplacer("va\n", "va # note\n# more\n", "x)", "x) # note").Replace(clean),
	} {
		t.Run(name, func(t *testing.T) { same(t, loadAgent(t, text), want) })
	}
}

func TestAgentTakesEntryKeys(t *testing.T) {
	e := loadAgent(t, "---\nagent-name: Code-Helper\ncommand: llm -q\nprovider-type: custom\nargs: [\"{prompt}\"]\nmodel: 4.10\nwarm: no\n"+
		"env:\n  TOOLS: 1\n  KEY: null\nfallback: b, c\nprompt-type: append\npermissionMode: plan\ncontext: {limit: 2}\n---\nNotes.\nSystem-prompt:\nHi")
	same(t, e, Entry{
		Alias: "Code-Helper", Tool: "code_helper", Command: []string{"llm", "-q"}, ProviderType: ProviderCustom, Args: []string{"{prompt}"},
		Model: "4.10", Warm: new(false), Env: map[string]*string{"TOOLS": new("1"), "KEY": nil}, Fallback: []string{"b", "c"},
		Access: agent.ReadOnly, Context: &Context{Limit: 2}, SystemPrompt: "Hi",
	})
}

func TestUntaggedExampleStaysInTheDescription(t *testing.T) {
	const description = "Picks a knot.\nContext: A boat\nuser: Which one?\nassistant: A bowline."
	e := loadAgent(t, "---\ndescription: "+description+"\nprompt-type: override\n---")
	same(t, e, Entry{Alias: "a", Command: []string{"claude"}, Description: description, ReplacePrompt: true})
}

func TestResourceFolders(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PANTRY", dir)
	e := loadAgent(t, "---\nresource_dirs: $PANTRY, absent\n---\nSee [resource_dir].")
	same(t, e.SystemPrompt, "See "+dir+".")
	mentions(t, e.Problems, `a.md:2: the resource folder "absent" does not exist`)
	same(t, e.Broken(), false)
}

func TestBrokenAgents(t *testing.T) {
	for lines, want := range map[string]string{
		"tool: Read\n---":                   `a.md:3: unknown key "tool"; did you mean "tools"?`,
		" disalowed-tools: Bash\n---":       `a.md:3: unknown key "disalowed-tools"`,
		"Acess: edit\n---":                  `a.md:3: unknown key "Acess"`,
		"optinal:\n  access: edit\n---":     `a.md:4: "access" would be ignored`,
		"tools: Read\ntools: Bash\n---":     `a.md:4: "allowedTools" is already set on line 3`,
		"tools:\n  write: false\n---":       `a.md:3: "allowedTools" must be a list`,
		"tools: Read\nand the rest\n---":    `a.md:4: the value of "tools" is not valid YAML`,
		"resume-session: often\n---":        `a.md:3: "resumeSession" must be true or false or a whole number`,
		"tools: Bash(ls:*, Read\n---":       `a.md:3: check the brackets of "Bash(ls:*, Read"`,
		"tools: Bash(a) (b)\n---":           `a.md:3: check the brackets of "(b)"`,
		"readonly: true\naccess: full\n---": `a.md:3: "readonly" makes the agent read-only, and "access" says otherwise`,
		"disallowed-tools: All tools\n---":  `a.md:3: "All" is not a tool`,
		"tools: all\n---":                   `a.md:3: "all" is not a tool`,
		"disallowed-tools=Bash\n---":        `a.md:3: write a colon after "disallowed-tools"`,
		"readnoly: true\n---":               `a.md:3: unknown key "readnoly"`,
		"permisionMode: plan\n---":          `a.md:3: unknown key "permisionMode"`,
		"enabeld: false\n---":               `a.md:3: unknown key "enabeld"`,
		"forbidden-tools: Bash\n---":        `a.md:3: unknown key "forbidden-tools"`,
		"tools: Read\nBody":                 "a.md:1: the front matter that starts here is never closed",
	} {
		e := loadAgent(t, "---\ndescription: d\n"+lines)
		mentions(t, e.Problems, want)
		same(t, e.Broken(), true)
		same(t, e.ToolName(), "a")
	}
	e := loadAgent(t, "---\nname: a\nmdoel: m\nflavour: x\n---")
	same(t, e.Problems, []Problem{{Message: `unknown key "mdoel" is ignored; did you mean "model"?`, Warning: true}})
}

func TestIgnoredRestrictionIsNamed(t *testing.T) {
	for lines, want := range map[string]string{
		"settings:\n  access: read-only":             `a.md:4: "access" would be ignored under "settings"`,
		"description: d\ndisallowed-tools Bash":      `a.md:4: "disallowed-tools" would be ignored under "description"`,
		"description: d\n- disallowed-tools: Bash":   `a.md:4: "disallowed-tools" would be ignored under "description"`,
		"description: \"d\n  disallowed-tools: Bash": `a.md:4: "disallowed-tools" would be ignored under "description"`,
		"color: red\ntools Read":                     `a.md:4: "tools" would be ignored under "color"`,
		"restricted_tools: Bash":                     `a.md:3: "restricted_tools" is ignored`,
		"sandbox_mode: read-only":                    `a.md:3: "sandbox_mode" is ignored`,
	} {
		mentions(t, loadAgent(t, "---\nname: a\n"+lines+"\n---").Problems, want)
	}
	for _, prose := range []string{"|\n  Tools: any", "Picks\n  tools for a job", "d\n<example>\ntools: Read\n</example>", "d\n# tools: Read"} {
		same(t, loadAgent(t, "---\ndescription: "+prose+"\n---").Problems, nil)
	}
}

func TestOddlyWrittenRestrictionHolds(t *testing.T) {
	e := loadAgent(t, "---\npermissionMode: plna\ndisallowed-tools: !Bash\nmcp-config:\n  a: {command: a, disabled: yes}\n  b: {command: b, enabled: false}\n---")
	same(t, e, Entry{Alias: "a", Command: []string{"claude"}, Access: agent.ReadOnly, DisallowedTools: []string{"!Bash"}, MCPServers: map[string]MCPServer{}})
}

func TestPersonaMaySpeakOfSystemPrompts(t *testing.T) {
	const persona = "You write prompts, in this form:\nSystem prompt: ..."
	same(t, loadAgent(t, "---\nagent-name: a\n---\n"+persona).SystemPrompt, persona)
}

func TestAgentFolders(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "team/b.MD", "---\nname: b\n---")
	write(t, dir, "notes.md", "---\ntitle: Notes\n---")
	for link, target := range map[string]string{"gone.md": "absent.md", "loop": "."} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	entries, problems := new(Config).LoadAgents(dir, dir, "claude")
	same(t, entries, []Entry{{Alias: "b", Command: []string{"claude"}}})
	same(t, problems, []Problem{{Message: "is a link to nothing; fix it or remove it", Warning: true}})
	_, problems = new(Config).LoadAgents(filepath.Join(dir, "absent"), dir, "claude")
	mentions(t, problems, "the agent folder cannot be read")
}

func FuzzAgent(f *testing.F) {
	samples, _ := filepath.Glob("testdata/agents/*.md")
	for _, path := range samples {
		text, _ := os.ReadFile(path)
		f.Add(string(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(strings.ToLower(text), "file") || strings.Contains(strings.ToLower(text), "config") {
			t.Skip("would read a file")
		}
		c := checker{file: "a.md", dir: "testdata", strict: true}
		if e, ok := c.agent(textfile.UnixLines(text), "claude"); ok && (e.ToolName() != ToolName(e.ToolName()) || len(e.Command) == 0 && !e.Broken()) {
			t.Errorf("unusable entry: %+v", e)
		}
	})
}
