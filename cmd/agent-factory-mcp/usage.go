package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
)

// checkCommandWord refuses a mistyped command, which would otherwise be taken for a CLI to serve.
// clis holds the arguments that were parsed as such.
func checkCommandWord(args, clis []string) error {
	if len(args) == 0 || slices.Contains(args, "serve") {
		return nil
	}
	word := args[0] // it is all there is to go by if the arguments could not be parsed
	if len(clis) > 0 {
		word = clis[0]
	}
	commands := append(commandNames(), "--help", "--version")
	// These are programs whose names happen to lie near a command's, as every name of two letters does.
	programs := []string{"ack", "apk", "awk", "docker", "helm", "kgx", "last", "lint", "lisp", "runc", "task"}
	if len(word) <= 2 || word[0] == '-' || slices.Contains(commands, word) || slices.Contains(programs, word) {
		return nil
	}
	meant, ok := suggest.Closest(word, commands)
	if !ok {
		return nil
	}
	if _, err := discover.Find([]string{word}, ".", os.Environ()); !errors.Is(err, discover.ErrNotFound) {
		return nil
	}
	return fmt.Errorf("%q is neither a command nor an installed program; did you mean %q? To serve it all the same, put serve before it", word, meant)
}

// wantsJSON reports whether the arguments have --json, even if they cannot be parsed.
func wantsJSON(args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
}

// commandNames returns the names that kong gives to the fields of [commands].
func commandNames() []string {
	var names []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[commands]()) {
		if _, isCommand := field.Tag.Lookup("cmd"); isCommand {
			names = append(names, cmp.Or(field.Tag.Get("name"), strings.ToLower(field.Name)))
		}
	}
	return names
}

// onlyServes reports whether the arguments name no command but serve, and ask for no help.
func onlyServes(args []string) bool {
	others := append(commandNames(), "--help", "-h")
	return !slices.ContainsFunc(args, func(arg string) bool { return arg != "serve" && slices.Contains(others, arg) })
}
