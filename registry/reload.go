package registry

import (
	"os"
	"reflect"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// reload reads the files and the approvals again. It applies nothing, and reports false, if the
// files no longer have the given stamp.
func (r *Registry) reload(stamp uint64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	old, next := r.sources, load(r.opts)
	if old.stamp(r.opts, r.files) != stamp {
		return false
	}
	old.approvals, old.approvalsStamp = next.approvals, next.approvalsStamp
	switch {
	case missing(r.opts.Root):
		next = old // each agent then says that the folder is gone
	case next.unreadable || isEmptyFile(next.config.Path):
		old.problems = append(slices.Clone(next.problems), warning(r.configPath(), "the last good version stays in force"))
		next = old
	default:
		next.definitions = keepHalfSaved(next.definitions, old.definitions)
		if next.config.Path != "" {
			r.dropEditedRegistrations(next.config)
		}
	}
	r.sources = next
	r.publish()
	return true
}

func isEmptyFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() == 0
}

func warning(file, message string) config.Problem {
	return config.Problem{Position: config.Position{File: file}, Message: message, Warning: true}
}

// keepHalfSaved keeps the agents of files that still exist but no longer hold a usable agent.
func keepHalfSaved(definitions, inForce []definition) []definition {
	usable, problems := map[string]bool{}, map[string][]config.Problem{}
	for _, d := range definitions {
		usable[d.entry.Position.File] = !d.entry.Broken()
		problems[d.entry.Position.File] = d.entry.Problems
	}
	for _, d := range inForce {
		file := d.entry.Position.File
		d.notices = nil
		if d.origin != fromAgentFile || !d.runnable() || usable[file] {
			continue
		}
		if len(problems[file]) == 0 && !isUnfinished(file) {
			continue
		}
		for _, p := range append(problems[file], warning(file, "the last good version stays in force")) {
			p.Warning = true
			d.notices = append(d.notices, p)
		}
		definitions = slices.DeleteFunc(definitions, func(other definition) bool { return other.entry.Position.File == file })
		at := slices.IndexFunc(definitions, func(other definition) bool { return other.origin != fromConfig })
		if at < 0 {
			at = len(definitions)
		}
		definitions = slices.Insert(definitions, at, d)
	}
	return definitions
}

// isUnfinished reports whether a file is too short to hold even the line that opens front matter.
func isUnfinished(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() <= int64(len("\ufeff---\r\n"))
}

// dropEditedRegistrations drops each persisted registration whose copy in the config has been
// edited or removed.
func (r *Registry) dropEditedRegistrations(cfg *config.Config) {
	r.runtime = slices.DeleteFunc(r.runtime, func(g registration) bool {
		unchanged := func(e config.Entry) bool { return reflect.DeepEqual(bareEntry(e), bareEntry(g.onDisk)) }
		return g.persisted && !slices.ContainsFunc(cfg.Tools, unchanged)
	})
}

func bareEntry(e config.Entry) config.Entry {
	e.Position, e.Problems = config.Position{}, nil
	if len(e.Subcommands) == 0 {
		e.Subcommands = nil
	}
	return e
}
