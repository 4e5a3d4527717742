package acp

import (
	"cmp"
	"encoding/json"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/transcript"
)

// Update is what we read of a session update, or of the call in a permission request.
type Update struct {
	SessionUpdate, ToolCallID string
	MessageID                 string
	Name, Title, Status       string
	Kind                      sdk.ToolKind
	// Content is one block in a message, and a list in a tool call.
	Content, RawInput json.RawMessage
	Locations         []struct{ Path string }
	Cost              struct {
		Amount   float64
		Currency string
	}
}

// Text returns the text of the update's content.
func (u Update) Text() string {
	var block struct {
		URI      string
		Resource struct{ URI, Text string }
	}
	transcript.Parse(u.Content, &block)
	if link := cmp.Or(block.Resource.URI, block.URI); link != "" {
		return "\n" + strings.TrimSpace(link+"\n"+block.Resource.Text) + "\n"
	}
	var text transcript.Message
	transcript.Parse(u.Content, &text)
	return string(text)
}

// decoder records the updates of one turn.
type decoder struct {
	t      *transcript.Transcript
	allows func(Action) bool
	// actions holds all that has been said of each unfinished call, by id.
	actions map[string]Action
	// overflowed reports that there were too many of those to keep, so that no call can be judged.
	overflowed bool
	message    string
	requests   int
}

func (d *decoder) update(u Update) {
	switch u.SessionUpdate {
	case "agent_message_chunk":
		if u.MessageID != "" && u.MessageID != d.message {
			d.message = u.MessageID
			d.t.Answer.Break()
		}
		d.t.Answer.Add(u.Text())
	case "usage_update":
		d.requests++
		if u.Cost.Currency == "USD" {
			d.t.Usage.SetConversationCost(u.Cost.Amount)
		}
	case "tool_call", "tool_call_update":
		d.note(u)
		if u.Status == "completed" || u.Status == "failed" {
			d.t.Tools.End(u.ToolCallID, transcript.Outcome(u.Status == "failed"), u.Text())
			delete(d.actions, u.ToolCallID)
		}
	}
}

// note adds an update to what is known of its call, and returns the whole.
func (d *decoder) note(u Update) Action {
	const maxActions = 1024
	call := d.callOf(u)
	d.t.Tools.Start(call)
	action, known := d.actions[u.ToolCallID]
	action.add(call.Tool, u.paths())
	if known || len(d.actions) < maxActions {
		d.actions[u.ToolCallID] = action
	} else {
		d.overflowed = true
	}
	return action
}

func (d *decoder) permit(u Update, canAllowOnce bool) bool {
	action := d.note(u)
	action.Incomplete = action.Incomplete || d.overflowed
	reason := ""
	if allowed := d.allows(action); allowed && canAllowOnce {
		return true
	} else if allowed {
		reason = "the agent would take only a lasting approval, which is never given"
	}
	d.t.Tools.End(u.ToolCallID, agent.ToolDenied, reason)
	return false
}

// callOf names a call by the CLI's own tool where the update reveals it, and else by its kind.
func (d *decoder) callOf(u Update) agent.ToolCall {
	c := transcript.Call(u.ToolCallID, cmp.Or(u.Name, u.Title, string(u.Kind)), u.RawInput)
	paths := u.paths()
	switch {
	case c.Detail != "":
	case u.Kind != sdk.ToolKindExecute && len(paths) > 0:
		c.Detail = paths[0]
	case u.Kind == sdk.ToolKindExecute && d.t.Tools.CommonName(u.Title) == "":
		c.Detail = u.Title
	}
	fromID, _, _ := strings.Cut(u.ToolCallID, "__")
	for _, name := range []string{u.Name, fromID, u.Title} {
		if tool := d.t.Tools.CommonName(name); tool != "" {
			c.Name, c.Tool = name, tool
			return c
		}
	}
	switch u.Kind {
	case sdk.ToolKindRead:
		c.Tool = "Read"
	case sdk.ToolKindSearch:
		c.Tool = "Grep"
	case sdk.ToolKindEdit, sdk.ToolKindDelete, sdk.ToolKindMove:
		c.Tool = "Edit"
	case sdk.ToolKindExecute:
		c.Tool = "Bash"
	case sdk.ToolKindFetch:
		c.Tool = "WebFetch"
	case sdk.ToolKindOther:
		// An agent may give this well-known tool no kind, and title a call "NAME: INPUT".
		if name, _, _ := strings.Cut(c.Name, ":"); name == "apply_patch" {
			c.Name, c.Tool = name, "Edit"
		}
	}
	return c
}

func (d *decoder) finish(reply sdk.PromptResponse) {
	d.t.Finished = true
	if u := reply.Usage; u != nil {
		output := u.OutputTokens
		if u.ThoughtTokens != nil {
			output += *u.ThoughtTokens
		}
		// Agents differ in whether input includes cached tokens, but all count them in the total.
		d.t.Usage.SetTokens(max(u.InputTokens, u.TotalTokens-output), output)
	}
	if reply.StopReason != sdk.StopReasonEndTurn {
		d.t.CutOff(cmp.Or(string(reply.StopReason), "no reason was given"))
	}
}
