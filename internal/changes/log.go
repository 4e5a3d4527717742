// Package changes records what runs change in files, and lets a person or a caller read, undo, apply,
// branch or discard that.
//
// A run changes files either in place, between two checkpoints (see [Edits]), or in a worktree. An undo
// and an apply are changes too, so each can be undone. A record is written before any file is touched.
// If its process is killed, the next one to use the log completes the record of a run, and takes back an
// undo or apply that was only half written.
package changes

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/store"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
)

// maxAge is how long a change can be undone. It is that of the history.
const maxAge = 30 * 24 * time.Hour

// Kind says how a change was made.
type Kind string

// The kinds of change.
const (
	InPlace  Kind = "edit"
	Isolated Kind = "worktree"
	Undo     Kind = "undo"
	Apply    Kind = "apply"
)

// Change is the record of what one run, undo or apply did. It is stored as JSON.
type Change struct {
	ID    string    `json:"id"`
	Kind  Kind      `json:"kind"`
	Agent string    `json:"agent"`
	At    time.Time `json:"at"`
	// Title is the start of the prompt.
	Title string `json:"title,omitempty"`
	// Of is the id of the change that an undo or an apply acts on.
	Of    string `json:"of,omitempty"`
	Parts []Part `json:"parts"`
	// Paths holds the first maxPaths of the Count files that changed, from the project's root.
	Paths []string `json:"paths,omitempty"`
	Count int      `json:"count,omitempty"`

	// Worktree is set for an isolated run, and has the checkpoints of its one part.
	Worktree *worktree.Tree `json:"worktree,omitempty"`
	// Passed reports that an isolated run ended as done, and Checked that this took checks.
	Passed  bool `json:"passed,omitempty"`
	Checked bool `json:"checked,omitempty"`
	// Branch names the branch that the change was committed to.
	Branch string `json:"branch,omitempty"`

	// State is filled in when a change is read.
	State State `json:"-"`
	owner string
}

