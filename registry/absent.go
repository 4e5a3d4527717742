package registry

import (
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// absent remembers what was in force from files that have gone missing, as they do during a checkout.
// None of it is served meanwhile. When a file returns, it is compared with this, so it needs no
// restart unless it has grown wider.
type absent struct {
	definitions []definition
	// allowedCommands is the missing config's.
	allowedCommands []string
}

// update returns what is absent once next has taken the place of old.
func (a absent) update(old, next sources) absent {
	configWent := old.config.Path != "" && missing(old.config.Path)
	updated := absent{definitions: slices.Clone(a.definitions)}
	for _, d := range old.definitions {
		d = d.approved()
		file := d.entry.Position.File
		// The folders of agent files that the config names go with it.
		if file != "" && (configWent || missing(file)) {
			updated.definitions = append(updated.definitions, d)
		}
	}
	read := map[string]bool{next.config.Path: true}
	for _, d := range next.definitions {
		if !d.entry.Broken() {
			read[d.entry.Position.File] = true
		}
	}
	updated.definitions = slices.DeleteFunc(updated.definitions, func(d definition) bool { return read[d.entry.Position.File] })
	if next.config.Path == "" {
		updated.allowedCommands = a.settings(old.config).Security.AllowedCommands
	}
	return updated
}

// last returns the version of d that was in force when its file went missing.
func (a absent) last(d definition) (definition, bool) {
	for _, was := range slices.Backward(a.definitions) {
		if was.entry.Position.File == d.entry.Position.File && nameKey(was.name) == nameKey(d.name) {
			return was, true
		}
	}
	return definition{}, false
}

// settings returns the server-wide settings in force, with the commands that a missing config allowed.
func (a absent) settings(inForce *config.Config) *config.Config {
	settings := *inForce
	settings.Security.AllowedCommands = slices.Concat(settings.Security.AllowedCommands, a.allowedCommands)
	return &settings
}
