//go:build unix

package discover

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

const patience = time.Minute

func newProber(t *testing.T, cacheDir string) *Prober {
	r := proc.NewRunner()
	t.Cleanup(r.Close)
	pr := NewProber(r, cacheDir)
	pr.timeout = patience
	return pr
}

// tool is a shell script that logs its arguments. `page X` prints a page with the flag --X.
type tool struct {
	Program
	home string
}

func newTool(t *testing.T, script string) tool {
	home := t.TempDir()
	write(t, home, "acme.sh", `echo "$*" >> "$HOME/log"
page() { printf 'Usage: acme [options]\n\nOptions:\n  --%s   Does a thing\n' "$1"; }
`+script)
	return tool{mustFind(t, home, bareEnv(home), "sh", "acme.sh"), home}
}

func (c tool) help(ctx context.Context, pr *Prober, sub ...string) (*helpparse.Help, error) {
	return pr.Help(ctx, c.Program, bareEnv(c.home), sub...)
}

func (c tool) calls() string {
	log, _ := os.ReadFile(filepath.Join(c.home, "log"))
	return strings.ReplaceAll(strings.TrimSpace(string(log)), "\n", ", ")
}

func flagsOf(help *helpparse.Help) string {
	var names []string
	for _, flag := range help.Flags {
		names = append(names, flag.Names...)
	}
	return strings.Join(names, " ")
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestWaysToAskForHelp(t *testing.T) {
	const manual = `printf 'NAME\n    acme - does things\n\nSYNOPSIS\n    acme [options]\n\nOPTIONS\n    --manual\n        Does a thing\n'`
	const topPage = `"--help") page top; echo; echo 'Use "acme help <command>" for more.'; exit 2;;`
	for name, c := range map[string]struct{ cases, sub, flags, calls string }{
		"stdout":                 {`*) echo 'warning: old' >&2; page a;;`, "", "--a", "--help"},
		"stderr and exit 2":      {`*) echo banner; page a >&2; exit 2;;`, "", "--a", "--help"},
		"split":                  {`*) echo 'Usage of acme:' >&2; printf '  --a   Does a thing\n';;`, "", "--a", "--help"},
		"prose is enough":        {`*) echo 'Turns the machine off.';;`, "", "", "--help"},
		"prose for a subcommand": {`*) echo 'Turns the machine off.';;`, "off", "", "off --help"},
		"no usage line":          {`*) printf 'Options:\n  --a   Does a thing\n'; exit 1;;`, "", "--a", "--help"},
		"only -h":                {`-h) page a;; *) echo 'unknown option --help' >&2; exit 1;;`, "", "--a", "--help, -h"},
		"sent to -h":             {`-h) page a;; *) echo 'usage: acme FILE'; echo "Try 'acme -h'."; exit 1;;`, "", "--a", "--help, -h"},
		"no manual":              {`"log -h") page a; exit 129;; *) echo 'No manual entry' >&2; exit 16;;`, "log", "--a", "log --help, log -h"},
		"silent viewer":          {`"log -h") page a;; *) echo 'Manuals were removed.';;`, "log", "--a", "log --help, log -h"},
		"usage over manual":      {`"log -h") page a;; *) ` + manual + `;;`, "log", "--a", "log --help, log -h"},
		"manual over error":      {`-h) echo 'missing host' >&2; exit 1;; *) ` + manual + `;;`, "", "--manual", "--help, -h"},
		"sent to help":           {topPage + `"help build") page a;; *) echo 'usage: acme build'; echo "Run 'acme help build'."; exit 2;;`, "build", "--a", "build --help, --help, help build"},
		"both fail":              {topPage + `"help build") page a;; *) exit 2;;`, "build", "--a", "build --help, build -h, --help, help build"},
	} {
		t.Run(name, func(t *testing.T) {
			acme := newTool(t, `case "$*" in `+c.cases+` esac`)
			help, err := acme.help(t.Context(), newProber(t, ""), strings.Fields(c.sub)...)
			if err != nil {
				t.Fatal(err)
			}
			if flagsOf(help) != c.flags || acme.calls() != c.calls {
				t.Errorf("flags %q from calls %q; want %q from %q", flagsOf(help), acme.calls(), c.flags, c.calls)
			}
		})
	}
}

func TestProbeSurroundings(t *testing.T) {
	acme := newTool(t, `cat; echo "$(ls -A)|$PAGER|$LANGUAGE|$COLUMNS|$DISPLAY" > "$HOME/seen"; pwd > "$HOME/dir"; touch junk; page a`)
	env := append(bareEnv(acme.home), "PAGER=less", "LANGUAGE=de", "COLUMNS=20", "DISPLAY=:0")
	if _, err := newProber(t, "").Help(t.Context(), acme.Program, env); err != nil {
		t.Fatal(err)
	}
	seen, _ := os.ReadFile(filepath.Join(acme.home, "seen"))
	dir, _ := os.ReadFile(filepath.Join(acme.home, "dir"))
	if string(seen) != "|cat|en|160|\n" || exists(strings.TrimSpace(string(dir))) {
		t.Errorf("it saw %q in %q, which must be gone", seen, dir)
	}
}

// Node drops what does not fit into a pipe when it exits, as this script does.
func TestPageIsNotWrittenToAPipe(t *testing.T) {
	help, err := newTool(t, `test -p /dev/stdout && page cut || page whole`).help(t.Context(), newProber(t, ""))
	if err != nil || flagsOf(help) != "--whole" {
		t.Errorf("got %+v, %v", help, err)
	}
}

func TestFailuresNameTheCommandAndStayInMemory(t *testing.T) {
	for script, want := range map[string]string{
		`echo 'not signed in' >&2; exit 3`: "(exit code 3): not signed in",
		`true`:                             "no output",
		`yes`:                              "1 MiB",
		`yes >&2`:                          "1 MiB",
		`sleep 600`:                        "did not finish within 50ms",
	} {
		cache := t.TempDir()
		acme, pr := newTool(t, script), newProber(t, cache)
		if strings.HasPrefix(script, "sleep") {
			pr.timeout = 50 * time.Millisecond
		}
		_, err := acme.help(t.Context(), pr)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "`sh acme.sh --help`") {
			t.Fatalf("%s: %v", script, err)
		}
		calls := acme.calls()
		_, again := acme.help(t.Context(), pr)
		_, cached := pr.Cached(acme.Program)
		if files, _ := os.ReadDir(cache); !errors.Is(again, err) || acme.calls() != calls || cached || len(files) > 0 {
			t.Errorf("%s: then %v after calls %q, with cache files %v", script, again, acme.calls(), files)
		}
	}
}

