//go:build unix

package changes_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// checkout is a project whose isolated agent, "helper", runs its prompt as a shell script.
type checkout struct {
	*harness.Project
	t *testing.T
}

// newCheckout makes a repository with one commit, and then runs script in it.
func newCheckout(t *testing.T, script, keys string) checkout {
	t.Helper()
	c := checkout{harness.Parallel(t), t}
	c.Env["PATH"] += ":/usr/bin:/bin"
	c.WriteFile(filepath.Join(c.Home, ".gitconfig"), "[user]\nname = test\nemail = test@example.com\n"+
		"[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n")
	agent := c.WriteFile(filepath.Join(c.Bin, "agent"), "#!/bin/sh\n[ $# = 0 ] || exit 0\nsh -e && echo Done.\n")
	c.sh("chmod +x " + agent)
	c.Entries(`{"alias": "helper", "command": "agent", "providerType": "custom", "isolation": "worktree"` + keys + `}`)
	c.sh("git init -q; echo a > a.txt; git add .; git commit -qm first\n" + script)
	return c
}

func (c checkout) sh(script string) string {
	c.t.Helper()
	return strings.TrimSpace(c.Exec("", "sh", "-ec", script).OK(c.t).Stdout)
}

// everything lists all of the project, git's folders included, with a checksum for each file.
func (c checkout) everything() string {
	c.t.Helper()
	return c.sh("find . | sort; find . -type f -exec cksum {} + | sort")
}

func (c checkout) worktrees() []string {
	found, _ := filepath.Glob(filepath.Join(c.State, "worktrees", "*"))
	return found
}

type worktreeChanges struct{ Path, Summary, Apply, Discard string }

func changesOf(t *testing.T, result harness.Result) worktreeChanges {
	t.Helper()
	var decoded struct{ Worktree worktreeChanges }
	result.OK(t).Decode(t, &decoded)
	return decoded.Worktree
}

const (
	addSubmodule = `git init -q "$HOME/lib"; (cd "$HOME/lib"; echo lib > lib.txt; git add .; git commit -qm lib)
		git submodule -q add "$HOME/lib" lib; git commit -qm submodule; rm -rf "$HOME/lib"
		`
	// addKeyedFilter adds a required filter that, like git-crypt, has its key in the git folder.
	addKeyedFilter = `mkdir .git/vault; echo n-za-m > .git/vault/key; echo '*.secret filter=vault' >> .gitattributes
		for way in clean smudge; do git config filter.vault.$way 'key=$(cat "$(git rev-parse --git-dir)/vault/key") && tr a-z "$key"'; done
		git config filter.vault.required true; echo plain > db.secret; git add .gitattributes db.secret; git commit -qm secret
		`
	addIncludedFile = `printf '.env\nbuild/\n' >> .gitignore; printf '\357\273\277.env\r\n' > .worktreeinclude; echo KEY=1 > .env; mkdir build; echo x > build/out
		`
)

func TestWorktreeOfASubmoduleWithItsOwnConfig(t *testing.T) {
	c := newCheckout(t, addSubmodule+"git -C lib config extensions.worktreeConfig true", `, "cwd": "lib"`)
	before := c.everything()
	harness.Equal(t, "changes", changesOf(t, c.Serve().Ask("helper", "true")), worktreeChanges{})
	harness.Equal(t, "the project", c.everything(), before)
}

func TestNoVariableLeadsOutOfTheWorktree(t *testing.T) {
	c := newCheckout(t, "", "")
	before := c.everything()
	for name, path := range map[string]string{
		"GIT_DIR": ".git", "GIT_COMMON_DIR": ".git", "GIT_WORK_TREE": ".", "GIT_INDEX_FILE": ".git/index",
		"GIT_OBJECT_DIRECTORY": ".git/objects", "GIT_CONFIG": ".git/config", "CLAUDE_PROJECT_DIR": ".",
	} {
		c.Env[name] = c.Path(path)
	}
	result := c.Serve().Ask("helper", `cd "${CLAUDE_PROJECT_DIR:-.}"; echo b > a.txt; git config my.key 1; git commit -qam mine --allow-empty`)
	harness.Contains(t, changesOf(t, result).Summary, "a.txt", "mine")
	harness.Equal(t, "the project", c.everything(), before)
}

func TestAnAgentsCommitsAreItsOwnAndReported(t *testing.T) {
	c := newCheckout(t, "echo private > notes.txt; echo dirty >> a.txt", "")
	before, s := c.everything(), c.Serve()

	careful := changesOf(t, s.Ask("helper", "git checkout -qb careful; echo b > b.txt; git add b.txt; git commit -qm 'Add b'"))
	harness.Contains(t, careful.Summary, "careful", "Add b")
	harness.Lacks(t, careful.Summary+c.sh("git -C "+careful.Path+" ls-tree -r careful"), "notes.txt")

	sweeping := changesOf(t, s.Ask("helper", "git checkout -qb sweeping; git add -A; git commit -qm All"))
	harness.Contains(t, sweeping.Summary, "sweeping", "notes.txt")

	harness.Contains(t, changesOf(t, s.Ask("helper", "git clean -qf")).Summary, `git does not track: "notes.txt"`)

	hidden := changesOf(t, s.Ask("helper", `echo 1 > a.txt; git commit -qam 'Left behind'; git checkout -q HEAD^; echo 2 > a.txt; git stash push -qm Shelved`))
	harness.Contains(t, hidden.Summary, "Left behind", "Shelved")
	harness.Equal(t, "the project", c.everything(), before)
	harness.Equal(t, "the fetched file", c.sh("git fetch -q "+careful.Path+" careful; git show FETCH_HEAD:b.txt"), "b")
}

