package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
	"github.com/agent-factory-mcp/agent-factory-mcp/providers"
)

// checkCommandWord refuses a mistyped command, which would otherwise be taken for a CLI to serve.
// clis holds the arguments that were parsed as such.
func checkCommandWord(parser *kong.Kong, args, clis []string) error {
	if len(args) == 0 || slices.Contains(args, "serve") {
		return nil
	}
	word := args[0] // it is all there is to go by if the arguments could not be parsed
	if len(clis) > 0 {
		word = clis[0]
	}
	commands := []string{"--help", "--version"}
	for _, command := range parser.Model.Children {
		commands = append(commands, command.Name)
	}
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

// onlyServes reports whether the arguments plainly start the server, and ask for no help.
func onlyServes(args []string) bool {
	if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		return false
	}
	return len(args) == 0 || args[0] == "serve" || slices.Contains(providers.Known(), args[0])
}
