package providers

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/trust"
)

// projectRule says what becomes of some files that a CLI loads from a project, until they are approved.
// With neither Off nor Ignored, the agent awaits approval.
type projectRule struct {
	// Files names files and folders, below each folder from the project's root to the agent's.
	Files []string
	// Generated names what the CLI itself writes into those folders.
	Generated []string
	Off       *offSwitch
	// Ignored says why the CLI, as we run it, leaves the files off whether they are approved or not.
	Ignored string
}

// offSwitch makes a CLI leave a project's files alone.
type offSwitch struct {
	Env map[string]string
	// Settings maps a variable to the keys of the file that it is to name. There "{variables}" stands
	// for the list of names that the files set. An administrator's settings are never replaced, so
	// the switch cannot be used if one of the variables is set, or a file of the profile's Managed exists.
	Settings map[string]map[string]json.RawMessage
	// Blank sets each variable that the files name to nothing, for a CLI that keeps those it is given.
	Blank bool
	// BreaksCommands reports that an agent's shell and MCP servers would not work as they should.
	BreaksCommands bool
	// OneShot reports that the switch does not hold over a [Link].
	OneShot bool
	// DropsInstructions reports that the project's instruction files go too.
	DropsInstructions bool
}

// Unapproved is what a project holds for a CLI that no person has approved.
type Unapproved struct {
	Files []ProjectFile
	// HowToApprove is a sentence for whoever is told of them.
	HowToApprove string
}

// Awaiting returns those of the files that the agent cannot run without loading. env is the CLI's environment.
func (p *Provider) Awaiting(files []ProjectFile, env []string) []trust.Item {
	sample := Turn{provider: p, req: agent.Request{Env: env}, grant: p.grant}
	return sample.awaiting(files)
}

func (t *Turn) awaiting(files []ProjectFile) []trust.Item {
	var items []trust.Item
	for _, f := range files {
		if f.rule.Ignored == "" && !t.canSwitchOff(f) {
			items = append(items, f.Item)
		}
	}
	return items
}

func (t *Turn) canSwitchOff(f ProjectFile) bool {
	off := f.rule.Off
	host := HostOf(t.req.Env)
	isSet := func(variable string) bool { return environ.Get(t.req.Env, variable) != "" }
	switch {
	case off == nil, f.unread, t.provider.container: // variables do not reach into a container
		return false
	case off.OneShot && t.Route().NeedsLink:
		return false
	case off.BreaksCommands && (t.grant.Grants("Bash") || len(agent.Servers(t.grant.Allow)) > 0):
		return false
	}
	return !slices.ContainsFunc(slices.Collect(maps.Keys(off.Settings)), isSet) && !slices.ContainsFunc(t.provider.profile.Managed, host.exists)
}

// Awaits returns the sentence that says which of a project's files keep an agent from running.
func (u Unapproved) Awaits(items []trust.Item) string {
	names := make([]string, len(items))
	for i, it := range items {
		names[i] = it.Subject
	}
	return fmt.Sprintf("it awaits approval of the project's %s, which its CLI would load; %s", strings.Join(names, ", "), u.HowToApprove)
}

// checkProject finds the unapproved files that the turn leaves off, and refuses it if one cannot be.
// It looks each time, since an earlier turn may have written one.
func (t *Turn) checkProject() error {
	look := t.provider.setting.Unapproved
	if look == nil {
		return nil
	}
	t.leftOff = look(t.req.Dir)
	if items := t.awaiting(t.leftOff.Files); len(items) > 0 {
		return fmt.Errorf("%s did not run: %s", t.provider.name, t.leftOff.Awaits(items))
	}
	return nil
}

// leavesOff reports whether path is, or lies in, a file of the project's that the turn runs without.
func (t *Turn) leavesOff(path string) bool {
	return slices.ContainsFunc(t.leftOff.Files, func(f ProjectFile) bool { return paths.Within(f.path, path) })
}

// switchesOff reports whether the turn uses a switch that has some property.
func (t *Turn) switchesOff(has func(*offSwitch) bool) bool {
	return slices.ContainsFunc(t.leftOff.Files, func(f ProjectFile) bool { return f.rule.Off != nil && has(f.rule.Off) })
}

// switchProjectOff adds the switches of the files that are left off. It comes last, once the plan
// has settled which variables the CLI gets.
func (d *draft) switchProjectOff() {
	variables := []string{}
	for _, f := range d.turn.leftOff.Files {
		variables = append(variables, f.variables...)
	}
	for _, f := range d.turn.leftOff.Files {
		off := f.rule.Off
		if off == nil {
			continue
		}
		maps.Copy(d.Env, off.Env)
		for variable, keys := range off.Settings {
			d.addSettings(variable, strings.ReplaceAll(encode(keys), `"{variables}"`, encode(variables)))
		}
		if off.Blank {
			d.blank(f.variables)
		}
	}
}

// addSettings adds the keys of a JSON object to the settings file that a variable names in the plan.
func (d *draft) addSettings(variable, object string) {
	settings := map[string]json.RawMessage{}
	for _, text := range []string{d.Files[d.Env[variable]], object} {
		_ = json.Unmarshal([]byte(text), &settings) // it is our own, or empty if there is no file yet
	}
	d.Env[variable] = d.file(strings.ToLower(variable)+".json", encode(settings))
}

// blank sets those of the variables to nothing that the CLI would not otherwise have.
func (d *draft) blank(variables []string) {
	for _, name := range variables {
		_, planned := d.Env[name]
		_, inherited := d.host.lookupEnv(name)
		if !planned && (!inherited || slices.Contains(d.Unset, name)) {
			d.Env[name] = ""
		}
	}
}

// projectNotes says what of the project's the turn runs without.
func (t *Turn) projectNotes() []string {
	var notes, off []string
	for _, f := range t.leftOff.Files {
		if f.rule.Ignored != "" {
			notes = append(notes, fmt.Sprintf("%s leaves the project's %s off %s", t.provider.name, f.Item.Subject, f.rule.Ignored))
		} else {
			off = append(off, f.Item.Subject)
		}
	}
	if len(off) == 0 {
		return notes
	}
	without := strings.Join(off, ", ")
	if t.switchesOff(func(off *offSwitch) bool { return off.DropsInstructions }) {
		without += " (and so without its instruction files)"
	}
	return append(notes, fmt.Sprintf("%s ran without the project's %s, which awaits approval; %s", t.provider.name, without, t.leftOff.HowToApprove))
}
