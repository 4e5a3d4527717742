package worktree

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/checkpoint"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

const manifestVersion = 1

// A manifest says what a worktree was made of. Its Tree overrules the caller's,
// which is out of date if a server was killed in mid-turn.
type manifest struct {
	Version int `json:"version"`
	Tree
	// Made is when the copy was begun. It is zero once Base holds anything that the user's files never did.
	Made time.Time `json:"made,omitzero"`
	// Mirrors has the top repository first.
	Mirrors []mirror `json:"mirrors"`
	// Untracked lists the copied files that the user's git neither tracks nor ignores.
	Untracked []string `json:"untracked,omitempty"`
	// Unstored holds the copied files that no checkpoint has: the
	// ignored ones, and any whose name git refuses.
	Unstored map[string]stamp `json:"unstored,omitempty"`
	// Built names the ignored files and folders that set-up commands and checks have made.
	Built []string `json:"built,omitempty"`
	// Latest is the checkpoint at the end of the last turn.
	Latest string `json:"latest,omitempty"`

	git   git.Git
	store checkpoint.Store
}

func (m *manifest) connect(r *proc.Runner) (err error) {
	if m.git, err = git.New(r, m.sideDir()); err != nil {
		return err
	}
	m.store, err = m.Store(r)
	return err
}

// A stamp tells whether a file has been written to.
type stamp struct {
	Size    int64 `json:"size"`
	ModTime int64 `json:"modTime"`
}

func stampOf(path string) (stamp, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return stamp{}, err
	}
	return stamp{Size: info.Size(), ModTime: info.ModTime().UnixNano()}, nil
}

// stampUnstored fills Unstored, and fails if a copied file is not there.
func (m *manifest) stampUnstored(base checkpoint.Taken, copied []string) error {
	for _, name := range copied {
		if base.Has(name) {
			continue
		}
		found, err := stampOf(filepath.Join(m.Path, name))
		if err != nil {
			return err
		}
		m.Unstored[name] = found
	}
	return nil
}

func (m *manifest) save() error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return textfile.WriteAtomic(m.manifestFile(), data, 0o600)
}

// open reads the manifest of a worktree that is not missing.
func (t Tree) open(ctx context.Context, r *proc.Runner) (*manifest, error) {
	data, err := os.ReadFile(t.manifestFile())
	if errors.Is(err, fs.ErrNotExist) && t.registered() {
		return t.upgrade(ctx, r)
	} else if err != nil {
		return nil, err
	}
	var m manifest
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, fmt.Errorf("%s: %w", t.manifestFile(), err)
	}
	if m.Version > manifestVersion {
		return nil, errors.New("a newer agent-factory-mcp made it; upgrade this one")
	}
	return &m, m.connect(r)
}
