//go:build unix

package discover

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// installed puts acme and man, as scripts that log their arguments, on a PATH of their own.
func installed(t *testing.T, cases, manuals string, command ...string) (tool, []string) {
	home := t.TempDir()
	const prelude = `#!/bin/sh
echo "${0##*/} $*" >> "$HOME/log"
page() { printf 'Usage: acme [options]\n\nOptions:\n'; printf '  --%s   Does a thing\n' "$@"; echo; }
case "$*" in `
	for name, body := range map[string]string{"acme": cases, "man": manuals} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(prelude+body+" *) exit 1;; esac"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	env := []string{"HOME=" + home, "PATH=" + home}
	return tool{mustFind(t, t.TempDir(), env, command...), home}, env
}

func TestFurtherPages(t *testing.T) {
	for name, c := range map[string]struct{ command, sub, cases, manuals, flags, calls string }{
		"a fuller page": {
			"acme", "", `--help) page a; echo 'For all use "--help all".';; "--help all") page a b;;`, "",
			"--a --b", "acme --help, acme --help all, man acme",
		},
		"a fuller flag": {
			"acme", "", `--help) page long-help;; --long-help) page b;;`, "",
			"--long-help --b", "acme --help, acme --long-help, man acme",
		},
		"categories": {
			"acme", "", `--help) page a; echo 'Try --help={in|out}.';; --help=in) page b;; --help=out) page c;;`, "",
			"--a --b --c", "acme --help, acme --help=in, acme --help=out, man acme",
		},
		"only topics about flags": {
			"acme", "test", `"test --help") page a; echo "See 'acme help run' for more. For the build flags, see 'acme help build'.";; "help build") page b;;`, "",
			"--a --b", "acme test --help, acme help build, man acme-test",
		},
		"a subcommand in the command line": {
			"acme test", "", `"test --help") page a; echo "See 'acme help testflag'.";; "help testflag") page b;;`, "",
			"--a --b", "acme test --help, acme help testflag, man acme-test",
		},
		"no help request of this program": {
			"acme", "test", `"test --help") page a; echo "For flags run 'acme purge --all', or see 'other help flags'.";;`, "",
			"--a", "acme test --help, man acme-test",
		},
		"help could be a file": {
			"acme", "", `--help) page a; echo "Try 'acme help flags'.";;`, "",
			"--a", "acme --help, man acme",
		},
		"a manual": {
			"acme", "", `--help) page a;;`, `acme) page a b;;`,
			"--a --b", "acme --help, man acme",
		},
		"the manual of a namesake": {
			"acme", "", `--help) page a;;`, `acme) page x y;;`,
			"--a", "acme --help, man acme",
		},
		"only a manual": {
			"acme", "", "", `acme) page b;;`,
			"--b", "acme --help, acme -h, man acme",
		},
	} {
		t.Run(name, func(t *testing.T) {
			acme, env := installed(t, c.cases, c.manuals, strings.Fields(c.command)...)
			help, err := newProber(t, "").Describe(t.Context(), acme.Program, env, strings.Fields(c.sub)...)
			if err != nil {
				t.Fatal(err)
			}
			if flagsOf(help) != c.flags || acme.calls() != c.calls {
				t.Errorf("flags %q from calls %q; want %q from %q", flagsOf(help), acme.calls(), c.flags, c.calls)
			}
		})
	}
}

func TestADescriptionIsCachedWhole(t *testing.T) {
	cache := t.TempDir()
	acme, env := installed(t, `--help) page a;;`, `acme) page a b;;`, "acme")
	if _, err := newProber(t, cache).Describe(t.Context(), acme.Program, env); err != nil {
		t.Fatal(err)
	}
	help, ok := newProber(t, cache).CachedDescription(acme.Program)
	if !ok || flagsOf(help) != "--a --b" || help.Flags[1].Source != "man acme" {
		t.Errorf("got %+v, %t", help, ok)
	}
}

func TestADescriptionThatRanOutOfTimeIsNotKept(t *testing.T) {
	cache := t.TempDir()
	acme, env := installed(t, `--help) page a long-help;; --long-help) exec /bin/sleep 600;;`, "", "acme")
	pr := newProber(t, cache)
	if _, err := pr.Help(t.Context(), acme.Program, env); err != nil {
		t.Fatal(err)
	}
	pr.timeout = 50 * time.Millisecond
	help, err := pr.Describe(t.Context(), acme.Program, env)
	if err != nil || flagsOf(help) != "--a --long-help" {
		t.Fatalf("got %+v, %v", help, err)
	}
	if _, ok := newProber(t, cache).CachedDescription(acme.Program); ok {
		t.Error("the next launch would not try again")
	}
}
