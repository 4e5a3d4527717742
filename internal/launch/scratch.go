package launch

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// owner starts the name of each scratch folder, so that those of a killed server can be told apart.
var owner = sync.OnceValue(func() string { return hex.EncodeToString([]byte(proc.Self())) })

// host describes the machine to a plan, with a scratch folder that does not exist yet.
func (l *Launcher) host(c Call) providers.Host {
	host := providers.HostOf(l.inherited(c.Turn.Request().Env))
	host.Scratch, host.Sandbox = l.newScratch(), sandbox.Local
	host.Withheld = func(name string) bool {
		value, _ := proc.InheritedEnv(name)
		return value != "" && os.Getenv(name) == ""
	}
	return host
}

// claimScratch shows other servers that this one's scratch folders are in use, and removes those of
// servers that are gone. With needed, it also makes the folder that holds them.
func (l *Launcher) claimScratch(needed bool) {
	if needed {
		_ = os.MkdirAll(l.scratchRoot, 0o700) // a failure comes up again when a file is written
	}
	proc.Announce(filepath.Dir(l.scratchRoot))
	l.swept.Do(l.sweep)
}

// writeFiles writes a plan's files for the user's eyes only, and returns the way to remove them.
func (l *Launcher) writeFiles(scratch string, plan providers.Plan) (cleanUp func(), err error) {
	l.claimScratch(len(plan.Files) > 0)
	if len(plan.Files) == 0 {
		return func() {}, nil
	}
	cleanUp = func() { _ = os.RemoveAll(scratch) } // what is left goes in a later sweep
	for path, content := range plan.Files {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			cleanUp()
			return nil, fmt.Errorf("cannot write the agent's scratch files (%w); set XDG_STATE_HOME to a writable folder", err)
		}
	}
	for path, target := range plan.Links {
		if err = os.Symlink(target, path); err != nil {
			cleanUp()
			return nil, fmt.Errorf("cannot link to %s (%w); on Windows, turn on Developer Mode", target, err)
		}
	}
	return cleanUp, nil
}

// sweep removes the scratch folders of servers that are gone.
func (l *Launcher) sweep() {
	folders, _ := os.ReadDir(l.scratchRoot)
	for _, folder := range folders {
		name, _, _ := strings.Cut(folder.Name(), "-")
		if id, err := hex.DecodeString(name); err == nil && !proc.Alive(string(id)) {
			sandbox.Remove(filepath.Join(l.scratchRoot, folder.Name()))
		}
	}
}

// changedSince reports whether anything below dir, our own state aside, may have changed since a
// moment. A folder too large or too closed to look through counts as changed.
func changedSince(dir string, since time.Time, stateDir string) bool {
	const clockTick, maxEntries = 10 * time.Millisecond, 200_000
	since = since.Add(-clockTick) // file times come from a coarser clock
	seen := 0
	return filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if path == stateDir {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if seen++; err != nil || seen > maxEntries || info.ModTime().After(since) {
			return errors.New("changed")
		}
		return nil
	}) != nil
}