func TestARunThatLeavesNothingAddsNothing(t *testing.T) {
	c := newCheckout(t, "", "")
	s := c.Serve()
	for range 3 {
		c.sh("head -c 1000000 /dev/urandom > big.bin; echo more >> a.txt")
		before := c.everything()
		s.Ask("helper", "true").OK(t)
		harness.Equal(t, "the project", c.everything(), before)
	}
	harness.Equal(t, "what is left", c.worktrees(), nil)
}

func TestWorktreesAreMadeWhileFilesComeAndGo(t *testing.T) {
	c := newCheckout(t, "", "")
	s := c.Serve()
	var editor sync.WaitGroup
	stop := make(chan struct{})
	defer editor.Wait()
	defer close(stop)
	editor.Go(func() {
		for n := 0; ; n++ {
			select {
			case <-stop:
				return
			case <-time.After(time.Millisecond):
			}
			// Each file lives for a few rounds, so that most listings name some that are about to go.
			_ = os.WriteFile(c.Path(strconv.Itoa(n)+".tmp"), []byte("saved\n"), 0o644)
			_ = os.Rename(c.Path(strconv.Itoa(n-3)+".tmp"), c.Path("a.txt"))
		}
	})
	for range 16 {
		harness.Equal(t, "changes", changesOf(t, s.Ask("helper", "true")), worktreeChanges{})
	}
}

func TestTheNextServerRemovesWhatAKilledOneLeft(t *testing.T) {
	// This git stops at the first checkpoint, which is taken while the folder is filled.
	const stalling = `#!/bin/sh
		case "$*" in *fast-import*) if [ -e "$HOME/stall" ]; then touch "$HOME/reached"; sleep 600; fi;; esac
		exec "$HOME/git" "$@"`
	for name, test := range map[string]struct {
		prepare, prompt string
		kept            bool
	}{
		"half made":  {prepare: `touch "$HOME/stall"`, prompt: "true"},
		"unchanged":  {prompt: `touch "$HOME/reached"; sleep 600`},
		"holds work": {prompt: `echo work > a.txt; touch "$HOME/reached"; sleep 600`, kept: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, `mv "$(command -v git)" "$HOME/git"`, "")
			c.sh("chmod +x " + c.WriteFile(filepath.Join(c.Bin, "git"), stalling) + "\n" + test.prepare)
			before := c.everything()
			killed := c.Serve()
			killed.Call("helper", args{"prompt": test.prompt, "background": true}).OK(t)
			harness.Eventually(t, "the run is under way", func() bool { return c.Exists(filepath.Join(c.Home, "reached")) })
			c.Serve().Stop()
			if len(c.worktrees()) == 0 {
				t.Fatal("a live server's worktree was removed")
			}
			killed.Signal(syscall.SIGKILL)
			killed.Wait()

			c.sh(`rm -f "$HOME/stall"`)
			next := c.Serve()
			next.Stop()
			harness.Equal(t, "the project", c.everything(), before)
			harness.Equal(t, "a worktree is kept", len(c.worktrees()) > 0, test.kept)
			if test.kept {
				harness.Contains(t, next.Stderr(), c.worktrees()[0], "changes list")
			}
		})
	}
}

func TestAWorktreeLooksAsTheCheckoutDoes(t *testing.T) {
	for name, test := range map[string]struct{ setUp, file, want string }{
		"submodule":         {addSubmodule + "echo dirty >> lib/lib.txt", "lib/lib.txt", "lib\ndirty"},
		"nested repository": {"git init -q inner; echo inner > inner/file", "inner/file", "inner"},
		"filter with a key": {addKeyedFilter, "db.secret", "plain"},
		"line ends":         {`echo '* text=auto' > .gitattributes; printf 'a\r\nb\n' > a.txt`, "a.txt", "a\r\nb"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCheckout(t, test.setUp, "")
			result := c.Serve().Ask("helper", "cp "+test.file+` "$HOME/seen"; echo agent >> `+test.file+
				"; cd $(dirname "+test.file+"); git add -A; git commit -qm mine")
			harness.Equal(t, "what the agent saw", c.sh(`cat "$HOME/seen"`), test.want)
			changes := changesOf(t, result)
			c.sh(changes.Apply + "; " + changes.Discard)
			harness.Equal(t, "the file", c.ReadFile(test.file), test.want+"\nagent\n")
			harness.Equal(t, "what is left", c.worktrees(), nil)
		})
	}
	t.Run("included file", func(t *testing.T) {
		c := newCheckout(t, addIncludedFile, "")
		s := c.Serve()
		harness.Equal(t, "changes", changesOf(t, s.Ask("helper", "grep -q KEY=1 .env; test ! -e build")), worktreeChanges{})
		changes := changesOf(t, s.Ask("helper", "echo KEY=22 > .env"))
		harness.Contains(t, changes.Summary, ".env")
		harness.Equal(t, "the command to apply", changes.Apply, "")
	})
}
