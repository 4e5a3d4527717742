package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

const kilnPage = `Usage: kiln [options] POT

Options:
  -x CMD    Run a command afterwards
  --dry     Change nothing

For all options use "--help all".
`

const kilnManual = `KILN(1)                    General Commands                    KILN(1)

NAME
       kiln - fire pots

OPTIONS
       -x, --exec=<cmd>
           Run a command afterwards.

       --dry
           Change nothing.

       --potter=<name>, --painter=<name>
           Only pots by this person.

       --background=<colour>
           The colour behind the pattern.

       --vent
           Open the lid by so much.
`

// kilnProject installs a program that prints its arguments, and a man that waits for the file "go".
func kilnProject(t *testing.T) *harness.Project {
	t.Helper()
	p := harness.Parallel(t)
	p.Script(filepath.Join(p.Bin, "kiln"), `case "$*" in
--help) printf %s '`+kilnPage+`';;
"--help all") printf 'Options:\n  --cone N  How hot\n  --dye:K=V  Dye K with V\n';;
*) echo "$@";;
esac`)
	p.Script(filepath.Join(p.Bin, "man"), `until [ -e "$HOME/go" ]; do /bin/sleep 0.02; done; printf %s '`+kilnManual+`'`)
	return p
}

func TestFurtherPagesEnrichAToolAfterTheFirstList(t *testing.T) {
	p := kilnProject(t)
	s := p.Serve("kiln")
	_, early := s.Properties("ask-kiln")["potter"]
	harness.Equal(t, "offered before the manual is read", early, false)

	p.WriteFile(filepath.Join(p.Home, "go"), "")
	harness.Eventually(t, "the manual's flags are offered", func() bool { return s.Properties("ask-kiln")["potter"].Type == "string" })
	for want, call := range map[string]args{
		"--painter=Al":                  {"painter": "Al"},
		"-x ls --cone 6 --dye:rim=blue": {"x": "ls", "cone": 6, "dye": []string{"rim=blue"}},
		"--background=red":              {"flag_background": "red"},
		"--potter --vent=2":             {"flags": args{"vent": 2, "potter": true}},
	} {
		harness.Equal(t, want, s.Call("ask-kiln", call).OK(t).Answer, want+"\n")
	}
	harness.Contains(t, p.Run("inspect", "kiln").OK(t).Stdout, "kiln --help all", "man kiln")

	p.Script(filepath.Join(p.Bin, "man"), "exit 1")
	harness.Equal(t, "from the cache", p.Serve("kiln").Properties("ask-kiln")["potter"].Type, "string")
}

func TestAManualsAliasOfADangerousFlagIsBlocked(t *testing.T) {
	p := kilnProject(t)
	p.WriteFile(filepath.Join(p.Home, "go"), "")
	for _, dangerous := range []string{"-x", "--exec"} {
		p.Config(`{"security": {"dangerousFlags": ["` + dangerous + `"]}, "tools": [{"command": "kiln"}]}`)
		s := p.Serve()
		s.Call("ask-kiln", args{"flags": args{"exec": "ls"}}).Fails(t, "dangerousFlags")
		s.Call("ask-kiln", args{"flags": args{"x": "ls"}}).Fails(t, "dangerousFlags")
		s.Call("ask-kiln", args{"potter": "Al"}).OK(t)
	}
}

func TestATestFromTheManualComesBeforeAnAction(t *testing.T) {
	p := harness.Parallel(t)
	p.Script(filepath.Join(p.Bin, "seek"), `case "$*" in --help) printf %s '`+seekHelp+`';; *) echo "$@";; esac`)
	p.Script(filepath.Join(p.Bin, "man"), `printf %s '`+seekHelp+`  -samefile NAME  Match that file'`)
	answer := p.Serve("seek").Call("ask-seek", args{"args": []string{"."}, "delete": true, "samefile": "a"}).OK(t).Answer
	harness.Equal(t, "arguments", strings.TrimSpace(answer), ". -samefile a -delete")
}
