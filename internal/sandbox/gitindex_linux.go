package sandbox

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // git's format asks for it
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// quietGit keeps git working where a file that it tracks is hidden beneath a mount. git would take
// the file for changed, fail to read it, and give up on the whole diff. So the command sees an index
// that marks the file as assumed unchanged: a copy, or in a worktree the mirror's own.
func quietGit(list rules, mirrors, scratch string) rules {
	hiddenBy := map[string][]string{}
	for _, r := range list {
		if r.Mode != hidden || r.IsDir {
			continue
		}
		if index, name := indexOf(r.Path); index != "" {
			hiddenBy[index] = append(hiddenBy[index], name)
		}
	}
	for index, names := range hiddenBy {
		data := readPlain(filepath.Split(index))
		if !assumeUnchanged(data, names) {
			continue
		}
		if name, err := filepath.Rel(paths.Resolve(mirrors), index); mirrors != "" && err == nil && filepath.IsLocal(name) && list.modeOf(index) == writable {
			_ = replaceIn(mirrors, name, data) // the command runs without it too
			continue
		}
		marked := filepath.Join(scratch, fmt.Sprintf("index-%d", len(list)))
		if list.modeOf(index) == readable && os.WriteFile(marked, data, 0o600) == nil {
			list = append(list, rule{Path: index, Mode: readable, Source: marked})
		}
	}
	return list
}

// indexOf returns the index of the repository that holds a file, if there is one, and the file's name in it.
func indexOf(path string) (index, name string) {
	for _, top := range paths.Ancestors(filepath.Dir(path)) {
		gitDir := filepath.Join(top, ".git")
		if !exists(gitDir) {
			continue
		}
		if named, ok := strings.CutPrefix(strings.TrimSpace(string(readPlain(top, ".git"))), "gitdir: "); ok {
			gitDir = named
		}
		if !filepath.IsAbs(gitDir) {
			gitDir = filepath.Join(top, gitDir)
		}
		name, _ = filepath.Rel(top, path) // top is above it
		return paths.Resolve(filepath.Join(gitDir, "index")), name
	}
	return "", ""
}

// assumeUnchanged marks the named entries of an index, and reports whether it had any. An entry ends
// in 16 bits of flags, of which 12 hold the length of its name, and then that name.
func assumeUnchanged(index []byte, names []string) bool {
	const assumeValid = 0x80
	marked := false
	for _, name := range names {
		ending := append(binary.BigEndian.AppendUint16(nil, uint16(len(name))), name+"\x00"...)
		at := bytes.Index(index, ending)
		if at < 0 || len(index) < sha1.Size {
			continue
		}
		content, checksum := index[:len(index)-sha1.Size], index[len(index)-sha1.Size:]
		before := sha1.Sum(content)
		index[at] |= assumeValid
		if after := sha1.Sum(content); bytes.Equal(before[:], checksum) {
			copy(checksum, after[:])
		}
		marked = true
	}
	return marked
}
