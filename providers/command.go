package providers

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// Known returns the names of the built-in profiles, sorted.
func Known() []string { return slices.Sorted(maps.Keys(profiles())) }

// Preferred returns the one of the installed CLIs that best suits a read-only reviewer. With none
// installed, it chooses among all.
func Preferred(installed []string) string {
	if len(installed) == 0 {
		installed = Known()
	}
	return slices.MinFunc(installed, func(a, b string) int { return cmp.Compare(profiles()[a].Rank, profiles()[b].Rank) })
}

// CanEdit reports whether a known CLI can change files.
func CanEdit(name string) bool {
	p := profiles()[name]
	return p.DefaultAccess == agent.Edit || len(p.Tools["Edit"]) > 0
}

// InstructionFiles returns the names of the files that the CLIs load as standing instructions.
func InstructionFiles() []string {
	var names []string
	for _, name := range fromEveryProfile(func(p *profile) []string { return p.Instructions }) {
		if path.Ext(name) == ".md" {
			names = append(names, path.Base(name))
		}
	}
	return unique(names)
}

// ProfileName returns the built-in profile that drives e, or "" if none does. The subcommands of an
// agent CLI are ordinary programs.
func ProfileName(e config.Entry) string {
	if e.ProviderType != config.ProviderAuto || len(e.Command) == 0 || (len(e.Subcommands) > 0 && e.Profile == "") {
		return ""
	}
	name := e.Profile
	if name == "" {
		name = programName(e.Command[0])
	}
	if profiles()[name] == nil {
		return ""
	}
	return name
}

// Command returns the program to find for e, with the arguments that lead to the CLI. What else
// e.Command holds is checked like the entry's args and comes back in the Plan.
func Command(e config.Entry, getenv func(string) string) []string {
	command, _ := splitCommand(e)
	if name := ProfileName(e); name != "" && command[0] == name {
		if variable := profiles()[name].ExecutableEnv; variable != "" {
			if path := strings.TrimSpace(getenv(variable)); path != "" {
				return []string{path}
			}
		}
	}
	return command
}

// HelpSubcommand returns the subcommand whose help lists the flags that e's profile uses.
func HelpSubcommand(e config.Entry) []string {
	if name := ProfileName(e); name != "" {
		return slices.Clone(profiles()[name].Subcommand)
	}
	return nil
}

// splitCommand parts e.Command into what starts the CLI and what is addressed to it. A wrapper's
// command line stays whole, since only the wrapper knows where its own arguments end.
func splitCommand(e config.Entry) (start, rest []string) {
	at := len(e.Command)
	if name := ProfileName(e); name != "" {
		if programName(e.Command[0]) == name {
			at = 1
		}
	} else if e.ProviderType == config.ProviderCustom {
		if i := slices.IndexFunc(e.Command, hasPlaceholder); i > 0 {
			at = max(1, withItsFlag(e.Command, i))
		}
	}
	return e.Command[:at:at], e.Command[at:]
}

// programName returns a program's bare name, whichever system the path was written for.
func programName(path string) string {
	name := strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:])
	for _, ext := range []string{".exe", ".cmd", ".bat", ".ps1"} {
		name = strings.TrimSuffix(name, ext)
	}
	return name
}

// inContainer reports whether a command runs its CLI where our files and variables do not reach.
func inContainer(command []string) bool {
	return slices.ContainsFunc(command, func(word string) bool {
		return slices.Contains([]string{"docker", "podman", "nerdctl", "kubectl", "wsl"}, programName(word))
	})
}

// wrappedOptions returns the flags of a wrapper's command line that may be meant for the CLI: all
// the long ones, and the short ones after the CLI is named, so that `npx -y` is not taken for yolo.
func wrappedOptions(command []string, cli string) []option {
	named := slices.IndexFunc(command, func(word string) bool { return strings.Contains(strings.ToLower(word), cli) })
	if named < 0 {
		named = len(command)
	}
	ahead := slices.DeleteFunc(parseOptions(command[:named]), func(o option) bool { return !strings.HasPrefix(o.name(), "--") })
	return append(ahead, parseOptions(command[named:])...)
}

// clientMarkers returns the variables by which a CLI would take itself for a child of the client
// that launched us, and refuse to start or join that client's session.
func clientMarkers() []string {
	return fromEveryProfile(func(p *profile) []string { return p.ClientMarkers })
}
