package registry

import (
	"context"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	watchInterval = 500 * time.Millisecond
	// settleTime lets an editor finish a save that takes several steps.
	settleTime = 100 * time.Millisecond
)

// Watch reloads the config, the agent files and the approvals whenever they change, until ctx ends. It compares
// sizes and times, which unlike change notifications also works for links, for network drives and
// for folders that do not exist yet.
func (r *Registry) Watch(ctx context.Context) {
	loaded := r.openedAt
	seen := loaded
	for {
		pause := watchInterval
		if seen != loaded {
			pause = settleTime
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		now := r.stamp()
		if now != loaded && now == seen {
			applied := r.reload(now)
			if applied {
				loaded = now
			}
		}
		seen = now
	}
}

func (r *Registry) stamp() uint64 {
	r.mu.Lock()
	s := r.sources
	r.mu.Unlock()
	return s.stamp(r.opts, r.files)
}

// stamp summarises the files that definitions come from.
func (s sources) stamp(opts Options, files *projectFiles) uint64 {
	hash := fnv.New64a()
	add := func(path string) { describeFile(hash, path) }
	fmt.Fprintln(hash, stampOf(opts.Approvals.Files()))
	// Of a folder to work in, or a program, it only matters here whether it is there.
	addPresence := func(path string) { fmt.Fprintln(hash, path, missing(path)) }
	addPresence(opts.Root)
	for _, path := range s.protected(opts) {
		add(path)
	}
	for _, dir := range s.workFolders(opts.Root) {
		for _, path := range files.shallow(dir).Watched() {
			add(path)
		}
	}
	for _, d := range s.definitions {
		if d.origin == fromAgentFile {
			add(d.entry.Position.File) // it may lie in a linked folder, which the walk below does not enter
		}
		if d.entry.SystemPromptFile != "" {
			add(d.entry.SystemPromptFile)
		}
		if d.entry.Cwd != "" {
			addPresence(d.entry.Cwd)
		}
		if command := d.entry.Command; len(command) > 0 && filepath.IsAbs(command[0]) {
			addPresence(command[0])
		}
	}
	for _, folder := range s.folders {
		// The trailing separator makes the walk follow a folder that is itself a link.
		root := folder.dir + string(filepath.Separator)
		_ = filepath.WalkDir(root, func(path string, item fs.DirEntry, _ error) error {
			if path != root && item.IsDir() && (item.Name()[0] == '.' || item.Name() == "node_modules") {
				return fs.SkipDir // no agent is read from there
			}
			add(path)
			return nil
		})
	}
	return hash.Sum64()
}

// stampOf summarises some files.
func stampOf(files []string) uint64 {
	hash := fnv.New64a()
	for _, path := range files {
		describeFile(hash, path)
	}
	return hash.Sum64()
}

func describeFile(w io.Writer, path string) {
	if info, err := os.Stat(path); err == nil {
		fmt.Fprintln(w, path, info.Size(), info.ModTime().UnixNano())
	}
}
