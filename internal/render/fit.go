package render

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
)

// Within shortens r until its JSON has at most limit bytes. The longest texts go first, and what is
// taken from an answer moves to its next page. No member is left out, so a team of more than about
// a hundred can pass the limit.
func (r Result) Within(limit int) Result {
	fitted := r
	for share := limit; ; {
		encoded, _ := json.Marshal(fitted) // strings and numbers always encode
		if len(encoded) <= limit || share <= minShare {
			return fitted
		}
		share = max(minShare, share*7/8)
		fitted = r.shortened(max(share, limit/16), share, limit*3/4) // its data outlasts its answer, which only repeats that
		fitted.Results = make([]Result, len(r.Results))
		for i, member := range r.Results {
			fitted.Results[i] = member.shortened(share, share, share)
		}
	}
}

// shortened returns a copy of r with an answer of at most answer bytes, no data over keptData, and in which each other
// text or list has about a quarter of share.
func (r Result) shortened(answer, share, keptData int) Result {
	if len(r.Answer) > answer && r.Status == history.Running {
		r.Answer = cut.Tail(r.Answer, answer)
	} else if len(r.Answer) > answer {
		r.Answer = cut.Head(r.Answer, answer)
		r.NextOffset = r.offset + len(r.Answer)
	}

	const leastText, typicalItem = 120, 100
	text := max(leastText, share/4)
	shorten := func(s string) string {
		if len(s) <= text {
			return s
		}
		return cut.Head(s, text) + " [cut]"
	}
	r.Error, r.Stderr = shorten(r.Error), shorten(r.Stderr)
	if len(r.Data) > keptData {
		r.Data = nil
		r.Notes = append([]string{dataTooLong}, r.Notes...)
	}
	if r.Verify != nil {
		r.Verify = shortenedVerification(*r.Verify, text)
	}
	if r.Worktree != nil {
		r.Worktree = new(*r.Worktree)
		r.Worktree.Summary = shorten(r.Worktree.Summary)
	}
	items, denials := text/typicalItem, len(r.Denied)
	r.Notes, r.Denied = slices.Clone(r.Notes[:min(items, len(r.Notes))]), slices.Clone(r.Denied[:min(items, denials)])
	for i, note := range r.Notes {
		r.Notes[i] = shorten(note)
	}
	for i, denial := range r.Denied {
		r.Denied[i].Detail = shorten(denial.Detail)
	}
	if changed := len(r.Changed); changed > 3*items {
		r.Changed = r.Changed[:3*items]
		r.Notes = append(r.Notes, fmt.Sprintf("%d more files were changed", changed-len(r.Changed)))
	}
	if denials > items {
		r.Notes = append(r.Notes, fmt.Sprintf("%d more actions were denied", denials-items))
	}
	return r
}

func shortenedVerification(v agent.Verification, limit int) *agent.Verification {
	v.Checks = slices.Clone(v.Checks)
	for i, check := range v.Checks {
		v.Checks[i].Output = cut.Middle(check.Output, limit)
	}
	if v.Review != nil {
		v.Review = new(*v.Review)
		if findings := strings.Join(v.Review.Findings, "\n"); len(findings) > limit {
			v.Review.Findings = strings.Split(cut.Marked(findings, limit), "\n")
		}
	}
	return &v
}
