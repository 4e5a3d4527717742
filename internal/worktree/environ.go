package worktree

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// Environ returns env as a program in dir, a folder of the worktree, must have it: without the
// variables that would lead the program, or its git, to the user's checkout.
func (t Tree) Environ(env []string, dir string) []string {
	// The ceiling keeps git from a repository further up, should the .git file be deleted.
	return append(Environ(env, dir), "GIT_CEILING_DIRECTORIES="+filepath.Dir(t.Path))
}

// Environ is [Tree.Environ] for a folder that may be a copy of the user's.
func Environ(env []string, dir string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return matchesAny(name,
			"GIT_DIR", "GIT_COMMON_DIR", "GIT_*WORK_TREE", "GIT_INDEX_FILE", "GIT_*OBJECT_DIRECTOR*", "GIT_QUARANTINE_PATH",
			"GIT_CONFIG", "GIT_NAMESPACE", "GIT_*PREFIX", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_CEILING_DIRECTORIES",
			"PWD", "OLDPWD", "INIT_CWD", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "QWEN_PROJECT_DIR")
	})
	return append(env, "PWD="+dir)
}

// DirFor returns the folder of the worktree that stands for one of the user's. For a folder outside
// their checkout, that is Dir.
func (t Tree) DirFor(dir string) string {
	below, err := filepath.Rel(t.Repo, paths.Resolve(dir))
	if err != nil || !filepath.IsLocal(below) {
		return t.Dir
	}
	return filepath.Join(t.Path, below)
}
