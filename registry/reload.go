package registry

import (
	"fmt"
	"os"
	"reflect"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// reload reads the files again and applies what does not widen anyone's rights. Agents can write
// files, so anything wider waits for a person to restart the server.
//
// It applies nothing, and reports false, if the files no longer have the given stamp.
func (r *Registry) reload(stamp uint64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	old, next := r.sources, load(r.opts)
	rootGone := missing(r.opts.Root)
	absent := r.absent.update(old, next)
	if old.stamp(r.opts) != stamp {
		return false
	}
	if rootGone {
		r.publish() // nothing is served until the folder returns, and then old is what it is compared with
		return true
	}
	if next.unreadable || isEmptyFile(next.config.Path) {
		old.problems = append(slices.Clone(next.problems), warning(r.configPath(), "the last good version stays in force"))
		r.sources = old
		r.publish()
		return true
	}
	var waiting []string
	next.config, waiting = holdSettings(r.absent.settings(old.config), next.config)
	if len(waiting) > 0 {
		next.problems = append(next.problems, warning(next.config.Path, "the change to "+quoteKeys(waiting)+" needs a restart of the server"))
	}
	next.definitions = r.review(next, r.withRuntime(old.definitions))
	if next.config.Path != "" {
		r.runtime = slices.DeleteFunc(r.runtime, func(g registration) bool {
			// A person has taken its copy out of the config.
			return g.persisted && !slices.ContainsFunc(next.config.Tools, func(e config.Entry) bool { return g.is(e.ToolName()) })
		})
	}
	r.sources, r.absent = next, absent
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

// review returns next's definitions, with the one in force in place of each that would widen rights
// or whose agent file is half-written.
func (r *Registry) review(next sources, inForce []definition) []definition {
	previous := make(map[string]definition, len(inForce))
	for _, d := range slices.Backward(inForce) {
		previous[nameKey(d.name)] = d.approved()
	}
	b := newBuilder(r, next)
	definitions := keepHalfSaved(next.definitions, inForce)
	taken := make(map[string]bool, len(definitions))
	for i, d := range definitions {
		key := nameKey(d.name)
		old, shadowed := previous[key], taken[key]
		taken[key] = true
		if was, returned := r.absent.last(d); returned {
			old = was
		}
		if shadowed && d.origin.launched() {
			continue // it is reviewed when it comes to hold the name
		}
		if d.entry.Broken() || d.entry.Disabled {
			definitions[i].lastApproved = &old
			r.dropEditedRegistration(d)
		} else if keys := r.widens(b, old, d); keys != "" {
			// A definition that used to outrank d has been removed, and must not live on in d's place.
			keepOld := old.name != "" && !shadowed && !old.origin.outranks(d.origin)
			definitions[i] = holdBack(old, d, keys, keepOld)
		} else {
			r.dropEditedRegistration(d)
		}
	}
	return definitions
}

// approved returns the last version of d that was allowed to run; its name is empty if none was.
func (d definition) approved() definition {
	if d.lastApproved != nil {
		return *d.lastApproved
	}
	if d.entry.Broken() || d.entry.Disabled {
		return definition{}
	}
	d.notices = nil
	return d
}

// holdBack returns what is served in place of a definition that has to wait for a restart: the old one with
// keepOld, and otherwise one that is not available.
func holdBack(old, wanted definition, keys string, keepOld bool) definition {
	problem := config.Problem{Position: wanted.entry.Position, Message: fmt.Sprintf("%s would widen what it may do, which needs a restart of the server", keys)}
	if !keepOld {
		wanted.notices, wanted.lastApproved = []config.Problem{problem}, &old
		return wanted
	}
	problem.Warning = true
	old.notices = []config.Problem{problem}
	if old.origin == fromRuntime {
		old.origin = wanted.origin
	}
	return old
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
		d = d.approved()
		if d.origin != fromAgentFile || usable[file] {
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

// dropEditedRegistration drops a persisted registration once a person has edited its copy in the config.
func (r *Registry) dropEditedRegistration(d definition) {
	r.runtime = slices.DeleteFunc(r.runtime, func(g registration) bool {
		return g.persisted && d.origin == fromConfig && g.defines(d.name) && !reflect.DeepEqual(bareEntry(d.entry), bareEntry(g.onDisk))
	})
}

func bareEntry(e config.Entry) config.Entry {
	e.Position, e.Problems = config.Position{}, nil
	if len(e.Subcommands) == 0 {
		e.Subcommands = nil
	}
	return e
}

// missingFrom returns the items of wanted that have lacks.
func missingFrom(have, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(wanted), func(item string) bool { return slices.Contains(have, item) })
}
