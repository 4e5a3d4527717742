package knowledge

import (
	"cmp"
	"maps"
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
	// scores holds BM25 for keywords, and cosines for the dense branch. It is nil for the others.
	scores map[index.Ref]float64
}

// Beside a dense branch, scores count in place of ranks: they show how far a hit stands out, so a
// model that cannot tell the items apart leaves the words' order alone. The weights are in units of
// a first rank's share, and were tuned on SciFact.
const (
	keywordWeight = 2.0
	denseWeight   = 3.0
	// leastScale keeps the best of some poor cosines from counting as a good one.
	leastScale = 0.5
)

// shares returns the function that gives what the branch adds for an item.
func (b branch) shares(byScore bool) func(ref index.Ref, rank int) float64 {
	if !byScore || len(b.scores) == 0 {
		return func(_ index.Ref, rank int) float64 { return 1 / float64(fusionK+rank) }
	}
	scores := slices.Collect(maps.Values(b.scores))
	weight, floor, scale := keywordWeight, slices.Min(scores), slices.Max(scores)
	if b.name == branchDense {
		weight, scale = denseWeight, max(scale, leastScale)
	} else if len(scores) < MaxLimit {
		floor = 0 // the score of every item that is not listed
	}
	return func(ref index.Ref, _ int) float64 {
		return weight / (fusionK + 1) * max(b.scores[ref]-floor, 0) / scale
	}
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

// fuse merges rankings. Exact titles come first, and ties go to the earlier branch.
func fuse(branches []branch, exact []index.Ref) []*candidate {
	var ranked []*candidate
	byRef := map[index.Ref]*candidate{}
	byScore := slices.ContainsFunc(branches, func(b branch) bool { return b.name == branchDense && len(b.refs) > 0 })
	for _, b := range branches {
		rank, shareOf := 0, b.shares(byScore)
		for _, ref := range b.refs {
			c := byRef[ref]
			if c == nil {
				c = &candidate{ref: ref, exact: slices.Contains(exact, ref)}
				byRef[ref], ranked = c, append(ranked, c)
			} else if c.parts[len(c.parts)-1].Branch == b.name {
				continue
			}
			rank++
			share := shareOf(ref, rank)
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
