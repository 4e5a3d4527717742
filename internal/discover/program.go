// Package discover finds the program behind a command, also when the client
// that launched us gave a bare PATH, and reads its help and version.
//
// [Find] starts nothing, and never resolves a bare name to a program that the project supplies. A
// [Prober] runs the program in an empty folder, within limits of time and output, and caches what
// it printed until the program's file changes. [Prober.Help] reads one page, and [Prober.Describe]
// all that it leads to.
//
// A probe has no input, pager or browser, and is in English and 160 columns wide. Eight run at a time.
// --help is tried first; the page may be on stderr, and the exit code does not matter. -h is tried only
// if that gave an error or a manual page, because to some programs it means something else. Last comes
// "help SUBCOMMAND", if the program's own page offers that form. A probe that failed is not repeated for
// a minute.
//
// A pointer to a further page must be a help request of the same program, such as "--help all" or
// "NAME help TOPIC" about its flags. A manual must mention the subcommand or half of the known flags.
package discover

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Program is a command that is ready to start.
type Program struct {
	Path string
	Args []string // what a shim expands to, then the rest of the command line

	name      string   // as the user wrote it
	word      string   // the first word of that
	dir       string   // what relative arguments are relative to
	pathFirst []string // folders to put before PATH
	pathLast  []string // and after it
	modules   string   // the NODE_PATH that a shim would have set
}

// Environ returns env with what the program needs to find its interpreter and other programs.
// Applying it twice changes nothing more.
func (p Program) Environ(env []string) []string {
	e := environment{vars: env, windows: runtime.GOOS == "windows"}
	if len(p.pathFirst)+len(p.pathLast) > 0 {
		e = e.withList("PATH", slices.Concat(p.pathFirst, e.path(), p.pathLast))
	}
	if p.modules != "" {
		e = e.withList("NODE_PATH", slices.Concat(strings.Split(p.modules, ";"), filepath.SplitList(e.get("NODE_PATH"))))
	}
	return e.vars
}

// Fingerprint changes when the program, or a script among its arguments, does.
func (p Program) Fingerprint() string {
	parts := []string{p.Path, fileStamp(p.Path)}
	for _, arg := range p.anchoredArgs() {
		parts = append(parts, arg)
		if filepath.IsAbs(arg) {
			parts = append(parts, fileStamp(arg))
		}
	}
	return digest(parts...)
}

// anchoredArgs returns Args in a form that works from any folder.
func (p Program) anchoredArgs() []string {
	args := slices.Clone(p.Args)
	for i, arg := range args {
		// A bare word is a subcommand, even if a file happens to share its name.
		if strings.HasPrefix(arg, "-") || filepath.IsAbs(arg) || !strings.ContainsAny(arg, `./\`) {
			continue
		}
		if path, err := filepath.Abs(filepath.Join(p.dir, arg)); err == nil && exists(path) {
			args[i] = path
		}
	}
	return args
}

// commandLine names the program with further arguments, for messages.
func (p Program) commandLine(args []string) string {
	return fmt.Sprintf("`%s`", strings.Join(append([]string{p.name}, args...), " "))
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
