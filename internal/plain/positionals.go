package plain

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/agent-factory-mcp/agent-factory-mcp/helpparse"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/cliargs"
)

// positionals returns args in a form in which the program takes none of them for a flag of its own.
// It reports false if one of them is probably meant as such a flag: hiding it behind "--" would
// make the program do something else, often without a complaint.
func (t *Tool) positionals(page *helpparse.Help, args []string) (argv []string, note string, ok bool) {
	dashed := slices.IndexFunc(args, cliargs.LooksLikeFlag)
	if dashed < 0 || args[dashed] == "--" {
		return args, "", true
	}
	first := 0
	if namesSubcommand(page, args[0]) {
		first = 1
	}
	afterDashes := slices.Concat(args[:first], []string{"--"}, args[first:])
	note = fmt.Sprintf(`%q was passed as a positional; if it is meant as a flag, put it in "flags"`, args[dashed])

	switch {
	case first == 0 && dashed > 0 && runsCommand(page):
		return afterDashes, "", true
	case first == 0 && t.isText(page, args, dashed):
		return afterDashes, note, true
	case slices.ContainsFunc(args, t.isFlag):
		return nil, "", false
	case dashed > first && t.exists(args[dashed]):
		// After "--", what comes before the file could change its meaning, as git's revisions do.
		return anchored(args), note, true
	}
	return afterDashes, note, true
}

// namesSubcommand reports whether word is a subcommand of the page's command. Pages omit some, so
// where a subcommand is the only thing that can come first, any word in lower case is one.
func namesSubcommand(page *helpparse.Help, word string) bool {
	if _, listed := listedSubcommand(page, word); listed {
		return true
	}
	isWord := word != "" && word[0] != '-' && !strings.ContainsFunc(word, func(r rune) bool { return r != '-' && !unicode.IsLower(r) })
	return isWord && len(page.Subcommands) > 0 && len(page.Positionals) == 0
}

// runsCommand reports whether the usage ends in another command or script, with its arguments.
func runsCommand(page *helpparse.Help) bool {
	n := len(page.Positionals)
	if n == 0 {
		return false
	}
	last := page.Positionals[n-1]
	return isNamed(last, "command", "cmd") || (n > 1 && isNamed(last, "arg", "argument"))
}

// isText reports whether args[i] stands where the usage wants free text or a number, such as a
// pattern, and what follows it bears that reading out.
func (t *Tool) isText(page *helpparse.Help, args []string, i int) bool {
	if len(page.Positionals) == 0 {
		return false
	}
	last := len(page.Positionals) - 1
	slot := page.Positionals[min(i, last)]
	if isNamed(slot, "number", "num", "first", "last") {
		return !slices.ContainsFunc(args[i:], func(arg string) bool { return !isNumber(arg) })
	}
	if i > last || !isNamed(slot, "pattern", "regex", "regexp", "query", "text", "message", "prompt", "word") {
		return false
	}
	return !slices.ContainsFunc(args[i+1:], func(arg string) bool { return arg != "-" && !t.exists(arg) })
}

// isNamed reports whether the last word of a positional's name is one of names, or its plural.
func isNamed(p helpparse.Positional, names ...string) bool {
	words := strings.FieldsFunc(strings.ToLower(p.Name), func(r rune) bool { return !unicode.IsLetter(r) })
	return len(words) > 0 && slices.Contains(names, strings.TrimSuffix(words[len(words)-1], "s"))
}

func isNumber(arg string) bool {
	digits := strings.TrimPrefix(arg, "-")
	return digits != "" && strings.Trim(digits, ".0123456789") == ""
}

// isFlag reports whether arg has the shape of a flag, unlike "-> next" or "- item", and names no file.
func (t *Tool) isFlag(arg string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "-")
	return cliargs.LooksLikeFlag(arg) && name != "" && !strings.ContainsAny(name[:1], " \t\n-<>=") && !t.exists(arg)
}

func (t *Tool) exists(path string) bool {
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.dir, path)
	}
	_, err := os.Lstat(path)
	return err == nil
}

// anchored puts "./" before each of args that looks like a flag, up to the caller's own "--".
func anchored(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if arg == "--" {
			break
		}
		if cliargs.LooksLikeFlag(arg) {
			args[i] = "./" + arg
		}
	}
	return args
}
