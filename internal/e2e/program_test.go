package e2e_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/fakecli"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// linkReal puts programs of this machine on the project's PATH.
func linkReal(t *testing.T, p *harness.Project, names ...string) {
	t.Helper()
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Fatal(err)
		}
		if !p.Exists(filepath.Join(p.Bin, name)) {
			p.Link(path)
		}
	}
}

func TestRealGit(t *testing.T) {
	p := harness.Parallel(t)
	p.Git("init")
	p.Git("config", "user.name", "Test")
	p.Git("config", "user.email", "test@example.com")
	p.WriteFile("-odd name.txt", "text")
	p.Entries(`{"command": "git"}`, `{"command": "git", "subcommands": ["commit", "log"]}`)
	s := p.Serve()

	const message = "--amend; $(x)"
	s.Call("ask-git", args{"subcommand": "add", "args": []string{"-odd name.txt"}}).OK(t)
	s.Call("git-commit", args{"message": message}).OK(t)
	s.Call("ask-git", args{"subcommand": "commit", "flags": args{"m": "second", "allow-empty": true}}).OK(t)
	harness.Equal(t, "subjects", s.Call("git-log", args{"flags": args{"format": "%s"}}).OK(t).Answer, "second\n"+message+"\n")
	harness.Contains(t, s.Call("ask-git", args{"subcommand": "log", "flags": args{"oneline": true, "n": 1}}).OK(t).Answer, " second\n")

	result := s.Call("ask-git", args{"subcommand": "commit", "flags": args{"no-such-flag": true}}).Fails(t, "unknown option", "Known flags", "--message")
	harness.Equal(t, "exit code", result.ExitCode, 129)
	s.Call("ask-git", args{"subcommand": "-c alias.x=!true x"}).Fails(t, "holds a flag")

	harness.Equal(t, "a NUL-separated list", s.Call("ask-git", args{"subcommand": "ls-files", "flags": args{"z": true}}).OK(t).Answer, "-odd name.txt\n")
	harness.Contains(t, s.Call("ask-git", args{"args": []string{"log", "-odd name.txt"}}).OK(t).Answer, message)
	harness.Contains(t, s.Call("ask-git", args{"subcommand": "commit", "flags": args{"help": true}}).OK(t).Answer, "-m, --message")
}

func TestRealGrepSortAndGo(t *testing.T) {
	p := harness.Parallel(t)
	linkReal(t, p, "grep", "sed", "sort", "go")
	s := p.Serve("grep", "sed", "sort", "go")

	harness.Equal(t, "sed", s.Call("ask-sed", args{"stdin": "apple\n", "flags": args{"expression": "s/p+/b/", "regexp-extended": true}}).OK(t).Answer, "able\n")
	harness.Equal(t, "grep", s.Call("ask-grep", args{"args": []string{"-V"}, "stdin": "a\n-v\n-v\n", "ignore-case": true, "max-count": 1}).OK(t).Answer, "-v\n")
	noMatch := s.Call("ask-grep", args{"args": []string{"z"}, "stdin": "a\n"}).OK(t)
	harness.Equal(t, "no match", []any{noMatch.Status, noMatch.ExitCode}, []any{"done", 1})
	harness.Contains(t, s.Call("ask-grep", args{"args": []string{"z", "absent.txt"}}).Fails(t, "absent.txt").Stderr, "absent.txt")

	sorted := s.Call("ask-sort", args{"stdin": "a-2\nb-10\n", "flags": args{"t": "-", "k": "2", "n": true, "r": true}}).OK(t)
	harness.Equal(t, "sort", sorted.Answer, "b-10\na-2\n")
	harness.Contains(t, s.Call("ask-go", args{"subcommand": "env", "flags": args{"json": true}, "args": []string{"GOOS"}}).OK(t).Answer, `"GOOS":`)
}

func shipProject(t *testing.T, security, keys string) (*harness.Fake, *harness.Server) {
	t.Helper()
	p := harness.Parallel(t)
	ship := p.Fake("ship", fakecli.Behaviour{Help: fakecli.ShipHelp, Stdout: "ok", SubHelp: map[string]string{
		"quote": "Usage: ship quote [OPTIONS]\n\nOptions:\n  -w, --weight <KG>  Weight\n  -e, --exec <CMD>   Run a command\n",
	}})
	p.Config(`{"security": {` + security + `}, "tools": [{"alias": "ship", "command": "ship", "parserStrategy": "gnu"` + keys + `}]}`)
	return ship, p.Serve()
}

