// Package clients registers this server in the settings of MCP clients.
//
// [Plan] works out a change and writes nothing; [Change.Apply] makes it. Only our own entry is
// edited, comments and layout stay, and a file that does not parse is left alone. All that is
// particular to a client is in known.go and timeout.go.
package clients

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/suggest"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

const (
	serverName = "agent-factory"
	// Program is this program's name on PATH.
	Program = "agent-factory-mcp"
	// WorkspaceFolder is the variable in which some clients give the project's folder.
	WorkspaceFolder = "${workspaceFolder}"
	// maxSettingsSize is generous because one client keeps its history in its settings.
	maxSettingsSize = 128 << 20
)

// Options says which server to register, and for whom.
type Options struct {
	// Root is the project's folder, Home the user's, and Executable this program. All are absolute.
	Root, Home, Executable string
	// CLIs are the server's launch arguments.
	CLIs []string
	// User selects the user's settings over the project's.
	User bool
	// Portable asks for an entry with no path of this machine in it.
	Portable bool
	Getenv   func(string) string
}

// Change is a planned edit of one client's settings.
type Change struct {
	Path string
	// Snippet is our entry as a settings file with nothing else in it.
	Snippet string
	// Unchanged reports that Apply has nothing to do.
	Unchanged bool
	// NamesRoot reports that the entry is for the project's folder alone.
	NamesRoot bool
	// Notes tell the user what is left for them to do.
	Notes []string

	merge   func(text string) (string, error)
	perm    fs.FileMode
	program program
}

// Names lists the clients that Plan knows.
func Names() []string {
	var names []string
	for _, c := range known() {
		names = append(names, c.name)
	}
	return names
}

// Plan works out how to register the server with a client. It writes nothing.
func Plan(client string, o Options) (Change, error) { return plan(client, machine{o, runtime.GOOS}) }

func plan(name string, m machine) (Change, error) {
	i := slices.IndexFunc(known(), func(c client) bool { return suggest.Fold(c.name) == suggest.Fold(name) })
	if i < 0 {
		return Change{}, fmt.Errorf("unknown client %q (known: %s)%s", name, strings.Join(Names(), ", "), suggest.DidYouMean(name, Names()))
	}
	c := known()[i]
	if m.Portable && (m.User || c.projectFile == "") {
		return Change{}, errors.New("--portable is for a project's settings, which a team commits; leave it out for your own")
	}
	place := c.locate(m)
	change := Change{Path: place.path, perm: place.perm, program: stableProgram(m), Notes: []string{place.note}}
	change.NamesRoot = c.projectFile == "" || !m.User
	e := entry{command: change.program.path, args: []string{"serve"}}
	if place.dir != "" {
		e.args = append(e.args, "--dir", place.dir)
	}
	arguments, err := m.arguments(place)
	if err != nil {
		return Change{}, err
	}
	e.args = append(e.args, arguments...)
	change.merge = func(text string) (string, error) {
		merged, err := c.format.merge(text, e)
		if err != nil {
			return "", fmt.Errorf("%s was left as it is: %w; fix it, or add this by hand:\n%s", place.path, err, change.Snippet)
		}
		return merged, nil
	}

	change.Snippet, err = c.format.merge("", e)
	if err != nil {
		return Change{}, err
	}
	text, err := textfile.Read(place.path, maxSettingsSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Change{}, err
	}
	merged, err := change.merge(text)
	if err != nil {
		return Change{}, err
	}
	change.Unchanged = merged == text && change.program.inPlace()
	if old := c.format.entries(text)[serverName].args; len(old) > 0 && !slices.Equal(old, e.args) {
		change.Notes = append(change.Notes, fmt.Sprintf("This replaces the entry's arguments, which were: %q.", old))
	}
	if change.program.source != "" {
		change.Notes = append(change.Notes, fmt.Sprintf(
			"This program runs from a temporary folder, so the entry uses a copy at %s. Run install again to update it.", e.command))
	}
	change.Notes = slices.DeleteFunc(append(change.Notes, c.restart, c.keys, c.approval), func(note string) bool { return note == "" })
	change.Notes = append(change.Notes, c.obstacles(m)...)
	return change, nil
}

// Apply makes the change, on the file as it is now.
func (c Change) Apply() error {
	if err := c.program.install(); err != nil {
		return err
	}
	return textfile.Edit(c.Path, maxSettingsSize, c.perm, c.merge)
}

// entry is how a client starts the server.
type entry struct {
	command string
	args    []string
	// timeout is how long the client waits for a call, or zero. Only entries that were read have one.
	timeout time.Duration
}

// arguments returns the server's launch arguments. For a portable entry, paths start from the project.
func (m machine) arguments(place location) ([]string, error) {
	arguments := slices.Clone(m.CLIs)
	for i, argument := range arguments {
		if !m.Portable || !filepath.IsAbs(argument) {
			continue
		}
		below, err := filepath.Rel(m.Root, paths.Resolve(argument))
		if err != nil || !filepath.IsLocal(below) {
			return nil, fmt.Errorf("%s is outside the project, so a portable entry cannot name it", argument)
		}
		arguments[i] = cmp.Or(place.dir, ".") + "/" + filepath.ToSlash(below)
	}
	return arguments, nil
}

// format is the syntax of a client's settings file.
type format interface {
	// merge returns text with the entry added or brought up to date.
	merge(text string, e entry) (string, error)
	// entries returns the servers that text holds, by name. What cannot be read is left out.
	entries(text string) map[string]entry
}
