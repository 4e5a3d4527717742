package sandbox

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/paths"
)

// seatbeltProfile returns the policy as arguments of macOS's sandbox-exec. Each path is a parameter,
// so that none can be read as part of the profile. Of the rules that match, the last one decides.
func seatbeltProfile(p Policy, temp string) []string {
	var args []string
	parameter := func(path string) string {
		name := fmt.Sprintf("P%d", len(args)/2)
		args = append(args, "-D", name+"="+path)
		return fmt.Sprintf("(subpath (param %q))", name)
	}
	lines := []string{
		"(version 1)",
		"(allow default)",
		"(deny file-write*)",
		`(allow file-write* (subpath "/dev"))`,
		"(deny signal)",
		"(allow signal (target same-sandbox))",
		"(deny appleevent-send lsopen job-creation)",
		"(deny network-outbound (remote unix-socket))",
		`(allow network-outbound (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))`,
	}
	rules := p.rules()
	for _, r := range rules {
		path := parameter(r.Path)
		switch r.Mode {
		case hidden:
			lines = append(lines, "(deny file-read-data file-write* "+path+")")
		case readable:
			lines = append(lines, "(allow file-read-data "+path+")", "(deny file-write* "+path+")")
		case writable:
			lines = append(lines, "(allow file-read-data file-write* "+path+")", "(allow network-outbound (remote unix-socket "+path+"))")
		}
	}
	for _, path := range p.Write {
		if filepath.IsAbs(path) && !exists(path) {
			lines = append(lines, "(allow file-write* "+parameter(paths.Resolve(path))+")")
		}
	}
	for _, path := range p.Protected {
		if filepath.IsAbs(path) && !exists(path) { // Seatbelt can also keep a file from being made
			lines = append(lines, "(deny file-write* "+parameter(paths.Resolve(path))+")")
		}
	}
	if p.Offline {
		lines = append(lines, "(deny network*)", "(allow network* (remote unix-socket "+parameter(paths.Resolve(temp))+"))")
	}
	return append(args, "-p", strings.Join(lines, "\n"))
}
