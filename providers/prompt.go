package providers

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/streamjson"
)

// history returns the earlier turns that have to be replayed, because the CLI does not have them.
func (t *Turn) history() []agent.Exchange {
	if t.session != "" {
		return nil
	}
	return t.req.History
}

// compose returns the text of the turn: the persona if it goes ahead, the earlier turns if they are
// replayed, the prompt, and the attached text files. A prompt on its own is returned as it is.
func (t *Turn) compose(persona string) string {
	var parts []string
	if persona != "" {
		parts = append(parts, persona, "\n\n")
	}
	if history := t.history(); len(history) > 0 {
		parts = append(parts, "<earlier_conversation>\n")
		for _, earlier := range history {
			parts = append(parts, "<user>\n", earlier.Prompt)
			parts = appendFiles(parts, earlier.Files)
			parts = append(parts, "\n</user>\n<assistant>\n", earlier.Answer, "\n</assistant>\n")
		}
		parts = append(parts, "</earlier_conversation>\n\n")
	}
	parts = append(parts, t.req.Prompt)
	return strings.Join(appendFiles(parts, t.req.Files), "")
}

func appendFiles(parts []string, files []agent.File) []string {
	for _, f := range files {
		if f.ImageType == "" {
			parts = append(parts, "\n\n<file name=", quote(f.Name), ">\n", string(f.Data), "\n</file>")
		}
	}
	return parts
}

// images returns the images of the replayed turns and of this one.
func (t *Turn) images() []agent.File {
	var files []agent.File
	for _, earlier := range t.history() {
		files = append(files, earlier.Files...)
	}
	files = append(files, t.req.Files...)
	return slices.DeleteFunc(files, func(f agent.File) bool { return f.ImageType == "" })
}

func (p *Provider) refuseImage(image agent.File) error {
	return fmt.Errorf("%s cannot be given the image %s; attach text files only, or ask an agent that reads images", p.name, image.Name)
}

// routePrompt puts the turn's text on stdin or in a file, and returns the flags that attach its images.
func (d *draft) routePrompt(persona string) ([]option, error) {
	text := d.turn.asText(d.turn.compose(persona), d.host)
	images, route := d.turn.images(), d.profile.Images
	var flags []option
	switch {
	case len(images) == 0:
	case route.By == imagesByBlock:
		text = streamjson.UserMessage(text, images)
		flags = fillAll(d.values, route.Flag)
	case route.By == "" || d.container:
		return nil, d.refuseImage(images[0])
	default:
		// A copy has a plain name, and no ignore file can hide it from the CLI.
		for i, image := range images {
			_, ext, _ := strings.Cut(image.ImageType, "/")
			d.values["image"] = d.file(filepath.Join("images", fmt.Sprintf("%d.%s", i+1, ext)), string(image.Data))
			flags = append(flags, fillAll(d.values, route.Flag)...)
			if route.By == imagesByMention {
				text += fmt.Sprintf("\n\nImage %s: @%s", quote(strings.ReplaceAll(image.Name, "@", "")), escapePath(d.values["image"]))
			}
		}
		if route.By == imagesByMention {
			d.dirs = append(d.dirs, filepath.Dir(d.values["image"]))
		}
	}
	if slices.ContainsFunc(d.profile.Flags, func(flag []string) bool { return slices.Contains(flag, "{promptFile}") }) {
		d.values["promptFile"] = d.file("prompt.md", text)
	} else {
		d.Stdin = text
	}
	return flags, nil
}

// asText changes only what the CLI would act on rather than pass to the model.
func (t *Turn) asText(text string, host Host) string {
	p := t.provider
	if text != "" && strings.ContainsRune(p.profile.CommandMarks, rune(text[0])) {
		text = " " + text
	}
	if p.profile.Mentions {
		text = escapeMentions(text, func(path string) bool { return namesFile(path, t.folders(), host) })
	}
	if escape := p.profile.driver.escape; escape != nil {
		text = escape(text, t.folders(), host)
	}
	return text
}

const zeroWidthSpace = "\u200b"

// hideCommand is for a CLI that trims a prompt before it looks for a command, so that a space would not do.
func hideCommand(text string) string {
	if strings.HasPrefix(strings.TrimSpace(text), "/") {
		return zeroWidthSpace + text
	}
	return text
}
