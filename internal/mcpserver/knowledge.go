package mcpserver

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge"
)

// knowledgeRoom bounds a structured reply, leaving room for the notice that it was cut.
const knowledgeRoom = maxReply - 1000

type knowledgeTools struct{ kb *knowledge.Service }

func addKnowledgeTools(server toolSet, kb *knowledge.Service) {
	tools, openWorld := knowledgeTools{kb}, kb.Networked()
	limit := intArg("limit", fmt.Sprintf("Default %d, at most %d.", knowledge.DefaultLimit, knowledge.MaxLimit), 1)
	addTool(server, &mcp.Tool{
		Name: "find", Title: "Search notes and tasks", Annotations: readOnly(openWorld),
		Description: "Searches the team's notes and tasks in every source. Takes keywords, a title or a question. get_task reads a hit in full.",
	}, []property{
		stringArg("query", "May be left out with status."),
		stringArg("status", "Only items that are open, done, or in one of a source's own statuses."),
		limit,
		stringArg("project", "Search only this source, or this project from list_projects."),
		intArg("minSources", "Keep only hits that this many branches (keyword, title, native, dense) found.", 1),
		boolArg("explain", "Show what each branch adds to the score."),
		boolArg("fresh", "Refresh the sources first."),
	}, tools.find)
	addTool(server, &mcp.Tool{
		Name: "get_task", Title: "Read a note or task", Annotations: readOnly(openWorld),
		Description: "Reads a note or task from its source, with the hash that update_task takes as ifMatch.",
	}, []property{taskIDArg(), intArg("offset", "The nextOffset of the page before, for long content.", 0)}, tools.get)
	addTool(server, &mcp.Tool{
		Name: "url_for", Title: "Link to a note or task", Annotations: readOnly(openWorld),
		Description: "Gives the link that opens a note or task in its own app.",
	}, []property{taskIDArg()}, tools.link)
	addTool(server, &mcp.Tool{
		Name: "similar", Title: "Find similar notes and tasks", Annotations: readOnly(openWorld),
		Description: "Finds the notes and tasks most like a given one.",
	}, []property{taskIDArg(), limit}, tools.similar)
	addTool(server, &mcp.Tool{
		Name: "list_projects", Title: "List knowledge projects", Annotations: readOnly(openWorld),
		Description: "Lists the folders, lists and repositories that hold notes and tasks, and which are read-only.",
	}, nil, tools.projects)
	tools.addWrites(server, openWorld)
	tools.addGraph(server)
}

func taskIDArg() property { return required(stringArg("taskId", "An id from find: source:item.")) }

type taskInput struct {
	TaskID string `json:"taskId"`
	Limit  int    `json:"limit"`
	Offset int    `json:"offset"`
}

type findInput struct {
	Query      string `json:"query"`
	Status     string `json:"status"`
	Limit      int    `json:"limit"`
	Project    string `json:"project"`
	MinSources int    `json:"minSources"`
	Explain    bool   `json:"explain"`
	Fresh      bool   `json:"fresh"`
}

func (k knowledgeTools) find(ctx context.Context, req *mcp.CallToolRequest, in findInput) (*mcp.CallToolResult, error) {
	return hitsReply(k.kb.Find(ctx, knowledge.Query{
		Text: in.Query, Status: in.Status, Limit: in.Limit, Project: in.Project, MinSources: in.MinSources, Explain: in.Explain,
		Wait: knowledge.Wait{Fresh: in.Fresh, Progress: notifier(ctx, req)},
	}))
}

func (k knowledgeTools) similar(ctx context.Context, req *mcp.CallToolRequest, in taskInput) (*mcp.CallToolResult, error) {
	return hitsReply(k.kb.Similar(ctx, in.TaskID, in.Limit, knowledge.Wait{Progress: notifier(ctx, req)}))
}

func hitsReply(result knowledge.Result, err error) (*mcp.CallToolResult, error) {
	if err != nil {
		return nil, err
	}
	result.Hits, result.Warnings = keepFitting(result.Hits, result.Warnings)
	return reply(healthText(result.Health)+result.String(), result), nil
}

// keepFitting returns the leading items that fit in a reply, and adds a warning if that is not all.
func keepFitting[T any](items []T, warnings []string) ([]T, []string) {
	for i := range warnings {
		warnings[i] = clip(warnings[i], 1000)
	}
	size := len(encode(warnings))
	for i, item := range items {
		size += len(encode(item)) + 1
		if size > knowledgeRoom {
			return items[:i], append(warnings, fmt.Sprintf("only the first %d of %d fit in a reply", i, len(items)))
		}
	}
	return items, warnings
}

func healthText(health knowledge.Health) string {
	if health.Degraded {
		return "degraded: the answer may be incomplete\n" + warningText(health.Warnings)
	}
	return warningText(health.Warnings)
}

func warningText(warnings []string) string {
	var out strings.Builder
	for _, warning := range warnings {
		out.WriteString("warning: " + warning + "\n")
	}
	return out.String()
}

func (k knowledgeTools) link(ctx context.Context, _ *mcp.CallToolRequest, in taskInput) (*mcp.CallToolResult, error) {
	url, err := k.kb.Link(ctx, in.TaskID)
	return reply(url, struct {
		ID  string `json:"id"`
		URL string `json:"url"`
	}{in.TaskID, url}), err
}

func (k knowledgeTools) projects(ctx context.Context, req *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, error) {
	list, err := k.kb.Projects(ctx, knowledge.Wait{Progress: notifier(ctx, req)})
	if err != nil {
		return nil, err
	}
	list.Projects, list.Warnings = keepFitting(list.Projects, list.Warnings)
	var text strings.Builder
	fmt.Fprintf(&text, "%sProjects: %d\n", healthText(list.Health), len(list.Projects))
	for _, p := range list.Projects {
		fmt.Fprintf(&text, "%s (%s, %d items", p.ID, p.Name, p.Items)
		if p.ReadOnly {
			text.WriteString(", read-only")
		}
		text.WriteString(")\n")
	}
	return reply(text.String(), list), nil
}
