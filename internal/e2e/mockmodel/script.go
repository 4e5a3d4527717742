package mockmodel

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// DefaultAnswer is the reply to a prompt that holds no directive.
const DefaultAnswer = "The mock model answers."

const directivePrefix = "mock:"

// Reply is what the mock does about one request.
type Reply struct {
	Text   string
	Call   *ToolCall     // asked for in place of Text
	Status int           // an HTTP failure in place of both
	Error  string        // that failure's message
	End    Ending        // how the answer ends
	Delay  time.Duration // waited first
	Hold   bool          // then wait for [Server.Release]

	serial int
}

// Ending is the way in which a model's answer ends.
type Ending string

// The endings other than a finished answer, which is the zero value.
const (
	OutOfTokens Ending = "length" // the model has reached its output limit
	Filtered    Ending = "filter" // the service has stopped the answer
	Broken      Ending = "broken" // the stream stops with no reason given
)

// ToolCall is the model's request that the CLI run a tool.
type ToolCall struct {
	Name string // "namespace/name" for a namespaced tool of the responses API
	Args json.RawMessage
}

// NewToolCall returns a request for a tool, with args encoded as JSON.
func NewToolCall(tool string, args any) *ToolCall {
	encoded, _ := json.Marshal(args) // a test's arguments are plain values
	return &ToolCall{Name: tool, Args: encoded}
}

// Say returns a directive that sets the answer. Like the other directives it
// is a line to add to a prompt, and counts for that turn only.
func Say(text string) string { return directive("say", strconv.Quote(text)) }

// Call returns a directive that asks for a tool, with args encoded as JSON.
// Several are asked for in order, one per request, before the answer.
func Call(tool string, args any) string { return directive("call", tool+" "+encode(args)) }

// Fail returns a directive that fails each request with an HTTP status.
func Fail(status int) string { return directive("fail", strconv.Itoa(status)) }

// Sleep returns a directive that delays each reply.
func Sleep(d time.Duration) string { return directive("sleep", d.String()) }

// Hold returns a directive that keeps the answer back, after any tool calls, until [Server.Release].
func Hold() string { return directive("hold", "answer") }

func directive(verb, arg string) string { return "\n" + directivePrefix + verb + " " + arg + "\n" }

// scripted returns the reply that the request's prompt asks for. A directive
// that arrives damaged becomes the answer, where the test will see it.
func scripted(req Request) Reply {
	if strings.Contains(req.Model, MissingModel) {
		return Reply{Status: http.StatusNotFound}
	}
	reply := Reply{Text: DefaultAnswer}
	var calls []ToolCall
	for line := range strings.Lines(req.script) {
		rest, ok := strings.CutPrefix(strings.TrimSpace(line), directivePrefix)
		if !ok {
			continue
		}
		var err error
		switch verb, arg, _ := strings.Cut(rest, " "); verb {
		case "say":
			reply.Text, err = strconv.Unquote(arg)
		case "fail":
			reply.Status, err = strconv.Atoi(arg)
		case "sleep":
			reply.Delay, err = time.ParseDuration(arg)
		case "hold":
			reply.Hold = true
		case "call":
			var call ToolCall
			call.Name, arg, _ = strings.Cut(arg, " ")
			err = json.Unmarshal([]byte(arg), &call.Args)
			calls = append(calls, call)
		}
		if err != nil {
			return Reply{Text: fmt.Sprintf("damaged directive %q: %v", line, err)}
		}
	}
	if done := len(req.ToolResults); done < len(calls) {
		reply.Call, reply.Hold = &calls[done], false
	}
	return reply
}

// pieces splits the answer in two, so that a client has deltas to join.
func (r Reply) pieces() []string {
	runes := []rune(r.Text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

// reason picks an API's word for how the reply ends.
func (r Reply) reason(finished, outOfTokens, filtered string) string {
	switch r.End {
	case OutOfTokens:
		return outOfTokens
	case Filtered:
		return filtered
	}
	return finished
}

func (r Reply) id(kind string) string { return kind + "_" + strconv.Itoa(r.serial) }
