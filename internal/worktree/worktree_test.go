//go:build unix

package worktree

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

func TestMain(m *testing.M) {
	if proc.ServeReaper() {
		return
	}
	m.Run()
}

// fixture is a user's repository, in a folder whose name needs quoting.
type fixture struct {
	*testing.T
	runner      *proc.Runner
	repo, state string
}

const committed = `mkdir src; seq 1 40 > src/a.txt; echo b > b.txt; echo gone > gone.txt; echo '*.log' > .gitignore
	git add .; git commit -qm first`

func newFixture(t *testing.T, script string) fixture {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("HOME", root)
	t.Setenv("XDG_CONFIG_HOME", root)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	f := fixture{T: t, runner: proc.NewRunner(), repo: filepath.Join(root, "it's $(a) repo"), state: filepath.Join(root, "state dir", "worktrees")}
	t.Cleanup(f.runner.Close)
	if err := os.Mkdir(f.repo, 0o755); err != nil {
		t.Fatal(err)
	}
	f.sh(f.repo, "git init -q; "+script)
	return f
}

// sh runs a script as the user or the agent would, and returns its output.
func (f fixture) sh(dir, script string) string {
	f.Helper()
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "GIT_CONFIG_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f fixture) expect(dir, script, want string) {
	f.Helper()
	if got := f.sh(dir, script); got != want {
		f.Errorf("%s:\ngot  %q\nwant %q", script, got, want)
	}
}

func (f fixture) create() Tree {
	f.Helper()
	tree, err := Create(f.Context(), f.runner, f.repo, filepath.Join(f.state, "tree"))
	if err != nil {
		f.Fatal(err)
	}
	return tree
}

func (f fixture) finish(tree Tree) *Work {
	f.Helper()
	changes, err := tree.Finish(f.Context(), f.runner)
	if err != nil {
		f.Fatal(err)
	}
	return changes
}

// ensure passes the tree through JSON first, as a stored conversation does.
func (f fixture) ensure(tree Tree) Tree {
	f.Helper()
	data, _ := json.Marshal(tree)
	var stored Tree
	if err := json.Unmarshal(data, &stored); err != nil {
		f.Fatal(err)
	}
	tree, err := stored.Ensure(f.Context(), f.runner)
	if err != nil {
		f.Fatal(err)
	}
	return tree
}

func (f fixture) apply(tree Tree, work *Work) {
	f.Helper()
	store, err := tree.Store(f.runner)
	if err == nil {
		err = store.Restore(f.Context(), work.Change, f.repo)
	}
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) discard(tree Tree) {
	f.Helper()
	if err := tree.Remove(); err != nil {
		f.Fatal(err)
	}
}

func (f fixture) expectNoWorktree() {
	f.Helper()
	f.expect(f.state, "ls -A", "")
	f.expect(f.repo, "git worktree list --porcelain | grep -c ^worktree", "1")
}

const (
	listFiles = `find . -name .git -prune -o -type f -exec cksum {} + | sort -k3; find . -name .git -prune -o -type l -print`
	userState = listFiles + `; cksum .git/index .git/HEAD .git/config; git for-each-ref; git stash list; git status --porcelain`
)

func TestStartsFromCurrentFilesAndTouchesNothing(t *testing.T) {
	f := newFixture(t, committed+`
		echo stashed > b.txt; git stash -q
		echo staged > b.txt; echo forced > kept.log; git add -f b.txt kept.log; echo unstaged >> b.txt
		echo new > 'naïve file'; echo secret > debug.log; rm gone.txt`)
	before := f.sh(f.repo, userState)
	t.Setenv("GIT_INDEX_FILE", filepath.Join(f.repo, ".git", "index")) // as under a git hook

	tree := f.create()
	f.expect(tree.Path, "cat b.txt kept.log 'naïve file'; ls", "staged\nunstaged\nforced\nnew\nb.txt\nkept.log\nnaïve file\nsrc")
	f.expect(tree.Path, "git status --porcelain; git log -1 --format=%s HEAD^", "?? \"na\\303\\257ve file\"\nfirst")
	f.sh(tree.Path, "echo agent > b.txt")
	f.finish(tree)
	f.expect(f.repo, userState, before)
}

