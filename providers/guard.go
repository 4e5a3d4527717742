package providers

import (
	"embed"
	"path/filepath"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// guardSource keeps the file tools of pi and cline to the agent's folders, which neither does itself.
//
//go:embed guard
var guardSource embed.FS

// guardLimits is what the guard reads. Its paths have their links resolved.
type guardLimits struct {
	Folder         string   `json:"folder"`
	Folders        []string `json:"folders"`
	Closed         []string `json:"closed"`
	Protected      []string `json:"protected"`
	ProtectedNames []string `json:"protectedNames"`
}

// guard adds the guard with the part that one CLI loads, and returns the path of that part.
func (d *draft) guard(part string) string {
	resolved := func(lists ...[]string) []string {
		all := []string{}
		for _, path := range slices.Concat(lists...) {
			all = append(all, paths.Resolve(path))
		}
		return all
	}
	d.file(filepath.Join("guard", "limits.json"), encode(guardLimits{
		Folder:         d.req.Dir,
		Folders:        resolved(d.turn.folders(), d.rights.NamedPaths()),
		Closed:         resolved(d.closedPaths(), d.Fence.Home.Writes()),
		Protected:      resolved(d.setting.Protected),
		ProtectedNames: d.protectedNames,
	}))
	add := func(name string) string {
		source, _ := guardSource.ReadFile("guard/" + name) // it is embedded
		return d.file(filepath.Join("guard", name), string(source))
	}
	add("paths.ts")
	return add(part)
}
