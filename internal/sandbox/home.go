package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// Home is a stand-in for a CLI's own folder. That folder holds settings that run programs beside
// files that the CLI must replace, and Landlock cannot open the one and not the other. So the CLI
// gets a folder that it can write freely, and of which only the conversations and a renewed login last.
type Home struct {
	// Real is the CLI's folder, and StandIn the one that it is given. Both are empty if it needs none.
	Real, StandIn string
	// Shared names the folders in it that the CLI goes on writing, and Private matches what it makes anew.
	Shared, Private []string
	// Logins names the files that are kept alike in both folders while the CLI runs.
	Logins []string
	// Beside holds files from elsewhere that the CLI looks for in the stand-in.
	Beside []string
}

const (
	// maxCopied is the size past which a file is linked and not copied.
	maxCopied = 16 << 20
	// loginInterval is how long a renewed login may wait to be saved.
	loginInterval = 100 * time.Millisecond
)

// Open makes the stand-in, and opens it in p. The caller calls done once the CLI has ended.
func (h Home) Open(p *Policy) (done func(), err error) {
	if h.StandIn == "" {
		return func() {}, nil
	}
	p.Write = append(p.Write, h.StandIn)
	err = os.MkdirAll(h.StandIn, 0o700)
	for _, shared := range below(h.Real, h.Shared...) {
		p.Write = append(p.Write, shared)
		err = errors.Join(err, os.MkdirAll(shared, 0o700))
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

// keepLogins carries a renewed login either way until it is stopped. A refresh token often works
// only once, so whoever is left with the old one is signed out.
func (h Home) keepLogins() (stop func()) {
	known := map[string][]byte{}
	for _, name := range h.Logins {
		known[name] = readPlain(h.StandIn, name)
	}
	quit, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(loginInterval)
		defer ticker.Stop()
		for running := true; running; {
			select {
			case <-quit:
				running = false
			case <-ticker.C:
			}
			for name, last := range known {
				known[name] = h.carry(name, last)
			}
		}
	}()
	return func() {
		close(quit)
		<-stopped
	}
}

// carry copies a login that has changed since it was last, and returns it as it now is. The user's
// own copy wins. The CLI's is never taken if it has lost a value, as after a refused renewal.
func (h Home) carry(name string, last []byte) []byte {
	folder, file := filepath.Split(paths.Resolve(filepath.Join(h.Real, name)))
	theirs, ours := readPlain(folder, file), readPlain(h.StandIn, name)
	renewed := func(login []byte) bool { return !bytes.Equal(login, last) && json.Valid(login) }
	switch {
	case renewed(theirs) && replaceIn(h.StandIn, name, theirs) == nil:
		return theirs
	case renewed(ours) && theirs != nil && valuesIn(ours) >= valuesIn(last) && replaceIn(folder, file, ours) == nil:
		return ours
	}
	return last
}

// valuesIn counts the tokens in a login.
func valuesIn(login []byte) int {
	return len(regexp.MustCompile(`(?i)token"\s*:\s*"[^"]`).FindAll(login, -1))
}
