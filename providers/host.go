package providers

import (
	"cmp"
	"os"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/environ"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/sandbox"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/textfile"
)

// maxSettings is the size past which a CLI's settings file is not read.
const maxSettings = 4 << 20

// Host is all that a plan knows of the machine. Its functions may be nil.
type Host struct {
	// Scratch is the private folder that the plan's files will be written to.
	Scratch string
	// LookupEnv reads the environment that the CLI will have.
	LookupEnv func(name string) (string, bool)
	Exists    func(path string) bool
	// ReadFile returns the text of a settings file, and ReadDir what a folder holds.
	ReadFile func(path string) (string, error)
	ReadDir  func(path string) ([]os.DirEntry, error)
	// Withheld reports whether a process above this one has a variable that this one lacks.
	Withheld func(name string) bool
	// Sandbox says what the machine can hold. Without it a plan has no fence, and looks for no secret file.
	Sandbox func() sandbox.Machine
	// Remedy returns the key that would allow what the sandbox refused a tool, by what that printed, or "".
	// It is nil for a process that runs outside the sandbox.
	Remedy func(output string) string
	// Port is a free one on loopback, and Password a new one, for a linked CLI that serves HTTP too.
	Port     int
	Password string
	// Redact hides the secrets of MCP servers, for a plan that is only shown.
	Redact bool
}

// LocalHost returns a host that sees this machine's files, for a CLI with the given environment.
func LocalHost(lookupEnv func(name string) (string, bool)) Host {
	return Host{
		LookupEnv: lookupEnv,
		Exists: func(path string) bool {
			_, err := os.Lstat(path)
			return err == nil
		},
		ReadFile: func(path string) (string, error) { return textfile.Read(path, maxSettings) },
		ReadDir:  os.ReadDir,
	}
}

func (h Host) lookupEnv(name string) (string, bool) {
	if h.LookupEnv == nil {
		return "", false
	}
	return h.LookupEnv(name)
}

func (h Host) exists(path string) bool { return h.Exists != nil && h.Exists(path) }

// Home returns the home folder that the CLI will have.
func (h Host) Home() string {
	home, _ := h.lookupEnv("HOME")
	windowsHome, _ := h.lookupEnv("USERPROFILE")
	return cmp.Or(home, windowsHome)
}

func (h Host) remedy(output string) string {
	if h.Remedy == nil {
		return ""
	}
	return h.Remedy(output)
}

// HostOf returns this machine as a process with the environment env sees it.
func HostOf(env []string) Host {
	return LocalHost(func(name string) (string, bool) { return environ.Lookup(env, name) })
}
