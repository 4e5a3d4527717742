package mcpserver

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

func (k knowledgeTools) addWrites(server toolSet, openWorld bool) {
	addTool(server, &mcp.Tool{
		Name: "create_task", Title: "Create a note or task", Annotations: writes(false, openWorld),
		Description: "Creates a note or task. It never replaces one.",
	}, []property{
		required(stringArg("title", "")),
		stringArg("content", "Markdown."),
		stringArg("projectId", "From list_projects, or a source's name. Default: the first writable source."),
		listArg("tags", ""),
		stringArg("dueDate", "YYYY-MM-DD."),
	}, k.create)
	addTool(server, &mcp.Tool{
		Name: "update_task", Title: "Update a note or task", Annotations: writes(true, openWorld),
		Description: "Changes the given fields of a note or task and leaves the rest as it is. undo_write takes it back.",
	}, []property{
		taskIDArg(),
		stringArg("title", ""),
		stringArg("content", "Replaces the whole content."),
		stringArg("append", "Lines to add at the end."),
		stringArg("prepend", "Lines to add at the start."),
		listArg("tags", "Replaces the tags."),
		stringArg("dueDate", "YYYY-MM-DD, or empty to clear it."),
		stringArg("status", "open, done, or one of the source's own."),
		stringArg("ifMatch", "The hash from get_task. The write is refused if the content has changed since."),
	}, k.update)
	addTool(server, &mcp.Tool{
		Name: "undo_write", Title: "Undo a write", Annotations: writes(true, openWorld),
		Description: "Takes back a create_task or update_task. Refuses if the item has changed since.",
	}, []property{
		stringArg("actionId", "Default: the newest write not yet undone."),
		boolArg("dryRun", "Only say what would happen."),
	}, k.undo)
}

// author names the client, as it names itself, for the record of a write or a proposal.
func author(req *mcp.CallToolRequest) string {
	if client := req.ClientInfo(); client != nil {
		return "mcp:" + clip(client.Name, 100)
	}
	return "mcp"
}

type createTaskInput struct {
	Title     string   `json:"title"`
	Content   string   `json:"content"`
	ProjectID string   `json:"projectId"`
	Tags      []string `json:"tags"`
	DueDate   string   `json:"dueDate"`
}

func (k knowledgeTools) create(ctx context.Context, req *mcp.CallToolRequest, in createTaskInput) (*mcp.CallToolResult, error) {
	written, err := k.kb.Create(ctx, source.Draft{Project: in.ProjectID, Title: in.Title, Content: in.Content, Tags: in.Tags, DueDate: in.DueDate}, author(req))
	return reply(written.String()+warningText(written.Warnings), written), err
}

type updateTaskInput struct {
	TaskID  string    `json:"taskId"`
	Title   *string   `json:"title"`
	Content *string   `json:"content"`
	Append  string    `json:"append"`
	Prepend string    `json:"prepend"`
	Tags    *[]string `json:"tags"`
	DueDate *string   `json:"dueDate"`
	Status  *string   `json:"status"`
	IfMatch string    `json:"ifMatch"`
}

func (k knowledgeTools) update(ctx context.Context, req *mcp.CallToolRequest, in updateTaskInput) (*mcp.CallToolResult, error) {
	if in.Content != nil {
		task, err := k.kb.Get(ctx, in.TaskID)
		if err == nil { // otherwise the update says what is wrong
			if err := checkWhole(task, *in.Content, in.IfMatch != ""); err != nil {
				return nil, err
			}
		}
	}
	patch := source.Patch{Title: in.Title, Content: in.Content, Append: in.Append, Prepend: in.Prepend, Tags: in.Tags, DueDate: in.DueDate, Status: in.Status}
	written, err := k.kb.Update(ctx, in.TaskID, patch, in.IfMatch, author(req))
	return reply(written.String()+warningText(written.Warnings), written), err
}

type undoWriteInput struct {
	ActionID string `json:"actionId"`
	DryRun   bool   `json:"dryRun"`
}

func (k knowledgeTools) undo(ctx context.Context, _ *mcp.CallToolRequest, in undoWriteInput) (*mcp.CallToolResult, error) {
	undone, err := k.kb.Undo(ctx, knowledge.Undo{ActionID: in.ActionID, DryRun: in.DryRun})
	return reply(undone.String()+warningText(undone.Warnings), undone), err
}
