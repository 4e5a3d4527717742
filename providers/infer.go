package providers

import (
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
)

// Inference is how to drive an agent CLI that has no profile, as far as its help tells. Each field
// is a flag's name, and is empty when the help shows no such flag.
type Inference struct {
	// Prompt may also be "positional" or "stdin".
	Prompt string `json:"prompt"`
	// StdinArgs tell the CLI to read its prompt from stdin, if it needs telling.
	StdinArgs      []string `json:"stdinArgs,omitempty"`
	Model          string   `json:"model,omitempty"`
	SystemPrompt   string   `json:"systemPrompt,omitempty"`
	NonInteractive string   `json:"nonInteractive,omitempty"`

	// joined holds the flags that the help shows with their value attached.
	joined []string
}

const (
	promptPositional = "positional"
	promptStdin      = "stdin"
)

// Infer reports whether help describes an agent, and how to call it. A program that was given a
// persona is an agent whatever its help says.
func Infer(help *helpparse.Help, hasPersona bool) (Inference, bool) {
	in := Inference{
		Model:          valueFlagNamed(help, "model", "model-name"),
		SystemPrompt:   valueFlagNamed(help, "append-system-prompt", "system-prompt", "system", "system-message"),
		NonInteractive: nonInteractiveFlag(help),
	}
	for _, flag := range help.Flags {
		if flag.Attached || flag.OptionalValue {
			in.joined = append(in.joined, flag.Names...)
		}
	}
	// Plenty of ordinary programs take a message or a query, so those words need more evidence.
	likely := hasPersona || in.Model != "" || in.SystemPrompt != ""
	words := []string{"prompt"}
	if likely {
		words = append(words, "message", "query", "question", "task", "instruction")
	}
	for _, word := range words {
		if name := valueFlagNamed(help, word); name != "" && (likely || !isTerminalPrompt(help, name)) {
			in.Prompt = name
			return in.preferringStdin(help), true
		}
		if slices.ContainsFunc(help.Positionals, func(p helpparse.Positional) bool { return strings.EqualFold(p.Name, word) }) {
			in.Prompt = promptPositional
			return in.preferringStdin(help), true
		}
	}
	in.Prompt = promptStdin
	return in, hasPersona
}

var (
	readsStdin = lazyRegexp(`(?i)\b(stdin|standard input|piped?)\b`)
	shunsStdin = lazyRegexp(`(?i)\b(not|never|cannot|ignores?|no)( \w+){0,2} (stdin|standard input)|(stdin|standard input) is (not|never|ignored)`)
	loneDash   = lazyRegexp("(^|[\\s(])(['\"`]-['\"`]|(?i:use|or|pass|with|if|is) -)([\\s.,;)]|$)|- (to read|for|reads|means) ")
	promptWord = lazyRegexp(`(?i)\b(prompt|message|query|question|task|instruction)s?\b`)
)

// preferringStdin moves the prompt to stdin if the help says that it can be read there, since any
// user of the machine can see a process's arguments.
func (in Inference) preferringStdin(help *helpparse.Help) Inference {
	offers := func(text string) bool { return readsStdin().MatchString(text) && !shunsStdin().MatchString(text) }
	onStdin := func(args ...string) Inference {
		in.Prompt, in.StdinArgs = promptStdin, args
		return in
	}
	about, required, dash := "", false, []string{"-"}
	for _, p := range help.Positionals {
		if in.Prompt == promptPositional && promptWord().MatchString(p.Name) {
			about, required = p.Description, p.Required
		}
	}
	for _, flag := range help.Flags {
		if slices.Contains(flag.Names, in.Prompt) {
			about, required, dash = flag.Description, flag.Required, in.spell(in.Prompt, "-")
		}
		if name := nameAmong(flag, "stdin", "prompt-stdin"); name != "" && !flag.TakesValue && promptWord().MatchString(flag.Description) {
			return onStdin(name)
		}
	}
	if !offers(about) && promptWord().MatchString(help.Description) {
		about = help.Description
	}
	switch {
	case !offers(about):
		return in
	case loneDash().MatchString(about):
		return onStdin(dash...)
	case required:
		return in
	}
	return onStdin()
}

// spell writes a flag with its value as the help does, since some CLIs know only one of the two ways.
func (in Inference) spell(flag, value string) []string {
	if slices.Contains(in.joined, flag) {
		return []string{flag + "=" + value}
	}
	return []string{flag, value}
}

// Args returns the inference as the args of a custom entry.
func (in Inference) Args() []string {
	var args []string
	if in.NonInteractive != "" {
		args = append(args, in.NonInteractive)
	}
	add := func(flag, placeholder string) {
		if flag != "" {
			args = append(args, in.spell(flag, placeholder)...)
		}
	}
	add(in.Model, "{model}")
	add(in.SystemPrompt, "{systemPrompt}")
	switch in.Prompt {
	case promptStdin:
		args = append(args, in.StdinArgs...)
	case promptPositional:
		args = append(args, "{prompt}")
	default:
		add(in.Prompt, "{prompt}")
	}
	return args
}

func valueFlagNamed(help *helpparse.Help, words ...string) string {
	for _, word := range words {
		for _, flag := range help.Flags {
			if name := nameAmong(flag, word); name != "" && flag.TakesValue {
				return name
			}
		}
	}
	return ""
}

func nameAmong(flag helpparse.Flag, words ...string) string {
	for _, name := range flag.Names {
		if slices.Contains(words, strings.ReplaceAll(strings.TrimLeft(name, "-"), "_", "-")) {
			return name
		}
	}
	return ""
}

// nonInteractiveFlag never picks a flag that is non-interactive because it approves things.
func nonInteractiveFlag(help *helpparse.Help) string {
	described := ""
	for _, flag := range help.Flags {
		text := strings.Join(flag.Names, " ") + " " + flag.Description
		if flag.TakesValue || containsAny(text, "approv", "allow", "permission", "yes", "yolo", "trust", "force", "confirm") {
			continue
		}
		if name := nameAmong(flag, "print", "non-interactive", "no-interactive", "noninteractive", "headless", "batch"); name != "" {
			return name
		}
		if described == "" && containsAny(flag.Description, "run non-interactive", "run in non-interactive", "non-interactive mode:") {
			described = flag.Names[0]
		}
	}
	return described
}

// isTerminalPrompt reports whether the named flag sets the text that a program shows its user.
func isTerminalPrompt(help *helpparse.Help, name string) bool {
	return slices.ContainsFunc(help.Flags, func(flag helpparse.Flag) bool {
		return slices.Contains(flag.Names, name) &&
			containsAny(flag.Description, "password", "prefix", "prompt string", "input prompt", "new prompt", "shell prompt", "display", "show")
	})
}
