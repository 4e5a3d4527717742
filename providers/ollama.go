package providers

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

func ollamaDriver() driver {
	return driver{check: checkToolless, escape: escapeImagePaths, filter: filterOllama}
}

// filterOllama catches the sign-in notice, which comes on stdout with exit code 0.
func filterOllama(t *transcript.Transcript, stdout string) string {
	if strings.HasPrefix(stdout, "You need to be signed in to Ollama") {
		t.Fail(transcript.Fault{Status: http.StatusUnauthorized, Message: stdout})
	}
	return stdout
}

// imagePath matches what ollama takes for the path of a file to attach, wherever that file is.
var imagePath = lazyRegexp(`(?:[a-zA-Z]:)?(?:\.?/|\\)[\S ]+?\.(?i:jpe?g|png|webp)\b`)

// escapeImagePaths puts a backslash before the extension of each such path that may name a file.
// One with backslashes may, whatever it looks like, since the CLI drops some of them.
func escapeImagePaths(text string, folders []string, host Host) string {
	return imagePath().ReplaceAllStringFunc(text, func(path string) string {
		if !strings.Contains(path, `\`) && !host.exists(path) && !host.exists(folders[0]+"/"+path) {
			return path
		}
		dot := strings.LastIndexByte(path, '.')
		return path[:dot] + `\` + path[dot:]
	})
}

// ListModels returns the arguments that make the CLI print its installed models, or nil if it has
// no such notion. Where it has, [Turn.ChooseModel] must be called before a plan is made.
func (p *Provider) ListModels() []string {
	if p.profile.Models == nil {
		return nil
	}
	return p.profile.Models.List
}

// ChooseModel settles the turn's model, given what [Provider.ListModels] printed. It never chooses
// one that the CLI would have to download.
func (t *Turn) ChooseModel(listing string) (err error) {
	t.model, err = t.chooseModel(listing)
	return err
}

func (t *Turn) chooseModel(listing string) (string, error) {
	p, wanted := t.provider, t.model
	header, rows, _ := strings.Cut(strings.TrimSpace(listing), "\n")
	if !strings.HasPrefix(header, "NAME") {
		if wanted == "" {
			return "", fmt.Errorf("%s did not list its models; set model", p.name)
		}
		return wanted, nil
	}
	var installed []string
	for row := range strings.Lines(rows) {
		if fields := strings.Fields(row); len(fields) > 0 {
			installed = append(installed, fields[0])
		}
	}
	isWanted := func(name string) bool {
		return strings.EqualFold(name, wanted) || strings.EqualFold(name, wanted+":latest")
	}
	get, choices := p.profile.Models.Get, cmp.Or(strings.Join(installed, ", "), "none")
	switch {
	case slices.ContainsFunc(installed, isWanted):
		return wanted, nil
	case wanted != "":
		return "", &agent.Failure{Cause: agent.CauseUnreachable, Message: fmt.Sprintf("%s has no model %q (installed: %s); run `%s %s` to get it", p.name, wanted, choices, get, wanted)}
	case len(installed) == 0:
		return "", &agent.Failure{Cause: agent.CauseUnreachable, Message: fmt.Sprintf("%s has no model installed; get one with `%s NAME`", p.name, get)}
	case len(installed) > 1:
		return "", fmt.Errorf("%s has several models; set model to one of: %s", p.name, choices)
	}
	return installed[0], nil
}
