package run

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/secret"
	"github.com/agent-factory-mcp/agent-factory-mcp/registry"
)

// checkNamedFiles refuses a call on an ordinary program that names a secret file, or that could write
// a file which runs a command later. What the entry itself names is the person's word.
func checkNamedFiles(a *registry.Agent, command proc.Command) error {
	own := slices.Concat(a.Entry.Command, a.Entry.Args)
	for _, value := range a.Entry.DefaultArgs {
		own = append(own, strings.Fields(strings.Trim(fmt.Sprint(value), "[]"))...)
	}
	home := environ.Get(command.Env, "HOME")
	var owned []string
	for _, n := range namedFiles(own, command.Dir, home) {
		owned = append(owned, n.path)
	}
	secrets := secret.FilesOf(command.Env, a.Rights.NamedPaths())
	if command.Dir != a.Dir && secrets.Has(command.Dir) {
		return fmt.Errorf("cwd is refused: %s", secret.Remedy(command.Dir))
	}
	for _, n := range namedFiles(command.Args, command.Dir, home) {
		if i := slices.Index(owned, n.path); i >= 0 {
			owned = slices.Delete(owned, i, i+1)
			continue
		}
		if secrets.Has(n.path) {
			return fmt.Errorf("%s is refused: %s", n.word, secret.Remedy(n.path))
		}
		if a.Access != agent.ReadOnly && n.isProtected(a.Rights, home) {
			return fmt.Errorf(`%s is refused: it is a protected file, and this program could write it; `+
				`a person can set the entry's "access" to "read-only", or add the file to "sandbox": {"write": [...]}`, n.word)
		}
	}
	return nil
}

// A namedFile is a part of an argument that may be a path.
type namedFile struct {
	word, path string
	// flag is the one whose value it may be, if any.
	flag string
}

var (
	outputFlag   = regexp.MustCompile(`^(-[oO]|of|-.*(out|write|dest|target|save|log|report).*)$`)
	skippingFlag = regexp.MustCompile(`^-.*(exclude|ignore|skip)`)
)

// namedFiles returns each argument, and the paths inside one such as --key=FILE, -kFILE, @FILE or HEAD:FILE.
func namedFiles(args []string, dir, home string) []namedFile {
	const longest = 4096
	var found []namedFile
	previous := ""
	for _, arg := range args {
		flag, words := previous, []string{arg}
		previous = ""
		name, value, assigns := strings.Cut(arg, "=")
		switch {
		case assigns:
			flag, words = name, append(words, value)
		case len(arg) > 2 && arg[0] == '-' && arg[1] != '-':
			flag, words, previous = arg[:2], []string{arg[2:]}, arg
		case strings.HasPrefix(arg, "-"):
			words, previous = nil, arg
		}
		if len(arg) > longest || (skippingFlag.MatchString(flag) && assigns) {
			continue
		}
		if at := strings.LastIndexAny(arg, ":@"); at >= 0 {
			words = append(words, arg[at+1:])
		}
		for _, word := range slices.Compact(words) {
			path := word
			if rest, inHome := strings.CutPrefix(word, "~/"); inHome {
				path = filepath.Join(home, rest)
			} else if !filepath.IsAbs(word) {
				path = dir + string(filepath.Separator) + word // Join would take a link's .. for its own folder
			}
			found = append(found, namedFile{word: word, path: path, flag: flag})
		}
	}
	return found
}

// isProtected reports whether the file is one of git's own or a shell's start-up file, or is another
// protected file that a flag names as an output. Programs have good reason to read those others.
func (n namedFile) isProtected(r agent.Rights, home string) bool {
	target := paths.Resolve(n.path)
	holds := func(path string) bool { return paths.Within(paths.Resolve(path), target) }
	if slices.ContainsFunc(r.Write, holds) {
		return false
	}
	folders := strings.Split(strings.ToLower(filepath.ToSlash(filepath.Dir(target))), "/")
	if slices.Contains(folders, ".git") || slices.ContainsFunc(sandbox.StartupFiles(home), holds) {
		return true
	}
	if !outputFlag.MatchString(n.flag) {
		return false
	}
	below, _ := filepath.Rel(paths.Resolve(r.Root), target) // both are absolute
	hasProtectedName := slices.ContainsFunc(strings.Split(filepath.ToSlash(below), "/"), func(name string) bool {
		return slices.Contains(r.ProtectedNames, strings.ToLower(name))
	})
	return hasProtectedName || slices.ContainsFunc(r.Protected, holds)
}
