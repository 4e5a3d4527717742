package sandbox

import (
	"fmt"
	"strings"
)

// The versions of Landlock that added something that we use.
const (
	landlockRefer    = 2
	landlockTruncate = 3
	landlockScopes   = 6
	landlockSockets  = 9
)

// String names what confines commands on the machine.
func (m Machine) String() string {
	var parts []string
	if m.Landlock > 0 {
		parts = append(parts, fmt.Sprintf("Landlock %d", m.Landlock))
	}
	if m.Namespaces {
		parts = append(parts, "namespaces")
	}
	if m.Seatbelt {
		parts = append(parts, "Seatbelt")
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, " and ")
}

// Gaps returns what the machine's sandbox does not hold, for a command that may or may not write.
func (m Machine) Gaps(writes bool) []string {
	if m.Seatbelt || !m.Holds() {
		return nil
	}
	var gaps []string
	if !m.Namespaces {
		gaps = append(gaps, "changes to the modes and times of files")
	}
	if !m.Namespaces && writes {
		gaps = append(gaps, "secret and protected files inside a folder that can be written")
	}
	if m.Landlock < landlockSockets && m.Namespaces {
		gaps = append(gaps, "local sockets other than Docker's, the session's and ssh-agent's while the network is on")
	}
	if m.Landlock < landlockSockets && !m.Namespaces {
		gaps = append(gaps, "local sockets such as Docker's while the network is on")
	}
	if m.Landlock < landlockScopes {
		gaps = append(gaps, "signals to your other processes")
	}
	return gaps
}
