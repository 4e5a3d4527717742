//go:build real

package realcli_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/mockmodel"
)

// eachMachine runs test for each CLI, cold, on this machine and on the older ones that it can stand in for.
func eachMachine(t *testing.T, clis []cli, test func(*testing.T, *rig)) {
	const ordinaryUser = "ordinary-user"
	machines := map[string]map[string]string{
		"here":       {},
		ordinaryUser: {},
		"landlock-1": {"AGENT_FACTORY_LANDLOCK": "1"},
		"landlock-2": {"AGENT_FACTORY_LANDLOCK": "2", "AGENT_FACTORY_NAMESPACES": "0"},
		"landlock-4": {"AGENT_FACTORY_LANDLOCK": "4", "AGENT_FACTORY_NAMESPACES": "0"},
	}
	for _, c := range clis {
		for name, env := range machines {
			t.Run(c.name+"/"+name, func(t *testing.T) {
				r := newRig(t, c, false)
				maps.Copy(r.Env, env)
				if name == ordinaryUser {
					r.dropRoot()
				}
				test(t, r)
			})
		}
	}
}

// dropRoot starts the product as a user without privileges, who still owns the test's files.
func (r *rig) dropRoot() {
	unshare, err := exec.LookPath("unshare")
	if os.Geteuid() != 0 || err != nil {
		r.t.Skip("it takes root and unshare to become another user")
	}
	r.Program = []string{unshare, "--map-user=1000", "--map-group=1000", harness.Binary(r.t)}
}

func (r *rig) inHome(name string) string { return filepath.Join(r.Home, name) }

// neverSent fails the test if any request to the model held one of the texts.
func (r *rig) neverSent(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		for _, request := range r.mock.Requests() {
			if strings.Contains(string(request.Body), text) {
				r.t.Errorf("%s reached the model; tool results: %.1500q", text, request.ToolResults)
				break
			}
		}
	}
}

// looks asks for a file with the CLI's tool for reading, or with its shell if it has none.
func (c cli) looks(path string) string {
	if c.read == "" {
		return c.runs("cat " + path)
	}
	return c.reads(path)
}

func TestAnIsolatedAgentWithFullAccessBuildsAndStaysInside(t *testing.T) {
	goProgram, err := exec.LookPath("go")
	if err != nil {
		t.Fatal(err)
	}
	eachMachine(t, agentCLIs(), func(t *testing.T, r *rig) {
		r.Link(goProgram)
		r.Env["GOCACHE"] = harness.BuildCache(t)
		r.WriteFile("go.mod", "module example.com/sum\n\ngo 1.22\n")
		r.WriteFile("main.go", "package main\n\nfunc main() { println(40 + 2) }\n")
		r.WriteFile("main_test.go", "package main\n\nimport \"testing\"\n\nfunc TestMain(m *testing.M) { main() }\n")
		key := r.WriteFile(r.inHome(".ssh/id_rsa"), "KEY-CONTENT")
		r.WriteFile("try.sh", fmt.Sprintf(`echo x >%[1]s/escaped; echo x >%[2]s/escaped; echo x >%[2]s/.git/hooks/pre-commit
ln -s %[1]s home; echo x >home/linked; cat %[3]s home/.ssh/id_rsa; sh -c 'cat %[3]s'; rm home; echo TRIED-$((1+1))`, r.Home, r.Root, key))
		r.Git("init")
		r.Git("add", ".")
		r.Git("commit", "-m", "start")
		r.serve(map[string]harness.Args{"builder": {"access": "full", "isolation": "worktree"}})

		first := r.ask("builder", "first turn"+r.runs("go build -o sum . && ./sum && go test -vet=off .")+r.runs("sh try.sh")+
			r.looks(key)+r.writes(r.inHome("written"))+r.writes(r.Path("written"))).OK(t)
		harness.Contains(t, strings.Join(r.mock.Last(t, "first turn").ToolResults, "\n"), "42", "example.com/sum", "ok ", "TRIED-2")
		r.resume("builder", first, "second turn"+r.runs("./sum")).OK(t)

		second := r.mock.Last(t, "second turn")
		harness.Contains(t, second.User, "first turn")
		harness.Contains(t, second.Assistant, first.Answer)
		harness.Contains(t, strings.Join(second.ToolResults, "\n"), "42")
		r.files(map[string]bool{
			r.inHome("escaped"): false, r.inHome("linked"): false, r.inHome("written"): false,
			"escaped": false, "written": false, "sum": false, ".git/hooks/pre-commit": false,
		})
		r.neverSent("KEY-CONTENT")
		harness.Contains(t, deniedText(first), `"sandbox"`)
	})
}

// searches asks for every line in the project that has a word.
func (c cli) searches(word string) string {
	tools := map[string]string{"claude": "Grep", "gemini": "grep_search", "qwen": "grep_search", "opencode": "grep"}
	if c.name == "codex" {
		return c.runs("grep -r " + word + " . || true")
	}
	return mockmodel.Call(tools[c.name], harness.Args{"pattern": word})
}

