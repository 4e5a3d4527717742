package taskmaster

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

// family returns the status of a subtask's parent, and then those of all its subtasks.
func family(parent *hujson.Value) []string {
	if parent == nil {
		return nil
	}
	statuses := []string{text(member(parent, "status"))}
	for _, subtask := range elements(parent, "subtasks") {
		statuses = append(statuses, cmp.Or(text(member(&subtask, "status")), "pending"))
	}
	return statuses
}

// rollUp returns the status that Taskmaster gives the parent of a family when a subtask's changes.
func rollUp(family []string) string {
	counts := map[string]int{}
	for _, status := range family[1:] {
		counts[status]++
	}
	switch all, done := len(family)-1, counts["done"]+counts["completed"]; {
	case done == all:
		return "done"
	case done+counts["in-progress"] > 0:
		return "in-progress"
	case counts["pending"] == all:
		return "pending"
	}
	return family[0]
}

// followSubtasks sets the status of a parent whose family was as in was a moment ago. An undo gives
// earlier, the family before the write: it then leaves a status that was set by hand since, and puts
// the earlier one back if the subtasks are all as they were.
func followSubtasks(parent *hujson.Value, was []string, earlier string) {
	now := family(parent)
	if slices.Equal(now, was) || (earlier != "" && was[0] != rollUp(was)) {
		return
	}
	status := rollUp(now)
	if before := strings.Split(earlier, "\n"); slices.Equal(before[1:], now[1:]) {
		status = before[0]
	}
	if status != now[0] {
		setRaw(parent, "status", strconv.Quote(status))
	}
}
