package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path/filepath"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// Folder is one of the user's folders, with the store that holds its checkpoints.
type Folder struct {
	Store
	Root string

	runner   *proc.Runner
	stateDir string
}

// StoresDir returns the folder of the state folder that holds the stores.
func StoresDir(stateDir string) string { return filepath.Join(stateDir, "checkpoints") }

// StoreDir returns where the checkpoints of a folder are kept.
func StoreDir(stateDir, root string) string {
	sum := sha256.Sum256([]byte(paths.Resolve(root)))
	return filepath.Join(StoresDir(stateDir), hex.EncodeToString(sum[:8]))
}

// OpenFolder returns the Folder at root, and makes its store if need be.
func OpenFolder(r *proc.Runner, stateDir, root string) (Folder, error) {
	store, err := Open(r, StoreDir(stateDir, root))
	return Folder{Store: store, Root: root, runner: r, stateDir: stateDir}, err
}

// TakeAll stores the files that git tracks or does not ignore, and any others that are named, within
// the limits. It fills in the rest of opts.
func (f Folder) TakeAll(ctx context.Context, opts Options, named ...string) (Taken, error) {
	opts.Limited, opts.Hidden = true, f.stateDir
	opts.List = func() ([]string, error) {
		names, err := f.list(ctx, f.runner, f.Root)
		return append(names, named...), err
	}
	return f.Take(ctx, f.Root, opts)
}
