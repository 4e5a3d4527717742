// Package sandbox confines a command to what an agent's rights allow. The operating system holds the
// limits, for the command and for all that it starts.
//
// [PolicyOf] turns rights into a [Policy]. [Machine.Confine] turns a command into one that starts this
// program again, which applies the policy to itself and then becomes the command, before main
// runs. docs/sandbox.md says what each system holds.
package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/proc"
)

// ErrUnavailable is the error of a machine that has no sandbox.
var ErrUnavailable = errors.New("this machine has no sandbox, which needs macOS, or Linux 5.13 or later with Landlock")

// Machine is what a system offers. The zero value offers nothing.
type Machine struct {
	// Landlock is the version of Linux's Landlock, or 0.
	Landlock int
	// Namespaces reports that a process can have its own mounts and network.
	Namespaces bool
	// Seatbelt reports that macOS's sandbox-exec is there.
	Seatbelt bool

	// privileged reports that the namespaces need no user namespace around them.
	privileged bool
}

// Holds reports whether the machine can confine a command at all.
func (m Machine) Holds() bool { return m.Landlock > 0 || m.Namespaces || m.Seatbelt }

// tempLink is the link in a scratch folder that leads to the command's temporary folder. That lies
// elsewhere because the path of a socket in it has to be short.
const tempLink = "temp"

// Confine returns command inside the fence that p describes, with a temporary folder of its own.
// scratch is a private folder, which the command can read. It is made if need be, and the caller
// passes it to [Remove] once the command has ended.
func (m Machine) Confine(command proc.Command, p Policy, scratch string) (proc.Command, error) {
	if !m.Holds() {
		return command, ErrUnavailable
	}
	temp, err := makeTemp(scratch)
	if err != nil {
		return command, fmt.Errorf("the sandbox has no temporary folder: %w", err)
	}
	p.Read = append(slices.Clip(p.Read), scratch)
	p.Write = append(slices.Clip(p.Write), temp)
	command.Env = append(environ.Without(command.Env, "TMPDIR", "TMP", "TEMP"), "TMPDIR="+temp, "TMP="+temp, "TEMP="+temp)
	return m.wrap(command, p, scratch, temp)
}

func makeTemp(scratch string) (string, error) {
	if err := os.MkdirAll(scratch, 0o700); err != nil {
		return "", err
	}
	temp, err := os.MkdirTemp("", "fence")
	if err != nil {
		return "", err
	}
	return temp, os.Symlink(temp, filepath.Join(scratch, tempLink))
}

// Remove removes a scratch folder, and the temporary folder that [Machine.Confine] made for it.
func Remove(scratch string) {
	if temp, err := os.Readlink(filepath.Join(scratch, tempLink)); err == nil {
		removeAll(temp)
	}
	removeAll(scratch)
}

// removeAll also removes folders that a command left read-only, as Go does with its modules.
func removeAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}
