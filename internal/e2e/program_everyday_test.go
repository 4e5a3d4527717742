package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// offeredFlags returns the flags that a definition names, without their dashes: the typed arguments,
// the short names that their descriptions start with, and the listing in the description of "flags".
func offeredFlags(t *testing.T, tool *mcp.Tool) map[string]bool {
	t.Helper()
	var schema struct {
		Properties map[string]struct{ Description string }
	}
	if err := json.Unmarshal(harness.JSON(t, tool.InputSchema), &schema); err != nil {
		t.Fatal(err)
	}
	offered, short := map[string]bool{}, regexp.MustCompile(`^\(-(..?)\)`)
	for name, p := range schema.Properties {
		offered[strings.TrimPrefix(name, "flag_")] = true
		if match := short.FindStringSubmatch(p.Description); match != nil {
			offered[match[1]] = true
		}
	}
	for word := range strings.FieldsSeq(schema.Properties["flags"].Description) {
		if word = strings.Trim(word, "()"); strings.HasPrefix(word, "-") {
			offered[strings.TrimLeft(word, "-")] = true
		}
	}
	return offered
}

// serveInstalled serves those of the commands that this machine has, each under its words joined by
// dashes, once all their pages have been read.
func serveInstalled(t *testing.T, p *harness.Project, commands []string) (*harness.Server, map[string]string) {
	t.Helper()
	p.Env["PATH"] = os.Getenv("PATH")
	var entries []string
	names := map[string]string{}
	for _, command := range commands {
		program, sub, _ := strings.Cut(command, " ")
		if _, err := exec.LookPath(program); err != nil || names[command] != "" {
			continue
		}
		names[command] = strings.ReplaceAll(command, " ", "-")
		if sub == "" {
			entries = append(entries, fmt.Sprintf(`{"command": %q, "alias": %[1]q, "providerType": "plain"}`, program))
		} else {
			entries = append(entries, fmt.Sprintf(`{"command": %q, "subcommands": [%q]}`, program, sub))
		}
	}
	p.Entries(entries...)
	p.Run("list")
	return p.Serve(), names
}

// The result depends on the programs and manuals of the machine, so this is a measurement to ask for.
func TestEverydayFlagsAreOffered(t *testing.T) {
	if os.Getenv("AGENT_FACTORY_TEST_EVERYDAY") == "" {
		t.Skip("set AGENT_FACTORY_TEST_EVERYDAY=1 on a machine with manual pages")
	}
	text, err := os.ReadFile("testdata/everyday-flags.txt")
	if err != nil {
		t.Fatal(err)
	}
	var commands []string
	wanted := map[string][]string{}
	for line := range strings.Lines(string(text)) {
		if command, flags, _ := strings.Cut(line, ":"); line[0] != '#' {
			commands, wanted[command] = append(commands, command), strings.Fields(flags)
		}
	}
	p := harness.Parallel(t)
	for _, name := range []string{"PYENV_ROOT", "RUSTUP_HOME"} { // version managers look in the home folder
		p.Env[name] = os.Getenv(name)
	}
	s, names := serveInstalled(t, p, commands)

	flags, offered := 0, 0
	for command, name := range names {
		tool := s.Tool(name)
		if size := len(harness.JSON(t, tool)); size > 8000 {
			t.Errorf("%s has %d bytes", name, size)
		}
		known := offeredFlags(t, tool)
		for _, flag := range wanted[command] {
			flags++
			if known[strings.TrimLeft(flag, "-")] {
				offered++
			} else {
				t.Logf("%s %s is not offered", command, flag)
			}
		}
	}
	t.Logf("%d of %d flags of %d commands are offered", offered, flags, len(names))
	if offered*100 < flags*95 {
		t.Error("that is less than 95%")
	}
}

