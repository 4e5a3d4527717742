package providers

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// escapeMentions puts a backslash before each @path that the CLI would act on.
func escapeMentions(text string, isActedOn func(path string) bool) string {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(text, "@")
		b.WriteString(before)
		if !found {
			return b.String()
		}
		if !strings.HasSuffix(before, `\`) && isActedOn(mentionedPath(after)) {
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

// escapeGeminiMentions also covers what gemini does with an @word that names no file: it calls on the
// subagent of that name, or attaches the first file that matches *word*.
func escapeGeminiMentions(text string, folders []string, host Host) string {
	const maxWords = 2000 // past which the rest are escaped unseen
	subagents := []string{"generalist", "codebase_investigator", "cli_help", "browser_agent"}
	names := sync.OnceValues(func() (string, bool) { return host.namesBelow(folders) })
	known := map[string]bool{"": false, "@": false}
	return escapeMentions(text, func(path string) bool {
		if _, seen := known[path]; seen || len(known) > maxWords {
			return known[path] || !seen
		}
		listed, complete := names()
		isPattern := strings.ContainsAny(path, `*\`) || strings.Contains(path, "..")
		matches := isPattern || !complete || strings.Contains(listed, strings.ToLower(filepath.ToSlash(filepath.Clean(path))))
		known[path] = matches || slices.Contains(subagents, path) || namesFile(path, folders, host)
		return known[path]
	})
}

// namesBelow returns the paths in some folders, in lower case and one on a line, unless there are too many.
func (h Host) namesBelow(folders []string) (names string, complete bool) {
	const maxSize = 2 << 20
	if h.ReadDir == nil {
		return "", true
	}
	var list strings.Builder
	for _, top := range folders {
		for queue := []string{"."}; len(queue) > 0; queue = queue[1:] {
			entries, _ := h.ReadDir(filepath.Join(top, queue[0])) // the CLI cannot list it either
			for _, entry := range entries {
				name := filepath.Join(queue[0], entry.Name())
				list.WriteString(strings.ToLower(filepath.ToSlash(name)) + "\n")
				if entry.IsDir() && entry.Name() != ".git" && entry.Name() != "node_modules" {
					queue = append(queue, name)
				}
			}
			if list.Len() > maxSize {
				return "", false
			}
		}
	}
	return list.String(), true
}
