//go:build unix

package changes_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/e2e/harness"
)

// repositoryShapes are scripts that each add one trait to a repository. Any of them can be run, in this order.
var repositoryShapes = []struct{ name, script string }{
	{"submodule", addSubmodule + "git -C lib config extensions.worktreeConfig true; echo new > lib/untracked"},
	{"absent submodule", "mkdir absent; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),absent; git commit -qm absent"},
	{"filter", addKeyedFilter},
	{"links", "mkdir d; echo d > d/f; ln -s a.txt link; ln -s nowhere dangling; ln -s \"$HOME\" out; git add d link; git commit -qm links; mv d e; ln -s e d"},
	{"odd names", `for name in 'a b' -rf '*' ':(top)x' 'q"\' é "$(printf 'new\nline')" 'git~1'; do echo odd > "./$name"; done; git add 'a b' é; git commit -qm odd`},
	{"line ends", `printf '*.crlf text eol=crlf\n*.id ident\n' >> .gitattributes; printf 'a\r\nb\n' > x.crlf; echo '$Id$' > x.id; git add x.*; git commit -qm ends`},
	{"sparse", "mkdir far; echo far > far/file; git add far; git commit -qm far; git sparse-checkout set --sparse-index d"},
	{"per-worktree config", `git config extensions.worktreeConfig true; git config --worktree core.worktree "$PWD"; git config --worktree my.odd 'a "b" \ #c'`},
	{"config by folder", `git config --global "includeIf.gitdir:$PWD/.path" "$HOME/work"; git config -f "$HOME/work" my.identity work`},
	{"included file", addIncludedFile},
	{"nested repository", "git init -q inner; echo inner > inner/file"},
	{"hidden change", "echo h > hidden; git add hidden; git commit -qm hidden; git update-index --assume-unchanged hidden; echo mine > hidden"},
	{"uncommitted", "echo staged > staged; git add staged; echo more >> staged; echo later > intent; git add -N intent; chmod +x a.txt; mkfifo pipe"},
	{"split index", "git sparse-checkout list || git update-index --split-index"},
}

func TestAnIdleAgentLeavesAnyRepositoryUntouched(t *testing.T) {
	// What a person sees of a checkout: its files, links and executable bits, and its settings.
	const look = `{ find . \( -name .git -o -name build \) -prune -o -type f -exec cksum {} + -perm -100 -print -o -type l -print -exec readlink {} \; | sort
		git config --get-regexp '^my\.' || true; } > "$HOME/%s"`
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			var scripts []string
			for _, shape := range repositoryShapes {
				if seed == 0 || random.IntN(2) == 0 {
					t.Log(shape.name)
					scripts = append(scripts, shape.script)
				}
			}
			c := newCheckout(t, strings.Join(scripts, "\n"), "")
			c.sh(fmt.Sprintf(look, "user"))
			before := c.everything()

			result := c.Serve().Ask("helper", fmt.Sprintf(look, "agent")+"; git status; git log")
			harness.Equal(t, "changes", changesOf(t, result), worktreeChanges{})
			harness.Equal(t, "notes", result.Notes, nil)
			harness.Equal(t, "what the agent saw", c.sh(`cat "$HOME/agent"`), c.sh(`cat "$HOME/user"`))
			harness.Equal(t, "the project", c.everything(), before)
			harness.Equal(t, "what is left", c.worktrees(), nil)
		})
	}
}
