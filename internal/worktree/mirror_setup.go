package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/git"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// maxSupportSize bounds a file or folder, other than the index, that a mirror
// takes from the user's git folder. Keys and hooks are small; caches are not.
const maxSupportSize = 8 << 20

// copySupportFiles copies what git commands may need beside refs and objects:
// the index, hooks, ignore rules, and whatever a filter keeps there, such as a key.
func copySupportFiles(repo repository, to string) error {
	// The first to have a file wins, so a linked worktree's own folder comes first.
	for _, from := range slices.Compact([]string{repo.gitDir, repo.commonDir}) {
		entries, err := os.ReadDir(from)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			name := entry.Name()
			isIndex := matchesAny(name, "index", "sharedindex.*")
			if isHistoryOrState(name) || (isIndex && from != repo.gitDir) {
				continue
			}
			files, size := readableFiles(os.DirFS(from), name)
			if size > maxSupportSize && !isIndex {
				continue
			}
			for file, info := range files {
				if err := copyIfAbsent(filepath.Join(from, file), filepath.Join(to, file), info); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// isHistoryOrState is true of the entries of a git folder that a mirror borrows,
// has its own of, or must not inherit, such as a rebase that is under way.
func isHistoryOrState(name string) bool {
	return matchesAny(name,
		"objects", "lfs", "refs", "packed-refs", "reftable", "logs", "modules", "worktrees",
		"config", "config.worktree", "commondir", "gitdir", "locked", "*.lock", "gc.*",
		"HEAD", "*_HEAD", "*MERGE*", "*MSG", "BISECT_*", "rebase-*", "sequencer")
}

// readableFiles lists the files at or below name, reading through links. It stops
// once their size is past maxSupportSize.
func readableFiles(dir fs.FS, name string) (files map[string]fs.FileInfo, size int64) {
	files = map[string]fs.FileInfo{}
	_ = fs.WalkDir(dir, name, func(file string, _ fs.DirEntry, _ error) error {
		if info, err := fs.Stat(dir, file); err == nil && info.Mode().IsRegular() {
			files[file] = info
			size += info.Size()
		}
		if size > maxSupportSize {
			return fs.SkipAll
		}
		return nil
	})
	return files, size
}

func copyIfAbsent(from, to string, info fs.FileInfo) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	err := paths.Copy(from, to, info)
	if os.IsExist(err) || os.IsPermission(err) || paths.IsGone(err) {
		return nil
	}
	return err
}

// copyConfig writes to file every setting that the original has and the mirror
// lacks. That covers per-worktree settings, and those that a global config
// includes only for the original's path.
func copyConfig(ctx context.Context, original, mirror git.Git, file string) error {
	wanted, err := listConfig(ctx, original)
	if err != nil {
		return err
	}
	inherited, err := listConfig(ctx, mirror)
	if err != nil {
		return err
	}
	var config strings.Builder
	for _, s := range wanted {
		if !slices.Contains(inherited, s) && !s.describesLayout() {
			config.WriteString(s.String())
		}
	}
	// Extensions need version 1, and commits are looked for in the reflog.
	config.WriteString("[core]\n\trepositoryFormatVersion = 1\n\tbare = false\n\tlogAllRefUpdates = true\n")
	return writeFile(file, config.String())
}

// A configEntry is one setting, as `git config --list` gives it.
type configEntry struct {
	scope, key, value string
	hasValue          bool
}

func listConfig(ctx context.Context, g git.Git) ([]configEntry, error) {
	fields, err := g.Paths(ctx, "config", "--list", "--show-scope", "-z")
	var entries []configEntry
	for i := 0; i+1 < len(fields); i += 2 {
		entry := configEntry{scope: fields[i]}
		entry.key, entry.value, entry.hasValue = strings.Cut(fields[i+1], "\n")
		if entry.scope != "command" {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

// describesLayout is true of the settings that say where the original keeps things.
func (e configEntry) describesLayout() bool {
	section, _, _ := strings.Cut(e.key, ".")
	switch section {
	case "include", "includeif":
		return true
	case "extensions":
		return e.key != "extensions.objectformat" && e.key != "extensions.partialclone"
	}
	return matchesAny(e.key, "core.worktree", "core.bare", "core.repositoryformatversion", "core.logallrefupdates")
}

// String returns the entry in the syntax of a config file.
func (e configEntry) String() string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	dot := strings.LastIndex(e.key, ".")
	if dot < 0 {
		return ""
	}
	header, line := e.key[:dot], e.key[dot+1:]
	if section, subsection, ok := strings.Cut(header, "."); ok {
		header = section + ` "` + escape(subsection) + `"`
	}
	if e.hasValue {
		line += ` = "` + escape(e.value) + `"`
	}
	return fmt.Sprintf("[%s]\n\t%s\n", header, line)
}

func writeFile(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}
