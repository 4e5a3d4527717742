package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// Hook is what an agent file runs on one of Claude Code's events. Its JSON is that of claude's settings.
type Hook struct {
	Event string `json:"-" yaml:"-"`
	// Matcher is a regular expression for the tools. Empty means all.
	Matcher  string        `json:"matcher,omitempty" yaml:"matcher"`
	Handlers []HookHandler `json:"hooks"             yaml:"hooks"`
}

// HookHandler is a command to run, a prompt for a model to judge, or a URL to ask.
type HookHandler struct {
	Type           string            `json:"type"                     yaml:"type"`
	Command        string            `json:"command,omitempty"        yaml:"command"`
	Shell          string            `json:"shell,omitempty"          yaml:"shell"`
	Prompt         string            `json:"prompt,omitempty"         yaml:"prompt"`
	Model          string            `json:"model,omitempty"          yaml:"model"`
	URL            string            `json:"url,omitempty"            yaml:"url"`
	Headers        map[string]string `json:"headers,omitempty"        yaml:"headers"`
	AllowedEnvVars []string          `json:"allowedEnvVars,omitempty" yaml:"allowedEnvVars"`
	If             string            `json:"if,omitempty"             yaml:"if"`
	Timeout        uint              `json:"timeout,omitempty"        yaml:"timeout"`
	StatusMessage  string            `json:"statusMessage,omitempty"  yaml:"statusMessage"`
	Async          bool              `json:"async,omitempty"          yaml:"async"`
	Once           bool              `json:"once,omitempty"           yaml:"once"`
}

// The events on which a hook can stop what the agent is about to do, and the others.
var (
	blockingEvents = []string{"PreToolUse", "PermissionRequest", "UserPromptSubmit"}
	otherEvents    = []string{
		"PostToolUse", "PostToolUseFailure", "Stop", "SubagentStart", "SubagentStop", "SessionStart", "SessionEnd", "PreCompact", "Notification",
	}
)

// Blocks reports whether the hook is a restriction, which an agent must not run without.
func (h Hook) Blocks() bool { return slices.Contains(blockingEvents, h.Event) }

// hooks reads the hooks of an agent file. It passes on only what it has checked, because claude drops
// settings that have a fault without a word. A fault in a hook that may block is an error.
func (c *checker) hooks(f *field) []Hook {
	var doc map[string]map[string]yaml.Node
	err := yaml.Unmarshal([]byte("hooks: "+f.value+"\n"+strings.Join(f.more, "\n")), &doc)
	byEvent := doc["hooks"]
	if err != nil {
		report := c.warn
		if namesBlockingEvent(f) {
			report = c.fail
		}
		report(f.line, "%q cannot be read as YAML with an event for each key; check its indentation and quotes", f.key)
		return nil
	}
	var all []Hook
	for _, written := range slices.Sorted(maps.Keys(byEvent)) {
		event, known := suggest.Closest(written, slices.Concat(blockingEvents, otherEvents))
		if !known {
			c.warn(f.line, "%q: %q is ignored, since it is not an event such as PreToolUse", f.key, written)
			continue
		}
		hooks, err := readHooks(event, byEvent[written])
		if suggest.Fold(written) != suggest.Fold(event) {
			err = fmt.Errorf("did you mean %q?", event)
		}
		switch {
		case err == nil:
			all = append(all, hooks...)
		case Hook{Event: event}.Blocks():
			c.fail(f.line, "%q: %s cannot be used: %v", f.key, written, err)
		default:
			c.warn(f.line, "%q: %s is ignored: %v", f.key, written, err)
		}
	}
	return all
}

// namesBlockingEvent reports whether a field has, or is, the key of a hook that may block.
func namesBlockingEvent(f *field) bool {
	text := suggest.Fold(f.key + ":" + f.value + strings.Join(f.more, "\n"))
	text = strings.NewReplacer(`"`, "", "'", "").Replace(text)
	return slices.ContainsFunc(blockingEvents, func(event string) bool { return strings.Contains(text, suggest.Fold(event)+":") })
}

func readHooks(event string, n yaml.Node) ([]Hook, error) {
	text, err := yaml.Marshal(&n)
	if err != nil {
		return nil, err
	}
	decoder := yaml.NewDecoder(strings.NewReader(string(text)))
	decoder.KnownFields(true)
	var hooks []Hook
	if len(n.Content) > 0 || n.Value != "" {
		err = decoder.Decode(&hooks)
	}
	if err != nil {
		if unknown := unknownYAMLKey.FindStringSubmatch(err.Error()); unknown != nil {
			return nil, fmt.Errorf("the key %q is unknown there; %s", unknown[1], hookShape)
		}
		return nil, errors.New(hookShape)
	}
	for i := range hooks {
		hooks[i].Event = event
		if len(hooks[i].Handlers) == 0 || !allComplete(hooks[i].Handlers) {
			return nil, errors.New(hookShape)
		}
	}
	return hooks, nil
}

const hookShape = `write it as [{matcher: Bash, hooks: [{type: command, command: ./check.sh}]}]`

var unknownYAMLKey = regexp.MustCompile(`field (\S+) not found`)

func allComplete(handlers []HookHandler) bool {
	return !slices.ContainsFunc(handlers, func(h HookHandler) bool {
		switch h.Type {
		case "command":
			return h.Command == "" || !slices.Contains([]string{"", "bash", "powershell"}, h.Shell)
		case "prompt", "agent":
			return h.Prompt == ""
		case "http":
			return !strings.HasPrefix(h.URL, "http://") && !strings.HasPrefix(h.URL, "https://")
		}
		return true
	})
}
