package knowledge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cut"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/dense"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/index"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
)

func (s *Service) searchDense(ctx context.Context, run *search) {
	s.addDense(ctx, run, func(ctx context.Context) ([]dense.Hit, error) {
		var projects []string
		if run.Project != "" {
			var err error
			projects, err = s.projectsIn(ctx, run.scope)
			if err != nil || len(projects) == 0 {
				return nil, err
			}
		}
		return s.dense.Search(ctx, cut.Head(run.Text, maxRemoteQuery), projects, MaxLimit)
	})
}

func (s *Service) similarDense(ctx context.Context, run *search, taskID string, item source.Item) {
	s.addDense(ctx, run, func(ctx context.Context) ([]dense.Hit, error) {
		return s.dense.Similar(ctx, taskID, dense.Text{Title: item.Title, Body: index.Body(item)}, MaxLimit)
	})
}

// addDense brings the vectors up to date and adds the branch that ask gives, if there is an embedder.
func (s *Service) addDense(ctx context.Context, run *search, ask func(context.Context) ([]dense.Hit, error)) {
	if s.dense == nil {
		return
	}
	round := s.start(&s.embedding, true, s.embed)
	if err := round.await(ctx, "embedding", run.limits(time.Now(), embedderStall, true)); err != nil {
		run.degrade(fmt.Errorf("dense search: %w", err))
		if round.finished() && !errors.Is(err, dense.ErrRefused) {
			return
		}
	}
	hits, err := withinBudget(ctx, ask)
	if err != nil {
		run.degrade(fmt.Errorf("dense search: %w", err))
	}
	b := branch{name: branchDense, scores: map[index.Ref]float64{}}
	for _, hit := range hits {
		if m, id, err := s.locate(hit.ID); err == nil {
			ref := index.Ref{Source: m.key, ID: id}
			b.refs, b.scores[ref] = append(b.refs, ref), hit.Score
		}
	}
	run.branches = append(run.branches, b)
}

// embed makes the vectors follow the index.
func (s *Service) embed(ctx context.Context) error {
	var docs []dense.Doc
	for _, m := range s.mounts {
		stamps, err := s.index.Stamps(ctx, m.key)
		if err != nil {
			return err
		}
		for id, stamp := range stamps {
			docs = append(docs, dense.Doc{ID: m.qualify(id), Project: m.qualify(stamp.Project), Version: stamp.Digest})
		}
	}
	return s.dense.Sync(ctx, docs, func(ctx context.Context, taskID string) (dense.Text, error) {
		s.embedding.tick()
		m, id, err := s.locate(taskID)
		if err != nil {
			return dense.Text{}, err
		}
		entry, err := s.index.Entry(ctx, index.Ref{Source: m.key, ID: id})
		if entry == nil {
			// It has just been dropped, and its vector will be at the next search.
			return dense.Text{Title: taskID}, err
		}
		return dense.Text{Title: entry.Title, Body: entry.Body}, err
	})
}

// projectsIn spells a scope out as project ids.
func (s *Service) projectsIn(ctx context.Context, scope index.Scope) ([]string, error) {
	var ids []string
	for _, m := range s.mounts {
		projects, err := s.index.Projects(ctx, m.key)
		if err != nil {
			return nil, err
		}
		for _, p := range projects {
			if scope.Has(m.key, p.ID) {
				ids = append(ids, m.qualify(p.ID))
			}
		}
	}
	return ids, nil
}
