package knowledge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/index"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
)

// How many hits a search gives unless told, and at most.
const (
	DefaultLimit = 5
	MaxLimit     = 50
)

const (
	snippetSize    = 240
	maxTitle       = 300
	maxRemoteQuery = 2000
	nativeLimit    = 20
)

// Query is a search.
type Query struct {
	// Text may be empty if Status is not.
	Text string
	// Status is open, done or one of a source's own. Items without a status have none of these.
	Status string
	// Limit is DefaultLimit if zero.
	Limit int
	// Project is a source's name, a project's id or name, or "source:project". A folder includes
	// those below it.
	Project string
	// MinSources keeps the hits that at least this many branches found.
	MinSources int
	Explain    bool
	Wait
	// skipNative keeps the text from the hosted services' own searches.
	skipNative bool
}

func (q Query) limit() int { return cmp.Or(q.Limit, DefaultLimit) }

// Hit is an item that a search found.
type Hit struct {
	ID        string  `json:"id"`
	Source    string  `json:"source"`
	ProjectID string  `json:"projectId"`
	Title     string  `json:"title"`
	Status    string  `json:"status,omitempty"`
	Snippet   string  `json:"snippet"`
	URL       string  `json:"url"`
	RRF       float64 `json:"rrf"`
	// Branches names the rankings that had the item, and Explain what each added to RRF.
	Branches []string       `json:"sources"`
	Explain  []Contribution `json:"explain,omitempty"`

	body string
}

// Result is the hits of a search, best first.
type Result struct {
	Hits       []Hit      `json:"tasks"`
	Confidence Confidence `json:"confidence"`
	Health
}

// search is the state of one call.
type search struct {
	Query
	Health
	scope    index.Scope
	branches []branch
	exact    []index.Ref
	// native holds what the sources' own searches returned, which the index may not have yet.
	native map[index.Ref]source.Item
}

func checkLimit(limit int) error {
	if limit < 0 || limit > MaxLimit {
		return fmt.Errorf("the limit must be between 1 and %d", MaxLimit)
	}
	return nil
}

// Find searches every source as one. A source that fails degrades the result; it is an error only
// when that leaves nothing to search.
func (s *Service) Find(ctx context.Context, q Query) (Result, error) {
	q.Text, q.Status = strings.TrimSpace(q.Text), strings.TrimSpace(q.Status)
	if q.Text == "" && q.Status == "" {
		return Result{}, errors.New("the query is empty; give some words to search for, or a status")
	}
	if err := checkLimit(q.Limit); err != nil {
		return Result{}, err
	}
	mounts, project := s.narrow(q.Project)
	ctx, cancel := context.WithCancel(ctx)
	var natives sync.WaitGroup
	defer natives.Wait()
	defer cancel()
	answers := s.searchNatively(ctx, &natives, mounts, q)

	health, unlisted, err := s.prepare(ctx, mounts, q.Wait)
	if err != nil {
		return Result{}, err
	}
	run := &search{Query: q, Health: health}
	if err := cmp.Or(s.setScope(ctx, run, mounts, project), s.setStatuses(ctx, run), s.searchIndex(ctx, run)); err != nil {
		return Result{}, s.indexError(ctx, err)
	}
	if q.Text != "" {
		s.searchDense(ctx, run)
	}
	natives.Wait()
	run.addNative(answers)
	result, err := s.rank(ctx, run)
	if err == nil && len(result.Hits) == 0 {
		err = unlisted
	}
	return result, err
}

func (s *Service) searchIndex(ctx context.Context, run *search) error {
	if run.Text == "" {
		return s.listByStatus(ctx, run)
	}
	titled, err := s.index.Titled(ctx, run.Text, run.scope, MaxLimit)
	if err != nil {
		return err
	}
	run.exact = titled.Refs
	terms := words.Terms(run.Text)
	byText, textErr := s.index.ByText(ctx, terms, run.scope, MaxLimit)
	byTitle, titleErr := s.index.ByTitle(ctx, terms, run.scope, MaxLimit)
	run.branches = append(run.branches,
		branch{name: branchKeyword, refs: slices.Concat(run.exact, byText.Refs), scores: byText.Scores},
		branch{name: branchTitle, refs: slices.Concat(run.exact, byTitle.Refs)})
	return cmp.Or(textErr, titleErr)
}

type nativeAnswer struct {
	mount *mount
	items []source.Item
	err   error
}

