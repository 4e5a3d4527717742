package providers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/ollama"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

func ollamaDriver() driver {
	return driver{check: checkOllama, direct: askOllama, newDecoder: newOllamaDecoder}
}

func checkOllama(p *Provider, g *grant) error {
	if p.launchedByWrapper {
		return errors.New(`a wrapper, since its server is called directly; use the command "ollama", with OLLAMA_HOST in "env"`)
	}
	return cmp.Or(takeOllamaFlags(&ollama.Request{}, g.options), checkToolless(p, g))
}

// takeOllamaFlags gives the flags of `ollama run` their meaning in a request.
func takeOllamaFlags(r *ollama.Request, options []option) error {
	for _, o := range options {
		value := strings.Join(o.values(), " ")
		switch o.name() {
		case "--format":
			r.Format = json.RawMessage(value)
			if !strings.HasPrefix(value, "{") || !json.Valid(r.Format) {
				r.Format = json.RawMessage(quote(value))
			}
		case "--keepalive":
			r.KeepAlive = value
		case "--think":
			r.Think = json.RawMessage(cmp.Or(value, "true"))
			if !slices.Contains([]string{"", "true", "false"}, value) {
				r.Think = json.RawMessage(quote(value))
			}
		case "--nowordwrap", "--hidethinking", "--verbose", "--insecure": // these only concern a terminal, or a download
		default:
			return fmt.Errorf("%s; it takes only --format, --keepalive and --think", o[0])
		}
	}
	return nil
}

func askOllama(ctx context.Context, r *Recording) error {
	host, _ := r.host.lookupEnv("OLLAMA_HOST")
	key, _ := r.host.lookupEnv("OLLAMA_API_KEY")
	client := ollama.Client{URL: ollama.URLOf(host), Key: key}
	request, err := r.turn.ollamaRequest(ctx, client)
	if err == nil {
		err = client.Generate(ctx, request, r.Stdout())
	}
	if _, isOurs := errors.AsType[*agent.Failure](err); isOurs || err == nil || ctx.Err() != nil {
		return err
	}
	fault := transcript.Fault{Message: err.Error()}
	if refusal, ok := errors.AsType[*ollama.Error](err); ok {
		fault.Status = refusal.Status
	}
	r.Update(func() { r.Fail(fault) })
	return nil
}

func (t *Turn) ollamaRequest(ctx context.Context, client ollama.Client) (r ollama.Request, err error) {
	p := t.provider
	var model ollama.Model
	if r.Model, model, err = chooseOllamaModel(ctx, client, t.model); err != nil {
		return r, err
	}
	r.System, r.Prompt = p.entry.SystemPrompt, t.compose("")
	if r.System != "" && !p.entry.ReplacePrompt {
		r.System = strings.TrimSpace(model.System + "\n\n" + r.System)
	}
	const imageSize = 4000 // what an image is counted as, in bytes of text
	for _, image := range t.images() {
		if model.Lacks("vision") {
			return r, &agent.Failure{Message: p.refuseImage(image).Error()}
		}
		r.Images = append(r.Images, image.Data)
	}
	r.Options.Context = model.ContextFor(len(cmp.Or(r.System, model.System)) + len(r.Prompt) + imageSize*len(r.Images))
	err = takeOllamaFlags(&r, t.grant.options)
	if t.req.Schema != nil {
		r.Format = t.req.Schema
	}
	return r, err
}

// chooseOllamaModel returns the wanted model or else the only one that can answer. It never pulls one.
func chooseOllamaModel(ctx context.Context, client ollama.Client, wanted string) (string, ollama.Model, error) {
	var model ollama.Model
	fail := func(cause agent.Cause, format string, args ...any) (string, ollama.Model, error) {
		return "", model, &agent.Failure{Cause: cause, Message: fmt.Sprintf(format, args...)}
	}
	if wanted != "" {
		model, err := client.Show(ctx, wanted)
		if model.Lacks("completion") {
			return fail(agent.CauseOther, "ollama's model %s gives no answers in words; set another model", wanted)
		}
		if refusal, ok := errors.AsType[*ollama.Error](err); !ok || refusal.Status != http.StatusNotFound {
			return wanted, model, err
		}
	}
	installed, err := client.Installed(ctx)
	if err != nil {
		return "", model, err
	}
	var candidates []string
	for _, name := range installed {
		if shown, err := client.Show(ctx, name); err == nil && !shown.Lacks("completion") {
			candidates, model = append(candidates, name), shown
		}
	}
	choices := cmp.Or(strings.Join(candidates, ", "), "none")
	switch {
	case wanted != "":
		return fail(agent.CauseUnreachable, "ollama has no model %q (installed: %s); run `ollama pull %s` to get it", wanted, choices, wanted)
	case len(candidates) == 0:
		return fail(agent.CauseUnreachable, "ollama has no model installed that can answer; get one with `ollama pull NAME`")
	case len(candidates) > 1:
		return fail(agent.CauseOther, "ollama has several models; set model to one of: %s", choices)
	}
	return candidates[0], model, nil
}

// newOllamaDecoder leaves out a model's reasoning, which comes in a field of its own.
func newOllamaDecoder(t *transcript.Transcript) transcript.Decoder {
	return func(line []byte) bool {
		var piece struct {
			Response, Error string
			Done            bool
			Reason          string `json:"done_reason"`
			Input           int64  `json:"prompt_eval_count"`
			Output          int64  `json:"eval_count"`
		}
		if !transcript.Parse(line, &piece) {
			return false
		}
		t.SawEvent("")
		t.Answer.FromModel = true
		t.Answer.Add(piece.Response)
		t.Usage.SetTokens(piece.Input, piece.Output)
		t.Finished = piece.Done
		if piece.Error != "" {
			t.Fail(transcript.Fault{Message: piece.Error})
		} else if piece.Done && piece.Reason != "stop" && piece.Reason != "" {
			t.CutOff(piece.Reason)
		}
		return true
	}
}
