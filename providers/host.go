package providers

import "cmp"

// Host is all that a plan knows of the machine. Its functions may be nil.
type Host struct {
	// Scratch is the private folder that the plan's files will be written to.
	Scratch string
	// LookupEnv reads the environment that the CLI will have.
	LookupEnv func(name string) (string, bool)
	Exists    func(path string) bool
	// Withheld reports whether a process above this one has a variable that this one lacks.
	Withheld func(name string) bool
	// Port is a free one on loopback, and Password a new one, for a linked CLI that serves HTTP too.
	Port     int
	Password string
	// Redact hides the secrets of MCP servers, for a plan that is only shown.
	Redact bool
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
