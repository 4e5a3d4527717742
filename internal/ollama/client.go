// Package ollama is a client of an Ollama server. Its API is used in place of `ollama run`, which takes
// words of a prompt for files to attach, and drops the start of one that is too long without saying so.
package ollama

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Client speaks to one server.
type Client struct {
	URL string
	// Key is a bearer token, or empty.
	Key string
}

// URLOf returns the address that a value of OLLAMA_HOST stands for.
func URLOf(host string) string {
	host = strings.Trim(host, ` "'`)
	hasScheme := strings.Contains(host, "://")
	if !hasScheme {
		host = "http://" + host
	}
	address, err := url.Parse(host)
	if err != nil {
		return host // a request will say what is wrong with it
	}
	name, port := address.Hostname(), address.Port()
	if name == "" || net.ParseIP(name).IsUnspecified() { // the server's setting, to listen everywhere
		name = "127.0.0.1"
	}
	if !hasScheme {
		port = cmp.Or(port, "11434")
	}
	address.Host = strings.TrimSuffix(net.JoinHostPort(name, port), ":")
	return strings.TrimSuffix(address.String(), "/")
}

// Error is the server's refusal.
type Error struct {
	Status  int
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// open makes a request, which is a GET if body is nil. The caller closes the reply.
func (c Client) open(ctx context.Context, path string, body any) (io.ReadCloser, error) {
	method, encoded := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		encoded, _ = json.Marshal(body) // our own types always encode
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(encoded))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.Key != "" {
		request.Header.Set("Authorization", "Bearer "+c.Key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("could not connect: %w", err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := &Error{Status: response.StatusCode, Message: response.Status}
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(refusal) // the status says enough
	return nil, refusal
}

func (c Client) read(ctx context.Context, path string, body, into any) error {
	reply, err := c.open(ctx, path, body)
	if err != nil {
		return err
	}
	defer reply.Close()
	return json.NewDecoder(io.LimitReader(reply, 16<<20)).Decode(into)
}

// Installed returns the names of the models that the server has.
func (c Client) Installed(ctx context.Context) ([]string, error) {
	var reply struct{ Models []struct{ Name string } }
	err := c.read(ctx, "/api/tags", nil, &reply)
	var names []string
	for _, model := range reply.Models {
		names = append(names, model.Name)
	}
	return names, err
}

// Model describes an installed model.
type Model struct {
	// Capabilities is empty on a server that is too old to say.
	Capabilities []string
	// System and Parameters are those of its Modelfile.
	System, Parameters string
	Info               map[string]json.RawMessage `json:"model_info"`
}

// Show describes a model.
func (c Client) Show(ctx context.Context, name string) (m Model, err error) {
	err = c.read(ctx, "/api/show", map[string]string{"model": name}, &m)
	return m, err
}

// Lacks reports whether the model is known not to have a capability, such as "completion" or "vision".
func (m Model) Lacks(capability string) bool {
	return len(m.Capabilities) > 0 && !slices.Contains(m.Capabilities, capability)
}

// ContextFor returns the context, in tokens, to ask for with a prompt of some bytes, or zero if the
// least that a server has by default will do. It errs on the large side, and grows in steps, since
// each new size loads the model again.
func (m Model) ContextFor(size int) int {
	const leastDefault, roomToAnswer = 4096, 2048
	var own, longest int
	for line := range strings.Lines(m.Parameters) {
		_, _ = fmt.Sscanf(line, "num_ctx %d", &own) // most lines are about something else
	}
	needed := size/2 + roomToAnswer
	if needed <= cmp.Or(own, leastDefault) {
		return 0
	}
	for key, value := range m.Info {
		if strings.Count(key, ".") == 1 && strings.HasSuffix(key, ".context_length") {
			_ = json.Unmarshal(value, &longest) // without it, the server holds the limit
		}
	}
	tokens := leastDefault
	for tokens < needed {
		tokens *= 2
	}
	return min(tokens, cmp.Or(longest, tokens))
}

// Request asks for one answer.
type Request struct {
	Model  string   `json:"model"`
	System string   `json:"system,omitempty"`
	Prompt string   `json:"prompt"`
	Images [][]byte `json:"images,omitempty"`
	// Format is "json" or a schema, and Think a boolean or a level.
	Format    json.RawMessage `json:"format,omitempty"`
	Think     json.RawMessage `json:"think,omitempty"`
	KeepAlive string          `json:"keep_alive,omitempty"`
	Options   struct {
		Context int `json:"num_ctx,omitempty"`
	} `json:"options,omitzero"`
	// These two are always sent as false, so that a prompt or an answer that outgrows the context fails.
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
}

// Generate writes the answer to w, as a line of JSON for each piece.
func (c Client) Generate(ctx context.Context, r Request, w io.Writer) error {
	reply, err := c.open(ctx, "/api/generate", r)
	if err != nil {
		return err
	}
	defer reply.Close()
	_, err = io.Copy(w, reply)
	return err
}
