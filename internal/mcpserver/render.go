package mcpserver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/render"
)

// toolResult turns a run into a tool result. Some clients show only the text and others only the
// structured part, so each holds the answer, the ids and the next step.
func toolResult(r render.Result) *mcp.CallToolResult {
	const nextStepRoom = 500
	r = r.Within(maxReply - nextStepRoom)
	next := nextStep(r)
	remarks := r.Remarks()
	if stderr := r.UnsaidStderr(); stderr != "" {
		remarks = slices.Insert(remarks, 0, "stderr: "+stderr)
	}
	const separators = 8
	tail := paragraphs(next, r.IDs())
	head := clip(paragraphs(r.Cause(), r.Answer, r.MergedAnswers()), maxReply-len(tail)-separators)
	room := maxReply - len(head) - len(tail) - separators
	text := paragraphs(head, clip(strings.Join(remarks, "\n"), room), tail)

	if next != "" {
		r.Notes = append(slices.Clip(r.Notes), next)
	}
	result := reply(text, r)
	if r.Image != nil {
		result.Content = append(result.Content, &mcp.ImageContent{MIMEType: r.Image.MediaType, Data: r.Image.Data})
	}
	result.IsError = r.Status == history.Failed
	return result
}

func nextStep(r render.Result) string {
	switch {
	case r.Status == history.Running:
		return fmt.Sprintf(`Still running after %s. For the answer call job with {"action": "wait", "runId": %q}.`, render.Elapsed(r.DurationMS), r.RunID)
	case r.NextOffset > 0:
		return fmt.Sprintf(`The answer goes on. For more call job with {"action": "wait", "runId": %q, "offset": %d}.`, r.RunID, r.NextOffset)
	}
	return ""
}

func paragraphs(texts ...string) string {
	var kept []string
	for _, text := range texts {
		text = strings.TrimRight(text, "\n")
		if text != "" {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "\n\n")
}
