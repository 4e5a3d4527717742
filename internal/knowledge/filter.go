package knowledge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// finished holds, folded, the statuses that count as done. Any other counts as open.
const finished = " done closed complete completed finished resolved fixed shipped released archived" +
	" cancelled canceled abandoned notplanned duplicate wontdo wontfix "

// admits reports whether an item's status passes the query's filter.
func (q Query) admits(status string) bool {
	wanted, have := suggest.Fold(q.Status), suggest.Fold(status)
	done := strings.Contains(finished, " "+have+" ")
	switch wanted {
	case "":
		return true
	case source.StatusOpen:
		return have != "" && !done
	case source.StatusDone:
		return done
	}
	return have == wanted
}

// setStatuses narrows the scope to the statuses that the query admits.
func (s *Service) setStatuses(ctx context.Context, run *search) error {
	if run.Status == "" {
		return nil
	}
	known, err := s.index.Statuses(ctx)
	run.scope.Statuses = slices.DeleteFunc(slices.Clone(known), func(status string) bool { return !run.admits(status) })
	if len(run.scope.Statuses) == 0 {
		run.Warnings = append(run.Warnings, fmt.Sprintf("no item has the status %.100q%s", run.Status, suggest.DidYouMean(run.Status, known)))
	}
	return err
}

// listByStatus answers a query that has a status and no words.
func (s *Service) listByStatus(ctx context.Context, run *search) error {
	all, err := s.index.All(ctx, run.scope, run.limit()+1)
	if len(all.Refs) > run.limit() {
		run.Warnings = append(run.Warnings, "more items have this status; raise the limit, name a project or add words")
	}
	run.branches = []branch{{name: branchStatus, refs: all.Refs}}
	return err
}