func TestFlagIsNoSubcommand(t *testing.T) {
	acme := newTool(t, "page a")
	if _, err := acme.help(t.Context(), newProber(t, ""), "--force"); err == nil || acme.calls() != "" {
		t.Errorf("got %v after calls %q", err, acme.calls())
	}
}

func TestCache(t *testing.T) {
	cache := t.TempDir()
	acme, first := newTool(t, "page a"), newProber(t, cache)
	if _, ok := first.Cached(acme.Program); ok {
		t.Fatal("cached before any probe")
	}
	pages := make([]*helpparse.Help, 20)
	var wg sync.WaitGroup
	for i := range pages {
		wg.Go(func() { pages[i], _ = acme.help(t.Context(), first) })
	}
	wg.Wait()
	if page, _ := first.Cached(acme.Program); page == nil || page != pages[0] || page != pages[19] {
		t.Error("callers were given different pages")
	}
	if page, ok := newProber(t, cache).Cached(acme.Program); !ok || flagsOf(page) != "--a" || acme.calls() != "--help" {
		t.Errorf("the next launch has %+v after calls %q", page, acme.calls())
	}
	if _, ok := first.Cached(acme.Program, "sub"); ok {
		t.Error("a subcommand shares its parent's page")
	}

	write(t, acme.home, "acme.sh", `printf 'Usage: acme\n\n  --updated   Does a thing\n'`)
	if page, err := acme.help(t.Context(), first); err != nil || flagsOf(page) != "--updated" {
		t.Errorf("after an update: %+v, %v", page, err)
	}

	files, _ := filepath.Glob(filepath.Join(cache, "help", "*"))
	info, err := os.Stat(files[0])
	if err != nil || len(files) != 1 || os.Truncate(files[0], info.Size()-3) != nil {
		t.Fatalf("cache files %q, %v", files, err)
	}
	if _, ok := newProber(t, cache).Cached(acme.Program); ok {
		t.Error("a cut-off file was believed")
	}
	if _, err := acme.help(t.Context(), newProber(t, files[0])); err != nil {
		t.Errorf("with an unwritable cache: %v", err)
	}
}

func TestGivingUpOnASlowProbe(t *testing.T) {
	const slow = `until test -e "$HOME/go"; do sleep 0.02; done; page a`
	acme, pr := newTool(t, slow), newProber(t, "")
	ask := func(calls string) (context.CancelFunc, chan error) {
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error, 1)
		go func() {
			_, err := acme.help(ctx, pr)
			result <- err
		}()
		eventually(t, "the probe runs", func() bool { return acme.calls() == calls })
		return cancel, result
	}

	cancel, alone := ask("--help")
	if _, err := newTool(t, "page b").help(t.Context(), pr); err != nil {
		t.Errorf("another program: %v", err)
	}
	if cancel(); !errors.Is(<-alone, context.Canceled) {
		t.Error("the caller was not released")
	}

	_, patient := ask("--help, --help") // the cancel was not remembered as a failure
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := acme.help(ended, pr); !errors.Is(err, context.Canceled) {
		t.Errorf("an impatient caller: %v", err)
	}
	write(t, acme.home, "go", "")
	if err := <-patient; err != nil {
		t.Errorf("one caller's cancel reached another: %v", err)
	}
}

func TestVersion(t *testing.T) {
	for script, want := range map[string]string{
		`echo 'Warning: no server'; echo 'client is 0.24.0'`: "client is 0.24.0",
		`echo nightly >&2`: "nightly",
		`case $1 in version) echo acme1.26;; --help) printf 'Usage: acme COMMAND\n\nCommands:\n  build     Builds\n  version   Prints it\n';; *) exit 2;; esac`: "acme1.26",
		`echo 'unknown flag' >&2; exit 2`: "",
	} {
		acme := newTool(t, script)
		got, err := newProber(t, "").Version(t.Context(), acme.Program, bareEnv(acme.home))
		if got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q, %v", script, got, err)
		}
	}
}

func TestAnotherBuildParsesACachedPageAnewUntilItExpires(t *testing.T) {
	disk, q := diskCache{t.TempDir()}, question{key: "page"}
	const raw = "Usage: acme\n\n  --new   Is found by this parser.\n"
	stamp := ownStamp
	t.Cleanup(func() { ownStamp = stamp })
	writeAsAnother := func(probed time.Time) {
		ownStamp = func() string { return "another" }
		disk.write(q, parsedPage(raw, &helpparse.Help{}), probed)
		ownStamp = stamp
	}

	writeAsAnother(time.Now())
	for range 2 {
		if stored, ok := disk.read(q); !ok || flagsOf(stored.help()) != "--new" {
			t.Fatalf("read %+v, %t", stored, ok)
		}
	}
	writeAsAnother(time.Now().Add(-maxCacheAge - time.Minute))
	if _, ok := disk.read(q); ok {
		t.Error("an old page was believed")
	}
}
