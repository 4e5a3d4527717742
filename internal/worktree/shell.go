package worktree

import (
	"fmt"
	"strings"
)

// shell writes the commands that the user is given.
type shell struct{ powerShell bool }

// apply goes through the store, as the patch is between files as they are on
// disk. The user's repository would convert them first.
func (s shell) apply(t Tree) string {
	return fmt.Sprintf("git -C %s --git-dir %s --work-tree . apply --whitespace=nowarn %s", s.quote(t.Repo), s.quote(t.storeDir()), s.quote(t.patchFile()))
}

func (s shell) discard(t Tree) string {
	folders := []string{s.quote(t.Path), s.quote(t.sideDir())}
	if t.registered() {
		folders = append(folders, s.quote(t.GitDir))
	}
	if s.powerShell {
		return "Remove-Item -Recurse -Force -ErrorAction SilentlyContinue -LiteralPath " + strings.Join(folders, ", ")
	}
	return "rm -rf " + strings.Join(folders, " ")
}

func (s shell) quote(path string) string {
	if s.powerShell {
		// PowerShell takes typographic single quotes for the plain one.
		return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(path) + "'"
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