func TestApplyAndDiscard(t *testing.T) {
	f := newFixture(t, committed+"; echo dirty >> b.txt; echo untracked > u.txt; git config apply.whitespace error; git config diff.noprefix true")
	tree := f.create()
	f.sh(tree.Path, `echo 41 >> src/a.txt; git commit -qam 'by the agent'
		echo 'trailing ' >> b.txt; echo more >> u.txt; rm gone.txt; ln -s b.txt link
		mkdir -p deep/er; printf '\000\001\377' > deep/er/blob; : > ./-empty; echo run > tool; chmod +x tool`)
	changes := f.finish(tree)
	for _, want := range []string{"src/a.txt", "gone.txt (gone)", "deep/er/blob (new)", "8 files changed"} {
		if !strings.Contains(changes.Summary, want) {
			t.Errorf("summary lacks %q:\n%s", want, changes.Summary)
		}
	}

	index := f.sh(f.repo, "cksum .git/index")
	const laterEdit = "sed 's/^2$/two/' src/a.txt > tmp; mv tmp src/a.txt"
	f.sh(f.repo, laterEdit)
	f.apply(tree, changes)
	f.expect(f.repo, listFiles+"; test -x tool", f.sh(tree.Path, laterEdit+"; "+listFiles))
	f.expect(f.repo, "cksum .git/index", index)

	f.discard(tree)
	f.expectNoWorktree()
}

func TestUnusualRepositories(t *testing.T) {
	for name, script := range map[string]string{
		"no commit":         "echo b > b.txt",
		"split index":       committed + "; git update-index --split-index",
		"sparse checkout":   committed + "; git sparse-checkout set other",
		"autocrlf":          committed + `; git config core.autocrlf true; printf 'b\r\n' > b.txt`,
		"signing":           committed + "; git config commit.gpgSign true; echo c > b.txt",
		"nested":            committed + "; git init -q inner; git init -q sub; git -C sub commit -qm x --allow-empty; git add sub 2>&1",
		"ignored submodule": committed + "; git init -q v/sub; git -C v/sub commit -qm x --allow-empty; git add v/sub 2>&1; echo v >> .gitignore",
		"assume-unchanged":  committed + "; git update-index --assume-unchanged b.txt; echo mine > b.txt",
		"skip-worktree":     committed + "; git update-index --skip-worktree b.txt; echo mine > b.txt",
		"conflict":          committed + "; git checkout -qb x; echo x > b.txt; git commit -qam x; git checkout -q -; echo y > b.txt; git commit -qam y; ! git merge x",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, script)
			tree := f.create()
			f.expect(tree.Path, "cat b.txt", f.sh(f.repo, "cat b.txt"))
			if changes := f.finish(tree); changes != nil {
				t.Fatalf("an untouched worktree has changes: %+v", changes)
			}
			f.expectNoWorktree()

			tree = f.ensure(tree)
			f.sh(tree.Path, "echo agent >> b.txt")
			f.apply(tree, f.finish(tree))
			f.expect(f.repo, "tail -1 b.txt", "agent")
		})
	}
}

func TestAgentFolderBelowTheTop(t *testing.T) {
	f := newFixture(t, "mkdir -p empty/inner")
	tree, err := Create(t.Context(), f.runner, filepath.Join(f.repo, "empty", "inner"), filepath.Join(f.state, "tree"))
	if err != nil {
		t.Fatal(err)
	}
	f.sh(tree.Dir, "echo made > here")
	f.apply(tree, f.finish(tree))
	f.expect(f.repo, "cat empty/inner/here", "made")

	f.sh(tree.Path, "rm -r empty/inner; ln -s \"$HOME\" empty/inner")
	if _, err := tree.Ensure(t.Context(), f.runner); err == nil || !strings.Contains(err.Error(), "inside its worktree") {
		t.Errorf("a folder that links outside: %v", err)
	}
}

func TestIgnoredAgentFolderIsRefused(t *testing.T) {
	f := newFixture(t, committed+"; mkdir app; echo a > app/a; printf 'app/\\nsrc/\\n' >> .gitignore")
	if _, err := Create(t.Context(), f.runner, filepath.Join(f.repo, "app"), filepath.Join(f.state, "tree")); err == nil || !strings.Contains(err.Error(), "ignores") {
		t.Errorf("an ignored folder: %v", err)
	}
	if _, err := Create(t.Context(), f.runner, filepath.Join(f.repo, "src"), filepath.Join(f.state, "tree")); err != nil {
		t.Errorf("an ignored folder with tracked files: %v", err)
	}
}

