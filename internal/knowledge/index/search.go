package index

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
)

// Ref names an item: its source's key and its own id.
type Ref struct{ Source, ID string }

// Ranking is items, best first. Their scores are zero unless they were ranked by one.
type Ranking struct {
	Refs   []Ref
	Scores map[Ref]float64
}

// Scope says which items a search may return.
type Scope struct {
	// Projects holds, by source key, the projects, or nil for them all.
	Projects map[string][]string
	// Statuses is nil for any.
	Statuses []string
}

// Has reports whether a project's items are in scope.
func (s Scope) Has(source, project string) bool {
	projects, ok := s.Projects[source]
	return ok && (projects == nil || slices.Contains(projects, project))
}

func (s Scope) condition() (string, []any) {
	clauses := []string{"FALSE"}
	var args []any
	for source, projects := range s.Projects {
		if projects == nil {
			clauses, args = append(clauses, "source = ?"), append(args, source)
		} else {
			clauses = append(clauses, "source = ? AND project IN (SELECT value FROM json_each(?))")
			args = append(args, source, jsonList(projects))
		}
	}
	condition := "(" + strings.Join(clauses, " OR ") + ")"
	if s.Statuses != nil {
		return condition + " AND status IN (SELECT value FROM json_each(?))", append(args, jsonList(s.Statuses))
	}
	return condition, args
}

func jsonList(values []string) string {
	data, _ := json.Marshal(append([]string{}, values...))
	return string(data)
}

// ByText ranks the items that hold any of the terms by BM25, a word in the title or the tags
// counting as three in the body.
func (x *Index) ByText(ctx context.Context, terms []string, scope Scope, limit int) (Ranking, error) {
	return x.match(ctx, expression(terms, " OR "), scope, limit)
}

// ByTitle ranks the items whose titles hold all of the terms.
func (x *Index) ByTitle(ctx context.Context, terms []string, scope Scope, limit int) (Ranking, error) {
	return x.match(ctx, "title : "+expression(terms, " AND "), scope, limit)
}

// Titled returns the items whose title, or failing that an alias, is the query, but for case and spacing.
func (x *Index) Titled(ctx context.Context, query string, scope Scope, limit int) (Ranking, error) {
	const named = `(SELECT row, 0 AS aliased FROM items WHERE title_key = ?1 UNION SELECT row, 1 FROM aliases WHERE key = ?1)
		CROSS JOIN items USING (row) WHERE TRUE`
	return x.refs(ctx, named, titleKey(query), scope, "0", "aliased, id", limit)
}

// All returns the items in scope, by project and id.
func (x *Index) All(ctx context.Context, scope Scope, limit int) (Ranking, error) {
	return x.refs(ctx, "items WHERE ?", true, scope, "0", "source, project, length(id), id", limit)
}

// Statuses returns every status that an item has.
func (x *Index) Statuses(ctx context.Context) ([]string, error) {
	statuses := []string{}
	err := x.db.Each(ctx, "SELECT DISTINCT status FROM items WHERE status != ''", nil, func(rows *sql.Rows) error {
		statuses = append(statuses, "")
		return rows.Scan(&statuses[len(statuses)-1])
	})
	return statuses, err
}

// expression quotes every term, so that none is read as an operator. The empty phrase that stands
// for no terms matches nothing.
func expression(terms []string, operator string) string {
	quoted := make([]string, len(terms))
	for i, term := range terms {
		quoted[i] = strings.ReplaceAll(tokenizable(term), `"`, `""`)
	}
	return `("` + strings.Join(quoted, `"`+operator+`"`) + `")`
}

func (x *Index) match(ctx context.Context, expression string, scope Scope, limit int) (Ranking, error) {
	const from = "texts CROSS JOIN items ON items.row = texts.rowid WHERE texts MATCH ?"
	return x.refs(ctx, from, expression, scope, "-bm25(texts, 3, 1, 3)", "score DESC, id", limit)
}

func (x *Index) refs(ctx context.Context, from string, value any, scope Scope, score, order string, limit int) (Ranking, error) {
	inScope, args := scope.condition()
	query := "SELECT source, id, " + score + " AS score FROM " + from + " AND " + inScope + " ORDER BY " + order + " LIMIT ?"
	found := Ranking{Scores: map[Ref]float64{}}
	err := x.db.Each(ctx, query, slices.Concat([]any{value}, args, []any{limit}), func(rows *sql.Rows) error {
		var ref Ref
		var score float64
		err := rows.Scan(&ref.Source, &ref.ID, &score)
		found.Refs, found.Scores[ref] = append(found.Refs, ref), score
		return err
	})
	return found, err
}

// Entry is the index's copy of an item.
type Entry struct{ Project, Title, URL, Status, Body string }

// Entry returns the copy of an item, or nil if there is none.
func (x *Index) Entry(ctx context.Context, ref Ref) (*Entry, error) {
	const query = `SELECT project, items.title, url, status, body
		FROM items CROSS JOIN texts ON texts.rowid = items.row WHERE source = ? AND id = ?`
	var entry *Entry
	err := x.db.Each(ctx, query, []any{ref.Source, ref.ID}, func(rows *sql.Rows) error {
		entry = new(Entry)
		err := rows.Scan(&entry.Project, &entry.Title, &entry.URL, &entry.Status, &entry.Body)
		entry.Body = strings.ReplaceAll(entry.Body, gap, "")
		return err
	})
	return entry, err
}
