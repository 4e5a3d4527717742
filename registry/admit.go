package registry

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// Question is what to ask a person about a registration.
type Question struct {
	// Text is empty if there is nothing to ask.
	Text string
	// Refusal is the error for the request unless the answer is yes. If it is nil, the request goes
	// ahead all the same, and what it saves is read-only.
	Refusal error
}

// Question returns what a person should be asked before req is registered.
func (r *Registry) Question(req Request) (Question, error) {
	_, question, err := r.admit(req)
	return question, err
}

// admit applies the rules on what a calling model may register, before any program is run.
func (r *Registry) admit(req Request) (config.Entry, Question, error) {
	command, err := config.ParseCommand(req.Command)
	if err != nil {
		return config.Entry{}, Question{}, fmt.Errorf("command: %w", err)
	}
	entry := config.Entry{
		Command: command, Alias: strings.TrimSpace(req.Alias), Description: req.Description,
		SystemPrompt: req.SystemPrompt, Model: strings.TrimSpace(req.Model), Subcommands: req.Subcommands,
	}
	if providers.ProfileName(entry) != "" {
		entry.Access = cmp.Or(r.opts.Access, agent.ReadOnly)
	}
	if req.Persist {
		if err := r.checkPersist(); err != nil {
			return config.Entry{}, Question{}, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.checkNames(entry); err != nil {
		return config.Entry{}, Question{}, err
	}
	return entry, r.question(req, entry), nil
}

// question decides what to ask about an entry. The caller holds r.mu.
func (r *Registry) question(req Request, entry config.Entry) Question {
	line := strings.TrimSpace(req.Command)
	text := fmt.Sprintf("Allow the model to run %q as a tool?", line)
	if len(req.Subcommands) > 0 {
		text = fmt.Sprintf("Allow the model to run %q with the subcommands %q as tools?", line, req.Subcommands)
	}
	lasts := "until the server stops"
	if req.Persist {
		lasts = "also in later sessions"
	}
	refuse := func(reason string) error {
		return fmt.Errorf("%s; a person can allow it by starting the server with --allow-register %q, or by listing it in security.allowedCommands", reason, line)
	}
	switch confined := r.confinedBy(entry); {
	case r.isAllowed(entry.Command):
	case newBuilder(r, r.sources).itemOf(definition{entry: entry}).Asks():
		reason := fmt.Sprintf("the command is not a known agent CLI (%s)", strings.Join(providers.Known(), ", "))
		if len(req.Subcommands) > 0 {
			reason = "subcommands are served as ordinary programs, which can do all that you can"
		}
		return Question{
			Text:    fmt.Sprintf("%s It will be able to do all that the program can do, %s.", text, lasts),
			Refusal: refuse(reason),
		}
	case confined != "":
		reason := fmt.Sprintf("the project has %s only with %s", line, confined)
		return Question{
			Text:    fmt.Sprintf("%s It will have %s access to the whole project, %s, although %s.", text, entry.Access, lasts, reason),
			Refusal: refuse(reason),
		}
	}
	if req.Persist && entry.Access.Exceeds(agent.ReadOnly) {
		return Question{Text: fmt.Sprintf("Save %s in the config with %s access, for later sessions too? If not, it is saved read-only.", entry.ToolName(), entry.Access)}
	}
	return Question{}
}

// isAllowed reports whether a person has listed a command. It compares whole command lines:
// allowing a program does not allow arguments with it.
func (r *Registry) isAllowed(command []string) bool {
	allowed := slices.Concat(r.opts.AllowRegister, r.Snapshot().Config.Security.AllowedCommands)
	return slices.ContainsFunc(allowed, func(line string) bool {
		words, err := config.ParseCommand(line)
		return strings.TrimSpace(line) == everything || (err == nil && slices.Equal(words, command))
	})
}

// confinedBy names the keys that a new entry would get around, if every definition of its CLI has
// some. It returns "" for a CLI that the project does not mention.
func (r *Registry) confinedBy(added config.Entry) string {
	cli := providers.ProfileName(added)
	confining := map[string]bool{}
	for _, a := range r.Snapshot().Agents {
		e := a.Entry
		if cli == "" || a.Origin == fromRuntime || providers.ProfileName(e) != cli {
			continue
		}
		keys := map[string]bool{
			"enabled":         e.Disabled,
			"cwd":             !leadsInto(a.Dir, r.opts.Root),
			"disallowedTools": slices.ContainsFunc(e.DisallowedTools, mayLimitReads),
			"allowedTools":    e.AllowedTools != nil && !slices.ContainsFunc(e.AllowedTools, readsAnyFile),
			"isolation":       e.Worktree && added.Access.Exceeds(agent.ReadOnly),
			"profile":         providers.ProfileName(config.Entry{Command: e.Command}) == "", // it runs inside a wrapper
		}
		if setKeys(keys) == "" {
			return ""
		}
		for key, set := range keys {
			confining[key] = confining[key] || set
		}
	}
	return setKeys(confining)
}

// mayLimitReads reports whether denying a tool might keep a read-only agent from something.
func mayLimitReads(denied string) bool {
	tool, _, _ := strings.Cut(denied, "(")
	return agent.ReadsFiles(tool) || !slices.Contains(agent.Tools(), tool)
}

func readsAnyFile(allowed string) bool {
	return strings.EqualFold(allowed, "Read") || strings.EqualFold(allowed, "Bash")
}
