//go:build unix

package changes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
)

func TestMain(m *testing.M) {
	if proc.ServeReaper() {
		return
	}
	m.Run()
}

// file is all that a change must keep of a file. A link has the mode fs.ModeSymlink, and its target as Content.
type file struct {
	Content string
	Mode    fs.FileMode
}

type files map[string]file

func readFiles(t *testing.T, root string) files {
	t.Helper()
	found := files{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		switch {
		case err != nil:
		case name == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(path)
			found[name] = file{target, fs.ModeSymlink}
			return err
		case !entry.IsDir() && name != ".git":
			info, _ := entry.Info()
			content, err := os.ReadFile(path)
			found[name] = file{string(content), info.Mode().Perm()}
			return err
		}
		return err
	}))
	return found
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, what string, got, want files) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// An editor makes random edits. Every text that it writes is new, so that its loss can be seen.
type editor struct {
	*rand.Rand
	t    *testing.T
	made int
}

var names = []string{"a", "a/b", "a/b/c", "doc.txt", "-dash", "with space", "new\nline", "ünï/côde", "src/one.go", "src/two.go", "src/deep/three.go", `quo"te`}

func (e *editor) word() string {
	e.made++
	return fmt.Sprintf("<%d>", e.made)
}

func (e *editor) content() string {
	ending := []string{"\n", "\r\n", "\x00\xff\n"}[e.IntN(3)]
	var text strings.Builder
	for range e.IntN(4) * 6 {
		text.WriteString(e.word() + ending)
	}
	return text.String()
}

// edit makes n attempts. One that the folder's shape rules out does nothing.
func (e *editor) edit(root string, n int) {
	for range n {
		path := filepath.Join(root, names[e.IntN(len(names))])
		other := filepath.Join(root, names[e.IntN(len(names))])
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		info, err := os.Lstat(path)
		isRegular := err == nil && info.Mode().IsRegular()
		switch kind := e.IntN(9); {
		case kind == 0:
			_ = os.RemoveAll(path)
		case kind == 1:
			_ = os.Rename(path, other)
		case kind == 2:
			_ = os.Symlink("missing/"+e.word(), path)
		case kind == 3 && isRegular:
			must(e.t, os.Chmod(path, []fs.FileMode{0o600, 0o644, 0o755, 0o640}[e.IntN(4)]))
		case kind > 4 && isRegular:
			text, _ := os.ReadFile(path)
			lines := strings.SplitAfter(string(text), "\n")
			lines[e.IntN(len(lines))] = e.word() + "\n"
			must(e.t, os.WriteFile(path, []byte(strings.Join(lines, "")), 0))
		default:
			_ = os.WriteFile(path, []byte(e.content()), 0o644)
		}
	}
}

// wordsFrom returns the words in a set of files that the editor wrote after its nth.
func (e *editor) wordsFrom(n int, in files) []string {
	var all strings.Builder
	for _, f := range in {
		all.WriteString(f.Content)
	}
	var words []string
	for i := n + 1; i <= e.made; i++ {
		if word := fmt.Sprintf("<%d>", i); strings.Contains(all.String(), word) {
			words = append(words, word)
		}
	}
	return words
}

// A scene is a folder with a change that is ready to be written to it: by an undo, or by an apply.
type scene struct {
	*editor
	log  *Log
	root string
	// write does that, after which the folder should hold want.
	write func() (Outcome, error)
	want  files
}