// everydayCalls holds a command, the rest of its line in a shell, and the same as a call.
var everydayCalls = [][3]string{
	{"git log", "--oneline --author=Test -n 1", `{"oneline": true, "author": "Test", "max-count": 1}`},
	{"git log", "--committer=Test --stat", `{"committer": "Test", "stat": true}`},
	{"git diff", "--name-status HEAD~1", `{"name-status": true, "args": ["HEAD~1"]}`},
	{"git status", "-sb", `{"short": true, "branch": true}`},
	{"git branch", "--show-current", `{"show-current": true}`},
	{"git blame", "--porcelain -L 1,1 a.txt", `{"porcelain": true, "L": "1,1", "args": ["a.txt"]}`},
	{"git grep", "-n -i SECOND", `{"line-number": true, "ignore-case": true, "args": ["SECOND"]}`},
	{"git rev-parse", "--short HEAD", `{"short": true, "args": ["HEAD"]}`},
	{"go list", "-m -f '{{.Path}}'", `{"m": true, "f": "{{.Path}}"}`},
	{"gofmt", "-l m.go", `{"l": true, "args": ["m.go"]}`},
	{"curl", `-s -H 'A: b' -w '%{size_download}' file:///dev/null`, `{"silent": true, "flags": {"header": "A: b", "write-out": "%{size_download}"}, "args": ["file:///dev/null"]}`},
	{"grep", "-n -A 1 pear t.csv", `{"line-number": true, "after-context": 1, "args": ["pear", "t.csv"]}`},
	{"sed", "-n -E -e '/p+l/p' t.csv", `{"quiet": true, "regexp-extended": true, "expression": "/p+l/p", "args": ["t.csv"]}`},
	{"awk", "-F , -v n=2 '{print $n}' t.csv", `{"F": ",", "v": "n=2", "args": ["{print $n}", "t.csv"]}`},
	{"find", ". -maxdepth 1 -name '*.csv'", `{"args": ["."], "maxdepth": "1", "name": "*.csv"}`},
	{"ls", "-l -h t.csv", `{"l": true, "human-readable": true, "args": ["t.csv"]}`},
	{"sort", "-t , -k 2 -n -r t.csv", `{"field-separator": ",", "key": "2", "numeric-sort": true, "reverse": true, "args": ["t.csv"]}`},
	{"uniq", "-c t.csv", `{"count": true, "args": ["t.csv"]}`},
	{"cut", "-d , -f 2 t.csv", `{"delimiter": ",", "fields": "2", "args": ["t.csv"]}`},
	{"head", "-n 1 t.csv", `{"lines": "1", "args": ["t.csv"]}`},
	{"tail", "-n 1 t.csv", `{"lines": "1", "args": ["t.csv"]}`},
	{"wc", "-l t.csv", `{"lines": true, "args": ["t.csv"]}`},
	{"tr", "-d p < a.txt", `{"delete": true, "args": ["p"], "stdin": "second\n"}`},
	{"du", "-s -h t.csv", `{"summarize": true, "human-readable": true, "args": ["t.csv"]}`},
	{"diff", "-u a.txt t.csv", `{"unified": true, "args": ["a.txt", "t.csv"]}`},
	{"tar", "-c -v -f /dev/null t.csv", `{"create": true, "verbose": true, "file": "/dev/null", "args": ["t.csv"]}`},
	{"jq", `-r --arg k name '.[$k]' o.json`, `{"r": true, "arg": ["k", "name"], "args": [".[$k]", "o.json"]}`},
	{"make", "-n -f rules.mk", `{"just-print": true, "file": "rules.mk"}`},
	{"gcc", "-E -x c a.txt", `{"E": true, "x": "c", "args": ["a.txt"]}`},
	{"python3", "-u -c 'print(1)'", `{"u": true, "c": "print(1)"}`},
	{"node", "--eval 'console.log(1)'", `{"eval": "console.log(1)"}`},
	{"perl", "-n -e 'print uc' a.txt", `{"n": true, "e": "print uc", "args": ["a.txt"]}`},
	{"ps", "-p 1 -o pid", `{"pid": "1", "format": "pid"}`},
	{"sqlite3", "-header -csv :memory: 'select 1 as n'", `{"header": true, "csv": true, "args": [":memory:", "select 1 as n"]}`},
	{"xargs", "-n 1 echo < a.txt", `{"max-args": "1", "args": ["echo"], "stdin": "second\n"}`},
	{"date", "-u -d @0", `{"utc": true, "date": "@0"}`},
	{"stat", "-c %s t.csv", `{"format": "%s", "args": ["t.csv"]}`},
	{"file", "-b --mime-type o.json", `{"brief": true, "mime-type": true, "args": ["o.json"]}`},
	{"java", "--version", `{"flag_version": true}`},
	{"df", "--output=fstype .", `{"output": "fstype", "args": ["."]}`},
}

func TestEverydayCallsMatchTheShell(t *testing.T) {
	if os.Getenv("AGENT_FACTORY_TEST_EVERYDAY") == "" {
		t.Skip("set AGENT_FACTORY_TEST_EVERYDAY=1 on a machine with manual pages")
	}
	p := committedProject(t)
	for name, content := range map[string]string{
		"t.csv": "pear,3\napple,10\napple,10\n", "o.json": `{"name": "x"}`, "rules.mk": "all:\n\techo made\n",
		"go.mod": "module example.com/m\n", "m.go": "package  m\n",
	} {
		p.WriteFile(name, content)
	}
	p.Env["PYENV_ROOT"] = os.Getenv("PYENV_ROOT")
	var commands []string
	for _, c := range everydayCalls {
		commands = append(commands, c[0])
	}
	s, names := serveInstalled(t, p, commands)
	for _, c := range everydayCalls {
		if name := names[c[0]]; name != "" {
			line := c[0] + " " + c[1]
			harness.Equal(t, line, s.Call(name, json.RawMessage(c[2])).Answer, p.Exec("", "/bin/sh", "-c", line).Stdout)
		}
	}
	t.Logf("%d commands were compared", len(names))
}