func TestLaterTurns(t *testing.T) {
	f := newFixture(t, committed)
	tree := f.create()
	f.sh(tree.Path, "echo one >> b.txt")
	f.finish(tree)

	tree = f.ensure(tree)
	f.sh(tree.Path, "echo two >> b.txt")
	f.apply(tree, f.finish(tree))

	tree = f.ensure(tree)
	f.sh(tree.Path, "echo three >> b.txt")
	f.apply(tree, f.finish(tree))
	f.expect(f.repo, "cat b.txt", "b\none\ntwo\nthree")

	f.sh(f.state, "rm -rf tree")
	f.sh(f.repo, "echo four >> b.txt")
	f.expect(f.ensure(tree).Path, "tail -1 b.txt", "four")
}

func TestAnAppliedChangeThatRestoresWhatSetUpWroteIsNotOfferedAgain(t *testing.T) {
	f := newFixture(t, committed)
	tree := f.create()
	f.sh(tree.Path, "echo set-up > b.txt")
	tree, err := tree.Accept(f.Context(), f.runner)
	if err != nil {
		t.Fatal(err)
	}
	f.sh(tree.Path, "echo b > b.txt; echo first > gone.txt")
	f.apply(tree, f.finish(tree))

	tree = f.ensure(tree)
	f.sh(tree.Path, "echo second > gone.txt")
	f.apply(tree, f.finish(tree))
	f.expect(f.repo, "cat gone.txt", "second")
}

func TestWorkThatAPatchCannotCarryIsKept(t *testing.T) {
	for want, script := range map[string]string{
		`"report.log"`:  "echo findings > report.log",
		`"inner/"`:      "git init -q inner; echo code > inner/main.c",
		"only a commit": "git commit -q --allow-empty -m 'only a commit'",
		"repository-":   "rm .git; git init -q; git add b.txt; git commit -qm history",
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t, committed+"; git init -q sub; git -C sub commit -qm x --allow-empty; git add sub 2>&1")
			tree := f.create()
			f.sh(tree.Path, script)
			changes := f.finish(tree)
			if changes == nil || !strings.Contains(changes.Summary, want) || len(changes.Names) > 0 || tree.Missing() {
				t.Fatalf("changes = %+v", changes)
			}
			f.discard(tree)
			f.expectNoWorktree()
		})
	}
}

func TestRunsNoHookAndNothingOfTheAgents(t *testing.T) {
	f := newFixture(t, committed+`; git init -q sub; git -C sub commit -qm x --allow-empty; git add sub 2>&1
		mkdir -p .git/hooks
		for hook in post-checkout post-index-change reference-transaction pre-commit post-commit monitor; do
			printf '#!/bin/sh\ntouch "$HOME/ran-%s"\n' $hook > .git/hooks/$hook; chmod +x .git/hooks/$hook
		done
		git config core.fsmonitor .git/hooks/monitor`)
	tree := f.create()
	// A submodule at the recorded commit, whose config has a filter, and a .git file that points at it.
	f.sh(tree.Path, `rm -r sub; cp -R "$HOME"/*repo/sub sub; cd sub
		echo x > x; git add x; echo y > x; touch -t 202001010000 x; echo '* filter=mine' | tee .gitattributes > ../.gitattributes
		git config filter.mine.clean 'touch "$HOME/ran-filter"; cat'
		cd ..; echo 'gitdir: sub/.git' > .git; echo agent > b.txt`)
	if changes := f.finish(tree); !strings.Contains(changes.Summary, "b.txt") {
		t.Errorf("summary = %s", changes.Summary)
	}
	f.ensure(tree)
	f.expect(f.repo, `ls "$HOME" | grep ran- || true`, "")
	f.expect(tree.Path, "git rev-parse --absolute-git-dir", tree.GitDir)
}

func TestChangesHiddenFromTheIndexAreFound(t *testing.T) {
	f := newFixture(t, committed)
	tree := f.create()
	f.sh(tree.Path, "git update-index --assume-unchanged b.txt; echo b.txt >> .gitignore; echo hidden > b.txt")
	f.apply(tree, f.finish(tree))
	f.expect(f.repo, "cat b.txt", "hidden")
}

