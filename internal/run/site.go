package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/changes"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/worktree"
)

// A site is where an agent works: a worktree, or the user's own folder.
type site interface {
	// work returns what the agent has changed so far.
	work(ctx context.Context) (work, error)
	// try calls run, so that what run writes is no part of the agent's work.
	try(ctx context.Context, run func()) error
}

// work is a change to the files of root.
type work struct {
	root   string
	store  checkpoint.Store
	change checkpoint.Change
}

// diff returns the work as a patch of about limit bytes at most.
func (w work) diff(ctx context.Context, limit int) (string, error) {
	patch := proc.NewHead(limit)
	err := w.store.Patch(ctx, w.change, patch)
	text := strings.ToValidUTF8(patch.String(), string(utf8.RuneError))
	if patch.Truncated() {
		text += "\n[the rest of the diff is left out; read the files]"
	}
	return text, err
}

type worktreeSite struct {
	runner *proc.Runner
	tree   **worktree.Tree
}

func (s worktreeSite) work(ctx context.Context) (work, error) {
	tree := *s.tree
	store, err := tree.Store(s.runner)
	if err != nil {
		return work{}, err
	}
	change, err := tree.Take(ctx, s.runner)
	return work{tree.Path, store, change}, err
}

func (s worktreeSite) try(ctx context.Context, run func()) error {
	return (*s.tree).Try(ctx, s.runner, run)
}

// ownSite is the user's folder. Only what changes during a turn counts as the agent's work there.
type ownSite struct {
	log   *changes.Log
	edits *changes.Edits
	// unpassed holds the conversation's earlier runs whose work has yet to pass, and so is judged with this one's.
	unpassed []string
}

func (s ownSite) work(ctx context.Context) (work, error) {
	change, err := s.edits.Change()
	if err != nil {
		return work{}, fmt.Errorf("what it changed is not known: %w", err)
	}
	part := change.Parts[0]
	store, err := s.log.Store(change, part)
	if err != nil {
		return work{}, err
	}
	if part.From == "" { // a read-only agent has no checkpoints
		return work{part.Folder, store, checkpoint.Change{From: checkpoint.Empty, To: checkpoint.Empty}}, nil
	}
	for _, id := range slices.Backward(s.unpassed) {
		earlier, err := s.log.Get(ctx, id)
		if errors.Is(err, changes.ErrNoChange) || earlier.State == changes.Undone {
			continue
		}
		if err == nil {
			part.Change, err = store.Extend(ctx, earlier.Parts[0].Change, part.Change)
		}
		if err != nil {
			return work{}, fmt.Errorf("what it changed in %s is not known: %w", id, err)
		}
	}
	return work{part.Folder, store, part.Change}, nil
}

func (ownSite) try(_ context.Context, run func()) error {
	run()
	return nil
}

// copyFolder copies a folder with its ignored files, which a check may need. A git folder is only linked to.
func copyFolder(ctx context.Context, from, to string) error {
	const maxBytes = 2 << 30
	var copied int64
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		source, target := filepath.Join(from, name), filepath.Join(to, name)
		if entry.IsDir() && entry.Name() == ".git" {
			return cmp.Or(os.WriteFile(target, []byte("gitdir: "+source+"\n"), 0o600), fs.SkipDir)
		}
		if entry.IsDir() {
			return os.MkdirAll(target, 0o700)
		}
		info, err := entry.Info()
		if err != nil || !paths.IsFileOrLink(info) {
			return err
		}
		copied += info.Size()
		if copied > maxBytes {
			return errors.New("the folder is over 2 GiB, too large to copy")
		}
		return paths.Copy(source, target, info)
	})
}
