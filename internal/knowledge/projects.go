package knowledge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/index"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/source"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/words"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// Project is a folder, list, tag, table or repository in a source.
type Project struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Source   string `json:"source"`
	Items    int    `json:"items"`
	ReadOnly bool   `json:"readOnly"`
}

// ProjectList is the projects of every source.
type ProjectList struct {
	Projects []Project `json:"projects"`
	Health
}

// Projects lists the projects, in the order of the sources.
func (s *Service) Projects(ctx context.Context, w Wait) (ProjectList, error) {
	health, unlisted, err := s.prepare(ctx, s.mounts, w)
	if err != nil {
		return ProjectList{}, err
	}
	list := ProjectList{Projects: []Project{}, Health: health}
	for _, m := range s.mounts {
		projects, err := s.projectsOf(ctx, m)
		list.degrade(m.wrapError(err))
		for _, p := range projects {
			list.Projects = append(list.Projects, Project{m.qualify(p.ID), cmp.Or(p.Name, p.ID), m.name, p.Items, !m.writable()})
		}
	}
	if len(list.Projects) == 0 {
		return list, unlisted
	}
	return list, nil
}

// projectsOf adds a source's empty projects to those in the index. With an error, it returns
// what it has.
func (s *Service) projectsOf(ctx context.Context, m *mount) ([]index.Project, error) {
	indexed, err := s.index.Projects(ctx, m.key)
	lister, ok := m.Source.(source.ProjectLister)
	if err != nil || !ok || s.justFailed(m) != nil {
		return indexed, err
	}
	byID := map[string]index.Project{}
	for _, p := range indexed {
		byID[p.ID] = p
	}
	listed, err := withinBudget(ctx, lister.Projects)
	for _, p := range listed {
		byID[p.ID] = index.Project{ID: p.ID, Name: p.Name, Items: byID[p.ID].Items}
	}
	return slices.SortedFunc(maps.Values(byID), func(a, b index.Project) int { return strings.Compare(a.ID, b.ID) }), err
}

// narrow takes the source's name, if there is one, off the front of a project.
func (s *Service) narrow(project string) (mounts []*mount, rest string) {
	project = strings.TrimSpace(project)
	name, rest, _ := strings.Cut(project, ":")
	if m, err := s.mountNamed(name); err == nil {
		return []*mount{m}, rest
	}
	return s.mounts, project
}

func scopeOfAll(mounts []*mount) index.Scope {
	scope := index.Scope{Projects: map[string][]string{}}
	for _, m := range mounts {
		scope.Projects[m.key] = nil
	}
	return scope
}

func (s *Service) setScope(ctx context.Context, run *search, mounts []*mount, project string) error {
	if project == "" {
		run.scope = scopeOfAll(mounts)
		return nil
	}
	run.scope = scopeOfAll(nil)
	var known []string
	folder := strings.TrimSuffix(words.Fold(project), "/") + "/"
	for _, m := range mounts {
		projects, err := s.index.Projects(ctx, m.key)
		if err != nil {
			return err
		}
		known = append(known, m.name)
		for _, p := range projects {
			known = append(known, cmp.Or(p.Name, p.ID))
			if isCalled(p, project) || strings.HasPrefix(words.Fold(p.ID)+"/", folder) {
				run.scope.Projects[m.key] = append(run.scope.Projects[m.key], p.ID)
			}
		}
	}
	if len(run.scope.Projects) == 0 {
		run.Warnings = append(run.Warnings, fmt.Sprintf("no item is in a project %q%s", run.Project, suggest.DidYouMean(project, known)))
	}
	return nil
}

func isCalled(p index.Project, name string) bool {
	return words.Fold(p.ID) == words.Fold(name) || words.Fold(p.Name) == words.Fold(name)
}

// destination finds where a new item goes: the source, and the project by the source's own id.
// With no project named, that is the default of the first writable source.
func (s *Service) destination(ctx context.Context, project string) (*mount, string, error) {
	if name, _, qualified := strings.Cut(project, ":"); qualified || len(s.mounts) == 0 {
		if _, err := s.mountNamed(strings.TrimSpace(name)); err != nil {
			return nil, "", err
		}
	}
	mounts, project := s.narrow(project)
	writable := slices.DeleteFunc(slices.Clone(mounts), func(m *mount) bool { return !m.writable() })
	if len(writable) == 0 {
		_, err := mounts[0].writer()
		return nil, "", err
	}
	if project == "" {
		return writable[0], "", nil
	}
	var matches []string
	for _, m := range mounts {
		// A source that cannot list its projects will say so when it is written to.
		projects, _ := s.projectsOf(ctx, m)
		for _, p := range projects {
			if isCalled(p, project) {
				matches = append(matches, m.qualify(p.ID))
			}
		}
	}
	switch {
	case len(matches) == 1:
		return s.locate(matches[0])
	case len(writable) == 1 && (len(matches) == 0 || slices.Contains(matches, writable[0].qualify(project))):
		return writable[0], project, nil
	case len(matches) > 1:
		return nil, "", errors.New("the project is ambiguous; name one of " + strings.Join(matches, ", "))
	}
	return nil, "", fmt.Errorf("no source has a project %q; name it with its source, as in %s", project, writable[0].qualify(project))
}
