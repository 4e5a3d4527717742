package discover

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// maxShims bounds a chain of shims, of which yarn makes two.
const maxShims = 4

// shim is what a package manager's batch file does.
type shim struct {
	command []string
	modules string // its NODE_PATH
}

// bypassShims replaces a package manager's batch file with the program that it
// runs, so that no argument passes through cmd.exe. Any other batch file stays.
func (e environment) bypassShims(p Program) (Program, error) {
	for range maxShims {
		s, ok := parseShim(readStart(p.Path), filepath.Dir(p.Path))
		if !ok {
			break
		}
		path, ok := e.runnable(s.command[0])
		if !ok || !filepath.IsAbs(path) {
			// A shim prefers an interpreter in its own folder, and else uses PATH.
			name := filepath.Base(s.command[0])
			path, ok = e.search(name)
			if !ok {
				return Program{}, fmt.Errorf("%s runs %s, which was %w; install it", p.Path, name, ErrNotFound)
			}
		}
		p.Path, p.Args = path, slices.Concat(s.command[1:], p.Args)
		if s.modules != "" {
			p.modules = s.modules
		}
		if !proc.IsBatchFile(path) {
			if dir := filepath.Dir(path); len(s.command) > 1 && !slices.Contains(e.path(), dir) {
				p.pathLast = []string{dir}
			}
			break
		}
	}
	return p, nil
}

type shimSyntax struct{ boilerplate, assignment, launch, word, variable *regexp.Regexp }

var shimPatterns = sync.OnceValue(func() shimSyntax {
	return shimSyntax{
		boilerplate: regexp.MustCompile(`(?i)^(|:.*|rem\b.*|echo off|setlocal|endlocal|goto \w+|call :\w+|exit /b.*|\)|\) else \(|if .*\(|for /f .*%NPM_.*\()$`),
		assignment:  regexp.MustCompile(`(?i)^set "?(dp0|_prog|PATHEXT|NODE_PATH|NODE_EXE|NP[MX]_\w+_JS)=(.*?)"?$`),
		launch:      regexp.MustCompile(`(?i)^(?:endlocal & .* & )?([^&|<>]+?)\s+%\*$`),
		word:        regexp.MustCompile(`"[^"]*"|\S+`),
		variable:    regexp.MustCompile(`(?i)%~dp0|%\w+%`),
	}
})

// parseShim reads the batch files that npm, pnpm and yarn write. It reports
// false for one that does anything else, since that must not be skipped.
func parseShim(text, dir string) (s shim, ok bool) {
	if len(text) >= maxLauncher {
		return shim{}, false
	}
	syntax := shimPatterns()
	values := map[string]string{"%~DP0": dir + `\`}
	expand := func(text string) (expanded string, complete bool) {
		complete = true
		expanded = syntax.variable.ReplaceAllStringFunc(text, func(name string) string {
			value, known := values[strings.ToUpper(name)]
			complete = complete && known
			return value
		})
		return expanded, complete
	}
	var launch string
	for line := range strings.Lines(text) {
		line = strings.TrimPrefix(strings.TrimSpace(line), "@")
		// Of two branches, the first is the one for a complete installation.
		if m := syntax.assignment.FindStringSubmatch(line); m != nil {
			if name := "%" + strings.ToUpper(m[1]) + "%"; values[name] == "" {
				values[name], _ = expand(m[2])
			}
		} else if m := syntax.launch.FindStringSubmatch(line); m != nil {
			launch = cmp.Or(launch, m[1])
		} else if !syntax.boilerplate.MatchString(line) {
			return shim{}, false
		}
	}
	for _, word := range syntax.word.FindAllString(launch, -1) {
		word, complete := expand(strings.Trim(word, `"`))
		if !complete {
			return shim{}, false
		}
		if strings.HasPrefix(word, dir) {
			word, ok = filepath.Clean(fromWindows(word)), true
		}
		s.command = append(s.command, word)
	}
	s.modules = values["%NODE_PATH%"]
	return s, ok && !slices.Contains([]string{"call", "start", "cmd", "if", "for"}, strings.ToLower(s.command[0]))
}
