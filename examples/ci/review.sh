#!/bin/sh
# Has a team review this branch, prints the findings, and fails on a serious one or if any review is missing.
# Usage: review.sh [BASE]. It needs jq. Run a copy that the branch under review cannot change.
set -eu
here=$(dirname "$0")

status=0
result=$(agent-factory-mcp ask review --config "$here/ai-tools.json" --schema "$here/findings.schema.json" \
	--diff "${1:-main}...HEAD" --timeout 20m --json "Review this change." </dev/null) || status=$?

printf '%s' "$result" | jq -r '(., .results[]? | .error // empty), (.data.findings[]? | "\(.severity): \(.file): \(.problem)")'
[ "$status" = 0 ] || exit "$status"
printf '%s' "$result" | jq -e 'all(.results[]; .status == "done") and all(.data.findings[]; .severity != "serious")' >/dev/null