func TestFlagsBecomeTypedArguments(t *testing.T) {
	ship, s := shipProject(t, "", `, "args": ["--region=eu"], "defaultArgs": {"count": 2}`)
	types := map[string]string{}
	for name, p := range s.Properties("ship") {
		types[name] = p.Type
	}
	harness.Equal(t, "types", types, map[string]string{
		"args": "array", "stdin": "string", "subcommand": "string", "flags": "object", "cwd": "string", "background": "boolean", "count": "integer", "mode": "string",
		"tag": "array", "color": "string", "track": "boolean", "flag_stdin": "boolean", "exec": "string", "quiet": "boolean",
	})
	for _, c := range []struct {
		call args
		want string
	}{
		{args{"args": []string{"a", "-"}}, "--count 2 a -"},
		{args{"count": 3, "args": []string{"a", "-> b"}}, "--count 3 -- a -> b"},
		{args{"args": []string{"a", "--", "-b"}}, "--count 2 a -- -b"},
		{args{"tag": []string{"x", "--y"}, "track": false, "quiet": false}, "--count 2 --tag x --tag=--y --no-track"},
		{args{"color": "", "flag_stdin": true}, "--count 2 --color --stdin"},
		{args{"color": true}, "--count 2 --color"},
		{args{"color": "never", "flags": args{"n": 5, "hidden": "v"}}, "--color=never --hidden=v --count 5"},
		{args{"quiet": true, "subcommand": "quote", "flags": args{"w": 1.5}}, "--count 2 --quiet quote --weight 1.5"},
		{args{"subcommand": "unlisted"}, "--count 2 unlisted"},
	} {
		s.Call("ship", c.call).OK(t)
		harness.Equal(t, fmt.Sprint(c.call), strings.Join(ship.Last().Args, " "), "--region=eu "+c.want)
	}
	s.Call("ship", args{"mode": "land"}).Fails(t, "air")
	s.Call("ship", args{"hidden": true}).Fails(t, `"flags"`)
	s.Call("ship", args{"exec": []string{"a", "b"}}).Fails(t, `"flags"`, "repeat")
	s.Call("ship", args{"flags": args{"exec=rm": true}}).Fails(t, "not a flag's name")
	s.Call("ship", args{"flags": args{"z": "--exec"}}).Fails(t, "taken for a flag")

	var probed []string
	for _, probe := range ship.Log(fakecli.Probe) {
		probed = append(probed, strings.Join(probe.Args, " "))
	}
	harness.Equal(t, "probes", probed, []string{"--help", "quote --help"})
}

func TestDangerousFlagsAreBlockedHoweverSpelled(t *testing.T) {
	ship, s := shipProject(t, `"dangerousFlags": ["--exec"]`, "")
	for _, call := range []args{
		{"exec": "rm"}, {"flags": args{"exec": "rm"}}, {"flags": args{"x": "rm"}}, {"flags": args{"exe": "rm"}}, {"flags": args{"-qx": "rm"}},
		{"flags": args{"hidden": true}}, {"args": []string{"-exec", "rm"}}, {"args": []string{"--", "--ex=rm"}}, {"args": []string{"-qxrm"}},
		{"subcommand": "quote", "flags": args{"e": "rm"}}, {"args": []string{"quote", "-e", "rm"}},
	} {
		s.Call("ship", call).Fails(t)
	}
	harness.Equal(t, "runs", len(ship.Calls()), 0)
	s.Call("ship", args{"tag": []string{"--exec"}, "args": []string{"--", "-q"}}).OK(t)
	harness.Equal(t, "arguments", ship.Last().Args, []string{"--tag=--exec", "--", "-q"})
}

func TestExposeNarrowsTheFlags(t *testing.T) {
	ship, s := shipProject(t, "", `, "expose": ["n", "weight", "hidden"]`)
	s.Call("ship", args{"quiet": true}).Fails(t, "unknown argument")
	s.Call("ship", args{"flags": args{"quiet": true}}).Fails(t, "expose")
	s.Call("ship", args{"count": 1, "hidden": "", "subcommand": "quote", "flags": args{"w": 2}}).OK(t)
	harness.Equal(t, "arguments", strings.Join(ship.Last().Args, " "), "--count 1 --hidden quote --weight 2")
}

