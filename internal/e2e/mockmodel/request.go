package mockmodel

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// API names a wire format.
type API string

// The wire formats, with the CLIs that the harness points at each.
const (
	Anthropic       API = "anthropic"        // claude
	OpenAIChat      API = "openai-chat"      // qwen, opencode, aider, copilot, pi, cline
	OpenAIResponses API = "openai-responses" // codex
	Gemini          API = "gemini"           // gemini
	Ollama          API = "ollama"           // ollama
)

// Request is one request for a model's answer, in terms common to all the APIs.
// Where there are several texts they are joined with newlines.
type Request struct {
	API         API
	Model       string
	System      string   // the system and developer roles
	User        string   // the user role, over the whole conversation
	Assistant   string   // the model's earlier answers
	Prompt      string   // the user role since the model's last answer
	ToolResults []string // the tools' results since the prompt
	Tools       []string // the names of the tools on offer
	Images      int
	Header      http.Header
	Body        []byte

	script    string // the newest text of Prompt that holds directives
	stream    bool
	wantsJSON bool
}

// Offers reports whether the model was offered a tool.
func (r Request) Offers(tool string) bool { return slices.Contains(r.Tools, tool) }

// wireRequest is the union of the APIs' request bodies.
type wireRequest struct {
	Model             string
	Stream            bool
	System            nodes
	Instructions      nodes
	SystemInstruction nodes
	Messages          nodes
	Input             nodes
	Contents          nodes
	Prompt            nodes
	Images            []string
	Tools             []wireTool
	GenerationConfig  struct{ ResponseMimeType string }
}

// node is a message, or a part of one, in any of the APIs.
type node struct {
	Role             string
	Type             string
	Text             string
	Content          nodes
	Parts            nodes
	Output           nodes
	ToolCalls        []struct{} `json:"tool_calls"`
	FunctionCall     *struct{}
	FunctionResponse *struct{ Response json.RawMessage }
	InlineData       *struct{}
}

// nodes decodes from a list, a single node or a bare string.
type nodes []node

func (n *nodes) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		*n = nodes{{}}
		return json.Unmarshal(data, &(*n)[0].Text)
	case '{':
		*n = nodes{{}}
		return json.Unmarshal(data, &(*n)[0])
	default:
		return json.Unmarshal(data, (*[]node)(n))
	}
}

// flatten returns each node followed by all that it contains.
func (n nodes) flatten() nodes {
	var all nodes
	for _, item := range n {
		all = append(all, item)
		all = append(all, slices.Concat(item.Content, item.Parts, item.Output).flatten()...)
	}
	return all
}

func (n nodes) text() string {
	var text string
	for _, item := range n.flatten() {
		text = join(text, item.Text)
	}
	return text
}

func (n node) isCall() bool {
	return len(n.ToolCalls) > 0 || n.FunctionCall != nil || n.Type == "tool_use" || n.Type == "function_call"
}

func (n node) isImage() bool {
	return n.InlineData != nil || slices.Contains([]string{"image", "image_url", "input_image"}, n.Type)
}

type wireTool struct {
	Type                 string
	Name                 string
	Function             struct{ Name string }
	FunctionDeclarations []wireTool
	Tools                []wireTool
}

func toolNames(prefix string, tools []wireTool) []string {
	var names []string
	for _, tool := range tools {
		switch {
		case tool.FunctionDeclarations != nil:
			names = append(names, toolNames(prefix, tool.FunctionDeclarations)...)
		case tool.Tools != nil:
			names = append(names, toolNames(tool.Name+"/", tool.Tools)...)
		default:
			names = append(names, prefix+cmp.Or(tool.Name, tool.Function.Name, tool.Type))
		}
	}
	return names
}

func parseRequest(api API, r *http.Request, body []byte) (Request, error) {
	var wire wireRequest
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	pathModel, method, _ := strings.Cut(r.PathValue("call"), ":")
	req := Request{
		API:       api,
		Model:     cmp.Or(wire.Model, pathModel),
		System:    slices.Concat(wire.System, wire.Instructions, wire.SystemInstruction).text(),
		Tools:     toolNames("", wire.Tools),
		Images:    len(wire.Images),
		Header:    r.Header.Clone(),
		Body:      body,
		stream:    wire.Stream || method == "streamGenerateContent",
		wantsJSON: wire.GenerationConfig.ResponseMimeType == "application/json",
	}
	for _, message := range slices.Concat(wire.Messages, wire.Input, wire.Contents, wire.Prompt) {
		req.addMessage(message)
	}
	return req, nil
}

func (r *Request) addMessage(message node) {
	all := nodes{message}.flatten()
	for _, item := range all {
		if item.isImage() {
			r.Images++
		}
	}
	switch message.Role {
	case "system", "developer":
		r.System = join(r.System, nodes{message}.text())
	case "assistant", "model":
		r.Assistant = join(r.Assistant, nodes{message}.text())
		if !slices.ContainsFunc(all, node.isCall) {
			r.Prompt, r.script, r.ToolResults = "", "", nil
		}
	default:
		r.addInput(message)
	}
}

// addInput takes in what the CLI says to the model: user text and tool results.
func (r *Request) addInput(n node) {
	switch {
	case n.FunctionResponse != nil:
		r.ToolResults = append(r.ToolResults, string(n.FunctionResponse.Response))
	case n.Role == "tool" || n.Type == "tool_result" || n.Type == "function_call_output":
		r.ToolResults = append(r.ToolResults, nodes{n}.text())
	default:
		r.User, r.Prompt = join(r.User, n.Text), join(r.Prompt, n.Text)
		// A turn that failed has no answer to end it; newer directives do.
		if strings.Contains("\n"+n.Text, "\n"+directivePrefix) {
			r.script, r.ToolResults = n.Text, nil
		}
		for _, part := range slices.Concat(n.Content, n.Parts) {
			r.addInput(part)
		}
	}
}

func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}
