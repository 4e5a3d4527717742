package registry

import (
	"slices"
	"strings"
)

// isFixedName reports whether one of the server's own tools has this name.
func isFixedName(name string, withKnowledge bool) bool {
	fixed := []string{"Ping", "Help", "register_cli_tool", "unregister_cli_tool", "ask_agents", "job", "changes"}
	if withKnowledge {
		fixed = append(fixed, "find", "get_task", "url_for", "similar", "list_projects", "create_task",
			"update_task", "undo_write", "kg_propose", "kg_ask")
	}
	return slices.ContainsFunc(fixed, func(f string) bool { return strings.EqualFold(f, name) })
}

// quoteKeys lists config keys for a message, in sorted order.
func quoteKeys(keys []string) string {
	if len(keys) == 0 {
		return ""
	}
	return `"` + strings.Join(slices.Sorted(slices.Values(keys)), `", "`) + `"`
}

// agentArguments returns the arguments of every agent's tool, which no exposed flag may shadow.
func agentArguments() []string {
	return []string{"prompt", "model", "sessionId", "session_reset", "files", "background", "diff", "worktree"}
}
