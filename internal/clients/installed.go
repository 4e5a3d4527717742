package clients

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/discover"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// Installation is an entry for this server in a client's settings.
type Installation struct {
	Client string
	// Path is the settings file.
	Path string

	// Obstacles names the settings that keep the client from loading it.
	Obstacles []string

	entry entry
	// rewrite is the command that would write the entry anew, or empty if a person named it.
	rewrite string
}

// Installed returns the entries for this server in the project's settings and the user's, for every
// client. Settings that cannot be read are left to their client to complain of.
func Installed(o Options) []Installation {
	var found []Installation
	for _, c := range known() {
		found = append(found, c.installed(machine{o, runtime.GOOS})...)
	}
	return found
}

func (c client) installed(m machine) []Installation {
	var found []Installation
	for _, file := range c.files(m) {
		install := Program + " install " + c.name
		if file == c.userFile(m) {
			install += " --user"
		}
		found = append(found, c.installedIn(file, install)...)
	}
	if len(found) > 0 {
		found[0].Obstacles = c.obstacles(m)
	}
	return found
}

func (c client) installedIn(path, install string) []Installation {
	text, err := textfile.Read(path, maxSettingsSize)
	if err != nil {
		return nil
	}
	var found []Installation
	entries := c.format.entries(text)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		e := entries[name]
		switch {
		case e.command == "":
		case name == serverName:
			found = append(found, Installation{Client: c.name, Path: path, entry: e, rewrite: install})
		case strings.HasPrefix(filepath.Base(e.command), Program):
			found = append(found, Installation{Client: c.name, Path: path, entry: e})
		}
	}
	return found
}

// Check says why the entry could not start the server, and what to do. It runs nothing, and passes
// over a value with a variable in it, which only the client can expand.
func (i Installation) Check(root string, env []string) error {
	fix := "correct the entry"
	if i.rewrite != "" {
		fix = "run `" + i.rewrite + "` to write the entry anew"
	}
	if command := i.entry.command; !strings.Contains(command, "$") {
		if _, err := discover.Find([]string{command}, root, env); err != nil {
			return fmt.Errorf("its command %s is missing or cannot be run; %s", command, fix)
		}
	}
	for at, arg := range i.entry.args {
		isPath := at > 0 && slices.Contains([]string{"--dir", "--config"}, i.entry.args[at-1])
		if !isPath || !filepath.IsAbs(arg) || strings.Contains(arg, "$") {
			continue
		}
		if _, err := os.Stat(arg); err != nil {
			return fmt.Errorf("its %s %s does not exist; %s", i.entry.args[at-1], arg, fix)
		}
	}
	return nil
}