// searchNatively starts the sources' own searches. The answers are there once group is done.
func (s *Service) searchNatively(ctx context.Context, group *sync.WaitGroup, mounts []*mount, q Query) []*nativeAnswer {
	var answers []*nativeAnswer
	for _, m := range mounts {
		searcher, ok := m.Source.(source.Searcher)
		if !ok || q.skipNative || (!q.Fresh && s.justFailed(m) != nil) {
			continue
		}
		answer := &nativeAnswer{mount: m}
		answers = append(answers, answer)
		group.Go(func() {
			answer.items, answer.err = withinBudget(ctx, func(ctx context.Context) ([]source.Item, error) {
				return searcher.Search(ctx, cut.Head(q.Text, maxRemoteQuery), nativeLimit)
			})
		})
	}
	return answers
}

func withinBudget[T any](ctx context.Context, ask func(context.Context) (T, error)) (T, error) {
	late := fmt.Errorf("no answer in %s", budget)
	ctx, cancel := context.WithTimeoutCause(ctx, budget, late)
	defer cancel()
	answer, err := ask(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = late
	}
	return answer, err
}

func (run *search) addNative(answers []*nativeAnswer) {
	run.native = map[index.Ref]source.Item{}
	for _, answer := range answers {
		m := answer.mount
		if answer.err != nil {
			run.degrade(m.wrapError(fmt.Errorf("its own search failed: %w", answer.err)))
		}
		var refs []index.Ref
		for _, item := range answer.items {
			if run.scope.Has(m.key, item.Project) && run.admits(item.Status) {
				ref := index.Ref{Source: m.key, ID: item.ID}
				run.native[ref] = item
				refs = append(refs, ref)
			}
		}
		run.branches = append(run.branches, branch{name: branchNative, refs: refs})
	}
}

// rank fuses the branches and reads the best hits.
func (s *Service) rank(ctx context.Context, run *search) (Result, error) {
	result := Result{Hits: []Hit{}, Confidence: Confidence{"none", "nothing matched"}, Health: run.Health}
	matcher := words.NewMatcher(run.Text)
	for _, c := range fuse(run.branches, run.exact) {
		if len(result.Hits) == run.limit() {
			break
		}
		if len(c.parts) < run.MinSources {
			continue
		}
		entry, err := s.index.Entry(ctx, c.ref)
		if err != nil {
			return Result{}, s.indexError(ctx, err)
		}
		if item, found := run.native[c.ref]; entry == nil && found {
			entry = &index.Entry{Project: item.Project, Title: item.Title, URL: item.URL, Status: item.Status, Body: index.Body(item)}
		}
		if entry == nil || !run.admits(entry.Status) {
			continue
		}
		if len(result.Hits) == 0 {
			result.Confidence = confidenceIn(c, matcher.Count(entry.Title+"\n"+entry.Body), matcher.Len())
		}
		result.Hits = append(result.Hits, s.hit(c, entry, matcher, run.Explain))
	}
	return result, nil
}

func (s *Service) hit(c *candidate, entry *index.Entry, matcher words.Matcher, explain bool) Hit {
	m := s.mounts[slices.Index(s.keys(), c.ref.Source)]
	hit := Hit{
		ID: m.qualify(c.ref.ID), Source: m.name, ProjectID: m.qualify(entry.Project), Title: cut.Marked(entry.Title, maxTitle),
		Status: entry.Status, Snippet: words.OneLine(matcher.Passage(entry.Body, snippetSize)), URL: entry.URL, RRF: c.score, body: entry.Body,
	}
	for _, part := range c.parts {
		hit.Branches = append(hit.Branches, part.Branch)
	}
	if explain {
		hit.Explain = c.parts
	}
	return hit
}

// Similar returns the items most like the one given: by its most frequent words and, with an
// embedder, by meaning.
func (s *Service) Similar(ctx context.Context, taskID string, limit int, w Wait) (Result, error) {
	if err := checkLimit(limit); err != nil {
		return Result{}, err
	}
	m, item, err := s.read(ctx, taskID)
	if err != nil {
		return Result{}, err
	}
	health, _, err := s.prepare(ctx, s.mounts, w)
	if err != nil {
		return Result{}, err
	}
	run := &search{Query: Query{Text: item.Title + " " + keywords(index.Body(item)), Limit: limit, Wait: w}, Health: health, scope: scopeOfAll(s.mounts)}
	byText, err := s.index.ByText(ctx, words.Terms(run.Text), run.scope, MaxLimit+1)
	if err != nil {
		return Result{}, s.indexError(ctx, err)
	}
	self := index.Ref{Source: m.key, ID: item.ID}
	delete(byText.Scores, self)
	others := slices.DeleteFunc(byText.Refs, func(ref index.Ref) bool { return ref == self })
	run.branches = []branch{{name: branchKeyword, refs: others, scores: byText.Scores}}
	s.similarDense(ctx, run, m.qualify(item.ID), item)
	return s.rank(ctx, run)
}

// keywords returns the words of a text, the most frequent first.
func keywords(text string) string {
	counts := words.Counts(text)
	return strings.Join(slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], len(b)-len(a), strings.Compare(a, b))
	}), " ")
}