func TestManyAtOnce(t *testing.T) {
	f := newFixture(t, committed+"; echo dirty > b.txt")
	var wg sync.WaitGroup
	for i := range 12 {
		wg.Go(func() {
			tree, err := Create(t.Context(), f.runner, f.repo, filepath.Join(f.state, fmt.Sprint("tree", i)))
			if err != nil {
				t.Error(err)
				return
			}
			if data, _ := os.ReadFile(filepath.Join(tree.Path, "b.txt")); string(data) != "dirty\n" {
				t.Errorf("b.txt = %q", data)
			}
			if changes, err := tree.Finish(t.Context(), f.runner); changes != nil || err != nil {
				t.Errorf("Finish = %+v, %v", changes, err)
			}
		})
	}
	wg.Wait()
	f.expectNoWorktree()
}

func TestRefusals(t *testing.T) {
	f := newFixture(t, committed+`; mkdir "$HOME/plain"; echo mine > "$HOME/plain/file"`)
	plain := filepath.Join(os.Getenv("HOME"), "plain")
	t.Setenv("GIT_CEILING_DIRECTORIES", os.Getenv("HOME"))
	if _, err := Create(t.Context(), f.runner, plain, filepath.Join(f.state, "tree")); err == nil || !strings.Contains(err.Error(), "git init") {
		t.Errorf("outside a repository: %v", err)
	}
	if _, err := Create(t.Context(), f.runner, f.repo, plain); err == nil || !strings.Contains(err.Error(), "already exists") {
		t.Errorf("onto a folder that exists: %v", err)
	}
	f.expect(plain, "cat file", "mine")
}

func TestAWorktreeOfTheFirstReleaseGoesOn(t *testing.T) {
	f := newFixture(t, committed+`; git config core.autocrlf true; rm b.txt; git checkout -q b.txt
		git worktree add -q --detach "$HOME/state dir/worktrees/tree"; cd "$HOME/state dir/worktrees/tree"; printf 'one\r\n' >> b.txt`)
	path := filepath.Join(f.state, "tree")
	record := fmt.Sprintf(`{"repo": %q, "path": %q, "dir": %[2]q, "base": %q, "gitDir": %q}`,
		f.repo, path, f.sh(f.repo, "git rev-parse HEAD"), filepath.Join(f.repo, ".git", "worktrees", "tree"))
	var tree Tree
	if err := json.Unmarshal([]byte(record), &tree); err != nil {
		t.Fatal(err)
	}
	tree = f.ensure(tree)
	f.sh(tree.Path, `printf 'two\r\n' >> b.txt; git commit -qam second`)
	changes := f.finish(tree)
	if !strings.Contains(changes.Summary, "1 file changed, 2 insertions") || !strings.Contains(changes.Summary, "second") {
		t.Errorf("summary = %s", changes.Summary)
	}
	f.apply(tree, changes)
	f.discard(tree)
	f.expect(f.repo, "cat b.txt", "b\r\none\r\ntwo")
	f.expectNoWorktree()
	f.expect(f.ensure(tree).Path, "tail -1 b.txt", "two")
}

func TestChangesOutliveTheUsersHistory(t *testing.T) {
	f := newFixture(t, committed)
	tree := f.create()
	f.sh(tree.Path, "echo agent >> b.txt")
	f.sh(f.repo, "git rm -q --cached b.txt; git commit -q --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now")
	f.apply(tree, f.finish(f.ensure(tree)))
	f.expect(f.repo, "cat b.txt", "b\nagent")
}

func TestWorktreesInsideTheCheckoutAreNotCopied(t *testing.T) {
	f := newFixture(t, committed)
	f.state = filepath.Join(f.repo, "state", "worktrees")
	f.expect(f.create().Path, "ls", "b.txt\ngone.txt\nsrc")
}

func TestACopyThatDiffersFromItsCheckpointIsRefused(t *testing.T) {
	for want, meddling := range map[string]string{"stray": "touch stray", "would work on": `echo gitdir: "$HOME"/*repo/.git > .git`} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t, committed)
			// This git meddles with the copy as it lists the files for it.
			wrapper := fmt.Sprintf("#!/bin/sh\ngit=%s\ncase \"$GIT_DIR $*\" in *.changes/git/0*ls-files*) (cd \"$GIT_DIR/../../../tree\"; unset GIT_DIR; %s);; esac\nexec \"$git\" \"$@\"\n",
				f.sh("/", "command -v git"), meddling)
			bin := t.TempDir()
			if err := os.WriteFile(filepath.Join(bin, "git"), []byte(wrapper), 0o755); err != nil {
				t.Fatal(err)
			}
			t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
			if _, err := Create(t.Context(), f.runner, f.repo, filepath.Join(f.state, "tree")); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Create = %v", err)
			}
			f.expectNoWorktree()
		})
	}
}
