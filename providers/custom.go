package providers

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

func hasPlaceholder(word string) bool {
	_, complete := fill(word, map[string]string{"prompt": "", "promptFile": "", "systemPrompt": "", "model": ""})
	return !complete
}

// withItsFlag returns the index of the flag that args[i] is the value of, or else i.
func withItsFlag(args []string, i int) int {
	if i > 0 && !isFlag(args[i]) && isFlag(args[i-1]) && args[i-1] != "--" && !strings.ContainsAny(args[i-1], "={") {
		return i - 1
	}
	return i
}

// uses reports whether the template of a custom or ACP entry has the placeholder.
func (p *Provider) uses(placeholder string) bool {
	return p.entry.ProviderType != config.ProviderAuto &&
		slices.ContainsFunc(p.args, func(arg string) bool { return strings.Contains(arg, placeholder) })
}

func (p *Provider) bindCustom() error {
	p.profile = &profile{}
	var key string
	switch e := p.entry; {
	case e.AllowedTools != nil:
		key = "allowedTools"
	case len(e.DisallowedTools) > 0:
		key = "disallowedTools"
	case len(e.MCPServers) > 0:
		key = "mcpConfig"
	}
	if key != "" {
		return fmt.Errorf("%s has no built-in profile, so %s cannot be enforced; remove it, or name a profile", p.name, key)
	}
	rights, err := ProgramRights(p.entry, p.setting)
	p.grant, p.access = grant{Rights: rights}, rights.Reach
	p.warnOfUnusedModel()
	return err
}

func (p *Provider) bindACP() error {
	p.profile = &profile{Instructions: InstructionFiles(), Warm: &warmMode{Protocol: protocolACP}}
	if p.entry.AllowedTools != nil || len(p.entry.DisallowedTools) > 0 {
		return errors.New("an ACP agent has no tool list that we could enforce; use access in place of allowedTools and disallowedTools")
	}
	if p.uses("{prompt}") || p.uses("{promptFile}") {
		return errors.New("an ACP agent gets its prompt over the protocol; remove {prompt} and {promptFile} from args")
	}
	err := p.bindRights()
	p.warnOfUnusedModel()
	return err
}

func (p *Provider) warnOfUnusedModel() {
	if p.model != "" && !p.uses("{model}") {
		p.warn("model %q is not passed to %s; add {model} to args", p.model, p.name)
	}
}

// personaAhead returns the persona of a custom or ACP entry whose template has no place for it.
func (p *Provider) personaAhead() string {
	if p.entry.ProviderType == config.ProviderAuto || p.uses("{systemPrompt}") {
		return ""
	}
	return p.entry.SystemPrompt
}

// fromTemplate plans a custom or ACP entry.
func (d *draft) fromTemplate() error {
	d.values["systemPrompt"] = d.entry.SystemPrompt
	if d.entry.ProviderType == config.ProviderCustom {
		if images := d.turn.images(); len(images) > 0 {
			return d.refuseImage(images[0])
		}
		text := d.turn.compose(d.personaAhead())
		d.values["prompt"] = text
		if d.uses("{promptFile}") {
			d.values["promptFile"] = d.file("prompt.md", text)
		} else if !d.uses("{prompt}") {
			d.Stdin = text
		}
	}
	// Flags go ahead of the prompt, where every parser still reads them, but after any subcommand.
	at := slices.IndexFunc(d.args, func(arg string) bool { return arg == "--" || strings.Contains(arg, "{prompt") })
	if at < 0 {
		at = len(d.args)
	} else {
		at = withItsFlag(d.args, at)
	}
	flags := slices.DeleteFunc(optionsOf(d.req.Flags), func(o option) bool {
		return slices.ContainsFunc(parseOptions(d.args), func(own option) bool { return slices.Equal(own, o) })
	})
	d.Args = slices.Concat(d.fillArgs(d.args[:at]), slices.Concat(flags...), d.fillArgs(d.args[at:]))
	return nil
}

func (d *draft) fillArgs(template []string) []string {
	var args []string
	for i, word := range template {
		filled, complete := fill(word, d.values)
		switch {
		case !complete && withItsFlag(template, i) < i:
			args = args[:len(args)-1]
		case !complete:
		case strings.HasPrefix(filled, "-") && !strings.HasPrefix(word, "-") && !endsFlags(template[:i]):
			args = append(args, " "+filled) // a space keeps a value from being read as a flag
		default:
			args = append(args, filled)
		}
	}
	return args
}

// endsFlags reports whether template ends with --, placeholders aside. An earlier one may be a
// wrapper's, as in `uv run -- tool`, and would not stop the program after it from reading flags.
func endsFlags(template []string) bool {
	for _, word := range slices.Backward(template) {
		if !hasPlaceholder(word) {
			return word == "--"
		}
	}
	return false
}
