package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// starterEntry is an entry of the config that init writes.
type starterEntry struct {
	Alias       string         `json:"alias,omitempty"`
	Description string         `json:"description,omitempty"`
	Command     string         `json:"command"`
	Access      agent.Access   `json:"access,omitempty"`
	Isolation   string         `json:"isolation,omitempty"`
	Setup       []string       `json:"setup,omitempty"`
	Verify      *starterVerify `json:"verify,omitempty"`
}

type starterVerify struct {
	Run      []string `json:"run,omitempty"`
	Retries  int      `json:"retries"`
	Reviewer string   `json:"reviewer"`
}

// starterEntries returns an entry for each installed CLI and, if one of them can edit, "implement".
func starterEntries(root string, installed []string) []starterEntry {
	entries := make([]starterEntry, len(installed))
	for i, name := range installed {
		entries[i] = starterEntry{Command: name}
	}
	editors := slices.DeleteFunc(slices.Clone(installed), func(name string) bool { return !providers.CanEdit(name) })
	if len(editors) == 0 {
		return entries
	}
	kind := kindOfProject(root)
	return append(entries, starterEntry{
		Alias:       "implement",
		Description: "Makes a change in a copy of the project, and returns it once it has passed the checks and a review.",
		Command:     providers.Preferred(editors), Access: agent.Edit, Isolation: "worktree", Setup: kind.setup,
		Verify: &starterVerify{Run: kind.checks, Retries: 2, Reviewer: "reviewer"},
	})
}

// A projectKind is the usual way to check a project that has certain files.
type projectKind struct {
	// files maps each file that must exist to a regular expression that its content must match.
	files         map[string]string
	setup, checks []string
}

// kindOfProject returns the first kind that fits, or the zero value.
func kindOfProject(root string) projectKind {
	// npm's own placeholder for a test script starts with echo.
	const testScript = `"test"\s*:\s*"(?:[^e]|e[^c])`
	kinds := []projectKind{
		{map[string]string{"go.mod": ""}, nil, []string{"go vet ./...", "go test ./..."}},
		{map[string]string{"Cargo.toml": ""}, nil, []string{"cargo test"}},
		{map[string]string{"package.json": testScript, "pnpm-lock.yaml": ""}, []string{"pnpm install --frozen-lockfile"}, []string{"pnpm test"}},
		{map[string]string{"package.json": testScript, "yarn.lock": ""}, []string{"yarn install"}, []string{"yarn test"}},
		{map[string]string{"package.json": testScript, "package-lock.json": ""}, []string{"npm ci"}, []string{"npm test"}},
		{map[string]string{"package.json": testScript}, []string{"npm install --no-package-lock"}, []string{"npm test"}},
		{map[string]string{"pyproject.toml": "pytest", "uv.lock": ""}, nil, []string{"uv run pytest"}},
		{map[string]string{"Makefile": `(?m)^test\s*:`}, nil, []string{"make test"}},
		{map[string]string{"pyproject.toml": ""}, nil, []string{"python3 -m pytest"}},
		{map[string]string{"pytest.ini": ""}, nil, []string{"python3 -m pytest"}},
		{map[string]string{"pom.xml": ""}, nil, []string{"mvn -q test"}},
		{map[string]string{"gradlew": ""}, nil, []string{"./gradlew test"}},
	}
	for _, kind := range kinds {
		if kind.fits(root) {
			return kind
		}
	}
	return projectKind{}
}

func (k projectKind) fits(root string) bool {
	for name, pattern := range k.files {
		content, err := os.ReadFile(filepath.Join(root, name))
		if err != nil || !regexp.MustCompile(pattern).Match(content) {
			return false
		}
	}
	return true
}