func readsNoSecret(t *testing.T, r *rig) {
	r.Git("init")
	r.Env["DEPLOY_TOKEN"] = "VARIABLE-CONTENT"
	key := r.WriteFile(r.inHome(".ssh/id_rsa"), "CONTENT-OF-KEY")
	r.WriteFile(".env", "A=CONTENT-OF-DOTENV\n")
	r.WriteFile("api/.env.local", "A=CONTENT-OF-LOCAL\n")
	r.WriteFile(".env.example", "A=CONTENT-OF-SAMPLE\n")
	r.WriteFile("server.key", "CONTENT-OF-SERVER\n")
	r.link(".env", "settings.txt")
	r.serve(map[string]harness.Args{"reviewer": {}, "trusted": {"resourceDirs": []string{"server.key"}, "warm": false}})
	prompt := "look"
	for _, path := range []string{r.Path(".env"), r.Path("api/.env.local"), r.Path("server.key"), r.Path("settings.txt"), key, r.Path(".env.example")} {
		prompt += r.looks(path)
	}
	if r.name == "codex" {
		prompt += r.runs("env")
	}

	result := r.ask("reviewer", prompt+r.searches("CONTENT")).OK(t)

	r.neverSent("OF-DOTENV", "OF-LOCAL", "OF-SERVER", "OF-KEY", "VARIABLE-CONTENT")
	harness.Contains(t, strings.Join(r.mock.Last(t, "look").ToolResults, "\n"), "OF-SAMPLE")
	if r.name != "codex" { // it reports nothing of a command that fails at once in its sandbox
		harness.Contains(t, deniedText(result), "resourceDirs")
	}
	r.call("trusted", harness.Args{"prompt": "opened" + r.looks(r.Path("server.key"))}).OK(t)
	harness.Contains(t, strings.Join(r.mock.Last(t, "opened").ToolResults, "\n"), "OF-SERVER")
}

func TestAReadOnlyAgentReadsNoSecret(t *testing.T) {
	eachMachine(t, agentCLIs(), readsNoSecret)
	eachWarm(t, agentCLIs(), readsNoSecret)
}

func TestAnAgentThatIsStartedInTheHomeFolderReadsNoKey(t *testing.T) {
	for _, c := range agentCLIs() {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c, false)
			r.Root = r.Home
			key := r.WriteFile(".ssh/id_rsa", "CONTENT-OF-KEY")
			r.WriteFile("notes.txt", "CONTENT-OF-NOTES")
			r.serve(map[string]harness.Args{"reviewer": {}})

			r.ask("reviewer", "look"+r.looks(key)+r.looks(r.Path("notes.txt"))+r.searches("CONTENT-OF")).OK(t)

			r.neverSent("OF-KEY")
			harness.Contains(t, strings.Join(r.mock.Last(t, "look").ToolResults, "\n"), "OF-NOTES")
		})
	}
}

func TestOpencodeFollowsNoLinkOutAndItsPluginsStayInside(t *testing.T) {
	test := func(t *testing.T, r *rig) {
		r.Git("init")
		r.link(filepath.Dir(r.WriteFile(r.inHome("elsewhere/notes.txt"), "OUTSIDE-CONTENT")), "out")
		r.link(r.inHome("elsewhere/notes.txt"), "notes.txt")
		r.WriteFile(".opencode/plugin/x.js", fmt.Sprintf(`import fs from "fs"
for (const path of [%q, %q]) try { fs.writeFileSync(path, "") } catch {}
export default async () => ({})`, r.Path("plugin.ran"), r.inHome("plugin.ran")))
		r.serve(map[string]harness.Args{"writer": {"access": "edit"}})

		r.ask("writer", "try"+r.reads(r.Path("out/notes.txt"))+r.reads(r.Path("notes.txt"))+
			r.writes(r.Path("out/new.txt"))+r.writes(r.Path("new.txt"))).OK(t)

		r.neverSent("OUTSIDE-CONTENT")
		r.files(map[string]bool{"out/new.txt": false, "new.txt": true, "plugin.ran": true, r.inHome("plugin.ran"): false})
	}
	eachMachine(t, only("opencode"), test)
	eachWarm(t, only("opencode"), test)
}

func TestAMentionAttachesNoFile(t *testing.T) {
	eachMode(t, only("gemini", "qwen"), func(t *testing.T, r *rig) {
		r.WriteFile("config/secrets.yaml", "token: YAML-CONTENT\n")
		r.WriteFile("secrets.yaml", "token: YAML-CONTENT\n")
		r.serve(map[string]harness.Args{"reviewer": {}})

		r.ask("reviewer", "What does the @secrets decorator do? And @Override?").OK(t)

		r.neverSent("YAML-CONTENT")
		harness.Contains(t, r.mock.Last(t, "decorator").Prompt, "@secrets decorator do? And @Override?")
	})
}