func TestHundredsOfFlagsFitAndStayReachable(t *testing.T) {
	p := harness.Parallel(t)
	help := "Usage: big [options]\n\nOptions:\n"
	for i := range 300 {
		help += fmt.Sprintf("  --option-number-%d <value>  Sets the option with this number, at some length\n", i)
	}
	big := p.Fake("big", fakecli.Behaviour{Help: help})
	s := p.Serve("big")
	if size := len(harness.JSON(t, s.Tool("ask-big"))); size > 8000 {
		t.Errorf("the definition has %d bytes", size)
	}
	offered := offeredFlags(t, s.Tool("ask-big"))
	for i := range 300 {
		if name := fmt.Sprintf("option-number-%d", i); !offered[name] {
			t.Errorf("%s is not offered", name)
		}
	}
	s.Call("ask-big", args{"option-number-0": "a", "option-number-298": "y", "flags": args{"option-number-299": "z"}}).OK(t)
	harness.Equal(t, "arguments", strings.Join(big.Last().Args, " "), "--option-number-0 a --option-number-298 y --option-number-299 z")

	huge := p.Fake("huge", fakecli.Behaviour{Help: help + strings.ReplaceAll(help, "option-number", "further-option-number")})
	s = p.Serve("huge")
	definition := harness.JSON(t, s.Tool("ask-huge"))
	if len(definition) > 8000 {
		t.Errorf("the definition has %d bytes", len(definition))
	}
	harness.Contains(t, string(definition), "more have no room")
	s.Call("ask-huge", args{"flags": args{"further-option-number-299": "z"}}).OK(t)
	harness.Equal(t, "arguments", huge.Last().Args, []string{"--further-option-number-299", "z"})
}

const seekHelp = `Usage: seek [-L] [path...] [expression]

Options:
  -L             Follow links
  -name PATTERN  Match the name
  -mtime N       Match the age
  -delete        Remove what has matched
`

func TestAnExpressionFollowsThePathsAndActsLast(t *testing.T) {
	p := harness.Parallel(t)
	seek := p.Fake("seek", fakecli.Behaviour{Help: seekHelp})
	p.Entries(`{"alias": "seek", "command": "seek"}`, `{"alias": "look", "command": "seek", "expose": ["name"]}`)
	s := p.Serve()
	for want, call := range map[string]args{
		"-L src -name *.tmp -mtime -1 -delete": {"args": []string{"src"}, "L": true, "flags": args{"delete": true, "name": "*.tmp", "mtime": -1}},
		"src ! -name a":                        {"args": []string{"src", "!", "-name", "a"}},
	} {
		s.Call("seek", call).OK(t)
		harness.Equal(t, "arguments", strings.Join(seek.Last().Args, " "), want)
	}
	s.Call("seek", args{"args": []string{".", "-name", "a"}, "delete": true}).Fails(t, "order")
	s.Call("seek", args{"name": "-delete"}).Fails(t, "taken for a flag")
	s.Call("look", args{"args": []string{".", "-delete"}}).Fails(t, "expose")
	harness.Equal(t, "runs", len(seek.Calls()), 2)
}

func TestBothEndsOfALongStderrComeBack(t *testing.T) {
	p := harness.Parallel(t)
	p.Fake("greet", fakecli.Behaviour{Help: fakecli.GreeterHelp, Exit: 1, Stderr: "first complaint\n" + strings.Repeat("more\n", 5000) + "last complaint"})
	p.Serve("greet").Call("ask-greet", args{}).Fails(t, "first complaint", "[...]", "last complaint")
}

const acmeHelp = `Usage: acme [options]

Options:
  -p, --prompt <text>     The task
  -m, --model <name>      Model to use
  --system-prompt <text>  Instructions
  --headless              Run without the interface
  --yes                   Run non-interactively, approving everything
`

func TestAnUnknownAgentCLIIsInferred(t *testing.T) {
	p := harness.Parallel(t)
	acme := p.Fake("acme", fakecli.Behaviour{Help: acmeHelp, Stdout: "Done."})
	greet := p.Fake("greet", fakecli.Behaviour{Help: fakecli.GreeterHelp, Stdout: "Done."})
	p.Entries(
		`{"command": "acme", "systemPrompt": "Be brief."}`,
		`{"command": "greet", "systemPrompt": "Be kind."}`,
		`{"alias": "raw", "command": "acme", "providerType": "plain"}`,
		`{"alias": "a", "command": "acme", "access": "read-only"}`,
		`{"alias": "b", "command": "greet", "allowedTools": ["Read"]}`,
		`{"alias": "c", "command": "greet", "providerType": "custom", "access": "edit"}`)
	s := p.Serve()

	s.Call("ask-acme", args{"prompt": "--version", "model": "big"}).OK(t)
	harness.Equal(t, "arguments", acme.Last().Args, []string{"--headless", "--model", "big", "--system-prompt", "Be brief.", "--prompt", " --version"})
	s.Ask("ask-greet", "Hello")
	harness.Contains(t, greet.Last().Stdin, "Be kind.", "Hello")
	s.Call("raw", args{"yes": true}).OK(t)

	agents := p.List()
	harness.Equal(t, "access", harness.Named(t, agents, "ask-acme").Access, "unrestricted")
	harness.Equal(t, "access", harness.Named(t, agents, "a").Access, "read-only")
	harness.Equal(t, "access", harness.Named(t, agents, "c").Access, "edit")
	harness.Unavailable(t, agents, "b", "enforce")
	harness.Contains(t, p.Run("inspect", "acme").OK(t).Stdout, "-p, --prompt", "Inferred", "--headless")
}
