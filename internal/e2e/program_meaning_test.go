package e2e_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// advisedCall makes a call that has flags in its args, and returns the call that the refusal spells out.
func advisedCall(t *testing.T, s *harness.Server, tool string, words ...string) args {
	t.Helper()
	const cue = "call again with "
	_, advice, _ := strings.Cut(s.Call(tool, args{"args": words}).Fails(t, cue).Text, cue)
	var call args
	if err := json.NewDecoder(strings.NewReader(advice)).Decode(&call); err != nil {
		t.Fatalf("%v in %q", err, advice)
	}
	return call
}

func committedProject(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.Parallel(t)
	p.Git("init")
	p.Git("config", "user.name", "Test")
	p.Git("config", "user.email", "test@example.com")
	for _, version := range []string{"first", "second"} {
		p.WriteFile("a.txt", version+"\n")
		p.WriteFile("-odd.txt", version+"\n")
		p.Git("add", ".")
		p.Git("commit", "-m", version)
	}
	return p
}

func TestFlagsInArgsAreRefusedWithACallThatWorks(t *testing.T) {
	p := committedProject(t)
	linkReal(t, p, "grep", "sort")
	p.Entries(`{"command": "git"}`, `{"command": "git", "subcommands": ["diff", "log"]}`, `{"command": "grep"}`, `{"command": "sort"}`,
		`{"alias": "narrow", "command": "sort", "expose": ["unique"]}`)
	s := p.Serve()

	for _, line := range []string{
		"git-diff --stat HEAD~1", "git-diff HEAD~1 --name-only -- a.txt", "git-diff -U0 HEAD~1",
		"git-log --oneline -n 1", "git-log --format=%s -1 HEAD", "git-log --grep first --oneline",
		"ask-git log --oneline", "ask-git ls-files -s", "ask-git -C . status -sb",
		"ask-grep -in SECOND a.txt", "ask-grep second a.txt -c", "ask-grep -e x -e second a.txt", "ask-sort -r -k1 a.txt",
	} {
		words := strings.Fields(line)
		terminal := append(strings.Split(strings.TrimPrefix(words[0], "ask-"), "-"), words[1:]...)
		want := p.Exec("", filepath.Join(p.Bin, terminal[0]), terminal[1:]...).OK(t).Stdout
		harness.Equal(t, line, s.Call(words[0], advisedCall(t, s, words[0], words[1:]...)).OK(t).Answer, want)
	}
	harness.Lacks(t, s.Call("narrow", args{"args": []string{"-o", "b.txt", "a.txt"}}).Fails(t, "expose").Text, "call again")
}

func TestTextAndFilesThatStartWithADashStayPositionals(t *testing.T) {
	p := committedProject(t)
	linkReal(t, p, "grep", "seq")
	p.WriteFile("notes.txt", "try --version\n")
	p.Entries(`{"command": "git", "subcommands": ["diff"]}`, `{"command": "grep"}`, `{"command": "seq"}`)
	s := p.Serve()

	harness.Equal(t, "stdin", s.Call("ask-grep", args{"args": []string{"--version"}, "stdin": "a\n--version\n"}).OK(t).Answer, "--version\n")
	harness.Equal(t, "a file", s.Call("ask-grep", args{"args": []string{"--version", "notes.txt"}}).OK(t).Answer, "try --version\n")
	harness.Equal(t, "numbers", s.Call("ask-seq", args{"args": []string{"-1", "1"}}).OK(t).Answer, "-1\n0\n1\n")
	harness.Contains(t, s.Call("git-diff", args{"args": []string{"HEAD~1", "-odd.txt"}}).OK(t).Answer, "+second")
}

func TestGoTestWithFlagsInArgsReachesSubpackages(t *testing.T) {
	p := harness.Parallel(t)
	linkReal(t, p, "go")
	p.WriteFile("go.mod", "module example.com/m\n")
	p.WriteFile("m.go", "package m\n")
	p.WriteFile("sub/sub_test.go", "package sub\n")
	p.Entries(`{"command": "go", "subcommands": ["test"]}`)
	s := p.Serve()

	// With -n, go prints the commands in place of compiling, which would take long with an empty cache.
	call := advisedCall(t, s, "go-test", "-n", "-run", "TestX", "-v", "./...")
	harness.Equal(t, "the call", string(harness.JSON(t, call)), `{"args":["./..."],"flags":{"-n":true,"-run":"TestX","-v":true}}`)
	harness.Contains(t, s.Call("go-test", call).OK(t).Text, "example.com/m/sub")
}

const pushHelp = `Usage: deploy [options]

Options:
  -p, --prompt <text>      The task
      --push               Push afterwards (default true)
      --sign               Sign it, default true
      --think string[="true"]   Thinking: true/false or high/low
      --color[=WHEN]       One of: always, never
      --verify             Run the checks
      --no-verify          Skip the checks
      --no-cache           Fetch again
      --follow             Follow links (default)
      --resume [id]        Go on with a job
      --quiet              Say less
`

