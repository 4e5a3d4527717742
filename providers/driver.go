package providers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// A driver is the Go code that is particular to one CLI. Each lives in the file of its name, and a
// profile chooses one by that name. Any field but check may be left out.
type driver struct {
	// check refuses rights that the CLI cannot enforce, with an error that completes the sentence
	// "NAME cannot enforce ...". It may narrow them instead.
	check func(*Provider, *grant) error
	// restrict translates the rights into the CLI's flags and settings.
	restrict func(*draft) error
	// restrictsByFile reports that the rights travel in a file or a variable, not in the arguments.
	restrictsByFile bool
	// commandPatterns reports that the CLI can enforce a rule such as Bash(go test:*).
	commandPatterns bool
	// pathPatterns reports that the CLI can enforce a rule such as Edit(docs/**).
	pathPatterns bool
	// deniesReading reports whether a rule in the CLI's settings keeps it from reading a file.
	deniesReading func(d *draft, path string) (bool, error)
	// runsHooks reports that restrict passes on the hooks of an agent file.
	runsHooks bool
	// escape keeps the CLI from acting on part of a prompt.
	escape func(text string, folders []string, host Host) string

	// direct carries out the turn without a process, and writes what it hears to the recording. It
	// returns an error only for what that does not tell.
	direct func(context.Context, *Recording) error

	// newDecoder reads the CLI's events. It is nil for a CLI that prints plain text.
	newDecoder func(*transcript.Transcript) transcript.Decoder
	// filter corrects the answer and the record once the CLI has ended, such as where its plain text
	// also holds its own notices.
	filter func(r *Recording, stdout string) string
	// watch returns a function that sees each line of plain text as it is printed.
	watch func(*transcript.Transcript) func(line string)
	// unwrapCall corrects a tool call that the CLI reports under another name.
	unwrapCall func(*agent.ToolCall)
	// afterPrompt adds to an ACP turn what the CLI reports only in its one-shot mode. It also runs
	// after a turn that was cancelled. requests is how many model requests the CLI reported.
	afterPrompt func(ctx context.Context, l *acpLink, t *transcript.Transcript, requests int)
	// takesSchema narrows the schemas that the profile's flag is used for.
	takesSchema func(json.RawMessage) bool
	// recoverUsage sets the turn's usage so far from the CLI's own records, for one that reports it only
	// at the end. It is called for a turn that failed, and at each tool call of one that is metered.
	recoverUsage func(*Recording)
	// recoverCost sets the cost of a turn that was stopped, from what the CLI wrote down as it ended.
	recoverCost func(*Recording)
}

// drivers returns the drivers by the names that profiles use.
func drivers() map[string]driver {
	return map[string]driver{
		"aider":    aiderDriver(),
		"claude":   claudeDriver(),
		"cline":    clineDriver(),
		"copilot":  copilotDriver(),
		"pi":       piDriver(),
		"codex":    codexDriver(),
		"gemini":   geminiDriver(),
		"ollama":   ollamaDriver(),
		"opencode": opencodeDriver(),
		"qwen":     qwenDriver(),
		// This one suits any CLI that prints plain text and has no tools.
		"toolless": {check: checkToolless},
	}
}

// checkToolList is for a CLI that can remove tools, and narrow the shell to commands by their start.
func checkToolList(p *Provider, g *grant) error {
	for _, rule := range slices.Concat(g.Allow, g.Deny) {
		prefix, _ := rule.CommandPrefix()
		isCommandPrefix := rule.Tool == "Bash" && prefix != "" && !strings.Contains(prefix, "*")
		if rule.Pattern != "" && !isCommandPrefix && !g.onlyOpens(rule) {
			return fmt.Errorf("%s; the only patterns it takes are like Bash(git diff:*)", rule)
		}
	}
	if !g.Open && g.Grants("Agent") {
		g.Allow = slices.DeleteFunc(g.Allow, func(rule agent.Rule) bool { return rule.Tool == "Agent" })
		g.warn("allowedTools: Agent is left out, since %s's subagents may have tools of their own", p.name)
	}
	return nil
}

// checkToolNames is for a CLI that can remove whole tools, and do no more.
func checkToolNames(p *Provider, g *grant) error {
	if len(p.entry.MCPServers) > 0 {
		return errors.New("mcpConfig; remove it, or choose another CLI")
	}
	for _, rule := range slices.Concat(g.Allow, g.Deny) {
		if rule.Pattern != "" && !g.onlyOpens(rule) {
			return fmt.Errorf("%s, since it takes no patterns; name the whole tool", rule)
		}
	}
	return checkToolList(p, g)
}

// splitNatives parts the CLI's own tools into those that the agent has and those that it lacks.
func (d *draft) splitNatives() (granted, withheld []string) {
	r := d.rights
	for _, tool := range slices.Sorted(maps.Keys(d.profile.Tools)) {
		has := r.Grants(tool) || (r.Open && !r.Denies(tool))
		if tool == "Agent" && len(r.Deny) > 0 {
			has = false // a subagent would have what this agent is denied
		}
		if has {
			granted = append(granted, d.profile.Tools[tool]...)
		} else {
			withheld = append(withheld, d.profile.Tools[tool]...)
		}
	}
	for _, rule := range r.Deny {
		withheld = append(withheld, d.natives(rule.Tool)...)
	}
	return granted, unique(withheld)
}

// checkModes is for a CLI with no tool list. A list is met where one of the CLI's modes can do no more.
func checkModes(g *grant) error {
	for _, rule := range slices.Concat(g.Allow, g.Deny) {
		if rule.Pattern != "" && !g.onlyOpens(rule) {
			return fmt.Errorf("%s, since it has no patterns; use access", rule)
		}
	}
	if !g.Grants("Read") && !g.Grants("Bash") {
		return errors.New("a tool list without Read, since it can always read files")
	}
	for _, rule := range g.Deny {
		stillEdits := agent.LevelOf(rule.Tool) == agent.Edit && g.Level != agent.ReadOnly
		if agent.ReadsFiles(rule.Tool) || stillEdits {
			return fmt.Errorf("disallowedTools %s, since it has modes and no tool list; use access", rule)
		}
	}
	return nil
}

// checkToolless is for a CLI with no tools. Nothing is granted, so only a flag can raise its reach.
func checkToolless(p *Provider, g *grant) error {
	if len(p.entry.MCPServers) > 0 {
		return errors.New("mcpConfig, since it has no tools; remove it")
	}
	g.Rights = agent.Rights{Level: agent.ReadOnly, Reach: agent.Higher(agent.ReadOnly, g.flagReach)}
	g.warnings = nil
	return nil
}
