package providers

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// escapeMentions puts a backslash before each @path that names a file in one of the folders.
func escapeMentions(text string, folders []string, host Host) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, "@")
		b.WriteString(before)
		if !found {
			return b.String()
		}
		if !strings.HasSuffix(before, `\`) && namesFile(mentionedPath(after), folders, host) {
			b.WriteByte('\\')
		}
		b.WriteByte('@')
		text = after
	}
}

// mentionEnds holds the characters at which the CLIs end an @path.
const mentionEnds = " \t\r\n,;!?()[]{}\"'`"

func escapePath(path string) string {
	var b strings.Builder
	for _, c := range filepath.ToSlash(path) {
		if strings.ContainsRune(mentionEnds, c) {
			b.WriteByte('\\')
		}
		b.WriteRune(c)
	}
	return b.String()
}

// mentionedPath returns the path at the start of text, as a CLI would read it after an @.
func mentionedPath(text string) string {
	const longestPath = 1024
	text = text[:min(len(text), longestPath)]
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		path, _, _ := strings.Cut(quoted, `"`)
		return path
	}
	var path []byte
	for i := 0; i < len(text) && !strings.ContainsRune(mentionEnds, rune(text[i])); i++ {
		if text[i] == '\\' && filepath.Separator != '\\' && i+1 < len(text) {
			i++
		}
		path = append(path, text[i])
	}
	name, _, _ := strings.Cut(string(path), "#")
	if at := strings.LastIndexByte(name, ':'); at > 1 {
		name = name[:at] // a line number
	}
	return strings.TrimSuffix(name, ".")
}

// namesFile reports whether path exists inside one of the folders. The CLIs leave any other alone.
func namesFile(path string, folders []string, host Host) bool {
	return path != "" && slices.ContainsFunc(folders, func(folder string) bool {
		full := path
		if !filepath.IsAbs(path) {
			full = filepath.Join(folder, path)
		}
		return paths.Within(folder, full) && host.exists(full)
	})
}