func TestFalseSwitchesAFlagOff(t *testing.T) {
	p := harness.Parallel(t)
	deploy := p.Fake("deploy", fakecli.Behaviour{Help: pushHelp, Stdout: "ok"})
	p.Entries(`{"alias": "program", "command": "deploy", "providerType": "plain"}`,
		`{"alias": "agent", "command": "deploy", "defaultArgs": {"think": false}, "expose": ["push"]}`)
	s := p.Serve()

	for name, want := range map[string]string{
		"push": "--push=false", "sign": "--sign=false", "think": "--think=false", "color": "--color=never",
		"verify": "--no-verify", "cache": "--no-cache", "no-cache": "", "resume": "", "quiet": "",
	} {
		s.Call("program", args{"flags": args{name: false}}).OK(t)
		harness.Equal(t, name, strings.Join(deploy.Last().Args, " "), want)
	}
	s.Call("agent", args{"prompt": "hi", "push": false}).OK(t)
	harness.Contains(t, strings.Join(deploy.Last().Args, " "), "--think=false", "--push=false")
	s.Call("program", args{"follow": false}).Fails(t, "on by default")
	s.Call("program", args{"flags": args{"hidden": false}}).Fails(t, `"no-hidden": true`)
}

func TestFalseDoesNotReachADangerousNegation(t *testing.T) {
	p := harness.Parallel(t)
	deploy := p.Fake("deploy", fakecli.Behaviour{Help: pushHelp})
	p.Config(`{"security": {"dangerousFlags": ["--no-verify"]}, "tools": [{"command": "deploy", "providerType": "plain"}]}`)
	p.Serve().Call("ask-deploy", args{"flags": args{"verify": false}}).Fails(t, "dangerousFlags")
	harness.Equal(t, "runs", len(deploy.Calls()), 0)
}

const scriptHelp = `usage: snake [option] ... [-m mod | file] [arg] ...
Options:
-m mod : run library module as a script (terminates option list)
-u     : force the output to be unbuffered
`

func TestAModuleGetsItsArgumentsAsWritten(t *testing.T) {
	p := harness.Parallel(t)
	snake := p.Fake("snake", fakecli.Behaviour{Help: scriptHelp})
	s := p.Serve("snake")
	s.Call("ask-snake", args{"m": "unittest", "u": true, "args": []string{"discover", "-s", "tests"}}).OK(t)
	harness.Equal(t, "arguments", strings.Join(snake.Last().Args, " "), "-u -m unittest discover -s tests")
	s.Call("ask-snake", advisedCall(t, s, "ask-snake", "-m", "pytest", "-x")).OK(t)
	harness.Equal(t, "arguments", strings.Join(snake.Last().Args, " "), "-m pytest -x")
}

func TestNothingWaitsForAnEditorOrAPassword(t *testing.T) {
	p := committedProject(t)
	waits := p.Script(filepath.Join(p.Home, "wait"), "exec /bin/sleep 60")
	for _, name := range []string{"EDITOR", "VISUAL", "KUBE_EDITOR", "PAGER", "GIT_ASKPASS", "SSH_ASKPASS"} {
		p.Env[name] = waits
	}
	p.Git("config", "sequence.editor", waits)
	p.Script(filepath.Join(p.Home, "reword"), `echo reworded > "$1"`)
	agent := p.Fake("fake", fakecli.Behaviour{Stdout: "ok"})
	p.Entries(`{"command": "git", "subcommands": ["commit", "rebase", "credential"], "timeout": "30s"}`,
		`{"alias": "reword", "command": "git", "env": {"EDITOR": "${HOME}/reword"}}`,
		`{"alias": "helper", "command": "fake", "providerType": "custom"}`)
	s := p.Serve()

	s.Call("git-commit", args{"amend": true}).OK(t)
	harness.Contains(t, p.Git("log", "-1", "--format=%s"), "second")
	s.Call("git-commit", args{"flags": args{"allow-empty": true}}).Fails(t, "empty commit message")
	s.Call("git-rebase", args{"interactive": true, "args": []string{"HEAD~1"}}).OK(t)
	s.Call("git-credential", args{"args": []string{"fill"}, "stdin": "protocol=https\nhost=example.com\n"}).Fails(t, "prompts disabled")
	s.Call("reword", args{"subcommand": "commit", "flags": args{"amend": true}}).OK(t)
	harness.Contains(t, p.Git("log", "-1", "--format=%s"), "reworded")
	s.Ask("helper", "hi")
	harness.Lacks(t, string(harness.JSON(t, agent.Last().Env)), waits)
}

func TestAStrippedEnvironmentIsMadeLikeATerminals(t *testing.T) {
	p := harness.Parallel(t)
	p.Script(filepath.Join(p.Home, "go/bin/lint"), "echo linted")
	p.Script(filepath.Join(p.Home, ".local/bin/build"), `lint; printf 'é' | wc -m; test -n "$USER" && echo named`)
	p.Env["PATH"] = "/usr/bin:/bin"
	delete(p.Env, "LANG")
	p.WriteFile("sub/file", "")
	p.Entries(`{"command": "build", "providerType": "plain"}`, `{"command": "printenv", "cwd": "sub"}`)
	s := p.Serve()
	harness.Equal(t, "output", strings.Fields(s.Call("ask-build", args{}).OK(t).Answer), []string{"linted", "1", "named"})
	harness.Equal(t, "PWD", s.Call("ask-printenv", args{"args": []string{"PWD"}}).OK(t).Answer, p.Path("sub")+"\n")
}