// Part is what a change did in one folder.
type Part struct {
	Folder string `json:"folder"`
	checkpoint.Change
	// Started is the checkpoint at the start of a turn that is still going, and StartedAt its time.
	Started   string    `json:"started,omitempty"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	// Named holds files that are covered even if git ignores them. With OnlyNamed, no others are.
	Named     []string `json:"named,omitempty"`
	OnlyNamed bool     `json:"onlyNamed,omitempty"`
}

// State is where a change stands.
type State string

// The states of a change.
const (
	Running State = "running"
	// InEffect is the state of a change to the user's files until it is undone.
	InEffect State = "in effect"
	Undone   State = "undone"
	// Waiting and Failed are the states of a worktree's change until it lands.
	Waiting  State = "waiting"
	Failed   State = "failed"
	Applied  State = "applied"
	Branched State = "branched"
)

// Log is one project's changes. It is safe for concurrent use, also across processes.
type Log struct {
	db       *store.DB
	runner   *proc.Runner
	stateDir string
	root     string
	self     func() string
}

// New returns the log of the project at root. It does not touch the state folder.
func New(db *store.DB, runner *proc.Runner, stateDir, root string) *Log {
	return &Log{db: db, runner: runner, stateDir: stateDir, root: root, self: sync.OnceValue(proc.Self)}
}

// save stores a change. One that has not ended is held by this process.
func (l *Log) save(ctx context.Context, c Change, ended bool) error {
	details, err := json.Marshal(c)
	if err != nil {
		return err
	}
	var endedAt int64
	if ended {
		endedAt = time.Now().UnixMilli()
	}
	return l.exec(ctx, `INSERT OR REPLACE INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)`, c.ID, l.root, c.At.UnixMilli(), endedAt, l.self(), c.Kind, string(details))
}

func (l *Log) forget(ctx context.Context, id string) error {
	return l.exec(ctx, `DELETE FROM changes WHERE id = ?`, id)
}

func (l *Log) exec(ctx context.Context, query string, args ...any) error {
	return l.db.Transact(ctx, func(tx *store.Tx) error {
		_, err := tx.Exec(query, args...)
		return err
	})
}

// where returns the changes that meet an SQL condition, newest first. Only Running is set as a State.
func (l *Log) where(ctx context.Context, condition string, args ...any) ([]Change, error) {
	if !l.db.Exists() {
		return nil, nil
	}
	var found []Change
	err := l.db.Each(ctx, `SELECT ended_at = 0, owner, details FROM changes WHERE `+condition+` ORDER BY at DESC, rowid DESC`, args, func(rows *sql.Rows) error {
		var c Change
		var running bool
		var details []byte
		if err := rows.Scan(&running, &c.owner, &details); err != nil {
			return err
		}
		if running {
			c.State = Running
		}
		err := json.Unmarshal(details, &c)
		found = append(found, c)
		return err
	})
	return found, err
}

// List returns the project's changes, newest first. It finds every worktree of the project, even one
// whose run is no longer in the history. Of the edits in place, which may be many, it returns only the
// given number, or all if that is negative.
func (l *Log) List(ctx context.Context, edits int) ([]Change, error) {
	return l.list(ctx, `SELECT id FROM changes WHERE kind = 'edit' AND project = ?1 ORDER BY at DESC LIMIT ?2`, edits)
}

// list returns every change but the edits in place, and those whose ids the SQL gives, with value as its ?2.
func (l *Log) list(ctx context.Context, ids string, value any) ([]Change, error) {
	if err := errors.Join(l.Recover(ctx), l.adoptWorktrees(ctx)); err != nil {
		return nil, err
	}
	all, err := l.where(ctx, `project = ?1 AND (kind IN ('worktree', 'undo', 'apply') OR id IN (`+ids+`))`, l.root, value)
	// A change is newer than the one that it acts on, so its own state is known first.
	actedOn := map[string]bool{}
	for i := range all {
		c := &all[i]
		c.State = cmp.Or(c.State, stateOf(*c, actedOn[c.ID]))
		if c.State == InEffect {
			actedOn[c.Of] = true
		}
	}
	return slices.DeleteFunc(all, func(c Change) bool { return c.State != Running && c.worktreeIsGone() }), err
}

func stateOf(c Change, actedOn bool) State {
	switch {
	case c.Kind != Isolated && actedOn:
		return Undone
	case c.Kind != Isolated:
		return InEffect
	case actedOn:
		return Applied
	case c.Branch != "":
		return Branched
	case c.Passed:
		return Waiting
	}
	return Failed
}

func (c Change) worktreeIsGone() bool { return c.Worktree != nil && c.Worktree.Missing() }

// ErrNoChange is wrapped by the error for an id that names no change.
var ErrNoChange = errors.New("no change")

// Get returns a change by the id of its run. For a worktree that was applied and is gone, it returns the apply.
func (l *Log) Get(ctx context.Context, id string) (Change, error) {
	all, err := l.list(ctx, `?2`, id)
	if err != nil {
		return Change{}, err
	}
	i := slices.IndexFunc(all, func(c Change) bool { return c.ID == id })
	if i < 0 {
		i = slices.IndexFunc(all, func(c Change) bool { return c.Kind == Apply && c.Of == id })
	}
	if i < 0 {
		return Change{}, l.noChange(ctx, id)
	}
	if all[i].State == Running {
		return all[i], fmt.Errorf("%s is still running; wait for it, or cancel it", id)
	}
	return all[i], nil
}

// noChange says why an id names no change.
func (l *Log) noChange(ctx context.Context, id string) error {
	team, err := history.New(l.db, l.root).Get(ctx, id, 0, 0)
	if err != nil || len(team.Members) == 0 {
		return fmt.Errorf("this project has %w by %q: that run changed nothing, its worktree was discarded, or it is over 30 days old; list the changes to see their ids", ErrNoChange, id)
	}
	members := strings.Join(team.Members, ", ")
	if team.Best != "" {
		members += "; the best is " + team.Best
	}
	return fmt.Errorf("%s is a team's run, which has %w of its own; name one of its members' runs: %s", id, ErrNoChange, members)
}

// Store returns the store that holds the checkpoints of one of a change's parts.
func (l *Log) Store(c Change, part Part) (checkpoint.Store, error) {
	if c.Worktree != nil {
		return c.Worktree.Store(l.runner)
	}
	folder, err := l.folder(part.Folder)
	return folder.Store, err
}

func (l *Log) folder(root string) (checkpoint.Folder, error) {
	return checkpoint.OpenFolder(l.runner, l.stateDir, root)
}

// Diff writes a whole change as a patch for reading.
func (l *Log) Diff(ctx context.Context, c Change, w io.Writer) error {
	for _, part := range c.Parts {
		store, err := l.Store(c, part)
		if err != nil {
			return err
		}
		if len(c.Parts) > 1 && part.From != part.To {
			fmt.Fprintf(w, "In %s:\n", part.Folder)
		}
		if err := store.Patch(ctx, part.Change, w); err != nil {
			return err
		}
	}
	return nil
}

// maxPaths bounds the paths that a record holds.
const maxPaths = 1000

// addPaths notes that files of a folder have changed.
func (l *Log) addPaths(c *Change, folder string, names []string) {
	c.Count += len(names)
	root, folder := paths.Resolve(l.root), paths.Resolve(folder)
	for _, name := range names[:min(len(names), maxPaths-len(c.Paths))] {
		path := filepath.Join(folder, name)
		if paths.Within(root, path) {
			path, _ = filepath.Rel(root, path)
		}
		c.Paths = append(c.Paths, filepath.ToSlash(path))
	}
}
