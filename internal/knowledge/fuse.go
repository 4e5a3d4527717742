package knowledge

import (
	"cmp"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/index"
)

// fusionK is the constant of reciprocal rank fusion.
const fusionK = 60

// The ways in which an item can be found.
const (
	branchKeyword = "keyword"
	branchTitle   = "title"
	branchNative  = "native"
	branchStatus  = "status"
	branchDense   = "dense"
)

// branch is one ranking, best first.
type branch struct {
	name string
	refs []index.Ref
}

// Contribution is what one branch adds to a hit's score.
type Contribution struct {
	Branch       string  `json:"source"`
	Rank         int     `json:"rank"`
	Contribution float64 `json:"contribution"`
}

type candidate struct {
	ref   index.Ref
	score float64
	parts []Contribution
	// exact is set if the query is the item's title.
	exact bool
}

// fuse merges rankings by reciprocal rank. Exact titles come first, and ties go to the earlier branch.
func fuse(branches []branch, exact []index.Ref) []*candidate {
	var ranked []*candidate
	byRef := map[index.Ref]*candidate{}
	for _, b := range branches {
		rank := 0
		for _, ref := range b.refs {
			c := byRef[ref]
			if c == nil {
				c = &candidate{ref: ref, exact: slices.Contains(exact, ref)}
				byRef[ref], ranked = c, append(ranked, c)
			} else if c.parts[len(c.parts)-1].Branch == b.name {
				continue
			}
			rank++
			share := 1 / float64(fusionK+rank)
			c.score, c.parts = c.score+share, append(c.parts, Contribution{b.name, rank, share})
		}
	}
	slices.SortStableFunc(ranked, func(a, b *candidate) int {
		switch {
		case a.exact == b.exact:
			return cmp.Compare(b.score, a.score)
		case a.exact:
			return -1
		}
		return 1
	})
	return ranked
}

// Confidence says how far the top hit can be trusted.
type Confidence struct {
	// Verdict is strong, moderate, weak or none.
	Verdict string `json:"verdict"`
	Reason  string `json:"reason"`
}

// confidenceIn is given the top hit, and how many of the query's terms it holds.
func confidenceIn(top *candidate, held, terms int) Confidence {
	switch {
	case top.exact:
		return Confidence{"strong", "the top hit's title is the query"}
	case top.parts[0].Branch == branchStatus:
		return Confidence{"strong", "every hit has the status"}
	case len(top.parts) > 1:
		return Confidence{"strong", "several branches agree on the top hit"}
	case 2*held > terms:
		return Confidence{"moderate", "one branch found the top hit, which holds most of the query's words"}
	}
	return Confidence{"weak", "one branch found the top hit, which holds few of the query's words"}
}
