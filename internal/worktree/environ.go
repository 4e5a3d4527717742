package worktree

import (
	"path/filepath"
	"slices"
	"strings"
)

// Environ returns env as a program in the worktree must have it: without the
// variables that would lead the program, or its git, to the user's checkout.
func (t Tree) Environ(env []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return matchesAny(name,
			"GIT_DIR", "GIT_COMMON_DIR", "GIT_*WORK_TREE", "GIT_INDEX_FILE", "GIT_*OBJECT_DIRECTOR*", "GIT_QUARANTINE_PATH",
			"GIT_CONFIG", "GIT_NAMESPACE", "GIT_*PREFIX", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_CEILING_DIRECTORIES",
			"PWD", "OLDPWD", "INIT_CWD", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "QWEN_PROJECT_DIR")
	})
	// The ceiling keeps git from a repository further up, should the .git file be deleted.
	return append(env, "PWD="+t.Dir, "GIT_CEILING_DIRECTORIES="+filepath.Dir(t.Path))
}
