package providers

import (
	"path/filepath"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
)

// secretFiles returns the list of secret files as it applies to the turn.
func (t *Turn) secretFiles() secret.Files { return secret.FilesOf(t.req.Env, t.grant.NamedPaths()) }

// closedFiles returns the secret files in the turn's folders. An agent that can do all has none.
func (d *draft) closedFiles() []string {
	if d.rights.Open || d.rights.GrantsAll("Bash") || d.host.Sandbox == nil {
		return nil
	}
	return d.turn.secrets()
}

// closedGlobs returns [draft.closedPaths] in the form of [draft.protectedGlobs].
func (d *draft) closedGlobs() []string {
	var globs []string
	for _, path := range d.closedPaths() {
		globs = append(globs, absoluteGlob(path), absoluteGlob(path)+"/**")
	}
	return globs
}

// closedPaths returns the secret files in the turn's folders and in the home folder.
func (d *draft) closedPaths() []string {
	if d.rights.Open || d.rights.GrantsAll("Bash") || d.host.Sandbox == nil {
		return nil
	}
	var kept []string
	// The CLI makes its own files when it first runs, which must not change the plan of a warm process.
	closed := slices.Concat(d.turn.secrets(), d.turn.secretFiles().InHome(), d.host.expandAll(d.profile.State.Beside))
	for _, path := range slices.Compact(slices.Sorted(slices.Values(closed))) {
		holdsOpened := slices.ContainsFunc(d.rights.NamedPaths(), func(open string) bool { return paths.Within(path, open) })
		if !holdsOpened {
			kept = append(kept, path)
		}
	}
	return kept
}

// linksOut returns the links in the agent's folders that lead out of them. An instruction file that
// does has been approved.
func (d *draft) linksOut() []string {
	if d.rights.GrantsAll("Bash") || d.host.Sandbox == nil {
		return nil
	}
	opened := d.rights.NamedPaths()
	return slices.DeleteFunc(secret.Candidates(d.turn.folders()...), func(path string) bool {
		if slices.Contains(d.profile.Instructions, filepath.Base(path)) {
			return true
		}
		target := paths.Resolve(path)
		return d.turn.isInside(target) || slices.ContainsFunc(opened, func(open string) bool { return paths.Within(paths.Resolve(open), target) })
	})
}
