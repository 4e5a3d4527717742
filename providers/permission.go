package providers

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/acp"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// permits answers an ACP agent's request for permission.
func (t *Turn) permits(action acp.Action) bool {
	// A profile's CLI was told what is granted, and its one-shot mode would refuse the rest.
	if t.provider.entry.ProviderType != config.ProviderACP {
		return false
	}
	if t.grant.Open {
		return true
	}
	if action.Incomplete || len(action.Tools) == 0 {
		return false
	}
	writes := false
	for _, tool := range action.Tools {
		if !t.grant.Grants(tool) {
			return false
		}
		writes = writes || agent.LevelOf(tool) == agent.Edit
	}
	for _, path := range action.Paths {
		if !t.mayTouch(path, writes) {
			return false
		}
	}
	return len(action.Paths) > 0 || !writes
}

// mayTouch judges a path as an agent wrote it. An agent may take the dots out of link/../file
// before it opens that, or leave it to the system, so both readings must be allowed.
func (t *Turn) mayTouch(path string, writes bool) bool {
	if strings.HasPrefix(path, "~") || strings.Contains(path, "://") {
		return false
	}
	asWritten := path
	if !filepath.IsAbs(path) {
		asWritten = t.req.Dir + string(filepath.Separator) + path
	}
	for _, path := range []string{t.absolute(path), asWritten} {
		if !t.isInside(path) || t.secretFiles().Has(path) || (writes && t.provider.protects(path)) {
			return false
		}
	}
	return true
}

func (t *Turn) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(t.req.Dir, path)
}

// isInside reports whether an absolute path leads into one of the agent's folders.
func (t *Turn) isInside(path string) bool {
	path = paths.Resolve(path)
	folders := append([]string{t.req.Dir}, t.provider.entry.ResourceDirs...)
	return slices.ContainsFunc(folders, func(folder string) bool { return paths.Within(paths.Resolve(folder), path) })
}

// Protects reports whether an absolute path is a CLI's settings, or one of the protected paths.
func Protects(protected []string, path string) bool {
	return (&Provider{protectedNames: protectedNames(), setting: Setting{Protected: protected}}).protects(path)
}

// protects reports whether an editing agent is denied writes to an absolute path, by its name or
// by where it leads.
func (p *Provider) protects(path string) bool {
	for _, path := range []string{path, paths.Resolve(path)} {
		path = strings.ToLower(path)
		names := strings.Split(filepath.ToSlash(path), "/")
		if slices.ContainsFunc(p.protectedNames, func(name string) bool { return slices.Contains(names, name) }) {
			return true
		}
		for _, protected := range p.setting.Protected {
			if paths.Within(strings.ToLower(protected), path) || paths.Within(strings.ToLower(paths.Resolve(protected)), path) {
				return true
			}
		}
	}
	return false
}

// protectedNames returns the files and folders that an editing agent may not write, at any depth,
// since each can make a later run execute a command: git's, the editors' and every CLI's settings.
func protectedNames() []string {
	return append([]string{".git", ".cursor", ".vscode"}, fromEveryProfile(func(p *profile) []string { return p.Protected })...)
}
