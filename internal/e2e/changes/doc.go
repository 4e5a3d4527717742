// Package changes tests agents that edit, end to end: undo, worktrees, the sandbox, checks,
// landing, and what a change may cost.
package changes
