package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Home is a stand-in for a CLI's own folder. That folder holds settings that run programs beside
// files that the CLI must replace, and Landlock cannot open the one and not the other. So the CLI
// gets a folder that it can write freely, and of which only the conversations and a renewed login last.
// It also serves a CLI that would save a turn's choices as the user's settings.
type Home struct {
	// Real is the CLI's folder, and StandIn the one that it is given. Both are empty if it needs none.
	Real, StandIn string
	// Shared names the folders in it that the CLI goes on writing, and Private matches what it makes anew.
	Shared, Private []string
	// Logins names the files whose renewal reaches both folders while the CLI runs.
	Logins []string
	// LoginKey is set if those files hold settings too. Only what stands under that JSON key is saved.
	LoginKey string
	// Beside holds files from elsewhere that the CLI looks for in the stand-in.
	Beside []string
}

// maxCopied is the size past which a file is linked and not copied.
const maxCopied = 16 << 20

// Writes returns the folders that the CLI writes.
func (h Home) Writes() []string {
	if h.StandIn == "" {
		return nil
	}
	return append(below(h.Real, h.Shared...), h.StandIn)
}

// Open makes the stand-in. The caller calls done once the CLI has ended.
func (h Home) Open() (done func(), err error) {
	if h.StandIn == "" {
		return func() {}, nil
	}
	for _, folder := range append(h.Writes(), h.Real) {
		err = errors.Join(err, os.MkdirAll(folder, 0o700))
	}
	entries, readErr := os.ReadDir(h.Real)
	for _, entry := range entries {
		matches := func(pattern string) bool {
			matched, _ := filepath.Match(pattern, entry.Name()) // the patterns are the profile's
			return matched
		}
		if !slices.ContainsFunc(h.Private, matches) {
			err = errors.Join(err, h.bring(filepath.Join(h.Real, entry.Name())))
		}
	}
	for _, path := range h.Beside {
		err = errors.Join(err, h.bring(path))
	}
	if err = errors.Join(err, readErr); err != nil {
		return nil, err
	}
	return h.keepLogins(), nil
}

// bring copies a file into the stand-in, and links anything else.
func (h Home) bring(path string) error {
	to := filepath.Join(h.StandIn, filepath.Base(path))
	info, err := os.Stat(path)
	if err != nil || exists(to) {
		return nil
	}
	if !info.Mode().IsRegular() || info.Size() > maxCopied {
		return os.Symlink(path, to)
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return errors.Join(err, os.WriteFile(to, data, info.Mode().Perm()|0o600))
}
