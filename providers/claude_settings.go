package providers

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// claudeSettings passes on the project's deny rules and the agent file's hooks. claude takes one
// --settings, so they are added to the entry's own.
func (d *draft) claudeSettings() error {
	rules, err := d.listedDenials(true)
	if err != nil || len(rules)+len(d.entry.Hooks) == 0 {
		return err
	}
	settings, err := d.ownClaudeSettings()
	if err != nil {
		return err
	}
	var denied []any
	for _, rule := range rules {
		denied = append(denied, rule.String())
	}
	err = settings.add("permissions", "deny", denied...)
	for _, hook := range d.entry.Hooks {
		err = errors.Join(err, settings.add("hooks", hook.Event, d.claudeHook(hook)))
	}
	if err != nil {
		return &settingsError{"the entry's --settings", errors.New("its permissions or hooks are not lists; correct them")}
	}
	value := encode(settings)
	if !d.container {
		value = d.file("settings.json", value)
	}
	d.require("--settings", value)
	return nil
}

// claudeSettingsFile is a settings file, of which we change two members and keep the rest as written.
type claudeSettingsFile map[string]json.RawMessage

// add appends items to the list that a section of the settings has under key.
func (s claudeSettingsFile) add(section, key string, items ...any) error {
	members := map[string]json.RawMessage{}
	list := []any{}
	if written := s[section]; written != nil && string(written) != "null" {
		if err := json.Unmarshal(written, &members); err != nil {
			return err
		}
	}
	if written := members[key]; written != nil {
		if err := json.Unmarshal(written, &list); err != nil {
			return err
		}
	}
	members[key] = json.RawMessage(encode(append(list, items...)))
	s[section] = json.RawMessage(encode(members))
	return nil
}

// ownClaudeSettings reads what the entry gives as --settings: JSON, or the name of a file.
func (d *draft) ownClaudeSettings() (claudeSettingsFile, error) {
	isSettings := func(o option) bool { return o.spells("--settings") && len(o.values()) > 0 }
	if slices.ContainsFunc(d.wrapped, isSettings) {
		return nil, &settingsError{"the project", errors.New(`the command has a --settings of its own; move it to "args"`)}
	}
	settings := claudeSettingsFile{}
	i := slices.IndexFunc(d.turn.grant.options, isSettings)
	if i < 0 {
		return settings, nil
	}
	own := settingsFile{path: "the entry's --settings", text: d.turn.grant.options[i].values()[0]}
	if !strings.HasPrefix(strings.TrimSpace(own.text), "{") {
		own.path = d.turn.absolute(own.text)
		files, err := d.host.readSettings(own)
		if err != nil {
			return nil, err
		}
		if len(files) == 0 {
			return nil, own.fault(errors.New("there is no such file; correct --settings"))
		}
		own = files[0]
	}
	if err := own.decode(&settings); err != nil {
		return nil, err
	}
	if settings == nil {
		return nil, own.fault(errors.New("it is not an object; correct it"))
	}
	return settings, nil
}

// claudeHook returns a hook as claude's settings have it. Its commands see the project's root as
// CLAUDE_PROJECT_DIR, whatever the agent's folder. claude takes a command that cannot be started
// for one that has no objection, so a hook that may block turns that into exit code 2, which blocks.
func (d *draft) claudeHook(hook config.Hook) config.Hook {
	hook.Handlers = slices.Clone(hook.Handlers)
	for i, h := range hook.Handlers {
		if h.Type != "command" || h.Shell == "powershell" {
			continue
		}
		if !d.container {
			root := strings.ReplaceAll(d.inTurn(d.setting.Root), "'", `'\''`)
			h.Command = fmt.Sprintf("export CLAUDE_PROJECT_DIR='%s'\n%s", root, h.Command)
		}
		if hook.Blocks() {
			h.Command = "(\n" + h.Command + "\n)\ncode=$?; case $code in 126|127) exit 2;; esac; exit $code"
		}
		hook.Handlers[i] = h
	}
	return hook
}