func newScene(t *testing.T, seed uint64) scene {
	ctx, stateDir := context.Background(), t.TempDir()
	s := scene{editor: &editor{Rand: rand.New(rand.NewPCG(seed, 0)), t: t}, root: t.TempDir()}
	db := store.State(stateDir)
	t.Cleanup(func() { _ = db.Close() })
	runner := proc.NewRunner()
	s.log = New(db, runner, stateDir, s.root)
	s.edit(s.root, 25)
	isolated := seed%2 == 0
	if isolated || seed%4 == 1 {
		// Settings that make git itself change line endings must not change ours.
		git := exec.CommandContext(ctx, "sh", "-ec", `git init -q; git config core.autocrlf input; echo '* text=auto' > .gitattributes
			git add . 2>/dev/null; git -c user.name=test -c user.email=test@example.com commit -qm first`)
		git.Dir, git.Env = s.root, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + stateDir}
		must(t, git.Run())
		s.edit(s.root, 5)
	}
	if !isolated {
		s.want = readFiles(t, s.root)
		s.log.Watch("run-1", "agent", []string{s.root}).Around(ctx, func() {
			s.edit(s.root, 10)
			must(t, os.WriteFile(filepath.Join(s.root, "by the agent"), nil, 0o644))
		})
		s.write = func() (Outcome, error) { return s.log.Undo(ctx, "run-1") }
		return s
	}
	tree, err := worktree.Create(ctx, runner, s.root, filepath.Join(worktree.Dir(stateDir), "one"))
	must(t, err)
	same(t, "a new worktree", readFiles(t, tree.Path), readFiles(t, s.root))
	s.edit(tree.Path, 10)
	must(t, os.WriteFile(filepath.Join(tree.Path, "by the agent"), nil, 0o644))
	s.want = readFiles(t, tree.Path)
	_, err = s.log.FinishWorktree(ctx, Change{ID: "run-1", Kind: Isolated, At: time.Now(), Worktree: &tree, Passed: true})
	must(t, err)
	s.write = func() (Outcome, error) { return s.log.Apply(ctx, "run-1", nil) }
	return s
}

func forSeeds(t *testing.T, first, count uint64, test func(*testing.T, scene)) {
	for seed := first; seed < first+count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(t, newScene(t, seed))
		})
	}
}

func TestUndoAndApplyAreExact(t *testing.T) {
	forSeeds(t, 0, 12, func(t *testing.T, s scene) {
		before := readFiles(t, s.root)
		outcome, err := s.write()
		must(t, err)
		same(t, "after the write", readFiles(t, s.root), s.want)
		_, err = s.log.Undo(context.Background(), outcome.ID)
		must(t, err)
		same(t, "after its undo", readFiles(t, s.root), before)
	})
}

func TestUndoAndApplyKeepTheUsersEdits(t *testing.T) {
	forSeeds(t, 1000, 24, func(t *testing.T, s scene) {
		mark := s.made
		s.edit(s.root, 1+s.IntN(4))
		before := readFiles(t, s.root)
		outcome, err := s.write()
		if _, conflicts := errors.AsType[*checkpoint.ConflictError](err); conflicts {
			same(t, "after a conflict", readFiles(t, s.root), before)
			return
		}
		must(t, err)
		if diff := cmp.Diff(s.wordsFrom(mark, before), s.wordsFrom(mark, readFiles(t, s.root))); diff != "" {
			t.Fatalf("what the user wrote (-before +after):\n%s", diff)
		}
		_, err = s.log.Undo(context.Background(), outcome.ID)
		must(t, err)
		same(t, "after its undo", readFiles(t, s.root), before)
	})
}

// A kill leaves the record open and any number of the files written: first the deletions, then the rest.
func TestAKilledWriteIsTakenBack(t *testing.T) {
	forSeeds(t, 2000, 12, func(t *testing.T, s scene) {
		ctx, before := context.Background(), readFiles(t, s.root)
		outcome, err := s.write()
		must(t, err)
		must(t, s.log.exec(ctx, `UPDATE changes SET ended_at = 0, owner = 'killed' WHERE id = ?`, outcome.ID))

		partly := maps.Clone(before)
		steps := slices.DeleteFunc(slices.Clone(outcome.Paths), func(name string) bool { return s.want[name] != file{} })
		steps = append(steps, slices.DeleteFunc(slices.Clone(outcome.Paths), func(name string) bool { return s.want[name] == file{} })...)
		for _, name := range steps[:s.IntN(len(steps)+1)] {
			partly[name] = s.want[name]
		}
		for name := range readFiles(t, s.root) {
			must(t, os.RemoveAll(filepath.Join(s.root, strings.Split(name, "/")[0])))
		}
		for name, f := range partly {
			f.writeTo(t, filepath.Join(s.root, name))
		}

		must(t, s.log.Recover(ctx))
		same(t, "after the recovery", readFiles(t, s.root), before)
	})
}

// writeTo writes nothing for the zero value.
func (f file) writeTo(t *testing.T, path string) {
	if f == (file{}) {
		return
	}
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	if f.Mode == fs.ModeSymlink {
		must(t, os.Symlink(f.Content, path))
		return
	}
	must(t, errors.Join(os.WriteFile(path, []byte(f.Content), f.Mode), os.Chmod(path, f.Mode)))
}
