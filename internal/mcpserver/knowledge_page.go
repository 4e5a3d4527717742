package mcpserver

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
)

// taskPage is a task whose content may be one page of several.
type taskPage struct {
	knowledge.Task
	NextOffset int `json:"nextOffset,omitempty"`
}

func (k knowledgeTools) get(ctx context.Context, _ *mcp.CallToolRequest, in taskInput) (*mcp.CallToolResult, error) {
	task, err := k.kb.Get(ctx, in.TaskID)
	if err != nil {
		return nil, err
	}
	if in.Offset > len(task.Content) || (in.Offset < len(task.Content) && !utf8.RuneStart(task.Content[in.Offset])) {
		return nil, fmt.Errorf("offset %d is not the start of a page of %s; start again without it", in.Offset, task.ID)
	}
	page := pageOfTask(task, in.Offset)
	text := page.String()
	if page.NextOffset > 0 {
		text += fmt.Sprintf("\n\n[The content goes on: call get_task with offset %d.]", page.NextOffset)
	}
	return reply(text, page), nil
}

func pageOfTask(task knowledge.Task, offset int) taskPage {
	rest, page := task.Content[offset:], taskPage{Task: task}
	page.Title, page.Status, page.DueDate = clip(page.Title, 1000), clip(page.Status, 100), clip(page.DueDate, 100)
	for len(encode(page.Tags)) > knowledgeRoom/10 {
		page.Tags = page.Tags[:len(page.Tags)/2]
	}
	// Escapes make text longer by an amount that is known only once it is encoded.
	for size := knowledgeRoom; size > utf8.UTFMax; size -= size/8 + 1 {
		page.Content = cut.Head(rest, size)
		page.Extra = cut.Marked(task.Extra, max(size-len(page.Content), size/4))
		if len(encode(page)) <= knowledgeRoom {
			break
		}
	}
	if len(page.Content) < len(rest) {
		page.NextOffset = offset + len(page.Content)
	}
	return page
}

// checkWhole refuses new content that looks like some of a task's pages and not all, as when a
// caller edits the page that it read and writes that back. wasRead says that the caller gave a
// hash, and so means to edit the content, not to start afresh.
func checkWhole(task knowledge.Task, content string, wasRead bool) error {
	shares := sharesKept(task, content)
	lost, kept := 0, 0
	for _, share := range shares {
		if share < 0.25 {
			lost++
		} else {
			kept++
		}
	}
	shrinks := len(content) < len(task.Content)*9/10
	lacksPages := lost > 0 && kept > 0
	tooShort := wasRead && shrinks && len(content) <= knowledgeRoom
	if len(shares) > 1 && (lacksPages || tooShort) {
		return fmt.Errorf("nothing was written: %s is %d pages long, and content replaces them all, but this content lacks at least one; "+
			"read every page with get_task and send the whole, or use append or prepend. A person can cut it down with kb update", task.ID, len(shares))
	}
	return nil
}

// sharesKept returns, for each page of a task, the share of its text whose lines are in content.
func sharesKept(task knowledge.Task, content string) []float64 {
	available := map[string]int{}
	for line := range strings.Lines(content) {
		available[strings.TrimSpace(line)]++
	}
	var shares []float64
	read := 0
	for start := 0; start < len(task.Content); {
		end := pageOfTask(task, start).NextOffset
		if end == 0 {
			end = len(task.Content)
		}
		// A line counts for the page that it starts on.
		kept, all := 0, 0
		for line := range strings.Lines(task.Content[read:]) {
			if read >= end {
				break
			}
			read += len(line)
			line = strings.TrimSpace(line)
			all += len(line)
			if available[line] > 0 {
				available[line]--
				kept += len(line)
			}
		}
		share := 1.0
		if all > 0 {
			share = float64(kept) / float64(all)
		} else if len(shares) > 0 {
			share = shares[len(shares)-1]
		}
		shares, start = append(shares, share), end
	}
	return shares
}
